"""Narrows down the profiles, rounding modes and FPUs that give all of a device's results."""

from __future__ import annotations

from dataclasses import replace
from functools import cache

import numpy as np

from softfloat.checker.hypotheses import peers
from softfloat.model.models import Model
from softfloat.spec.formats import Array, Integer
from softfloat.spec.fpus import NO_FPU, Fpu
from softfloat.tolerance.choices import fpu_models, is_up_to_fpu
from softfloat.tolerance.grading import OperationGrades

_FEW = 256  # this many differing cases are enough to rule out most candidates
_SPARSE = 32  # gathering a case costs about as much as computing this many


@cache
def candidates_for(model: Model) -> dict[str, Model]:
    """Returns the operation under every profile and rounding mode, by their names in a report."""
    others = {f"{m.label} {m.rules.rounding}": m for m in model.other_roundings()}
    return {peer.label: peer for peer in peers(model)} | others


def counterexamples(candidates: dict[str, Model], grades: OperationGrades) -> dict[Model, Array]:
    """Returns the candidates that do not give every result, each with a few rows that show it."""
    differing = _first_few(grades.differs)
    distinct = dict.fromkeys(candidates.values())
    return {x: rows for x in distinct if len(rows := _rows_against(x, grades, differing))}


def _rows_against(candidate: Model, grades: OperationGrades, differing: Array) -> Array:
    """Returns a few rows that the candidate does not give, trying the `differing` ones first.

    A profile that leaves a case undefined does not thereby give the device's result.
    """
    if candidate == grades.model:
        return differing
    if len(differing) and len(rows := differing[grades[differing].against(candidate).differs]):
        return rows
    return _first_few(grades.against(candidate).differs)


def matching_fpus(fpus: list[str], grades: OperationGrades) -> list[str]:
    """Returns those of the FPUs that give every bit. Most cases cannot tell one from another."""
    if len(differing := _first_few(grades.differs)):
        fpus = _giving_every_bit(fpus, grades[differing])
    elif grades.flags is None and grades.is_same.all():
        decisive = is_up_to_fpu(grades.model, grades.operands, grades.expected[0])
        if not (count := np.count_nonzero(decisive)):
            return fpus
        if count * _SPARSE < len(decisive):
            grades = grades[np.flatnonzero(decisive)]
    return _giving_every_bit(fpus, grades)


def _giving_every_bit(fpus: list[str], grades: OperationGrades) -> list[str]:
    given = grades.got if grades.flags is None else (*grades.got, grades.flags)

    def matches(model: Model) -> bool:
        is_known = grades.flags is None and _has_same_results(model, grades.model)
        expected = (grades if is_known else grades.against(model)).expected
        return all(map(np.array_equal, given, expected))

    return [
        fpu for fpu, model in fpu_models(grades.model).items() if fpu in fpus and matches(model)
    ]


@cache
def _has_same_results(first: Model, second: Model) -> bool:
    """Tells whether two models' FPUs differ only in flags, or in casts that do not apply here."""

    def for_results(fpu: Fpu) -> Fpu:
        if not isinstance(first.operation.result, Integer):
            fpu = replace(fpu, invalid_integers=NO_FPU.invalid_integers)
        return replace(fpu, name=None, inexact_integers=False)

    return for_results(first.rules.fpu) == for_results(second.rules.fpu)


def _first_few(cases: Array) -> Array:
    """Returns the first rows of a mask, without searching all of it if they come early."""
    if not cases.any():
        return np.zeros(0, np.intp)
    rows = np.flatnonzero(cases[: 2 * _FEW])
    return (rows if len(rows) >= _FEW else np.flatnonzero(cases))[:_FEW]
