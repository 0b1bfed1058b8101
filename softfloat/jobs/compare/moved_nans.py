"""Finds NaNs that the kernel only moves, and that differ. Their bits may be an integer's."""

from __future__ import annotations

from functools import cache

import numpy as np

from softfloat.jobs.compare.oracle import Oracle
from softfloat.jobs.store import Snapshot
from softfloat.spec.formats import Array, Float


def count_changed(oracle: Oracle, expected: Snapshot, got: Snapshot) -> int:
    """Counts the NaNs that no site gave, and whose payloads the device has changed.

    A device may make a NaN quiet as it moves it, or put its own usual NaN in its place.
    """
    comparer, count = oracle.workload.comparer, 0

    @cache
    def computed(fmt: Float) -> Array:
        """Returns the payloads of the NaNs that any site gives in the model."""
        found = [np.empty(0, fmt.bits_dtype)]
        for executions in oracle.tracer.executions(oracle.tracer.of_model):
            pairs = zip(executions.site.computation.results, executions.results, strict=True)
            found += [np.unique(_payload(fmt, x[fmt.is_nan(x)])) for of, x in pairs if of is fmt]
        return np.concatenate(found)

    for fmt, wanted, given in comparer.differing(expected, got):
        if isinstance(fmt, Float) and len(payloads := _changed_payloads(fmt, wanted, given)):
            count += int(np.isin(payloads, computed(fmt), invert=True).sum())
    return count


def _changed_payloads(fmt: Float, expected: Array, got: Array) -> Array:
    """Returns the expected NaNs' payloads, where they are not empty and the device has others."""
    wanted, given = _payload(fmt, expected), _payload(fmt, got)
    is_usual = (given == wanted) | (given == 0) | (got == fmt.sign_bit - 1)
    payloads: Array = wanted[fmt.is_nan(expected) & fmt.is_nan(got) & (wanted != 0) & ~is_usual]
    return payloads


def _payload(fmt: Float, nans: Array) -> Array:
    return nans & (fmt.quiet_nan - fmt.infinity - 1)
