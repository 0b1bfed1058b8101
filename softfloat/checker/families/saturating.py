"""Integer results that are clamped to their type's range."""

from __future__ import annotations

from collections.abc import Iterator

from softfloat.checker.families.base import Family
from softfloat.checker.suspects import Finding, Kind, Reach, Suspect, Trial, computed, observed
from softfloat.model.models import Model
from softfloat.spec.formats import INTEGERS, Array, Integer
from softfloat.tolerance.numbers import model_of

WRAPPED, WRONG_BOUND = "wrapped", "wrong saturation bound"


class Saturating(Family):
    def suspects(self, model: Model) -> Iterator[Suspect]:
        yield Suspect(WRAPPED, _wraps)
        yield observed(WRONG_BOUND, has_wrong_bound, Kind.SYMPTOM)


class Products(Saturating):
    def suspects(self, model: Model) -> Iterator[Suspect]:
        yield from super().suspects(model)
        add_sat = model_of(f"add_sat.{model.operation.result}")
        exact = model_of(str(model.operation))
        yield computed("product wrapped", lambda x, y, z: add_sat(x * y, z), Reach.ALL)
        yield computed(
            "product saturated", lambda x, y, z: add_sat(exact(x, y, z * 0), z), Reach.ALL
        )


def _wraps(trial: Trial) -> Finding:
    operation = trial.model.operation
    numbers = (x.view(operation.operand.storage) for x in trial.operands)
    results = operation.function.formula(*numbers).astype(operation.result.bits_dtype)
    fits, misses = trial.held_against(results)
    return Finding({WRAPPED: fits}, misses)


def has_wrong_bound(trial: Trial) -> Array:
    """The result stops at the opposite bound, at another type's, or just short of its own."""
    fmt = trial.format
    assert isinstance(fmt, Integer)
    expected, got = trial.expected.view(fmt.storage), trial.got.view(fmt.storage)
    slack = max(1, fmt.max >> 10)  # as when the bound has been through a narrower float
    saturates = (expected == fmt.min) | (expected == fmt.max)
    found: Array = (got >= fmt.max - slack) & (expected > got)
    found |= (got <= fmt.min + (slack if fmt.signed else 1)) & (expected < got)
    for other in INTEGERS:
        if other.bits == fmt.bits:
            found |= saturates & ((trial.got == other.min & fmt.mask) | (trial.got == other.max))
        if other.max < fmt.max:
            found |= (got == other.max) & (expected > got)
        if other.min > fmt.min:
            found |= (got == other.min) & (expected < got)
    return found
