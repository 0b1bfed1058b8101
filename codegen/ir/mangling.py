"""The names of OpenCL's builtins, plain and mangled."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from softfloat.model.models import Model
from softfloat.spec.formats import F16, FORMATS, I8, I64, OPENCL_TYPES, U64, Float, Format

# This starts the name of clang's second copy of a kernel, which kernels call. A kernel that is not
# inlined has its code only there.
KERNEL_COPY = "__clang_ocl_kern_imp_"
_OTHER_CODES = {"a": I8, "x": I64, "y": U64, "DF16_": F16}  # as C++ spells them
_FORMATS = {fmt.spelling.mangled: fmt for fmt in reversed(FORMATS.values())}
_FORMATS |= {fmt.spelling.mangled: fmt for fmt in OPENCL_TYPES.values()} | _OTHER_CODES
_FIRST_PARAMETER = re.compile(
    rf"(?P<pointer>P(?:U3AS\d|V|K)*)?(?:Dv(?P<lanes>\d{{1,4}})_)?(?P<number>{'|'.join(_FORMATS)})"
)


def opencl_type(fmt: Format, lanes: int = 1) -> str:
    return f"{fmt.opencl}{lanes}" if lanes > 1 else fmt.opencl


def mangle(name: str, operand: Format, lanes: int, arity: int) -> str:
    """Returns a builtin's symbol. A repeated vector type is abbreviated, and a scalar is not."""
    code = type_code(operand, lanes)
    return f"_Z{len(name)}{name}{code}{('S_' if lanes > 1 else code) * (arity - 1)}"


def type_code(fmt: Format, lanes: int) -> str:
    return f"Dv{lanes}_{fmt.spelling.mangled}" if lanes > 1 else fmt.spelling.mangled


class Demangled(NamedTuple):
    """A function's plain name, and its first parameter if that is a number or points to one."""

    name: str
    operand: Format | None = None
    lanes: int = 1
    pointee: Format | None = None


def demangle(symbol: str) -> Demangled | None:
    """Returns None for a symbol that is not mangled."""
    if not (length := re.match(r"_Z(\d{1,3})", symbol)):
        return None
    end = length.end() + int(length[1])
    name, first = symbol[length.end() : end], _FIRST_PARAMETER.match(symbol, end)
    if not first:
        return Demangled(name)
    fmt, lanes = _FORMATS[first["number"]], int(first["lanes"] or 1)
    return Demangled(name, None, lanes, fmt) if first["pointer"] else Demangled(name, fmt, lanes)


def builtin_name(model: Model) -> str:
    """Returns OpenCL's name for a model, such as fmod or convert_uchar4_sat_rte."""
    operation, rounding = model.operation, model.rules.rounding
    default = "rte" if isinstance(operation.result, Float) else "rtz"
    suffix = f"_{rounding}" if operation.rounds and rounding != default else ""
    result = opencl_type(operation.result, operation.lanes)
    return (operation.function.names.opencl or "").format(result=result, rounding=suffix)


def body_name(model: Model) -> str:
    """Returns the name of a model's body, such as softfloat_fma_v4f32_clspv_ftz."""
    words = [str(model.operation), *model.label.split(), model.rules.rounding]
    words += ["flags"] if model.rules.flags else []
    defaults = ("exact", model.operation.roundings[0])
    return "_".join(["softfloat", *(w.replace(".", "_") for w in words if w not in defaults)])


def has_builtin(model: Model) -> bool:
    operation = model.operation
    has_mode = model.rules.rounding in operation.builtin_roundings
    return operation.function.builtin and operation.is_in_opencl and has_mode


def opencl_expression(model: Model, arguments: Iterable[str]) -> str | None:
    """Returns the OpenCL C that computes a model: a call, or an operator, or None for neither."""
    operation, operator = model.operation, model.operation.function.names.operator
    if has_builtin(model):
        return f"{builtin_name(model)}({', '.join(arguments)})"
    has_operator = operator and operation.is_in_opencl and model.rules.rounding == "rte"
    return f" {operator} ".join(arguments) if has_operator else None


def builtin_symbol(model: Model) -> str:
    """Returns the symbol of a model's builtin. Further outputs go through private pointers."""
    operation, lanes = model.operation, model.operation.lanes
    first, *others = operation.signature.input_formats

    def code(fmt: Format) -> str:
        return "S_" if fmt is first and lanes > 1 else type_code(fmt, lanes)

    pointers = (f"P{code(fmt)}" for fmt in operation.signature.output_formats[1:])
    return "".join([mangle(builtin_name(model), first, lanes, 1), *map(code, others), *pointers])


def opencl_pragmas(formats: Iterable[Format]) -> list[str]:
    extensions = sorted({fmt.spelling.extension or "" for fmt in formats} - {""})
    return [f"#pragma OPENCL EXTENSION {extension} : enable" for extension in extensions]
