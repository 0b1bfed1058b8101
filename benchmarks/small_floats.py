"""Arithmetic and casts beside NumPy's float16 and ml_dtypes, through each side's Python API.

Both round to nearest, on one thread, on 32,768 everyday values, with the output given.
"""

import numpy as np

import softfloat
from benchmarks import common
from softfloat.model.operations import Operation
from softfloat.tolerance.numbers import same

CASES = 32768
UFUNCS = {"add": np.add, "mul": np.multiply, "div": np.divide, "sqrt": np.sqrt, "rint": np.rint}
UFUNCS |= {"fmin": np.fmin, "lt": np.less}
WORDS = [f"{name}.{fmt}" for fmt in ("f16", "bf16") for name in UFUNCS]
WORDS += [
    f"convert.{pair}"
    for small in ("f16", "bf16", "e4m3", "e5m2")
    for wide in ("f32", "f64")
    for pair in (f"{small}.{wide}", f"{wide}.{small}")
]


def measure(word):
    operation = Operation.parse(word)
    name, fmt = operation.function.name, operation.result
    operands = [
        x.view(operation.operand.dtype) for x in common.inputs(operation, "everyday", CASES)
    ]
    operands = [abs(x) for x in operands] if name == "sqrt" else operands
    ours, theirs = (np.zeros(CASES, fmt.dtype) for _ in range(2))
    function, to = getattr(softfloat, name), [] if name in UFUNCS else [fmt.dtype]
    calls = [
        lambda: function(*operands, *to, out=ours),
        (lambda: UFUNCS[name](*operands, out=theirs))
        if name in UFUNCS
        else (lambda: np.copyto(theirs, *operands, "unsafe")),
    ]
    our_time, their_time = (common.best_seconds(call) / CASES * 1e9 for call in calls)
    differing = np.count_nonzero(~same(fmt, *(x.view(fmt.bits_dtype) for x in (ours, theirs))))
    return [word, our_time, their_time, their_time / our_time, int(differing)]


def main():
    args = common.parser(__doc__).parse_args()
    softfloat.set_threads(1)
    np.seterr(all="ignore")
    titles, rows = (
        ["Work", "ns", "The peer's", "Times as fast", "Differing"],
        [*map(measure, WORDS)],
    )
    common.report(titles, rows, args.json)


if __name__ == "__main__":
    main()
