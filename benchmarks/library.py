"""The maths library beside CORE-MATH, which is also correctly rounded.

Give it a shared library that has CORE-MATH's functions, such as cr_expf. Both sides round to
nearest, on one thread, on 32,768 everyday values, with the output given. Ours is the Python call,
and the peer's is a C loop of calls.
"""

import ctypes
import subprocess
import tempfile
from pathlib import Path

import numpy as np

import softfloat
from benchmarks import common
from softfloat.model.library import LIBRARY_ROWS
from softfloat.model.operations import Operation
from softfloat.tolerance.numbers import same

CASES = 32768
C_TYPES = {"f16": ("_Float16", "f16"), "f32": ("float", "f"), "f64": ("double", "")}
# Each operand is uniform between these bounds, or else between -10 and 10.
RANGES = {
    **dict.fromkeys(("log", "log2", "log10", "log1p", "cbrt", "rsqrt"), ((0, 100),)),
    **dict.fromkeys(("asin", "acos", "asinpi", "acospi", "atanh"), ((-1, 1),)),
    **dict.fromkeys(("erf", "erfc", "tanh", "exp10"), ((-4, 4),)),
    "acosh": ((1, 100),),
    "pow": ((0, 10), (-4, 4)),
}


def loop_source(name, kind, arity, outputs):
    operands = ", ".join(f"in[{k}][i]" for k in range(arity))
    call = (
        f"out[0][i] = f({operands})" if outputs == 1 else f"f({operands}, out[0] + i, out[1] + i)"
    )
    parameters = ", ".join([kind] * arity + [f"{kind} *"] * (2 if outputs > 1 else 0))
    return (
        f"void {name}({kind if outputs == 1 else 'void'} f({parameters}), {kind} **in, {kind} **out, long n) "
        f"{{ for (long i = 0; i < n; i++) {call}; }}\n"
    )


class Peer:
    """Calls a library's scalar functions on arrays."""

    def __init__(self, path):
        self.library = ctypes.CDLL(str(Path(path).resolve()))
        shapes = (1, 1), (2, 1), (1, 2)
        source = "".join(
            loop_source(f"{fmt}_{arity}_{outputs}", kind, arity, outputs)
            for fmt, (kind, _) in C_TYPES.items()
            for arity, outputs in shapes
        )
        with tempfile.TemporaryDirectory() as folder:
            command = ["cc", "-O2", "-shared", "-fPIC", "-x", "c", "-", "-o", f"{folder}/loops.so"]
            subprocess.run(command, input=source, text=True, check=True)
            self.loops = ctypes.CDLL(f"{folder}/loops.so")

    def function(self, operation):
        return getattr(
            self.library, f"cr_{operation.function.name}{C_TYPES[operation.operand.name][1]}", None
        )

    def call(self, operation, operands, outs):
        loop = self.loops[f"{operation.operand}_{len(operands)}_{len(outs)}"]
        pointers = [
            (ctypes.c_void_p * 2)(*(x.ctypes.data for x in side)) for side in (operands, outs)
        ]
        arguments = self.function(operation), *pointers, ctypes.c_long(len(outs[0]))
        return lambda: loop(*arguments)


def measure(operation, peer, kind):
    name, fmt, generator = operation.function.name, operation.operand, np.random.default_rng(1)
    ranges = RANGES.get(name, [(-10, 10)] * operation.arity)
    operands = [generator.uniform(*bounds, CASES).astype(fmt.dtype) for bounds in ranges]
    if kind == "random":
        operands = [x.view(fmt.dtype) for x in common.inputs(operation, kind, CASES)]
    ours, theirs = (
        tuple(np.zeros(CASES, fmt.dtype) for _ in operation.signature.outputs) for _ in range(2)
    )
    function, out = getattr(softfloat, name), ours if len(ours) > 1 else ours[0]
    calls = [lambda: function(*operands, out=out), peer.call(operation, operands, theirs)]
    calls[0]()  # the first call compiles the loop
    our_time, their_time = (common.best_seconds(call) / CASES * 1e9 for call in calls)
    differing = np.count_nonzero(
        ~same(fmt, *(np.array(x).view(fmt.bits_dtype) for x in (ours, theirs)))
    )
    return [str(operation), our_time, their_time, their_time / our_time, int(differing)]


def main():
    parser = common.parser(__doc__)
    parser.add_argument("peer", help="the shared library")
    parser.add_argument("operations", nargs="*", help="by default, all that the peer has")
    parser.add_argument("--inputs", choices=("everyday", "random"), default="everyday")
    args = parser.parse_intermixed_args()
    softfloat.set_threads(1)
    peer = Peer(args.peer)
    words = args.operations or [f"{row.name}.{fmt}" for fmt in C_TYPES for row in LIBRARY_ROWS]
    rows = [measure(x, peer, args.inputs) for x in map(Operation.parse, words) if peer.function(x)]
    titles = ["Work", "ns", "The peer's", "Times as fast", "Differing"]
    common.report(titles, rows, args.json)


if __name__ == "__main__":
    main()
