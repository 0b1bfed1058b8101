"""The hot core beside libclc, SLEEF and NumPy, and its overheads: one thread, 32,768 cases, out=."""

import json
import subprocess
import sys
import tracemalloc
from functools import partial
from itertools import product

import numpy as np

import softfloat
from benchmarks import common, peers
from softfloat.model.operations import Operation
from softfloat.spec.profiles import PROFILES

CASES = 32768
BEST = softfloat.backends()[-1]


def nanoseconds(peer, word, kind="random", count=CASES, backend=BEST):
    operation = Operation.parse(word)
    operands = [x.view(operation.operand.dtype) for x in common.inputs(operation, kind, count)]
    softfloat.set_backend(backend)
    call = peer(operation, operands, np.ones(count, operation.result.dtype))
    return common.best_seconds(call, 0.05) / count * 1e9 if call else float("nan")


def versus(peer, word, kind="random", profile="libclc", **options):
    ours = nanoseconds(partial(peers.ours, profile=profile), word, kind, **options)
    return ours, nanoseconds(peer, word, kind, **options)


def numpy_add(operation, operands, out):
    x, y = operands
    return lambda: np.add(x, y, out=out)


def worst_of(pairs):
    """The least ratio among several, with its name and how many there are."""
    name = min(pairs, key=lambda name: pairs[name][1] / pairs[name][0])
    return f"worst of {len(pairs)}: {name}", *pairs[name]


def of_function(*names):
    return [operation for operation in peers.OPERATIONS if operation.function.name in names]


def comparisons():
    """Rows of the work, our time, the peer's time and the peer."""
    for kind in ("random", "everyday"):
        name, *times = worst_of({p: versus(peers.libclc22, "fma.f32", kind, p) for p in PROFILES})
        yield f"fma.f32, {kind}, {name}", *times, "libclc-22"
    for word, kind, name in product(
        ("fmod.f32", "fmod.f64"), ("random", "everyday"), ("libclc-22", "SLEEF")
    ):
        yield f"{word}, {kind}", *versus(peers.PEERS[name], word, kind), name

    name, *times = worst_of({o: versus(numpy_add, o) for o in of_function("add_sat", "sub_sat")})
    yield f"add_sat and sub_sat, {name}", *times, "numpy.add"
    for function in ("mad_sat", "convert_sat"):
        for peer, label in ((peers.libclc22, "libclc-22"), (peers.numpy, "widen and clip")):
            name, *times = worst_of({o: versus(peer, o) for o in of_function(function)})
            yield f"{function}, {name}", *times, label

    softfloat.set_backend(BEST)
    for x, y in ((np.float32(5.5), np.float32(2)), (5.5, 2.0)):
        times = (common.best_seconds(partial(f, x, y)) * 1e9 for f in (softfloat.clc_fmod, np.fmod))
        yield f"one call on {type(x).__name__} scalars", *times, "numpy.fmod"
    slow = nanoseconds(peers.ours, "fma.f32", backend="numpy")
    theirs = nanoseconds(peers.berkeley, "fma.f32", count=1000)
    yield "fma.f32, NumPy back end", slow, theirs, "softfloatpy"
    for word in ("fmod.f32", "fma.f32"):
        times = (on_threads(n, word) for n in (2, 1))
        yield f"{word}, 10 million cases, 2 threads", *times, "1 thread"
    numpy_start = starting("-c", "import numpy")
    yield "import softfloat", starting("-c", "import softfloat"), numpy_start, "import numpy"
    yield "softfloat --help", starting("-m", "softfloat", "--help"), numpy_start, "import numpy"


def on_threads(threads, word):
    softfloat.set_threads(threads)
    return min(nanoseconds(peers.ours, word, count=10_000_000) for _ in range(3))


def starting(*words):
    call = partial(subprocess.run, [sys.executable, *words], stdout=subprocess.DEVNULL, check=True)
    return common.best_seconds(call, 2) * 1e9


def temporary_bytes():
    x = np.ones(10_000_000, np.float32)
    tracemalloc.start()
    softfloat.clc_fma(x, x[::-1], 1.0)
    return tracemalloc.get_traced_memory()[1] - x.nbytes


def main():
    args = common.parser(__doc__).parse_args()
    softfloat.set_threads(1)
    np.seterr(all="ignore")
    rows = [[work, ours, peer, theirs, theirs / ours] for work, ours, theirs, peer in comparisons()]
    titles = ["Work", "ns", "Peer", "its ns", "Times as fast"]
    print(common.processor(), end="\n\n")
    common.print_table(titles, rows)
    print(f"Memory beyond the result, for 10 million cases: {temporary_bytes():,} bytes")
    if args.json:
        args.json.write_text(json.dumps([dict(zip(titles, row, strict=True)) for row in rows]))


if __name__ == "__main__":
    main()
