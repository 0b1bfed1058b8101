"""One shard of a run: generate, launch, check. This is what happens inside a child process."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from softfloat import core
from softfloat.checker.causes import poisoned
from softfloat.checker.judge import Judge
from softfloat.checker.report import Report, Standard
from softfloat.devices.base import GROUP, Launch, open_device
from softfloat.devices.kernel import Kernel
from softfloat.devices.own_kernels import emitted_kernel, native_kernel
from softfloat.devices.signature import NAMES, item_bytes
from softfloat.formats import Array
from softfloat.model import Model
from softfloat.operations import Operation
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


class Outcome(NamedTuple):
    report: Report
    failures: list[Array]  # columns, if the job keeps them


def prepare(job: Job) -> None:
    _loaded(job)


def run_shard(job: Job, shard: range | Cases) -> Outcome:
    name, launch = _loaded(job)
    operands = job.stream.operands(shard) if isinstance(shard, range) else shard.operands
    judge, failing = Judge(job.model, job.standard), []
    results, _ = execute(launch, judge.model, operands)
    judge.report.device = f"{job.device}, {name}"
    for start in range(0, len(results), CHUNK):
        rows = slice(start, start + CHUNK)
        failing.append(
            start
            + judge.add(
                Cases(tuple(x[rows] for x in operands), results[rows], start=shard.start + start)
            )
        )
    kept = (
        [column[np.concatenate(failing)] for column in (*operands, results)]
        if job.keeps_failures
        else []
    )
    return Outcome(judge.report, kept)


def execute(launch: Launch, model: Model, operands: Sequence[Array]) -> tuple[Array, float]:
    """The device's results, and its seconds. Whatever it does not write is sure to mismatch."""
    operation, count = model.operation, len(operands[0])
    items = -(-count // (operation.lanes * GROUP)) * GROUP
    out = _laid_out(poisoned(model(*operands)), operation, items)
    inputs = [_laid_out(column, operation, items) for column in operands]
    unused = [np.zeros_like(inputs[0]) for _ in range(len(NAMES) - 1 - len(inputs))]
    seconds = launch(items, out, inputs + unused)
    return out.reshape(items, -1)[:, : operation.lanes].reshape(-1)[:count], seconds


def _laid_out(column: Array, operation: Operation, items: int) -> Array:
    """Padded to whole work-items, and aligned as a kernel may assume its type is."""
    lanes = operation.lanes
    if lanes == 1 and len(column) == items:
        return column.copy()  # a kernel may write to its operands
    room = item_bytes(operation.operand, lanes) * 8 // operation.operand.bits
    memory = np.zeros((items + 1) * room, column.dtype)
    skipped = -memory.ctypes.data // column.itemsize % room
    buffer = memory[skipped : skipped + items * room]
    buffer.reshape(items, room)[:, :lanes].flat[: len(column)] = column
    return buffer


@lru_cache(maxsize=1)
def _loaded(job: Job) -> tuple[str, Launch]:
    core.set_threads(1)  # there is a process for each core
    device = open_device(job.device)
    kernel = job.kernel
    if kernel is None and job.native:
        kernel = native_kernel(job.model, device.takes_ir, device.has_builtins)
    kernel = kernel or emitted_kernel(job.model, device.takes_ir)
    return device.unit.name, device.load(kernel, job.model.operation)
