"""Compares results with the model, a chunk at a time."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

import numpy as np

from softfloat.checker import cts
from softfloat.checker.causes import CAUSES, NEVER_WRITTEN, UNKNOWN_BITS, fitting_causes
from softfloat.checker.report import Mismatch, Report, Standard
from softfloat.formats import Array
from softfloat.model import Model
from softfloat.vectors.cases import Cases


class Judge:
    def __init__(self, model: Model, standard: Standard) -> None:
        if standard.is_cts:  # the CTS knows no profiles
            model = Model.of(model.operation, rounding=model.rules.rounding)
        self.model, self._standard = model, standard
        self._rivals = {peer.label: peer for peer in model.peers()}
        self._rivals |= {f"{m.label} {m.rules.rounding}": m for m in model.other_roundings()}
        self.report = Report(model, standard, list(self._rivals))

    def add(
        self, cases: Cases, unknown: Array | None = None, unwritten: Array | None = None
    ) -> Array:
        """Adds to the report, and gives the rows that mismatch.

        `unknown` marks the rows with a simulator's x, z or U digits, and `unwritten` those that
        the device left alone. They mismatch whatever their bits are.
        """
        report, model = self.report, self.model
        if (
            cases.flags is not None
            and model.operation.function.flags
            and (self._standard.is_cts or not model.has_flags)
        ):
            report.notes[:] = [
                "Exception flags were not judged: only the plain exact profile has them"
            ]
            cases = replace(cases, flags=None)
        rows = self._differing(model, cases)
        rivals = {self._rivals[name] for name in report.profiles}
        fit = {m for m in rivals if not len(rows if m == model else self._differing(m, cases))}
        report.profiles = [name for name in report.profiles if self._rivals[name] in fit]

        if (undefined := model.undefined(*cases.operands)) is not None:
            report.undefined += int(np.count_nonzero(undefined))
        if cases.flags is not None:
            wrong_flags = model.flags(*cases.operands) != cases.flags
            if wrong_flags.any():
                rows = np.union1d(rows, np.flatnonzero(wrong_flags))
        if self._standard.is_cts and len(rows):
            rows = self._rejected_by_cts(cases, rows)
        marks = {UNKNOWN_BITS: unknown, NEVER_WRITTEN: unwritten}
        absent = {cause: mask for cause, mask in marks.items() if mask is not None and mask.any()}
        for mask in absent.values():
            rows, report.profiles = np.union1d(rows, np.flatnonzero(mask)), []
        report.cases += len(cases)
        if len(rows):
            self._record(cases, rows, absent)
        return rows

    def _differing(self, model: Model, cases: Cases) -> Array:
        expected = model(*cases.operands)
        rows = np.flatnonzero(expected != cases.result)
        if len(rows) and not self._standard.nan_bits:
            rows = rows[~cts.same(model.operation.result, expected[rows], cases.result[rows])]
        if len(rows) and (undefined := model.undefined(*cases.operands)) is not None:
            rows = rows[~undefined[rows]]
        return rows

    def _rejected_by_cts(self, cases: Cases, rows: Array) -> Array:
        operands = [x[rows] for x in cases.operands]
        accepted = cts.accepts(self.model, operands, cases.result[rows], self._standard.may_flush)
        if self._standard.accept == "cts-finite":
            accepted |= cts.skipped_without_infinities(self.model, operands)
        self.report.tolerated += int(np.count_nonzero(accepted))
        rejected: Array = rows[~accepted]
        return rejected

    def _record(self, cases: Cases, rows: Array, absent: dict[str, Array]) -> None:
        report = self.report
        fits = fitting_causes(self.model, [x[rows] for x in cases.operands], cases.result[rows])
        for cause, mask in absent.items():
            fits[mask[rows]] = 1 << CAUSES.index(cause)
        report.mismatches += len(rows)
        kinds, counts = np.unique(fits, return_counts=True)
        report.cause_bits += Counter(dict(zip(kinds.tolist(), counts.tolist(), strict=True)))
        room = self._standard.show - len(report.first)
        for row, bits in zip(rows[:room].tolist(), fits[:room].tolist(), strict=True):
            values = [int(column[row]) for column in cases.columns]
            report.first.append(
                Mismatch.of(self.model, cases.start + row, cases.line(row), values, bits)
            )
