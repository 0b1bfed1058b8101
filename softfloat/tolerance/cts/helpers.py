"""The CTS's tests of the exact helpers, such as ldexp, frexp and nextafter."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from softfloat.spec.formats import F16, F32, F64, I32, Array
from softfloat.tolerance.choices import is_valid_choice
from softfloat.tolerance.cts.base import Attempt, MathTest, PairTest
from softfloat.tolerance.cts.others import ToIntegralTest
from softfloat.tolerance.numbers import same, same_number


class _FdimTest(MathTest):
    def skips(self, operands: Sequence[Array]) -> Array:
        if self.format is F32:
            return self.is_not_finite(operands) & self.is_finite_only
        return ~self.all_finite(*operands) & (self.is_finite_only and self.format is not F64)


class _LdexpTest(MathTest):
    def is_close(self, attempt: Attempt, got: Array) -> Array:
        """Accepts the other zero only if its error in ULPs is too small for a float to hold."""
        x, n = attempt.operands
        result = self.exact(x, n)
        magnified = np.minimum(n.view(I32.storage), 0) + (F32.bias + F32.fraction_bits - 1)
        is_negligible = self.format.is_zero(self.exact(x, magnified.view(n.dtype)))
        is_other_zero = self.format.is_zero(got | result) & is_negligible
        close: Array = same(self.format, got, result) | is_other_zero
        return close


class _IlogbTest(MathTest):
    """This test takes the results for zero and for a NaN from the device's own macros."""

    def is_close(self, attempt: Attempt, got: Array) -> Array:
        is_choice = is_valid_choice(self.exact, attempt.operands, got)
        close: Array = super().is_close(attempt, got) | is_choice
        return close


class _FrexpTest(MathTest):
    proviso = ", if the exponent is right"

    def passes(self, attempt: Attempt, results: Sequence[Array]) -> Array:
        exponent = self.exact.results(*attempt.operands)[1]
        passed: Array = super().passes(attempt, results) & (results[1] == exponent)
        return passed


class _ModfTest(PairTest):
    proviso = ", if the whole part is right"

    def parts(self) -> tuple[MathTest, MathTest]:
        return self.part(MathTest, "modf"), self.part(ToIntegralTest, "trunc")


class _FractTest(PairTest):
    proviso = _ModfTest.proviso

    def parts(self) -> tuple[MathTest, MathTest]:
        return self.part(MathTest, "fract"), self.part(ToIntegralTest, "floor")

    def skips(self, operands: Sequence[Array]) -> Array:
        skips_specials = self.format is F16 or (self.is_finite_only and self.format is F32)
        return ~self.all_finite(*operands) & skips_specials


class _NextafterTest(MathTest):
    """This test lets a flushing device step from a zero or a subnormal to the least normal."""

    def accepts(self, operands: Sequence[Array], results: Sequence[Array]) -> Array:
        fmt, (x, y), got = self.format, operands, results[0]
        accepted = self.passes(Attempt(np.arange(len(x)), operands), results)
        if self.may_flush:
            is_least_normal = got == ((y & fmt.sign_bit) | fmt.min_normal)
            accepted |= is_least_normal & (fmt.magnitude(x) < fmt.min_normal)
        return accepted


class _HalfNextafterTest(MathTest):
    """This test lets a flushing device step over the subnormals, or return a subnormal operand."""

    def accepts(self, operands: Sequence[Array], results: Sequence[Array]) -> Array:
        fmt, accepted = self.format, super().accepts(operands, results)
        if self.may_flush:
            is_tiny = fmt.magnitude(self._past_subnormals(operands)) < fmt.min_normal
            for x in operands:
                accepted |= is_tiny & fmt.is_subnormal(x) & (results[0] == x)
        return accepted

    def is_close(self, attempt: Attempt, got: Array) -> Array:
        close = super().is_close(attempt, got)
        if self.may_flush and len(attempt.zeroed) < 2:
            close |= same_number(self.format, got, self._past_subnormals(attempt.operands))
        return close

    def _past_subnormals(self, operands: Sequence[Array]) -> Array:
        """Returns the results, with each subnormal moved on to zero or to the least normal."""
        fmt, result = self.format, self.exact(*operands)
        size, start = fmt.magnitude(result), fmt.magnitude(operands[0])
        moved = np.where(size > start, (result & fmt.sign_bit) | fmt.min_normal, 0)
        return np.where(fmt.is_subnormal(result) & (size != start), moved, result)


TESTS: dict[str, type[MathTest]] = {
    "fdim": _FdimTest,
    "ldexp": _LdexpTest,
    "ilogb": _IlogbTest,
    "frexp": _FrexpTest,
    "modf": _ModfTest,
    "fract": _FractTest,
    "nextafter": _NextafterTest,
}
HALF_TESTS = TESTS | {"nextafter": _HalfNextafterTest}
