"""A kernel or a module in whatever form it came, and the way from there to LLVM text."""

from __future__ import annotations

import re
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from softfloat.codegen.ir import llvm_tools, spirv, syntax
from softfloat.codegen.ir.llvm_tools.toolchain import NEWEST
from softfloat.codegen.ir.options import OptionKind, build_options, needs_source, without_kinds
from softfloat.errors import SoftfloatError
from softfloat.system.files import PathLike, display_name, read_whole

KERNEL_FORMS = ("ll", "bc", "cl", "spv", "ptx")
MAX_KERNEL = 64 << 20
# LLVM's passes are left to the consumer, so each operation in the source is a site with its line.
_CLANG = (
    "-target spir64 -cl-std=CL1.2 -O2 -Xclang -disable-llvm-passes -gline-tables-only "
    "-cl-kernel-arg-info -fgnu89-inline -w -S -emit-llvm "
    "-D__OPENCL_VERSION__=__OPENCL_C_VERSION__"  # clang leaves this macro to drivers
)


@dataclass(frozen=True)
class Source:
    """OpenCL C, SPIR-V, PTX or LLVM IR, with what its compiler needs to know."""

    form: str  # its file's suffix, such as "cl", "spv", "ll" or "bc"
    data: bytes
    name: str  # what messages call it
    entry: str | None = None  # the kernel to run, if it has several
    folder: str = "."  # where its includes are
    options: tuple[str, ...] = ()  # each compiler takes its own from these

    @classmethod
    def of(cls, form: str, data: bytes, name: str, options: str | Sequence[str] = ()) -> Source:
        """Returns a source that a user gave, or refuses it."""
        words, data = build_options(options), data.removeprefix(b"\xef\xbb\xbf")
        is_ir = form in ("ll", "bc", "spv")
        if words and form != "cl" and (needs_source(words) or not is_ir):
            raise SoftfloatError(
                f"these build options are for OpenCL C, and {name} is compiled already"
            )
        if not data.strip():
            raise SoftfloatError(f"{name} is empty")
        return cls(form, data, name, options=words)

    @classmethod
    def read(
        cls,
        path: PathLike,
        options: str | Sequence[str] = (),
        name: str | None = None,
        limit: int = llvm_tools.MAX_MODULE,
    ) -> Source:
        """Reads a file, whose suffix gives its form."""
        data = read_whole(path, limit)
        source = cls.of(Path(path).suffix.lower()[1:], data, name or display_name(path), options)
        return replace(source, folder=str(Path(path).absolute().parent))

    @classmethod
    def read_kernel(
        cls, path: PathLike, entry: str | None = None, options: str | Sequence[str] = ()
    ) -> Source:
        """Reads a file that a device is to run."""
        if Path(path).suffix.lower()[1:] not in KERNEL_FORMS:
            suffixes = ", .".join(KERNEL_FORMS)
            raise SoftfloatError(f"{path}: a kernel's name ends in one of .{suffixes}")
        return replace(cls.read(path, options, limit=MAX_KERNEL), entry=entry)

    @property
    def text(self) -> str:
        return self.data.decode(errors="replace")

    @property
    def gains_line_tables(self) -> bool:
        """Tells whether its IR has debug information that the user did not ask for."""
        return self.form == "cl" and not any(word.startswith("-g") for word in self.options)

    def as_ir(self) -> str:
        """Returns LLVM text, by way of clang or llvm-spirv if need be."""
        return self.llvm_text()[0]

    def llvm_text(self) -> tuple[str, int | None, list[str]]:
        """Returns LLVM text, its version if bitcode tells it, and notes for the user."""
        data = self.data
        if self.form == "ptx":
            raise SoftfloatError(f"{self.name} is PTX, which only `run` on cuda takes, as it is")
        if self.form == "cl":
            data = self._compiled_by_clang()
        elif self.form == "spv" or data.startswith(spirv.MAGIC):
            data = self._translated()
        return llvm_tools.text_of(data, self.name)

    def with_ir(self, text: str) -> Source:
        """Returns this LLVM text as a source with the same name and entry.

        It keeps the options that a device needs to compile IR as it would compile this source.
        """
        options = tuple(without_kinds(self.options, OptionKind.PREPROCESSOR))
        return replace(self, form="ll", data=text.encode(errors="surrogateescape"), options=options)

    def after(self, directives: Iterable[str] = ()) -> bytes:
        """Returns the OpenCL C after some preprocessor lines, with its own name and line numbers.

        Messages and debug information then name the user's file, and not a temporary one.
        """
        name = re.sub(r"[\x00-\x1f]", "?", re.sub(r'["\\]', r"\\\g<0>", self.name))
        lines = [*directives, f'#line 1 "{name}"\n']
        return "\n".join(lines).encode(errors="replace") + self.data

    def choose_entry(self, names: Sequence[str]) -> str:
        """Returns the kernel to run, given the names of all that the source has."""
        if self.entry in names or (self.entry is None and len(names) == 1):
            return self.entry or names[0]
        if not names:
            raise SoftfloatError(f"{self.name} has no kernel")
        problem = f"has no kernel {self.entry}" if self.entry else "has several kernels"
        listed = ", ".join([*names[:12], "..."] if len(names) > 12 else names)
        raise SoftfloatError(f"{self.name} {problem}: choose with --entry from {listed}")

    def _compiled_by_clang(self) -> bytes:
        clang = _oldest("clang", f"compile {self.name}")
        typed = ["-Xclang", "-no-opaque-pointers"] if clang.endswith("-15") else []
        options = without_kinds(self.options, OptionKind.HINT, OptionKind.CLSPV, OptionKind.VENDOR)
        options = [*_CLANG.split(), *typed, "-I", self.folder, *options]
        return compiled([clang], options, self.after(), "cl", self.name, gives_text=True)

    def _translated(self) -> bytes:
        if not spirv.Shader(self.data, self.name).is_for_opencl:
            raise SoftfloatError(
                f"{self.name} is a Vulkan shader, not OpenCL's SPIR-V, so it cannot become "
                "LLVM IR. Only `run` on vulkan takes it, as it is"
            )
        translator = _oldest("llvm-spirv", f"translate {self.name}")
        return compiled([translator], ["-r"], self.data, "spv", self.name)


