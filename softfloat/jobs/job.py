"""What a run asks of its workers, and what they answer."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from softfloat.checker.judge import Judge
from softfloat.checker.report import Report, Standard
from softfloat.devices.kernel import Kernel
from softfloat.errors import SoftfloatError
from softfloat.formats import Array
from softfloat.jobs.function import UserFunction
from softfloat.model import Model
from softfloat.vectors.cases import Cases
from softfloat.vectors.stream import Stream


@dataclass(frozen=True)
class Job:
    device: str
    kernel: Kernel | None  # None for one of softfloat's own
    native: bool
    model: Model
    stream: Stream
    standard: Standard
    function: UserFunction | None = None  # in place of a device and a kernel
    flags: bool = False

    def judge(self, rivals: dict[str, Model] | None = None) -> Judge:
        judge = Judge(self.model, self.standard)
        if rivals is not None:
            # A device does not compare with each FPU, so no shard that only counts does.
            judge.report.rivals, judge.report.fpus = dict(rivals), None
        return judge


class Shard(NamedTuple):
    cases: range | Cases
    room: int  # for this many of its failures, to be sent back
    rivals: dict[str, Model] | None = None  # those still standing; None asks for a full diagnosis
    on_device: bool = False  # whether the device makes and judges the cases


@dataclass(frozen=True)
class Failures:
    numbers: Array
    unwritten: Array
    columns: Sequence[Array]  # as `Cases` has them

    @classmethod
    def joined(cls, parts: Sequence[Failures]) -> Failures:
        rows = ((part.numbers, part.unwritten, *part.columns) for part in parts)
        numbers, unwritten, *columns = map(np.concatenate, zip(*rows, strict=True))
        return cls(numbers, unwritten, columns)

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, rows: slice | Array) -> Failures:
        return Failures(self.numbers[rows], self.unwritten[rows], [x[rows] for x in self.columns])


class Findings(NamedTuple):
    report: Report
    failures: Failures | None  # the first ones
    is_gpu: bool = False


class Unreliable(SoftfloatError):
    """The device cannot be trusted to judge itself, so the host must."""
