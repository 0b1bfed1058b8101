"""The truncated remainder, and SPIR-V's floored one."""

from __future__ import annotations

import math
from dataclasses import replace

from softfloat.formats import Float
from softfloat.profiles import Fault, Rules
from softfloat.reference.floats import TWO, encode, exponent, flush, round_to_precision, value
from softfloat.reference.fma import fma


def fmod(rules: Rules[Float, Float], x: int, y: int) -> int:
    fmt = rules.operand
    if Fault.FMOD_SUBNORMAL_DIVISOR in rules and fmt.is_finite(x) and fmt.is_subnormal(y):
        return x & fmt.sign_bit
    if rules.ftz:
        y = flush(fmt, y)
    if (nan := nan_result(rules, x, y)) is not None:
        return nan

    result = x
    if fmt.is_finite(y):
        result = x & fmt.sign_bit | encode(fmt, abs(value(fmt, x)) % abs(value(fmt, y)))
    unflushed = Fault.FMOD_UNFLUSHED_DIVIDEND in rules and fmt.is_subnormal(x)
    return flush(fmt, result) if rules.ftz and not unflushed else result


def spirv_fmod(rules: Rules[Float, Float], x: int, y: int) -> int:
    """OpFMod as SPIRV-LLVM-Translator lowers it: y is added to a result of the other sign."""
    fmt = rules.operand
    rest = fmod(rules, x, y)
    is_zero = fmt.is_zero(flush(fmt, rest) if rules.ftz else rest)
    if fmt.is_negative(rest ^ y) and not is_zero and not fmt.is_nan(rest):
        return fma(replace(rules, faults=frozenset()), rest, fmt.one, y)
    return y & fmt.sign_bit | int(fmt.magnitude(rest))


def nan_result(rules: Rules[Float, Float], x: int, y: int) -> int | None:
    """The NaN that dividing x by y gives, if it gives one."""
    fmt = rules.operand
    if not fmt.is_finite(x) or fmt.is_zero(y):
        return fmt.quiet_nan
    if fmt.is_nan(y):
        return y if Fault.FMOD_NAN_DIVISOR in rules else fmt.quiet_nan
    if fmt.is_infinite(y):
        return None
    dividend, divisor = abs(value(fmt, x)), abs(value(fmt, y))
    if Fault.FMOD_SCALE_OVERFLOW in rules and dividend >= TWO**1023 and exponent(divisor) == -1043:
        return fmt.quiet_nan
    if Fault.FMOD_MAX_OVERFLOW in rules and divisor < dividend == value(fmt, fmt.max_finite):
        scale = exponent(divisor) - fmt.is_subnormal(y)
        step = divisor * TWO ** (53 * ((1023 - scale) // 53))
        times = math.floor(round_to_precision(dividend / step, fmt.precision))
        if step * times >= TWO**1024 - TWO**970:
            return fmt.quiet_nan
    return None
