"""Converts between floats' bit patterns and exact values."""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction

from softfloat.spec.formats import Float

TWO = Fraction(2)
_TO_INTEGER: dict[str, Callable[[Fraction], int]] = {
    "rte": round,
    "rtz": math.trunc,
    "rtp": math.ceil,
    "rtn": math.floor,
}


def value(fmt: Float, pattern: int) -> Fraction:
    """Returns the value of a finite bit pattern."""
    field, fraction = divmod(fmt.magnitude(pattern), fmt.min_normal)
    significand = fraction + fmt.min_normal if field else fraction
    size: Fraction = significand * TWO ** (max(field, 1) - fmt.bias - fmt.fraction_bits)
    return -size if fmt.is_negative(pattern) else size


def lifted(fmt: Float, pattern: int) -> Fraction:
    """Returns the value, with a zero or a subnormal misread as having a leading one."""
    is_normal = fmt.magnitude(pattern) >= fmt.min_normal
    return value(fmt, pattern) if is_normal else value(fmt, pattern | fmt.min_normal) / 2


def exponent(number: Fraction) -> int:
    """Returns floor(log2 |number|)."""
    guess = number.numerator.bit_length() - number.denominator.bit_length()
    return guess if abs(number) >= TWO**guess else guess - 1


def round_to_integer(number: Fraction, rounding: str) -> int:
    if rounding == "rna":
        return math.trunc(number + Fraction(-1 if number < 0 else 1, 2))
    if rounding == "rto":
        return int(number) if number.denominator == 1 else math.floor(number) | 1
    return _TO_INTEGER[rounding](number)


def round_to_precision(number: Fraction, precision: int, rounding: str = "rte") -> Fraction:
    """Rounds the number to that many significant bits, with an unbounded exponent."""
    ulp = TWO ** (exponent(number) - precision + 1)
    return round_to_integer(number / ulp, rounding) * ulp


def is_tiny(fmt: Float, number: Fraction, rounding: str = "rte") -> bool:
    """Tells whether the number is below the normal range after rounding to the precision."""
    return abs(round_to_precision(number, fmt.precision, rounding)) < value(fmt, fmt.min_normal)


def zero(fmt: Float, negative: bool) -> int:
    """Returns the pattern of +0 or -0."""
    return fmt.sign_bit if negative else 0


def encode(fmt: Float, number: Fraction, rounding: str = "rte") -> int:
    """Returns the pattern of the number, rounded once as IEEE 754 does. An exact zero is +0."""
    if number == 0:
        return 0
    field = max(exponent(number) + fmt.bias, 1)
    ulp = TWO ** (field - fmt.bias - fmt.fraction_bits)
    magnitude = (field - 1) * fmt.min_normal + abs(round_to_integer(number / ulp, rounding))
    toward_zero = rounding in ("rtz", "rto", "rtp" if number < 0 else "rtn")
    return zero(fmt, number < 0) | min(magnitude, fmt.max_finite if toward_zero else fmt.infinity)


def flush(fmt: Float, pattern: int) -> int:
    """Returns the pattern, with a subnormal replaced by the zero of its sign."""
    return pattern & fmt.sign_bit if fmt.is_subnormal(pattern) else pattern


def is_signalling(fmt: Float, pattern: int) -> bool:
    return bool(fmt.infinity < fmt.magnitude(pattern) < fmt.quiet_nan)
