"""Prints columns of bit patterns as lines of one width."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from softfloat import core
from softfloat.spec.formats import Array, Format

ROWS = 1 << 13  # at a time, so that the text stays in cache


def hex_lines(
    template: str, columns: Sequence[Array], formats: Iterable[Format], upper: bool = False
) -> Iterator[memoryview]:
    """Yields the text of the cases in pieces. Each `{}` of the template takes a column's digits.

    The pieces share one buffer, so use each before taking the next.
    """
    line, places = b"", []
    *fixed, ending = template.encode().split(b"{}")
    for before, fmt in zip(fixed, formats, strict=True):
        places.append(slice(len(line + before), len(line + before) + fmt.digits))
        line += before + bytes(fmt.digits)
    count = len(columns[0])
    text = np.tile(np.frombuffer(line + ending, np.uint8), (min(count, ROWS), 1))
    for start in range(0, count, ROWS):
        for place, column in zip(places, columns, strict=True):
            _write_digits(text, place, np.ascontiguousarray(column[start : start + ROWS]), upper)
        yield text[: count - start].reshape(-1).data


def _write_digits(text: Array, place: slice, column: Array, upper: bool) -> None:
    width = place.stop - place.start
    if width == 2 * column.itemsize and (native := core.native()):
        at, values = native.ffi.from_buffer(text) + place.start, native.ffi.from_buffer(column)
        native.lib.sf_write_hex(at, text.shape[1], values, column.itemsize, len(column), upper)
        return
    digits = column.astype(column.dtype.newbyteorder(">")).tobytes().hex()
    characters = np.frombuffer((digits.upper() if upper else digits).encode(), np.uint8)
    text[: len(column), place] = characters.reshape(len(column), -1)[:, -width:]
