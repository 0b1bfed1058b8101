"""Compares results with the model, a chunk at a time."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from softfloat.checker.causes import FLAGS, NAN_BITS, NEVER_WRITTEN, UNKNOWN_BITS
from softfloat.checker.comparison import Comparison, fpu_models
from softfloat.checker.evidence import MAX_WITNESSES, Evidence, Marks
from softfloat.checker.families import family_of
from softfloat.checker.report import Mismatch, Report
from softfloat.checker.suspects import Trial, peers
from softfloat.errors import SoftfloatError
from softfloat.model.models import Model
from softfloat.reports.checks import fingerprints
from softfloat.reports.sizes import ulps
from softfloat.spec.formats import Array
from softfloat.spec.fpus import FPUS
from softfloat.tolerance.grading import Tolerance
from softfloat.vectors.cases import Cases

_GLANCE = 256  # cases: enough to tell most candidates from the device
_SPARSE = 32  # gathering a case costs about as much as computing this many


class Verdicts(NamedTuple):
    """Masks of cases. No case is in two."""

    wrong: Array
    undefined: Array
    tolerated: Array


class Checker:
    def __init__(
        self,
        model: Model,
        tolerance: Tolerance,
        show: int = 5,
        candidates: dict[str, Model] | None = None,
    ) -> None:
        """Given `candidates`, it tries only those models, and names no FPUs."""
        if show < 0:
            raise SoftfloatError(f"cannot show {show} mismatches")
        if tolerance.is_cts:  # the CTS knows no profiles
            model = Model.of(model.operation, rounding=model.rules.rounding)
        self.model, self._tolerance = model, tolerance
        tried = _candidates(model) if candidates is None else candidates
        self.report = Report(model, tolerance, dict(tried), Evidence(model), show)
        if candidates is not None:
            return
        if model.operation.has_flags and model.profile == "exact" and not tolerance.is_cts:
            self.report.fpus = list(FPUS)
        if tolerance.is_cts and not model.operation.is_in_opencl:
            self.report.notes.append(
                f"The CTS has no test of {model.operation}: its general rules apply"
            )

    def verdicts(self, operands: Sequence[Array], results: Sequence[Array]) -> Verdicts:
        """With no diagnosis, and nothing added to the report."""
        return self._verdicts(
            Comparison(self.model, operands, results, None, self._tolerance.nan_bits)
        )

    def add(
        self, cases: Cases, unknown: Array | None = None, unwritten: Array | None = None
    ) -> Array:
        """Adds to the report, and gives the rows that mismatch.

        `unknown` marks the rows with a simulator's x, z or U digits, and `unwritten` those that
        the device left alone. They mismatch whatever their bits are.
        """
        report, found, absent = self.report, self._compared(cases), _absent(unknown, unwritten)
        is_first = not report.cases
        report.evidence.note_results(found.results[0], found.expected[0])
        wrong, telling = self._count(found, absent)
        if len(rows := np.flatnonzero(wrong)):
            shown = rows[: report.show - len(report.first)].tolist()
            marks = self._diagnose(found, wrong, absent, shown)
            report.first += [_mismatch(cases, found, row, marks[row]) for row in shown]
            self._measure(found, rows, absent)
        elif report.mismatches:
            right = found if found.is_same.all() else found[found.is_same]
            report.evidence.hear_right_cases(right.operands, right.results[0])
        else:
            if is_first:
                telling.append(np.arange(min(len(cases), MAX_WITNESSES // 2)))
            for some in telling:
                report.evidence.keep_witnesses(found[some[found.is_same[some]]].operands)
        return rows

    def count(self, cases: Cases, unwritten: Array | None = None) -> Array:
        """`add`, with no diagnosis."""
        wrong, _ = self._count(self._compared(cases), _absent(None, unwritten))
        return np.flatnonzero(wrong)

    def _measure(self, found: Comparison, rows: Array, absent: dict[str, Array]) -> None:
        """A case's error is the sum of its outputs'. A result that was allowed has none."""
        report, ports = self.report, self.model.operation.signature.outputs
        errors, *others = (
            ulps(port.format, expected[rows], got[rows])
            for port, expected, got in zip(ports, found.expected, found.results, strict=False)
        )
        if found.flags is not None:
            report.wrong_flags += int(np.count_nonzero(found.differs_in_flags))
            errors[~found.differs_in_result[rows]] = 0
            if (undefined := self.model.undefined(*found.operands)) is not None:
                errors[undefined[rows]] = 0
        errors = sum(others, errors)
        for mask in absent.values():
            errors[mask[rows]] = np.inf
        first = rows[: report.sizes.room]
        report.sizes.record(errors, fingerprints([x[first] for x in found.operands]))

    def _compared(self, cases: Cases) -> Comparison:
        flags = self._judged_flags(cases)
        return Comparison(
            self.model, cases.operands, cases.outputs, flags, self._tolerance.nan_bits
        )

    def _count(self, found: Comparison, absent: dict[str, Array]) -> tuple[Array, list[Array]]:
        """Gives the mask of mismatches, and rows that told against candidates."""
        report = self.report
        wrong, undefined, tolerated = self._verdicts(found)
        for mask in absent.values():
            wrong, undefined, tolerated = wrong | mask, undefined & ~mask, tolerated & ~mask
            report.candidates, report.fpus = {}, report.fpus and []
        report.cases += len(wrong)
        report.has_flags |= found.flags is not None
        report.mismatches += int(np.count_nonzero(wrong))
        report.undefined += int(np.count_nonzero(undefined))
        report.tolerated += int(np.count_nonzero(tolerated))
        self._strike_fpus(found)
        return wrong, self._strike_candidates(found)

    def _judged_flags(self, cases: Cases) -> Array | None:
        if cases.flags is None or (self.model.has_flags and not self._tolerance.is_cts):
            return cases.flags
        lacking = "the CTS" if self._tolerance.is_cts else self.model
        if (
            note := f"Exception flags were not judged: {lacking} has none"
        ) not in self.report.notes:
            self.report.notes.append(note)
        return None

    def _verdicts(self, found: Comparison) -> Verdicts:
        wrong, tolerated = found.differs, np.zeros_like(found.differs)
        if self._tolerance.is_cts:  # which knows nothing of IEEE 754's choices
            wrong = wrong | ~found.is_same
        if (undefined := self.model.undefined(*found.operands)) is None:
            undefined = np.zeros_like(wrong)
        else:
            wrong = (wrong & ~undefined) | found.differs_in_flags
            undefined = undefined & ~wrong
        if self._tolerance.is_cts and len(rows := np.flatnonzero(wrong)):
            test, doubtful = family_of(self.model.operation).cts_test(self.model), found[rows]
            tolerated[rows] = test.accepts(
                doubtful.operands, doubtful.results, self._tolerance.device
            )
            wrong = wrong & ~tolerated
        return Verdicts(wrong, undefined, tolerated)

    def _strike_candidates(self, found: Comparison) -> list[Array]:
        """Keeps those that give every result, and gives rows that told against the others."""
        candidates, against = self.report.candidates, {}
        if not candidates:
            return []
        if found.flags is not None and found.differs_in_flags.any():
            for name in [name for name, candidate in candidates.items() if not candidate.has_flags]:
                del candidates[name]
        glance = _first(found.differs)
        for name, candidate in list(candidates.items()):
            if candidate not in against:
                against[candidate] = _rows_against(candidate, found, glance)
            if len(against[candidate]):
                del candidates[name]
        return [rows for rows in against.values() if len(rows)]

    def _strike_fpus(self, found: Comparison) -> None:
        """Keeps those that give every bit. Most cases cannot tell one from another."""
        if self.report.fpus and len(glance := _first(found.differs)):
            self._keep_matching_fpus(found[glance])
        if not self.report.fpus:
            return
        if found.flags is None and not len(glance) and found.is_same.all():
            family = family_of(self.model.operation)
            telling = family.is_up_to_fpu(self.model, found.operands, found.expected[0])
            if not (count := np.count_nonzero(telling)):
                return
            if count * _SPARSE < len(telling):
                found = found[np.flatnonzero(telling)]
        self._keep_matching_fpus(found)

    def _keep_matching_fpus(self, found: Comparison) -> None:
        models, fpus = fpu_models(self.model), self.report.fpus or []
        self.report.fpus = [fpu for fpu in fpus if found.is_exactly(models[fpu])]

    def _diagnose(
        self, found: Comparison, wrong: Array, absent: dict[str, Array], shown: list[int]
    ) -> dict[int, Marks]:
        """Suspects are tried on the first output. Where that is right, the cause is evident."""
        evidence = self.report.evidence
        agrees = found.is_same if self._tolerance.is_cts else ~found.differs_in_result
        evident, rest = dict(absent), wrong
        marks: dict[int, Marks] = {}
        family, ports = family_of(self.model.operation), self.model.operation.signature.outputs
        for port, got, expected in zip(
            ports[1:], found.results[1:], found.expected[1:], strict=False
        ):
            causes = family.output_causes(self.model, found.expected, got)
            is_wrong = agrees & (got != expected)
            evident |= {cause: is_wrong & mask for cause, mask in causes.items()}
            evident[f"wrong {port.name}"] = is_wrong
        evident |= {FLAGS: agrees & found.differs_in_flags, NAN_BITS: agrees}
        for cause, mask in evident.items():
            if count := int(np.count_nonzero(cases := rest & mask)):
                recorded = evidence.record_evident(cause, count)
                marks |= {row: recorded for row in shown if cases[row]}
                rest = rest & ~mask

        trial = Trial(self.model, found.operands, found.expected[0], found.results[0], rest)
        shown = positions = [row for row in shown if row not in marks]
        heard = rest | found.is_same
        for mask in absent.values():
            heard &= ~mask
        if not heard.all():
            trial, positions = trial[heard], (np.cumsum(heard)[shown] - 1).tolist()
        return marks | dict(zip(shown, evidence.record(trial, positions), strict=True))


@cache
def _candidates(model: Model) -> dict[str, Model]:
    others = {f"{m.label} {m.rules.rounding}": m for m in model.other_roundings()}
    return {peer.label: peer for peer in peers(model)} | others


def _rows_against(candidate: Model, found: Comparison, glance: Array) -> Array:
    """A profile that leaves a case undefined does not thereby give the device's result."""
    if candidate == found.model:
        return glance
    if len(glance) and len(rows := glance[found[glance].against(candidate).differs]):
        return rows
    return _first(found.against(candidate).differs)


def _first(cases: Array) -> Array:
    if not cases.any():
        return np.zeros(0, np.intp)
    rows = np.flatnonzero(cases[: 2 * _GLANCE])
    return (rows if len(rows) >= _GLANCE else np.flatnonzero(cases))[:_GLANCE]


def _absent(unknown: Array | None, unwritten: Array | None) -> dict[str, Array]:
    marked = {UNKNOWN_BITS: unknown, NEVER_WRITTEN: unwritten}
    return {cause: mask for cause, mask in marked.items() if mask is not None and mask.any()}


def _mismatch(cases: Cases, found: Comparison, row: int, marks: Marks) -> Mismatch:
    operands, got = (tuple(int(x[row]) for x in part) for part in (found.operands, found.results))
    flags = None if found.flags is None else int(found.flags[row])
    made = Mismatch.of(found.model, cases.number(row), cases.line(row), operands, got, flags, marks)
    is_unknown = cases.unknown_operands is not None and cases.unknown_operands[row]
    return replace(made, has_operands=False) if is_unknown else made
