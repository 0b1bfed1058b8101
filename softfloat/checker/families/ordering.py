"""Comparisons, and the lesser and the greater of two numbers."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from softfloat.checker.families.base import Family
from softfloat.checker.suspects import Finding, Suspect, Trial, observed
from softfloat.model.models import Model
from softfloat.spec.formats import Array, Float

AS_INTEGERS = "compared as integers"


class Ordering(Family):
    def suspects(self, model: Model) -> Iterator[Suspect]:
        fmt = model.rules.operand
        yield Suspect(AS_INTEGERS, _compares_bits)
        yield observed("NaN operand mishandled", lambda t: _has_nan(fmt, t.operands))
        yield observed("zeros told apart", lambda t: fmt.is_zero(t.operands[0] | t.operands[1]))

    def is_up_to_fpu(self, model: Model, operands: Sequence[Array], expected: Array) -> Array:
        return _has_nan(model.rules.operand, operands)


def _has_nan(fmt: Float, operands: Sequence[Array]) -> Array:
    found: Array = fmt.is_nan(operands[0]) | fmt.is_nan(operands[1])
    return found


def _compares_bits(trial: Trial) -> Finding:
    """Which puts negative numbers in the wrong order. It may well see to NaNs and zeros."""
    fmt, formula = trial.model.rules.operand, trial.model.operation.function.formula
    x, y = (v.view(f"i{v.itemsize}") for v in trial.operands)
    if isinstance(trial.format, Float):
        formula = np.minimum if formula(0, 1) == 0 else np.maximum
    fits, misses = trial.held_against(formula(x, y).view(trial.got.dtype))
    is_plain = ~_has_nan(fmt, trial.operands) & ~fmt.is_zero(trial.operands[0] | trial.operands[1])
    return Finding({AS_INTEGERS: fits & is_plain}, misses & is_plain)
