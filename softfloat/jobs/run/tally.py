"""Adds up a run's shards, so that the report does not depend on their size or their judge."""

from __future__ import annotations

from softfloat.jobs.run.job import Failures, Findings, Job
from softfloat.vectors.cases import CHUNK, Cases

MAX_DIAGNOSED = 1 << 22  # of the mismatches in shards that only count
MAX_SAVED = 1 << 20


class Tally:
    def __init__(self, job: Job, saves: bool) -> None:
        self._job, self._judge = job, job.judge()
        self.report = job.judge().report
        self._to_diagnose, self._to_save = MAX_DIAGNOSED, MAX_SAVED if saves else 0
        self._waiting: list[Failures] = []
        self._saved: list[Failures] = []

    def room(self, diagnosed: bool) -> int:
        """How many failures a shard should send back."""
        return self._to_save if diagnosed else max(self._to_diagnose, self._to_save)

    def add(self, found: Findings, diagnosed: bool) -> None:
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

    def finish(self) -> None:
        if waiting := sum(map(len, self._waiting)):
            self._diagnose(waiting)
        if not (diagnosis := self._judge.report).cases:
            return
        diagnosis.cases = diagnosis.mismatches = 0  # the shards have counted them
        diagnosis.device = self.report.device
        self.report.add(diagnosis)

    def saved(self) -> Cases | None:
        """With the device's results, so that `check` reports them again."""
        if not self._saved:
            return None
        failures = Failures.joined(self._saved)
        cases, rows = Cases.of(self._job.model.operation, failures.columns, 0), failures.unwritten
        # A file cannot say "never written", so such a result must not be right by chance.
        expected = self.report.model(*(column[rows] for column in cases.operands))
        cases.result[rows] = expected ^ int.from_bytes(b"\x5a" * expected.itemsize)
        return cases

    def _diagnose(self, count: int) -> None:
        """In chunks of one size, since the evidence depends on what the judge sees together."""
        waiting = Failures.joined(self._waiting)
        self._waiting = [waiting[count:]]
        for start in range(0, count, CHUNK):
            part = waiting[start : start + CHUNK]
            cases = Cases.of(self._job.model.operation, part.columns, 0, offsets=part.numbers)
            self._judge.add(cases, unwritten=part.unwritten)
