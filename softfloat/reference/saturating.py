"""Saturating integer arithmetic and conversions."""

from __future__ import annotations

from softfloat.formats import F16, Float, Format, Integer
from softfloat.profiles import Fault, Rules
from softfloat.reference.floats import flush, round_to_integer, value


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


def convert_sat(rules: Rules[Float | Integer, Integer], x: int) -> int:
    source, target = rules.operand, rules.result
    if isinstance(source, Integer):
        return _clamp(target, source.value(x))
    if source.is_nan(x):
        return 0
    if source.is_infinite(x):
        return _clamp(target, target.min if source.is_negative(x) else target.max)
    number = value(source, flush(source, x) if rules.ftz else x)
    return _clamp(target, round_to_integer(number, rules.rounding))


def undefined_bounds(rules: Rules[Format, Format]) -> list[int]:
    """The operands, NaNs apart, that libclc hands to a cast whose result is undefined."""
    source, target = rules.operand, rules.result
    if Fault.CONVERT_BOUND_UNDEFINED not in rules:
        return []
    assert isinstance(source, Float) and isinstance(target, Integer)
    width = target.max.bit_length()
    # In binary16, the bounds of the wide types are infinities.
    above = [source.power_of_two(width)] if width > source.precision else []
    below = source is F16 and target.signed and target.bits > source.bits
    return above + [source.sign_bit | source.infinity] * below


def _clamp(fmt: Integer, number: int) -> int:
    return min(max(number, fmt.min), fmt.max) & fmt.mask
