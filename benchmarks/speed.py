"""Times each of libclc's operations and types on each back end, beside the peers, and verifies every result.

Figures are nanoseconds a case on one thread, through the Python API with out= given. A peer that
differs from the exact result has the share of such cases after its figure.
"""

import itertools
import json

import numpy as np

import softfloat
from benchmarks import common, peers
from softfloat.model.models import Model
from softfloat.model.operations import Operation
from softfloat.tolerance.numbers import same

SIZES = (1, 8, 1000, 32768, 10_000_000)
LAYOUTS = ("contiguous", "strided", "broadcast")
NUMPY_BACKEND_LIMIT = 32768


def arranged(patterns, operation, layout):
    values = [x.view(operation.operand.dtype) for x in patterns]
    if layout == "strided":
        return [np.repeat(x, 2)[::2] for x in values]
    if layout == "broadcast":  # the last operand is one number
        return [*values[:-1], np.broadcast_to(values[-1][:1], values[-1].shape)]
    return values


def expected(model, operands):
    """From the NumPy back end, which shares no compiled code with the others."""
    softfloat.set_backend("numpy")
    distinct = model(*(x[:65536].view(model.operation.operand.bits_dtype) for x in operands))
    return np.resize(distinct, len(operands[0]))


def measure(operation, size, kind, layout, backends):
    operands = arranged(common.inputs(operation, kind, size), operation, layout)
    libclc, exact = (
        expected(Model.of(operation, profile), operands) for profile in ("libclc", "exact")
    )
    out = np.ones(size, operation.result.dtype)
    bits, times, wrong = out.view(operation.result.bits_dtype), {}, {}
    for backend in backends:
        if backend != "numpy" or size <= NUMPY_BACKEND_LIMIT:
            softfloat.set_backend(backend)
            np.invert(libclc, out=bits)
            times[backend] = (
                common.best_seconds(peers.ours(operation, operands, out), 0.005) / size * 1e9
            )
            if not np.array_equal(bits, libclc):
                raise SystemExit(f"{backend} is wrong: {operation}, {size}, {kind}, {layout}")
    for name, peer in peers.PEERS.items():
        # A slow peer's rate does not change with the size, so it gets a part of the largest.
        part = slice(NUMPY_BACKEND_LIMIT * 8 if operation.function.quotient else None)
        if call := peer(operation, [x[part] for x in operands], out[part]):
            times[f"peer {name}"] = common.best_seconds(call, 0.005) / len(out[part]) * 1e9
            wrong[f"peer {name}"] = 1 - float(
                same(operation.result, bits[part], exact[part]).mean()
            )
    return {
        "operation": str(operation),
        "size": size,
        "inputs": kind,
        "layout": layout,
        "ns": times,
        "wrong": wrong,
    }


def cell(row, name):
    share = row["wrong"].get(name)
    return (
        f"{row['ns'][name]:.3g}" + (f" ({share:.1%} wrong)" if share else "")
        if name in row["ns"]
        else ""
    )


def main():
    parser = common.parser(__doc__)
    parser.add_argument("operations", nargs="*", type=Operation.parse, help="default: all")
    parser.add_argument("--sizes", nargs="+", type=int, default=SIZES)
    parser.add_argument("--inputs", nargs="+", choices=common.INPUTS, default=common.INPUTS)
    parser.add_argument("--layouts", nargs="+", choices=LAYOUTS, default=LAYOUTS)
    parser.add_argument(
        "--backends", nargs="+", choices=softfloat.backends(), default=softfloat.backends()
    )
    args = parser.parse_args()
    softfloat.set_threads(1)
    np.seterr(all="ignore")
    print(common.processor(), end="\n\n")
    every = []
    for operation in args.operations or peers.OPERATIONS:
        settings = itertools.product(args.sizes, args.inputs, args.layouts)
        rows = [measure(operation, *setting, args.backends) for setting in settings]
        names = list(dict.fromkeys(name for row in rows for name in row["ns"]))
        lines = (
            [row["size"], row["inputs"], row["layout"], *(cell(row, name) for name in names)]
            for row in rows
        )
        common.print_table([str(operation), "inputs", "layout", *names], lines)
        every += rows
    if args.json:
        args.json.write_text(json.dumps({"processor": common.processor(), "rows": every}))


if __name__ == "__main__":
    main()
