"""Defines what a run sends to its child processes, and what they send back."""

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
from softfloat.tolerance.errors import NO_ERROR
from softfloat.tolerance.grading import Tolerance
from softfloat.vectors.cases import Cases
from softfloat.vectors.stream import Stream


@dataclass(frozen=True)
class Job:
    """A job holds what is the same for every shard of a run."""

    device: str
    kernel: Source | None  # None for one of softfloat's own
    native: bool
    model: Model
    stream: Stream
    tolerance: Tolerance
    function: UserFunction | None = None  # in place of a device and a kernel
    flags: bool = False
    show: int = 5
    plots: bool = False
    options: tuple[str, ...] = ()  # for compiling one of softfloat's own kernels

    def checker(self, candidates: dict[str, Model] | None = None, measures: bool = True) -> Checker:
        """Returns a new checker for this job's results.

        One that is given `candidates` tries only those models and names no FPUs, as a device does.
        One that `measures` nothing is for cases whose errors another has measured.
        """
        return Checker(self.model, self.tolerance, self.show, candidates, measures, self.plots)

    def checker_for(self, shard: Shard) -> Checker:
        """Returns a new checker that passes over what the earlier shards have ruled out."""
        checker = self.checker(shard.candidates)
        if checker.report.accuracy:
            checker.report.accuracy.least = shard.least_estimate
        return checker


class Shard(NamedTuple):
    """A shard is the part of a run that one child process takes at a time.

    `candidates` are the other models that have given every result so far.
    """

    cases: range | Cases
    room: int  # the most failures to send back
    candidates: dict[str, Model] | None = None  # None asks for a full diagnosis
    on_device: bool = False  # whether the device makes and checks the cases
    least_estimate: int = NO_ERROR  # that could be among the run's largest errors


@dataclass(frozen=True)
class Failures:
    """These are failing cases, each with its number and whether its result was never written."""

    numbers: Array
    unwritten: Array
    columns: Sequence[Array]  # in the order of `Cases.columns`

    @classmethod
    def joined(cls, parts: Sequence[Failures]) -> Failures:
        """Returns the failures of all the parts, in order."""
        rows = ((part.numbers, part.unwritten, *part.columns) for part in parts)
        numbers, unwritten, *columns = map(np.concatenate, zip(*rows, strict=True))
        return cls(numbers, unwritten, columns)

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, rows: slice | Array) -> Failures:
        return Failures(self.numbers[rows], self.unwritten[rows], [x[rows] for x in self.columns])


class Findings(NamedTuple):
    """The findings are what a child process found in one shard."""

    report: Report
    failures: Failures | None  # the first ones
    is_gpu: bool = False


class Unreliable(SoftfloatError):
    """This is the error for a device that cannot be trusted to check its own results."""
