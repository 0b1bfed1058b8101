"""Reports how much of an operation's coverage model some cases cover."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from softfloat.model.operations import Operation
from softfloat.spec.formats import Array
from softfloat.vectors.coverage.models import tasks_of
from softfloat.vectors.plans import plan_of
from softfloat.vectors.stream import Stream

_CHUNK = 1 << 14  # cases classified at a time
PAIRS = "every pair of coarse features"


class CrossCoverage(NamedTuple):
    """How many of one cross's tasks are covered."""

    cross: str
    covered: int
    feasible: int
    missed: dict[str, object] | None  # one feasible task that is not covered
    case: int | None  # the first case of the stream that has it


class Coverage:
    """Counts the tasks of the cases that it is given.

    A task is feasible if a case is known to have it: one of the stream's, or one that was given.
    """

    def __init__(self, operation: str | Operation) -> None:
        self.operation = Operation.parse(operation).scalar
        self.cases = 0
        self._stream = Stream(self.operation)
        self._tasks = tasks_of(self._stream.spec)
        self._covered = np.zeros(self._tasks.count + 1, bool)

    def add(self, operands: Sequence[Array]) -> None:
        """Counts more cases, given as a column of bit patterns for each operand."""
        for start in range(0, len(operands[0]), _CHUNK):
            self._covered[self._tasks.of([x[start : start + _CHUNK] for x in operands])] = True
        self.cases += len(operands[0])

    def rows(self) -> list[CrossCoverage]:
        """Returns one row for all the pairs of features, and then one for each named cross."""
        tasks, planned = self._tasks, len(plan_of(self._stream.spec).numbers)
        found = tasks.of(self._stream.operands(range(planned)))
        first_case = np.full(tasks.count + 1, planned)
        for row in found:
            np.minimum.at(first_case, row, np.arange(planned))
        stated = {" x ".join(cross.names): cross.tasks for cross in tasks.crosses if cross.rank}
        pairs = range(min(span.start for span in stated.values()))
        rows = []
        for name, span in {PAIRS: pairs, **stated}.items():
            covered, cases = (x[span.start : span.stop] for x in (self._covered, first_case))
            missed = np.flatnonzero(~covered & (cases < planned))
            row = CrossCoverage(
                name, int(covered.sum()), int(covered.sum()) + len(missed), None, None
            )
            if len(missed):
                task = int(missed[cases[missed].argmin()])
                row = row._replace(missed=tasks.describe(span[task]), case=int(cases[task]))
            if row.feasible:
                rows.append(row)
        return rows

    def to_dict(self) -> dict[str, Any]:
        rows = self.rows()
        return {
            "operation": str(self.operation),
            "cases": self.cases,
            "covered": sum(row.covered for row in rows),
            "feasible": sum(row.feasible for row in rows),
            "crosses": [row._asdict() for row in rows],
        }

    def __str__(self) -> str:
        rows = self.rows()
        covered, feasible = sum(row.covered for row in rows), sum(row.feasible for row in rows)
        lines = [
            f"{self.operation}: {self.cases:,} cases cover {covered:,} of {feasible:,} tasks "
            f"({1000 * covered // feasible / 10}%)",
            "covered  feasible  crossed features",
        ]
        for row in rows:
            lines.append(f"{row.covered:7,}  {row.feasible:8,}  {row.cross}")
            if row.missed:
                values = "; ".join(f"{name}: {value}" for name, value in row.missed.items())
                lines.append(f"{'':21}misses, as in case {row.case} of ours, {values}")
        return "\n".join(lines)

    __repr__ = __str__
