"""LLVM text from OpenCL C or from OpenCL's SPIR-V, by the compilers on PATH."""

from __future__ import annotations

import re
import shlex
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from softfloat.codegen import llvm_tools
from softfloat.errors import SoftfloatError
from softfloat.files import PathLike, display_name, read_whole

# LLVM's passes are left to the consumer, so each operation in the source is a site with its line.
_CLANG = (
    "-target spir64 -cl-std=CL1.2 -O2 -Xclang -disable-llvm-passes -gline-tables-only "
    "-cl-kernel-arg-info -fgnu89-inline -w -S -emit-llvm"
)
SPIRV_MAGIC = b"\x03\x02\x23\x07"
_OP_CAPABILITY, _KERNEL = b"\x11\0\2\0", b"\6\0\0\0"


@dataclass(frozen=True)
class Source:
    """A module in whatever form it came."""

    form: str  # its file's suffix, such as "cl", "spv", "ll" or "bc"
    data: bytes
    name: str
    folder: str = "."  # where its includes are
    options: tuple[str, ...] = ()  # for the compiler of OpenCL C

    def __post_init__(self) -> None:
        if self.options and self.form != "cl":
            raise SoftfloatError(
                f"build options are for OpenCL C, and {self.name} is compiled already"
            )
        if not self.data.strip():
            raise SoftfloatError(f"{self.name} is empty")

    @classmethod
    def read(
        cls, path: PathLike, options: str | Sequence[str] = (), name: str | None = None
    ) -> Source:
        data = read_whole(path, llvm_tools.MAX_MODULE)
        form, folder = Path(path).suffix.lower()[1:], str(Path(path).absolute().parent)
        return cls(form, data, name or display_name(path), folder, build_options(options))

    @property
    def gains_line_tables(self) -> bool:
        """Whether its IR has debug information that the user did not ask for."""
        return self.form == "cl" and not any(word.startswith("-g") for word in self.options)

    def module(self) -> bytes:
        """LLVM text or bitcode. What is either already stays as it is."""
        data, name = self.data, self.name
        if self.form == "cl":
            clang = _oldest("clang", f"compile {name}")
            typed = ["-Xclang", "-no-opaque-pointers"] if clang.endswith("-15") else []
            command = [clang, *_CLANG.split(), *typed, "-I", self.folder, *self.options]
            text = compiled(command, _named(data, name), "cl", name)
            return re.sub(rb'(?<=["\'])[^"\'\n]*/softfloat-\w+/(?=kernel\.cl["\'])', b"", text)
        if self.form != "spv" and not data.startswith(SPIRV_MAGIC):
            return data
        if not _is_for_opencl(data):
            raise SoftfloatError(f"{name} is not OpenCL's SPIR-V, and no other becomes LLVM IR")
        return compiled([_oldest("llvm-spirv", f"translate {name}"), "-r"], data, "spv", name)


def to_ir(data: bytes, form: str, name: str, options: Sequence[str] = (), folder: str = ".") -> str:
    return llvm_tools.text_of(Source(form, data, name, folder, tuple(options)).module(), name)[0]


def _is_for_opencl(spirv: bytes) -> bool:
    """After its header come its capabilities, of two words each."""
    at = 20
    while spirv[at : at + 4] == _OP_CAPABILITY and spirv[at + 4 : at + 8] != _KERNEL:
        at += 8
    return spirv[at : at + 8] == _OP_CAPABILITY + _KERNEL


def without_line_tables(text: str) -> str:
    """Of clang's text. The translator makes invalid SPIR-V of them."""
    node = r"(?m)^(!\d+) = (?:distinct )?!DI.*\n"
    nodes = set(re.findall(node, text))
    text = re.sub(node + r'|^!llvm\.dbg\.cu = .*\n|("[^"]*")|,? !dbg !\d+', r"\2", text)
    lists = r"(?m)^!\d+ = (?:distinct )?!\{.*"
    return re.sub(
        lists,
        lambda line: re.sub(r", (!\d+)", lambda m: "" if m[1] in nodes else m[0], line[0]),
        text,
    )


def build_options(options: str | Sequence[str]) -> tuple[str, ...]:
    """One string is split as a shell would."""
    try:
        return tuple(shlex.split(options) if isinstance(options, str) else options)
    except ValueError as error:
        raise SoftfloatError(f"cannot read the build options {options!r}: {error}") from None


def compiled(command: Sequence[str], data: bytes, suffix: str, name: str) -> bytes:
    """What a compiler makes of `data`, which messages call `name`."""
    with tempfile.TemporaryDirectory(prefix="softfloat-") as folder:
        source, output = Path(folder, f"kernel.{suffix}"), Path(folder, "output")
        source.write_bytes(data)
        failure = f"{Path(command[0]).name} cannot compile {name}"
        try:
            llvm_tools.run_tool([command[0], str(source), "-o", str(output), *command[1:]], failure)
        except SoftfloatError as error:
            raise SoftfloatError(str(error).replace(str(source), name)) from None
        if not output.exists():
            raise SoftfloatError(f"{failure}: with these options it writes nothing")
        return output.read_bytes()


def _named(source: bytes, name: str) -> bytes:
    """So that debug information names the user's file, and not the temporary one."""
    escaped = "".join(f"\\{byte:03o}" for byte in name.encode(errors="replace"))
    return f'#line 1 "{escaped}"\n'.encode() + source.removeprefix(b"\xef\xbb\xbf")


def _oldest(tool: str, purpose: str) -> str:
    """Every consumer reads its output."""
    for name in [*(f"{tool}-{version}" for version in range(15, llvm_tools.VERSION + 1)), tool]:
        if path := shutil.which(name):
            return path
    raise SoftfloatError(f"{tool} is needed to {purpose}, and is not on PATH")
