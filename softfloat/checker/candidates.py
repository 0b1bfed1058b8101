"""Narrows down the profiles, rounding modes and FPUs that give all of a device's results."""

from __future__ import annotations

from collections.abc import Iterable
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
    if len(differing) and len(rows := differing[_refuting(grades[differing].against(candidate))]):
        return rows
    return _first_few(_refuting(grades.against(candidate)))


def _refuting(grades: OperationGrades) -> Array:
    """Marks the wrong results or, if there are none, the cases that differ in another way.

    Judging flags that differ would trace the model again for every FPU.
    """
    return grades.differs_in_result if grades.differs_in_result.any() else grades.differs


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


def all_still_fit(candidates: Iterable[Model], fpus: list[str], grades: OperationGrades) -> bool:
    """Tells whether the model, the candidates and the FPUs plainly give all of these results.

    That is usual in a long run, and is quicker to see than which results each of them allows.
    """
    model, has_flags = grades.model, grades.flags is not None
    if not grades.is_identical and (grades.differs | ~grades.is_same).any():
        return False
    for other in {*candidates} - _equivalents(model):
        results = other.results(*grades.operands, flags=has_flags and other.has_flags)
        if not all(map(np.array_equal, results, grades.expected)):
            return False
    if grades.is_identical and not has_flags:
        fpus = [fpu for fpu in fpus if fpu not in _fpus_with_same_results(model)]
    return not fpus or matching_fpus(fpus, grades) == fpus


@cache
def _equivalents(model: Model) -> frozenset[Model]:
    """Returns the models that are known to give this one's results, itself included."""
    if model.operation.function.name == "sqrt" and model.rules.rounding == "rte":
        ties_away = replace(model.rules, rounding="rna")  # no square root is a tie
        return frozenset({model, replace(model, rules=ties_away)})
    return frozenset({model})


def _giving_every_bit(fpus: list[str], grades: OperationGrades) -> list[str]:
    known = _fpus_with_same_results(grades.model) if grades.flags is None else ()

    def matches(fpu: str, model: Model) -> bool:
        expected = (grades if fpu in known else grades.against(model)).expected
        return all(map(np.array_equal, grades.given, expected))

    models = fpu_models(grades.model).items()
    return [fpu for fpu, model in models if fpu in fpus and matches(fpu, model)]


@cache
def _fpus_with_same_results(model: Model) -> frozenset[str]:
    """Returns the FPUs that differ from the model's only in flags, or in casts that it lacks."""

    def for_results(fpu: Fpu) -> Fpu:
        if not isinstance(model.operation.result, Integer):
            fpu = replace(fpu, invalid_integers=NO_FPU.invalid_integers)
        return replace(fpu, name=None, inexact_integers=False)

    own, models = for_results(model.rules.fpu), fpu_models(model).items()
    return frozenset(fpu for fpu, other in models if for_results(other.rules.fpu) == own)


def _first_few(cases: Array) -> Array:
    """Returns the first rows of a mask, without searching all of it if they come early."""
    if not cases.any():
        return np.zeros(0, np.intp)
    rows = np.flatnonzero(cases[: 2 * _FEW])
    return (rows if len(rows) >= _FEW else np.flatnonzero(cases))[:_FEW]
