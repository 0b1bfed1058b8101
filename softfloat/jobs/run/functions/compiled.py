"""Finds a user's function in a shared library, a C file or an LLVM module."""

from __future__ import annotations

import ctypes
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from softfloat.codegen.ir import llvm_tools
from softfloat.codegen.ir.options import build_options
from softfloat.codegen.ir.source import compiled
from softfloat.core.first_use import c_compiler
from softfloat.devices.isolation import Child
from softfloat.errors import SoftfloatError
from softfloat.jobs.run.functions import modules as module_function
from softfloat.jobs.run.functions.base import Computed, UserFunction, has_c_name
from softfloat.jobs.run.functions.loop import CallLoop, Convention, conventions, has_integer_operand
from softfloat.model.models import Model
from softfloat.spec.formats import Boolean, Format
from softfloat.spec.signature import Signature
from softfloat.system.files import open_input

# The compiler may not assume a rounding mode, fuse what the source does not, or use libm's instead.
_C_OPTIONS = (
    "-O2",
    "-frounding-math",
    "-ffp-contract=off",
    "-fno-builtin",
    "-shared",
    "-fPIC",
    "-Wl,-Bsymbolic",
)
_OTHER_SOURCES = (".py", ".cc", ".cpp", ".cl", ".cu", ".rs", ".s", ".o", ".a")
_POINTER = "softfloat_function"
_NARROW_FLOATS = {"half": "_Float16", "bfloat": "__bf16"}
_SYNONYMS = {
    "int8_t": ["char"],
    "int64_t": ["long long"],
    "uint64_t": ["unsigned long long"],
}


def compiled_function(
    where: str, symbol: str, model: Model, options: str | Sequence[str]
) -> UserFunction:
    """Returns the function of that name, from a file whose suffix tells its kind."""
    suffix, words = Path(where).suffix.lower(), build_options(options)
    if suffix in (".c", ".h"):
        return _of_c(where, symbol, model.operation.signature, words)
    if words:
        raise SoftfloatError(f"options are for compiling a C file, and {where} is none")
    if suffix in (".ll", ".bc"):
        with Child(llvm_tools.TIMEOUT) as child:
            return child.call(f"LLVM, on {where},", module_function.extract, where, symbol, model)
    if suffix in _OTHER_SOURCES:
        raise SoftfloatError(
            f"{where}: a function is in a C file, a shared library, or a .ll or .bc module. "
            "For one in Python, call softfloat.run(..., function=f)"
        )
    # A bare name is first a file here, and then one for the loader to find.
    file = str(Path(where).absolute()) if Path(where).is_file() else None
    return _Library(f"{where}:{symbol}", file, file or where, symbol, is_c=True)


@dataclass(frozen=True)
class _Library(UserFunction):
    path: str
    symbol: str

    def load(self, model: Model, flags: bool) -> Callable[..., Computed]:
        library = _open(self.path, self.name)
        try:
            address = ctypes.cast(library[self.symbol], ctypes.c_void_p).value or 0
        except AttributeError:
            raise SoftfloatError(f"{self.path} has no function {self.symbol}") from None
        _require_own(library, address, self.name)
        # C's sincos stores the sine, and OpenCL's returns it.
        is_void = model.operation.function.name == "sincos" and has_c_name(self.symbol)
        return CallLoop(model, address, Convention(is_void=is_void), flags, owner=library)


@dataclass(frozen=True)
class _CompiledC(UserFunction):
    library: bytes  # so that it travels with the job
    convention: Convention

    def load(self, model: Model, flags: bool) -> Callable[..., Computed]:
        with tempfile.NamedTemporaryFile(prefix="softfloat-", suffix=".so") as file:
            file.write(self.library)
            file.flush()
            library = _open(file.name, self.name)
            address = ctypes.c_void_p.in_dll(library, _POINTER).value or 0
            _require_own(library, address, self.name)
        return CallLoop(model, address, self.convention, flags, owner=library)


def _open(path: str, name: str) -> ctypes.CDLL:
    """Loads a library, whose calls then reach its own functions before those of Python's libm."""
    try:
        return ctypes.CDLL(path, os.RTLD_LOCAL | getattr(os, "RTLD_DEEPBIND", 0))
    except OSError as error:
        raise SoftfloatError(f"cannot load {name}: {error}") from None


def _require_own(library: ctypes.CDLL, address: int, name: str) -> None:
    """Refuses a function that the loader found in a dependency, where libm's would pass."""
    found = (ctypes.c_char_p * 4)()  # a Dl_info, which starts with the file's name
    if ctypes.CDLL(None).dladdr(ctypes.c_void_p(address), found) and found[0]:
        owner = os.fsdecode(found[0])
        if _open(owner, name)._handle != library._handle:
            raise SoftfloatError(f"{name} is not defined there: it would be the one in {owner}")


def _of_c(path: str, symbol: str, signature: Signature, options: Sequence[str]) -> UserFunction:
    """Compiles a C file, and returns its function.

    The file is included in one of our own, so the function may be static, and its type can be
    checked.
    """
    if not re.fullmatch(r"[A-Za-z_]\w*", symbol, re.ASCII):
        raise SoftfloatError(f"{symbol!r} is not the name of a C function")
    compiler = c_compiler()
    if not shutil.which(compiler[0]):
        raise SoftfloatError(f"{compiler[0]} is needed to compile {path}, and is not on PATH")
    with open_input(path):
        included = ["-include", str(Path(path).absolute())]

    def build(*lines: str) -> bytes:
        words = [*compiler[1:], *_C_OPTIONS, *included, *options, "-lm"]
        source = "\n".join(["#include <stdint.h>", *lines, ""])
        return compiled(compiler[:1], words, source.encode(), "c", path)

    # Repeating the declaration turns an inline definition into one that has an address.
    exported = f"extern __typeof__({symbol}) {symbol}; void *{_POINTER} = (void *){symbol};"
    choices = {_c_types(signature, convention): convention for convention in conventions(signature)}
    for types, convention in choices.items():
        fits = (f"__builtin_types_compatible_p(__typeof__({symbol}), {t})" for t in types)
        with suppress(SoftfloatError):
            library = build(exported, f'_Static_assert({" || ".join(fits)}, "");')
            return _CompiledC(f"{path}:{symbol}", path, library, convention, is_c=True)
    build()  # for the compiler's own message, if the file is the trouble
    try:
        build(exported)
    except SoftfloatError:
        raise SoftfloatError(f"{path} has no function {symbol}") from None
    wanted = " or ".join(types[0] for types in choices)
    raise SoftfloatError(f"{path}: {symbol} must have the type {wanted}")


def _c_types(signature: Signature, convention: Convention) -> tuple[str, ...]:
    """Returns each way to spell the function's type in C, under that convention."""

    def spellings(fmt: Format) -> list[str]:
        if isinstance(fmt, Boolean):
            return ["_Bool" if convention.truth == "i1" else "int"]
        name = _NARROW_FLOATS.get(fmt.spelling.llvm, fmt.spelling.c)
        if fmt.name in convention.as_bits:
            name = f"uint{fmt.bits}_t"
        return [name, *_SYNONYMS.get(name, [])]

    choices = {fmt: spellings(fmt) for fmt in signature.formats}
    if has_integer_operand(signature):
        choices[signature.input_formats[1]] += ["long", "long long"]
    names = (dict(zip(choices, row, strict=True)) for row in product(*choices.values()))
    return tuple(convention.prototype(signature, c.__getitem__, "{} *") for c in names)
