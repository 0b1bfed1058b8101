"""Describes the usual faults of addition, multiplication, division and the square root."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction
from functools import partial

import numpy as np

from softfloat.checker.families.base import Family, RoundingFamily, rounding_mistakes
from softfloat.checker.hypotheses import Hypothesis, Region, Sample, computed, observed
from softfloat.checker.numbers import Dyadic
from softfloat.model.models import Model
from softfloat.model.operations import Operation
from softfloat.spec.formats import Array
from softfloat.tolerance.numbers import model_of

NOT_CORRECTLY_ROUNDED = "not correctly rounded"
APPROXIMATE_ULPS = 4  # the most that OpenCL allows a division or a square root


class _Operator(RoundingFamily):
    def hypotheses(self, model: Model) -> Iterator[Hypothesis]:
        return rounding_mistakes(model)


class Addition(_Operator):
    def exact_value(self, model: Model, *operands: Dyadic) -> Dyadic:
        x, y = operands
        sign = int(model.operation.function.formula(2, 1)) - 2  # -1 for sub and fdim
        return x.plus(y._replace(digits=sign * y.digits))


class Multiplication(_Operator):
    def exact_value(self, model: Model, *operands: Dyadic) -> Dyadic:
        return operands[0].times(operands[1])


class Quotient(_Operator):
    def hypotheses(self, model: Model) -> Iterator[Hypothesis]:
        yield from super().hypotheses(model)
        yield computed("multiplied by the reciprocal", partial(_by_reciprocal, model), Region.ALL)
        yield _APPROXIMATE

    def exact_value(self, model: Model, *operands: Dyadic) -> Dyadic:
        x, y = (operand.reduced() for operand in operands)
        digits, rest = np.divmod(x.digits, y.digits)
        return Dyadic(digits * (rest == 0), x.exponent - y.exponent)


class Root(Family):
    def hypotheses(self, model: Model) -> Iterator[Hypothesis]:
        yield from rounding_mistakes(model, np.sqrt)
        yield _APPROXIMATE

    def estimate(self, operation: Operation, *operands: Fraction) -> Fraction | None:
        return super().value(operation, *operands) if operands[0] >= 0 else None

    def value(self, operation: Operation, *operands: Fraction) -> Fraction | None:
        root = self.estimate(operation, *operands)
        return root if root is not None and root**2 == operands[0] else None


def _by_reciprocal(model: Model, x: Array, y: Array) -> Array:
    """Returns x times the rounded reciprocal of y."""
    fmt, rounding = model.rules.operand, model.rules.rounding
    reciprocal = model_of(f"div.{fmt}", rounding)(np.full_like(y, fmt.one), y)
    return model_of(f"mul.{fmt}", rounding)(x, reciprocal)


def _is_approximate(sample: Sample) -> Array:
    """Marks the finite results that are within a few ULPs of a nonzero expected one."""
    close = sample.got - sample.expected + APPROXIMATE_ULPS <= 2 * APPROXIMATE_ULPS
    found: Array = (
        close & sample.got_is.finite & sample.expected_is.finite & ~sample.expected_is.zero
    )
    return found


_APPROXIMATE = observed(NOT_CORRECTLY_ROUNDED, _is_approximate)
