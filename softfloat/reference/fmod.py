"""Defines C's fmod, which truncates the quotient, and SPIR-V's OpFMod, which floors it."""

from __future__ import annotations

import math

from softfloat.reference.arithmetic import add
from softfloat.reference.floats import TWO, encode, exponent, flush, round_to_precision, value
from softfloat.reference.results import Flagged, as_read, invalid, propagated
from softfloat.spec.formats import Float
from softfloat.spec.profiles import Fault, Rules


def fmod(rules: Rules[Float, Float], x: int, y: int) -> Flagged:
    fmt = rules.operand
    if Fault.FMOD_SUBNORMAL_DIVISOR in rules and fmt.is_finite(x) and fmt.is_subnormal(y):
        return x & fmt.sign_bit, 0
    (y,) = as_read(rules, y)
    if nan := nan_result(rules, x, y):
        return nan

    result = x
    if fmt.is_finite(y):
        result = (x & fmt.sign_bit) | encode(fmt, abs(value(fmt, x)) % abs(value(fmt, y)))
    unflushed = Fault.FMOD_UNFLUSHED_DIVIDEND in rules and fmt.is_subnormal(x)
    return flush(fmt, result) if rules.ftz and not unflushed else result, 0


def spirv_fmod(rules: Rules[Float, Float], x: int, y: int) -> int:
    """Returns OpFMod as SPIRV-LLVM-Translator lowers it: fmod, plus y if their signs differ."""
    fmt = rules.operand
    rest, _ = fmod(rules, x, y)
    is_zero = fmt.is_zero(*as_read(rules, rest))
    if fmt.is_negative(rest ^ y) and not is_zero and not fmt.is_nan(rest):
        return add(rules, rest, y)[0]
    return (y & fmt.sign_bit) | int(fmt.magnitude(rest))


def nan_result(rules: Rules[Float, Float], x: int, y: int) -> Flagged | None:
    """Returns the NaN that a remainder of x by y gives, or None if it gives a number."""
    fmt = rules.operand
    if Fault.FMOD_NAN_DIVISOR in rules and fmt.is_finite(x) and fmt.is_nan(y):
        return y, 0
    if nan := propagated(rules, x, y):
        return nan
    if fmt.is_infinite(x) or fmt.is_zero(y):
        return invalid(rules)
    if fmt.is_infinite(y):
        return None
    dividend, divisor = abs(value(fmt, x)), abs(value(fmt, y))
    if Fault.FMOD_SCALE_OVERFLOW in rules and dividend >= TWO**1023 and exponent(divisor) == -1043:
        return invalid(rules)
    if Fault.FMOD_MAX_OVERFLOW in rules and divisor < dividend == value(fmt, fmt.max_finite):
        scale = exponent(divisor) - fmt.is_subnormal(y)
        step = divisor * TWO ** (53 * ((1023 - scale) // 53))
        times = math.floor(round_to_precision(dividend / step, fmt.precision))
        if step * times >= TWO**1024 - TWO**970:
            return invalid(rules)
    return None
