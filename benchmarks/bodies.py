"""Each body's rate on a device that takes LLVM IR, beside the device's own instruction.

The method is that of `hardware`, on everyday operands. The native one may be wrong: `survey` says.
"""

import json

from benchmarks import common, hardware
from softfloat.codegen.printers.emitter import llvm_functions
from softfloat.codegen.printers.llvm_bodies import BodyPrinter
from softfloat.devices.base import Unsupported, open_device
from softfloat.jobs.native import native_function
from softfloat.jobs.run.harness import Harness
from softfloat.model.models import Model

FLOATS = ("f16", "bf16", "f32", "f64")
NAMES = ("add", "sub", "mul", "div", "sqrt", "fma", "fmod", "remainder", "rint", "fmin", "fmax")
NAMES += ("eq", "lt", "le", "convert.i32", "convert.e4m3")
PATTERNS = [
    *(f"{name}.{{}}" for name in NAMES),
    "convert.{}.i32",
    "convert.{}.f64",
    "convert.{}.f32",
]


def rate(device, model, callee):
    repeats, count = hardware.size_for(device)
    kernel = hardware.repeated_ir(model, callee, repeats)
    harness, operands = (
        Harness(device, kernel, model.operation),
        common.inputs(model.operation, "everyday", count),
    )
    return count * repeats / min(harness(*operands).seconds for _ in range(2)) / 1e9


def measure(device, triple, word):
    model = Model.of(word)
    ours = rate(device, model, *llvm_functions([model], BodyPrinter(triple), portable=True))
    try:
        own = native_function(model, "own", as_ir=True, has_builtins=False)
    except Unsupported:
        return f"{ours:,.0f}" if ours >= 10 else f"{ours:.2f}"
    native = rate(device, model, own.callee)
    return " / ".join(f"{x:,.0f}" if x >= 10 else f"{x:.2f}" for x in (ours, native))


def main():
    parser = common.parser(__doc__)
    parser.add_argument("kind", choices=hardware.TRIPLES, default="cuda", nargs="?")
    args = parser.parse_args()
    device, rows = open_device(args.kind), []
    for pattern in PATTERNS:
        cells = [
            ""
            if f"{fmt}.{fmt}" in pattern.format(fmt)
            else measure(device, hardware.TRIPLES[args.kind], pattern.format(fmt))
            for fmt in FLOATS
        ]
        rows.append([pattern.format("T"), *cells])
    print(f"{device.unit.name}: billions of cases a second, ours / native\n")
    common.print_table(["Operation", *FLOATS], rows)
    if args.json:
        args.json.write_text(json.dumps(rows))


if __name__ == "__main__":
    main()
