"""A device's own way to do an operation: LLVM's instruction, or OpenCL's builtin or operator."""

from __future__ import annotations

from itertools import compress
from typing import NamedTuple

from softfloat.codegen.builtins import native
from softfloat.codegen.builtins.spellings import Meaning
from softfloat.codegen.builtins.stand_ins import NoNativeForm
from softfloat.codegen.builtins.table import BUILTINS, BY_DEFAULT
from softfloat.codegen.ir.builder import Builder, Callee, declared
from softfloat.codegen.ir.mangling import (
    builtin_symbol,
    has_builtin,
    opencl_expression,
    opencl_pragmas,
    opencl_type,
)
from softfloat.codegen.ir.types import holding, pointer
from softfloat.devices.base import Unsupported
from softfloat.model.models import Model
from softfloat.spec.formats import F32, F64, Boolean

# CUDA's libdevice has these itself, where a stand-in would compute a formula.
_IN_LIBDEVICE = ("cbrt", "cospi", "hypot", "ilogb", "nextafter", "pow", "rsqrt", "sinpi")
_C_SUFFIXES = {F32: "f", F64: ""}


class Native(NamedTuple):
    """A function of the same shape as softfloat's body, on the portable signature."""

    form: str  # ll or cl
    callee: Callee


def native_function(model: Model, name: str, as_ir: bool, has_builtins: bool) -> Native:
    """Returns LLVM's instruction if there is one and the device takes IR, or else the builtin."""
    operation = model.operation
    # No device computes in the other types: LLVM would only emulate them.
    found = _in_ir(model, name) if as_ir and operation.is_in_opencl else None
    # clspv crashes on the intrinsics that conversions need, and on llvm.round.
    calls_intrinsics = found is not None and len(found.callee.definitions) > 1
    is_troublesome = len(operation.types) > 1 or operation.function.name == "round"
    if found and not (has_builtins and calls_intrinsics and is_troublesome):
        return found
    if has_builtins and (found := _in_source(model, name)):
        return found
    if as_ir and not has_builtins and (found := _from_library(model, name)):
        return found
    languages = " or ".join(compress(("LLVM", "OpenCL C"), (as_ir, has_builtins)))
    raise Unsupported(
        f"softfloat runs no builtin or instruction for {model} on this device: it uses only "
        f"what {languages} has for OpenCL's types, in that rounding mode"
    )


def _in_source(model: Model, name: str) -> Native | None:
    operation, lanes = model.operation, model.operation.lanes
    inputs, (result, *others) = operation.signature
    returned = opencl_type(result.format, lanes)
    if (value := opencl_expression(model, [port.name for port in (*inputs, *others)])) is None:
        return None
    if isinstance(result.format, Boolean):  # a vector's truth is -1
        value = f"convert_{returned}({value}) & (uchar)1"
    parameters = [f"{opencl_type(fmt, lanes)} {x}" for x, fmt in inputs]
    parameters += [f"{opencl_type(fmt, lanes)} *{x}" for x, fmt in others]
    definitions = {pragma: pragma for pragma in opencl_pragmas(operation.signature.formats)}
    definitions[name] = f"{returned} {name}({', '.join(parameters)}) {{ return {value}; }}\n"
    return Native("cl", Callee(name, definitions=definitions))


def _from_library(model: Model, name: str) -> Native | None:
    """Returns a function that calls a builtin on each lane, for a device with a C library.

    It returns None unless the builtin has a stand-in, since the model's own body would run instead.
    """
    operation, row = model.operation, BUILTINS[model.operation.function.name]
    has_stand_in = row.stand_in or callable(row.meaning)
    if not (has_builtin(model) and has_stand_in) or row.name in BY_DEFAULT:
        return None
    symbol = builtin_symbol(model.scalar)
    if row.name in _IN_LIBDEVICE and operation.operand in _C_SUFFIXES:
        symbol = f"__nv_{row.name}{_C_SUFFIXES[operation.operand]}"  # `host` gives it the stand-in
    builder, (inputs, outputs) = Builder(), operation.signature
    result, *others = (holding(fmt) for _, fmt in outputs)
    parameters = [*(holding(fmt) for _, fmt in inputs), *(pointer() for _ in others)]
    builtin = declared(symbol, result, parameters)
    operands = [builder.parameter(holding(fmt, operation.lanes), name=x) for x, fmt in inputs]
    lanes = zip(*map(builder.lanes, operands), strict=True)
    columns = zip(*(builder.call_for_outputs(builtin, lane, others) for lane in lanes), strict=True)
    returned, *stored = (builder.gathered(column, operands[0].type.lanes) for column in columns)
    for value in stored:
        builder.store(value, builder.parameter(pointer()))
    return Native("ll", builder.define(name, returned, "spir_func", attributes="alwaysinline"))


def _in_ir(model: Model, name: str) -> Native | None:
    operation, builder = model.operation, Builder()
    signs = operation.result.is_signed_integer, operation.operand.is_signed_integer
    meaning = Meaning(operation.function.name, "", *signs, model.rules.rounding)
    inputs, result = operation.signature.inputs, holding(operation.result, operation.lanes)
    operands = [builder.parameter(holding(fmt, operation.lanes), name=x) for x, fmt in inputs]
    try:
        value = builder.resized(native.instruction(builder, meaning, operands, result), result)
    except NoNativeForm:
        return None
    return Native("ll", builder.define(name, value, "spir_func", attributes="alwaysinline"))
