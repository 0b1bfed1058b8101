"""The CTS's tests of the inexact functions of the maths library, such as exp and sin.

The CTS measures from references of its own, which are a little off. These tests use the real value.
"""

from __future__ import annotations

from collections.abc import Sequence
from math import inf

import numpy as np

from softfloat.spec.formats import F64, Array, Float
from softfloat.spec.profiles import Flag
from softfloat.tolerance.choices import has_open_sign
from softfloat.tolerance.cts.arithmetic import MeasuringTest
from softfloat.tolerance.cts.base import Attempt, MathTest, SincosTest
from softfloat.tolerance.errors import ErrorMeter, as_ulps, uncertainty
from softfloat.tolerance.numbers import model_of, same, steps_between


class _NarrowTest(MeasuringTest):
    """This is the test of a function of floats or halves, whose real values doubles stand for."""

    def reference(self, operands: Sequence[Array]) -> Array:
        """Rounds to odd, so that only an exact power of two has the ULP below it."""
        return self.computed_in(F64, operands, "rto")


class _DoubleTest(MathTest):
    """This is the test of a function of doubles. The reference settles errors near the limit."""

    def is_close(self, attempt: Attempt, got: Array) -> Array:
        """Takes an infinity for infinitely far from any other result."""
        meter, operands = ErrorMeter.of(model_of(self.exact.operation)), attempt.operands
        assert meter
        expected, flags = meter.exact.results(*operands, flags=True)
        errors = as_ulps(meter.estimates(operands, [got]))
        is_measured = self.all_finite(expected, got)
        close: Array = is_measured & (errors <= self.ulps)
        is_in_doubt = is_measured & (np.abs(errors - self.ulps) <= uncertainty(self.ulps))
        overflows = ((flags & Flag.OVERFLOW.value) != 0) & F64.is_finite(got)
        is_in_doubt |= overflows & (steps_between(F64, expected, got) <= 2 * self.ulps)
        for row in np.flatnonzero(is_in_doubt):
            error = meter.error([int(x[row]) for x in operands], [int(got[row])])
            close[row] = np.float32(min(error, 2 * self.ulps)) <= self.ulps  # as the CTS rounds
        return close | same(F64, got, expected)

    def allows_zero(self, attempt: Attempt) -> Array:
        truncated = model_of(self.exact.operation, "rtz")(*attempt.operands)
        tiny: Array = F64.magnitude(truncated) < F64.min_normal + int(self.ulps)
        return tiny


class _SincosTest(SincosTest):
    @property
    def part_test(self) -> type[MathTest]:
        return _of_one_output(self.format)


class _UnlimitedTest(MathTest):
    """This test allows any error but a NaN one, and any sign from lgamma_r."""

    @property
    def note(self) -> str:
        return f"The CTS sets no limit to the error of {self.exact.operation.scalar}"

    def passes(self, attempt: Attempt, results: Sequence[Array]) -> Array:
        fmt, expected = self.format, self.exact(*attempt.operands)
        if self.exact.operation.function.name == "lgamma_r":  # its reference only returns x
            expected = attempt.operands[0]
        passed: Array = fmt.is_nan(results[0]) == fmt.is_nan(expected)
        if fmt is F64:  # any error from an infinity or a NaN counts as infinite
            passed |= ~fmt.is_finite(expected)
        return passed

    def overlooks(self, operands: Sequence[Array], results: Sequence[Array]) -> Array:
        """Also marks the wrong signs from lgamma_r."""
        broken = super().overlooks(operands, results)
        if len(results) > 1 and (is_open := has_open_sign(self.exact, operands)) is not None:
            is_wrong = results[1] != self.exact.results(*operands)[1]
            broken |= is_wrong & ~is_open & ~self.may_read_as_zero(operands)
        return broken


def _of_one_output(fmt: Float) -> type[MathTest]:
    """Returns the test of a function that has one output of this format, and an allowance."""
    return _DoubleTest if fmt is F64 else _NarrowTest


def class_for(name: str, fmt: Float, ulps: float) -> type[MathTest]:
    """Returns the test of the named function, given its allowance."""
    if ulps == inf:
        return _UnlimitedTest
    return _SincosTest if name == "sincos" else _of_one_output(fmt)
