"""The hot core beside Berkeley SoftFloat's C functions, in every mode, on one thread.

The peer is a C loop over the functions that the softfloatpy wheel exports. With flags, it clears
and reads them for each case, as ours gives them for each case. It has no profiles and no bf16
arithmetic, so a profile is set against its exact function, and bf16 against its f16.
"""

import ctypes
import itertools
import json
import subprocess
import tempfile
from collections import defaultdict
from functools import cache
from pathlib import Path

import numpy as np
import softfloatpy

import softfloat
from benchmarks import common
from softfloat import core
from softfloat.model.models import all_models
from softfloat.model.operations import Operation, all_operations
from softfloat.spec.formats import BF16, F16, Float

CASES = 32768
GOALS = {"avx512": 10, "avx2": 5, "baseline": 1}
MODES = {"rte": 0, "rtz": 1, "rtn": 2, "rtp": 3, "rna": 4, "rto": 6}
LIBRARY = next(Path(softfloatpy.__file__).parent.glob("_core*.so"))


def berkeley_name(operation):
    stand_in = len(operation.types) == 1 and operation.operand is BF16
    result, operand = (
        (F16 if stand_in else fmt).spelling.testfloat
        for fmt in (operation.result, operation.operand)
    )
    template = operation.function.names.testfloat
    known = template and operand and (result or "{result}" not in template)
    return template.format(result=result, operand=operand) if known else None


@cache
def compiled():
    """A struct of one integer, as its floats are, is passed as that integer."""
    source = [
        "#include <stdint.h>",
        "extern uint8_t softfloat_roundingMode, softfloat_exceptionFlags;",
    ]
    for name, operation in {berkeley_name(o): o for o in all_operations()[::-1]}.items():
        if name:
            x, r = (f"uint{fmt.bits}_t" for fmt in (operation.operand, operation.result))
            takes_mode = "roundToInt" in name or (
                "_to_" in name and not isinstance(operation.result, Float)
            )
            arguments = [f"in[{k}][i]" for k in range(operation.arity)]
            call = (
                f"out[i] = {name}({', '.join(arguments + (['mode', '0'] if takes_mode else []))});"
            )
            source.append(f"""{r} {name}();
void loop_{name}(long n, int mode, {x} **in, {r} *out, uint8_t *flags) {{
    softfloat_roundingMode = mode;
    if (!flags) for (long i = 0; i < n; i++) {call}
    else for (long i = 0; i < n; i++) {{
        softfloat_exceptionFlags = 0; {call} flags[i] = softfloat_exceptionFlags;
    }}
}}""")
    with tempfile.TemporaryDirectory() as folder:
        built = Path(folder, "loops.so")
        command = ["cc", "-std=c99", "-O2", "-shared", "-fPIC", "-xc", "-", "-xnone", LIBRARY]
        subprocess.run([*command, "-o", built], input="\n".join(source).encode(), check=True)
        return ctypes.CDLL(built)


@cache
def operands_of(operation, kind):
    return common.inputs(operation, kind, CASES)


@cache
def theirs(operation, rounding, flags, kind):
    if len(operation.types) == 1 and operation.operand is BF16:
        operation = Operation.parse(f"{operation.function.name}.{F16}")
    operands, out = operands_of(operation, kind), np.zeros((2, CASES), np.uint64)
    pointers = (ctypes.c_void_p * 3)(*(x.ctypes.data for x in operands))
    results, raised = (ctypes.c_void_p(row.ctypes.data) for row in out)
    arguments = ctypes.c_long(CASES), MODES[rounding], pointers, results, raised if flags else None
    loop = compiled()[f"loop_{berkeley_name(operation)}"]
    return common.best_seconds(lambda: loop(*arguments), 0.003) / CASES * 1e9


def ours(model, kind, backend):
    softfloat.set_backend(backend)
    inputs, outputs = model.signature
    pairs = zip(operands_of(model.operation, kind), inputs, strict=True)
    arrays = [x.view(port.format.storage) for x, port in pairs]
    arrays += [np.zeros(CASES, port.format.storage) for port in outputs]
    ufunc = core.function(model.program)
    return common.best_seconds(lambda: ufunc(*arrays), 0.001) / CASES * 1e9


def measure(operation):
    for plain, flags, kind in itertools.product(
        all_models(operation), (False, True), ("random", "hard")
    ):
        if plain.has_flags or not flags:
            model = plain.with_flags(flags)
            times = {backend: ours(model, kind, backend) for backend in softfloat.backends()[1:]}
            peer = theirs(operation, model.rules.rounding, flags, kind)
            yield {"model": str(model), "flags": flags, "inputs": kind, "berkeley": peer, **times}


def main():
    parser = common.parser(__doc__)
    parser.add_argument(
        "operations", nargs="*", type=Operation.parse, help="default: all that it has"
    )
    parser.add_argument("--each", action="store_true", help="a row for each type")
    args = parser.parse_args()
    softfloat.set_threads(1)
    groups = defaultdict(list)
    for operation in filter(berkeley_name, args.operations or all_operations()):
        groups[str(operation) if args.each else operation.function.name] += measure(operation)

    def cell(rows, backend):
        ratios = sorted(row["berkeley"] / row[backend] for row in rows)
        meeting = sum(ratio >= GOALS[backend] for ratio in ratios)
        return f"{ratios[0]:.1f}, {np.median(ratios):.1f} ({100 * meeting // len(ratios)}%)"

    backends = softfloat.backends()[:0:-1]
    print(common.processor(), "\nTimes as fast: least, median (share that meets the goal)\n")
    common.print_table(
        ["Operation", "Settings", "SoftFloat's ns", *backends],
        [
            [
                name,
                len(rows),
                float(np.median([row["berkeley"] for row in rows])),
                *(cell(rows, b) for b in backends),
            ]
            for name, rows in groups.items()
        ],
    )
    if args.json:
        args.json.write_text(json.dumps({"processor": common.processor(), "rows": groups}))


if __name__ == "__main__":
    main()
