"""Holds cases in memory, as columns of bit patterns."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from softfloat.errors import OperandTypeError, SoftfloatError
from softfloat.model.operations import Operation
from softfloat.spec.formats import Array, Format, Integer

CHUNK = 1 << 16  # cases read at a time


@dataclass(frozen=True)
class Cases:
    """Some cases of one operation, as a column of bit patterns for each operand and output."""

    operands: tuple[Array, ...]
    outputs: tuple[Array, ...]  # without the flags
    flags: Array | None = None
    start: int = 0  # the number of the first case
    lines: list[tuple[int, int]] = field(default_factory=list)  # (row, line) of each unbroken run
    unknown: Array | None = None  # marks the rows whose outputs had a simulator's x, z or U
    unknown_operands: Array | None = None  # marks those whose operands did too, and read as zeros
    offsets: Array | None = None  # each row's distance from `start`, if cases were left out

    @classmethod
    def of(cls, operation: Operation, columns: Sequence[Array], start: int, **more: Any) -> Cases:
        """Returns the cases whose columns these are, in the order of `column_formats`."""
        arity, width = operation.arity, len(column_formats(operation))
        flags = columns[width] if len(columns) > width else None
        return cls(tuple(columns[:arity]), tuple(columns[arity:width]), flags, start, **more)

    def __len__(self) -> int:
        return len(self.result)

    @property
    def result(self) -> Array:
        return self.outputs[0]

    @property
    def columns(self) -> list[Array]:
        return [*self.operands, *self.outputs, *([] if self.flags is None else [self.flags])]

    def number(self, row: int) -> int:
        """Returns the case number of a row."""
        return self.start + (row if self.offsets is None else int(self.offsets[row]))

    def line(self, row: int) -> int | None:
        """Returns the line of the file that a row came from, or None if it was not text."""
        if not self.lines:
            return None
        first_row, first_line = self.lines[bisect_right(self.lines, row, key=lambda x: x[0]) - 1]
        return first_line + row - first_row


def column_formats(operation: Operation, flags: bool = False) -> dict[str, Format]:
    """Returns the name and the format of each column: the operands, and then the outputs."""
    return dict(operation.signature.with_flags(flags).ports)


def as_patterns(array: Array, fmt: Format, place: str, start: int = 0) -> Array:
    """Returns an array as bit patterns of the format, or refuses it with an error at `place`.

    The array may hold values of the format, or unsigned integers that are their bits.
    """
    array = array.astype(array.dtype.newbyteorder("="), copy=False)
    kind, width = array.dtype.kind, 8 * array.itemsize
    saved = fmt.spelling.ml_dtypes and array.dtype == f"V{fmt.bits // 8}"  # as NumPy saves those
    if array.dtype == fmt.bits_dtype or saved or array.dtype == fmt.dtype:
        return array.view(fmt.bits_dtype)
    if kind not in ("iu" if isinstance(fmt, Integer) else "u") or width < fmt.bits:
        wanted = " or ".join(dict.fromkeys(map(str, (fmt.dtype, fmt.bits_dtype))))
        raise OperandTypeError(f"{place} holds {array.dtype}, but {fmt} needs {wanted}")
    # A signed array holds values, and an unsigned one bit patterns.
    least, most = (fmt.min, fmt.max) if isinstance(fmt, Integer) and kind == "i" else (0, fmt.mask)
    if len(outside := np.flatnonzero((array < least) | (array > most))):
        number = array[outside[0]]
        problem = "is negative, and does not fit" if number < 0 == least else "is too wide for"
        raise SoftfloatError(f"{place}[{start + outside[0]}]: {number} {problem} {fmt}")
    return array.astype(fmt.bits_dtype)