def compiled(
    compiler: Sequence[str],
    options: Sequence[str],
    data: bytes,
    suffix: str,
    name: str,
    gives_text: bool = False,
) -> bytes:
    """Returns what a compiler makes of `data`, which messages call `name`.

    If that is text, it comes without the temporary folder's name, so it is the same each time.
    """
    with tempfile.TemporaryDirectory(prefix="softfloat-") as folder:
        source, output = Path(folder, f"kernel.{suffix}"), Path(folder, "output")
        source.write_bytes(data)
        failure = f"{Path(compiler[-1]).name.partition('.')[0]} cannot compile {name}"
        try:
            llvm_tools.run_tool([*compiler, str(source), "-o", str(output), *options], failure)
        except SoftfloatError as error:
            raise SoftfloatError(str(error).replace(str(source), name)) from None
        if not output.exists():
            raise SoftfloatError(f"{failure}: with these options it writes nothing")
        made = output.read_bytes()
    return _with_whole_paths(made.replace(f"{folder}/".encode(), b""), name) if gives_text else made


def _with_whole_paths(text: bytes, name: str) -> bytes:
    """Returns LLVM text in which each file's name is one that the user can open.

    clang takes off the start of a path as much as it shares with the working folder. The rest is
    kept only for an included file inside that folder.
    """

    def joined(match: re.Match[bytes]) -> bytes:
        file, folder = (syntax.unquoted(x.decode(errors="replace")) for x in match.groups())
        is_inside = Path(folder) == Path.cwd() and str(Path(folder, file)) != name
        if is_inside or not folder or Path(file).is_absolute():
            return match[0]
        return b'filename: %s/%s, directory: ""' % (match[2][:-1], match[1][1:])

    return re.sub(rb'filename: ("[^"]*"), directory: ("[^"]*")', joined, text)


def _oldest(tool: str, purpose: str) -> str:
    """Returns the oldest version of a tool on PATH, since every consumer reads its output."""
    older = (f"{tool}-{version}" for version in range(15, llvm_tools.VERSION + 1))
    newer = (f"{tool}-{version}" for version in range(llvm_tools.VERSION + 1, NEWEST + 1))
    for name in [*older, tool, *newer]:
        if path := shutil.which(name):
            return path
    raise SoftfloatError(f"{tool} is needed to {purpose}, and is not on PATH")
