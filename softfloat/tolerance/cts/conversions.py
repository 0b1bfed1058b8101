"""The CTS's tests of conversions."""

from __future__ import annotations

from collections.abc import Sequence

from softfloat.spec.formats import Array, Float
from softfloat.tolerance.cts.base import CtsTest
from softfloat.tolerance.numbers import is_subnormal, same

_FLUSHABLE = {"half", "float"}  # the test has no switch for a device that flushes doubles


class ConversionTest(CtsTest):
    """This test wants exact results, but skips invalid casts and lets a device flush."""

    def accepts(self, operands: Sequence[Array], results: Sequence[Array]) -> Array:
        source, target = self.exact.operation.operand, self.exact.operation.result
        expected, got = self.exact(*operands), results[0]
        accepted = same(target, got, expected) | self.skips(operands)
        if self.may_flush and _FLUSHABLE & {source.opencl, target.opencl}:
            zero = expected & target.sign_bit if isinstance(target, Float) else 0
            is_tiny = is_subnormal(source, operands[0]) | is_subnormal(target, expected)
            accepted |= is_tiny & (got == zero)
        return accepted

    def skips(self, operands: Sequence[Array]) -> Array:
        source, target = self.exact.operation.operand, self.exact.operation.result
        if isinstance(source, Float) and not isinstance(target, Float):
            nans: Array = source.is_nan(operands[0])
            invalid = self.exact.undefined(*operands)
            return nans if invalid is None else invalid
        return super().skips(operands)


class ToDoubleTest(ConversionTest):
    def accepts(self, operands: Sequence[Array], results: Sequence[Array]) -> Array:
        """Also accepts a NaN for an infinity, which this test mistakes for a NaN."""
        fmt, accepted = self.exact.rules.result, super().accepts(operands, results)
        accepted |= fmt.is_infinite(self.exact(*operands)) & fmt.is_nan(results[0])
        return accepted
