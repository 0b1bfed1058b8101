"""Has clang read OpenCL C as an OpenCL driver does, whether or not that driver is at hand."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from softfloat.codegen.ir.options import OptionKind, without_kinds
from softfloat.codegen.ir.source import Source
from softfloat.devices import macros
from softfloat.spec.formats import F64, Format

POCL = "Portable Computing Language"


def language_version(defined: Mapping[str, str | None]) -> int:
    """Returns the version of OpenCL C, such as 120, from a driver's macros."""
    version = defined.get(macros.LANGUAGE_VERSION) or ""
    return int(version) if version.isdecimal() else 110  # OpenCL C 1.2 added the macro


class Dialect(NamedTuple):
    """What a driver's compiler offers one source, under that source's options."""

    macros: Mapping[str, str | None]  # each name that the source tests, or None if it is undefined
    extensions: Sequence[str]
    features: Sequence[str]  # of OpenCL C 3.0
    size_bits: int
    platform: str

    def read(self, source: Source, emulated: Iterable[Format] = ()) -> str:
        """Returns the source's LLVM text. It may use the `emulated` floats, as if they existed."""
        version = language_version(self.macros)
        defined = {name: text for name, text in self.macros.items() if text is not None}
        supported = [*self.extensions, *(self.features if version >= 300 else ())]
        for fmt in emulated:
            offered = [f"cl_khr_fp{fmt.bits}"]
            offered += ["__opencl_c_fp64"] if fmt is F64 and version >= 300 else []
            supported, defined = supported + offered, defined | dict.fromkeys(offered, "1")
        options = (
            f"--target={'spir64' if self.size_bits == 64 else 'spir'}",
            f"-cl-std=CL{version // 100}.{version // 10 % 10}",
            *("-Xclang", ",+".join(["-cl-ext=-all", *supported])),
            # PoCL's own front end has this. Without it, a tiled kernel can be three times as slow.
            *(["-fno-unroll-loops"] if POCL in self.platform else []),
            *without_kinds(source.options, OptionKind.UNKNOWN),  # the driver has accepted those
        )
        data = source.after(macros.directives(list(self.macros), defined))
        return replace(source, data=data, options=options).as_ir()
