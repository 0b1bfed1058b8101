"""Defines saturating integer arithmetic."""

from __future__ import annotations

from softfloat.spec.formats import Integer
from softfloat.spec.profiles import Fault, Rules


def add_sat(rules: Rules[Integer, Integer], x: int, y: int) -> int:
    fmt = rules.operand
    return _clamp(fmt, fmt.value(x) + fmt.value(y))


def sub_sat(rules: Rules[Integer, Integer], x: int, y: int) -> int:
    fmt = rules.operand
    if Fault.SUB_SAT_ZERO_MINUS_MIN in rules and (x, fmt.value(y)) == (0, fmt.min):
        return y
    return _clamp(fmt, fmt.value(x) - fmt.value(y))


def mad_sat(rules: Rules[Integer, Integer], x: int, y: int, z: int) -> int:
    fmt = rules.operand
    x, y, z = map(fmt.value, (x, y, z))
    product = x * y
    total = product + z
    departures = (
        (Fault.MAD_SAT_ZERO_TIMES_NEGATIVE, product == 0 and min(x, y) < 0, fmt.min),
        (Fault.MAD_SAT_SUM_WRAPS, fmt.min < product < fmt.max, total),
        (Fault.MAD_SAT_PRODUCT_MIN, product == fmt.min, fmt.min),
        (Fault.MAD_SAT_JUST_BELOW_MIN, product < fmt.min and total == fmt.min - 1, fmt.max),
        (Fault.MAD_SAT_MAX_PLUS_MIN, product == fmt.max and z == fmt.min, fmt.max),
    )
    for fault, applies, result in departures:
        if applies and fault in rules:
            return result & fmt.mask
    return _clamp(fmt, total)


def _clamp(fmt: Integer, number: int) -> int:
    return min(max(number, fmt.min), fmt.max) & fmt.mask
