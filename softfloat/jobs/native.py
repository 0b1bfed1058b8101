"""A device's own way to do an operation: LLVM's instruction, or OpenCL's builtin or operator."""

from __future__ import annotations

from itertools import compress
from typing import NamedTuple

from softfloat.codegen.builtins import native
from softfloat.codegen.builtins.spellings import Meaning
from softfloat.codegen.builtins.stand_ins import NoNativeForm
from softfloat.codegen.ir.builder import Builder, Callee
from softfloat.codegen.ir.mangling import (
    opencl_expression,
    opencl_pragmas,
    opencl_type,
)
from softfloat.codegen.ir.types import holding
from softfloat.devices.base import Unsupported
from softfloat.model.models import Model
from softfloat.spec.formats import Boolean


class Native(NamedTuple):
    """A function of the same shape as softfloat's body, on the portable signature."""

    form: str  # ll or cl
    callee: Callee


def native_function(model: Model, name: str, as_ir: bool, has_builtins: bool) -> Native:
    """Returns LLVM's instruction if there is one and the device takes IR, or else OpenCL C."""
    operation = model.operation
    # No device computes in the other types: LLVM would only emulate them.
    found = _in_ir(model, name) if as_ir and operation.is_in_opencl else None
    # clspv crashes on the intrinsics that conversions need.
    calls_intrinsics = found is not None and len(found.callee.definitions) > 1
    if found and not (has_builtins and calls_intrinsics and len(operation.types) > 1):
        return found
    if has_builtins and (found := _in_source(model, name)):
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
