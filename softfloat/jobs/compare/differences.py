"""Measures how one state of a kernel's buffers differs from another."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from softfloat.jobs.compare.arguments import Contents
from softfloat.jobs.compare.layouts import fields
from softfloat.jobs.compare.store import Snapshot, Store
from softfloat.reports.failing import fingerprints
from softfloat.reports.statistics import INTEGER, NOT_FINITE, ErrorStatistics
from softfloat.spec.formats import Array, Float, Format
from softfloat.tolerance.grading import Grades, Tolerance


class WrongValue(NamedTuple):
    """This is one number in a buffer that mismatches. Its values are bit patterns."""

    offset: int  # in bytes
    place: str  # such as [3, 17] or [5].mass
    format: Format
    expected: int
    got: int


@dataclass
class Difference:
    """A difference sums up one buffer. It counts numbers: lanes and fields, but no padding."""

    values: int
    first: list[WrongValue] = field(default_factory=list)
    wrong: ErrorStatistics = field(default_factory=ErrorStatistics)  # for a gate
    # This has the allowed values too. Only an error that an allowance could cover has a size.
    inexact: ErrorStatistics = field(default_factory=ErrorStatistics)

    @property
    def mismatches(self) -> int:
        return self.wrong.count

    @property
    def tolerated(self) -> int:
        return self.inexact.count - self.wrong.count

    @property
    def largest(self) -> int:
        """Returns the largest error, in ULPs, that an allowance could cover."""
        return self.inexact.largest


@dataclass(frozen=True)
class Comparer:
    """A comparer compares snapshots of a kernel's buffers under a tolerance."""

    store: Store
    buffers: Mapping[int, Contents]
    tolerance: Tolerance

    def agree(self, expected: Snapshot, got: Snapshot) -> bool:
        """Tells whether no number in any buffer is wrong."""
        graded = (grades for i in got for _, grades in self._graded(i, expected[i], got[i]))
        return not any(grades.wrong.any() for grades in graded)

    def same(self, first: Snapshot, second: Snapshot) -> bool:
        """Tells whether two snapshots agree with no allowance in ULPs."""
        return replace(self, tolerance=replace(self.tolerance, ulps=0)).agree(first, second)

    def count(self, expected: Snapshot, got: Snapshot) -> int:
        """Returns the number of mismatches in all the buffers."""
        return sum(self.measure(i, expected[i], got[i]).mismatches for i in got)

    def measure(self, position: int, expected: str, got: str, show: int = 0) -> Difference:
        """Sums up how one buffer differs, and lists its first `show` mismatches."""
        array, element = self.buffers[position]
        found = Difference(array.nbytes // element.itemsize * len(fields(element)))
        for offsets, grades in self._graded(position, expected, got):
            fmt, errors, wrong = grades.format, grades.ulps(), np.flatnonzero(grades.wrong)
            prints = fingerprints([offsets[wrong].astype(np.uint64)])
            found.wrong.record(errors[wrong], prints)
            errors[~grades.is_measurable] = np.inf
            kind = NOT_FINITE if isinstance(fmt, Float) else INTEGER
            found.inexact.record(errors[~grades.exact], kind=kind)
            (wanted,), (given,) = grades.expected, grades.got
            found.first += [
                WrongValue(int(offsets[i]), "", fmt, int(wanted[i]), int(given[i]))
                for i in wrong[:show]
            ]
            found.first = sorted(found.first)[:show]
        found.first = [m._replace(place=_place(array, m.offset)) for m in found.first]
        return found

    def _graded(self, position: int, expected: str, got: str) -> Iterator[tuple[Array, Grades]]:
        """Yields the offsets and grades of the numbers whose bits differ, by chunk and field."""
        if expected == got:
            return
        element = self.buffers[position].element
        size, chunks = element.itemsize, self.store.chunks
        for (start, left), (_, right) in zip(
            chunks(expected, size), chunks(got, size), strict=True
        ):
            for part in fields(element):
                wanted, given = part.of(left, size), part.of(right, size)
                if len(rows := np.flatnonzero(wanted != given)):
                    grades = self.tolerance.grade_values(part.format, wanted[rows], given[rows])
                    yield start + rows * size + part.offset, grades


def _place(array: Array, offset: int) -> str:
    """Returns the index and field at a byte offset, as the caller would index the array."""
    number, within = divmod(offset, array.itemsize)
    index = ", ".join(map(str, np.unravel_index(number, array.shape)))
    return f"[{index}]" + next((f.path for f in fields(array.dtype) if f.offset == within), "")
