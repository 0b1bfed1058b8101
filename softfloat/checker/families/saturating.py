"""Describes the usual faults of integer results that are clamped to their type's range."""

from __future__ import annotations

from collections.abc import Iterator

from softfloat.checker.families.base import Family
from softfloat.checker.hypotheses import (
    Fits,
    Hypothesis,
    Kind,
    Region,
    Sample,
    computed,
    observed,
)
from softfloat.model.models import Model
from softfloat.spec.formats import INTEGERS, Array, Integer
from softfloat.tolerance.numbers import model_of

WRAPPED, WRONG_BOUND = "wrapped", "wrong saturation bound"


class Saturating(Family):
    def hypotheses(self, model: Model) -> Iterator[Hypothesis]:
        yield Hypothesis(WRAPPED, _wraps)
        yield observed(WRONG_BOUND, has_wrong_bound, Kind.SYMPTOM)


class Products(Saturating):
    def hypotheses(self, model: Model) -> Iterator[Hypothesis]:
        yield from super().hypotheses(model)
        add_sat = model_of(f"add_sat.{model.operation.result}")
        exact = model_of(str(model.operation))
        yield computed("product wrapped", lambda x, y, z: add_sat(x * y, z), Region.ALL)
        yield computed(
            "product saturated", lambda x, y, z: add_sat(exact(x, y, z * 0), z), Region.ALL
        )


def _wraps(sample: Sample) -> Fits:
    """Tests whether the device wraps round, where it should saturate."""
    operation = sample.model.operation
    numbers = (x.view(operation.operand.storage) for x in sample.operands)
    results = operation.function.formula(*numbers).astype(operation.result.bits_dtype)
    fits, misses = sample.fits_and_misses(results)
    return Fits({WRAPPED: fits}, misses)


def has_wrong_bound(sample: Sample) -> Array:
    """Marks the results that stop at the opposite bound, another type's, or short of their own."""
    fmt = sample.format
    assert isinstance(fmt, Integer)
    expected, got = sample.expected.view(fmt.storage), sample.got.view(fmt.storage)
    slack = max(1, fmt.max >> 10)  # as when the bound has been through a narrower float
    saturates = (expected == fmt.min) | (expected == fmt.max)
    found: Array = (got >= fmt.max - slack) & (expected > got)
    found |= (got <= fmt.min + (slack if fmt.signed else 1)) & (expected < got)
    for other in INTEGERS:
        if other.bits == fmt.bits:
            found |= saturates & (
                (sample.got == (other.min & fmt.mask)) | (sample.got == other.max)
            )
        if other.max < fmt.max:
            found |= (got == other.max) & (expected > got)
        if other.min > fmt.min:
            found |= (got == other.min) & (expected < got)
    return found
