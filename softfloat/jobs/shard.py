"""One shard of a run: generate, launch, check. This is what happens inside a child process."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from softfloat import core
from softfloat.checker.judge import Judge
from softfloat.devices.base import Device, open_device
from softfloat.formats import Array
from softfloat.jobs.function import Computed
from softfloat.jobs.harness import Harness
from softfloat.jobs.job import Failures, Findings, Job, Shard
from softfloat.jobs.own_kernels import emitted_kernel, native_kernel
from softfloat.vectors.cases import CHUNK, Cases
from softfloat.vectors.stream import BATCH

if TYPE_CHECKING:
    from softfloat.jobs.device_judge import DeviceJudge

_IN_CACHE = 1 << 18  # cases: with more at a time, many cores wait for memory


def prepare(job: Job) -> None:
    core.set_threads(1)  # there is a process for each core
    (_loaded_function if job.function else _loaded)(job)


def prepare_judge(job: Job, shard: Shard) -> None:
    _device_judge(job).prepare(shard)


def run_shard(job: Job, shard: Shard) -> Findings:
    found = _device_judge(job).run(shard) if shard.on_device else _judged_on_host(job, shard)
    if job.function:
        found.report.device = f"{job.device}, {job.function.name}"
        return found
    unit = _loaded(job)[0].unit
    found.report.device = f"{job.device}, {unit.name}"
    return found._replace(is_gpu=unit.is_gpu)


def _judged_on_host(job: Job, shard: Shard) -> Findings:
    judge, failures, room = job.judge(shard.rivals), [], shard.room
    for cases, unwritten in _computed(job, shard):
        if shard.rivals is None:
            rows = _diagnosed(judge, cases, unwritten)[:room]
        else:
            rows = judge.count(cases, unwritten)[:room]
        columns = [column[rows] for column in cases.columns]
        failures.append(Failures(cases.start + rows, unwritten[rows], columns))
        room -= len(rows)
    return Findings(judge.report, Failures.joined(failures))


def _computed(job: Job, shard: Shard) -> Iterator[tuple[Cases, Array]]:
    """The cases with their results, a launch at a time, and which of them were never written."""
    given = shard.cases
    # Our own kernels cannot tell one size of launch from another.
    is_own = job.device == "host" and not (job.kernel or job.function)
    size = _IN_CACHE if is_own and shard.rivals is not None else BATCH
    for start in range(0, len(given), size if isinstance(given, range) else len(given)):
        operands = (
            job.stream.operands(given[start : start + size])
            if isinstance(given, range)
            else given.operands
        )
        if job.function:
            results, flags = _loaded_function(job)(*operands)
            unwritten = np.zeros(len(operands[0]), bool)
        else:
            (results, unwritten, _), flags = _loaded(job)[1](*operands), None
        yield Cases(operands, results, flags, given.start + start), unwritten


def _diagnosed(judge: Judge, cases: Cases, unwritten: Array) -> Array:
    """In the chunks that `check` reads, so that it would name the same causes."""
    failing = []
    for start in range(0, len(cases), CHUNK):
        rows = slice(start, start + CHUNK)
        columns = [column[rows] for column in cases.columns]
        chunk = Cases.of(judge.model.operation, columns, cases.start + start)
        failing.append(start + judge.add(chunk, unwritten=unwritten[rows]))
    return np.concatenate(failing)


@lru_cache(maxsize=1)
def _loaded_function(job: Job) -> Callable[..., Computed]:
    assert job.function
    return job.function.load(job.model, job.flags)


@lru_cache(maxsize=1)
def _loaded(job: Job) -> tuple[Device, Harness]:
    device = open_device(job.device)
    kernel = job.kernel
    if kernel is None and job.native:
        kernel = native_kernel(job.model, device.takes_ir, device.has_builtins)
    kernel = kernel or emitted_kernel(job.model, device.takes_ir, device.is_64_bit)
    return device, Harness(device, kernel, job.model.operation)


@lru_cache(maxsize=1)
def _device_judge(job: Job) -> DeviceJudge:
    from softfloat.jobs.device_judge import DeviceJudge

    return DeviceJudge(job, *_loaded(job))
