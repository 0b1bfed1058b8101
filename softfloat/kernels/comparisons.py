"""Computes comparisons, which give 0 or 1, and the lesser and the greater of two numbers."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from softfloat.graph import Word, branch, select
from softfloat.kernels.floats import Fields, as_read
from softfloat.kernels.rounding import Result, unflagged
from softfloat.kernels.specials import any_nan, any_signalling, nan
from softfloat.spec.formats import Float
from softfloat.spec.profiles import Flag, Rules


def _comparison(less: bool, equal: bool, signalling: bool) -> Callable[..., Result]:
    def compare(rules: Rules[Float, Any], *patterns: Word) -> Result:
        x, y = as_read(rules, *patterns)
        first, second = (v.magnitude.negated_if(_negative_mask(v)) for v in (x, y))
        holds = select(first < second, first.setting(less), 0)
        holds |= select(first == second, first.setting(equal), 0)
        unordered = any_nan([x, y])
        invalid = any_signalling([x, y]) | (unordered & first.switch(signalling))
        return Result(select(unordered, 0, holds), select(invalid, Flag.INVALID, 0))

    return compare


eq = _comparison(less=False, equal=True, signalling=False)
lt = _comparison(less=True, equal=False, signalling=True)
le = _comparison(less=True, equal=True, signalling=True)
eq_signaling = _comparison(less=False, equal=True, signalling=True)
lt_quiet = _comparison(less=True, equal=False, signalling=False)
le_quiet = _comparison(less=True, equal=True, signalling=False)


def fmin(rules: Rules[Float, Float], *patterns: Word) -> Result:
    return _extreme(rules, False, *as_read(rules, *patterns))


def fmax(rules: Rules[Float, Float], *patterns: Word) -> Result:
    return _extreme(rules, True, *as_read(rules, *patterns))


def _extreme(rules: Rules[Float, Float], greater: bool, x: Fields, y: Fields) -> Result:
    first, second = (v.magnitude ^ _negative_mask(v) for v in (x, y))  # -0 ranks below +0
    chosen = select((first < second) ^ first.switch(greater), x.pattern, y.pattern)
    made = nan(rules, x, y)
    signals = any_signalling([x, y]) & first.switch(rules.fpu.minimum_signals)
    number = select(x.is_nan, y.pattern, x.pattern)
    beside_nan = made._replace(
        pattern=select((x.is_nan & y.is_nan) | signals, made.pattern, number)
    )
    return branch(any_nan([x, y]), beside_nan, unflagged(chosen))


def _negative_mask(x: Fields) -> Word:
    return select(x.sign == 0, 0, -1)
