"""The kernels that `run` makes itself: around an emitted body, or the device's own operation."""

from __future__ import annotations

from softfloat.codegen import mangling
from softfloat.codegen.emitter import emit
from softfloat.devices.kernel import Kernel
from softfloat.errors import SoftfloatError
from softfloat.formats import Float, Integer
from softfloat.model import Model
from softfloat.operations import Operation

_SPIR_LAYOUT = (
    "e-p:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024"
)
_ROUNDERS = {"rte": "roundeven", "rtp": "ceil", "rtn": "floor"}


def emitted_kernel(model: Model, as_ir: bool) -> Kernel:
    rules, name = model.rules, mangling.body_name(model)
    language, target = ("llvm", "spir") if as_ir else ("opencl", "")
    body = emit(
        model.operation,
        language=language,
        target=target,
        profile=model.profile,
        ftz=rules.ftz,
        rounding=rules.rounding,
    )
    if as_ir:
        return ir_kernel(
            model.operation,
            call_ir(model.operation, f"spir_func {_types(model.operation)[0]} @{name}"),
            body,
        )
    return source_kernel(model.operation, name, body)


def native_kernel(model: Model, as_ir: bool, has_builtins: bool) -> Kernel:
    """LLVM's instruction if it has one and the device takes IR, or else OpenCL's builtin."""
    # clspv crashes on the saturating conversion intrinsics.
    if (
        as_ir
        and not (has_builtins and model.operation.function.results)
        and (found := instruction(model))
    ):
        return ir_kernel(model.operation, *found)
    if has_builtins and mangling.has_builtin(model):
        return source_kernel(model.operation, mangling.builtin_name(model))
    raise SoftfloatError(f"this device has no builtin or instruction of its own for {model}")


def source_kernel(operation: Operation, callee: str, definitions: str = "") -> Kernel:
    inputs = "abc"[: operation.arity]
    result, operand = (
        mangling.opencl_type(f, operation.lanes) for f in (operation.result, operation.operand)
    )
    parameters = "".join(f", global const {operand} *{x}" for x in inputs)
    lines = [
        *mangling.opencl_pragmas([operation.operand]),
        definitions,
        f"kernel void k(global {result} *out{parameters}) {{",
        "    size_t i = get_global_id(0);",
        f"    out[i] = {callee}({', '.join(f'{x}[i]' for x in inputs)});",
        "}\n",
    ]
    return Kernel("cl", "\n".join(lines).encode(), f"the kernel for {operation}", "k")


def ir_kernel(operation: Operation, computation: str, definitions: str) -> Kernel:
    """`computation` makes %result from %a, %b and %c. The target is 32-bit, to need no Int64."""
    inputs = "abc"[: operation.arity]
    result, operand = _types(operation)
    pointer = "ptr addrspace(1)"
    loads = (
        f"  %{x}.at = getelementptr {operand}, {pointer} %{x}.all, i32 %i\n"
        f"  %{x} = load {operand}, {pointer} %{x}.at"
        for x in inputs
    )
    parameters = ", ".join(f"{pointer} %{x}.all" for x in ["out", *inputs])
    triple = [] if "target triple" in definitions else ['target triple = "spir"']
    lines = [
        f'target datalayout = "{_SPIR_LAYOUT}"',
        *triple,
        definitions,
        "declare spir_func i32 @_Z13get_global_idj(i32) nounwind readnone",
        f"define spir_kernel void @k({parameters}) {{",
        "  %i = call spir_func i32 @_Z13get_global_idj(i32 0)",
        *loads,
        f"  {computation}",
        f"  %out.at = getelementptr {result}, {pointer} %out.all, i32 %i",
        f"  store {result} %result, {pointer} %out.at",
        "  ret void\n}\n",
    ]
    return Kernel("ll", "\n".join(lines).encode(), f"the kernel for {operation}", "k")


def call_ir(operation: Operation, head: str) -> str:
    operand = _types(operation)[1]
    return (
        f"%result = call {head}({', '.join(f'{operand} %{x}' for x in 'abc'[: operation.arity])})"
    )


def _types(operation: Operation) -> tuple[str, str]:
    lanes = operation.lanes
    return mangling.llvm_type(operation.result, lanes), mangling.llvm_type(operation.operand, lanes)


def instruction(model: Model) -> tuple[str, str] | None:
    """The computation, and the declarations that it needs."""
    operation, name, rounding = model.operation, model.operation.function.name, model.rules.rounding
    result, operand = _types(operation)
    vector = f"v{operation.lanes}" * (operation.lanes > 1)
    to, source = (vector + f.name.replace("u", "i") for f in (operation.result, operation.operand))
    sign = "s" if isinstance(operation.result, Integer) and operation.result.signed else "u"
    if name == "fmod":
        return f"%result = frem {operand} %a, %b", ""
    if name == "convert_sat" and isinstance(operation.operand, Float):
        rounder, converter = (
            f"{operand} @llvm.{_ROUNDERS.get(rounding, 'trunc')}.{source}",
            f"{result} @llvm.fpto{sign}i.sat.{to}.{source}",
        )
        computation = (
            f"%whole = call {rounder}({operand} %a)\n  %result = call {converter}({operand} %whole)"
        )
        return computation, f"declare {rounder}({operand})\ndeclare {converter}({operand})"
    intrinsic = {"fma": "fma", "add_sat": f"{sign}add.sat", "sub_sat": f"{sign}sub.sat"}.get(name)
    if intrinsic is None or rounding != "rte":
        return None
    head = f"{result} @llvm.{intrinsic}.{to}"
    return call_ir(operation, head), f"declare {head}({', '.join([operand] * operation.arity)})"
