"""How one state of the buffers differs from another."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from softfloat.jobs.compare.arguments import Contents
from softfloat.jobs.compare.layouts import Field, fields
from softfloat.jobs.compare.store import Snapshot, Store
from softfloat.reports.checks import fingerprints
from softfloat.reports.sizes import Sizes, ulps
from softfloat.spec.formats import Array, Float, Format

# The spread has these keys, and k for an error of more than 2^(k-1) and at most 2^k ulp.
SIGN_OF_ZERO, NOT_FINITE, INTEGER = -1, 100, 101


class Mismatch(NamedTuple):
    offset: int  # in bytes
    place: str  # such as [3, 17] or [5].mass
    format: Format
    expected: int
    got: int


@dataclass
class Difference:
    """Of one buffer. It counts numbers: lanes and fields, but no padding."""

    values: int
    mismatches: int = 0
    tolerated: int = 0
    largest: int = 0  # in ulp
    spread: Counter[int] = field(default_factory=Counter)  # the tolerated too
    first: list[Mismatch] = field(default_factory=list)
    sizes: Sizes = field(default_factory=Sizes)  # of the mismatches, for a gate


@dataclass(frozen=True)
class Gauge:
    store: Store
    buffers: Mapping[int, Contents]
    ulp: float
    nan_bits: bool
    loose_pixels: bool = False  # whether `ulp` is allowed in 8-bit and 16-bit integers too

    def agree(self, expected: Snapshot, got: Snapshot) -> bool:
        errors = (e for i in got for *_, e in self._errors(i, expected[i], got[i]))
        return all(self._is_tolerated(error).all() for error in errors)

    def same(self, first: Snapshot, second: Snapshot) -> bool:
        """With no allowance."""
        return replace(self, ulp=0).agree(first, second)

    def count(self, expected: Snapshot, got: Snapshot) -> int:
        return sum(self.measure(i, expected[i], got[i]).mismatches for i in got)

    def measure(self, position: int, expected: str, got: str, show: int = 0) -> Difference:
        array, element = self.buffers[position]
        found = Difference(array.nbytes // element.itemsize * len(fields(element)))
        for part, offsets, wanted, given, error in self._errors(position, expected, got):
            wrong = np.flatnonzero(~self._is_tolerated(error))
            found.mismatches += len(wrong)
            found.tolerated += len(error) - len(wrong)
            found.largest = max(found.largest, int(error[np.isfinite(error)].max(initial=0)))
            prints = fingerprints([offsets[wrong[: found.sizes.room]].astype(np.uint64)])
            found.sizes.record(ulps(part.format, wanted[wrong], given[wrong]), prints)
            found.spread += _spread(part.format, error)
            found.first += [
                Mismatch(int(offsets[i]), "", part.format, int(wanted[i]), int(given[i]))
                for i in wrong[:show]
            ]
            found.first = sorted(found.first)[:show]
        found.first = [m._replace(place=_place(array, m.offset)) for m in found.first]
        return found

    def _is_tolerated(self, error: Array) -> Array:
        return (error <= self.ulp) & (self.ulp > 0)

    def _errors(
        self, position: int, expected: str, got: str
    ) -> Iterator[tuple[Field, Array, Array, Array, Array]]:
        """Where a field differs: the offsets, both values' bits, and the error in ulp."""
        if expected == got:
            return
        element = self.buffers[position].element
        size, chunks = element.itemsize, self.store.chunks
        for (start, left), (_, right) in zip(
            chunks(expected, size), chunks(got, size), strict=True
        ):
            for part in fields(element):
                fmt, wanted, given = part.format, part.of(left, size), part.of(right, size)
                rows = np.flatnonzero(wanted != given)
                if isinstance(fmt, Float) and not self.nan_bits:
                    rows = rows[~(fmt.is_nan(wanted[rows]) & fmt.is_nan(given[rows]))]
                if len(rows):
                    pair = wanted[rows], given[rows]
                    yield part, start + rows * size + part.offset, *pair, self._ulps(fmt, *pair)

    def _ulps(self, fmt: Format, expected: Array, got: Array) -> Array:
        """Infinite where no allowance applies."""
        if isinstance(fmt, Float):
            is_allowed = fmt.is_finite(expected) & fmt.is_finite(got)
        else:
            is_allowed = self.loose_pixels and fmt.bits <= 16
        return np.where(is_allowed, ulps(fmt, expected, got), np.inf)


def _spread(fmt: Format, error: Array) -> Counter[int]:
    finite = error[np.isfinite(error)]
    keys = np.ceil(np.log2(np.maximum(finite, 0.5))).astype(int) - SIGN_OF_ZERO
    counts = {key + SIGN_OF_ZERO: int(count) for key, count in enumerate(np.bincount(keys))}
    counts[NOT_FINITE if isinstance(fmt, Float) else INTEGER] = len(error) - len(finite)
    return +Counter(counts)


def _place(array: Array, offset: int) -> str:
    """As the caller's array is indexed."""
    number, within = divmod(offset, array.itemsize)
    index = ", ".join(map(str, np.unravel_index(number, array.shape)))
    return f"[{index}]" + next((f.path for f in fields(array.dtype) if f.offset == within), "")
