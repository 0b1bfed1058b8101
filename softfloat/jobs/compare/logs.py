"""Lays out the log of an instrumented kernel, which is one more buffer of 32-bit words.

The header has the first workgroup to run, and how many run. So a large range is traced a window at
a time. Then comes a spare row, which takes the records that do not fit. A table follows, with two
words for each work-item: where its rows start, and a count of its executions. One more word gives
the end. The rest is rows as wide as the widest record.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from softfloat.spec.formats import Array

SPARE_ROW = 2  # its first word
TABLE_WORDS = 2  # for each work-item
WINDOW_BYTES = 96 << 20  # of one launch's log; every Vulkan device allows buffers of 128 MiB
TRACE_BYTES = 4 << 30  # of all the logs of one trace


@dataclass(frozen=True, eq=False)
class Window:
    """The workgroups of one launch, with the number of rows that each of their work-items has."""

    groups: range
    rows: Array
    width: int

    @property
    def nbytes(self) -> int:
        return 4 * (self._first_record + self.width * int(self.rows.sum()))

    @property
    def turns(self) -> Array:
        """Returns each row's position among the rows of its own work-item."""
        starts = self._starts()
        turns: Array = np.arange(starts[-1], dtype=np.uint32) - np.repeat(starts[:-1], self.rows)
        return turns

    def log(self, records: Array | None = None) -> Array:
        """Returns a log that has those records, or else zeros."""
        log = np.zeros(self.nbytes // 4, np.uint32)
        log[:SPARE_ROW] = self.groups.start, len(self.groups)
        self._table(log)[::TABLE_WORDS] = self._first_record + self.width * self._starts()
        if records is not None:
            log[self._first_record :] = records.reshape(-1)
        return log

    def with_records(self, log: Array, records: Array) -> Array:
        """Returns a copy of a log with other records."""
        return np.concatenate([log[: self._first_record], records.reshape(-1)])

    def counts(self, log: Array) -> Array:
        """Returns how many executions each work-item had."""
        return self._table(log)[1::TABLE_WORDS]

    def records(self, log: Array) -> Array:
        """Returns the rows, work-item by work-item. Unused ones are zeros."""
        is_used = self.turns < np.repeat(self.counts(log), self.rows)
        records: Array = log[self._first_record :].reshape(-1, self.width) * is_used[:, None]
        return records

    @property
    def _first_record(self) -> int:
        return SPARE_ROW + self.width + TABLE_WORDS * len(self.rows) + 1

    def _table(self, log: Array) -> Array:
        return log[SPARE_ROW + self.width : self._first_record]

    def _starts(self) -> Array:
        """Returns the number of each work-item's first row, and then that of all the rows."""
        starts = np.zeros(len(self.rows) + 1, np.uint32)
        np.cumsum(self.rows, dtype=np.uint32, out=starts[1:])
        return starts


def windows(rows: Array, width: int) -> Iterator[Window]:
    """Divides workgroups among launches. `rows[group, item]` is the rows that a work-item needs.

    A workgroup that would not fit in a window gets fewer rows. The workgroups that would take a
    trace past `TRACE_BYTES` are left out.
    """
    size, table = rows.shape[1], TABLE_WORDS * rows.shape[1]
    room = WINDOW_BYTES // 4 - SPARE_ROW - width - 1
    words = table + width * rows.sum(axis=1, dtype=np.int64)
    if (is_too_large := words > room).any():
        rows = rows.copy()
        rows[is_too_large] = np.minimum(
            rows[is_too_large], np.uint32((room - table) // width // size)
        )
        words = table + width * rows.sum(axis=1, dtype=np.int64)
    ends, start = np.cumsum(words), 0
    groups = int(np.searchsorted(ends, TRACE_BYTES // 4, "right"))
    while start < groups:
        stop = min(int(np.searchsorted(ends, ends[start] - words[start] + room, "right")), groups)
        yield Window(range(start, stop), rows[start:stop].reshape(-1), width)
        start = stop
