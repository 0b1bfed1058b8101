"""The kernel `k` around one function: a buffer for each port, and a case for each work-item."""

from __future__ import annotations

from softfloat.codegen.ir import mangling
from softfloat.spec.signature import Port, Signature

ENTRY = "k"
SPIR_LAYOUT = (
    "e-p:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024"
)


def buffers(signature: Signature) -> tuple[Port, ...]:
    """The kernel's parameters: the result as `out`, any other outputs, and the inputs."""
    result, *others = signature.outputs
    return (result._replace(name="out"), *others, *signature.inputs)


def opencl_kernel(signature: Signature, callee: str, lanes: int = 1, definitions: str = "") -> str:
    """`callee` returns the first output and stores the others, as OpenCL's remquo does."""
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


def llvm_kernel(
    signature: Signature, computation: str, lanes: int = 1, definitions: str = ""
) -> str:
    """`computation` makes a value named for each output, from one named for each input.

    The target is 32-bit, to need no Int64.
    """
    pointer = "ptr addrspace(1)"
    types = {port.name: mangling.llvm_type(port.format, lanes) for port in signature.ports}
    outputs, inputs = ([port.name for port in ports] for ports in signature[::-1])
    parameters = ", ".join(f"{pointer} %{x}.all" for x in outputs + inputs)
    lines = [
        f'target datalayout = "{SPIR_LAYOUT}"',
        "" if "target triple" in definitions else 'target triple = "spir"',
        definitions,
        "declare spir_func i32 @_Z13get_global_idj(i32) nounwind readnone",
        f"define spir_kernel void @{ENTRY}({parameters}) {{",
        "  %i = call spir_func i32 @_Z13get_global_idj(i32 0)",
        *(f"  %{x}.at = getelementptr {t}, {pointer} %{x}.all, i32 %i" for x, t in types.items()),
        *(f"  %{x} = load {types[x]}, {pointer} %{x}.at" for x in inputs),
        f"  {computation}",
        *(f"  store {types[x]} %{x}, {pointer} %{x}.at" for x in outputs),
        "  ret void\n}\n",
    ]
    return "\n".join(lines)


def llvm_call(signature: Signature, callee: str, lanes: int = 1, convention: str = "") -> str:
    """The computation that calls a function of the shape that `opencl_kernel` calls."""
    types = {port.name: mangling.llvm_type(port.format, lanes) for port in signature.ports}
    result, *others = (port.name for port in signature.outputs)
    arguments = [f"{types[port.name]} %{port.name}" for port in signature.inputs]
    arguments += [f"ptr %{x}.own" for x in others]
    lines = [
        *(f"%{x}.own = alloca {types[x]}" for x in others),
        f"%{result} = call {convention} {types[result]} @{callee}({', '.join(arguments)})",
        *(f"%{x} = load {types[x]}, ptr %{x}.own" for x in others),
    ]
    return "\n  ".join(lines)
