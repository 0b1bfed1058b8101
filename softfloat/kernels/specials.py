"""Computes the results that are not rounded numbers: zeros and NaNs."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from operator import or_
from typing import Any

from softfloat.graph import Bit, Word, branch, select
from softfloat.kernels.floats import Fields
from softfloat.kernels.rounding import Result
from softfloat.spec.formats import Float
from softfloat.spec.profiles import Flag, Rules


def zero_sum(rules: Rules[Any, Any], first_sign: Word, second_sign: Word) -> Word:
    """Returns the zero that an exact sum gives. Unlike signs give +0, or -0 if rounding down."""
    unlike = first_sign.setting(-(rules.rounding == "rtn"))
    return (first_sign & second_sign) | ((first_sign ^ second_sign) & unlike)


def any_signalling(operands: Sequence[Fields]) -> Bit:
    return reduce(or_, (x.is_signalling for x in operands))


def any_nan(operands: Sequence[Fields]) -> Bit:
    return reduce(or_, (x.is_nan for x in operands))


def nan(rules: Rules[Any, Any], *operands: Fields) -> Result:
    """Returns the NaN that an operation gives when an operand is a NaN or it is invalid."""
    word, fpu = operands[0].pattern, rules.fpu
    default = chosen = word.setting(fpu.default_nan(rules.result))
    for x in reversed(operands):
        chosen = select(x.is_nan, _quieted(rules, x), chosen)
    for x in reversed(operands) if len(operands) > 1 else ():
        goes_first = x.is_signalling & word.switch(fpu.signalling_first)
        chosen = select(goes_first, _quieted(rules, x), chosen)
    invalid = any_signalling(operands) | ~any_nan(operands)
    pattern = branch(word.switch(fpu.propagates), chosen, default)
    return Result(pattern, select(invalid, Flag.INVALID, 0))


def _quieted(rules: Rules[Any, Any], x: Fields) -> Word:
    """Returns the NaN x, made quiet, in the result's format."""
    source: Float = x.format
    target: Float = rules.result
    if source is target:
        return x.pattern | target.quiet_nan
    fraction, more = x.fraction, target.precision - source.precision
    empty_nan = x.sign_in(target) | target.quiet_nan
    payload = (fraction << max(more, 0)) >> max(-more, 0)
    return empty_nan | payload
