"""Identifies a set of cases by their operands, whatever their order.

This is part of format 2: stored files depend on every bit of it.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from softfloat import core
from softfloat.graph import Word
from softfloat.graph.program import Program
from softfloat.model.operations import all_operations
from softfloat.spec.formats import FORMATS, U64, Array
from softfloat.spec.signature import Port, Signature

_MULTIPLIER = 0x9E3779B97F4A7C15


def _fingerprint(first: Word, *others: Word) -> Word:
    state = first.resized(64) + _MULTIPLIER
    for operand in others:
        state = _mixed(state) + operand.resized(64)
    return _mixed(_mixed(state))


def _mixed(state: Word) -> Word:
    product = state * _MULTIPLIER
    return product ^ (product >> 32)


@cache
def _program(widths: tuple[int, ...]) -> Program:
    inputs = tuple(Port(f"x{i}", FORMATS[f"u{bits}"]) for i, bits in enumerate(widths))
    signature = Signature(inputs, (Port("fingerprint", U64),))
    return Program("fingerprint", _fingerprint, signature)


def programs() -> Iterator[Program]:
    """Yields the fingerprint programs that the hot core needs, one for each shape of operands."""
    shapes = (tuple(port.format.bits for port in o.signature.inputs) for o in all_operations())
    return map(_program, dict.fromkeys(shapes))


def fingerprints(operands: Sequence[Array]) -> Array:
    """Returns a well-mixed 64-bit hash of each case's operands."""
    return core.run(_program(tuple(8 * column.itemsize for column in operands)), operands)[0]


@dataclass
class Digest:
    """A digest is the sum of the cases' fingerprints, so those of joined shards add up."""

    total: int = 0

    def add(self, operands: Sequence[Array]) -> None:
        self.total += int(fingerprints(operands).sum())

    def __str__(self) -> str:
        return f"{self.total % 2**64:016x}"
