"""Runs one shard in a child process: makes its cases, launches the kernel, and checks it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from softfloat import core
from softfloat.checker.checker import Checker
from softfloat.devices.launcher import cached_device
from softfloat.devices.pool import Pool
from softfloat.errors import SoftfloatError
from softfloat.jobs.run.functions.base import Computed
from softfloat.jobs.run.harness import Harness
from softfloat.jobs.run.job import Failures, Findings, Job, Shard, Unreliable
from softfloat.jobs.run.own_kernels import emitted_kernel, native_kernel
from softfloat.spec.formats import Array
from softfloat.vectors.cases import CHUNK, Cases
from softfloat.vectors.stream import batches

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
            except Unreliable:
                raise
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
    """Runs a shard a batch at a time, and checks its results on this processor."""
    given, checker, failures = shard.cases, job.checker_for(shard), list[Failures]()
    for batch in batches(given) if isinstance(given, range) else [given]:
        operands = job.stream.operands(batch) if isinstance(batch, range) else batch.operands
        if job.function:
            results, flags = _loaded_function(job)(*operands)
            unwritten = np.zeros(len(batch), bool)
        else:
            (results, unwritten, _), flags = _harness(job)(*operands), None
        cases = Cases(operands, results, flags, batch.start)
        room = shard.room - sum(map(len, failures))
        if len(rows := _failing_rows(checker, cases, unwritten, shard.candidates is None, room)):
            columns = [column[rows] for column in cases.columns]
            failures.append(Failures(batch.start + rows, unwritten[rows], columns))
    return Findings(checker.report, Failures.joined(failures) if failures else None)


def _failing_rows(
    checker: Checker, cases: Cases, unwritten: Array, diagnoses: bool, room: int
) -> Array:
    """Checks the cases a chunk at a time, and returns the first `room` rows that mismatch."""
    failing, size = [np.zeros(0, np.intp)], CHUNK if diagnoses else _COUNTED_AT_ONCE
    for start in range(0, len(cases), size):
        rows = slice(start, start + size)
        columns = [column[rows] for column in cases.columns]
        chunk = Cases.of(checker.model.operation, columns, cases.start + start)
        if diagnoses:
            failing.append(start + checker.add(chunk, unwritten[rows]))
        elif (wrong := checker.count(chunk, unwritten[rows])).any() and room:
            failing.append(start + np.flatnonzero(wrong))
    return np.concatenate(failing)[:room]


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
    kernel = replace(kernel, options=(*kernel.options, *job.options))
    return Harness(device, kernel, job.model.operation)


@lru_cache(maxsize=1)
def _device_checker(job: Job) -> DeviceChecker:
    # Most runs never need it, and each child would take the time to import it.
    from softfloat.jobs.run.on_device.checker import DeviceChecker

    return DeviceChecker(job, _harness(job))
