"""Measures the results of one operation in a survey."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from math import inf
from typing import Any, NamedTuple

import numpy as np

from softfloat.checker.checker import Checker
from softfloat.checker.report import Report
from softfloat.devices.base import Traits
from softfloat.jobs.native import Native
from softfloat.model.models import Model
from softfloat.model.operations import Operation
from softfloat.reports.checks import AMONG_OTHERS, Check
from softfloat.spec.formats import Array, Float
from softfloat.tolerance.errors import uncertainty
from softfloat.tolerance.grading import Tolerance
from softfloat.tolerance.numbers import is_subnormal, steps_between
from softfloat.vectors.cases import Cases


class Route(Enum):
    """A route is how an operation is called. Its value follows the operation in a check's name."""

    NATIVE = ""
    BUILTIN = "builtin"  # the builtin too, where the native form is LLVM's instruction


@dataclass(frozen=True)
class Measurement:
    """A measurement is all that a survey found of one operation, by one route."""

    order: int
    operation: Operation
    route: Route
    check: Check
    profiles: Sequence[str] = ()  # the profiles that give every result
    cts_failures: int = 0
    cts_failures_flushing: int = 0  # the same, if the device need not have subnormals
    may_flush: bool = False  # whether the device reports no subnormals in one of its types
    subnormals: int = 0  # results that should be subnormal
    flushed: int = 0  # those of them that are zeros
    normals: int = 0  # cases whose operands and result are all normal
    inexact: int = 0  # those of them that mismatch
    ulps: int = 0  # their greatest distance from the correctly rounded result
    differs_among_others: bool = False  # whether a kernel with other operations differed
    among_others: Check | None = None  # that kernel's check, if it is worse than `check`
    accuracy: Mapping[str, Any] = field(default_factory=dict)  # `max_ulp` and its kin, as in JSON

    @property
    def is_of_library(self) -> bool:
        """Tells whether the operation is an inexact function, which need only pass the CTS."""
        return self.operation.function.is_of_library

    @property
    def fails_cts(self) -> bool:
        """Tells whether the CTS's rules reject a result, given what the device reports.

        An inexact function that does not compile or run fails too.
        """
        if self.is_of_library and self.check.error:
            return True
        return bool(self.cts_failures_flushing if self.may_flush else self.cts_failures)

    def worse_among_others(self, check: Check) -> Measurement:
        """Returns this measurement with the check that failed in a kernel of many operations."""
        named = replace(check, name=self.check.name + AMONG_OTHERS, transient=True)
        return replace(self, among_others=named)


class Probe(NamedTuple):
    """A probe is one operation to run by one route, with its place in the survey's order."""

    order: int
    operation: Operation
    route: Route
    native: Native
    options: tuple[str, ...] = ()  # for the device's compiler

    def measurement(self, check: Check) -> Measurement:
        """Returns a measurement that has only this check, under the probe's name."""
        name = " ".join(filter(None, [str(self.operation), self.route.value]))
        return Measurement(self.order, self.operation, self.route, replace(check, name=name))


def measured(
    probe: Probe,
    traits: Traits,
    operands: tuple[Array, ...],
    results: tuple[Array, ...],
    unwritten: Array,
) -> Measurement:
    """Checks a probe's results, and counts its flushed, inexact and CTS-failing ones."""
    operation, model, cases = probe.operation, Model.of(probe.operation), Cases(operands, results)
    # OpenCL requires subnormals in binary64, whatever a device reports.
    may_flush = any(fmt in traits.flushes and fmt.bits <= 32 for fmt in operation.types)
    if operation.function.is_of_library:
        return _of_library(probe, cases, unwritten, may_flush)
    checker = Checker(model, Tolerance(), show=3, measures=False)
    wrong = checker.add(cases, unwritten=unwritten)
    measurement = _of_report(probe, checker.report, cases, may_flush)
    fmt = operation.result
    if not isinstance(fmt, Float) or operation.operand is not fmt:
        return measurement
    expected, got = model(*operands), results[0]
    subnormal = is_subnormal(fmt, expected)
    floats = operands[:1] if operation.function.second_operand else operands
    normal = np.all([_is_normal(fmt, x) for x in (*floats, expected)], axis=0)
    inexact = wrong[normal[wrong]]
    numbers = inexact[~fmt.is_nan(got[inexact])]
    return replace(
        measurement,
        subnormals=int(subnormal.sum()),
        flushed=int((subnormal & fmt.is_zero(got)).sum()),
        normals=int(normal.sum()),
        inexact=len(inexact),
        ulps=int(steps_between(fmt, expected[numbers], got[numbers]).max(initial=0)),
    )


def _of_library(probe: Probe, cases: Cases, unwritten: Array, may_flush: bool) -> Measurement:
    """Measures the errors of an inexact function, which passes if the CTS allows them.

    It seeks no causes and tries no other model, since tracing each would take most of the time.
    """
    checker = Checker(Model.of(probe.operation), Tolerance(may_flush=may_flush), candidates={})
    checker.count(cases, unwritten, lists=True)
    report, found = checker.report, checker.report.to_dict()
    measurement = _of_report(probe, report, cases, may_flush)
    return replace(
        measurement,
        check=replace(measurement.check, accepted=not (measurement.fails_cts or unwritten.any())),
        accuracy={key: found[key] for key in ("max_ulp", "max_ulp_operands", "unmeasured")},
    )


def _of_report(probe: Probe, report: Report, cases: Cases, may_flush: bool) -> Measurement:
    """Returns a report as a measurement, with the verdicts that `--accept cts` gives.

    Even a report with no mismatch needs them, since the CTS fails some of IEEE 754's choices.
    """
    cts = Tolerance("cts")
    grades = cts.grade(report.model, cases.operands, cases.outputs)
    if _is_within_allowance(report):  # then only edge cases can fail, and the rest are slow to test
        grades = grades[cts.cts_test(report.model).wants_bits(cases.operands)]
    flushing = replace(grades[grades.wrong], tolerance=Tolerance("cts", may_flush=True))
    check = replace(Check.of(report.to_dict()), text=None if report.ok else str(report))
    return replace(
        probe.measurement(check),
        profiles=report.profiles,
        cts_failures=int(grades.wrong.sum()),
        cts_failures_flushing=int(flushing.wrong.sum()),
        may_flush=may_flush,
    )


def _is_within_allowance(report: Report) -> bool:
    """Tells whether every error was measured, and is surely less than the CTS allows."""
    if not report.accuracy or report.unmeasured:
        return False
    largest = report.max_ulp or 0
    return bool(largest + uncertainty(largest) < report.accuracy.meter.allowance < inf)


def _is_normal(fmt: Float, patterns: Array) -> Array:
    """Marks the normal numbers but for the least, which may be a tiny result rounded up."""
    magnitude = fmt.magnitude(patterns)
    normal: Array = (magnitude > fmt.min_normal) & (magnitude < fmt.infinity)
    return normal
