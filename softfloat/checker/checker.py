"""Grades results a chunk at a time, finds the causes of mismatches, and builds the report."""

from __future__ import annotations

from functools import reduce

import numpy as np

from softfloat.checker.candidates import (
    all_still_fit,
    candidates_for,
    counterexamples,
    matching_fpus,
)
from softfloat.checker.causes import FLAGS, NAN_BITS, NEVER_WRITTEN, SIGNALLING_NAN, UNKNOWN_BITS
from softfloat.checker.evidence import MAX_CORRECT, Evidence, Observations
from softfloat.checker.families import family_of
from softfloat.checker.hypotheses import Sample
from softfloat.checker.report import Mismatch, Report, absence
from softfloat.errors import SoftfloatError
from softfloat.model.models import Model
from softfloat.reports.accuracy import SAMPLED, Accuracy
from softfloat.reports.failing import fingerprints
from softfloat.spec.formats import Array
from softfloat.spec.fpus import FPUS
from softfloat.tolerance.errors import ErrorMeter
from softfloat.tolerance.grading import OperationGrades, Tolerance
from softfloat.tolerance.numbers import signed_ulps
from softfloat.vectors.cases import Cases

_PREVIEW = 4096  # cases


class Checker:
    """A checker adds chunks of cases to one `report`."""

    def __init__(
        self,
        model: Model,
        tolerance: Tolerance,
        show: int = 5,
        candidates: dict[str, Model] | None = None,
        measures: bool = True,
        plots: bool = False,
    ) -> None:
        """Starts an empty report. Given `candidates`, it tries only those, and no FPUs.

        If it `measures`, it finds the largest error, and if it `plots`, that of each bin too.
        """
        if show < 0:
            raise SoftfloatError(f"cannot show {show} mismatches")
        model = tolerance.model_for(model)
        self.model, self._tolerance = model, tolerance
        tried = candidates_for(model) if candidates is None else candidates
        self.report = Report(model, tolerance, dict(tried), Evidence(model), show)
        if measures and (meter := ErrorMeter.of(model, tolerance.lets_flush(model))):
            self.report.accuracy = Accuracy.empty(meter, plots)
        if candidates is not None:
            return
        if model.operation.has_flags and model.profile == "exact" and not tolerance.is_cts:
            self.report.fpus = list(FPUS)
        if tolerance.is_cts and (note := tolerance.cts_test(model).note):
            self.report.notes.append(note)

    def add(self, cases: Cases, unwritten: Array | None = None) -> Array:
        """Adds cases to the report, with their causes, and returns the rows that mismatch.

        `unwritten` marks the rows that the device left alone. Like those with a simulator's x, z or
        U digits, they mismatch whatever their bits are.
        """
        report, absent = self.report, _absent(cases, unwritten)
        grades = self._grade(cases, absent, sampled=max(SAMPLED - report.cases, 0))
        is_first = not report.cases
        report.evidence.note_results(grades.got[0], grades.expected[0])
        wrong = self._count(grades, absent)
        decisive = self._narrow(grades)
        rows = np.flatnonzero(wrong) if wrong.any() else np.zeros(0, np.intp)
        if len(rows):
            shown = rows[: report.show - len(report.first)].tolist()
            observations = self._diagnose(grades, wrong, absent, shown)
            report.first += [_mismatch(cases, grades, row, observations[row]) for row in shown]
            self._record_mismatches(grades, rows, absent)
        elif report.mismatches:
            right = grades if grades.is_same.all() else grades[grades.is_same]
            report.evidence.test_on_correct(right.operands, right.got[0])
        else:
            # Keep the correct cases that say most: the first, and those that ruled a profile out.
            if is_first:
                decisive.append(np.arange(min(len(cases), MAX_CORRECT // 2)))
            for some in decisive:
                correct = some[grades.is_same[some]]
                report.evidence.keep_correct([x[correct] for x in grades.operands])
        return rows

    def count(self, cases: Cases, unwritten: Array | None = None, lists: bool = False) -> Array:
        """Counts the cases without seeking causes, and returns the mask of mismatches.

        If it `lists` them, the report can serve as a baseline that knows each failing case.
        """
        absent = _absent(cases, unwritten)
        grades = self._grade(cases, absent)
        wrong = self._count(grades, absent)
        self._narrow(grades)
        if lists:
            self._record_mismatches(grades, np.flatnonzero(wrong), absent)
        return wrong

    def _grade(self, cases: Cases, absent: dict[str, Array], sampled: int = 0) -> OperationGrades:
        """Grades the cases and measures their errors, and notes if flags cannot be graded.

        The first `sampled` cases are measured even if the report covers only those that differ.
        """
        accuracy, located, expected = self.report.accuracy, None, None
        if accuracy and accuracy.needs_every_case(self.model, cases.start):
            *results, unsure = located = accuracy.meter.locate(cases.operands)
            if accuracy.meter.exact == self.model and cases.flags is None and not unsure.any():
                expected = results[: len(cases.outputs)]
        grades = self._tolerance.grade(
            self.model, cases.operands, cases.outputs, cases.flags, expected
        )
        is_absent = reduce(np.logical_or, absent.values()) if absent else None
        if accuracy and located:
            accuracy.measure(cases, is_absent, located)
        elif accuracy and (sampled or absent or not grades.is_identical):
            accuracy.measure_differing(cases, is_absent, grades.is_same, sampled)
        if cases.flags is not None and grades.flags is None:
            lacking = "the CTS" if self._tolerance.is_cts else self.model
            note = f"Exception flags were not judged: {lacking} has none"
            if note not in self.report.notes:
                self.report.notes.append(note)
        return grades

    def _count(self, grades: OperationGrades, absent: dict[str, Array]) -> Array:
        """Adds the cases to the report's counts, and returns the mask of mismatches."""
        report = self.report
        wrong = np.zeros(len(grades.got[0]), bool) if grades.is_identical else grades.wrong
        for mask in absent.values():
            wrong = wrong | mask
            report.candidates, report.fpus = {}, report.fpus and []
        report.cases += len(wrong)
        report.has_flags |= grades.flags is not None
        report.mismatches += int(np.count_nonzero(wrong))
        if self.model.undefined_ranges:
            report.undefined += int(np.count_nonzero(grades.undefined & ~wrong))
        if not (self._tolerance.is_strict or grades.is_identical):
            tolerated = grades.allowed & ~wrong
            report.tolerated += int(np.count_nonzero(tolerated))
            report.overlooked += grades.count_overlooked(tolerated)
        return wrong

    def _narrow(self, grades: OperationGrades) -> list[Array]:
        """Drops the candidates and FPUs that do not give these results.

        Returns the rows that ruled candidates out.
        """
        report, decisive = self.report, []
        if not (report.candidates or report.fpus):
            return []
        if report.cases == len(grades.got[0]):  # the first few cases rule most of them out
            decisive = self._rule_out(grades[:_PREVIEW])
            if report.cases <= _PREVIEW:
                return decisive
        if not all_still_fit(report.candidates.values(), report.fpus or [], grades):
            decisive += self._rule_out(grades)
        return decisive

    def _rule_out(self, grades: OperationGrades) -> list[Array]:
        """Does what `_narrow` does, by grading the results against each candidate and FPU."""
        report = self.report
        report.fpus = report.fpus and matching_fpus(report.fpus, grades)
        if grades.flags is not None and grades.differs_in_flags.any():
            report.candidates = {n: m for n, m in report.candidates.items() if m.has_flags}
        against = counterexamples(report.candidates, grades)
        if against:
            report.candidates = {n: m for n, m in report.candidates.items() if m not in against}
        return list(against.values())

    def _record_mismatches(
        self, grades: OperationGrades, rows: Array, absent: dict[str, Array]
    ) -> None:
        """Adds the errors of these rows to the report. A result that is absent has no size."""
        report, errors = self.report, grades.ulps(rows)
        report.wrong_flags += int(np.count_nonzero(grades.differs_in_flags))
        for mask in absent.values():
            errors[mask[rows]] = np.inf
        wrong_flags: Array | int = 0
        if grades.flags is not None:
            differing = grades.flags[rows] ^ grades.expected[-1][rows]
            wrong_flags = np.where(grades.differs_in_flags[rows], differing, 0)
        prints = fingerprints([x[rows] for x in grades.operands])
        report.errors.record(errors, prints, wrong_flags=wrong_flags)

    def _diagnose(
        self, grades: OperationGrades, wrong: Array, absent: dict[str, Array], shown: list[int]
    ) -> dict[int, Observations]:
        """Adds the mismatches to the evidence, and returns the observations of the `shown` rows.

        Hypotheses are tested on the first output. Where that is right, the cause is evident.
        """
        evidence = self.report.evidence
        evident, rest = absent | self._evident_causes(grades), wrong
        observations: dict[int, Observations] = {}
        for cause, mask in evident.items():
            if count := int(np.count_nonzero(cases := rest & mask)):
                recorded = evidence.record_evident(cause, count)
                observations |= {row: recorded for row in shown if cases[row]}
                rest = rest & ~mask

        # A result that is allowed, left open or absent is no evidence for or against a hypothesis.
        sample = Sample(self.model, grades.operands, grades.expected[0], grades.got[0], rest)
        shown = positions = [row for row in shown if row not in observations]
        included = rest | grades.is_same
        for mask in absent.values():
            included &= ~mask
        if not included.all():
            sample, positions = sample[included], (np.cumsum(included)[shown] - 1).tolist()
        return observations | dict(zip(shown, evidence.record(sample, positions), strict=True))

    def _evident_causes(self, grades: OperationGrades) -> dict[str, Array]:
        """Returns the causes of a mismatch whose first output is right, in order of precedence."""
        agrees = grades.is_same if self._tolerance.is_cts else ~grades.differs_in_result
        evident = {SIGNALLING_NAN: grades.is_valid_nan} if self._tolerance.is_cts else {}
        family, ports = family_of(self.model.operation), self.model.operation.signature.outputs
        for port, got, expected in zip(
            ports[1:], grades.got[1:], grades.expected[1:], strict=False
        ):
            causes = family.output_causes(self.model, grades.expected, got)
            is_wrong = agrees & (got != expected)
            evident |= {cause: is_wrong & mask for cause, mask in causes.items()}
            evident[f"wrong {port.name}"] = is_wrong
        return evident | {FLAGS: agrees & grades.differs_in_flags, NAN_BITS: agrees}


def _absent(cases: Cases, unwritten: Array | None) -> dict[str, Array]:
    """Returns the masks of the cases that have no result, by the cause to name."""
    marked = {UNKNOWN_BITS: cases.unknown, NEVER_WRITTEN: unwritten}
    return {cause: mask for cause, mask in marked.items() if mask is not None and mask.any()}


def _mismatch(cases: Cases, grades: OperationGrades, row: int, seen: Observations) -> Mismatch:
    """Returns one row as a mismatch, with its expected results taken from the exact reference."""
    operands, got = (tuple(int(x[row]) for x in part) for part in (grades.operands, grades.got))
    expected = grades.model.reference_results(*operands, flags=grades.flags is not None)
    return Mismatch(
        cases.number(row),
        cases.line(row),
        operands,
        expected[: len(got)],
        got,
        None if absence(seen) else signed_ulps(grades.format, expected[0], got[0]),
        seen,
        expected_flags=None if grades.flags is None else expected[-1],
        got_flags=None if grades.flags is None else int(grades.flags[row]),
        has_operands=cases.unknown_operands is None or not cases.unknown_operands[row],
    )
