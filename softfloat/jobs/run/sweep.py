"""Cuts a run into shards, and decides whether the host or the device checks them.

The host checks and diagnoses the first batch. Later shards only count, and send back their first
failures to be diagnosed. A device can do no more than that, so the host does the same, and the
report does not depend on which of them checked.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from functools import partial

import numpy as np

from softfloat import core
from softfloat.devices.base import parse_device
from softfloat.devices.cluster import cluster_pool
from softfloat.devices.pool import InProcess, Pool
from softfloat.errors import SoftfloatError
from softfloat.jobs.run.job import Findings, Job, Shard, Unreliable
from softfloat.jobs.run.options import Execution
from softfloat.jobs.run.shard import run_in_child
from softfloat.jobs.run.tally import Tally
from softfloat.reports.failing import digest
from softfloat.system.files import PathLike
from softfloat.tolerance.errors import NO_ERROR
from softfloat.vectors.cases import CHUNK, Cases
from softfloat.vectors.files.readers import reading
from softfloat.vectors.stream import BATCH, batches

GPU_SHARD = 1 << 32
LONG_RUN = 1 << 28
LONG_SHARD = 4 * BATCH  # for the host in a long run, where the cost of sending a shard shows
LEAST_FOR_GPU = 1 << 29  # the host checks fewer in the time that the device's kernels compile


class Sweep:
    """A sweep is one pass over a job's cases, whose findings add up in `tally`."""

    def __init__(
        self, job: Job, execution: Execution, progress: Callable[[int], object], saves: bool
    ) -> None:
        self._job, self._execution, self._progress, self._saves = job, execution, progress, saves
        self._task = partial(run_in_child, job)
        self.tally = Tally(job, saves)

    def run_file(self, path: PathLike) -> None:
        """Runs the cases in a vector file. The host checks and diagnoses them all."""
        report = self.tally.report

        def shard(cases: Cases) -> Shard:
            report.operands = digest(cases.operands, report.operands)
            return Shard(_known(cases), self.tally.room(diagnosed=True))

        operation, fpu = self._job.model.operation, self._job.model.rules.fpu.name
        with reading(operation, [path], fpu=fpu) as source, self._pool() as pool:
            shards = map(shard, source.cases)
            self._add(pool.map(self._task, shards, 2 * pool.width), diagnosed=True)
            report.skipped_lines, report.gaps = source.skipped_lines, source.gaps
            report.notes += source.notes

    def run(self, numbers: range) -> None:
        """Runs the stream's cases with those numbers.

        If the device checks them and proves unreliable, the host starts again from the first.
        """
        try:
            self._run(numbers, self._execution.judge)
        except Unreliable as doubt:
            self._progress(-self.tally.report.cases)
            self.tally = Tally(self._job, self._saves)
            self.tally.report.notes.append(f"Judged on the host, because {doubt}")
            self._run(numbers, "host")

    def _run(self, numbers: range, judge: str) -> None:
        with self._pool() as pool:
            wait = pool.submit(self._task, Shard(numbers[:BATCH], self.tally.room(diagnosed=True)))
            # Meanwhile, start the other children, if they are sure to be needed.
            is_host = parse_device(self._job.device)[0] == "host"
            opening = BATCH * (pool.width if is_host else 1)
            shards = self._shards(numbers[BATCH:opening], BATCH, False)
            others = [pool.submit(self._task, shard) for shard in shards]
            self._add([head := wait()], diagnosed=True)
            self._add(wait() for wait in others)
            rest, window = numbers[opening:], 2 * pool.width
            self._narrow_by_sample(pool, rest)
            if judge == "device" or (judge == "auto" and self._device_is_quicker(head, len(rest))):
                whole = len(rest) - len(rest) % BATCH
                size = GPU_SHARD if head.is_gpu else BATCH
                if head.is_gpu:  # processes that share one only take turns
                    window = self._execution.workers or pool.machines
                self._add(pool.map(self._task, self._shards(rest[:whole], size, True), window))
                rest = rest[whole:]
            size = LONG_SHARD if len(rest) >= LONG_RUN else BATCH
            self._add(pool.map(self._task, self._shards(rest, size, False), window))

    def _narrow_by_sample(self, pool: Pool, numbers: range) -> None:
        """Rules out the candidates that fail a sample of a long sweep through every input.

        A function's first inputs are tiny, and tell few rounding modes apart. Each mode left over
        would cost as much as the model, for many more cases. A user's kernel is not sampled, since
        its results may depend on the work-item's number.
        """
        job, report = self._job, self.tally.report
        is_of_library = job.model.operation.function.is_of_library
        is_worthwhile = is_of_library and job.stream.exhaustive and len(numbers) >= LONG_RUN
        if is_worthwhile and report.candidates and job.kernel is None:
            sample = np.arange(numbers.start, numbers.stop, (len(numbers) // CHUNK) | 1)
            operands = job.stream.at(sample)
            cases = Cases(operands, operands[:1], start=numbers.start)  # only the operands are read
            found = pool.submit(self._task, Shard(cases, 0, report.candidates))()
            report.candidates = found.report.candidates

    def _device_is_quicker(self, head: Findings, count: int) -> bool:
        """Tells whether the device would check that many more cases sooner than the host.

        A driver on this processor is slower than the hot core. Of the CTS's rules, a device knows
        only how many steps are sure to pass. Every other case that differs must come back.
        """
        report, tolerance = head.report, self._job.tolerance
        tolerated = 0 if tolerance.sure_steps(report.model) else report.tolerated
        for_host = report.mismatches + tolerated if tolerance.is_cts else 0
        return head.is_gpu and count >= LEAST_FOR_GPU and for_host < report.cases // 64

    def _shards(self, numbers: range, size: int, on_device: bool) -> Iterable[Shard]:
        """Yields shards that only count, each with the candidates that are left at the time."""
        for batch in batches(numbers, size):
            room, report = self.tally.room(diagnosed=False), self.tally.report
            least = report.accuracy.least_from(batch.start) if report.accuracy else NO_ERROR
            yield Shard(batch, room, report.candidates, on_device, least)

    def _add(self, findings: Iterable[Findings], diagnosed: bool = False) -> None:
        for found in findings:
            self.tally.add(found, diagnosed)
            self._progress(found.report.cases)

    def _pool(self) -> AbstractContextManager[Pool]:
        execution, function = self._execution, self._job.function
        if function and function.in_process:
            if execution.scheduler:
                raise SoftfloatError("a Python function runs in this process, and not on a cluster")
            return InProcess(1, execution.timeout)
        if execution.scheduler:
            return cluster_pool(execution.scheduler, execution.timeout)
        return Pool(execution.workers or core.cores(), execution.timeout)


def _known(cases: Cases) -> Cases:
    """Returns the cases, or refuses them if a simulator left any of their bits unknown."""
    if cases.unknown is not None and cases.unknown.any():
        line = cases.line(int(cases.unknown.argmax()))
        raise SoftfloatError(f"line {line} has a simulator's x, z or U digits, and cannot be run")
    return cases
