"""Accounts for every line of a log that reports a failure."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

from softfloat.checker.logs.cts import CtsReader
from softfloat.checker.logs.device_modes import DeviceModes
from softfloat.checker.logs.failure import Entry, Failure, Reader, Skipped
from softfloat.checker.logs.halves import HalvesReader
from softfloat.checker.logs.pocl import PoclReader
from softfloat.checker.logs.testfloat import TestFloatReader
from softfloat.errors import SoftfloatError

MAX_LINE = 2000  # characters: no suite prints a failure as long
_REPORTS = re.compile(
    r"\b(error|fail(ure)?)(:| for | at )|ulp error|not validate|not match|mismatch"
    r"|segmentation fault|core dumped|\b(aborted|killed|timed out|crashed)\b"
)
_STARTS_TEST = re.compile(r"(?:^| )(\w+)\.\.\.$")
_HARMLESS = "not all special cases tested"  # a test of fma says so when its buffer is small
_SUMS_UP = re.compile(r"\b(\w*)\W{0,8}\bfailed\b")
_COUNTS = re.compile(r"\bfailed (\d+ of \d+|(sub-)?tests?\b)|\b(0|no) (\w+ )?(failed|mismatch)")


def entries(log: str) -> Iterator[Entry]:
    """Yields each failure in a log, and each other line that seems to report one."""
    readers: list[Reader] = [CtsReader(), HalvesReader(), PoclReader(), TestFloatReader()]
    modes = DeviceModes()
    reported: set[str] = set()  # the words of the failure lines that "NAME FAILED" may sum up
    test = ""  # the name of the test that is running
    doubtful: list[Skipped] = []  # its lines that only look like failures, should it pass

    def completed(found: Iterable[Entry]) -> Iterator[Entry]:
        return (modes.applied_to(x) if isinstance(x, Failure) else x for x in found)

    for number, text in _lines(log):
        line = " ".join(text.lower().split())[-MAX_LINE:]
        modes.read(line)
        if start := _STARTS_TEST.search(line):
            yield from doubtful
            test, doubtful = start[1], []
        elif test and line.endswith(f"{test} passed"):
            test, doubtful = "", []
        found = _read(readers, number, line)
        if found is None and _reports_more(line, reported):
            doubtful.append(Skipped(number, f"softfloat finds no case in {text.strip()[:100]!r}"))
            found = []
        if found is not None:
            reported.update([test] if test else [], re.findall(r"\b[a-z_]+", line))
            reported.update(x.operation.function.name for x in found if isinstance(x, Failure))
            reported.update(["conversions"] if "convert_" in line else [])
            yield from completed(found)
    yield from doubtful
    for reader in readers:
        yield from completed(reader.unfinished())


def _read(readers: Sequence[Reader], number: int, line: str) -> list[Entry] | None:
    """Returns the entries that a line completes, or None if no reader knows the line."""
    try:
        found = next((x for r in readers if (x := r.read(number, line)) is not None), None)
    except SoftfloatError as error:
        return [Skipped(number, str(error))]
    if found is None and "values do not match at location" in line:
        return [Skipped(number, "the line carries no operands")]
    return found


def _reports_more(line: str, reported: set[str]) -> bool:
    """Tells whether a line that no reader knows reports a failure that is not yet listed."""
    if _COUNTS.search(line) or _HARMLESS in line:
        return False
    if _REPORTS.search(line):
        return True
    summary = _SUMS_UP.search(line)
    return summary is not None and reported.isdisjoint(
        [summary[1], summary[1].removeprefix("integer_")]
    )


def _lines(log: str) -> Iterator[tuple[int, str]]:
    """Yields the lines, numbered as in an editor, and split at a progress counter's returns."""
    for number, line in enumerate(log.split("\n"), 1):
        yield from ((number, part) for part in line.split("\r") if part)
