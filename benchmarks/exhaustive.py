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
from softfloat.spec.formats import F32
from softfloat.spec.profiles import ROUNDINGS
from softfloat.tolerance.numbers import same
from softfloat.vectors.stream import Stream, batches

MODES = {"rte": 0, "rtn": 0x400, "rtp": 0x800, "rtz": 0xC00}  # as x86's fesetround numbers them
peer_at, model_of, libm = cache(Peer), cache(Model.of), ctypes.CDLL("libm.so.6")


def input_bits(operation):
    return sum(fmt.bits for fmt in operation.signature.input_formats)


def in_binary32(operation):
    return Operation.parse(f"{operation.function.name}.f32")


def by_peer(peer, operation, operands, mode):
    results = [np.empty_like(operands[0]) for _ in operation.signature.outputs]
    call = peer.call(operation, operands, results)
    libm.fesetround(MODES[mode])
    call()
    libm.fesetround(0)
    return results


def expected(peer, operation, operands, modes):
    """Yields the results in each mode. A short format's are binary32's, rounded to odd first."""
    fmt, single = operation.operand, in_binary32(operation)
    if fmt is F32:
        yield from (by_peer(peer, operation, operands, mode) for mode in modes)
        return
    widened = list(map(model_of(f"convert.f32.{fmt}"), operands))
    below, above = (by_peer(peer, single, widened, mode) for mode in ("rtn", "rtp"))
    odd = [np.where(x & 1, x, y) for x, y in zip(below, above, strict=True)]
    yield from (list(map(model_of(f"convert.{fmt}.f32", rounding=mode), odd)) for mode in modes)


def differing(path, operation, modes, numbers):
    """Returns the mode and operands of each result that differs. A NaN operand is not tried."""
    softfloat.set_threads(1)
    fmt, found = operation.operand, []
    for batch in batches(numbers, 1 << 16):
        operands = Stream(operation, exhaustive=True).operands(batch)
        for mode, theirs in zip(
            modes, expected(peer_at(path), operation, operands, modes), strict=True
        ):
            ours = model_of(operation, rounding=mode).results(*operands)
            if not all(map(np.array_equal, ours, theirs)):
                agrees = np.all(list(map(partial(same, fmt), ours, theirs)), axis=0)
                rows = np.flatnonzero(~agrees & ~np.any(list(map(fmt.is_nan, operands)), axis=0))
                found += [" ".join([mode, *(fmt.hex(x[row]) for x in operands)]) for row in rows]
    return found


def main():
    parser = common.parser(__doc__)
    parser.add_argument("peer", help="the shared library")
    parser.add_argument("operations", nargs="*", help="by default, all that the peer has")
    parser.add_argument(
        "--rounding", help="modes, with commas; by default, all that the peer gives"
    )
    args = parser.parse_intermixed_args()
    everything = [f"{row.name}.{fmt}" for fmt in ("f16", "bf16", "f32") for row in LIBRARY_ROWS]
    chosen = [
        operation
        for operation in map(Operation.parse, args.operations or everything)
        if peer_at(args.peer).function(in_binary32(operation)) and input_bits(operation) <= 32
    ]
    total = 0
    with ProcessPoolExecutor() as pool:
        list(pool.map(prepare, chosen))
        for operation in chosen:
            every_mode = list(MODES) if operation.operand is F32 else ROUNDINGS
            modes = args.rounding.split(",") if args.rounding else every_mode
            numbers, compare = (
                range(1 << input_bits(operation)),
                partial(differing, args.peer, operation, modes),
            )
            found = [case for part in pool.map(compare, batches(numbers, 1 << 24)) for case in part]
            print(
                f"{operation}: {len(numbers):,} inputs, {len(found)} differ",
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
