"""Defines the IEEE 754 remainder, alone and with the low bits of its quotient."""

from __future__ import annotations

from fractions import Fraction

from softfloat.reference.floats import encode, flush, lifted, value
from softfloat.reference.fmod import nan_result
from softfloat.reference.results import Flagged, as_read
from softfloat.spec.formats import I32, Float
from softfloat.spec.profiles import Fault, Rules

QUOTIENT_BITS = 7  # as OpenCL asks; C promises only 3


def remainder(rules: Rules[Float, Float], x: int, y: int) -> Flagged:
    fmt = rules.operand
    if Fault.FMOD_SUBNORMAL_DIVISOR in rules and fmt.is_finite(x) and fmt.is_subnormal(y):
        rest = _nearest_rest(abs(lifted(fmt, x)), abs(lifted(fmt, y)))
        return (x ^ encode(fmt, rest * 2**fmt.precision)) & fmt.sign_bit, 0
    result, _, flags = remquo(rules, x, y)
    return result, flags


def remquo(rules: Rules[Float, Float], x: int, y: int) -> tuple[int, int, int]:
    """Returns the remainder, the quotient and the flags.

    The quotient is an i32 with the low bits of the true one and the sign of x/y. It is 0 if the
    operation is invalid.
    """
    fmt, dividend = rules.operand, x
    x, y = as_read(rules, x, y)
    if Fault.REMQUO_FLUSHES_OPERANDS in rules:
        x, y = flush(fmt, x), flush(fmt, y)
    if nan := nan_result(rules, x, y):
        # With so large a y, libclc has the whole quotient before its product overflows.
        is_known = fmt.is_finite(x) and fmt.power_of_two(971) <= fmt.magnitude(y) < fmt.infinity
        return nan[0], _quotient(fmt, x, y) if is_known else 0, nan[1]
    unflushed = rules.ftz and Fault.REMAINDER_UNFLUSHED in rules
    if fmt.is_infinite(y) or fmt.is_zero(x):
        return dividend if unflushed else x, 0, 0

    result = (x & fmt.sign_bit) ^ encode(fmt, _nearest_rest(abs(value(fmt, x)), abs(value(fmt, y))))
    # Release 23 scales the result with integers if |x| > |y|, and else leaves it to the device.
    flushes = rules.ftz
    if fmt.magnitude(x) > fmt.magnitude(y):
        flushes = Fault.REMAINDER_FLUSHES_RESULT in rules or (rules.ftz and not unflushed)
    return flush(fmt, result) if flushes else result, _quotient(fmt, x, y), 0


def _quotient(fmt: Float, x: int, y: int) -> int:
    low_bits: int = abs(round(value(fmt, x) / value(fmt, y))) % 2**QUOTIENT_BITS
    return (-low_bits if fmt.is_negative(x ^ y) else low_bits) & I32.mask


def _nearest_rest(x: Fraction, y: Fraction) -> Fraction:
    return x - round(x / y) * y
