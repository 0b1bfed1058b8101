"""The CTS's tests of relaxed maths, which it builds with -cl-fast-relaxed-math. All are of floats.

They follow the CTS's default, which lets a device derive tan, exp10 and pow from other functions.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from softfloat.spec.formats import F32, F64, Array
from softfloat.tolerance.cts.arithmetic import MeasuringTest
from softfloat.tolerance.cts.base import Attempt, MathTest, SincosTest
from softfloat.tolerance.numbers import values
from softfloat.tolerance.relaxed import (
    LOG_ERROR,
    RELAXED_ULPS,
    SINE_ERROR,
    exponential_ulps,
    is_moderate,
    is_near_one,
    relaxed_bound,
)

_ROUNDED_REFERENCES = ("sin", "cos", "log")
_LEAST_NORMAL = 2.0 ** (1 - F32.bias)
_OVERFLOW = 2.0 ** (F32.bias + 1)  # the number that an infinity counts as


class _RelaxedTest(MeasuringTest):
    """Such a test allows some ULPs or an absolute error, and skips what is not finite."""

    def reference(self, operands: Sequence[Array]) -> Array:
        is_rounded = self.exact.operation.function.name in _ROUNDED_REFERENCES
        return self.computed_in(F32, operands) if is_rounded else super().reference(operands)

    def limits(self, x: Array) -> tuple[Array | float, Array | bool]:
        """Returns the error that is allowed at each value of x, and whether it is absolute."""
        return self.ulps, False

    def limit_at(self, operands: Sequence[Array]) -> str:
        limit, is_absolute = (np.ravel(x)[0] for x in self.limits(values(F32, operands[0])))
        return f"2^{np.log2(limit):g}" if is_absolute else f"{limit:g} ulp"

    def skips(self, operands: Sequence[Array]) -> Array:
        return ~self.all_finite(*operands, self.exact(*operands))

    def passes(self, attempt: Attempt, results: Sequence[Array]) -> Array:
        """Skips no retry, although a zero may have an infinite result."""
        passed = self.is_close(attempt, results[0])
        passed |= self.format.is_zero(results[0]) & self.allows_zero(attempt)
        return passed if attempt.zeroed else passed | self.skips(attempt.operands)

    def is_close(self, attempt: Attempt, got: Array) -> Array:
        reference = self.reference(attempt.operands)
        with np.errstate(all="ignore"):
            limit, is_absolute = self.limits(values(F32, attempt.operands[0]))
            distance = np.abs(values(F32, got) - reference).astype(np.float32)
        in_ulps = self.is_within_ulps(got, reference, limit)
        return np.where(is_absolute, distance <= limit, in_ulps)

    def allows_zero(self, attempt: Attempt) -> Array:
        """Takes even a limit in ULPs for an absolute one, and any negative value for tiny."""
        with np.errstate(all="ignore"):
            limit, _ = self.limits(values(F32, attempt.operands[0]))
            allowed: Array = self.reference(attempt.operands) - limit < _LEAST_NORMAL
        return allowed

    def overlooks(self, operands: Sequence[Array], results: Sequence[Array]) -> Array:
        """Marks the results that are outside the specification's table for relaxed maths."""
        name, real = self.exact.operation.function.name, self.computed_in(F64, operands)
        numbers, got = [values(F32, x) for x in operands], values(F32, results[0])
        with np.errstate(all="ignore"):
            ulps, absolute = relaxed_bound(name, RELAXED_ULPS.get(name, self.ulps), numbers, real)
            _, exponent = np.frexp(np.maximum(np.abs(real), _LEAST_NORMAL))
            limit = ulps * np.ldexp(1.0, exponent - F32.precision) + absolute
            is_near = np.abs(np.clip(got, -_OVERFLOW, _OVERFLOW) - real) <= limit
            is_flushed = (got == 0) & (np.abs(real) - limit < _LEAST_NORMAL)
        is_limited = np.isfinite(limit) & self.all_finite(*operands, self.exact(*operands))
        broken: Array = is_limited & ~(is_near | is_flushed | self.may_read_as_zero(operands))
        return broken


class _ExponentialTest(_RelaxedTest):
    def limits(self, x: Array) -> tuple[Array | float, Array | bool]:
        with np.errstate(over="ignore"):
            return exponential_ulps(self.ulps, x).astype(np.float32), False


class _LogarithmTest(_RelaxedTest):
    def limits(self, x: Array) -> tuple[Array | float, Array | bool]:
        return np.where(is_near_one(x), LOG_ERROR, self.ulps), is_near_one(x)


class _SineTest(_RelaxedTest):
    """This test allows an absolute error, and looks only at half a turn on each side of zero."""

    @property
    def note(self) -> str:
        limit = "1" if self.exact.operation.function.name.endswith("pi") else "pi"
        return f"The CTS's relaxed test accepts any result for an operand beyond {limit} in size"

    @property
    def sure_steps(self) -> int:
        greatest_ulp = 2.0**-F32.precision
        return int(SINE_ERROR / greatest_ulp) - 1

    def limits(self, x: Array) -> tuple[Array | float, Array | bool]:
        return SINE_ERROR, True

    def skips(self, operands: Sequence[Array]) -> Array:
        half_turn = 1 if self.exact.operation.function.name.endswith("pi") else np.pi
        return ~(np.abs(values(F32, operands[0])) <= half_turn)


class _SincosTest(SincosTest):
    @property
    def note(self) -> str:
        return self.parts()[0].note

    @property
    def sure_steps(self) -> int:
        return self.parts()[0].sure_steps

    def limit_at(self, operands: Sequence[Array]) -> str:
        return self.parts()[0].limit_at(operands)

    @property
    def part_test(self) -> type[MathTest]:
        return _SineTest

    def overlooks(self, operands: Sequence[Array], results: Sequence[Array]) -> Array:
        outputs = zip(self.parts(), results, strict=False)
        broken: Array = np.any([part.overlooks(operands, [got]) for part, got in outputs], axis=0)
        return broken

    def skips(self, operands: Sequence[Array]) -> Array:
        return self.parts()[0].skips(operands)


class _DivisionTest(MeasuringTest):
    """This test gives a device only NaNs and moderate numbers."""

    def reference(self, operands: Sequence[Array]) -> Array:
        return self.computed_in(F32, operands)

    def skips(self, operands: Sequence[Array]) -> Array:
        is_given = [F32.is_nan(x) | is_moderate(values(F32, x), 62) for x in operands]
        skipped: Array = ~np.all(is_given, axis=0)
        return skipped


class _UncheckedTest(_RelaxedTest):
    """This test runs the function, and never looks at its results."""

    @property
    def note(self) -> str:
        return f"The CTS's relaxed test accepts any result of {self.exact.operation.scalar}"

    @property
    def sure_steps(self) -> int:
        """Stops at the specification's limit, so that the results beyond it can be counted."""
        return RELAXED_ULPS[self.exact.operation.function.name] - 1

    def accepts(self, operands: Sequence[Array], results: Sequence[Array]) -> Array:
        return self.skips(operands)

    def skips(self, operands: Sequence[Array]) -> Array:
        return np.ones(len(operands[0]), bool)


TESTS: dict[str, type[MathTest]] = {
    **dict.fromkeys(("exp", "exp2"), _ExponentialTest),
    **dict.fromkeys(("log", "log2", "log10"), _LogarithmTest),
    **dict.fromkeys(("sin", "cos", "sinpi", "cospi"), _SineTest),
    "sincos": _SincosTest,
    "div": _DivisionTest,
    **dict.fromkeys(("acos", "asin", "atan", "exp10", "pow", "tan"), _UncheckedTest),
}
