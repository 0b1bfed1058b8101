"""A kernel in whatever form it came, and what must hold of it before it is launched."""

from __future__ import annotations

import re
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from softfloat.codegen import llvm_tools
from softfloat.codegen.mangling import opencl_type
from softfloat.errors import SoftfloatError
from softfloat.files import PathLike, read_whole
from softfloat.formats import FORMATS, Float, Format
from softfloat.operations import Operation

FORMS = ("ll", "bc", "cl", "spv", "ptx")
MAX_KERNEL = 64 << 20
MAX_PARAMETERS = 4  # out, a, b and c; an operation with fewer operands leaves the last unused


@dataclass(frozen=True)
class Kernel:
    form: str
    data: bytes
    name: str
    entry: str | None = None

    @classmethod
    def read(cls, path: PathLike, entry: str | None = None) -> Kernel:
        form = Path(path).suffix.lower()[1:]
        if form not in FORMS:
            raise SoftfloatError(f"{path}: a kernel's name ends in one of .{', .'.join(FORMS)}")
        data = read_whole(path, MAX_KERNEL).removeprefix(b"\xef\xbb\xbf")
        if not data.strip():
            raise SoftfloatError(f"{path} is empty")
        return cls(form, data, str(path), entry)

    @property
    def text(self) -> str:
        return self.data.decode(errors="replace")

    def as_ir(self) -> str:
        """LLVM text, by way of clang or llvm-spirv if need be."""
        data = self.data
        if self.form == "ptx":
            raise SoftfloatError(f"{self.name} is PTX, which only the cuda device runs, as it is")
        if self.form == "cl":
            clang = _installed("clang", f"compile {self.name} for this device")
            typed = ["-Xclang", "-no-opaque-pointers"] * clang.endswith("-15")
            options = ["-target", "spir64", "-cl-std=CL1.2", "-O2", *typed, "-S", "-emit-llvm"]
            data = self.compiled([clang, *options], "cl")
        elif self.form == "spv":
            data = self.compiled([_installed("llvm-spirv", f"translate {self.name}"), "-r"], "spv")
        return llvm_tools.text_of(data, self.name)[0]

    def compiled(self, command: list[str], suffix: str, data: bytes | None = None) -> bytes:
        """What a compiler makes of the kernel, or of `data` in its place."""
        with tempfile.TemporaryDirectory(prefix="softfloat-") as folder:
            source, output = Path(folder, f"kernel.{suffix}"), Path(folder, "output")
            source.write_bytes(self.data if data is None else data)
            failure = f"{Path(command[0]).name} cannot compile {self.name}"
            try:
                llvm_tools.run_tool(
                    [command[0], str(source), "-o", str(output), *command[1:]], failure
                )
            except SoftfloatError as error:
                raise SoftfloatError(str(error).replace(str(source), self.name)) from None
            return output.read_bytes()

    def choose_entry(self, names: Sequence[str]) -> str:
        wanted = self.entry or (names[0] if len(names) == 1 else "k")
        if wanted in names:
            return wanted
        problem = f"has no kernel {wanted!r}" if self.entry or not names else "has several kernels"
        listed = ", ".join(names[:12]) + ", ..." * (len(names) > 12)
        raise SoftfloatError(
            f"{self.name} {problem}" + f": choose with --entry from {listed}" * bool(names)
        )

    def require_signature(
        self, operation: Operation, parameters: Sequence[int | str | None]
    ) -> None:
        """For each parameter: the OpenCL type or the bytes that it points to, or None if unknown.

        A parameter that is no buffer has a type without a star.
        """
        formats = [operation.result] + [operation.operand] * operation.arity
        names = ["out", *"abc"]
        wanted = ", ".join(
            f"{opencl_type(f, operation.lanes)} *{n}" for f, n in zip(formats, names, strict=False)
        )
        problem = None
        if not len(formats) <= len(parameters) <= MAX_PARAMETERS:
            problem = f"it takes {len(parameters)} parameters"
        for name, fmt, given in zip(names, [*formats, None, None], parameters, strict=False):
            if problem is None and not _fits(given, fmt, operation.lanes):
                problem = f"{name} " + (
                    f"has {given}-byte elements" if isinstance(given, int) else f"is {given}"
                )
        if problem:
            raise SoftfloatError(
                f"{self.name} does not fit {operation}, which needs ({wanted}): {problem}"
            )


def item_bytes(fmt: Format, lanes: int) -> int:
    """A vector of three takes the room of four."""
    return fmt.bits // 8 * (4 if lanes == 3 else lanes)


def _fits(given: int | str | None, fmt: Format | None, lanes: int) -> bool:
    if isinstance(given, str) and not given.endswith("*"):
        return False
    if given is None or fmt is None:
        return True
    if isinstance(given, int):
        return given == item_bytes(fmt, lanes)
    match = re.match(r"([a-z]+)(?:\D*(\d+))?", given.replace("unsigned ", "u"))
    found = next((f for f in FORMATS.values() if match and f.opencl == match[1]), None)
    if match is None or found is None:
        return True  # a typedef or a struct
    # Floats may travel as integers of their size.
    kind_fits = found is fmt or not isinstance(found, Float)
    return kind_fits and found.bits == fmt.bits and int(match[2] or 1) == lanes


def _installed(tool: str, purpose: str) -> str:
    """The oldest, since every consumer reads its output."""
    for name in [*(f"{tool}-{version}" for version in range(15, llvm_tools.VERSION + 1)), tool]:
        if path := shutil.which(name):
            return path
    raise SoftfloatError(f"{tool} is needed to {purpose}, and is not on PATH")
