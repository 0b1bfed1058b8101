"""Describes the usual faults of conversions from one type to another."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from softfloat.checker.families.base import DOUBLE_ROUNDING, RoundingFamily
from softfloat.checker.families.saturating import WRAPPED, WRONG_BOUND, Saturating, has_wrong_bound
from softfloat.checker.hypotheses import (
    Fits,
    Hypothesis,
    Kind,
    Region,
    Sample,
    computed,
    observed,
)
from softfloat.checker.numbers import Dyadic
from softfloat.model.models import Model
from softfloat.spec.formats import F64, FLOATS, Array, Float
from softfloat.tolerance.choices import is_up_to_fpu
from softfloat.tolerance.numbers import converted, model_of


class Conversions(RoundingFamily):
    def hypotheses(self, model: Model) -> Iterator[Hypothesis]:
        source, target = model.operation.operand, model.operation.result
        if isinstance(target, Float):
            for middle in FLOATS:
                if (
                    middle is not source
                    and middle.precision > target.precision
                    and not middle.holds(source)
                ):
                    yield computed(DOUBLE_ROUNDING, partial(_through, middle, model), Region.NEAR)
        elif not isinstance(source, Float):
            yield from Saturating().hypotheses(model)
        elif (conversion := model.operation.function.conversion) and not conversion.saturates:
            yield observed(
                "invalid conversion", lambda s: is_up_to_fpu(model, s.operands, s.expected)
            )
        else:
            yield Hypothesis(WRAPPED, _wraps)
            yield observed(
                WRONG_BOUND, lambda s: has_wrong_bound(s) & ~s.has_nan_operand, Kind.SYMPTOM
            )
            yield observed("NaN did not become zero", lambda s: s.has_nan_operand)


def _through(middle: Float, model: Model, x: Array) -> Array:
    """Returns the results of converting first to the format `middle`, and then to the target."""
    operation = model.operation
    rest = model_of(f"{operation.function.name}.{operation.result}.{middle}", model.rules.rounding)
    return rest(converted(middle, operation.operand, x))


def _wraps(sample: Sample) -> Fits:
    """Tests whether a float out of range wraps round, where it should saturate.

    A plain cast may go through an int, and give anything for a number that an int cannot hold.
    """
    source, target = sample.model.rules.operand, sample.model.rules.result
    expected = sample.expected.view(target.storage)
    if not ((expected == target.min) | (expected == target.max)).any():
        return Fits({})
    number = converted(F64, source, sample.operands[0])
    whole = model_of("rint.f64", sample.model.rules.rounding)(number)
    digits, exponent = Dyadic.of(F64, whole).reduced()
    results = (digits << exponent).astype(target.bits_dtype)
    fits = (results == sample.got) & ~F64.is_nan(number)
    is_sure = F64.magnitude(whole) < F64.power_of_two(max(31, target.bits))
    return Fits({WRAPPED: fits}, is_sure & ~fits & (results != sample.expected))
