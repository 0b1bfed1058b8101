"""One shard of a run: generate, launch, check. This is what happens inside a child process."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from softfloat import core
from softfloat.checker.judge import Judge
from softfloat.checker.report import Report, Standard
from softfloat.devices.base import open_device
from softfloat.devices.kernel import Kernel
from softfloat.formats import Array
from softfloat.jobs.function import Computed, UserFunction
from softfloat.jobs.harness import Harness
from softfloat.jobs.own_kernels import emitted_kernel, native_kernel
from softfloat.model import Model
from softfloat.vectors.cases import CHUNK, Cases
from softfloat.vectors.stream import Stream


@dataclass(frozen=True)
class Job:
    device: str
    kernel: Kernel | None  # None for one of softfloat's own
    native: bool
    model: Model
    stream: Stream
    standard: Standard
    keeps_failures: bool = False
    function: UserFunction | None = None  # in place of a device and a kernel
    flags: bool = False


class Findings(NamedTuple):
    report: Report
    failures: list[Array]  # columns, if the job keeps them


def prepare(job: Job) -> None:
    core.set_threads(1)  # there is a process for each core
    (_loaded_function if job.function else _loaded)(job)


def run_shard(job: Job, shard: range | Cases) -> Findings:
    operands = job.stream.operands(shard) if isinstance(shard, range) else shard.operands
    judge, failing = Judge(job.model, job.standard), []
    if job.function:
        results, flags = _loaded_function(job)(*operands)
        name, unwritten = job.function.name, np.zeros(len(shard), bool)
    else:
        name, harness = _loaded(job)
        (results, unwritten, _), flags = harness(*operands), None
    judge.report.device = f"{job.device}, {name}"
    columns = Cases(operands, results, flags).columns
    for start in range(0, len(unwritten), CHUNK):
        rows = slice(start, start + CHUNK)
        cases = Cases.of(job.model.operation, [x[rows] for x in columns], shard.start + start)
        failing.append(start + judge.add(cases, unwritten=unwritten[rows]))
    if not job.keeps_failures:
        return Findings(judge.report, [])
    kept = np.concatenate(failing)
    failures = [column[kept] for column in columns]
    _spoil(failures, unwritten[kept], judge.model)
    return Findings(judge.report, failures)


def _spoil(columns: list[Array], unwritten: Array, model: Model) -> None:
    """A file cannot say "never written", so such a result must not be right by chance."""
    arity = len(model.operation.signature.inputs)
    expected = model(*(column[unwritten] for column in columns[:arity]))
    columns[arity][unwritten] = expected ^ int.from_bytes(b"\x5a" * expected.itemsize)


@lru_cache(maxsize=1)
def _loaded_function(job: Job) -> Callable[..., Computed]:
    assert job.function
    return job.function.load(job.model, job.flags)


@lru_cache(maxsize=1)
def _loaded(job: Job) -> tuple[str, Harness]:
    device = open_device(job.device)
    kernel = job.kernel
    if kernel is None and job.native:
        kernel = native_kernel(job.model, device.takes_ir, device.has_builtins)
    kernel = kernel or emitted_kernel(job.model, device.takes_ir)
    return device.unit.name, Harness(device, kernel, job.model.operation)
