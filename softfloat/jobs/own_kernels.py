"""The kernels that `run` makes itself: around an emitted body, or the device's own operation."""

from __future__ import annotations

from softfloat.codegen import mangling, wrapper
from softfloat.codegen.c_bodies import OpenCL
from softfloat.codegen.emitter import c_source, llvm_source
from softfloat.codegen.llvm_bodies import Bodies
from softfloat.devices.kernel import Kernel
from softfloat.jobs.native import native_function
from softfloat.model import Model
from softfloat.operations import Operation


def emitted_kernel(model: Model, as_ir: bool, int64: bool = False) -> Kernel:
    operation, name = model.operation, mangling.body_name(model)
    if not as_ir:
        return source_kernel(operation, name, c_source([model], OpenCL()))
    body = llvm_source([model], Bodies("spir", int64, pointers=True), portable=True)
    return _calling(operation, name, body)


def native_kernel(model: Model, as_ir: bool, has_builtins: bool) -> Kernel:
    operation, name = model.operation, "softfloat_native"
    form, text, declarations = native_function(model, name, as_ir, has_builtins)
    if form == "cl":
        return source_kernel(operation, name, text)
    return _calling(operation, name, "\n".join([*declarations, text]))


def _calling(operation: Operation, name: str, definitions: str) -> Kernel:
    call = wrapper.llvm_call(operation.signature.portable(), name, operation.lanes, "spir_func")
    return ir_kernel(operation, call, definitions)


def source_kernel(operation: Operation, callee: str, definitions: str = "") -> Kernel:
    text = wrapper.opencl_kernel(operation.signature, callee, operation.lanes, definitions)
    return Kernel("cl", text.encode(), f"the kernel for {operation}", wrapper.ENTRY)


def ir_kernel(operation: Operation, computation: str, definitions: str) -> Kernel:
    text = wrapper.llvm_kernel(
        operation.signature.portable(), computation, operation.lanes, definitions
    )
    return Kernel("ll", text.encode(), f"the kernel for {operation}", wrapper.ENTRY)
