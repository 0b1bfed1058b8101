"""A small graph for each kind of node, and words to try it on."""

import numpy as np

from softfloat.graph import Op, select, trace
from softfloat.graph.nodes import BRANCHES
from softfloat.graph.reals import Real
from softfloat.graph.table import FLOAT_OPS, TABLE
from softfloat.spec.formats import FLOAT_OF_WIDTH, UNSIGNED_OF_WIDTH
from softfloat.spec.signature import Port, Signature

INTEGER_OPS = [op for op in TABLE if op not in FLOAT_OPS]
# These are defined only roughly, or only for some operands. The kernels' tests cover them.
LOOSE = {Op.FMULADD, Op.FRESIDUAL, Op.FQUOTIENT, Op.FRECIPROCAL}


def uses(op, x, y, z):
    """Words that come from a node of that kind."""
    if op in (Op.SELECT, *BRANCHES):
        other = x if op is not Op.SHORTCUT else select(x < y, z + 1, x)
        return [(x < y).apply(op, z + 1 if op is not Op.SHORTCUT else other, x)]
    if op in (Op.ZEXT, Op.SEXT, Op.TRUNC):
        signed = op is Op.SEXT
        wider = x.resized(2 * x.bits, signed) >> x.bits - 3
        return [wider.resized(x.bits), (x + y).resized(8).resized(x.bits, signed)]
    if op is Op.LOOKUP:
        return [x.lookup([7 ** (90 + n) for n in range(16)]), y.lookup([3, -4])]
    if op is Op.NOT:
        return [(~(x < y) & (y < z)).as_word()]
    if op is Op.PREFER:
        return [(x + x).apply(op, x << 1)]
    if op is Op.FEXTEND:
        finite = [(x & (1 << n) - 1 & ~(1 << n - 3), n) for n in (16, 32) if n < x.bits]
        return [word.apply(op, value=n) for word, n in finite]
    if op is Op.FROUND:
        return [x.apply(op, value=mode) for mode in range(4)]
    if op is Op.FSQRT:
        return [Real(x).size().sqrt().pattern]
    count = 1 if op in (Op.CLZ, Op.FNEG, Op.FTOI, Op.FRECIPROCAL) else 2
    count = 3 if op in (Op.FMA, Op.FMULADD, Op.FRESIDUAL) else count
    # Printers treat constants and numbers with known bounds apart.
    small = ((x >> x.bits - 6) - 20, (y >> x.bits - 5) + 1)
    operands = [(x, y | 1 if op is Op.UDIV else y, z)]
    operands += [] if op in FLOAT_OPS else [small, (x, 5), (x >> 1, y >> 1 | 1)]
    made = [first.apply(op, *others[: count - 1]) for first, *others in operands]
    return [value.as_word() if value.bits == 1 else value for value in made]


def graph_of(ops, bits, port_bits=None):
    """One output mixes all the results. Ports of another width are cut or doubled to `bits`."""
    fmt = UNSIGNED_OF_WIDTH[port_bits or bits]

    def kernel(*inputs):
        words = [x.resized(bits) for x in inputs]
        if bits > fmt.bits:
            words = [x << fmt.bits | y for x, y in zip(words, words[1:] + words[:1], strict=True)]
        results = [word for op in ops for word in uses(op, *words)]
        parts = [
            (word >> shift).resized(fmt.bits)
            for word in results
            for shift in range(0, bits, fmt.bits)
        ]
        mixed = parts[0]
        for part in parts[1:]:
            mixed = (mixed << 1) + mixed + part
        return mixed

    return trace(kernel, Signature(tuple(Port(x, fmt) for x in "xyz"), (Port("mixed", fmt),)))


def words(bits, count=600):
    """Three columns, of every length and with runs of ones, and often equal."""
    generator, dtype = np.random.default_rng(bits), UNSIGNED_OF_WIDTH[bits].bits_dtype
    noise = generator.integers(0, 2**bits, (3, count), dtype)
    short = noise >> generator.integers(0, bits, (3, count), dtype)
    return list(
        np.choose(
            generator.integers(0, 6, (3, count)),
            [noise, short, ~short, noise[0], noise & 0, noise | ~short],
        )
    )


def floats(bits, count=200):
    generator, fmt = np.random.default_rng(bits), FLOAT_OF_WIDTH[bits]
    values = generator.normal(size=(3, count)) * 2.0 ** generator.integers(-4, 28, (3, count))
    return list(values.astype(fmt.storage).view(fmt.bits_dtype))
