"""Describes the usual faults of comparisons, and of the minimum and maximum of two numbers."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from softfloat.checker.families.base import Family
from softfloat.checker.hypotheses import Fits, Hypothesis, Sample, observed
from softfloat.model.models import Model
from softfloat.spec.formats import Float

AS_INTEGERS = "compared as integers"


class Ordering(Family):
    def hypotheses(self, model: Model) -> Iterator[Hypothesis]:
        fmt = model.rules.operand
        yield Hypothesis(AS_INTEGERS, _compares_bits)
        yield observed("NaN operand mishandled", lambda s: s.has_nan_operand)
        yield observed("zeros told apart", lambda s: fmt.is_zero(s.operands[0] | s.operands[1]))


def _compares_bits(sample: Sample) -> Fits:
    """Tests whether the device compares floats as integers, which misorders negative numbers.

    Such a device may well treat NaNs and zeros apart, so those cases are left out.
    """
    fmt, formula = sample.model.rules.operand, sample.model.operation.function.formula
    x, y = (v.view(f"i{v.itemsize}") for v in sample.operands)
    if isinstance(sample.format, Float):
        formula = np.minimum if formula(0, 1) == 0 else np.maximum
    fits, misses = sample.fits_and_misses(formula(x, y).view(sample.got.dtype))
    is_plain = ~sample.has_nan_operand & ~fmt.is_zero(sample.operands[0] | sample.operands[1])
    return Fits({AS_INTEGERS: fits & is_plain}, misses & is_plain)
