"""Describes the usual faults of fmod and the other remainders of a division."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import product

import numpy as np

from softfloat.checker.families.base import Family
from softfloat.checker.families.fma import unfused
from softfloat.checker.hypotheses import Algorithm, Fits, Hypothesis, Region, Sample
from softfloat.model.models import Model
from softfloat.spec.formats import F32, Array, Float, Format
from softfloat.spec.profiles import Fault
from softfloat.tolerance.cts.others import QUOTIENT_MASK
from softfloat.tolerance.numbers import model_of, same, through

INEXACT_QUOTIENT = "inexact quotient"
DIVIDEND_RETURNED = "subnormal dividend returned"
DIVISION_ERRORS = (1, -1, 2, -2, 3, -3)  # in ULPs: Vulkan and OpenCL allow 2.5
C_QUOTIENT_MASK = 0x7  # the bits of remquo's quotient that C asks for


class Remainders(Family):
    region = Region.ALL

    def hypotheses(self, model: Model) -> Iterator[Hypothesis]:
        if model.operation.function.quotient == "rte" and model.rules.operand.may_flush:
            yield Hypothesis(DIVIDEND_RETURNED, _returns_subnormal_dividend, region=Region.SPECIAL)
        yield Hypothesis(INEXACT_QUOTIENT, _has_inexact_quotient)

    def shows(self, fault: Fault, sample: Sample) -> Array | None:
        dividend, divisor = sample.subnormal_operands
        return {
            Fault.FMOD_SUBNORMAL_DIVISOR: divisor,
            Fault.FMOD_UNFLUSHED_DIVIDEND: dividend,
            Fault.REMQUO_FLUSHES_OPERANDS: sample.has_subnormal_operand,
        }.get(fault)

    def output_causes(
        self, model: Model, expected: Sequence[Array], got: Array
    ) -> dict[str, Array]:
        """Sorts out wrong quotients: C asks for fewer bits than OpenCL, and libclc gives more."""
        changed = got ^ expected[1]
        return {
            "quotient not 0 beside a NaN": model.rules.result.is_nan(expected[0]),
            "quotient has more than 7 bits": changed & QUOTIENT_MASK == 0,
            "quotient right only modulo 8": changed & C_QUOTIENT_MASK == 0,
        }

    def ties(self, model: Model) -> Callable[[Sample], Array] | None:
        return _is_other_side_of_tie if model.operation.function.quotient == "rte" else None


def _is_other_side_of_tie(sample: Sample) -> Array:
    """Marks the ties with the wrong sign. At a tie the remainder is half of y, with either sign."""
    fmt = sample.model.rules.operand
    size = fmt.magnitude(sample.expected)
    doubled = size + np.minimum(size, fmt.min_normal)
    is_tie = (doubled == fmt.magnitude(sample.operands[1])) & (doubled < fmt.infinity)
    other_side: Array = is_tie & (sample.got ^ sample.expected == fmt.sign_bit)
    return other_side


def _returns_subnormal_dividend(sample: Sample) -> Fits:
    """Tests whether a subnormal x comes back as it is, although it is more than half of y.

    A flushing device does that if it compares x as zero, but its compiler drops x - 0 and x * 1.
    """
    fmt, (x, y) = sample.model.rules.operand, sample.operands
    is_over_half = 2 * fmt.magnitude(x) > fmt.magnitude(y)
    is_returned = sample.subnormal_operands[0] & (sample.got == x)
    return Fits({DIVIDEND_RETURNED: sample.wrong & is_returned & is_over_half})


def _has_inexact_quotient(sample: Sample) -> Fits:
    """Tests whether the device computes x - y*n, with n from a rounded division.

    Devices differ in how they give the result its sign, so mostly the magnitudes are compared.
    """
    fmt, rounding = sample.model.rules.operand, sample.model.operation.function.quotient
    assert rounding
    algorithms = _algorithms(fmt, rounding)
    given = sample.is_given_by(algorithms, _same_size)
    only_negated = (sample.got ^ sample.expected == fmt.sign_bit) & ~fmt.is_zero(sample.got)

    def would_be_wrong(cases: Sample) -> Array:
        return ~_same_size(fmt, cases.results_of(algorithms[0]), cases.expected)

    misses = sample.among(~given & _is_ordinary(fmt, *sample.operands), would_be_wrong)
    with_that_sign = sample.among(
        only_negated & given, lambda cases: cases.is_given_by(algorithms[:2])
    )
    return Fits({INEXACT_QUOTIENT: (given & ~only_negated) | with_that_sign}, misses)


def _same_size(fmt: Format, x: Array, y: Array) -> Array:
    """Marks the pairs that are the same but for their signs."""
    unsigned = fmt.mask >> 1
    return same(fmt, x & unsigned, y & unsigned)


def _is_ordinary(fmt: Float, x: Array, y: Array) -> Array:
    """Marks the operands far from the ends of the range, where a device may have special cases."""
    least, most = fmt.power_of_two(-fmt.bias // 2), fmt.power_of_two(fmt.bias // 2)
    sizes = fmt.magnitude(x), fmt.magnitude(y)
    ordinary: Array = (np.minimum(*sizes) >= least) & (np.maximum(*sizes) < most)
    return ordinary


@cache
def _algorithms(fmt: Float, rounding: str) -> list[Algorithm]:
    """Returns the ways to compute a remainder from a quotient, the likeliest first."""
    algorithms: list[Algorithm] = [
        partial(from_quotient, fmt, rounding, error=error, fused=fused, flushes=flushes)
        for error, flushes, fused in product(
            (0, None, *DIVISION_ERRORS), {False, fmt.may_flush}, (False, True)
        )
    ]
    if fmt.bits < F32.bits:
        algorithms += [
            partial(through, F32, fmt, algorithm) for algorithm in _algorithms(F32, rounding)
        ]
    if rounding == "rtn":  # a device may add y to a truncated remainder
        truncated = _algorithms(fmt, "rtz")
        algorithms += truncated + [
            partial(_plus_divisor, fmt, algorithm) for algorithm in truncated
        ]
    return algorithms


def from_quotient(
    fmt: Float,
    rounding: str,
    x: Array,
    y: Array,
    error: int | None = 0,
    fused: bool = False,
    flushes: bool = False,
) -> Array:
    """Returns x - y*n, where n comes from a division that is `error` ULPs off.

    An `error` of None stands for a product with a reciprocal that may have been flushed.
    """
    fma = model_of(f"fma.{fmt}", ftz=flushes)
    quotient = model_of(f"div.{fmt}", ftz=flushes)(x, y)
    if error is None:
        quotient = np.where(fmt.magnitude(y) > fmt.power_of_two(fmt.bias - 1), 0, quotient)
    elif error:
        size = fmt.magnitude(quotient)
        has_room = (size > abs(error)) & (size < fmt.infinity - abs(error))
        quotient = np.where(has_room, quotient + (error & fmt.mask), quotient)
    times = model_of(f"rint.{fmt}", rounding)(quotient) ^ fmt.sign_bit
    return fma(times, y, x) if fused else unfused(fma, times, y, x)


def _plus_divisor(fmt: Float, algorithm: Algorithm, x: Array, y: Array) -> Array:
    return model_of(f"fma.{fmt}")(algorithm(x, y), np.full_like(y, fmt.one), y)
