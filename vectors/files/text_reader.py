"""Reads lines of hexadecimal fields: the `hex` and `testfloat` formats.

The hot core takes runs of plain lines. Every other line comes here, and so does every error.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from softfloat import core
from softfloat.errors import SoftfloatError
from softfloat.model.operations import Operation
from softfloat.spec.formats import U64, Array
from softfloat.vectors.cases import Cases
from softfloat.vectors.files.header import Header, closing_digest
from softfloat.vectors.files.shards import Shards
from softfloat.vectors.files.text_line import MAX_LINE, TextLine
from softfloat.vectors.files.text_parser import TextParser, Values
from softfloat.vectors.files.titles import Layout

BLOCK = 1 << 20


class TextReader:
    """Reads a text file a block at a time. Iterating over it yields the cases.

    It has `notes` and `skipped_lines` once they have all been taken.
    """

    def __init__(
        self, stream: BinaryIO, name: str, operation: Operation, flags: bool, fpu: str | None = None
    ) -> None:
        self.shards = Shards(operation, name)
        self._stream, self._name, self._operation = stream, name, operation
        self._parser = TextParser(operation, flags, fpu)
        self._line = 1

    def __iter__(self) -> Iterator[Cases]:
        rest = b""
        try:
            while block := self._stream.read(BLOCK):
                text = rest + block
                end = text.rfind(b"\n") + 1
                rest = text[end:]
                yield from self._cases(text, end)
                if len(rest) > MAX_LINE:
                    TextLine.of(rest)
            yield from self._last_line(rest)
        except SoftfloatError as error:
            raise SoftfloatError(f"{self._name}, line {self._line}: {error}") from None
        self.notes, self.skipped_lines = list(self._parser.notes), self._parser.skipped_lines

    def _last_line(self, text: bytes) -> Iterator[Cases]:
        for cases in self._cases(text + b"\n", len(text) + 1):
            self._line -= 1
            self._parser.require_whole(TextLine.of(text))
            yield cases

    def _cases(self, text: bytes, end: int) -> Iterator[Cases]:
        parser, offset = self._parser, 0
        rows = _Rows(self._operation, parser.layout, text, end)
        while offset < end:
            if parser.is_settled and core.native():
                offset, self._line = rows.read_plain(offset, self._line)
                if offset == end:
                    break
            line_end = text.index(b"\n", offset)
            line = TextLine.of(text[offset:line_end])
            if header := Header.parse(line.text):
                yield from self._finished(rows)
                self.shards.begin(header, self._line)
                parser.fpu = header.model.rules.fpu.name or parser.fpu
            elif digest := closing_digest(line.text):
                self.shards.close(digest)
            elif values := parser.take(line):
                if parser.layout is not rows.layout:
                    yield from self._finished(rows)
                    rows = _Rows(self._operation, parser.layout, text, end)
                rows.append(values, self._line)
            offset, self._line = line_end + 1, self._line + 1
        yield from self._finished(rows)

    def _finished(self, rows: _Rows) -> Iterator[Cases]:
        if cases := rows.take(self.shards.rows):
            self.shards.add(cases.operands)
            yield cases


class _Rows:
    """This holds the cases of one block of text, as they are read."""

    def __init__(self, operation: Operation, layout: Layout, text: bytes, end: int) -> None:
        self._operation, self.layout, self._text, self._end = operation, layout, text, end
        self._room = end // (2 * len(layout.ports)) + 1  # untouched pages cost nothing
        formats = (layout.formats[port] if port else U64 for port in layout.ports)
        self._in_file = [np.empty(self._room, fmt.bits_dtype) for fmt in formats]
        self._columns = [self._in_file[layout.ports.index(port)] for port in layout.formats]
        self._unknown: Array = np.zeros((2, self._room), bool)  # in any column; in an operand
        self._runs: list[tuple[int, int]] = []
        self._taken = self._row = 0
        if native := core.native():
            ffi, self._read_hex = native.ffi, native.lib.sf_read_hex
            self._offset = ffi.new("size_t *")
            self._pointers = ffi.new("void *[]", [ffi.from_buffer(c) for c in self._in_file])
            self._sizes = ffi.new("int[]", [column.itemsize for column in self._in_file])

    def read_plain(self, offset: int, line: int) -> tuple[int, int]:
        """Reads plain lines in the hot core, and returns the offset and number of the next line."""
        self._runs.append((self._row - self._taken, line))
        self._offset[0], before = offset, self._row
        columns = self._pointers, self._sizes, len(self._in_file)
        self._row = self._read_hex(
            self._text, self._offset, self._end, *columns, before, self._room
        )
        return self._offset[0], line + self._row - before

    def append(self, values: Values, line: int) -> None:
        self._runs.append((self._row - self._taken, line))
        for column, pattern in zip(self._columns, values, strict=True):
            column[self._row] = pattern or 0
        if None in values:
            self._unknown[:, self._row] = True, None in values[: self._operation.arity]
        self._row += 1

    def take(self, start: int) -> Cases:
        """Returns the cases that have been read since the last call."""
        rows, runs = slice(self._taken, self._row), self._runs
        self._taken, self._runs = self._row, []
        unknown, operands = (mask if mask.any() else None for mask in self._unknown[:, rows])
        columns = [column[rows] for column in self._columns]
        return Cases.of(
            self._operation, columns, start, lines=runs, unknown=unknown, unknown_operands=operands
        )
