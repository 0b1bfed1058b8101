"""One shard of a run: generate, launch, check. This is what happens inside a child process."""

from __future__ import annotations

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


class Findings(NamedTuple):
    report: Report
    failures: list[Array]  # columns, if the job keeps them


def prepare(job: Job) -> None:
    _loaded(job)


def run_shard(job: Job, shard: range | Cases) -> Findings:
    name, harness = _loaded(job)
    operands = job.stream.operands(shard) if isinstance(shard, range) else shard.operands
    judge, failing = Judge(job.model, job.standard), []
    results, unwritten, _ = harness(*operands)
    judge.report.device = f"{job.device}, {name}"
    columns = [*operands, *results]
    for start in range(0, len(unwritten), CHUNK):
        rows = slice(start, start + CHUNK)
        cases = Cases.of_columns([x[rows] for x in columns], len(operands), shard.start + start)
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
def _loaded(job: Job) -> tuple[str, Harness]:
    core.set_threads(1)  # there is a process for each core
    device = open_device(job.device)
    kernel = job.kernel
    if kernel is None and job.native:
        kernel = native_kernel(job.model, device.takes_ir, device.has_builtins)
    kernel = kernel or emitted_kernel(job.model, device.takes_ir)
    return device.unit.name, Harness(device, kernel, job.model.operation)
