"""Defines IEEE 754's basic arithmetic operations, and rounding to an integral value."""

from __future__ import annotations

import math
from fractions import Fraction

from softfloat.reference.floats import TWO, encode, exponent, round_to_integer, value, zero
from softfloat.reference.results import Flagged, as_read, infinity, invalid, propagated, rounded
from softfloat.spec.formats import Float
from softfloat.spec.profiles import Flag, Rules


def add(rules: Rules[Float, Float], x: int, y: int) -> Flagged:
    fmt = rules.operand
    x, y = as_read(rules, x, y)
    if nan := propagated(rules, x, y):
        return nan
    if fmt.is_infinite(x):
        return invalid(rules) if y == (x ^ fmt.sign_bit) else (x, 0)
    if fmt.is_infinite(y):
        return y, 0
    negative_zero = is_negative_zero_sum(rules, fmt.is_negative(x), fmt.is_negative(y))
    return rounded(rules, value(fmt, x) + value(fmt, y), negative_zero)


def is_negative_zero_sum(rules: Rules[Float, Float], x_negative: bool, y_negative: bool) -> bool:
    """Tells whether terms of these signs give -0 when their sum is exactly zero."""
    return x_negative if x_negative == y_negative else rules.rounding == "rtn"


def sub(rules: Rules[Float, Float], x: int, y: int) -> Flagged:
    return propagated(rules, x, y) or add(rules, x, y ^ rules.operand.sign_bit)


def mul(rules: Rules[Float, Float], x: int, y: int) -> Flagged:
    fmt = rules.operand
    x, y = as_read(rules, x, y)
    if nan := propagated(rules, x, y):
        return nan
    negative = fmt.is_negative(x ^ y)
    if fmt.is_infinite(x) or fmt.is_infinite(y):
        return invalid(rules) if fmt.is_zero(x) or fmt.is_zero(y) else (infinity(fmt, negative), 0)
    return rounded(rules, value(fmt, x) * value(fmt, y), negative)


def div(rules: Rules[Float, Float], x: int, y: int) -> Flagged:
    fmt = rules.operand
    x, y = as_read(rules, x, y)
    if nan := propagated(rules, x, y):
        return nan
    negative = fmt.is_negative(x ^ y)
    if fmt.is_infinite(x):
        return invalid(rules) if fmt.is_infinite(y) else (infinity(fmt, negative), 0)
    if fmt.is_infinite(y):
        return zero(fmt, negative), 0
    if fmt.is_zero(y):
        return invalid(rules) if fmt.is_zero(x) else (infinity(fmt, negative), Flag.INFINITE)
    return rounded(rules, value(fmt, x) / value(fmt, y), negative)


def sqrt(rules: Rules[Float, Float], x: int) -> Flagged:
    fmt = rules.operand
    (x,) = as_read(rules, x)
    if nan := propagated(rules, x):
        return nan
    if fmt.is_zero(x) or x == fmt.infinity:
        return x, 0
    if fmt.is_negative(x):
        return invalid(rules)
    return rounded(rules, square_root(value(fmt, x), 2 * fmt.precision))


def square_root(number: Fraction, bits: int = 200) -> Fraction:
    """Returns the root if it has at most that many bits, or else a number that rounds alike."""
    unit = TWO ** (exponent(number) // 2 - bits)
    root = math.isqrt(math.floor(number / unit**2)) * unit
    return root if root * root == number else root + unit / 2


def rint(rules: Rules[Float, Float], x: int) -> Flagged:
    fmt = rules.operand
    (x,) = as_read(rules, x)
    if not fmt.is_finite(x):
        return propagated(rules, x) or (x, 0)
    whole = round_to_integer(value(fmt, x), rules.rounding)
    result = (x & fmt.sign_bit) | encode(fmt, Fraction(whole))
    return result, Flag.INEXACT if result != x and rules.fpu.inexact_integers else 0
