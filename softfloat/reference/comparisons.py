"""Defines comparisons, which give 0 or 1, and the lesser and the greater of two numbers."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from softfloat.reference.results import Flagged, as_read, propagated, signals
from softfloat.spec.formats import Float
from softfloat.spec.profiles import Flag, Rules

Comparison = Callable[[Rules[Float, Any], int, int], Flagged]


def _rank(fmt: Float, pattern: int) -> int:
    """Returns an integer that sorts as the number does. The two zeros get the same one."""
    return int(-fmt.magnitude(pattern) if fmt.is_negative(pattern) else pattern)


def _comparison(holds: Callable[[int, int], bool], signalling: bool) -> Comparison:
    def compare(rules: Rules[Float, Any], x: int, y: int) -> Flagged:
        fmt = rules.operand
        x, y = as_read(rules, x, y)
        if fmt.is_nan(x) or fmt.is_nan(y):
            return 0, Flag.INVALID if signalling else signals(fmt, x, y)
        return int(holds(_rank(fmt, x), _rank(fmt, y))), 0

    return compare


eq = _comparison(operator.eq, signalling=False)
lt = _comparison(operator.lt, signalling=True)
le = _comparison(operator.le, signalling=True)
eq_signaling = _comparison(operator.eq, signalling=True)
lt_quiet = _comparison(operator.lt, signalling=False)
le_quiet = _comparison(operator.le, signalling=False)


def fmin(rules: Rules[Float, Float], x: int, y: int) -> Flagged:
    return _extreme(rules, min, x, y)


def fmax(rules: Rules[Float, Float], x: int, y: int) -> Flagged:
    return _extreme(rules, max, x, y)


def _extreme(rules: Rules[Float, Float], choose: Callable[..., int], *operands: int) -> Flagged:
    """Returns IEEE 754's minimumNumber or maximumNumber. A NaN is ignored, and -0 is below +0."""
    fmt, flags = rules.operand, signals(rules.operand, *operands)
    numbers = [x for x in as_read(rules, *operands) if not fmt.is_nan(x)]
    nan = propagated(rules, *operands)
    if nan and (not numbers or (flags and rules.fpu.minimum_signals)):
        return nan
    return choose(numbers, key=lambda x: (_rank(fmt, x), not fmt.is_negative(x))), flags
