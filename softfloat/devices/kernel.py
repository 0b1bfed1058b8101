"""A kernel in whatever form it came, and what must hold of it before it is launched."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from softfloat.codegen import llvm_tools
from softfloat.devices.spirv import Shader
from softfloat.errors import SoftfloatError
from softfloat.files import PathLike, read_whole

FORMS = ("ll", "bc", "cl", "spv", "ptx")
MAX_KERNEL = 64 << 20


@dataclass(frozen=True)
class Kernel:
    form: str
    data: bytes
    name: str
    entry: str | None = None
    folder: str = "."  # where its includes are

    @classmethod
    def read(cls, path: PathLike, entry: str | None = None) -> Kernel:
        form = Path(path).suffix.lower()[1:]
        if form not in FORMS:
            raise SoftfloatError(f"{path}: a kernel's name ends in one of .{', .'.join(FORMS)}")
        data = read_whole(path, MAX_KERNEL).removeprefix(b"\xef\xbb\xbf")
        if not data.strip():
            raise SoftfloatError(f"{path} is empty")
        return cls(form, data, str(path), entry, str(Path(path).absolute().parent))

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
            data = self.compiled([clang, *options, "-I", self.folder], "cl")
        elif self.form == "spv":
            if not Shader(data, self.name).is_for_opencl:
                raise SoftfloatError(
                    f"{self.name} is a Vulkan shader, which only the vulkan device runs, as it is"
                )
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
        if self.entry in names or (self.entry is None and len(names) == 1):
            return self.entry or names[0]
        problem = (
            f"has no kernel {self.entry or ''}".strip()
            if self.entry or not names
            else "has several kernels"
        )
        listed = ", ".join(names[:12]) + ", ..." * (len(names) > 12)
        raise SoftfloatError(
            f"{self.name} {problem}" + f": choose with --entry from {listed}" * bool(names)
        )


def _installed(tool: str, purpose: str) -> str:
    """The oldest, since every consumer reads its output."""
    for name in [*(f"{tool}-{version}" for version in range(15, llvm_tools.VERSION + 1)), tool]:
        if path := shutil.which(name):
            return path
    raise SoftfloatError(f"{tool} is needed to {purpose}, and is not on PATH")
