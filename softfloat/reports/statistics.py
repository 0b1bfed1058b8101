"""Keeps statistics of errors: how many there are, how large they are, and in which cases."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from softfloat.reports.failing import MAX_LISTED, FailingCases
from softfloat.spec.formats import F64, Array

# The kinds of error that have no size, in the order that reports list them.
NOT_FINITE, INTEGER = "NaN or infinity", "integer"
_SPREAD_BOUNDS = (0, 1, 2, 4, 16, 256, 65536)
_INFINITE = 2 * F64.max_field  # the bin of an infinite error


@dataclass
class ErrorStatistics:
    """These statistics sum up some errors in ULPs. Those of several parts of a job add up."""

    largest: int = 0
    # The count for each size. A size between two powers of two is kept as their mean, so the
    # counts above and below any power of two are exact.
    sizes: Counter[int] = field(default_factory=Counter)
    unsized: Counter[str] = field(default_factory=Counter)  # the count for each kind
    cases: FailingCases = field(default_factory=FailingCases)

    @property
    def count(self) -> int:
        """Returns the number of errors."""
        return self.sizes.total() + self.unsized.total()

    def record(
        self,
        errors: Array,
        fingerprints: ArrayLike | None = None,
        kind: str = NOT_FINITE,
        wrong_flags: Array | int = 0,
    ) -> None:
        """Adds errors. An infinite one counts as `kind`.

        For a baseline, each error needs its case's fingerprint, and any flags that are wrong.
        """
        if fingerprints is not None:
            self.cases.record(np.asarray(fingerprints, np.uint32), errors, wrong_flags)
        # Rounding an error down and up to powers of two gives two exponent fields. Their sum is
        # the error's bin, and integer operations find it much faster than logarithms do.
        bits = errors.view(np.int64)
        bins = (bits >> F64.fraction_bits) + ((bits + (F64.min_normal - 1)) >> F64.fraction_bits)
        counts = np.bincount(bins, minlength=_INFINITE + 1)
        for index in np.flatnonzero(counts[:_INFINITE]).tolist():
            exponent, is_between = divmod(index, 2)
            size = 2.0 ** (exponent - F64.bias) * (1.5 if is_between else 1)
            self.sizes[int(size)] += int(counts[index])
        if unsized := int(counts[_INFINITE]):
            self.unsized[kind] += unsized
            errors = errors[bins < _INFINITE]
        self.largest = max(self.largest, int(errors.max(initial=0)))

    def add(self, other: ErrorStatistics) -> None:
        """Adds the statistics of another part of the same job."""
        self.largest = max(self.largest, other.largest)
        self.sizes += other.sizes
        self.unsized += other.unsized
        self.cases.add(other.cases)

    def failing(self, mismatches: int) -> str | None:
        """Returns the failing cases for a baseline, or None if their list would be incomplete."""
        is_usable = self.cases.count == mismatches or self.cases.count > MAX_LISTED
        return self.cases.to_text() if is_usable else None

    def measures(self) -> dict[str, dict[str, int]]:
        """Returns the figures that a baseline holds, so that a gate sees known errors grow.

        The counts are cumulative, so that an error that shrinks makes none of them grow.
        """
        powers = (1 << n for n in range(max(self.largest, 1).bit_length()))
        counts = {
            f"errors of {least:,} ulp or more": self.count - self._below(least) for least in powers
        }
        return {
            "size": {"largest error in ulp": self.largest} | counts,
            "kind": {"errors with no size, such as NaNs": self.unsized.total()},
        }

    def spread(self) -> dict[str, int]:
        """Returns the counts by ever wider ranges of size, each under the name that reports use."""
        counts = Counter({"sign of zero": self.sizes[0]})
        for low, high in pairwise(_SPREAD_BOUNDS):
            name = f"{high} ulp" if high == low + 1 else f"{low + 1} to {high:,} ulp"
            counts[name] = sum(n for size, n in self.sizes.items() if low < size <= high)
        counts[f"over {high:,} ulp"] = self.sizes.total() - counts.total()
        counts.update({kind: self.unsized[kind] for kind in (NOT_FINITE, INTEGER)})
        return dict(+counts)

    def _below(self, bound: int) -> int:
        """Returns the number of errors that are smaller than the bound."""
        return sum(count for size, count in self.sizes.items() if size < bound)
