"""A device's own way to do an operation: LLVM's instruction, or OpenCL's builtin or operator."""

from __future__ import annotations

from typing import NamedTuple

from softfloat.codegen.ir.mangling import builtin_name, has_builtin, llvm_type, opencl_type
from softfloat.devices.base import Unsupported
from softfloat.devices.builtins import ROUNDERS, intrinsic_suffix
from softfloat.model.models import Model
from softfloat.spec.formats import Boolean, Float, Format

# The intrinsics that have a sibling for each other rounding mode.
_DIRECTED: dict[tuple[str | None, str], str] = {
    ("llvm.rint", mode): f"llvm.{name}" for mode, name in ROUNDERS.items()
}


class Native(NamedTuple):
    """A function of the same shape as softfloat's body, on the portable signature."""

    form: str  # ll or cl
    text: str
    declarations: tuple[str, ...] = ()


def native_function(model: Model, name: str, as_ir: bool, has_builtins: bool) -> Native:
    """LLVM's instruction if it has one and the device takes IR, or else OpenCL C."""
    operation = model.operation
    # No device computes in the other types: LLVM would only emulate them.
    found = _in_ir(model, name) if as_ir and operation.is_in_opencl else None
    # clspv crashes on the intrinsics that conversions need.
    if found and not (has_builtins and found.declarations and len(operation.types) > 1):
        return found
    if has_builtins and (found := _in_source(model, name)):
        return found
    languages = " or ".join(
        language for language, is_taken in (("LLVM", as_ir), ("OpenCL C", has_builtins)) if is_taken
    )
    raise Unsupported(
        f"softfloat runs no builtin or instruction for {model} on this device: it uses only "
        f"what {languages} has for OpenCL's types, in that rounding mode"
    )


def _in_source(model: Model, name: str) -> Native | None:
    operation, lanes = model.operation, model.operation.lanes
    inputs, (result, *others) = operation.signature
    operator, returned = operation.function.names.operator, opencl_type(result.format, lanes)
    if has_builtin(model):
        value = f"{builtin_name(model)}({', '.join(port.name for port in (*inputs, *others))})"
    elif operator and operation.is_in_opencl and model.rules.rounding == "rte":
        value = f" {operator} ".join(port.name for port in inputs)
        if isinstance(result.format, Boolean):  # a vector's truth is -1
            value = f"convert_{returned}({value}) & (uchar)1"
    else:
        return None
    parameters = [f"{opencl_type(fmt, lanes)} {x}" for x, fmt in inputs]
    parameters += [f"{opencl_type(fmt, lanes)} *{x}" for x, fmt in others]
    return Native("cl", f"{returned} {name}({', '.join(parameters)}) {{ return {value}; }}\n")


def _in_ir(model: Model, name: str) -> Native | None:
    operation, lanes = model.operation, model.operation.lanes
    code = _Code()
    operands = [f"{llvm_type(fmt, lanes)} %{x}" for x, fmt in operation.signature.inputs]
    compute = _converted if len(operation.types) > 1 else _computed
    if (value := compute(code, model, operands)) is None:
        return None
    lines = [
        f"define spir_func {_type(value)} @{name}({', '.join(operands)}) alwaysinline {{",
        *code.lines,
    ]
    return Native("ll", "\n  ".join([*lines, f"ret {value}\n}}\n"]), tuple(code.declarations))


class _Code:
    """A value is its type and its name."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.declarations: list[str] = []

    def emit(self, kind: str, instruction: str) -> str:
        self.lines.append(f"%v{len(self.lines)} = {instruction}")
        return f"{kind} %v{len(self.lines) - 1}"

    def cast(self, opcode: str, value: str, to: str) -> str:
        return value if _type(value) == to else self.emit(to, f"{opcode} {value} to {to}")

    def intrinsic(self, name: str, result: str, *operands: str) -> str:
        types = [_type(operand) for operand in operands]
        suffixes = map(intrinsic_suffix, dict.fromkeys([result, *types]))
        head = f"{result} @{'.'.join([name, *suffixes])}"
        self.declarations.append(f"declare {head}({', '.join(types)})")
        return self.emit(result, f"call {head}({', '.join(operands)})")


def _type(value: str) -> str:
    return value.rpartition(" ")[0]


def _sign(fmt: Format) -> str:
    return "s" if fmt.is_signed_integer else "u"


def _computed(code: _Code, model: Model, operands: list[str]) -> str | None:
    operation, spelled = model.operation, model.operation.function.names.llvm
    rounding = model.rules.rounding
    spelled = spelled if rounding == "rte" else _DIRECTED.get((spelled, rounding))
    if spelled is None:
        return None
    name, result = (
        spelled.format(sign=_sign(operation.result)),
        llvm_type(operation.result, operation.lanes),
    )
    if name.startswith("llvm."):
        return code.intrinsic(name, result, *operands)
    instruction = f"{name} {operands[0]}, {operands[1].split()[-1]}"
    if isinstance(operation.result, Boolean):
        return code.cast("zext", code.emit(result.replace("i8", "i1"), instruction), result)
    return code.emit(result, instruction)


def _converted(code: _Code, model: Model, operands: list[str]) -> str | None:
    operation, rounding, (value,) = model.operation, model.rules.rounding, operands
    source, to, spelled = operation.operand, operation.result, operation.function.names.llvm
    result = llvm_type(to, operation.lanes)
    if not isinstance(to, Float):
        if not isinstance(source, Float) or rounding not in ROUNDERS:
            return None
        if rounding != "rtz":
            value = code.intrinsic(f"llvm.{ROUNDERS[rounding]}", _type(value), value)
        if spelled:
            return code.intrinsic(spelled.format(sign=_sign(to)), result, value)
        return code.cast(f"fpto{_sign(to)}i", value, result)
    if spelled or rounding != "rte":
        return None
    if not isinstance(source, Float):
        return code.cast(f"{_sign(source)}itofp", value, result)
    return code.cast("fpext" if to.bits > source.bits else "fptrunc", value, result)
