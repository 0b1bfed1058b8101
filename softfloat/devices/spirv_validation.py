"""Keeps invalid SPIR-V from a driver, which may then compute anything, or hang."""

from __future__ import annotations

import re
import shutil

from softfloat.codegen.ir.llvm_tools.toolchain import run_tool
from softfloat.codegen.ir.spirv import Shader
from softfloat.errors import SoftfloatError

# These allow all that some device allows.
_OPTIONS = ("--target-env", "vulkan1.3", "--scalar-block-layout", "--allow-localsizeid")
_FAULT = re.compile(r"error: line \d+: (.*)", re.DOTALL)
_TOO_NEW = re.compile(r"Invalid (opcode|[\w -]+ operand):")  # such as OpFmaKHR, to an old spirv-val


def has_validator() -> bool:
    return shutil.which("spirv-val") is not None


def require_valid_shader(shader: Shader) -> None:
    """Refuses a shader in which spirv-val, if it is on PATH, finds a fault."""
    if not has_validator():
        return
    try:
        run_tool(["spirv-val", *_OPTIONS, "-"], "spirv-val", shader.without_reflection())
    except SoftfloatError as error:
        if (fault := _FAULT.search(str(error))) and not _TOO_NEW.match(fault[1]):
            raise SoftfloatError(
                f"the shader of {shader.name} is invalid SPIR-V. That is its compiler's fault, "
                f"and says nothing of the device. spirv-val reports: {fault[1]}"
            ) from None
