"""Reads lines of hexadecimal fields: the `hex` and `testfloat` formats.

The hot core takes runs of plain lines. Every other line comes here, and so does every error.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from softfloat import core
from softfloat.errors import SoftfloatError
from softfloat.formats import FLOATS, U64, Array, Float
from softfloat.operations import Operation
from softfloat.vectors.cases import Cases
from softfloat.vectors.files.header import Header, closing_digest
from softfloat.vectors.files.shards import Shards
from softfloat.vectors.files.text_line import MAX_LINE, TextLine, is_short, value
from softfloat.vectors.files.titles import Layout, name_a_result, name_the_columns

BLOCK = 1 << 20


class TextReader:
    """Iterating gives the cases."""

    def __init__(self, stream: BinaryIO, name: str, operation: Operation, flags: bool) -> None:
        self.shards = Shards(operation, name)
        self.skipped_lines = 0
        self.notes: list[str] = []
        self._stream, self._name, self._operation, self._flags = stream, name, operation, flags
        self._layout = Layout.untitled(operation, flags)
        self._line = 1
        self._seen_case = False  # since the last titles
        self._any_case = False
        self._unsure: TextLine | None = None  # words that may be titles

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

    def _last_line(self, text: bytes) -> Iterator[Cases]:
        line = TextLine.of(text)
        for cases in self._cases(text + b"\n", len(text) + 1):
            port, ends_there = self._layout.ports[-1], len(line.fields) == len(self._layout.ports)
            if port and ends_there and is_short(line.fields[-1], self._layout.formats[port]):
                self._line -= 1
                raise SoftfloatError(
                    f"the file ends in the short field {line.fields[-1]}: it is truncated"
                )
            yield cases

    def _cases(self, text: bytes, end: int) -> Iterator[Cases]:
        rows, offset = _Rows(self._layout, text, end), 0
        while offset < end:
            if self._seen_case and core.native():
                offset, self._line = rows.read_plain(offset, self._line)
                if offset == end:
                    break
            line_end = text.index(b"\n", offset)
            line = TextLine.of(text[offset:line_end])
            if header := Header.parse(line.text):
                yield from self._finished(rows)
                self.shards.begin(header, self._line)
            elif self._is_case(line):
                if not self._seen_case:
                    self._settle_layout(line.fields)
                if self._layout != rows.layout:
                    yield from self._finished(rows)
                    rows = _Rows(self._layout, text, end)
                rows.append(self._values(line.fields), self._line)
                self._seen_case = self._any_case = True
            offset, self._line = line_end + 1, self._line + 1
        yield from self._finished(rows)

    def _finished(self, rows: _Rows) -> Iterator[Cases]:
        if cases := rows.take(self._operation, self.shards.rows):
            self.shards.add(cases.operands)
            yield cases

    def _is_case(self, line: TextLine) -> bool:
        """If it is not, takes from it what it says about the others."""
        if not line.fields:
            self._take_comment(line)
            return False
        if not line.is_simulators and not self._took_words(line):
            return True
        self.skipped_lines += 1
        return False

    def _take_comment(self, line: TextLine) -> None:
        if digest := closing_digest(line.text):
            self.shards.close(digest)
        elif (comment := TextLine.of(line.comment.encode())).is_words:
            if name_the_columns(self._operation, comment.titles, most_unknown=0):
                self._use_titles(comment.titles)
            elif name_the_columns(self._operation, [*comment.titles[:-1], "result"], 0):
                self._unsure, self._seen_case = comment, False
        elif comment.is_numbers(len(self._layout.ports)):
            self.skipped_lines += 1

    def _took_words(self, line: TextLine) -> bool:
        if not line.is_words:
            return not self._any_case and line.is_prose(self._operation.operand)
        titles = line.titles
        if line.is_numbers(len(titles)):
            if self._any_case:
                return False
            raise SoftfloatError("these may be column titles or numbers: start titles with #")
        if name_the_columns(self._operation, titles, len(titles) if line.has_cells else 1):
            self._use_titles(titles)
        elif self._any_case or line.has_unknown_digits:
            return False
        else:
            self._unsure = line
        return True

    def _use_titles(self, titles: list[str]) -> None:
        layout = Layout.titled(self._operation, titles)
        if self._flags and "flags" not in layout.formats:
            layout = Layout.titled(self._operation, [*titles, "flags"])
        self._layout, self._unsure, self._seen_case = layout, None, False

    def _settle_layout(self, fields: list[str]) -> None:
        """Words are titles after all if the first case under them has as many columns."""
        if self._unsure and len(titles := self._unsure.titles) == len(fields):
            results = name_a_result(self._operation, titles)
            if self._unsure.has_cells or name_the_columns(self._operation, titles, 1):
                self._use_titles(titles)
            elif True in results[: self._operation.arity] or results.count(True) > 1:
                raise SoftfloatError(
                    f"if {' '.join(titles)!r} are titles, the columns must be in the order "
                    f"{' '.join(self._layout.titles)}, or have those names; if not, add a #"
                )
        self.notes += [note for note in self._layout.notes if note not in self.notes]
        if not self._any_case:
            self._refuse_narrower_floats(fields)

    def _values(self, fields: list[str]) -> list[int | None]:
        """In the order of the ports. None stands for unknown digits."""
        layout = self._layout
        if layout.has_remarks:
            fields = fields[: len(layout.ports)]
        if len(fields) != len(layout.ports):
            raise SoftfloatError(
                f"{len(fields)} columns, but {self._operation} needs {len(layout.ports)} "
                f"({' '.join(layout.titles)}){self._column_hint(fields)}"
            )
        by_port = dict(zip(layout.ports, fields, strict=True))
        prefixed = fields[0].lower().startswith("0x")
        values = [value(by_port[port], port, fmt, prefixed) for port, fmt in layout.formats.items()]
        arity = self._operation.arity
        if None in values[:arity] and None not in values[arity:]:
            port = list(layout.formats)[values.index(None)]
            raise SoftfloatError(f"column {port}: the operand {by_port[port]} has unknown digits")
        return values

    def _column_hint(self, fields: list[str]) -> str:
        spare = len(fields) - len(self._layout.ports)
        if spare == -1 and self._flags:
            return "; without flags, use --format hex"
        if spare == 1 and not self._flags and len(fields[-1]) == 2:
            return "; if the last is TestFloat's flags, use --format testfloat"
        return "; a column is empty or missing" if spare < 0 else ""

    def _refuse_narrower_floats(self, fields: list[str]) -> None:
        operand, inputs = self._operation.operand, list(self._layout.formats)
        widths = {
            len(field.lower().removeprefix("0x"))
            for field, port in zip(fields, self._layout.ports, strict=False)
            if port in inputs[: self._operation.arity]
        }
        for fmt in FLOATS:
            narrower = isinstance(operand, Float) and fmt.bits < operand.bits
            if narrower and widths == {fmt.digits}:
                raise SoftfloatError(
                    f"the operands have the {fmt.digits} digits of {fmt}, not {operand}"
                )


class _Rows:
    """The cases of one block of text, as they are read."""

    def __init__(self, layout: Layout, text: bytes, end: int) -> None:
        self.layout, self._text, self._end = layout, text, end
        self._room = end // (2 * len(layout.ports)) + 1  # untouched pages cost nothing
        formats = (layout.formats[port] if port else U64 for port in layout.ports)
        self._in_file = [np.empty(self._room, fmt.bits_dtype) for fmt in formats]
        self._columns = [self._in_file[layout.ports.index(port)] for port in layout.formats]
        self._unknown: Array = np.zeros(self._room, bool)
        self._runs: list[tuple[int, int]] = []
        self._taken = self._row = 0
        if native := core.native():
            ffi, self._read_hex = native.ffi, native.lib.sf_read_hex
            self._offset = ffi.new("size_t *")
            self._pointers = ffi.new("void *[]", [ffi.from_buffer(c) for c in self._in_file])
            self._sizes = ffi.new("int[]", [column.itemsize for column in self._in_file])

    def read_plain(self, offset: int, line: int) -> tuple[int, int]:
        """Gives the offset and the number of the first line that is not plain."""
        self._runs.append((self._row - self._taken, line))
        self._offset[0], before = offset, self._row
        columns = self._pointers, self._sizes, len(self._in_file)
        self._row = self._read_hex(
            self._text, self._offset, self._end, *columns, before, self._room
        )
        return self._offset[0], line + self._row - before

    def append(self, values: list[int | None], line: int) -> None:
        self._runs.append((self._row - self._taken, line))
        for column, pattern in zip(self._columns, values, strict=True):
            column[self._row] = pattern or 0
        self._unknown[self._row] = None in values
        self._row += 1

    def take(self, operation: Operation, start: int) -> Cases:
        """Those read since the last call."""
        rows, runs = slice(self._taken, self._row), self._runs
        self._taken, self._runs = self._row, []
        unknown = self._unknown[rows] if self._unknown[rows].any() else None
        columns = [column[rows] for column in self._columns]
        return Cases.of(operation, columns, start, lines=runs, unknown=unknown)
