"""Computes a word that is too wide for a target as two halves."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from softfloat.graph.nodes import BRANCHES, Graph, Node, Op, entries
from softfloat.graph.table import TABLE
from softfloat.graph.tracing import Trace, rewritten
from softfloat.graph.values import Bit, Word, select


class Halves(NamedTuple):
    """The two halves of a word that has been split."""

    high: Word
    low: Word


def split(graph: Graph, bits: int) -> Graph:
    """Returns the graph with each word of that width split in two.

    No port or setting may have that width.
    """
    half = bits // 2

    def rule(recording: Trace, node: Node, args: list[Any]) -> Any:
        if node.bits == bits and node.op is Op.CONST:
            high = recording.constant(node.value >> half, half)
            return Halves(high, recording.constant(node.value, half))
        is_affected = node.bits == bits or any(isinstance(arg, Halves) for arg in args)
        return _split_node(node, args) if is_affected else None

    return rewritten(graph, rule, as_root=lambda value: getattr(value, "low", value))


def _split_node(node: Node, args: Sequence[Any]) -> Any:
    op, first = node.op, args[0]
    if op is Op.TRUNC:
        return first.low.resized(node.bits)
    if op in (Op.ZEXT, Op.SEXT):
        low = first.resized(node.bits // 2, op is Op.SEXT)
        return Halves(low.sign_mask() if op is Op.SEXT else low.constant(0), low)
    if op in (Op.SELECT, *BRANCHES):
        return Halves(*(first.apply(op, x, y) for x, y in zip(*args[1:], strict=True)))
    if op in (Op.AND, Op.OR, Op.XOR):
        return Halves(*(x.apply(op, y) for x, y in zip(*args, strict=True)))
    if op not in ON_HALVES:
        raise TypeError(f"{op} cannot take words of {2 * first.low.bits} bits on this target")
    return ON_HALVES[op](*args, **TABLE[op].options(node))


def _add(x: Halves, y: Halves) -> Halves:
    low = x.low + y.low
    return Halves(x.high + y.high + low.below(y.low).as_word(), low)


def _subtract(x: Halves, y: Halves) -> Halves:
    return Halves(x.high - y.high - x.low.below(y.low).as_word(), x.low - y.low)


def _multiply(x: Halves, y: Halves) -> Halves:
    high = x.low.multiply_high(y.low)
    for first, second in ((x, y), (y, x)):
        if first.high is first.low.sign_mask():  # it is 0 or -1
            high -= first.high & second.low
        else:
            high += first.high * second.low
    return Halves(high, x.low * y.low)


def _divide(x: Halves, y: Halves) -> Halves:
    """Divides with three divisions of halves, and no branch.

    A divisor that fills its high half is cut to its leading half, and the dividend halved. The
    quotient that this gives is right or one too large.
    """
    is_short, zero, one = y.high == 0, x.low.constant(0), x.low.constant(1)
    places = y.high.leading_zeros()
    divisor = select(is_short, y.low, _shift_left(y, Halves(zero, places)).high)
    dividend = select(is_short, x, _shift_right(Op.LSHR, x, Halves(zero, one)))
    high = dividend.high // divisor
    low = _short_quotient(Halves(dividend.high - high * divisor, dividend.low), divisor)
    estimate = low >> (low.bits - 1 - places)
    below = Halves(zero, estimate - (estimate != 0).as_word())
    is_right = _is_less(Op.ULT, _subtract(x, _multiply(below, y)), y)
    return select(is_short, Halves(high, low), Halves(zero, below.low + (~is_right).as_word()))


def _short_quotient(x: Halves, divisor: Word) -> Word:
    """Divides by a half that is above x's high half, by long division in two digits.

    Once the divisor's top bit is set, a digit's estimate is at most two too large.
    """
    places, digit_bits = divisor.leading_zeros(), divisor.bits // 2
    most, divisor = (1 << digit_bits) - 1, divisor << places
    remainder, low = _shift_left(x, Halves(places.constant(0), places))
    leading, quotient = divisor >> digit_bits, places.constant(0)
    for following in (low >> digit_bits, low & most):
        digit = (remainder // leading).apply(Op.UMIN, leading.constant(most))
        for _ in range(2):
            left = remainder - digit * leading
            is_over = ((left << digit_bits) | following).below(digit * (divisor & most))
            digit -= (is_over & ((left >> digit_bits) == 0)).as_word()
        remainder = ((remainder << digit_bits) | following) - digit * divisor
        quotient = (quotient << digit_bits) | digit
    return quotient


def _is_far(amount: Halves) -> Bit:
    """Tells whether a shift moves bits by a whole half or more."""
    return (amount.low & amount.low.bits) != 0


def _shift_left(x: Halves, amount: Halves) -> Halves:
    n = amount.low
    low = x.low << n
    is_far, far = _is_far(amount), Halves(low, n.constant(0))
    near = Halves((x.high << n) | ((x.low >> 1) >> ~n), low)
    return select(is_far, far, near)


def _shift_right(op: Op, x: Halves, amount: Halves) -> Halves:
    n, high = amount.low, x.high.apply(op, amount.low)
    filling = x.high.sign_mask() if op is Op.ASHR else n.constant(0)
    near = Halves(high, x.high.shifted_out(n) | (x.low >> n))
    return select(_is_far(amount), Halves(filling, high), near)


def _shift_right_jam(x: Halves, amount: Halves) -> Halves:
    n, (high, low) = amount.low, _shift_right(Op.LSHR, x, amount)
    lost = select(_is_far(amount), x.high.shifted_out(n) | x.low, x.low.shifted_out(n))
    return Halves(high, low | (lost != 0).as_word())


def _leading_zeros(x: Halves) -> Halves:
    deep = x.high == 0
    count = select(deep, x.low, x.high).leading_zeros() + select(deep, x.low.bits, 0)
    return Halves(count.constant(0), count)


def _lookup(index: Halves, value: int) -> Halves:
    half = index.low.bits
    table = entries(value, 2 * half)
    return Halves(index.low.lookup([entry >> half for entry in table]), index.low.lookup(table))


def _is_less(op: Op, x: Halves, y: Halves) -> Bit:
    less: Bit = x.high.apply(op, y.high) | ((x.high == y.high) & x.low.below(y.low))
    return less


# Nodes that are not here, and do not work on each half alike, are expanded first.
ON_HALVES: dict[Op, Callable[..., Any]] = {
    Op.ADD: _add,
    Op.SUB: _subtract,
    Op.MUL: _multiply,
    Op.UDIV: _divide,
    Op.SHL: _shift_left,
    Op.LSHR: partial(_shift_right, Op.LSHR),
    Op.ASHR: partial(_shift_right, Op.ASHR),
    Op.JAM: _shift_right_jam,
    Op.CLZ: _leading_zeros,
    Op.LOOKUP: _lookup,
    Op.EQ: lambda x, y: ((x.high ^ y.high) | (x.low ^ y.low)) == 0,
    Op.SLT: partial(_is_less, Op.SLT),
    Op.ULT: partial(_is_less, Op.ULT),
}
