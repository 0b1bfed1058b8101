"""Identifies a set of cases by their operands, whatever their order.

This is part of format 2: stored files depend on every bit of it.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from softfloat.formats import Array

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_ROWS = 1 << 14  # at a time, to stay in cache


def fingerprints(operands: Sequence[Array]) -> Iterator[Array]:
    """A well-mixed 64-bit number for each case, in pieces."""
    for start in range(0, len(operands[0]), _ROWS):
        first, *others = (column[start : start + _ROWS] for column in operands)
        state = first + _MULTIPLIER
        for column in others:
            _mix(state)
            state += column
        _mix(state)
        _mix(state)
        yield state


def _mix(state: Array) -> None:
    state *= _MULTIPLIER
    state ^= state >> np.uint64(32)


@dataclass
class Digest:
    """The sum of the cases' fingerprints. That of joined shards is the sum of theirs."""

    total: int = 0

    def add(self, operands: Sequence[Array]) -> None:
        self.total += sum(int(piece.sum()) for piece in fingerprints(operands))

    def __str__(self) -> str:
        return f"{self.total % 2**64:016x}"
