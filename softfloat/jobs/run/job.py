"""What a run asks of its workers, and what they answer."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from softfloat.checker.checker import Checker
from softfloat.checker.report import Report
from softfloat.codegen.ir.source import Source
from softfloat.errors import SoftfloatError
from softfloat.jobs.run.functions.base import UserFunction
from softfloat.model.models import Model
from softfloat.spec.formats import Array
from softfloat.tolerance.grading import Tolerance
from softfloat.vectors.cases import Cases
from softfloat.vectors.stream import Stream


@dataclass(frozen=True)
class Job:
    device: str
    kernel: Source | None  # None for one of softfloat's own
    native: bool
    model: Model
    stream: Stream
    tolerance: Tolerance
    function: UserFunction | None = None  # in place of a device and a kernel
    flags: bool = False
    show: int = 5

    def judge(self, rivals: dict[str, Model] | None = None) -> Checker:
        """With `rivals`, one that only counts. It names no FPUs, since a device cannot."""
        return Checker(self.model, self.tolerance, self.show, rivals)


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
