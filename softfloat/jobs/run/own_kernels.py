"""Builds the kernels of `run`: around an emitted body, or the device's own operation."""

from __future__ import annotations

from softfloat.codegen.ir import mangling
from softfloat.codegen.ir.builder import Callee, definitions_of
from softfloat.codegen.ir.source import Source
from softfloat.codegen.printers import wrapper
from softfloat.codegen.printers.c_bodies import OpenCLC
from softfloat.codegen.printers.emitter import c_source, llvm_functions
from softfloat.codegen.printers.llvm_bodies import BodyPrinter
from softfloat.jobs.native import native_function
from softfloat.model.models import Model
from softfloat.model.operations import Operation


def emitted_kernel(model: Model, as_ir: bool, int64: bool = False) -> Source:
    """Returns a kernel that calls softfloat's own body for the model."""
    operation, name = model.operation, mangling.body_name(model)
    if not as_ir:
        return source_kernel(operation, name, c_source([model], OpenCLC()))
    (body,) = llvm_functions([model], BodyPrinter("spir", int64, pointers=True), portable=True)
    return ir_kernel(operation, body)


def native_kernel(model: Model, as_ir: bool, has_builtins: bool) -> Source:
    """Returns a kernel that uses the device's own instruction or builtin."""
    operation, name = model.operation, "softfloat_native"
    form, callee = native_function(model, name, as_ir, has_builtins)
    if form == "cl":
        return source_kernel(operation, name, definitions_of([callee]))
    return ir_kernel(operation, callee)


def source_kernel(operation: Operation, callee: str, definitions: str = "") -> Source:
    """Returns an OpenCL C kernel that calls the named function for each case."""
    text = wrapper.opencl_kernel(operation.signature, callee, operation.lanes, definitions)
    return Source("cl", text.encode(), f"the kernel for {operation}", wrapper.ENTRY)


def ir_kernel(operation: Operation, callee: Callee) -> Source:
    """Returns a kernel in LLVM IR that calls the function for each case."""
    text = wrapper.llvm_kernel(operation.signature.portable(), callee, operation.lanes)
    return Source("ll", text.encode(), f"the kernel for {operation}", wrapper.ENTRY)
