"""Conversions from one type to another."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from softfloat.checker import cts
from softfloat.checker.families.base import RoundingFamily
from softfloat.checker.families.saturating import WRAPPED, WRONG_BOUND, Saturating, has_wrong_bound
from softfloat.checker.numbers import TO_INTEGER, Dyadic, is_subnormal, same, values
from softfloat.checker.suspects import Finding, Kind, Suspect, Trial, observed
from softfloat.formats import Array, Float
from softfloat.model import Model


class Conversions(RoundingFamily):
    def suspects(self, model: Model) -> Iterator[Suspect]:
        if not isinstance(model.operation.operand, Float):
            yield from Saturating().suspects(model)
            return
        yield Suspect(WRAPPED, _wraps)
        yield observed(WRONG_BOUND, lambda t: has_wrong_bound(t) & ~_is_of_nan(t), Kind.SYMPTOM)
        yield observed("NaN did not become zero", _is_of_nan)

    def exact_value(self, model: Model, *operands: Dyadic) -> Dyadic:
        return operands[0]

    def cts_test(self, exact: Model) -> cts.Test:
        return _Test(exact)


def _is_of_nan(trial: Trial) -> Array:
    nans: Array = trial.model.rules.operand.is_nan(trial.operands[0])
    return nans


def _wraps(trial: Trial) -> Finding:
    """A plain cast may go through an int, and give anything for what that cannot hold."""
    number = values(trial.model.operation.operand, trial.operands[0])
    whole = TO_INTEGER[trial.model.rules.rounding](number)
    size = np.where(np.isfinite(whole), np.abs(whole), 0)
    low_bits = (size - np.floor(size * 2.0**-64) * 2.0**64).astype(np.uint64)
    results = np.where(whole < 0, -low_bits, low_bits).astype(trial.format.bits_dtype)
    fits = (results == trial.got) & ~np.isnan(number)
    is_sure = np.abs(whole) < 2.0 ** max(31, trial.format.bits)
    return Finding({WRAPPED: fits}, is_sure & ~fits & (results != trial.expected))


class _Test(cts.Test):
    def accepts(
        self, operands: Sequence[Array], results: Sequence[Array], device: cts.Device
    ) -> Array:
        source, target = self.exact.operation.operand, self.exact.operation.result
        expected, got = self.exact(*operands), results[0]
        accepted = same(target, got, expected) | self.skips(operands, device)
        # It has no switch for a device that flushes doubles.
        if device.flushes and any(isinstance(f, Float) and f.bits < 64 for f in (source, target)):
            zero = expected & target.sign_bit if isinstance(target, Float) else 0
            is_tiny = is_subnormal(source, operands[0]) | is_subnormal(target, expected)
            accepted |= is_tiny & (got == zero)
        return accepted

    def skips(self, operands: Sequence[Array], device: cts.Device) -> Array:
        source, target = self.exact.operation.operand, self.exact.operation.result
        if isinstance(source, Float) and not isinstance(target, Float):
            nans: Array = source.is_nan(operands[0])
            return nans
        return super().skips(operands, device)
