"""The IEEE 754 remainder."""

from __future__ import annotations

from fractions import Fraction

from softfloat.formats import Float
from softfloat.profiles import Fault, Flag, Rules
from softfloat.reference.floats import encode, flush, is_signalling, lifted, value
from softfloat.reference.fmod import nan_result


def remainder(rules: Rules[Float, Float], x: int, y: int) -> int:
    fmt = rules.operand
    if Fault.FMOD_SUBNORMAL_DIVISOR in rules and fmt.is_finite(x) and fmt.is_subnormal(y):
        rest = _nearest_rest(abs(lifted(fmt, x)), abs(lifted(fmt, y)))
        return (x ^ encode(fmt, rest * 2**fmt.precision)) & fmt.sign_bit
    unflushed = Fault.REMAINDER_UNFLUSHED in rules
    if rules.ftz:
        x, y = x if unflushed else flush(fmt, x), flush(fmt, y)
    if (nan := nan_result(rules, x, y)) is not None:
        return nan
    if fmt.is_infinite(y) or (unflushed and rules.ftz and fmt.is_subnormal(x)):
        return x
    rest = _nearest_rest(abs(value(fmt, x)), abs(value(fmt, y)))
    result = x & fmt.sign_bit ^ encode(fmt, rest)
    # Release 23 scales the result with integers if |x| > |y|, and else leaves it to the device.
    flushes = rules.ftz
    if fmt.magnitude(x) > fmt.magnitude(y):
        flushes = Fault.REMAINDER_FLUSHES_RESULT in rules or (rules.ftz and not unflushed)
    return flush(fmt, result) if flushes else result


def remainder_flags(rules: Rules[Float, Float], x: int, y: int) -> int:
    fmt = rules.operand
    makes_nan = not (fmt.is_nan(x) or fmt.is_nan(y)) and fmt.is_nan(remainder(rules, x, y))
    return Flag.INVALID if makes_nan or is_signalling(fmt, x) or is_signalling(fmt, y) else 0


def _nearest_rest(x: Fraction, y: Fraction) -> Fraction:
    return x - round(x / y) * y
