"""Makes a Vulkan shader of a kernel, or reads its OpenCL C, with clspv."""

from __future__ import annotations

import re
import subprocess
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from softfloat.codegen.ir.llvm_tools.dialects import without_newest_attributes
from softfloat.codegen.ir.llvm_tools.newer import FIRST_TRANSLATED, brought_down
from softfloat.codegen.ir.llvm_tools.toolchain import clspv_llvm, clspv_target, text_version
from softfloat.codegen.ir.llvm_tools.verifying import made_readable
from softfloat.codegen.ir.llvm_tools.writing import text_target
from softfloat.codegen.ir.options import (
    DEFAULT_MODES,
    OptionKind,
    as_directives,
    linked_includes,
    without_kinds,
)
from softfloat.codegen.ir.source import Source, compiled
from softfloat.codegen.ir.spirv import Shader
from softfloat.devices.clspv_ir import tidied
from softfloat.devices.older_clspv import has_byte_steps, without_byte_steps
from softfloat.devices.spirv_validation import has_validator
from softfloat.errors import SoftfloatError
from softfloat.system.clspv import WITHOUT_LOOP_GUARDS, find_clspv, require_clspv

_ALWAYS = ("-long-vector", "-global-offset", *WITHOUT_LOOP_GUARDS)
_PARAMETER_RECORDS = [
    f"!kernel_arg_{x} " for x in ("addr_space", "access_qual", "type", "type_qual")
]


def has_option(name: str) -> bool:
    """Tells whether there is a clspv, and its help lists that option."""
    clspv = find_clspv()
    if clspv is None:
        return False
    done = subprocess.run([*clspv, "--help"], input=b"", capture_output=True, check=False)
    return f"-{name}".encode() in done.stdout


def to_shader(kernel: Source) -> Shader:
    """Returns a Vulkan shader with all of a source's kernels."""
    return _of_module(replace(kernel, entry=None))


def to_ir(kernel: Source) -> str:
    """Returns the LLVM text that clspv's own front end makes of OpenCL C, with its lines."""
    # Text stays in the dialect of clspv's LLVM, which bitcode printed by llvmlite would not.
    made = _compile_source(kernel, ["--output-format=ll", "-g"], gives_text=True)
    return tidied(made.rstrip(b"\0").decode(errors="surrogateescape"))


@lru_cache(maxsize=4)
def _of_module(kernel: Source) -> Shader:
    made = _compile_source(kernel) if kernel.form == "cl" else _compile_ir(kernel)
    return Shader(made, kernel.name)


def _compile_source(kernel: Source, extra: Sequence[str] = (), gives_text: bool = False) -> bytes:
    lines, options = as_directives([f"-I{kernel.folder}", *kernel.options])
    with linked_includes(options) as links:
        options = ["-w", "-cl-kernel-arg-info", *extra, *(links.get(x, x) for x in options)]
        made = _run(options, kernel.after(lines), "cl", kernel.name, gives_text)
    for option, link in links.items() if gives_text else ():
        own_part = re.escape("/".join(link.split("/")[-2:])).encode()  # clang may drop the rest
        made = _as_llvm_string(option[2:]).join(
            re.split(rb'(?<=")[^"\n]*' + own_part + rb"\b", made)
        )
    return made


def _as_llvm_string(text: str) -> bytes:
    return "".join(f"\\{byte:02X}" for byte in text.encode(errors="surrogateescape")).encode()


def _compile_ir(kernel: Source) -> bytes:
    text = without_newest_attributes(kernel.as_ir())
    if has_byte_steps(text) and (clspv_llvm() or 0) < FIRST_TRANSLATED:
        if (text_version(text) or 0) >= FIRST_TRANSLATED and not has_validator():
            raise SoftfloatError(
                f"this clspv often makes invalid SPIR-V of optimised IR from LLVM 23, such as "
                f"{kernel.name}: put spirv-val on PATH, or use a clspv that is built on LLVM 23"
            )
        text = without_byte_steps(text)
    options = ["-x", "ir", *clspv_target(text_target(text).triple), *kernel.options]
    # This option also keeps unused parameters. Without clang's records of them, clspv would crash.
    headers = re.findall(r"(?m)^define .*\bspir_kernel .*", text)
    if headers and all(record in header for header in headers for record in _PARAMETER_RECORDS):
        options.append("-cl-kernel-arg-info")
    try:
        return _run(options, text.encode(errors="surrogateescape"), "ll", kernel.name)
    except SoftfloatError:
        # clspv is built on a snapshot of LLVM, so its version does not tell what syntax it reads.
        if (older := made_readable(brought_down(text).text)) == text:
            raise
    return _run(options, older.encode(errors="surrogateescape"), "ll", kernel.name)


def _run(
    options: Sequence[str], data: bytes, suffix: str, name: str, gives_text: bool = False
) -> bytes:
    """Returns what clspv makes of the data, given those of the options that are for clspv."""
    clspv = require_clspv(f"compile {name}")
    own = without_kinds(options, OptionKind.VENDOR, OptionKind.HINT, OptionKind.CONTRACTION)
    words = [*_ALWAYS, *(option for option in own if option not in DEFAULT_MODES)]
    if re.search(rb"printf\w*\s*\(", data):  # or it would crash, whichever kernel is wanted
        words.append("-enable-printf")
    if any(re.match(r"-cl-std=CL(2|3|C)", option) for option in options):
        words.append("-inline-entry-points")  # it has no other way to resolve generic pointers
    try:
        return compiled(clspv, words, data, suffix, name, gives_text)
    except SoftfloatError as error:  # it warns of the target in any IR, which hides the cause
        raise SoftfloatError(
            re.sub(r"warning: (Linking|overriding) .*\s*", "", str(error))
        ) from None
