"""The CTS's tests of fused multiply-add."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from softfloat.spec.formats import F32, Array
from softfloat.tolerance.cts.base import Attempt, DoubleTest, MathTest
from softfloat.tolerance.numbers import model_of, same, through, values


class _FloatTest(MathTest):
    def skips(self, operands: Sequence[Array]) -> Array:
        return self.is_not_finite(operands) & self.is_finite_only

    def allows_zero(self, attempt: Attempt) -> Array:
        """Marks the tiny results. With a zero addend, the host judges that after rounding."""
        adds_zero = self.format.is_zero(attempt.operands[2])
        once_rounded = self.is_tiny_once_rounded(attempt.operands)
        return np.where(adds_zero, once_rounded, super().allows_zero(attempt))


class _HalfTest(MathTest):
    def skips(self, operands: Sequence[Array]) -> Array:
        return ~self.all_finite(*operands, self.exact(*operands))

    def is_close(self, attempt: Attempt, got: Array) -> Array:
        """Measures from the unrounded sum, so the other zero passes only if the sum is zero."""
        result = self.exact(*attempt.operands)
        if attempt.zeroed == (2,):  # here it takes the result's bits for the value to measure from
            near = values(self.format, got) == result
        else:
            near = super().is_close(attempt, got) & self.is_exact(attempt.operands)
        close: Array = same(self.format, got, result) | near
        return close

    def allows_zero(self, attempt: Attempt) -> Array:
        """Marks the results that are subnormal, and not zero, if first rounded to binary32."""
        if self.exact.rules.rounding == "rte":
            result = through(F32, self.format, model_of("fma.f32"), *attempt.operands)
        else:
            result = self.exact(*attempt.operands)
        subnormal: Array = self.format.is_subnormal(result)
        return subnormal


TESTS = {"half": _HalfTest, "float": _FloatTest, "double": DoubleTest}
