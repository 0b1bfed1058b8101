"""Tells whether a trusted rewrite differs because of its trust, by running it in integers."""

from __future__ import annotations

from collections.abc import Callable

from softfloat.checker.causes import NAN_BITS
from softfloat.jobs.compare.oracle import Oracle
from softfloat.jobs.compare.ruling import (
    ALLOWED,
    CHANGED_BY_COMPILER,
    MISPLACED_TRUST,
    WRONG,
    Ruling,
)
from softfloat.jobs.compare.runner import KernelRunner
from softfloat.jobs.store import Snapshot


class TrustCheck:
    """Each public method gives a ruling, or None if the trust does not decide the verdict."""

    def __init__(
        self, oracle: Oracle, device: KernelRunner | None, progress: Callable[[str], object]
    ) -> None:
        self._oracle, self._device, self._progress = oracle, device, progress
        self._workload = oracle.workload

    def in_whole(self, expected: Snapshot, got: Snapshot) -> Ruling | None:
        """Gives a verdict on a kernel whose every site has a trusted rewrite, and so no leeway."""
        comparer = self._workload.comparer
        if not self._workload.is_wholly_trusted or comparer.same(expected, got):
            return None
        if not self._device:
            return Ruling(WRONG, f"{MISPLACED_TRUST}, or {CHANGED_BY_COMPILER}")
        in_integers = self._in_integers(self._device)
        if comparer.same(expected, in_integers):
            return self._misplaced(self._device)
        if comparer.any_nan.same(expected, in_integers):
            # Every site is in integers, so the device has changed NaNs as it moved them.
            if not comparer.any_nan.same(expected, got):
                return self._misplaced(self._device)
            reason = "the bits of NaNs differ even without --trust, which OpenCL allows"
            return Ruling(ALLOWED, reason, NAN_BITS)
        reason = f"it differs even without --trust, so {CHANGED_BY_COMPILER}"
        return Ruling(WRONG, reason, CHANGED_BY_COMPILER)

    def in_part(self, accounts_for: Callable[[Snapshot], bool]) -> Ruling | None:
        """Gives a verdict if all is accounted for once the trusted sites are in integers."""
        if not (self._workload.rewrite.trust and self._device):
            return None
        # Under fast maths, a compiler may treat the other sites differently in the two kernels.
        if self._oracle.tracer.permissions or not accounts_for(self._in_integers(self._device)):
            return None
        return self._misplaced(self._device)

    def _in_integers(self, device: KernelRunner) -> Snapshot:
        """Returns the device's buffers when the same sites are replaced, but nothing is trusted."""
        self._progress("Running the rewrite without --trust")
        workload = self._workload
        kernel = workload.module.replacing(workload.replaced, workload.fmuladd)
        return device.run(kernel, workload.launch).snapshot

    def _misplaced(self, device: KernelRunner) -> Ruling:
        trust = self._workload.rewrite.trust
        advice = "Is the survey of another device or driver?"
        if trust and device.device.lower() in map(str.lower, trust.origins):
            advice = "The survey of this device has missed something; --all-ops is safe"
        reason = f"{MISPLACED_TRUST}: the same sites are right in integers. {advice}"
        return Ruling(WRONG, reason, MISPLACED_TRUST)
