"""Defines the functions that take a float apart, scale it, or step to its neighbour."""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction

from softfloat.reference.arithmetic import rint, sub
from softfloat.reference.comparisons import eq, le_quiet
from softfloat.reference.floats import TWO, encode, exponent, value
from softfloat.reference.results import Flagged, as_read, infinity, propagated, rounded
from softfloat.spec.formats import F64, I32, Float, Integer
from softfloat.spec.profiles import Flag, Rules

Split = tuple[int, int, int]  # two outputs, and the exception flags
FARTHEST_SCALE = 2 * F64.max_field  # takes any float far out of any format's range


def to_integral(rounding: str) -> Callable[[Rules[Float, Float], int], Flagged]:
    """Returns floor, ceil, trunc or round: rint in a fixed mode, which is never inexact."""

    def rounded_so(rules: Rules[Float, Float], x: int) -> Flagged:
        return rint(rules.for_integral(rounding), x)

    return rounded_so


def scaled(number: Fraction, n: Fraction | int) -> Fraction:
    """Returns number * 2**n or, if n is huge, a smaller number that every format rounds alike."""
    return number * TWO ** max(-FARTHEST_SCALE, min(int(n), FARTHEST_SCALE))


def ldexp(rules: Rules[Float, Float], x: int, n: int) -> Flagged:
    fmt = rules.operand
    (x,) = as_read(rules, x)
    if not fmt.is_finite(x):
        return propagated(rules, x) or (x, 0)
    return rounded(rules, scaled(value(fmt, x), I32.value(n)), fmt.is_negative(x))


def mantissa(number: Fraction) -> Fraction:
    """Returns the number scaled by a power of two, to a magnitude of at least 1/2 and below 1."""
    return number / TWO ** (exponent(number) + 1)


def frexp(rules: Rules[Float, Float], x: int) -> Split:
    fmt = rules.operand
    (x,) = as_read(rules, x)
    if fmt.is_zero(x) or not fmt.is_finite(x):
        pattern, flags = propagated(rules, x) or (x, 0)
        return pattern, 0, flags
    number = value(fmt, x)
    return encode(fmt, mantissa(number)), (exponent(number) + 1) & I32.mask, 0


def ilogb(rules: Rules[Float, Integer], x: int) -> Flagged:
    """Returns x's exponent. As in clang's header, FP_ILOGB0 is INT_MIN and FP_ILOGBNAN INT_MAX."""
    fmt = rules.operand
    (x,) = as_read(rules, x)
    if fmt.is_zero(x):
        return I32.min & I32.mask, Flag.INVALID
    if not fmt.is_finite(x):
        return I32.max, Flag.INVALID
    return exponent(value(fmt, x)) & I32.mask, 0


def logb(rules: Rules[Float, Float], x: int) -> Flagged:
    fmt = rules.operand
    (x,) = as_read(rules, x)
    if fmt.is_zero(x):
        return infinity(fmt, negative=True), Flag.INFINITE
    if not fmt.is_finite(x):
        return propagated(rules, x) or (fmt.infinity, 0)
    return encode(fmt, Fraction(exponent(value(fmt, x)))), 0


def modf(rules: Rules[Float, Float], x: int) -> Split:
    fmt = rules.operand
    (x,) = as_read(rules, x)
    whole, flags = to_integral("rtz")(rules, x)
    if fmt.is_nan(x):
        return whole, whole, flags
    part = Fraction(0) if fmt.is_infinite(x) else value(fmt, x) - math.trunc(value(fmt, x))
    return (x & fmt.sign_bit) | encode(fmt, part), whole, 0


def fract(rules: Rules[Float, Float], x: int) -> Split:
    """Returns x - floor(x), rounded but kept below 1, and floor(x)."""
    fmt = rules.operand
    (x,) = as_read(rules, x)
    whole, flags = to_integral("rtn")(rules, x)
    if fmt.is_nan(x):
        return whole, whole, flags
    if fmt.is_zero(x) or fmt.is_infinite(x):
        return x & fmt.sign_bit, whole, 0
    part, flags = sub(rules, x, whole)
    return fmt.one - 1 if part == fmt.one else part, whole, flags


def fdim(rules: Rules[Float, Float], x: int, y: int) -> Flagged:
    is_at_most, _ = le_quiet(rules, x, y)
    return (0, 0) if is_at_most else sub(rules, x, y)


def nextafter(rules: Rules[Float, Float], x: int, y: int) -> Flagged:
    """Returns x's neighbour on the side of y. A flushing device steps over the subnormals."""
    fmt = rules.operand
    x, y = as_read(rules, x, y)
    if nan := propagated(rules, x, y):
        return nan
    if eq(rules, x, y)[0]:
        return y, 0
    flushes = rules.ftz and fmt.may_flush
    if fmt.is_zero(x):
        result = (y & fmt.sign_bit) | (fmt.min_normal if flushes else 1)
    else:
        goes_up, _ = le_quiet(rules, x, y)
        grows = bool(goes_up) != fmt.is_negative(x)
        (result,) = as_read(rules, x + 1 if grows else x - 1)
    if fmt.is_infinite(result):
        return result, Flag.OVERFLOW | Flag.INEXACT
    return result, Flag.UNDERFLOW | Flag.INEXACT if fmt.magnitude(result) < fmt.min_normal else 0
