"""Reads the error reports of Berkeley TestFloat's `testfloat` and `testfloat_ver`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache, partial

from softfloat.checker.logs.failure import CUT_SHORT, Entry, Failure, Skipped, entry_at
from softfloat.errors import SoftfloatError
from softfloat.model.operations import Operation, all_operations
from softfloat.spec.formats import Float, Format
from softfloat.spec.profiles import Flag

_ROUNDINGS = {
    "near_even": "rte",
    "minmag": "rtz",
    "min": "rtn",
    "max": "rtp",
    "near_maxmag": "rna",
    "odd": "rto",
}
_HEADING = re.compile(r"errors found in (\w+)(.*)")
# A name may fix the rounding mode. An x says that rounding to an integer must raise inexact.
_NAME = re.compile(rf"(\w+?)(?:_(rx?)_({'|'.join(_ROUNDINGS)})|_(x))?")
_NUMBER = re.compile(r"[-+][0-9a-f]{2,4}\.[0-9a-f]+|\b[0-9a-f]{8}(?:[0-9a-f]{8})?\b")
_FLAGS = "[v.][i.][o.][u.][x.]"
_RESULTS = re.compile(rf"=> (\S+) ({_FLAGS}) expected (\S+) ({_FLAGS})")
_STARTS = re.compile(rf"=> \S+ {_FLAGS}|=> [-+][0-9a-f]+\.")


class TestFloatReader:
    """This reader keeps the heading that names the function, and a case that takes two lines."""

    def __init__(self) -> None:
        self._heading: re.Match[str] | None = None
        self._operands: tuple[int, list[str]] | None = None  # a long case takes two lines

    def read(self, number: int, line: str) -> list[Entry] | None:
        if heading := _HEADING.search(line):
            entries = list(self.unfinished())
            self._heading = heading
            return entries
        if start := _STARTS.search(line):
            words = _NUMBER.findall(line[: start.start()])
            entries = list(self.unfinished()) if words else []
            (first, words), self._operands = self._operands or (number, words), None
            read = partial(self._failure, first, words, _RESULTS.search(line))
            return [*entries, entry_at(first, read)]
        words = _NUMBER.findall(line)
        is_case = any("." in word or len(word) == 16 for word in words)  # not a count of tests
        if self._heading and is_case and line.endswith(words[-1]):
            entries = list(self.unfinished())
            self._operands = number, words
            return entries
        return None

    def unfinished(self) -> Iterator[Entry]:
        if self._operands:
            (number, _), self._operands = self._operands, None
            yield Skipped(number, "the results do not follow")

    def _failure(self, number: int, words: list[str], results: re.Match[str] | None) -> Failure:
        if not self._heading:
            raise SoftfloatError("no 'Errors found in' line names the function")
        name, options = self._heading.groups()
        parts = _NAME.fullmatch(name)
        assert parts
        stem, variant, named_mode = parts[1], parts[2] or parts[4], parts[3]
        if (operation := _operations().get(stem)) is None:
            raise SoftfloatError(f"softfloat has no model of {name}")
        if not results or len(words) != operation.arity:
            raise SoftfloatError(CUT_SHORT)
        mode = re.search(r"rounding (\w+)", options.partition("tininess")[0])
        if mode and mode[1] not in _ROUNDINGS:
            raise SoftfloatError(f"TestFloat has no rounding {mode[1]}")
        got, got_flags, expected, expected_flags = results.groups()
        return Failure(
            number,
            operation,
            tuple(_pattern(operation.operand, word) for word in words),
            (_pattern(operation.result, expected),),
            (_pattern(operation.result, got),),
            _ROUNDINGS[named_mode or (mode[1] if mode else "near_even")],
            suite="TestFloat",
            strict=True,
            expected_flags=_flags(expected_flags),
            got_flags=_flags(got_flags),
            raises_inexact="x" in variant if variant else None,
        )


@cache
def _operations() -> dict[str, Operation]:
    """Returns the operations by their names in TestFloat, in lower case."""

    def name(fmt: Format) -> str:
        return fmt.spelling.testfloat or fmt.name

    return {
        template.format(
            operand=name(operation.operand), result=name(operation.result)
        ).lower(): operation
        for operation in all_operations()
        if (template := operation.function.names.testfloat)
    }


def _pattern(fmt: Format, word: str) -> int:
    """Returns a word's bits. A float is printed as sign, exponent field, a dot and fraction."""
    if not isinstance(fmt, Float):
        if re.fullmatch(f"[0-9a-f]{{{fmt.digits}}}", word):
            return int(word, 16)
    elif fields := re.fullmatch(
        rf"([-+])([0-9a-f]+)\.([0-9a-f]{{{(fmt.fraction_bits + 3) // 4}}})", word
    ):
        field, fraction = int(fields[2], 16), int(fields[3], 16)
        if field <= fmt.max_field and fraction < fmt.min_normal:
            sign = fmt.sign_bit if fields[1] == "-" else 0
            return sign | (field << fmt.fraction_bits) | fraction
    raise SoftfloatError(f"{word} is not how TestFloat prints {fmt}")


def _flags(letters: str) -> int:
    return sum(flag for flag, letter in zip(Flag, reversed(letters), strict=True) if letter != ".")
