"""Devices that flush subnormals. Some flush only their results, or only some operands."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import combinations

from softfloat.checker.suspects import Finding, Reach, Suspect, Trial
from softfloat.model.models import Model
from softfloat.spec.formats import Array, Float
from softfloat.tolerance.numbers import flushed, is_subnormal, is_tiny, same_number

FLUSHED, KEPT = "subnormal flushed", "subnormal kept"


def suspects(model: Model) -> Iterator[Suspect]:
    operation = model.operation
    other = toggled(model)
    if model.rules.ftz:
        # Any one kept subnormal is a fault, whatever becomes of the others.
        yield Suspect(
            KEPT,
            lambda trial: Finding({KEPT: trial.is_given_by([other])}),
            reach=Reach.SPECIAL,
            model=other,
        )
        return
    rival = None if other == model else other
    if isinstance(operation.operand, Float):
        for position in range(operation.arity):
            yield Suspect(
                FLUSHED, partial(_flushes_operand, position), reach=Reach.SPECIAL, model=rival
            )
    if isinstance(operation.result, Float):
        yield Suspect(FLUSHED, _flushes_result, reach=Reach.SPECIAL, model=rival)


def toggled(model: Model) -> Model:
    """The same on a device that flushes if this one does not, and the other way round."""
    rules = model.rules
    return Model.of(model.operation, model.profile, not rules.ftz, rules.rounding, rules.fpu.name)


def _flushes_operand(position: int, trial: Trial) -> Finding:
    cases = trial.subnormal_operands[position]
    fits = trial.among(cases, partial(_is_given_by_flushing, position))
    misses = trial.among(cases & ~fits, partial(_is_changed_by_flushing, position))
    return Finding({FLUSHED: fits}, misses)


def _is_given_by_flushing(position: int, trial: Trial) -> Array:
    others = [i for i, x in enumerate(trial.subnormal_operands) if i != position and x.any()]
    given = trial.nowhere()
    for count in range(len(others), -1, -1):
        for more in combinations(others, count):
            given |= trial.among(~given, partial(_is_given_with_zeros, {position, *more}))
    return given


def _is_given_with_zeros(positions: set[int], trial: Trial) -> Array:
    """A flush may give either zero, but it accounts for no mere change of sign."""
    fmt, results = trial.format, _with_zeros(positions, trial)
    zeroed = flushed(fmt, results)
    near = same_number(fmt, results, trial.got) | same_number(fmt, zeroed, trial.got)
    in_sign_alone = trial.wrong & same_number(fmt, trial.expected, trial.got)
    given: Array = near & (~in_sign_alone | (zeroed == trial.got))
    return given


def _is_changed_by_flushing(position: int, trial: Trial) -> Array:
    """A float must move by more than another rounding mode could move it back."""
    fmt, results = trial.format, _with_zeros({position}, trial)
    changed = ~same_number(fmt, results, trial.expected)
    return changed & (results - trial.expected + 1 > 2) if isinstance(fmt, Float) else changed


def _with_zeros(positions: set[int], trial: Trial) -> Array:
    fmt = trial.model.operation.operand
    operands = (flushed(fmt, x) if i in positions else x for i, x in enumerate(trial.operands))
    return trial.model(*operands)


def _flushes_result(trial: Trial) -> Finding:
    lost = trial.expected_is.tiny & trial.got_is.zero & ~trial.expected_is.zero
    subnormal = is_subnormal(trial.format, trial.expected)
    rounded_up = trial.among(lost & ~subnormal, lambda cases: is_tiny(cases.model, cases.operands))
    fits = (lost & subnormal) | rounded_up
    # A subnormal operand may be passed through untouched.
    return Finding({FLUSHED: fits}, subnormal & ~fits & ~trial.has_subnormal_operand)
