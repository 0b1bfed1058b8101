"""The CTS's tests of the arithmetic operators, and of functions with an allowance in ULPs."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from softfloat.spec.formats import F32, F64, Array, Float
from softfloat.tolerance.cts.base import Attempt, DoubleTest, MathTest
from softfloat.tolerance.numbers import converted, flushed, model_of, same, values


class MeasuringTest(MathTest):
    """Such a test measures the error from a result that is computed in a wider format."""

    def reference(self, operands: Sequence[Array]) -> Array:
        """Returns the values that the error is measured from."""
        return self.computed_in(F64, operands)

    def computed_in(self, wider: Float, operands: Sequence[Array], rounding: str = "rte") -> Array:
        """Returns the operation's results in a wider format, as binary64 values."""
        model = model_of(f"{self.exact.operation.function.name}.{wider}", rounding)
        formats = model.operation.signature.input_formats, self.exact.signature.input_formats
        return values(wider, model(*map(converted, *formats, operands)))

    def is_close(self, attempt: Attempt, got: Array) -> Array:
        close = self.is_within_ulps(got, self.reference(attempt.operands))
        return (
            close
            if attempt.zeroed
            else close | same(self.format, got, self.exact(*attempt.operands))
        )

    def is_within_ulps(
        self, got: Array, reference: Array, ulps: Array | float | None = None
    ) -> Array:
        """Marks the results within the allowance, measuring from the reference as the CTS does.

        An infinity counts as the next power of two, and a power of two has the ULP below it.
        `ulps` replaces the test's own allowance.
        """
        fmt, value = self.format, values(self.format, got)
        with np.errstate(all="ignore"):
            fraction, exponent = np.frexp(reference)
            binade = np.where(reference == 0, -fmt.bias, exponent - 1 - (np.abs(fraction) == 0.5))
            ulp = np.maximum(binade, 1 - fmt.bias) - fmt.fraction_bits
            finite = np.clip(value, -(2.0 ** (fmt.bias + 1)), 2.0 ** (fmt.bias + 1))
            error = np.ldexp(finite - reference, -ulp).astype(np.float32)
        close: Array = (np.abs(error) <= (self.ulps if ulps is None else ulps)) | (
            value == reference
        )
        return close | (np.isnan(value) & np.isnan(reference))

    def allows_zero(self, attempt: Attempt) -> Array:
        least = 2.0 ** (1 - self.format.bias)
        allowance = self.ulps * least / self.format.min_normal
        return np.abs(self.reference(attempt.operands)) - allowance < least


class _HalfOperatorTest(MeasuringTest):
    def reference(self, operands: Sequence[Array]) -> Array:
        return self.computed_in(F32, operands, self.exact.rules.rounding)

    def passes(self, attempt: Attempt, results: Sequence[Array]) -> Array:
        """Also tries rounding to nearest, which the CTS restores as it stops flushing."""
        passed = super().passes(attempt, results)
        if self.may_flush:
            passed |= self.is_within_ulps(results[0], self.computed_in(F32, attempt.operands))
        return passed

    def skips(self, operands: Sequence[Array]) -> Array:
        finite = np.isfinite(self.reference(operands)) & self.all_finite(*operands)
        return ~finite & self.is_finite_only


class _FloatOperatorTest(MeasuringTest):
    """This test first compares with a reference that rounds and flushes as the device does.

    It then measures the error from a reference that does neither.
    """

    def reference(self, operands: Sequence[Array]) -> Array:
        return self.computed_in(F64 if self.ulps else F32, operands)

    def skips(self, operands: Sequence[Array]) -> Array:
        overflows = np.isinf(self.computed_in(F32, operands))
        return (self.is_not_finite(operands) | overflows) & self.is_finite_only

    def passes(self, attempt: Attempt, results: Sequence[Array]) -> Array:
        passed = super().passes(attempt, results)
        if not attempt.zeroed:
            passed |= self.is_within_ulps(results[0], self.computed_in(F32, attempt.operands))
            if self.may_flush:
                operands = [flushed(self.format, x) for x in attempt.operands]
                first = self.exact(*operands)
                zero = first & self.format.sign_bit
                passed |= results[0] == np.where(self.is_tiny_once_rounded(operands), zero, first)
        return passed


TESTS = {"half": _HalfOperatorTest, "float": _FloatOperatorTest, "double": DoubleTest}
