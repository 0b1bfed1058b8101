"""The kernels that `run` makes itself: around an emitted body, or the device's own operation."""

from __future__ import annotations

from softfloat.codegen import mangling, wrapper
from softfloat.codegen.c_bodies import OpenCL
from softfloat.codegen.emitter import c_source, llvm_source
from softfloat.codegen.llvm_bodies import Bodies
from softfloat.devices.builtins import ROUNDERS, intrinsic_suffix
from softfloat.devices.kernel import Kernel
from softfloat.errors import SoftfloatError
from softfloat.formats import Float
from softfloat.model import Model
from softfloat.operations import Operation


def emitted_kernel(model: Model, as_ir: bool, int64: bool = False) -> Kernel:
    operation, name = model.operation, mangling.body_name(model)
    if not as_ir:
        return source_kernel(operation, name, c_source([model], OpenCL()))
    body = llvm_source([model], Bodies("spir", int64, pointers=True), portable=True)
    call = wrapper.llvm_call(operation.signature.portable(), name, operation.lanes, "spir_func")
    return ir_kernel(operation, call, body)


def native_kernel(model: Model, as_ir: bool, has_builtins: bool) -> Kernel:
    """LLVM's instruction if it has one and the device takes IR, or else OpenCL's builtin."""
    found = instruction(model) if as_ir else None
    # clspv crashes on the saturating conversion intrinsics.
    if found and not (has_builtins and "i.sat." in found[1]):
        return ir_kernel(model.operation, *found)
    if has_builtins and mangling.has_builtin(model):
        return source_kernel(model.operation, mangling.builtin_name(model))
    raise SoftfloatError(f"this device has no builtin or instruction of its own for {model}")


def source_kernel(operation: Operation, callee: str, definitions: str = "") -> Kernel:
    text = wrapper.opencl_kernel(operation.signature, callee, operation.lanes, definitions)
    return Kernel("cl", text.encode(), f"the kernel for {operation}", wrapper.ENTRY)


def ir_kernel(operation: Operation, computation: str, definitions: str) -> Kernel:
    text = wrapper.llvm_kernel(operation.signature.portable(), computation, operation.lanes, definitions)
    return Kernel("ll", text.encode(), f"the kernel for {operation}", wrapper.ENTRY)


def instruction(model: Model) -> tuple[str, str] | None:
    """The computation, and the declarations that it needs."""
    operation, rounding = model.operation, model.rules.rounding
    if (spelled := operation.function.names.llvm) is None:
        return None
    name = spelled.format(sign="s" if operation.result.is_signed_integer else "u")
    result, operand = (
        mangling.llvm_type(fmt, operation.lanes) for fmt in (operation.result, operation.operand)
    )
    if len(operation.types) > 1:
        if not isinstance(operation.operand, Float):
            return None
        rounder = f"{operand} @llvm.{ROUNDERS[rounding]}.{intrinsic_suffix(operand)}"
        converter = f"{result} @{name}.{intrinsic_suffix(result)}.{intrinsic_suffix(operand)}"
        computation = (
            f"%whole = call {rounder}({operand} %a)\n  %result = call {converter}({operand} %whole)"
        )
        return computation, f"declare {rounder}({operand})\ndeclare {converter}({operand})"
    if rounding != "rte":
        return None
    inputs = [f"%{port.name}" for port in operation.signature.inputs]
    if not name.startswith("llvm."):
        return f"%result = {name} {operand} {', '.join(inputs)}", ""
    callee = f"{name}.{intrinsic_suffix(operand)}"
    declaration = f"declare {result} @{callee}({', '.join([operand] * len(inputs))})"
    return wrapper.llvm_call(operation.signature, callee, operation.lanes), declaration
