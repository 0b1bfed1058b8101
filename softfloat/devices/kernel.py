"""A kernel in whatever form it came."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from softfloat.codegen import frontend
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
    options: tuple[str, ...] = ()  # for its compiler

    @classmethod
    def read(
        cls, path: PathLike, entry: str | None = None, options: str | Sequence[str] = ()
    ) -> Kernel:
        form, words = Path(path).suffix.lower()[1:], frontend.build_options(options)
        if form not in FORMS:
            raise SoftfloatError(f"{path}: a kernel's name ends in one of .{', .'.join(FORMS)}")
        if words and form != "cl":
            raise SoftfloatError(f"build options are for OpenCL C, and {path} is compiled already")
        data = read_whole(path, MAX_KERNEL).removeprefix(b"\xef\xbb\xbf")
        if not data.strip():
            raise SoftfloatError(f"{path} is empty")
        return cls(form, data, str(path), entry, str(Path(path).absolute().parent), words)

    @property
    def text(self) -> str:
        return self.data.decode(errors="replace")

    def as_ir(self) -> str:
        """LLVM text, by way of clang or llvm-spirv if need be."""
        if self.form == "ptx":
            raise SoftfloatError(f"{self.name} is PTX, which only `run` on cuda takes, as it is")
        if self.form == "spv" and not Shader(self.data, self.name).is_for_opencl:
            raise SoftfloatError(
                f"{self.name} is a Vulkan shader, which only `run` on vulkan takes, as it is"
            )
        return frontend.to_ir(self.data, self.form, self.name, self.options, self.folder)

    def with_ir(self, text: str) -> Kernel:
        return replace(self, form="ll", data=text.encode(errors="surrogateescape"), options=())

    def choose_entry(self, names: Sequence[str]) -> str:
        if self.entry in names or (self.entry is None and len(names) == 1):
            return self.entry or names[0]
        if not names:
            raise SoftfloatError(f"{self.name} has no kernel")
        problem = f"has no kernel {self.entry}" if self.entry else "has several kernels"
        listed = ", ".join([*names[:12], "..."] if len(names) > 12 else names)
        raise SoftfloatError(f"{self.name} {problem}: choose with --entry from {listed}")
