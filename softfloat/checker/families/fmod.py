"""The remainders of a division."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import product

import numpy as np

from softfloat.checker.families.base import Family
from softfloat.checker.families.fma import unfused
from softfloat.checker.suspects import Finding, Reach, Suspect, Trial, Way
from softfloat.model.models import Model
from softfloat.spec.formats import F32, Array, Float, Format
from softfloat.spec.profiles import Fault
from softfloat.tolerance.cts.others import QUOTIENT_MASK
from softfloat.tolerance.numbers import converted, model_of, same

INEXACT_QUOTIENT = "inexact quotient"
DIVISION_ERRORS = (1, -1, 2, -2, 3, -3)  # in ULPs: Vulkan and OpenCL allow 2.5
C_QUOTIENT_MASK = 0x7


class Remainders(Family):
    def reach(self, model: Model) -> Reach:
        return Reach.ALL

    def suspects(self, model: Model) -> Iterator[Suspect]:
        yield Suspect(INEXACT_QUOTIENT, _has_inexact_quotient)

    def shows(self, fault: Fault, trial: Trial) -> Array | None:
        dividend, divisor = trial.subnormal_operands
        return {
            Fault.FMOD_SUBNORMAL_DIVISOR: divisor,
            Fault.FMOD_UNFLUSHED_DIVIDEND: dividend,
            Fault.REMQUO_FLUSHES_OPERANDS: trial.has_subnormal_operand,
        }.get(fault)

    def output_causes(
        self, model: Model, expected: Sequence[Array], got: Array
    ) -> dict[str, Array]:
        """C asks less of the quotient than OpenCL does, and OpenCL less than libclc gives."""
        changed = got ^ expected[1]
        return {
            "quotient not 0 beside a NaN": model.rules.result.is_nan(expected[0]),
            "quotient has more than 7 bits": changed & QUOTIENT_MASK == 0,
            "quotient right only modulo 8": changed & C_QUOTIENT_MASK == 0,
        }

    def ties(self, model: Model) -> Callable[[Trial], Array] | None:
        return _is_other_side_of_tie if model.operation.function.quotient == "rte" else None


def _is_other_side_of_tie(trial: Trial) -> Array:
    """At a tie the remainder is half of y, with either sign."""
    fmt = trial.model.rules.operand
    size = fmt.magnitude(trial.expected)
    doubled = size + np.minimum(size, fmt.min_normal)
    is_tie = (doubled == fmt.magnitude(trial.operands[1])) & (doubled < fmt.infinity)
    other_side: Array = is_tie & (trial.got ^ trial.expected == fmt.sign_bit)
    return other_side


def _has_inexact_quotient(trial: Trial) -> Finding:
    """x - y*n, with n from a division. Devices differ in how they give the result its sign."""
    fmt, rounding = trial.model.rules.operand, trial.model.operation.function.quotient
    assert rounding
    ways = _ways(fmt, rounding)
    given = trial.is_given_by(ways, _same_size)
    only_negated = (trial.got ^ trial.expected == fmt.sign_bit) & ~fmt.is_zero(trial.got)

    def would_be_wrong(cases: Trial) -> Array:
        return ~_same_size(fmt, cases.results_of(ways[0]), cases.expected)

    misses = trial.among(~given & _is_ordinary(fmt, *trial.operands), would_be_wrong)
    with_that_sign = trial.among(only_negated & given, lambda cases: cases.is_given_by(ways[:2]))
    return Finding({INEXACT_QUOTIENT: (given & ~only_negated) | with_that_sign}, misses)


def _same_size(fmt: Format, x: Array, y: Array) -> Array:
    return same(fmt, x & fmt.mask >> 1, y & fmt.mask >> 1)


def _is_ordinary(fmt: Float, x: Array, y: Array) -> Array:
    """Away from the ends of the range, where a device may have special cases."""
    least, most = fmt.power_of_two(-fmt.bias // 2), fmt.power_of_two(fmt.bias // 2)
    sizes = fmt.magnitude(x), fmt.magnitude(y)
    ordinary: Array = (np.minimum(*sizes) >= least) & (np.maximum(*sizes) < most)
    return ordinary


@cache
def _ways(fmt: Float, rounding: str) -> list[Way]:
    ways: list[Way] = [
        partial(from_quotient, fmt, rounding, error=error, fused=fused, flushes=flushes)
        for error, flushes, fused in product(
            (0, None, *DIVISION_ERRORS), {False, fmt.may_flush}, (False, True)
        )
    ]
    if fmt.bits < F32.bits:
        ways += [partial(_in_binary32, fmt, way) for way in _ways(F32, rounding)]
    if rounding == "rtn":  # a device may add y to a truncated remainder
        truncated = _ways(fmt, "rtz")
        ways += truncated + [partial(_plus_divisor, fmt, way) for way in truncated]
    return ways


def from_quotient(
    fmt: Float,
    rounding: str,
    x: Array,
    y: Array,
    error: int | None = 0,
    fused: bool = False,
    flushes: bool = False,
) -> Array:
    """With a division that is `error` ULPs off. None is a product with a flushed reciprocal."""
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


def _in_binary32(fmt: Float, way: Way, x: Array, y: Array) -> Array:
    return converted(fmt, F32, way(converted(F32, fmt, x), converted(F32, fmt, y)))


def _plus_divisor(fmt: Float, way: Way, x: Array, y: Array) -> Array:
    return model_of(f"fma.{fmt}")(way(x, y), np.full_like(y, fmt.one), y)
