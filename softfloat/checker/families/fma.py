"""Fused multiply-add."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from softfloat.checker.families.base import DOUBLE_ROUNDING, RoundingFamily, rounding_mistakes
from softfloat.checker.numbers import Dyadic
from softfloat.checker.suspects import Reach, Suspect, Trial, computed
from softfloat.model.models import Model
from softfloat.spec.formats import F32, FLOAT_OF_WIDTH, Array, Float
from softfloat.spec.profiles import Fault
from softfloat.tolerance import cts
from softfloat.tolerance.numbers import converted, flushed, model_of, same, same_number, values


class Fma(RoundingFamily):
    def suspects(self, model: Model) -> Iterator[Suspect]:
        exact = Model.of(model.operation, rounding=model.rules.rounding)
        yield computed(
            "unfused", partial(unfused, exact), Reach.ALL, partial(unfused, exact, flushes=True)
        )
        fmt = exact.rules.operand
        for wider in FLOAT_OF_WIDTH.values():
            if wider.bits > fmt.bits and model.rules.rounding == "rte":
                yield computed(DOUBLE_ROUNDING, partial(through, wider, fmt), Reach.NEAR)
        yield from rounding_mistakes(model)

    def shows(self, fault: Fault, trial: Trial) -> Array | None:
        fmt, got, expected = trial.format, trial.got_is, trial.expected_is
        lost: Array = got.tiny & expected.tiny & (got.zero != expected.zero)
        match fault:
            case Fault.FMA_FLUSHES_OPERANDS:
                exact = model_of(f"fma.{fmt}")
                as_read = exact(*(flushed(fmt, x) for x in trial.operands))
                return ~same_number(fmt, as_read, trial.results_of(exact))
            case Fault.FMA_LIFTS_SUBNORMALS:
                return trial.has_subnormal_operand > lost
            case Fault.FMA_FLUSHES_RESULT:
                return lost
            case Fault.FMA_ZERO_SIGN_OF_PRODUCT | Fault.FMA_ZERO_SIGN_OF_ADDEND:
                return np.logical_and(got.zero, expected.zero)
            case Fault.FMA_NEAR_TIE:
                return ~trial.is_special
        return None

    def exact_value(self, model: Model, *operands: Dyadic) -> Dyadic:
        a, b, c = operands
        return a.times(b).plus(c)

    def cts_test(self, exact: Model) -> cts.Test:
        return _TESTS.get(exact.operation.operand.opencl, cts.MathTest)(exact)


def unfused(fma: Model, a: Array, b: Array, c: Array, flushes: bool = False) -> Array:
    fmt = fma.rules.operand
    neutral = 0 if fma.rules.rounding == "rtn" else fmt.sign_bit
    product = fma(a, b, np.full_like(a, neutral))
    return fma(flushed(fmt, product) if flushes else product, np.full_like(a, fmt.one), c)


def through(wider: Float, fmt: Float, *operands: Array) -> Array:
    wide = model_of(f"fma.{wider}")(*(converted(wider, fmt, x) for x in operands))
    return converted(fmt, wider, wide)


class _FloatTest(cts.MathTest):
    def skips(self, operands: Sequence[Array], device: cts.Device) -> Array:
        return self.is_not_finite(operands) & device.is_finite

    def allows_zero(self, reading: cts.Reading) -> Array:
        """Its reference leaves a zero addend to the host, which judges tininess after rounding."""
        adds_zero = self.format.is_zero(reading.operands[2])
        once_rounded = self.is_tiny_once_rounded(reading.operands)
        return np.where(adds_zero, once_rounded, super().allows_zero(reading))


class _HalfTest(cts.MathTest):
    def skips(self, operands: Sequence[Array], device: cts.Device) -> Array:
        numbers = (*operands, self.exact(*operands))
        skipped: Array = ~np.logical_and.reduce([self.format.is_finite(x) for x in numbers])
        return skipped

    def is_close(self, reading: cts.Reading, got: Array) -> Array:
        """It measures from the unrounded sum, so the other zero passes only if that is zero."""
        result = self.exact(*reading.operands)
        if reading.zeroed == (2,):  # here it takes the result's bits for the value to measure from
            near = values(self.format, got) == result
        else:
            near = super().is_close(reading, got) & self.is_exact(reading.operands)
        close: Array = same(self.format, got, result) | near
        return close

    def allows_zero(self, reading: cts.Reading) -> Array:
        """It rounds to binary32 first, and wants a result that is not zero itself."""
        if self.exact.rules.rounding == "rte":
            result = through(F32, self.format, *reading.operands)
        else:
            result = self.exact(*reading.operands)
        subnormal: Array = self.format.is_subnormal(result)
        return subnormal


_TESTS = {"half": _HalfTest, "float": _FloatTest, "double": cts.DoubleTest}
