"""Reads lines of hexadecimal fields: the `hex` and `testfloat` formats.

The hot core takes runs of plain lines. Every other line comes here, and so does every error.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import BinaryIO

import numpy as np

from softfloat import core
from softfloat.errors import SoftfloatError
from softfloat.formats import FLOATS, Array, Float, Format
from softfloat.operations import Operation
from softfloat.vectors.cases import Cases, Header, column_formats

MAX_LINE = 1 << 16
BLOCK = 1 << 20

_COMMENT = re.compile("#|//")
_FIELD = re.compile(r"[^\s,;\"']+")
_HEX = re.compile(r"(?:0[xX])?([0-9a-fA-F]+)")
_TITLE = re.compile(r"(?!(?:[xz]{2,}|nan|inf)$)[a-z_(][\w()./-]*", re.IGNORECASE)
_RESULT_TITLES = {"result", "res", "out", "output", "got", "actual", "expected"}


class TextReader:
    """Iterating gives the cases. `header` is known once the first of them have come."""

    def __init__(self, stream: BinaryIO, name: str, operation: Operation, flags: bool) -> None:
        self.header: Header | None = None
        self._stream, self._name, self._operation = stream, name, operation
        self._formats = column_formats(operation, flags)
        self._line = 1
        self._count = 0
        self._seen_case = False

    def __iter__(self) -> Iterator[Cases]:
        rest = self._stream.read(3).removeprefix(b"\xef\xbb\xbf")
        try:
            while block := self._stream.read(BLOCK):
                text = rest + block
                end = text.rfind(b"\n") + 1
                rest = text[end:]
                yield from self._cases(text, end)
                if len(rest) > MAX_LINE:
                    self._fields(rest)
            yield from self._last_line(rest)
        except SoftfloatError as error:
            raise SoftfloatError(f"{self._name}, line {self._line}: {error}") from None
        promised = self.header.cases if self.header else None
        if promised not in (None, self._count):
            raise SoftfloatError(
                f"{self._name} has {self._count:,} cases, but its header says {promised:,}: it is "
                "truncated or was edited (if on purpose, delete cases= from the header)"
            )

    def _last_line(self, text: bytes) -> Iterator[Cases]:
        *complete, unended = text.split(b"\n")
        for line in complete:
            yield from self._cases(line + b"\n", len(line) + 1)
        fields = self._fields(unended, remember=False)
        last = _HEX.fullmatch(fields[-1]) if fields else None
        if last and len(last[1]) < [*self._formats.values()][-1].digits:
            raise SoftfloatError(f"the file ends in the short field {fields[-1]}: it is truncated")
        yield from self._cases(unended + b"\n", len(unended) + 1)

    def _cases(self, text: bytes, end: int) -> Iterator[Cases]:
        most = end // (2 * len(self._formats)) + 1  # untouched pages cost nothing
        columns = [np.empty(most, fmt.bits_dtype) for fmt in self._formats.values()]
        read_plain = _PlainLines(text, end, columns) if core.native() else None
        offset, row, runs = 0, 0, []
        while offset < end:
            runs.append((row, self._line))
            if read_plain and self._seen_case:
                offset, next_row = read_plain(offset, row)
                self._line, row = self._line + next_row - row, next_row
                if offset == end:
                    break
            line_end = text.index(b"\n", offset)
            if values := self._values(self._fields(text[offset:line_end])):
                for column, value in zip(columns, values, strict=True):
                    column[row] = value
                row, self._seen_case = row + 1, True
            offset, self._line = line_end + 1, self._line + 1
        if row:
            cases = Cases.of_columns([c[:row] for c in columns], self._operation.arity, self._count)
            self._count += row
            yield replace(cases, lines=runs)

    def _fields(self, line: bytes, remember: bool = True) -> list[str]:
        if b"\0" in line:
            raise SoftfloatError(
                "this is binary data or UTF-16. Save text as UTF-8; for raw buffers, name one file "
                "for each operand and one for the result"
            )
        if b"\r" in line.strip():
            raise SoftfloatError("lines end in a lone carriage return: save them with LF or CRLF")
        if len(line) > MAX_LINE:
            raise SoftfloatError(f"the line is longer than the limit of {MAX_LINE:,} bytes")
        data, *comment = _COMMENT.split(line.decode("utf-8-sig", "replace"), maxsplit=1)
        if remember and comment and (header := Header.parse(comment[0])):
            self._take(header)
        return _FIELD.findall(data)

    def _take(self, header: Header) -> None:
        header.require_operation(self._operation)
        if self._seen_case and not self.header:
            raise SoftfloatError("a softfloat header must come before the first case")
        self.header = self.header.followed_by(header) if self.header else header

    def _values(self, fields: list[str]) -> list[int]:
        if not fields or (not self._seen_case and self._is_title(fields)):
            return []
        if len(fields) != len(self._formats):
            hint = self._column_hint(fields)
            names = " ".join(self._formats)
            raise SoftfloatError(
                f"{len(fields)} columns, but {self._operation} needs {len(self._formats)} "
                f"({names}){hint}"
            )
        if not self._seen_case:
            self._refuse_narrower_floats(fields)
        return [
            _value(field, *column)
            for field, column in zip(fields, self._formats.items(), strict=True)
        ]

    def _is_title(self, fields: list[str]) -> bool:
        """Words only, so that a damaged case is never taken for a title and skipped."""
        hexadecimal = [field for field in fields if _HEX.fullmatch(field)]
        if not all(map(_TITLE.fullmatch, fields)) or any(len(field) > 1 for field in hexadecimal):
            return False
        if hexadecimal == fields:
            raise SoftfloatError("these may be column titles or numbers: start titles with #")
        named = [i for i, field in enumerate(fields) if field.lower() in _RESULT_TITLES]
        if len(fields) == len(self._formats) and named and self._operation.arity not in named:
            raise SoftfloatError(f"the columns must be in the order {' '.join(self._formats)}")
        return True

    def _column_hint(self, fields: list[str]) -> str:
        if "flags" in self._formats:
            return "; without flags, use --format hex" * (len(fields) == len(self._formats) - 1)
        has_flags = len(fields) == len(self._formats) + 1 and len(fields[-1]) == 2
        return "; if the last is TestFloat's flags, use --format testfloat" * has_flags

    def _refuse_narrower_floats(self, fields: list[str]) -> None:
        operand = self._operation.operand
        widths = {
            len(field.lower().removeprefix("0x")) for field in fields[: self._operation.arity]
        }
        for fmt in FLOATS:
            narrower = isinstance(operand, Float) and fmt.bits < operand.bits
            if narrower and widths == {fmt.digits}:
                raise SoftfloatError(
                    f"the operands have the {fmt.digits} digits of {fmt}, not {operand}"
                )


class _PlainLines:
    def __init__(self, text: bytes, end: int, columns: list[Array]) -> None:
        ffi, self._lib = core.native().ffi, core.native().lib
        self._offset = ffi.new("size_t *")
        self._text, self._rows = text, len(columns[0])
        pointers = ffi.new("void *[]", [ffi.from_buffer(column) for column in columns])
        self._layout = (
            end,
            pointers,
            ffi.new("int[]", [c.itemsize for c in columns]),
            len(columns),
        )

    def __call__(self, offset: int, row: int) -> tuple[int, int]:
        self._offset[0] = offset
        row = self._lib.sf_read_hex(self._text, self._offset, *self._layout, row, self._rows)
        return self._offset[0], row


def _value(field: str, column: str, fmt: Format) -> int:
    match = _HEX.fullmatch(field)
    if not match:
        raise SoftfloatError(f"column {column}: {field[:40]!r} is not a hexadecimal bit pattern")
    if len(match[1]) > fmt.digits:
        raise SoftfloatError(
            f"column {column}: {field[:40]} is too wide for {fmt}, which has {fmt.digits} digits"
        )
    return int(match[1], 16)
