"""Describes the usual faults of the maths library's inexact functions, such as exp and sin."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from softfloat.checker.families.arithmetic import NOT_CORRECTLY_ROUNDED
from softfloat.checker.families.base import Family
from softfloat.checker.hypotheses import Hypothesis, Kind, Sample, observed
from softfloat.checker.numbers import Classes
from softfloat.model.models import Model
from softfloat.model.operations import Operation
from softfloat.spec.formats import Array, Float
from softfloat.tolerance.numbers import as_floats, model_of, same, steps_between, values

COARSE, CANCELLATION = "coarse approximation", "cancellation"
REDUCTION, SPECIAL_CASE = "argument reduction", "special case mishandled"

_PERIODIC = ("sin", "cos", "tan", "sincos", "sinpi", "cospi", "tanpi")
# These have no zero at which terms of size one could cancel.
_NEVER_CANCELLING = ("exp", "exp2", "exp10", "cosh", "cbrt", "rsqrt", "hypot", "tgamma")
_POWERS = ("pow", "pown", "powr", "rootn")
_CONFUSED = (("exp", "exp2", "exp10"), ("log", "log2", "log10"), ("pow", "powr"))


class Library(Family):
    """A device approximates these functions, so most causes describe the size of the error."""

    def siblings(self, operation: Operation) -> list[Operation]:
        """Returns none. `hypotheses` tries the few likely ones, and only on gross errors."""
        return []

    def numbers(self, operation: Operation, patterns: Sequence[int]) -> Sequence[float]:
        """Returns the operands as floats, since infinities and the signs of zeros matter here."""
        return as_floats(operation, patterns)

    def hypotheses(self, model: Model) -> Iterator[Hypothesis]:
        name = model.operation.function.name
        yield observed(NOT_CORRECTLY_ROUNDED, _is_close)
        for other in next((group for group in _CONFUSED if name in group), ()):
            if other != name:
                test = partial(_computes_instead, f"{other}.{model.operation.operand}")
                yield observed(f"computes {other} instead", test, Kind.SYMPTOM)
        yield observed(SPECIAL_CASE, _has_special_operand)
        if name in _PERIODIC:
            yield observed(REDUCTION, _fits_a_nearby_angle, Kind.SYMPTOM)
        if name not in (*_NEVER_CANCELLING, *_POWERS):
            yield observed(CANCELLATION, _has_small_absolute_error, Kind.SYMPTOM)
        yield observed(COARSE, _has_half_its_bits)


def _is_within(steps: int, sample: Sample, results: Array) -> Array:
    """Marks the device's finite results that are at most so many steps from finite `results`."""
    fmt = sample.model.rules.result
    is_near = steps_between(fmt, results, sample.got) <= steps
    within: Array = is_near & sample.got_is.finite & fmt.is_finite(results)
    return within


def _few_steps(fmt: Float) -> int:
    """Returns the most ULPs that OpenCL allows any function of the library."""
    return 16 if fmt.bits > 16 else 4


def _is_close(sample: Sample) -> Array:
    """Marks the results that are only a few ULPs off."""
    return _is_within(_few_steps(sample.model.rules.result), sample, sample.expected)


def _is_far(sample: Sample) -> Array:
    """Marks the wrong results that are more than a few ULPs off."""
    far: Array = sample.wrong & ~_is_close(sample)
    return far


def _has_half_its_bits(sample: Sample) -> Array:
    """Marks the results that are far off, but have at least half of the significand right."""
    steps = 2 << (sample.model.rules.result.precision // 2)
    return _is_within(steps, sample, sample.expected) & _is_far(sample) & ~sample.got_is.zero


def _has_special_operand(sample: Sample) -> Array:
    """Marks the results that are far off where an operand is zero, infinite or a NaN."""
    classes = map(Classes.of, sample.operand_formats, sample.operands)
    special: Array = np.any([x.zero | ~x.finite for x in classes], axis=0)
    return special & _is_far(sample)


def _computes_instead(word: str, sample: Sample) -> Array:
    """Marks the results that are far off, but close to those of another operation."""

    def is_its_result(far: Sample) -> Array:
        fmt, results = far.model.rules.result, model_of(word)(*far.operands)
        return same(fmt, results, far.got) | _is_within(_few_steps(fmt), far, results)

    is_out_of_range = sample.got_is.zero | sample.got_is.infinite  # as many functions' results are
    return sample.among(_is_far(sample) & ~is_out_of_range, is_its_result)


def _rounding_error_of_one(fmt: Float) -> float:
    """Returns what a few roundings of a number near one can come to."""
    return 2.0 ** (3 - fmt.precision)


def _fits_a_nearby_angle(sample: Sample) -> Array:
    """Marks the results that are far off, but right for an angle that is a few ULPs away.

    That is the error of subtracting whole turns with too few bits of pi. Where a few ULPs of the
    angle come to a radian, any result fits.
    """
    fmt, name = sample.model.rules.result, sample.model.operation.function.name

    def fits(far: Sample) -> Array:
        x, expected, got = (values(fmt, v) for v in (far.operands[0], far.expected, far.got))
        angle = np.abs(x) * (np.pi if name.endswith("pi") else 1)
        shift = angle * _rounding_error_of_one(fmt)
        slope = 1 + np.abs(expected * got) if name.startswith("tan") else 1
        is_nearby = (np.abs(got - expected) <= slope * shift) | (shift >= 1)
        found: Array = np.isfinite(x) & (angle >= 1) & is_nearby
        return found

    return sample.among(_is_far(sample), fits)


def _has_small_absolute_error(sample: Sample) -> Array:
    """Marks the small results that are far off, but only by the rounding error of a number near 1.

    `exp(x) - 1` in place of `expm1(x)` gives such results.
    """
    fmt, name = sample.model.rules.result, sample.model.operation.function.name

    def fits(far: Sample) -> Array:
        error = np.abs(values(fmt, far.got) - values(fmt, far.expected))
        is_reduced = fmt.magnitude(far.operands[0]) >= fmt.one if name in _PERIODIC else False
        found: Array = (error <= _rounding_error_of_one(fmt)) & np.logical_not(is_reduced)
        return found

    return sample.among(_is_far(sample) & ~sample.is_special, fits)
