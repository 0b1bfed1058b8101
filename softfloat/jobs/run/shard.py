"""One shard of a run: generate, launch, check. This is what happens inside a child process."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from softfloat import core
from softfloat.devices.base import Device, open_device
from softfloat.jobs.run.functions.base import Computed
from softfloat.jobs.run.harness import Harness
from softfloat.jobs.run.job import Failures, Findings, Job, Shard
from softfloat.jobs.run.own_kernels import emitted_kernel, native_kernel
from softfloat.vectors.cases import CHUNK, Cases

if TYPE_CHECKING:
    from softfloat.jobs.run.on_device.judge import DeviceJudge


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
    given, judge = shard.cases, job.judge(shard.rivals)
    operands = job.stream.operands(given) if isinstance(given, range) else given.operands
    if job.function:
        results, flags = _loaded_function(job)(*operands)
        unwritten = np.zeros(len(given), bool)
    else:
        (results, unwritten, _), flags = _loaded(job)[1](*operands), None
    columns, failing = Cases(operands, results, flags).columns, []
    hear = judge.add if shard.rivals is None else judge.count
    for start in range(0, len(given), CHUNK):
        rows = slice(start, start + CHUNK)
        cases = Cases.of(job.model.operation, [x[rows] for x in columns], given.start + start)
        failing.append(start + hear(cases, unwritten=unwritten[rows]))
    kept = np.concatenate(failing)[: shard.room]
    failures = Failures(given.start + kept, unwritten[kept], [x[kept] for x in columns])
    return Findings(judge.report, failures)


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
    from softfloat.jobs.run.on_device.judge import DeviceJudge

    return DeviceJudge(job, *_loaded(job))
