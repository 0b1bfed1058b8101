"""Splits one line of a text file into fields and a comment, and tells what it looks like."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property

from softfloat.errors import SoftfloatError
from softfloat.spec.formats import Float, Format

MAX_LINE = 1 << 16

_COMMENT = re.compile("#|//")
_FIELD = re.compile(r"[^\s,;\"']+")
_DELIMITER = re.compile(r"[,;]|\t(?![ \t]*[,;])")
_IN_A_CELL = r'"[^"]*"|\([^()]{0,40}\)'  # so that fmod(x,y) is one title
_GAP = re.compile(r"[,;][\s\"']*[,;]")
_PATTERN = re.compile(r"(?P<named>[=:]\s*)?\b(?:0x)?(?P<digits>[0-9a-f]+)\b", re.IGNORECASE)
_SPACED_TITLE = re.compile(r"(?:(?:device|operand) )?[^\s\"']+", re.IGNORECASE)
_HEX = re.compile(r"(?:0[xX])?([0-9a-fA-F]+)")
_UNKNOWN = re.compile(r"[0-9a-f]*[xzuw][0-9a-fxzuw]*", re.IGNORECASE)  # from Verilog or VHDL
_WORD = re.compile(r"(?!(?:nan|inf)$)[^\W\d].*|[(\[].*|[-=*_+|:]+", re.IGNORECASE)
_SIMULATOR = re.compile(r"\$(?:finish|stop)\b|^(?:VCD|FST|LXT2?) info:")


@dataclass(frozen=True)
class TextLine:
    """This is one line of text, split into the data before any comment and the comment itself."""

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
        return cls(text, data, "".join(comment), _FIELD.findall(data))

    @cached_property
    def _delimiter(self) -> str | None:
        found = _DELIMITER.search(self.data.strip())
        return found[0] if found else None

    @property
    def has_cells(self) -> bool:
        return self._delimiter is not None

    @cached_property
    def cells(self) -> list[str]:
        """Returns the cells as a spreadsheet has them, without any empty ones at the end."""
        cell = f"((?:{_IN_A_CELL}|[^{self._delimiter}])*){self._delimiter}"
        found = re.findall(cell, f"{self.data}{self._delimiter}")
        cells = [cell.strip().strip("\"'").strip() for cell in found]
        while cells and not cells[-1]:
            cells.pop()
        return cells

    @property
    def has_gap(self) -> bool:
        """Tells whether an empty cell lies between two others.

        Several tabs in a row do not count, since they may only be lining columns up.
        """
        return bool(_GAP.search(self.data.strip(",;\"' \t\r")))

    @cached_property
    def titles(self) -> list[str]:
        if not self.has_cells:
            return _SPACED_TITLE.findall(self.data)
        lines_up = self._delimiter == "\t"
        return [cell for i, cell in enumerate(self.cells) if cell or not (i and lines_up)]

    @property
    def unlabelled_comment(self) -> TextLine:
        """Returns the comment as a line of its own, without a label such as `columns:`."""
        return TextLine.of(self.comment.rpartition(":")[2].encode())

    @property
    def is_words(self) -> bool:
        """Tells whether every title is a word and none could be a number of two digits or more.

        It is strict, so that a damaged case is never taken for titles and skipped.
        """
        titles = [title for title in self.titles if title]
        long_numbers = (len(title) > 1 and _HEX.fullmatch(title) for title in titles)
        return bool(titles) and all(map(_WORD.fullmatch, titles)) and not any(long_numbers)

    @property
    def is_digits(self) -> bool:
        """Tells whether every field is hexadecimal digits, or a simulator's unknown digits."""
        return all(map(_is_digits, self.fields))

    @property
    def is_simulator_message(self) -> bool:
        return bool(_SIMULATOR.search(self.data)) and not _HEX.fullmatch(self.fields[0])

    @property
    def is_numbers(self) -> bool:
        return all(map(_HEX.fullmatch, self.fields))

    @property
    def is_prose(self) -> bool:
        first, *second = self.fields[:2]
        is_word = _WORD.fullmatch(first) and not _UNKNOWN.fullmatch(first)
        return bool(is_word) and not any(map(_HEX.fullmatch, [first, *second]))

    def holds_a_pattern(self, operand: Format) -> bool:
        """Tells whether the line has an operand's bit pattern anywhere, even as in `a=3c00`.

        A short number on its own does not count, since it may be a year or a count.
        """
        return any(
            len(found["digits"]) >= max(operand.digits, 0 if found["named"] else 8)
            for found in _PATTERN.finditer(self.data)
        )

    def refuse_spreadsheet_errors(self, width: int) -> None:
        """Refuses a row that has a spreadsheet's error, such as #NUM!, in place of a value.

        Such errors start with # in every language, so the row could pass for a comment.
        """
        fields = _FIELD.findall(self.text)
        if len(fields) < width or not any(map(str.isalnum, self.text)):
            return
        errors = [x for x in fields if x[0] == "#" != x and not _is_digits(x[1:])]
        if errors and all(x[0] == "#" or _is_digits(x) for x in fields):
            raise SoftfloatError(
                f"{errors[0][:40]} is a spreadsheet's error in place of a value: import the "
                "columns as text"
            )


def _is_digits(field: str) -> bool:
    return bool(_HEX.fullmatch(field) or _UNKNOWN.fullmatch(field))


def value(field: str, column: str, fmt: Format, prefixed: bool) -> int | None:
    """Returns the bit pattern in a field, or None if it has unknown digits.

    On a line that is not `prefixed`, a leading 0x may be a zero and an unknown digit.
    """
    match = _HEX.fullmatch(field)
    if match and (prefixed or match[1] == field or len(field) != fmt.digits):
        if len(match[1]) > fmt.bits // 4:
            is_boxed = isinstance(fmt, Float) and not match[1][: -fmt.digits].strip("fF")
            hint = "; if it is a NaN-boxed register, give --fpu riscv" if is_boxed else ""
            raise SoftfloatError(
                f"column {column}: {field[:40]} is too wide for {fmt}, which has "
                f"{fmt.digits} digits{hint}"
            )
        return int(match[1], 16)
    digits = field[2:] if field[:2].lower() == "0x" and len(field) != fmt.digits else field
    if len(digits) <= fmt.digits and _UNKNOWN.fullmatch(digits):
        return None
    raise SoftfloatError(f"column {column}: {field[:40]!r} is not a hexadecimal bit pattern")


def is_short(field: str, fmt: Format) -> bool:
    """Tells whether the field is a number with fewer digits than the format has."""
    match = _HEX.fullmatch(field)
    return match is not None and len(match[1]) < fmt.digits != len(field)
