"""Accounts for every line of a log that reports a failure."""

from __future__ import annotations

import re
from collections.abc import Iterator

from softfloat.checker.logs.cts import CtsReader
from softfloat.checker.logs.failure import Entry, Reader, Skipped
from softfloat.checker.logs.pocl import PoclReader
from softfloat.checker.logs.testfloat import TestFloatReader
from softfloat.errors import SoftfloatError

MAX_LINE = 2000  # characters: no suite prints a failure as long
_REPORTS = re.compile(r"\b(error|fail(ure)?)(:| for )|ulp error|not validate|not match|mismatch")
_SUMS_UP = re.compile(r"\bfailed\b")
_COUNTS = re.compile(r"\bfailed (\d+ of \d+|(sub-)?tests?\b)|\b(0|no) (\w+ )?(failed|mismatch)")
_STARTS_TEST = re.compile(r"\w\.\.\.$")


def entries(log: str) -> Iterator[Entry]:
    readers: list[Reader] = [CtsReader(), PoclReader(), TestFloatReader()]
    has_failed = False  # whether this test has reported anything, which "FAILED" then sums up
    for number, text in _lines(log):
        line = " ".join(text.lower().split())[-MAX_LINE:]
        found: list[Entry] | None
        try:
            found = next((x for r in readers if (x := r.read(number, line)) is not None), None)
        except SoftfloatError as error:
            found = [Skipped(number, str(error))]
        if found is None and not _COUNTS.search(line):
            if "values do not match at location" in line:
                found = [Skipped(number, "the line carries no operands")]
            elif _REPORTS.search(line) or (_SUMS_UP.search(line) and not has_failed):
                found = [Skipped(number, f"softfloat finds no case in {text.strip()[:100]!r}")]
        has_failed = found is not None or (has_failed and not _STARTS_TEST.search(line))
        yield from found or ()
    for reader in readers:
        yield from reader.unfinished()


def _lines(log: str) -> Iterator[tuple[int, str]]:
    """Numbered as an editor would. A progress counter ends with a bare carriage return."""
    for number, line in enumerate(log.split("\n"), 1):
        yield from ((number, part) for part in line.split("\r") if part)
