"""Rewrites the nodes that a target lacks in terms of those it has."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from softfloat.formats import Float
from softfloat.graph import Bit, Graph, Trace, Word, select
from softfloat.graph.nodes import TRUTH_OPS
from softfloat.graph.reals import Real
from softfloat.graph.values import Value

Lowerings = Mapping[str, Callable[..., Value]]
SHIFTS = ("shl", "lshr", "ashr")


def lower(graph: Graph, lowerings: Lowerings) -> Graph:
    """Also masks each shift's amount, since no target defines a shift by the word size."""
    trace = Trace(graph.word)
    values: list[Value] = []
    for node in graph.nodes:
        args = [values[arg] for arg in node.args]
        if node.op in SHIFTS:
            amount = graph.nodes[node.args[1]]
            masked = args[1].word("and", args[1], graph.word - 1)
            args[1] = masked.constant(amount.value % graph.word) if amount.op == "const" else masked
        if node.op == "input" and "input" in lowerings:
            args = [Word(trace, node)]
        if node.op in lowerings:
            values.append(lowerings[node.op](*args))
        else:
            kind = Bit if node.op in TRUTH_OPS else Word
            values.append(kind(trace, node._replace(args=tuple(arg.position for arg in args))))
    return trace.finish(graph.operands, graph.result, values[-1].position)


def _low_half(x: Word) -> Word:
    return x & (1 << x.bits // 2) - 1


def multiply_high_by_halves(
    x: Word,
    y: Word,
    times: Callable[[Word, Word], Word] = lambda a, b: _low_half(a) * _low_half(b),
) -> Word:
    """`times` multiplies the low halves of two words.

    The carry comes from the low word, which callers need anyway. That saves a multiplication, and
    LLVM 22 does not recognise this form and turn it back into a wider multiply.
    """
    half = x.bits // 2
    inner = times(x >> half, y)
    outer = times(x, y >> half) + _low_half(inner) + (~(x * y) >> half)
    return times(x >> half, y >> half) + (inner >> half) + (outer >> half)


def leading_zeros_by_search(x: Word) -> Word:
    count = (x == 0).as_word()
    for step in reversed(range((x.bits // 2).bit_length())):
        shift = select(x >> x.bits - (1 << step) == 0, 1 << step, 0)
        x, count = x << shift, count + shift
    return count


def leading_zeros_by_float(x: Word) -> Word:
    half = x.bits // 2
    in_low_half = x >> half == 0
    number = _small_float(select(in_low_half, x, x >> half))
    fmt = number.format
    top = select(in_low_half, fmt.bias + x.bits - 1, fmt.bias + half - 1)
    return select(x == 0, x.bits, top - (number.pattern >> fmt.fraction_bits))


def to_integer_by_halves(pattern: Word) -> Word:
    number, half = Real(pattern).rounded("rtz"), pattern.bits // 2
    integral = number.constant(number.format.rounding_addend)
    high = number.times_plus(2.0**-half, integral)
    low = (high - integral).times_plus(-(1 << half), number) + integral
    return (high.pattern << half) + (low.pattern - integral.pattern)


def quotient_by_reciprocal(dividend: Word, divisor: Word) -> Word:
    """Refines a 14-bit reciprocal by Newton's method, aiming a few ULPs high."""
    y = Real(divisor)
    reciprocal = Real(divisor.word("reciprocal", divisor))
    high = 1 + 2.0 ** (2 - y.format.precision)
    for aim in [1.0] * (y.format.precision > 28) + [high]:
        reciprocal = (-y).times_plus(reciprocal, aim).times_plus(reciprocal, reciprocal)
    return (Real(dividend) * reciprocal).pattern


def _small_float(x: Word) -> Real:
    """An integer that fits the fraction field: put there, it counts up from a power of two."""
    power = Real(x).constant(2 ** Real(x).format.fraction_bits)
    return Real(x | power.pattern) - power


MIN_MAX_BY_SELECT: Lowerings = {
    "smin": lambda x, y: select(x < y, x, y),
    "umin": lambda x, y: select(x.above(y), y, x),
    "smax": lambda x, y: select(x > y, x, y),
}
PLAIN_INTEGERS: Lowerings = {**MIN_MAX_BY_SELECT, "mulhi": multiply_high_by_halves}


def for_device(graph: Graph, extra: Lowerings | None = None) -> Graph:
    """What every emitted body is printed from."""
    hidden = {"input": _hidden} if isinstance(graph.operands[0], Float) else {}
    return lower(graph, {**PLAIN_INTEGERS, **hidden, **(extra or {})})


def _hidden(bits: Word) -> Word:
    """The same bits, since x*x + x is even.

    LLVM does not see that. If it saw that they come from a float, it would turn tests of them into
    fabs and fcmp, which a flushing device gets wrong.
    """
    return bits + (bits * bits + bits & 1)
