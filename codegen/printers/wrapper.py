"""The kernel `k` around one function: a buffer for each port, and a case for each work-item."""

from __future__ import annotations

from softfloat.codegen.ir import mangling
from softfloat.codegen.ir.builder import Builder, Callee, constant, declared, definitions_of
from softfloat.codegen.ir.types import INT, Type, Value, holding, pointer
from softfloat.spec.signature import Port, Signature

ENTRY = "k"
_ALIGNMENTS = "i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024"


def buffers(signature: Signature) -> tuple[Port, ...]:
    """Returns the kernel's parameters: the result as `out`, any other outputs, and the inputs."""
    result, *others = signature.outputs
    return (result._replace(name="out"), *others, *signature.inputs)


def opencl_kernel(signature: Signature, callee: str, lanes: int = 1, definitions: str = "") -> str:
    """Returns the kernel in OpenCL C. The callee stores any further outputs, as remquo does."""
    others = signature.outputs[1:]
    parameters = (
        f"global {'const ' if port in signature.inputs else ''}"
        f"{mangling.opencl_type(port.format, lanes)} *{port.name}"
        for port in buffers(signature)
    )
    arguments = [f"{p.name}[i]" for p in signature.inputs] + [f"&own_{p.name}" for p in others]
    lines = [
        *mangling.opencl_pragmas(signature.formats),
        definitions,
        f"kernel void {ENTRY}({', '.join(parameters)}) {{",
        "    size_t i = get_global_id(0);",
        *(f"    {mangling.opencl_type(p.format, lanes)} own_{p.name};" for p in others),
        f"    out[i] = {callee}({', '.join(arguments)});",
        *(f"    {p.name}[i] = own_{p.name};" for p in others),
        "}\n",
    ]
    return "\n".join(lines)


def llvm_kernel(signature: Signature, callee: Callee, lanes: int = 1) -> str:
    """Returns the kernel in LLVM IR, around a callee of the shape that `opencl_kernel` takes."""
    builder, count = Builder(), len(signature.outputs)
    item = global_id(builder)
    kinds = [holding(port.format, lanes) for port in buffers(signature)]
    places = [builder.address(kind, builder.parameter(pointer(1)), item) for kind in kinds]
    operands = list(map(builder.load, kinds[count:], places[count:]))
    outputs = builder.call_for_outputs(callee, operands, kinds[1:count])
    for output, place in zip(outputs, places, strict=False):
        builder.store(output, place)
    return spir_module(builder)


def global_id(builder: Builder, dimension: int = 0, size: Type = INT) -> Value:
    query = declared("_Z13get_global_idj", size, [INT], "spir_func", "nounwind readnone")
    return builder.call(query, [constant(INT, dimension)])


def spir_module(builder: Builder, size: Type = INT, records: str = "") -> str:
    """Returns a module whose kernel is the builder's. With a size_t of i32, it needs no Int64."""
    kernel = builder.define(ENTRY, convention="spir_kernel", attributes=records)
    pointers, triple = ("p:32:32-", "spir") if size == INT else ("", "spir64")
    target = f'target datalayout = "e-{pointers}{_ALIGNMENTS}"\ntarget triple = "{triple}"\n'
    return target + definitions_of([kernel])
