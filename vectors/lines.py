"""Prints columns of bit patterns as lines of one width."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from softfloat import core
from softfloat.formats import Array

ROWS = 1 << 13  # at a time, so that the text stays in cache


def hex_lines(template: str, columns: Sequence[Array], upper: bool = False) -> Iterator[memoryview]:
    """Each `{}` of the template takes a column's digits. Use each piece before taking the next."""
    line, offsets = b"", []
    *fixed, ending = template.encode().split(b"{}")
    for before, column in zip(fixed, columns, strict=True):
        offsets.append(len(line + before))
        line += before + bytes(2 * column.itemsize)
    count = len(columns[0])
    text = np.tile(np.frombuffer(line + ending, np.uint8), (min(count, ROWS), 1))
    for start in range(0, count, ROWS):
        for offset, column in zip(offsets, columns, strict=True):
            _write_digits(text, offset, np.ascontiguousarray(column[start : start + ROWS]), upper)
        yield text[: count - start].reshape(-1).data


def _write_digits(text: Array, offset: int, column: Array, upper: bool) -> None:
    if native := core.native():
        at, values = native.ffi.from_buffer(text) + offset, native.ffi.from_buffer(column)
        native.lib.sf_write_hex(at, text.shape[1], values, column.itemsize, len(column), upper)
        return
    digits = column.astype(column.dtype.newbyteorder(">")).tobytes().hex()
    characters = np.frombuffer((digits.upper() if upper else digits).encode(), np.uint8)
    text[: len(column), offset : offset + 2 * column.itemsize] = characters.reshape(len(column), -1)
