"""Defines the fused multiply-add, with each of libclc's faults as a named condition."""

from __future__ import annotations

import math
from dataclasses import replace
from fractions import Fraction

from softfloat.reference.arithmetic import add, is_negative_zero_sum, mul
from softfloat.reference.floats import TWO, exponent, flush, lifted, round_to_precision, value
from softfloat.reference.results import Flagged, as_read, invalid, propagated, rounded
from softfloat.spec.formats import F32, Float
from softfloat.spec.profiles import Fault, Rules


def fma(rules: Rules[Float, Float], a: int, b: int, c: int) -> Flagged:
    fmt = rules.operand
    a, b, c = as_read(rules, a, b, c)
    if not all(map(fmt.is_finite, (a, b, c))):
        return _not_finite(rules, a, b, c)
    if Fault.FMA_FLUSHES_OPERANDS in rules:
        a, b, c = (flush(fmt, x) for x in (a, b, c))

    product, addend = value(fmt, a) * value(fmt, b), value(fmt, c)
    # With one term alone, libclc returns c or the device's own product.
    adds = product != 0 and addend != 0
    if adds and Fault.FMA_LIFTS_SUBNORMALS in rules:
        product, addend = lifted(fmt, a) * lifted(fmt, b), lifted(fmt, c)
    total = product + addend
    if Fault.FMA_NEAR_TIE in rules:
        total = _misrounded_near_tie(rules, product, addend)
    if Fault.FMA_VIA_F32 in rules:
        total = round_to_precision(total, F32.precision)
    if adds and Fault.FMA_FLUSHES_RESULT in rules:
        rules = replace(rules, ftz=True)
    return rounded(rules, total, _is_negative_zero(rules, fmt.is_negative(a ^ b), c))


def _not_finite(rules: Rules[Float, Float], a: int, b: int, c: int) -> Flagged:
    fmt, fpu = rules.operand, rules.fpu
    zero_times_infinity = {fmt.magnitude(a), fmt.magnitude(b)} == {0, fmt.infinity}
    if nan := propagated(rules, *((c, a, b) if fpu.addend_first else (a, b, c))):
        _, signalled = nan
        is_invalid = zero_times_infinity and fpu.invalid_with_nan_addend and not signalled
        return invalid(rules) if is_invalid else nan
    if zero_times_infinity:
        return invalid(rules)
    if fmt.is_finite(a) and fmt.is_finite(b):
        return c, 0
    return add(rules, mul(rules, a, b)[0], c)


def _is_negative_zero(rules: Rules[Float, Float], product_negative: bool, c: int) -> bool:
    fmt = rules.operand
    if fmt.is_zero(c) and Fault.FMA_ZERO_SIGN_OF_PRODUCT in rules:
        return product_negative
    if fmt.is_zero(c) and Fault.FMA_ZERO_SIGN_OF_ADDEND in rules:
        return bool(fmt.is_negative(c))
    return is_negative_zero_sum(rules, product_negative, fmt.is_negative(c))


def _misrounded_near_tie(
    rules: Rules[Float, Float], product: Fraction, addend: Fraction
) -> Fraction:
    """Returns the sum, or the next float away from zero where libclc misrounds it.

    That happens if the product pulls the sum just below a midpoint between two floats.
    """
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
