"""Makes a Vulkan shader of a kernel, with the clspv on PATH."""

from __future__ import annotations

import re
import shutil
from dataclasses import replace
from functools import lru_cache

from softfloat.codegen.ir.source import Source, compiled
from softfloat.codegen.ir.spirv import Shader
from softfloat.errors import SoftfloatError

# Without the second, LLVM guards some loops with comparisons of pointers, and clspv then crashes.
_ALWAYS = ("-long-vector", "-runtime-check-per-loop-load-elim=0")


def to_shader(kernel: Source) -> Shader:
    """Returns a Vulkan shader with all of a source's kernels, compiling it if need be."""
    return _of_module(replace(kernel, entry=None))


@lru_cache(maxsize=4)
def _of_module(kernel: Source) -> Shader:
    if kernel.form == "spv" and not (shader := Shader(kernel.data, kernel.name)).is_for_opencl:
        return shader
    if kernel.form == "cl":
        includes = [] if " " in kernel.folder else [f"-I{kernel.folder}"]  # clspv splits at spaces
        options, suffix, data = ["-w", *includes, *kernel.options], "cl", kernel.data
    else:
        text = kernel.as_ir()
        is_wide = re.search(r'^target triple = "spir64', text, re.MULTILINE)
        options = ["-x", "ir", "-arch=spir64" if is_wide else "-arch=spir", *kernel.options]
        suffix, data = "ll", text.encode(errors="surrogateescape")
    if (clspv := shutil.which("clspv")) is None:
        raise SoftfloatError(f"clspv is needed to compile {kernel.name}, and is not on PATH")
    if suffix == "cl" or b"!kernel_arg_name" in data:  # without the names, clspv would crash
        options.append("-cl-kernel-arg-info")
    if re.search(rb"printf\w*\s*\(", data):  # or it would crash, whichever kernel is wanted
        options.append("-enable-printf")
    command = [clspv, *_ALWAYS, *options]
    try:
        return Shader(compiled(command, data, suffix, kernel.name), kernel.name)
    except SoftfloatError as error:  # it warns of the target in any IR, which hides the cause
        raise SoftfloatError(
            re.sub(r"warning: (Linking|overriding) .*\s*", "", str(error))
        ) from None
