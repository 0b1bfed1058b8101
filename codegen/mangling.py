"""The names of OpenCL's builtins, plain and mangled."""

from __future__ import annotations

import re
from collections.abc import Iterable

from softfloat.formats import F16, FORMATS, I8, I64, U64, Float, Format
from softfloat.model import Model

CODES = dict(zip(FORMATS.values(), ["Dh", *"fdchstijlm"], strict=True))
_OTHER_CODES = {"a": I8, "x": I64, "y": U64, "DF16_": F16}  # as C++ spells them


def opencl_type(fmt: Format, lanes: int = 1) -> str:
    return f"{fmt.opencl}{lanes}" if lanes > 1 else fmt.opencl


def stdint_type(fmt: Format) -> str:
    """For a float, the type that holds its bits."""
    return f"{'int' if fmt.dtype.kind == 'i' else 'uint'}{fmt.bits}_t"


def llvm_type(fmt: Format, lanes: int = 1) -> str:
    scalar = fmt.opencl if isinstance(fmt, Float) else f"i{fmt.bits}"
    return f"<{lanes} x {scalar}>" if lanes > 1 else scalar


def mangle(name: str, operand: Format, lanes: int, arity: int) -> str:
    """A repeated vector type is abbreviated; a scalar repeats in full."""
    code = CODES[operand]
    parameters = f"Dv{lanes}_{code}" + "S_" * (arity - 1) if lanes > 1 else code * arity
    return f"_Z{len(name)}{name}{parameters}"


def demangle(symbol: str) -> tuple[str, Format, int] | None:
    """The name, and the first parameter's format and lanes. None if that is no OpenCL number."""
    if not (length := re.match(r"_Z(\d{1,3})", symbol)):
        return None
    end = length.end() + int(length[1])
    formats = {code: fmt for fmt, code in CODES.items()} | _OTHER_CODES
    if not (first := re.match(rf"(?:Dv(\d{{1,4}})_)?({'|'.join(formats)})", symbol[end:])):
        return None
    return symbol[length.end() : end], formats[first[2]], int(first[1] or 1)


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
