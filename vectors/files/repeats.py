"""Finds stuck and repeated rows under a format-1 header, which has no digest.

Release 0.1.0's cases do repeat, above all in narrow types and in conversions. The limits here lie
well above the most that it wrote in any stretch, and do not depend on the order of the rows.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from softfloat.model.operations import Operation
from softfloat.spec.formats import Array
from softfloat.vectors.files.digest import fingerprints

_BUCKETS = 1 << 12
_MOST_KEPT = 1 << 20  # past this many rows, only stuck ones are looked for


class Repeats:
    """Counts how often the rows of one shard have the same operands."""

    def __init__(self, operation: Operation) -> None:
        self._unary = operation.arity == 1
        self._bits = operation.signature.input_bits
        self._rows = 0
        self._kept: list[Array] = []
        self._histogram = np.zeros(_BUCKETS, np.int64)

    def add(self, operands: Sequence[Array]) -> None:
        added = fingerprints(operands)
        self._histogram += np.bincount(added.view(np.int64) & (_BUCKETS - 1), minlength=_BUCKETS)
        self._rows += len(added)
        if self._rows <= _MOST_KEPT:
            self._kept.append(added)

    def problem(self) -> str | None:
        """Returns what is wrong with the rows so far, or None if they repeat no more than usual."""
        rows = self._rows
        if self._histogram.max() >= (16 + rows / 2 if self._unary else 6 + rows / 8):
            return "many rows have the same operands, as if stuck or zeroed"
        if not 0 < rows <= _MOST_KEPT or self._bits <= 16:
            return None
        ordered = np.sort(np.concatenate(self._kept))
        repeats = np.count_nonzero(ordered[1:] == ordered[:-1])
        if repeats >= (8 + 0.4 * rows if self._unary or self._bits < 48 else 4 + rows / 5):
            return f"{repeats:,} rows repeat others"
        return None
