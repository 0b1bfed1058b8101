"""Fused multiply-add."""

from __future__ import annotations

import math
from fractions import Fraction

from softfloat.formats import F32, Float
from softfloat.profiles import Fault, Flag, Rules
from softfloat.reference.floats import (
    TWO,
    encode,
    exponent,
    flush,
    is_signalling,
    is_tiny,
    lifted,
    round_to_precision,
    value,
    zero,
)


def fma(rules: Rules[Float, Float], a: int, b: int, c: int) -> int:
    fmt = rules.operand
    if rules.ftz:
        a, b, c = (flush(fmt, x) for x in (a, b, c))
    if not all(map(fmt.is_finite, (a, b, c))):
        return _not_finite(fmt, a, b, c)
    if Fault.FMA_FLUSHES_OPERANDS in rules:
        a, b, c = (flush(fmt, x) for x in (a, b, c))

    product, addend = value(fmt, a) * value(fmt, b), value(fmt, c)
    # With one term alone, libclc returns c or the device's own product.
    adds = product != 0 and addend != 0
    if adds and Fault.FMA_LIFTS_SUBNORMALS in rules:
        product, addend = lifted(fmt, a) * lifted(fmt, b), lifted(fmt, c)
    total = product + addend
    if total == 0:
        return _zero_sum(rules, fmt.is_negative(a ^ b), c)
    if Fault.FMA_NEAR_TIE in rules:
        total = _misrounded_near_tie(rules, product, addend)
    if Fault.FMA_VIA_F32 in rules:
        total = round_to_precision(total, F32.precision)
    flushes = rules.ftz or (Fault.FMA_FLUSHES_RESULT in rules and adds)
    if flushes and is_tiny(fmt, total, rules.rounding):
        return zero(fmt, total < 0)
    return encode(fmt, total, rules.rounding)


def fma_flags(rules: Rules[Float, Float], a: int, b: int, c: int) -> int:
    fmt = rules.operand
    if not all(map(fmt.is_finite, (a, b, c))):
        # Infinity times zero is invalid even if a quiet NaN is then added.
        addend = 0 if fmt.is_nan(c) else c
        makes_nan = not (fmt.is_nan(a) or fmt.is_nan(b)) and fmt.is_nan(fma(rules, a, b, addend))
        return Flag.INVALID if makes_nan or any(is_signalling(fmt, x) for x in (a, b, c)) else 0

    total = value(fmt, a) * value(fmt, b) + value(fmt, c)
    if abs(round_to_precision(total, fmt.precision, rules.rounding)) > value(fmt, fmt.max_finite):
        return Flag.OVERFLOW | Flag.INEXACT
    if value(fmt, fma(rules, a, b, c)) == total:
        return 0
    return Flag.UNDERFLOW | Flag.INEXACT if is_tiny(fmt, total, rules.rounding) else Flag.INEXACT


def _not_finite(fmt: Float, a: int, b: int, c: int) -> int:
    if any(map(fmt.is_nan, (a, b, c))):
        return fmt.quiet_nan
    if fmt.is_finite(a) and fmt.is_finite(b):
        return c
    product = zero(fmt, fmt.is_negative(a ^ b)) | fmt.infinity
    invalid = fmt.is_zero(a) or fmt.is_zero(b) or c == product ^ fmt.sign_bit
    return fmt.quiet_nan if invalid else product


def _zero_sum(rules: Rules[Float, Float], product_negative: bool, c: int) -> int:
    fmt = rules.operand
    if fmt.is_zero(c) and Fault.FMA_ZERO_SIGN_OF_PRODUCT in rules:
        return zero(fmt, product_negative)
    if fmt.is_zero(c) and Fault.FMA_ZERO_SIGN_OF_ADDEND in rules:
        return c
    signs_agree = product_negative == fmt.is_negative(c)
    return zero(fmt, product_negative if signs_agree else rules.rounding == "rtn")


def _misrounded_near_tie(
    rules: Rules[Float, Float], product: Fraction, addend: Fraction
) -> Fraction:
    """The sum, or its neighbour above if the product pulls it just below a midpoint."""
    fmt, total = rules.operand, product + addend
    ulp = TWO ** (exponent(total) - fmt.fraction_bits)
    if Fault.FMA_FLUSHES_RESULT not in rules:
        ulp = max(ulp, value(fmt, 1))
    # After deep cancellation even a representable sum is that near a midpoint, but is left alone.
    if total % ulp == 0 or product * addend >= 0 or abs(addend) <= abs(product):
        return total
    midpoint = (math.floor(abs(total) / ulp) + Fraction(1, 2)) * ulp
    if 0 < midpoint - abs(total) < TWO ** (exponent(addend) - 60):
        return (midpoint + ulp / 2) * (-1 if total < 0 else 1)
    return total
