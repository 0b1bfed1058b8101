"""Tests whether a device flushes subnormals: all of them, only results, or only some operands."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import combinations

from softfloat.checker.hypotheses import Fits, Hypothesis, Region, Sample
from softfloat.model.models import Model
from softfloat.spec.formats import Array, Float
from softfloat.tolerance.numbers import flushed, is_subnormal, is_tiny, same_number

FLUSHED, KEPT = "subnormal flushed", "subnormal kept"


def hypotheses(model: Model) -> Iterator[Hypothesis]:
    """Yields the ways in which a device may treat subnormals otherwise than the model does."""
    operation = model.operation
    other = toggled(model)
    if model.rules.ftz:
        # Any one kept subnormal is a fault, whatever becomes of the others.
        yield Hypothesis(
            KEPT,
            lambda sample: Fits({KEPT: sample.is_given_by([other])}),
            region=Region.SPECIAL,
            model=other,
        )
        return
    candidate = None if other == model else other
    for position, fmt in enumerate(operation.signature.input_formats):
        if isinstance(fmt, Float):
            yield Hypothesis(
                FLUSHED, partial(_flushes_operand, position), region=Region.SPECIAL, model=candidate
            )
    if isinstance(operation.result, Float):
        yield Hypothesis(FLUSHED, _flushes_result, region=Region.SPECIAL, model=candidate)


def toggled(model: Model) -> Model:
    """Returns the model with flushing turned on if it is off, and off if it is on."""
    rules = model.rules
    return Model.of(model.operation, model.profile, not rules.ftz, rules.rounding, rules.fpu.name)


def _flushes_operand(position: int, sample: Sample) -> Fits:
    """Tests whether the device reads a subnormal operand at this position as zero."""
    cases = sample.subnormal_operands[position]
    fits = sample.among(cases, partial(_is_given_by_flushing, position))
    misses = sample.among(cases & ~fits, partial(_is_changed_by_flushing, position))
    return Fits({FLUSHED: fits}, misses)


def _is_given_by_flushing(position: int, sample: Sample) -> Array:
    """Marks the results that come from flushing this operand, alone or with any others."""
    others = [i for i, x in enumerate(sample.subnormal_operands) if i != position and x.any()]
    given = sample.nowhere()
    for count in range(len(others), -1, -1):
        for more in combinations(others, count):
            given |= sample.among(~given, partial(_is_given_with_zeros, {position, *more}))
    return given


def _is_given_with_zeros(positions: set[int], sample: Sample) -> Array:
    """Marks the results that come from flushing exactly the operands at these positions.

    A flush may give either zero, but it does not account for a mere change of sign.
    """
    fmt, results = sample.format, _with_zeros(positions, sample)
    zeroed = flushed(fmt, results)
    near = same_number(fmt, results, sample.got) | same_number(fmt, zeroed, sample.got)
    in_sign_alone = sample.wrong & same_number(fmt, sample.expected, sample.got)
    given: Array = near & (~in_sign_alone | (zeroed == sample.got))
    return given


def _is_changed_by_flushing(position: int, sample: Sample) -> Array:
    """Marks the results that flushing this operand moves further than another rounding could."""
    fmt, results = sample.format, _with_zeros({position}, sample)
    changed = ~same_number(fmt, results, sample.expected)
    return changed & (results - sample.expected + 1 > 2) if isinstance(fmt, Float) else changed


def _with_zeros(positions: set[int], sample: Sample) -> Array:
    """Returns the model's results with the operands at these positions flushed."""
    operands = list(sample.operands)
    for position in positions:
        operands[position] = flushed(sample.operand_formats[position], operands[position])
    return sample.model(*operands)


def _flushes_result(sample: Sample) -> Fits:
    """Tests whether the device gives zero for a result that is tiny before it is rounded."""
    lost = sample.expected_is.tiny & sample.got_is.zero & ~sample.expected_is.zero
    subnormal = is_subnormal(sample.format, sample.expected)
    rounded_up = sample.among(lost & ~subnormal, lambda cases: is_tiny(cases.model, cases.operands))
    fits = (lost & subnormal) | rounded_up
    # A subnormal operand may be passed through untouched.
    return Fits({FLUSHED: fits}, subnormal & ~fits & ~sample.has_subnormal_operand)
