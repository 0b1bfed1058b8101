"""Conversions between any two formats, plain and saturating."""

from __future__ import annotations

from dataclasses import replace
from fractions import Fraction
from typing import Any

from softfloat.formats import F16, Float, Format, Integer
from softfloat.fpus import NO_FPU
from softfloat.profiles import Fault, Flag, Rules
from softfloat.reference.floats import round_to_integer, value
from softfloat.reference.results import Flagged, as_read, infinity, propagated, rounded


def convert(rules: Rules[Any, Any], x: int) -> Flagged:
    """A number that an integer type cannot hold is invalid, and gives what the FPU says."""
    return _to_integer(rules, x) if isinstance(rules.result, Integer) else _to_float(rules, x)


def convert_sat(rules: Rules[Any, Any], x: int) -> Flagged:
    """What is out of range gives the nearest finite value. To an integer, a NaN gives 0."""
    source, target = rules.operand, rules.result
    if isinstance(target, Integer):
        saturating = replace(rules.fpu, invalid_integers=NO_FPU.invalid_integers)
        return _to_integer(replace(rules, fpu=saturating), x)
    result, flags = _to_float(rules, x)
    if target.is_finite(result) or (isinstance(source, Float) and source.is_nan(x)):
        return result, flags
    return result & target.sign_bit | target.max_finite, flags & Flag.OVERFLOW | Flag.INEXACT


def undefined_bounds(rules: Rules[Format, Format]) -> list[int]:
    """The operands, NaNs apart, that libclc hands to a cast whose result is undefined."""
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
