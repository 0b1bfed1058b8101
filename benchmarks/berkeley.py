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
ROUNDS = 4  # a setting's runs are spread out, so that one busy moment cannot spoil them all
ALIKE = {"sub", "le", "eq_signaling", "lt_quiet", "le_quiet"}  # to add, eq or lt, so not drawn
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


def theirs(operation, rounding, flags, kind):
    if len(operation.types) == 1 and operation.operand is BF16:
        operation = Operation.parse(f"{operation.function.name}.{F16}")
    operands, out = operands_of(operation, kind), np.zeros((2, CASES), np.uint64)
    pointers = (ctypes.c_void_p * 3)(*(x.ctypes.data for x in operands))
    results, raised = (ctypes.c_void_p(row.ctypes.data) for row in out)
    arguments = ctypes.c_long(CASES), MODES[rounding], pointers, results, raised if flags else None
    loop = compiled()[f"loop_{berkeley_name(operation)}"]
    return common.best_seconds(lambda: loop(*arguments), 0.001) / CASES * 1e9


def ours(model, kind, backend):
    softfloat.set_backend(backend)
    inputs, outputs = model.signature
    pairs = zip(operands_of(model.operation, kind), inputs, strict=True)
    arrays = [x.view(port.format.storage) for x, port in pairs]
    arrays += [np.zeros(CASES, port.format.storage) for port in outputs]
    ufunc = core.function(model.program)
    return common.best_seconds(lambda: ufunc(*arrays), 0.0005) / CASES * 1e9


def measure(model, kind):
    """Returns the nanoseconds a case of each back end, and of the peer."""
    times = {backend: ours(model, kind, backend) for backend in softfloat.backends()[1:]}
    rules = model.rules
    return times | {"berkeley": theirs(model.operation, rules.rounding, rules.flags, kind)}


def rows_of(operations):
    """Returns each setting with its least times."""
    settings = [
        (model.with_flags(flags), kind)
        for operation in operations
        for model, flags in itertools.product(all_models(operation), (False, True))
        if model.has_flags or not flags
        for kind in ("random", "hard")
    ]
    rounds = [[measure(*setting) for setting in settings] for _ in range(ROUNDS)]
    return [
        {"model": str(model), "flags": model.rules.flags, "inputs": kind}
        | {side: min(times[side] for times in runs) for side in runs[0]}
        for (model, kind), *runs in zip(settings, *rounds, strict=True)
    ]


def ratios(rows, backend):
    return np.array([row["berkeley"] / row[backend] for row in rows])


def plot(groups, backends, path):
    """Draws a line from each operation's worst setting to its median, for each back end."""
    import matplotlib
    from matplotlib.figure import Figure

    figure = Figure((7, 1.2 + 0.3 * len(groups)), layout="constrained")
    axes = figure.subplots()
    for number, backend in enumerate(backends):
        each = [ratios(rows, backend) for rows in groups.values()]
        least, median = ([summary(x) for x in each] for summary in (np.min, np.median))
        places, colour = np.arange(len(each)) + 0.22 * (number - 1), f"C{number}"
        axes.hlines(places, least, median, colour)
        axes.plot(median, places, "o", color=colour, markersize=5, label=backend)
    ticks = [0.5, 1, 2, 5, 10, 20, 50]
    axes.set_xscale("log")
    axes.set_xticks(ticks, map(str, ticks))
    axes.set_yticks(range(len(groups)), groups)
    axes.set_xlabel(
        "times as fast as Berkeley SoftFloat, from the worst setting to the median (dot)"
    )
    axes.invert_yaxis()
    axes.minorticks_off()
    axes.grid(axis="x", color="0.88")
    axes.set_axisbelow(True)
    figure.legend(loc="outside upper center", ncols=len(backends), frameon=False)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "softfloat"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})


def main():
    parser = common.parser(__doc__)
    parser.add_argument(
        "operations", nargs="*", type=Operation.parse, help="default: all that it has"
    )
    parser.add_argument("--each", action="store_true", help="a row for each type")
    parser.add_argument("--plot", type=Path, metavar="FILE", help="draw the ratios as SVG")
    args = parser.parse_args()
    softfloat.set_threads(1)
    operations = defaultdict(list)
    for operation in filter(berkeley_name, args.operations or all_operations()):
        operations[str(operation) if args.each else operation.function.name].append(operation)
    groups = {name: rows_of(members) for name, members in operations.items()}

    backends, summaries = softfloat.backends()[:0:-1], {"least": np.min, "median": np.median}
    columns = list(itertools.product(backends, summaries))
    print(common.processor(), "\nThe ratios say how many times as fast we are.\n")
    common.print_table(
        ["Operation", "Settings", "SoftFloat's ns", *map(", ".join, columns)],
        [
            [
                name,
                len(rows),
                np.median([row["berkeley"] for row in rows]),
                *(summaries[summary](ratios(rows, backend)) for backend, summary in columns),
            ]
            for name, rows in groups.items()
        ],
    )
    if args.json:
        args.json.write_text(json.dumps({"processor": common.processor(), "rows": groups}))
    if args.plot:
        plot({name: groups[name] for name in groups if name not in ALIKE}, backends, args.plot)


if __name__ == "__main__":
    main()
