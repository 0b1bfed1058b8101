"""Holds the maths library against CORE-MATH on every input, for operations that have at most 2^32.

Give it a shared library that has CORE-MATH's functions, on x86-64. With SOFTFLOAT_BACKEND=baseline
it tries the form in integers, which is what devices run. It exits with 1 if any result differs.
"""

import ctypes
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial

import numpy as np

import softfloat
from benchmarks import common
from benchmarks.library import Peer
from softfloat import core
from softfloat.model.library import LIBRARY_ROWS
from softfloat.model.models import Model
from softfloat.model.operations import Operation
from softfloat.tolerance.numbers import same
from softfloat.vectors.stream import Stream, batches

MODES = {"rte": 0, "rtn": 0x400, "rtp": 0x800, "rtz": 0xC00}  # as x86's fesetround numbers them
peer_at = cache(Peer)


def input_bits(operation):
    return sum(fmt.bits for fmt in operation.signature.input_formats)


def differing(path, model, numbers):
    """Returns the operands of those cases whose results differ. A NaN operand is not tried."""
    softfloat.set_threads(1)
    operation, fmt, set_mode = (
        model.operation,
        model.operation.operand,
        ctypes.CDLL("libm.so.6").fesetround,
    )
    found = []
    for batch in batches(numbers, 1 << 16):
        operands = Stream(operation, exhaustive=True).operands(batch)
        ours = model.results(*operands)
        theirs = [np.empty_like(column) for column in ours]
        call = peer_at(path).call(operation, operands, theirs)
        set_mode(MODES[model.rules.rounding])
        call()
        set_mode(0)
        if not all(map(np.array_equal, ours, theirs)):
            agrees = np.all(list(map(partial(same, fmt), ours, theirs)), axis=0)
            rows = np.flatnonzero(~agrees & ~np.any(list(map(fmt.is_nan, operands)), axis=0))
            found += [" ".join(fmt.hex(column[row]) for column in operands) for row in rows]
    return found


def main():
    parser = common.parser(__doc__)
    parser.add_argument("peer", help="the shared library")
    parser.add_argument("operations", nargs="*", help="by default, all that the peer has")
    parser.add_argument("--rounding", default=",".join(MODES), help="the modes, with commas")
    args = parser.parse_intermixed_args()
    words = args.operations or [
        f"{row.name}.{fmt}" for fmt in ("f16", "bf16", "f32") for row in LIBRARY_ROWS
    ]
    chosen = [
        x
        for x in map(Operation.parse, words)
        if peer_at(args.peer).function(x) and input_bits(x) <= 32
    ]
    total = 0
    with ProcessPoolExecutor() as pool:
        list(pool.map(prepare, chosen))
        for operation in chosen:
            for mode in args.rounding.split(","):
                model, numbers = (
                    Model.of(operation, rounding=mode),
                    range(1 << input_bits(operation)),
                )
                parts = pool.map(partial(differing, args.peer, model), batches(numbers, 1 << 24))
                found = [case for part in parts for case in part]
                print(
                    f"{model}: {len(found)} of {len(numbers):,} differ",
                    *found[:4],
                    sep="; ",
                    flush=True,
                )
                total += len(found)
    sys.exit(total > 0)


def prepare(operation):
    core.prepare(Model.of(operation).program)


if __name__ == "__main__":
    main()
