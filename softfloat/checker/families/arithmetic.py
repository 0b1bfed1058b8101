"""Addition, multiplication, division and the square root."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import partial

import numpy as np

from softfloat.checker.families.base import Family, RoundingFamily, rounding_mistakes
from softfloat.checker.numbers import Dyadic
from softfloat.checker.suspects import Reach, Suspect, Trial, computed, observed
from softfloat.model.models import Model
from softfloat.model.operations import Operation
from softfloat.spec.formats import F32, F64, Array, Float
from softfloat.tolerance import cts
from softfloat.tolerance.numbers import converted, flushed, model_of, same, values

APPROXIMATE_ULPS = 4  # the most that OpenCL allows a division or a square root


class _Operator(RoundingFamily):
    def suspects(self, model: Model) -> Iterator[Suspect]:
        return rounding_mistakes(model)

    def cts_test(self, exact: Model) -> cts.Test:
        return _operator_test(exact)


class Addition(_Operator):
    def exact_value(self, model: Model, *operands: Dyadic) -> Dyadic:
        x, y = operands
        return x.plus(y._replace(digits=model.operation.function.formula(0, y.digits)))


class Multiplication(_Operator):
    def exact_value(self, model: Model, *operands: Dyadic) -> Dyadic:
        return operands[0].times(operands[1])


class Quotient(_Operator):
    def suspects(self, model: Model) -> Iterator[Suspect]:
        yield from super().suspects(model)
        yield computed("multiplied by the reciprocal", partial(_by_reciprocal, model), Reach.ALL)
        yield _APPROXIMATE

    def exact_value(self, model: Model, *operands: Dyadic) -> Dyadic:
        x, y = (operand.reduced() for operand in operands)
        digits, rest = np.divmod(x.digits, y.digits)
        return Dyadic(digits * (rest == 0), x.exponent - y.exponent)

    def cts_test(self, exact: Model) -> cts.Test:
        return _operator_test(exact, {"half": 1, "float": 2.5})


class Root(Family):
    def suspects(self, model: Model) -> Iterator[Suspect]:
        yield from rounding_mistakes(model, np.sqrt)
        yield _APPROXIMATE

    def cts_test(self, exact: Model) -> cts.Test:
        ulps = {"half": 1.5, "float": 3}.get(exact.operation.operand.opencl)
        return _MeasuringTest(exact, ulps) if ulps else cts.MathTest(exact)

    def estimate(self, operation: Operation, *operands: Fraction) -> Fraction | None:
        return super().value(operation, *operands) if operands[0] >= 0 else None

    def value(self, operation: Operation, *operands: Fraction) -> Fraction | None:
        root = self.estimate(operation, *operands)
        return root if root is not None and root**2 == operands[0] else None


def _by_reciprocal(model: Model, x: Array, y: Array) -> Array:
    fmt, rounding = model.rules.operand, model.rules.rounding
    reciprocal = model_of(f"div.{fmt}", rounding)(np.full_like(y, fmt.one), y)
    return model_of(f"mul.{fmt}", rounding)(x, reciprocal)


def _is_approximate(trial: Trial) -> Array:
    close = trial.got - trial.expected + APPROXIMATE_ULPS <= 2 * APPROXIMATE_ULPS
    found: Array = close & trial.got_is.finite & trial.expected_is.finite & ~trial.expected_is.zero
    return found


_APPROXIMATE = observed("not correctly rounded", _is_approximate)


def _operator_test(exact: Model, ulps: dict[str, float] | None = None) -> cts.Test:
    name = exact.operation.operand.opencl
    return _OPERATOR_TESTS.get(name, cts.MathTest)(exact, (ulps or {}).get(name, 0))


class _MeasuringTest(cts.MathTest):
    """One that measures the error from a result in a wider format."""

    def reference(self, operands: Sequence[Array]) -> Array:
        return self.computed_in(F64, operands)

    def computed_in(self, wider: Float, operands: Sequence[Array], rounding: str = "rte") -> Array:
        model = model_of(f"{self.exact.operation.function.name}.{wider}", rounding)
        return values(wider, model(*(converted(wider, self.format, x) for x in operands)))

    def is_close(self, reading: cts.Reading, got: Array) -> Array:
        close = self.is_within_ulps(got, self.reference(reading.operands))
        return (
            close
            if reading.zeroed
            else close | same(self.format, got, self.exact(*reading.operands))
        )

    def is_within_ulps(self, got: Array, reference: Array) -> Array:
        """An infinity counts as the next power of two, and a power of two has the ULP below it."""
        fmt, value = self.format, values(self.format, got)
        with np.errstate(all="ignore"):
            fraction, exponent = np.frexp(reference)
            binade = np.where(reference == 0, -fmt.bias, exponent - 1 - (np.abs(fraction) == 0.5))
            ulp = np.maximum(binade, 1 - fmt.bias) - fmt.fraction_bits
            finite = np.clip(value, -(2.0 ** (fmt.bias + 1)), 2.0 ** (fmt.bias + 1))
            error = np.ldexp(finite - reference, -ulp).astype(np.float32)
        close: Array = (np.abs(error) <= self.ulps) | (value == reference)
        return close | (np.isnan(value) & np.isnan(reference))

    def allows_zero(self, reading: cts.Reading) -> Array:
        least = 2.0 ** (1 - self.format.bias)
        allowance = self.ulps * least / self.format.min_normal
        tiny: Array = np.abs(self.reference(reading.operands)) - allowance < least
        return tiny


class _HalfOperatorTest(_MeasuringTest):
    def reference(self, operands: Sequence[Array]) -> Array:
        return self.computed_in(F32, operands, self.exact.rules.rounding)

    def passes(self, reading: cts.Reading, results: Sequence[Array], device: cts.Device) -> Array:
        """As it stops the host flushing, it also sets it back to round to nearest."""
        passed = super().passes(reading, results, device)
        if device.flushes:
            passed |= self.is_within_ulps(results[0], self.computed_in(F32, reading.operands))
        return passed

    def skips(self, operands: Sequence[Array], device: cts.Device) -> Array:
        finite = [np.isfinite(self.reference(operands)), *map(self.format.is_finite, operands)]
        skipped: Array = ~np.logical_and.reduce(finite) & device.is_finite
        return skipped


class _FloatOperatorTest(_MeasuringTest):
    """Its first reference has the device's modes. It then measures from one that has not."""

    def reference(self, operands: Sequence[Array]) -> Array:
        return self.computed_in(F64 if self.ulps else F32, operands)

    def skips(self, operands: Sequence[Array], device: cts.Device) -> Array:
        overflows = np.isinf(self.computed_in(F32, operands))
        skipped: Array = (self.is_not_finite(operands) | overflows) & device.is_finite
        return skipped

    def passes(self, reading: cts.Reading, results: Sequence[Array], device: cts.Device) -> Array:
        passed = super().passes(reading, results, device)
        if not reading.zeroed:
            passed |= self.is_within_ulps(results[0], self.computed_in(F32, reading.operands))
            if device.flushes:
                operands = [flushed(self.format, x) for x in reading.operands]
                first = self.exact(*operands)
                zero = first & self.format.sign_bit
                passed |= results[0] == np.where(self.is_tiny_once_rounded(operands), zero, first)
        return passed


_OPERATOR_TESTS = {"half": _HalfOperatorTest, "float": _FloatOperatorTest, "double": cts.DoubleTest}
