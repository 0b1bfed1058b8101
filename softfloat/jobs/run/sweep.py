"""Cuts a run into shards, and decides who judges them.

The host judges and diagnoses the first batch. Later shards count, and send back their first
failures for the host to diagnose. That is all that a device can do, so the host does no more.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass

from softfloat import core
from softfloat.devices.base import parse_device
from softfloat.errors import SoftfloatError
from softfloat.jobs.run.job import Findings, Job, Shard, Unreliable
from softfloat.jobs.run.tally import Tally
from softfloat.jobs.run.workers import Workers, working
from softfloat.reports.checks import digest
from softfloat.system.files import PathLike
from softfloat.vectors.cases import Cases
from softfloat.vectors.files.readers import reading
from softfloat.vectors.stream import BATCH

JUDGES = ("auto", "host", "device")
GPU_SHARD = 1 << 32
LEAST_FOR_GPU = 1 << 29  # the host judges fewer in the time that the judge takes to compile


@dataclass
class Sweep:
    job: Job
    judge: str
    workers: int | None
    scheduler: str | None
    timeout: float
    progress: Callable[[int], object]
    saves: bool

    def __post_init__(self) -> None:
        self.tally = Tally(self.job, self.saves)

    def run_file(self, path: PathLike) -> None:
        report = self.tally.report

        def shard(cases: Cases) -> Shard:
            report.operands = digest(cases.operands, report.operands)
            return Shard(_known(cases), self.tally.room(True))

        with reading(self.job.model.operation, [path]) as source, self._working() as workers:
            shards = map(shard, source.cases)
            self._add(workers.results(shards, 2 * workers.width), diagnosed=True)
            report.skipped_lines, report.gaps = source.skipped_lines, source.gaps
            report.notes += source.notes

    def run(self, numbers: range) -> None:
        try:
            self._run(numbers)
        except Unreliable as doubt:  # and so are its earlier verdicts
            self.progress(-self.tally.report.cases)
            self.judge, self.tally = "host", Tally(self.job, self.saves)
            self.tally.report.notes.append(f"Judged on the host, because {doubt}")
            self._run(numbers)

    def _run(self, numbers: range) -> None:
        with self._working() as workers:
            wait = workers.submit(Shard(numbers[:BATCH], self.tally.room(diagnosed=True)))
            # Meanwhile, start the other workers, if they are sure to be needed.
            is_host = parse_device(self.job.device)[0] == "host"
            opening = BATCH * (workers.width if is_host else 1)
            others = list(map(workers.submit, self._shards(numbers[BATCH:opening], BATCH, False)))
            self._add([head := wait()], diagnosed=True)
            self._add(wait() for wait in others)
            rest, window = numbers[opening:], 2 * workers.width
            if self._device_judges(head, len(rest)):
                whole = len(rest) - len(rest) % BATCH
                size = GPU_SHARD if head.is_gpu else BATCH
                if head.is_gpu:  # processes that share one only take turns
                    window = self.workers or workers.machines
                self._add(workers.results(self._shards(rest[:whole], size, True), window))
                rest = rest[whole:]
            self._add(workers.results(self._shards(rest, BATCH, False), window))

    def _device_judges(self, head: Findings, count: int) -> bool:
        """A driver on this processor is no match for the hot core, and only the host knows the
        CTS's rules, so it sees each case that they have to decide."""
        if self.judge != "auto":
            return self.judge == "device"
        report = head.report
        for_host = report.mismatches + report.tolerated if self.job.tolerance.is_cts else 0
        return head.is_gpu and count >= LEAST_FOR_GPU and for_host < report.cases // 64

    def _shards(self, numbers: range, size: int, on_device: bool) -> Iterable[Shard]:
        for start in range(0, len(numbers), size):
            room, rivals = self.tally.room(diagnosed=False), self.tally.report.candidates
            yield Shard(numbers[start : start + size], room, rivals, on_device)

    def _add(self, findings: Iterable[Findings], diagnosed: bool = False) -> None:
        for found in findings:
            self.tally.add(found, diagnosed)
            self.progress(found.report.cases)

    def _working(self) -> AbstractContextManager[Workers]:
        return working(self.job, self.workers or core.cores(), self.scheduler, self.timeout)


def _known(cases: Cases) -> Cases:
    if cases.unknown is not None and cases.unknown.any():
        line = cases.line(int(cases.unknown.argmax()))
        raise SoftfloatError(f"line {line} has a simulator's x, z or U digits, and cannot be run")
    return cases
