"""Builds the hot core. Without a working C compiler, the package installs without it."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path

import numpy as np
from cffi import FFI
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

ROOT = Path(__file__).parent
CORE = Path("src/softfloat/core")
DECLARATIONS = """
extern int sf_threads;
int sf_best_instruction_set(void);
const struct loop *sf_find(const char *key, int instruction_set);
void sf_add_ufunc(uintptr_t list, const char *name, uintptr_t loop, int is_staged, uintptr_t settle,
                  int inputs, int arrays, const char *types, const int *sizes, int setting_count,
                  const uint64_t *settings);
void sf_write_hex(char *text, size_t stride, const void *column, int size, size_t rows, int upper);
size_t sf_read_hex(const char *text, size_t *offset, size_t length, void *const *columns,
                   const int *sizes, int count, size_t row, size_t rows);
"""


class BuildCore(build_ext):
    def build_extension(self, extension: Extension) -> None:
        sys.path.insert(0, str(ROOT / "src"))
        from softfloat.codegen.printers.hot_core import C_FLAGS, instruction_sets, write_sources
        from softfloat.inventory import compiled_programs

        folder = Path(self.build_temp) / "generated"
        graphs = (program.graph for program in compiled_programs())
        sources = chain(
            map(str, write_sources(folder, graphs, instruction_sets())), extension.sources
        )
        folder.mkdir(parents=True, exist_ok=True)
        ffi = FFI()
        ffi.cdef(DECLARATIONS)
        ffi.set_source(extension.name, DECLARATIONS)
        ffi.emit_c_code(str(folder / "native.c"))

        def compile_one(source: str) -> list[str]:
            return self.compiler.compile(
                [source],
                self.build_temp,
                include_dirs=[str(CORE), np.get_include()],
                extra_postargs=[*C_FLAGS, "-fvisibility=hidden", "-Wno-unused-variable"],
            )

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            extension.extra_objects = [path for (path,) in pool.map(compile_one, sources)]
        extension.sources = [str(folder / "native.c")]
        super().build_extension(extension)


setup(
    cmdclass={"build_ext": BuildCore},
    ext_modules=[
        Extension(
            "softfloat.core._native",
            sorted(map(str, CORE.glob("*.c"))),
            depends=[str(CORE / "loops.h")],
            libraries=["m"],
            extra_link_args=["-pthread"],
            py_limited_api=True,
            optional=True,
        )
    ],
    options={"build_ext": {"force": True}, "bdist_wheel": {"py_limited_api": "cp311"}},
)
