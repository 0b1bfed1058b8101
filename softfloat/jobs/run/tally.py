"""Adds up a run's shards into a report that depends neither on their size nor on who checked."""

from __future__ import annotations

from softfloat.checker.report import Report
from softfloat.jobs.run.job import Failures, Findings, Job
from softfloat.reports.failing import MAX_LISTED
from softfloat.vectors.cases import CHUNK, Cases

MAX_DIAGNOSED = 1 << 22  # of the mismatches in shards that only count
# An inexact function mismatches in most runs, and for one cause. A baseline lists fewer than this.
MAX_DIAGNOSED_IN_LIBRARY = 2 * MAX_LISTED
MAX_SAVED = 1 << 20


class Tally:
    """A tally holds the report so far, and the failures that are still to be diagnosed or saved."""

    def __init__(self, job: Job, saves: bool) -> None:
        self._job, self._checker = job, job.checker(measures=False)
        self.report = job.checker().report
        is_of_library = job.model.operation.function.is_of_library
        self._to_diagnose = MAX_DIAGNOSED_IN_LIBRARY if is_of_library else MAX_DIAGNOSED
        self._to_save = MAX_SAVED if saves else 0
        self._waiting: list[Failures] = []
        self._saved: list[Failures] = []

    def room(self, diagnosed: bool) -> int:
        """Returns how many failures a shard should send back."""
        return self._to_save if diagnosed else max(self._to_diagnose, self._to_save)

    def add(self, found: Findings, diagnosed: bool) -> None:
        """Adds a shard's findings. `diagnosed` tells whether its report has the causes already."""
        self.report.add(found.report)
        if not diagnosed:
            self.report.fpus = None
        if not (failures := found.failures):
            return
        if self._to_save:
            self._saved.append(failures[: self._to_save])
            self._to_save -= len(self._saved[-1])
        if self._to_diagnose and not diagnosed:
            self._waiting.append(failures[: self._to_diagnose])
            self._to_diagnose -= len(self._waiting[-1])
            if (waiting := sum(map(len, self._waiting))) >= CHUNK:
                self._diagnose(waiting - waiting % CHUNK)

    def finish(self) -> Report:
        """Diagnoses the failures that are left, and returns the report."""
        if waiting := sum(map(len, self._waiting)):
            self._diagnose(waiting)
        if (diagnosis := self._checker.report).cases:
            diagnosis.cases = diagnosis.mismatches = 0  # the shards have counted them
            diagnosis.device = self.report.device
            self.report.add(diagnosis)
        return self.report

    def saved(self) -> Cases | None:
        """Returns the failures to save, with the device's results, so that `check` fails them
        too."""
        if not self._saved:
            return None
        failures = Failures.joined(self._saved)
        cases, rows = Cases.of(self._job.model.operation, failures.columns, 0), failures.unwritten
        # A file cannot say "never written", so such a result must not be right by chance.
        expected = self.report.model(*(column[rows] for column in cases.operands))
        cases.result[rows] = expected ^ int.from_bytes(b"\x5a" * expected.itemsize)
        return cases

    def _diagnose(self, count: int) -> None:
        """Diagnoses that many failures. The chunks have one size, since the evidence depends on
        it."""
        waiting = Failures.joined(self._waiting)
        self._waiting = [waiting[count:]]
        for start in range(0, count, CHUNK):
            part = waiting[start : start + CHUNK]
            cases = Cases.of(self._job.model.operation, part.columns, 0, offsets=part.numbers)
            self._checker.add(cases, unwritten=part.unwritten)
