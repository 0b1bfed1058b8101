"""For each device found: how right and how fast each implementation of fma and fmod is there.

Mismatches are against the exact result on the default vectors. Throughput is by the device's own
timer, with the inputs resident. On a GPU each work-item computes its case 33 times over, on
operands that the compiler cannot know to be the same, so that memory is not the limit.
"""

import json
import re
import shutil
from functools import partial
from pathlib import Path

import softfloat
from benchmarks import common
from oracles import libclc
from softfloat.codegen.ir import mangling
from softfloat.codegen.ir.builder import Callee
from softfloat.codegen.ir.source import Source, compiled
from softfloat.codegen.ir.types import holding
from softfloat.codegen.printers.c_bodies import OpenCLC
from softfloat.codegen.printers.emitter import c_source, llvm_functions
from softfloat.codegen.printers.llvm_bodies import BodyPrinter
from softfloat.devices.base import KINDS, find_units, open_device
from softfloat.devices.isolation import Child
from softfloat.jobs.native import native_function
from softfloat.jobs.run import own_kernels
from softfloat.jobs.run.harness import Harness
from softfloat.model.models import Model

OPERATIONS = ("fma.f32", "fmod.f32", "fma.f64", "fmod.f64")
IMPLEMENTATIONS = ("native", "CUDA's library", "libclc's own", "our exact body", "our libclc body")
REPEATS = 33  # odd, so that the exclusive or of all the results is the result
TRIPLES = {"cuda": "nvptx64-nvidia-cuda", "host": "x86_64"}  # of the devices that take IR as it is


def size_for(device):
    """How often each case is repeated, and how many there are."""
    return (REPEATS, 1 << 22) if device.unit.is_gpu else (1, 1 << 18)


def repeated_source(model, callee, definitions, repeats):
    fmt, inputs = model.operation.operand, "abc"[: model.operation.arity]
    kind, bits = fmt.opencl, "uint" if fmt.bits == 32 else "ulong"
    arguments = ", ".join(f"as_{kind}(as_{bits}({x}) ^ zero)" for x in inputs)
    loop = f"""
static {kind} repeated({", ".join(f"{kind} {x}" for x in inputs)}) {{
    {bits} all = 0, zero = 0, step = get_global_id(1);
    _Pragma("unroll 1") for (int i = 0; i < {repeats}; i++, zero += step) all ^= as_{bits}({callee}({arguments}));
    return as_{kind}(all);
}}"""
    return own_kernels.source_kernel(
        model.operation,
        "repeated" if repeats > 1 else callee,
        definitions + loop if repeats > 1 else definitions,
    )


def repeated_ir(model, callee, repeats):
    if repeats == 1:
        return own_kernels.ir_kernel(model.operation, callee)
    signature = model.signature.portable()
    inputs, fmt, result = (
        [x for x, _ in signature.inputs],
        signature.inputs[0].format,
        signature.outputs[0].format,
    )
    kind, bits, returned, sum_bits = (
        fmt.spelling.llvm,
        f"i{fmt.bits}",
        result.spelling.llvm,
        f"i{result.bits}",
    )
    hidden = "\n".join(
        f"%{x}.bits = bitcast {kind} %{x}.given to {bits}\n%{x}.hidden = xor {bits} %{x}.bits, %zero\n"
        f"%{x} = bitcast {bits} %{x}.hidden to {kind}"
        for x in inputs
    )
    loop = f"""
define internal {returned} @repeated({", ".join(f"{kind} %{x}.given" for x in inputs)}) {{
start:
  %across = call spir_func i32 @_Z13get_global_idj(i32 1)
  %step = {"zext" if fmt.bits > 32 else "trunc" if fmt.bits < 32 else "bitcast"} i32 %across to {bits}
  br label %loop
loop:
  %i = phi i32 [0, %start], [%next, %loop]
  %zero = phi {bits} [0, %start], [%zero.next, %loop]
  %all = phi {sum_bits} [0, %start], [%all.next, %loop]
  {hidden}
  %result = call {callee.convention} {returned} @{callee.name}({", ".join(f"{kind} %{x}" for x in inputs)}) alwaysinline
  %result.bits = bitcast {returned} %result to {sum_bits}
  %all.next = xor {sum_bits} %all, %result.bits
  %zero.next = add {bits} %zero, %step
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, {repeats}
  br i1 %more, label %loop, label %done, !llvm.loop !9000
done:
  %final = bitcast {sum_bits} %all.next to {returned}
  ret {returned} %final
}}
!9000 = distinct !{{!9000, !{{!"llvm.loop.unroll.disable"}}}}"""
    definitions = {**callee.definitions, "repeated": loop}
    return own_kernels.ir_kernel(
        model.operation, Callee("repeated", callee.result, "", definitions)
    )


def cuda_library(model, repeats):
    fmt, inputs = model.operation.operand, "abc"[: model.operation.arity]
    bits = "int" if fmt.bits == 32 else "long long"
    to_float, to_bits = (
        f"__{a}_as_{b}".replace(" ", "") for a, b in ((bits, fmt.opencl), (fmt.opencl, bits))
    )
    source = f"""
extern "C" __global__ void k({bits} *out, {", ".join(f"{bits} *{x}s" for x in inputs)}) {{
    int at = blockIdx.x * blockDim.x + threadIdx.x;
    {bits} all = 0, zero = 0, step = blockIdx.y, {", ".join(f"{x} = {x}s[at]" for x in inputs)};
    _Pragma("unroll 1") for (int i = 0; i < {repeats}; i++, zero += step)
        all ^= {to_bits}({model.operation.function.name}({", ".join(f"{to_float}({x} ^ zero)" for x in inputs)}));
    out[at] = all;
}}"""
    name = "CUDA's library"
    return Source("ptx", compiled(["nvcc"], ["-ptx", "-O3"], source.encode(), "cu", name), name)


