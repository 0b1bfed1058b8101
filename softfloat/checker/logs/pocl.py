"""Reads the failures of PoCL's conversion tests."""

from __future__ import annotations

import re
from collections.abc import Iterator

from softfloat.checker.logs.failure import CUT_SHORT, Entry, Failure, builtin
from softfloat.errors import SoftfloatError
from softfloat.model.models import Model
from softfloat.spec import literals
from softfloat.spec.formats import Float, Format

_FAILURE = re.compile(
    r"fail: (convert_[a-z]+)\d*(\w*)\(+([a-z]+)\d*\)+ - sample#: \d+ element#: \d+ "
    r"original: (\S+) expected: (\S+) actual: (\S+)"
)
_FLOAT_DIGITS = 8  # which do not always tell one float from the next


class PoclReader:
    """This reader needs no state, since PoCL prints each failure on one line."""

    def read(self, number: int, line: str) -> list[Entry] | None:
        if " - sample#" not in line:
            return None
        if not (match := _FAILURE.search(line)):
            raise SoftfloatError(CUT_SHORT)
        name, suffixes, source, *words = match.groups()
        operation, rounding = builtin(name + suffixes, source)
        formats = operation.operand, operation.result, operation.result
        if len(words[2]) < len(words[1]) and words[2].startswith("0x"):
            raise SoftfloatError(CUT_SHORT)
        operands, expected, got = map(_patterns, formats, words)
        model = Model.of(operation, rounding=rounding)
        if len({model.reference(x) for x in operands}) > 1 or len(expected + got) > 2:
            raise SoftfloatError("its decimals have too few digits to tell which floats they are")
        return [
            Failure(number, operation, operands[:1], expected, got, rounding, "PoCL", strict=True)
        ]

    def unfinished(self) -> Iterator[Entry]:
        return iter(())


def _patterns(fmt: Format, word: str) -> tuple[int, ...]:
    """Returns the bit patterns that print as this word, the nearest first."""
    if not isinstance(fmt, Float):
        if not re.fullmatch("0x[0-9a-f]{1,16}|0+", word):
            raise SoftfloatError(f"{word} is not how PoCL prints {fmt}")
        return (int(word, 16) & fmt.mask,)
    nearest = literals.parse_float(fmt, word)
    if fmt.bits > 32 or not 0 < fmt.magnitude(nearest) < fmt.max_finite:
        return (nearest,)

    def printed(x: int) -> float:
        return float(f"{float.fromhex(literals.show(fmt, x)):.{_FLOAT_DIGITS}g}")

    return (nearest, *(x for x in (nearest - 1, nearest + 1) if printed(x) == float(word)))
