"""Measures how one state of a kernel's buffers differs from another."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from softfloat.jobs.compare.arguments import Contents
from softfloat.jobs.compare.layouts import Field, fields
from softfloat.jobs.store import Snapshot, Store
from softfloat.reports.failing import fingerprints
from softfloat.reports.statistics import INTEGER, NOT_FINITE, ErrorStatistics
from softfloat.spec.formats import Array, Float, Format
from softfloat.tolerance.grading import Grades, Tolerance
from softfloat.tolerance.numbers import same, ulps


class WrongValue(NamedTuple):
    """This is one number in a buffer that mismatches. Its values are bit patterns."""

    offset: int  # in bytes
    place: str  # such as [3, 17] or [5].mass
    format: Format
    expected: int
    got: int


class Census(NamedTuple):
    """This says how many numbers a run changed, and how many of those it left as NaNs."""

    changed: int
    nans: int

    @classmethod
    def total(cls, parts: Iterable[Census]) -> Census:
        return cls(*map(sum, zip((0, 0), *parts, strict=True)))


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

    @property
    def exact(self) -> Comparer:
        """Returns the comparer that has no allowance in ULPs."""
        return replace(self, tolerance=replace(self.tolerance, ulps=0))

    @property
    def any_nan(self) -> Comparer:
        """Returns the comparer to which all NaNs are alike."""
        return replace(self, tolerance=replace(self.tolerance, nan_bits=False))

    def agree(self, expected: Snapshot, got: Snapshot) -> bool:
        """Tells whether no number in any buffer is wrong."""
        graded = (grades for i in got for _, grades in self._graded(i, expected[i], got[i]))
        return not any(grades.wrong.any() for grades in graded)

    def same(self, first: Snapshot, second: Snapshot) -> bool:
        """Tells whether two snapshots agree with no allowance in ULPs."""
        return self.exact.agree(first, second)

    def count(self, expected: Snapshot, got: Snapshot) -> int:
        """Returns the number of mismatches in all the buffers."""
        return sum(self.measure(i, expected[i], got[i]).mismatches for i in got)

    def nearest(self, expected: Snapshot, got: Snapshot, others: Sequence[Snapshot]) -> Snapshot:
        """Returns `expected`, with each value taken from another snapshot if that is nearer."""

        def choose(fmt: Format, best: Array, given: Array, *candidates: Array) -> Array:
            for other in candidates:
                is_nearer = ulps(fmt, other, given) < ulps(fmt, best, given)
                best = np.where(is_nearer | (other == given), other, best)
            return best

        return self._combined(expected, got, choose, others) if others else expected

    def matching(self, expected: Snapshot, got: Snapshot, other: Snapshot) -> Snapshot:
        """Returns `expected`, with each value that was got where the other snapshot has it too."""
        return self.adopted(expected, got, self.is_match, [other])

    def is_match(self, fmt: Format, _: Array, got: Array, other: Array) -> Array:
        """Marks the values that another snapshot has too, as `adopted` asks."""
        return got == other if self.tolerance.nan_bits else same(fmt, got, other)

    def adopted(
        self,
        expected: Snapshot,
        got: Snapshot,
        accepts: Callable[..., Array],
        others: Sequence[Snapshot],
    ) -> Snapshot:
        """Returns `expected`, with each value that was got where `accepts` marks it.

        That function takes a format, and then values of `expected`, of `got` and of the others.
        """

        def choose(fmt: Format, wanted: Array, given: Array, *columns: Array) -> Array:
            return np.where(accepts(fmt, wanted, given, *columns), given, wanted)

        return self._combined(expected, got, choose, others)

    def differing(self, expected: Snapshot, got: Snapshot) -> Iterator[tuple[Format, Array, Array]]:
        """Yields the numbers whose bits differ, some of one format at a time."""
        for i in got:
            for _, grades in self._graded(i, expected[i], got[i]):
                yield grades.format, grades.expected[0], grades.got[0]

    def differs_in(self, ways: int, expected: Snapshot, got: Snapshot) -> bool:
        """Tells whether so many unlike numbers differ. Floats with one fraction count as alike."""
        seen = set[int]()
        for fmt, wanted, given in self.differing(expected, got):
            fraction = fmt.min_normal - 1 if isinstance(fmt, Float) else fmt.mask
            seen.update(np.unique(wanted[~same(fmt, wanted, given)] & fraction)[:ways].tolist())
            if len(seen) >= ways:
                return True
        return False

    def census(self, position: int, before: str, after: str) -> Census:
        """Counts the numbers in a buffer that a run changed, and the NaNs among those."""
        changed = nans = 0
        for _, (old, new) in self._chunks(position, before, after) if before != after else ():
            for part, (first, second) in self._by_field(position, old, new):
                changed += int(np.count_nonzero(is_changed := first != second))
                if isinstance(part.format, Float):
                    nans += int(np.count_nonzero(is_changed & part.format.is_nan(second)))
        return Census(changed, nans)

    def measure(self, position: int, expected: str, got: str, show: int = 0) -> Difference:
        """Sums up how one buffer differs, and lists its first `show` mismatches."""
        array, element, *_ = self.buffers[position]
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
        for start, pieces in self._chunks(position, expected, got) if expected != got else ():
            size = self.buffers[position].element.itemsize
            for part, (wanted, given) in self._by_field(position, *pieces):
                if len(rows := np.flatnonzero(wanted != given)):
                    grades = self.tolerance.grade_values(part.format, wanted[rows], given[rows])
                    yield start + rows * size + part.offset, grades

    def _combined(
        self,
        expected: Snapshot,
        got: Snapshot,
        choose: Callable[..., Array],
        others: Sequence[Snapshot],
    ) -> Snapshot:
        """Returns `expected`, with what `choose` gives for each number that differs from `got`."""

        def chunks(i: int) -> Iterator[Array]:
            for _, (first, *rest) in self._chunks(i, expected[i], got[i], *(x[i] for x in others)):
                combined = first.copy()
                for part, columns in self._by_field(i, combined, *rest):
                    if len(rows := np.flatnonzero(columns[0] != columns[1])):
                        columns[0][rows] = choose(part.format, *(x[rows] for x in columns))
                yield combined

        differing = (i for i in got if expected[i] != got[i])
        return expected | {i: self.store.put(partial(chunks, i)) for i in differing}

    def _chunks(self, position: int, *names: str) -> Iterator[tuple[int, list[Array]]]:
        """Yields the same piece of several states of a buffer, after the byte where it starts."""
        size = self.buffers[position].element.itemsize
        for pieces in zip(*(self.store.chunks(name, size) for name in names), strict=True):
            yield pieces[0][0], [data for _, data in pieces]

    def _by_field(self, position: int, *pieces: Array) -> Iterator[tuple[Field, list[Array]]]:
        element = self.buffers[position].element
        for part in fields(element):
            yield part, [part.of(data, element.itemsize) for data in pieces]


def _place(array: Array, offset: int) -> str:
    """Returns the index and field at a byte offset, as the caller would index the array."""
    number, within = divmod(offset, array.itemsize)
    index = ", ".join(map(str, np.unravel_index(number, array.shape)))
    return f"[{index}]" + next((f.path for f in fields(array.dtype) if within in f.span), "")
