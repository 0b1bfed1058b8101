"""Accounts for every line of a log that reports a failure."""

from __future__ import annotations

import re
from collections.abc import Iterator

from softfloat.checker.logs.cts import CtsReader
from softfloat.checker.logs.failure import Entry, Failure, Reader, Skipped
from softfloat.checker.logs.pocl import PoclReader
from softfloat.checker.logs.testfloat import TestFloatReader
from softfloat.errors import SoftfloatError

MAX_LINE = 2000  # characters: no suite prints a failure as long
_REPORTS = re.compile(
    r"\b(error|fail(ure)?)(:| for )|ulp error|not validate|not match|mismatch"
    r"|segmentation fault|core dumped|\b(aborted|killed|timed out|crashed)\b"
)
_SUMS_UP = re.compile(r"\b(\w*)\W{0,8}\bfailed\b")
_COUNTS = re.compile(r"\bfailed (\d+ of \d+|(sub-)?tests?\b)|\b(0|no) (\w+ )?(failed|mismatch)")


def entries(log: str) -> Iterator[Entry]:
    """Yields each failure in a log, and each other line that seems to report one."""
    readers: list[Reader] = [CtsReader(), PoclReader(), TestFloatReader()]
    reported: set[str] = set()  # the words of the failure lines that "NAME FAILED" may sum up
    for number, text in _lines(log):
        line = " ".join(text.lower().split())[-MAX_LINE:]
        found: list[Entry] | None
        try:
            found = next((x for r in readers if (x := r.read(number, line)) is not None), None)
        except SoftfloatError as error:
            found = [Skipped(number, str(error))]
        if found is None and "values do not match at location" in line:
            found = [Skipped(number, "the line carries no operands")]
        if found is None and _reports_more(line, reported):
            found = [Skipped(number, f"softfloat finds no case in {text.strip()[:100]!r}")]
        if found is not None:
            reported.update(re.findall(r"\b[a-z_]+", line))
            reported.update(x.operation.function.name for x in found if isinstance(x, Failure))
            yield from found
    for reader in readers:
        yield from reader.unfinished()


def _reports_more(line: str, reported: set[str]) -> bool:
    """Tells whether a line that no reader knows reports a failure that is not yet listed."""
    if _COUNTS.search(line):
        return False
    if _REPORTS.search(line):
        return True
    summary = _SUMS_UP.search(line)
    return summary is not None and summary[1].removeprefix("integer_") not in reported


def _lines(log: str) -> Iterator[tuple[int, str]]:
    """Yields the lines, numbered as in an editor, and split at a progress counter's returns."""
    for number, line in enumerate(log.split("\n"), 1):
        yield from ((number, part) for part in line.split("\r") if part)
