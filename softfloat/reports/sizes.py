"""How large the errors are, so that a gate sees them grow on cases that already fail."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from softfloat.reports.checks import MAX_FINGERPRINTS, packed
from softfloat.spec.formats import Array, Float, Format

_BEYOND = 65  # a power of two that no distance reaches


@dataclass
class Sizes:
    """Of mismatches, in ulp. One with no such measure, as a NaN for a number, is infinite."""

    largest: int = 0  # of the finite ones
    powers: Counter[int] = field(default_factory=Counter)  # n counts those from 2**n to 2**(n+1)
    first: list[tuple[int, float]] = field(default_factory=list)  # with their fingerprints

    @property
    def room(self) -> int:
        return MAX_FINGERPRINTS - len(self.first)

    def record(self, errors: Array, prints: list[int]) -> None:
        """`prints` are those of as many of the first as there is room for."""
        self.first += zip(prints, errors[: len(prints)].tolist(), strict=True)
        self.largest = max(self.largest, int(errors.max(initial=0, where=errors < np.inf)))
        counts = np.bincount(np.frexp(np.minimum(errors, 2.0**_BEYOND))[1])[1:]
        self.powers += Counter(dict(enumerate(counts.tolist())))

    def add(self, other: Sizes) -> None:
        self.largest = max(self.largest, other.largest)
        self.powers += other.powers
        self.first += other.first[: self.room]

    def failing(self, mismatches: int) -> str | None:
        """If it has them all."""
        return packed(self.first) if len(self.first) == mismatches else None

    def measures(self) -> dict[str, dict[str, int]]:
        """Counts are cumulative, so that an error that shrinks makes none of them grow."""
        top = max(self.powers.keys() - {_BEYOND}, default=0)
        counts = {
            f"errors of {1 << n:,} ulp or more": sum(c for p, c in self.powers.items() if p >= n)
            for n in range(top + 1)
        }
        return {
            "size": {"largest error in ulp": self.largest} | counts,
            "kind": {"errors with no size, such as NaNs": self.powers[_BEYOND]},
        }


def ulps(fmt: Format, expected: Array, got: Array) -> Array:
    """Between two patterns. An infinity is one step past the greatest number."""
    if not isinstance(fmt, Float):
        a, b = expected.view(fmt.storage), got.view(fmt.storage)
        unsigned = f"u{got.itemsize}"
        steps: Array = np.maximum(a, b).view(unsigned) - np.minimum(a, b).view(unsigned)
        return steps.astype(float)
    a, b = fmt.magnitude(expected), fmt.magnitude(got)
    same_sign = fmt.is_negative(expected) == fmt.is_negative(got)
    steps = np.where(same_sign, np.maximum(a, b) - np.minimum(a, b), a + b).astype(float)
    nans = fmt.is_nan(expected), fmt.is_nan(got)
    return np.where(nans[0] != nans[1], np.inf, np.where(nans[0], 0, steps))
