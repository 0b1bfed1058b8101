"""Holds the steps that every float operation shares: reading operands, and making a result."""

from __future__ import annotations

from fractions import Fraction
from typing import Any

from softfloat.reference.floats import (
    encode,
    flush,
    is_signalling,
    is_tiny,
    round_to_precision,
    value,
    zero,
)
from softfloat.spec.formats import Float
from softfloat.spec.profiles import Flag, Rules

Flagged = tuple[int, int]  # a bit pattern, and the exception flags


def as_read(rules: Rules[Float, Any], *operands: int) -> list[int]:
    """Returns the operands, with subnormals flushed if the device flushes them."""
    fmt = rules.operand
    return [flush(fmt, x) if rules.ftz and fmt.may_flush else x for x in operands]


def rounded(rules: Rules[Any, Float], number: Fraction, negative_zero: bool = False) -> Flagged:
    """Rounds an exact result, and returns its pattern and its exception flags.

    `negative_zero` gives the sign of an exact zero.
    """
    fmt, rounding = rules.result, rules.rounding
    if number == 0:
        return zero(fmt, negative_zero), 0
    tiny = is_tiny(fmt, number, "rtz" if rules.fpu.tiny_before_rounding else rounding)
    if tiny and rules.ftz and fmt.may_flush:
        return zero(fmt, number < 0), Flag.UNDERFLOW | Flag.INEXACT
    pattern = encode(fmt, number, rounding)
    if abs(round_to_precision(number, fmt.precision, rounding)) > value(fmt, fmt.max_finite):
        return pattern, Flag.OVERFLOW | Flag.INEXACT
    if value(fmt, pattern) == number:
        return pattern, 0
    return pattern, Flag.UNDERFLOW | Flag.INEXACT if tiny else Flag.INEXACT


def infinity(fmt: Float, negative: bool) -> int:
    return zero(fmt, negative) | fmt.infinity


def invalid(rules: Rules[Any, Float]) -> Flagged:
    """Returns the result and the flags of an invalid operation."""
    return rules.fpu.default_nan(rules.result), Flag.INVALID


def signals(fmt: Float, *operands: int) -> int:
    """Returns the invalid flag if some operand is a signalling NaN, and otherwise no flags."""
    return Flag.INVALID if any(is_signalling(fmt, x) for x in operands) else 0


def propagated(rules: Rules[Float, Float], *operands: int) -> Flagged | None:
    """Returns the result and the flags if some operand is a NaN, and otherwise None."""
    source, target, fpu = rules.operand, rules.result, rules.fpu
    nans = [x for x in operands if source.is_nan(x)]
    if not nans:
        return None
    flags = signals(source, *nans)
    if not fpu.propagates:
        return fpu.default_nan(target), flags
    if fpu.signalling_first and flags:
        nans = [x for x in nans if is_signalling(source, x)]
    fraction = nans[0] % source.min_normal
    payload = (fraction << target.precision) >> source.precision
    return zero(target, source.is_negative(nans[0])) | target.quiet_nan | payload, flags
