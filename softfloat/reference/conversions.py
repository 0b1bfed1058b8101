"""Defines the plain and the saturating conversions between any two formats."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from typing import Any

from softfloat.reference.floats import round_to_integer, value
from softfloat.reference.results import Flagged, as_read, infinity, propagated, rounded
from softfloat.spec.formats import F16, Float, Format, Integer
from softfloat.spec.fpus import NO_FPU
from softfloat.spec.profiles import Fault, Flag, Rules

# The operands whose result is left to the device's plain cast: by the fault that leaves them, or
# under None if the operation itself does.
Undefined = dict[Fault | None, list[range]]


def convert(rules: Rules[Any, Any], x: int) -> Flagged:
    """Converts x. A number that an integer type cannot hold is invalid, and the FPU says what it
    gives.
    """
    return _to_integer(rules, x) if isinstance(rules.result, Integer) else _to_float(rules, x)


def convert_sat(rules: Rules[Any, Any], x: int) -> Flagged:
    """Converts x, and clamps it to the finite range. A NaN converts to the integer 0."""
    source, target = rules.operand, rules.result
    if isinstance(target, Integer):
        saturating = replace(rules.fpu, invalid_integers=NO_FPU.invalid_integers)
        return _to_integer(replace(rules, fpu=saturating), x)
    result, flags = _to_float(rules, x)
    if target.is_finite(result) or (isinstance(source, Float) and source.is_nan(x)):
        return result, flags
    return (result & target.sign_bit) | target.max_finite, (flags & Flag.OVERFLOW) | Flag.INEXACT


def undefined_casts(rules: Rules[Any, Any]) -> Undefined:
    """Returns the operands that do not fit the integer type, unless an FPU defines their result."""
    source = rules.operand
    if not isinstance(rules.result, Integer) or rules.fpu != NO_FPU:
        return {}

    def least_invalid(sign: int) -> int:
        def is_invalid(magnitude: int) -> bool:
            return bool(convert(rules, sign | magnitude)[1] & Flag.INVALID)

        return bisect_left(range(source.infinity), True, key=is_invalid)

    return {None: _from_up(source, least_invalid)}


def undefined_by_faults(rules: Rules[Any, Any]) -> Undefined:
    """Returns, for each fault, the operands that it makes libclc hand to an undefined cast."""
    found: Undefined = {}
    if Fault.CONVERT_NAN_UNDEFINED in rules:
        found[Fault.CONVERT_NAN_UNDEFINED] = _from_up(
            rules.operand, lambda _: rules.operand.least_nan
        )
    if bounds := undefined_bounds(rules):
        found[Fault.CONVERT_BOUND_UNDEFINED] = [range(bound, bound + 1) for bound in bounds]
    return found


def _from_up(fmt: Float, least: Callable[[int], int]) -> list[range]:
    """Returns, for each sign bit, the patterns whose magnitude is `least(sign)` or more."""
    return [range(sign | least(sign), sign + fmt.sign_bit) for sign in (0, fmt.sign_bit)]


def undefined_bounds(rules: Rules[Format, Format]) -> list[int]:
    """Returns the operands, NaNs apart, that libclc hands to a cast whose result is undefined."""
    source, target = rules.operand, rules.result
    if Fault.CONVERT_BOUND_UNDEFINED not in rules:
        return []
    assert isinstance(source, Float) and isinstance(target, Integer)
    width = target.max.bit_length()
    # In binary16, the bounds of the wide types are infinities.
    bounds = [source.power_of_two(width)] if width > source.precision else []
    if source is F16 and target.signed and target.bits > source.bits:
        bounds.append(infinity(source, negative=True))
    return bounds


def _to_integer(rules: Rules[Any, Integer], x: int) -> Flagged:
    source, target = rules.operand, rules.result
    for_nan, too_low, too_high = rules.fpu.invalid_patterns(target)
    if isinstance(source, Integer):
        number = Fraction(source.value(x))
    elif source.is_nan(x):
        return for_nan, Flag.INVALID
    elif source.is_infinite(x):
        return too_low if source.is_negative(x) else too_high, Flag.INVALID
    else:
        number = value(source, *as_read(rules, x))
    whole = round_to_integer(number, rules.rounding)
    if not target.min <= whole <= target.max:
        return too_low if whole < 0 else too_high, Flag.INVALID
    inexact = whole != number and rules.fpu.inexact_integers
    return whole & target.mask, Flag.INEXACT if inexact else 0


def _to_float(rules: Rules[Any, Float], x: int) -> Flagged:
    source, target = rules.operand, rules.result
    if isinstance(source, Integer):
        return rounded(rules, Fraction(source.value(x)))
    if nan := propagated(rules, x):
        return nan
    negative = source.is_negative(x)
    if source.is_infinite(x):
        return infinity(target, negative), 0 if target.has_infinity else Flag.INVALID
    return rounded(rules, value(source, *as_read(rules, x)), negative)
