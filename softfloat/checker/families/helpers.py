"""Describes the usual faults of ldexp, and of the functions that take a number apart."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction
from functools import partial

import numpy as np

from softfloat.checker.families.base import DOUBLE_ROUNDING, RoundingFamily
from softfloat.checker.hypotheses import Hypothesis, Region, Sample, computed, observed
from softfloat.checker.numbers import Dyadic
from softfloat.model.models import Model
from softfloat.model.operations import Operation
from softfloat.reference.helpers import FARTHEST_SCALE
from softfloat.spec.formats import I32, Array, Float
from softfloat.tolerance.numbers import model_of


class Helpers(RoundingFamily):
    region = Region.ALL

    def hypotheses(self, model: Model) -> Iterator[Hypothesis]:
        match model.operation.function.name:
            case "ldexp":
                yield computed("multiplied by 2^n", partial(_times_power, model), Region.ALL)
                yield observed(DOUBLE_ROUNDING, _is_scaled_in_two_steps)
                yield observed("huge exponent mishandled", _has_huge_exponent)
            case "fract":
                yield observed("not kept below 1", lambda s: s.got == model.rules.result.one)
            case "ilogb" | "logb":
                yield computed("subnormal not normalized", partial(_by_field, model), Region.ALL)

    def estimate(self, operation: Operation, *operands: Fraction) -> Fraction | None:
        return super().value(operation, *operands)

    def value(self, operation: Operation, *operands: Fraction) -> Fraction | None:
        """Returns None for ldexp with a huge n, whose formula only rounds as the value does."""
        is_huge = operation.function.second_operand and abs(operands[1]) > FARTHEST_SCALE
        return None if is_huge else self.estimate(operation, *operands)

    def exact_value(self, model: Model, *operands: Dyadic) -> Dyadic:
        x, *scale = operands
        # fract only adds a whole number to x, which leaves the lowest set bit where it is.
        return x._replace(exponent=x.exponent + scale[0].digits) if scale else x


def _times_power(model: Model, x: Array, n: Array) -> Array:
    """Returns x times 2**n, where that power may itself overflow or underflow."""
    fmt = model.rules.operand
    power = model(np.full_like(x, fmt.one), n)
    return model_of(f"mul.{fmt}", model.rules.rounding)(x, power)


def _is_scaled_in_two_steps(sample: Sample) -> Array:
    """Marks the tiny results that come from rounding to a larger subnormal, and scaling that."""
    model = sample.model

    def stopping_short(places: int, x: Array, n: Array) -> Array:
        return model(model(x, n + places), np.full_like(n, -places & I32.mask))

    ways = [partial(stopping_short, places) for places in range(1, model.rules.result.precision)]
    cases = sample.wrong & sample.is_adjacent & sample.expected_is.tiny
    return sample.among(cases, lambda tiny: tiny.is_given_by(ways))


def _has_huge_exponent(sample: Sample) -> Array:
    """Marks the cases of ldexp whose n takes every number out of the range."""
    fmt = sample.model.rules.operand
    huge: Array = abs(sample.operands[1].view(I32.storage).astype(np.int64)) > 2 * fmt.max_field
    return huge


def _by_field(model: Model, x: Array) -> Array:
    """Returns logb or ilogb as if a subnormal's exponent were its exponent field less the bias."""
    fmt: Float = model.rules.operand
    return model(np.where(fmt.is_subnormal(x), fmt.min_normal >> 1, x))
