"""The names of OpenCL's builtins, plain and mangled."""

from __future__ import annotations

from collections.abc import Iterable

from softfloat.formats import FORMATS, Float, Format
from softfloat.model import Model

CODES = dict(zip(FORMATS.values(), ["Dh", *"fdchstijlm"], strict=True))


def opencl_type(fmt: Format, lanes: int = 1) -> str:
    return f"{fmt.opencl}{lanes}" if lanes > 1 else fmt.opencl


def llvm_type(fmt: Format, lanes: int = 1) -> str:
    scalar = fmt.opencl if isinstance(fmt, Float) else f"i{fmt.bits}"
    return f"<{lanes} x {scalar}>" if lanes > 1 else scalar


def mangle(name: str, operand: Format, lanes: int, arity: int) -> str:
    """A repeated vector type is abbreviated; a scalar repeats in full."""
    code = CODES[operand]
    parameters = f"Dv{lanes}_{code}" + "S_" * (arity - 1) if lanes > 1 else code * arity
    return f"_Z{len(name)}{name}{parameters}"


def builtin_name(model: Model) -> str:
    """Such as fmod, or convert_uchar4_sat_rte."""
    operation = model.operation
    if not operation.function.results:
        return operation.function.name
    rounds = isinstance(operation.operand, Float) and model.rules.rounding != "rtz"
    suffix = f"_{model.rules.rounding}" * rounds
    return f"convert_{opencl_type(operation.result, operation.lanes)}_sat{suffix}"


def body_name(model: Model) -> str:
    """Such as softfloat_fmod_v4f32, or softfloat_fma_f32_clspv_ftz."""
    default = Model.of(model.operation).rules.rounding
    words = [str(model.operation), *model.label.split(), model.rules.rounding]
    return "_".join(
        ["softfloat", *(w.replace(".", "_") for w in words if w not in ("exact", default))]
    )


def has_builtin(model: Model) -> bool:
    """OpenCL's arithmetic rounds only to nearest."""
    function = model.operation.function
    return function.builtin and (bool(function.results) or model.rules.rounding == "rte")


def builtin_symbol(model: Model) -> str:
    operation = model.operation
    return mangle(builtin_name(model), operation.operand, operation.lanes, operation.arity)


def opencl_pragmas(formats: Iterable[Format]) -> list[str]:
    extensions = sorted({fmt.bits for fmt in formats if isinstance(fmt, Float)} - {32})
    return [f"#pragma OPENCL EXTENSION cl_khr_fp{bits} : enable" for bits in extensions]
