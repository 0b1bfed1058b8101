"""x"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from softfloat.spec.formats import Array
from softfloat.tolerance.cts.base import Attempt, MathTest
from softfloat.tolerance.numbers import (
    is_subnormal,
)

QUOTIENT_MASK = 0x7F  # the bits of remquo's quotient that OpenCL asks for


class RemquoTest(MathTest):
    """remquo's."""

    proviso = ", if the quotient is right modulo 128 or stands beside a NaN"

    def accepts(self, operands: Sequence[Array], results: Sequence[Array]) -> Array:
        """A retry asks whether the quotient is tiny, where it means the remainder."""
        accepted = super().accepts(operands, results)
        if self.may_flush:
            is_retried = self.format.is_subnormal(operands[0]) | self.format.is_subnormal(
                operands[1]
            )
            is_zero = (
                results[0] == 0 if self.format.opencl == "half" else self.format.is_zero(results[0])
            )
            accepted |= is_retried & is_zero & (self.exact.results(*operands)[1] | results[1] == 0)
        return accepted

    def passes(self, attempt: Attempt, results: Sequence[Array]) -> Array:
        rest, quotient = self.exact.results(*attempt.operands)
        if attempt.zeroed:  # a retry compares all the bits
            agrees = results[1] == quotient
        else:
            agrees = ((results[1] ^ quotient) & QUOTIENT_MASK == 0) | self.format.is_nan(rest)
        passed: Array = agrees & super().passes(attempt, results)
        return passed


class ComparisonTest(MathTest):
    """It flushes all the subnormal operands of a comparison, or none."""

    def is_close(self, attempt: Attempt, got: Array) -> Array:
        close = super().is_close(attempt, got)
        return close & ~is_subnormal(self.format, attempt.operands[1]) if attempt.zeroed else close


class ToIntegralTest(MathTest):
    def allows_zero(self, attempt: Attempt) -> Array:
        return np.zeros(len(attempt.rows), bool)  # no integer is subnormal
