"""Runs one shard in a child process: makes its cases, launches the kernel, and checks it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from softfloat import core
from softfloat.devices.launcher import cached_device
from softfloat.devices.pool import Pool
from softfloat.errors import SoftfloatError
from softfloat.jobs.run.functions.base import Computed
from softfloat.jobs.run.harness import Harness
from softfloat.jobs.run.job import Failures, Findings, Job, Shard, Unreliable
from softfloat.jobs.run.own_kernels import emitted_kernel, native_kernel
from softfloat.vectors.cases import CHUNK, Cases

if TYPE_CHECKING:
    from softfloat.jobs.run.on_device.checker import DeviceChecker

_COUNTED_AT_ONCE = 4 * CHUNK  # counting is so quick that each call's own cost would show


def run_in_child(job: Job, pool: Pool, shard: Shard) -> Findings:
    """Runs a shard in one of the pool's children. Compiling has a time limit of its own."""
    with pool.child() as child:
        if child.is_new:
            compiler = f"the {job.device} device's compiler or driver"
            child.call(f"loading {job.function.name}" if job.function else compiler, _prepare, job)
        if shard.on_device:
            try:
                child.call("its compiler or driver", _prepare_device_checker, job, shard)
            except SoftfloatError as error:
                raise Unreliable(f"the device cannot run the checks: {error}") from None
        what, cases = job.function.name if job.function else "the kernel or its driver", shard.cases
        doing = f"{what}, on the {len(cases):,} cases from number {cases.start},"
        return child.call(doing, run_shard, job, shard)


def _prepare(job: Job) -> None:
    core.set_threads(1)  # there is a process for each core
    (_loaded_function if job.function else _harness)(job)


def _prepare_device_checker(job: Job, shard: Shard) -> None:
    _device_checker(job).prepare(shard)


def run_shard(job: Job, shard: Shard) -> Findings:
    """Runs a shard in this process, and returns what it found."""
    found = _device_checker(job).run(shard) if shard.on_device else _checked_on_host(job, shard)
    if job.function:
        found.report.device = f"{job.device}, {job.function.name}"
        return found
    unit = _harness(job).device.unit
    found.report.device = f"{job.device}, {unit.name}"
    return found._replace(is_gpu=unit.is_gpu)


def _checked_on_host(job: Job, shard: Shard) -> Findings:
    given, checker = shard.cases, job.checker_for(shard)
    operands = job.stream.operands(given) if isinstance(given, range) else given.operands
    if job.function:
        results, flags = _loaded_function(job)(*operands)
        unwritten = np.zeros(len(given), bool)
    else:
        (results, unwritten, _), flags = _harness(job)(*operands), None
    columns, failing = Cases(operands, results, flags).columns, []
    size = CHUNK if shard.candidates is None else _COUNTED_AT_ONCE
    for start in range(0, len(given), size):
        rows = slice(start, start + size)
        cases = Cases.of(job.model.operation, [x[rows] for x in columns], given.start + start)
        if shard.candidates is None:
            failing.append(start + checker.add(cases, unwritten[rows]))
        elif (wrong := checker.count(cases, unwritten[rows])).any() and shard.room:
            failing.append(start + np.flatnonzero(wrong))
    if not failing:
        return Findings(checker.report, None)
    kept = np.concatenate(failing)[: shard.room]
    failures = Failures(given.start + kept, unwritten[kept], [x[kept] for x in columns])
    return Findings(checker.report, failures)


@lru_cache(maxsize=1)
def _loaded_function(job: Job) -> Callable[..., Computed]:
    assert job.function
    return job.function.load(job.model, job.flags)


@lru_cache(maxsize=1)
def _harness(job: Job) -> Harness:
    """Returns the job's compiled kernel, which keeps its buffers from one shard to the next."""
    device = cached_device(job.device)
    kernel = job.kernel
    if kernel is None and job.native:
        options = job.tolerance.build_options  # these may choose other builtins, in source alone
        as_ir = device.takes_ir and not (options and device.has_builtins)
        kernel = replace(native_kernel(job.model, as_ir, device.has_builtins), options=options)
    kernel = kernel or emitted_kernel(job.model, device.takes_ir, device.is_64_bit)
    return Harness(device, kernel, job.model.operation)


@lru_cache(maxsize=1)
def _device_checker(job: Job) -> DeviceChecker:
    # Most runs never need it, and each child would take the time to import it.
    from softfloat.jobs.run.on_device.checker import DeviceChecker

    return DeviceChecker(job, _harness(job))
