"""Makes a survey's table of how accurate the device's maths library is."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from math import inf
from typing import Any

from softfloat.jobs.survey.measurements import Measurement
from softfloat.reports.accuracy import shown_error
from softfloat.reports.wording import aligned
from softfloat.tolerance.allowances import ULPS


def accuracy(measurements: Sequence[Measurement]) -> dict[str, dict[str, Any]]:
    """Returns, for each operation, its largest error and the CTS's allowance, if there is one."""
    return {
        m.check.name: {**m.accuracy, "allowance": None if _allowance(m) == inf else _allowance(m)}
        for m in measurements
    }


def accuracy_lines(measurements: Sequence[Measurement]) -> Iterator[str]:
    """Yields the table, with a row for each function and two columns for each type."""
    found = {(m.operation.function.name, m.operation.operand): m for m in measurements}
    functions, formats = (list(dict.fromkeys(keys)) for keys in zip(*found, strict=True))
    formats.sort(key=lambda fmt: fmt.bits)
    rows = [["", *(title for fmt in formats for title in (str(fmt), "allowed"))]]
    for name in functions:
        rows.append([name, *(cell for fmt in formats for cell in _cells(found.get((name, fmt))))])
    yield "The maths library's largest errors from the real value, in ulp:"
    yield from aligned(rows)
    if any(m.accuracy["unmeasured"] for m in measurements):
        yield "* Some results differ with no error in ulp, such as a NaN or a flushed subnormal"


def _allowance(m: Measurement) -> float:
    return ULPS[m.operation.function.name][m.operation.operand]


def _cells(m: Measurement | None) -> tuple[str, str]:
    """Returns an operation's largest error and its allowance, as the table shows them."""
    if m is None:
        return "-", "-"
    error, mark = m.accuracy["max_ulp"], "*" if m.accuracy["unmeasured"] else ""
    shown = "-" if error is None else shown_error(error, briefly=True)
    return shown + mark, "any" if _allowance(m) == inf else f"{_allowance(m):g}"
