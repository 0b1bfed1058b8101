"""Makes a Vulkan shader of a kernel, with the clspv on PATH."""

from __future__ import annotations

import shutil

from softfloat.devices.kernel import Kernel
from softfloat.devices.signature import fitting_entry
from softfloat.devices.spirv import Shader
from softfloat.errors import SoftfloatError
from softfloat.operations import Operation


def to_shader(kernel: Kernel, operation: Operation) -> Shader:
    if kernel.form == "spv" and not (shader := Shader(kernel.data, kernel.name)).is_for_opencl:
        return shader
    options, suffix, data = ["-long-vector"] * (operation.lanes > 4), "cl", kernel.data
    if kernel.form == "cl":
        options += [f"-I{kernel.folder}"] * (" " not in kernel.folder)  # clspv splits at spaces
    else:
        text = kernel.as_ir()
        module, _ = fitting_entry(kernel, text, operation)
        options += [
            "-x",
            "ir",
            f"-arch={'spir64' if module.triple.startswith('spir64') else 'spir'}",
        ]
        suffix, data = "ll", text.encode(errors="surrogateescape")
    if (clspv := shutil.which("clspv")) is None:
        raise SoftfloatError(f"clspv is needed to compile {kernel.name}, and is not on PATH")
    return Shader(kernel.compiled([clspv, *options], suffix, data), kernel.name)
