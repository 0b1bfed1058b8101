"""One line of a text file: its fields, its comment, and what it looks like."""

from __future__ import annotations

import re
from dataclasses import dataclass

from softfloat.errors import SoftfloatError
from softfloat.formats import Format

MAX_LINE = 1 << 16

_COMMENT = re.compile("#|//")
_FIELD = re.compile(r"[^\s,;\"']+")
_CELL_BREAK = re.compile(r"[,;\t](?![^()]{0,40}\))")  # but not that of fmod(x,y)
_SPACED_TITLE = re.compile(r"(?:(?:device|operand) )?[^\s\"']+", re.IGNORECASE)
_HEX = re.compile(r"(?:0[xX])?([0-9a-fA-F]+)")
_UNKNOWN = re.compile(r"[0-9a-f]*[xzuw][0-9a-fxzuw]*", re.IGNORECASE)  # from Verilog or VHDL
_WORD = re.compile(r"(?!(?:nan|inf)$)[^\W\d].*|[(\[].*|[-=*_+|:]+", re.IGNORECASE)
_SPREADSHEET_ERROR = re.compile(r"#(?:[A-Z][A-Z/0]*[!?]|N/A|#+(?=\"?[,;\t]+\"?\w))(?=[\s,;\"]|$)")
_SIMULATOR = re.compile(r"\$(?:finish|stop)\b|^(?:VCD|FST|LXT2?) info:")


@dataclass(frozen=True)
class TextLine:
    text: str
    data: str
    comment: str
    fields: list[str]

    @classmethod
    def of(cls, line: bytes) -> TextLine:
        if b"\0" in line:
            raise SoftfloatError(
                "this is binary data or UTF-16. Save text as UTF-8; for raw buffers, name one file "
                "for each operand and one for the result"
            )
        if b"\r" in line.strip():
            raise SoftfloatError("lines end in a lone carriage return: save them with LF or CRLF")
        if len(line) > MAX_LINE:
            raise SoftfloatError(f"the line is longer than the limit of {MAX_LINE:,} bytes")
        text = line.decode("utf-8-sig", "replace")
        data, *comment = _COMMENT.split(text, maxsplit=1)
        if error := _SPREADSHEET_ERROR.match(text, len(data)):
            raise SoftfloatError(
                f"{error[0][:40]} is a spreadsheet's error in place of a value: import the "
                "columns as text"
            )
        return cls(text, data, "".join(comment), _FIELD.findall(data))

    @property
    def has_cells(self) -> bool:
        return len(self._cells) > 1

    @property
    def _cells(self) -> list[str]:
        return _CELL_BREAK.split(self.data.rstrip(",;\t\r ").lstrip("\t"))

    @property
    def titles(self) -> list[str]:
        """In cells, a title may have spaces, and the first may be empty."""
        if not self.has_cells:
            return _SPACED_TITLE.findall(self._cells[0])
        first, *others = (cell.strip("\"' ") for cell in self._cells)
        return [first, *filter(None, others)]

    @property
    def is_words(self) -> bool:
        """So that a damaged case is never taken for titles and skipped."""
        titles = [title for title in self.titles if title]
        long_numbers = (len(title) > 1 and _HEX.fullmatch(title) for title in titles)
        return bool(titles) and all(map(_WORD.fullmatch, titles)) and not any(long_numbers)

    @property
    def has_unknown_digits(self) -> bool:
        return all(_HEX.fullmatch(field) or _UNKNOWN.fullmatch(field) for field in self.fields)

    @property
    def is_simulators(self) -> bool:
        return bool(_SIMULATOR.search(self.data)) and not _HEX.fullmatch(self.fields[0])

    def is_numbers(self, count: int) -> bool:
        return len(self.fields) == count and all(map(_HEX.fullmatch, self.fields))

    def is_prose(self, operand: Format) -> bool:
        """Starts with two words, and has nothing as long as an operand."""
        opening = self.fields[:2]
        numbers = (match[1] for field in self.fields if (match := _HEX.fullmatch(field)))
        return (
            all(_WORD.fullmatch(x) and not _UNKNOWN.fullmatch(x) for x in opening[:1])
            and not any(map(_HEX.fullmatch, opening))
            and all(len(number) < operand.digits or len(number) <= 4 for number in numbers)
        )


def value(field: str, column: str, fmt: Format, prefixed: bool) -> int | None:
    """None if it has unknown digits. On a line that is not `prefixed`, 0x may be two of those."""
    match = _HEX.fullmatch(field)
    if match and (prefixed or match[1] == field or len(field) != fmt.digits):
        if len(match[1]) > fmt.bits // 4:
            raise SoftfloatError(
                f"column {column}: {field[:40]} is too wide for {fmt}, which has "
                f"{fmt.digits} digits"
            )
        return int(match[1], 16)
    digits = field[2:] if field[:2].lower() == "0x" and len(field) != fmt.digits else field
    if len(digits) <= fmt.digits and _UNKNOWN.fullmatch(digits):
        return None
    raise SoftfloatError(f"column {column}: {field[:40]!r} is not a hexadecimal bit pattern")


def is_short(field: str, fmt: Format) -> bool:
    match = _HEX.fullmatch(field)
    return match is not None and len(match[1]) < fmt.digits != len(field)
