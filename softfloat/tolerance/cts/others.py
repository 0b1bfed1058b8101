"""The CTS's tests of remquo, of comparisons and of rounding to an integer."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from softfloat.spec.formats import Array
from softfloat.tolerance.cts.base import Attempt, MathTest
from softfloat.tolerance.numbers import is_subnormal

QUOTIENT_MASK = 0x7F  # the bits of remquo's quotient that OpenCL asks for


class RemquoTest(MathTest):
    """This test checks remquo's quotient as well as its remainder."""

    proviso = ", if the quotient is right modulo 128 or stands beside a NaN"

    def accepts(self, operands: Sequence[Array], results: Sequence[Array]) -> Array:
        """Also accepts a zero where a retry tests the quotient in place of the remainder."""
        accepted = super().accepts(operands, results)
        if self.may_flush:
            fmt, (rest, quotient) = self.format, results
            is_retried = fmt.is_subnormal(operands[0]) | fmt.is_subnormal(operands[1])
            is_zero = rest == 0 if fmt.opencl == "half" else fmt.is_zero(rest)
            has_no_quotient = (self.exact.results(*operands)[1] == 0) & (quotient == 0)
            accepted |= is_retried & is_zero & has_no_quotient
        return accepted

    def passes(self, attempt: Attempt, results: Sequence[Array]) -> Array:
        rest, quotient = self.exact.results(*attempt.operands)
        if attempt.zeroed:  # a retry compares all the bits
            agrees = results[1] == quotient
        else:
            agrees = (((results[1] ^ quotient) & QUOTIENT_MASK) == 0) | self.format.is_nan(rest)
        passed: Array = agrees & super().passes(attempt, results)
        return passed


class ComparisonTest(MathTest):
    """This test flushes all the subnormal operands of a comparison, or none of them."""

    def is_close(self, attempt: Attempt, got: Array) -> Array:
        close = super().is_close(attempt, got)
        return close & ~is_subnormal(self.format, attempt.operands[1]) if attempt.zeroed else close


class ToIntegralTest(MathTest):
    """This test of rounding to an integer never lets a result be flushed."""

    def allows_zero(self, attempt: Attempt) -> Array:
        return np.zeros(len(attempt.rows), bool)  # no integer is subnormal