def kernel_for(kind, implementation, word, repeats):
    """None where the device has no such implementation."""
    profile = (
        "exact"
        if implementation != "our libclc body"
        else "clspv"
        if kind == "vulkan"
        else "libclc"
    )
    model, as_source = Model.of(word, profile), kind in ("opencl", "vulkan")
    name, fmt = model.operation.function.name, model.operation.operand
    in_source, in_ir = (
        partial(repeated_source, model, repeats=repeats),
        partial(repeated_ir, model, repeats=repeats),
    )
    if implementation.startswith("our") and as_source:
        return in_source(mangling.body_name(model), c_source([model], OpenCLC()))
    if implementation.startswith("our"):
        return in_ir(*llvm_functions([model], BodyPrinter(TRIPLES[kind])))
    if implementation == "native" and as_source:
        return in_source(
            name if kind == "opencl" else f"__builtin_{name}{'f' if fmt.bits == 32 else ''}", ""
        )
    if implementation == "native":
        return in_ir(native_function(model, "own", as_ir=True, has_builtins=False).callee)
    if implementation == "CUDA's library":
        return cuda_library(model, repeats) if kind == "cuda" and shutil.which("nvcc") else None
    if kind == "vulkan":  # clspv links its own copy of libclc
        return in_source(name, "")
    if as_source or not libclc.available():
        return None
    symbol = mangling.builtin_symbol(model)
    definitions = libclc.extract(22, libclc.library_of(model.operation, kind == "cuda"), {symbol})
    definitions = re.sub(r"(?m)^(source_filename|target) .*", "", definitions)  # ours has its own
    return in_ir(Callee(symbol, holding(fmt), definitions={symbol: definitions}))


def measure(name, implementation, word):
    device, exact = open_device(name), Model.of(word)
    repeats, count = size_for(device)
    kernel = kernel_for(name.partition(":")[0], implementation, word, repeats)
    if kernel is None:
        return None
    harness = Harness(device, kernel, exact.operation)
    operands = softfloat.generate(word).operands
    report = softfloat.check(word, operands, harness(*operands).results[0])
    row = {
        "operation": word,
        "implementation": implementation,
        "mismatches": report.mismatches,
        "profiles": report.profiles,
    }
    for kind in ("random", "everyday"):
        operands = common.inputs(exact.operation, kind, count)
        row[kind] = count * repeats / min(harness(*operands).seconds for _ in range(5)) / 1e9
    return row


def on_device(name):
    from benchmarks.hardware import measure  # by a name that the child can import

    rows = []
    for word in OPERATIONS:
        with Child(300) as child:
            for implementation in IMPLEMENTATIONS:
                try:
                    rows += filter(None, [child.call(name, measure, name, implementation, word)])
                except softfloat.SoftfloatError as error:
                    print(f"{name}, {word}, {implementation}: {str(error).splitlines()[0]}")
    return rows


def plot(results, path):
    from matplotlib.figure import Figure

    device = next((d for d in results if d["device"].startswith("cuda")), results[0])
    figure = Figure((9, 3.2), layout="constrained")
    figure.suptitle(f"{device['name']} ({device['device']})")
    for axes, word in zip(figure.subplots(1, 2), OPERATIONS, strict=False):
        rows = [row for row in device["rows"] if row["operation"] == word][::-1]
        for offset, kind in ((0.2, "random"), (-0.2, "everyday")):
            bars = axes.barh(
                [i + offset for i in range(len(rows))], [row[kind] for row in rows], 0.4, label=kind
            )
            axes.bar_label(bars, fmt="%.0f", padding=2, fontsize=8)
        axes.set_yticks(
            range(len(rows)),
            [f"{row['implementation']}\n{row['mismatches']:,} of 4,096 wrong" for row in rows],
            fontsize=8,
        )
        axes.set(title=word, xlabel="billion cases a second", xscale="log")
        axes.margins(x=0.15)
    axes.legend(loc="lower right", fontsize=8)
    figure.savefig(path)


def main():
    parser = common.parser(__doc__)
    parser.add_argument("kinds", nargs="*", default=KINDS, help="default: every kind of device")
    parser.add_argument("--plot", type=Path, metavar="FILE", help="draw the binary32 figures")
    args = parser.parse_args()
    common.show_checkout_to_children()
    results = []
    for kind in args.kinds:
        try:
            units = find_units(kind)
        except softfloat.SoftfloatError as error:
            print(f"{kind}: {error}\n")
            continue
        for number, unit in enumerate(units):
            print(f"{kind}:{number}, {unit.name}\n")
            rows = on_device(f"{kind}:{number}")
            titles = [
                "Operation",
                "Implementation",
                "Wrong of 4,096",
                "Profile matched",
                "G/s, random",
                "G/s, everyday",
            ]
            common.print_table(
                titles,
                (
                    [*{**row, "profiles": ", ".join(row["profiles"][:2]) or "none"}.values()]
                    for row in rows
                ),
            )
            results.append({"device": f"{kind}:{number}", "name": unit.name, "rows": rows})
    if args.json:
        args.json.write_text(json.dumps(results, indent=1))
    if args.plot:
        plot(results, args.plot)


if __name__ == "__main__":
    main()
