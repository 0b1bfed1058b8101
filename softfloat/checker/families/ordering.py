"""Comparisons, and the lesser and the greater of two numbers."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from softfloat.checker.families.base import Family
from softfloat.checker.suspects import Finding, Suspect, Trial, observed
from softfloat.model.models import Model
from softfloat.spec.formats import Array, Float
from softfloat.tolerance import cts
from softfloat.tolerance.numbers import flushed, is_subnormal

AS_INTEGERS = "compared as integers"


class Ordering(Family):
    def suspects(self, model: Model) -> Iterator[Suspect]:
        fmt = model.rules.operand
        yield Suspect(AS_INTEGERS, _compares_bits)
        yield observed("NaN operand mishandled", lambda t: _has_nan(fmt, t.operands))
        yield observed("zeros told apart", lambda t: fmt.is_zero(t.operands[0] | t.operands[1]))

    def allows(self, model: Model, operands: Sequence[Array], got: Array) -> Array | None:
        """minNum and maxNum may give either of two zeros, and a NaN for a signalling one."""
        fmt = model.operation.result
        if not isinstance(fmt, Float):
            return None
        x, y = (flushed(fmt, v) if model.rules.ftz else v for v in operands)
        signals = [fmt.is_nan(v) & (fmt.magnitude(v) < fmt.quiet_nan) for v in (x, y)]
        allowed: Array = fmt.is_zero(x | y) & ((got == x) | (got == y))
        allowed |= (signals[0] | signals[1]) & (fmt.magnitude(got) >= fmt.quiet_nan)
        return allowed

    def is_up_to_fpu(self, model: Model, operands: Sequence[Array], expected: Array) -> Array:
        return _has_nan(model.rules.operand, operands)

    def cts_test(self, exact: Model) -> cts.Test:
        return (cts.MathTest if isinstance(exact.operation.result, Float) else _Test)(exact)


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


class _Test(cts.MathTest):
    """It flushes all the subnormal operands of a comparison, or none."""

    def is_close(self, reading: cts.Reading, got: Array) -> Array:
        close = super().is_close(reading, got)
        return close & ~is_subnormal(self.format, reading.operands[1]) if reading.zeroed else close
