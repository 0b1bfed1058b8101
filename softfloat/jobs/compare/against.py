"""Compares two devices with each other, and finds the sites at which they part."""

from __future__ import annotations

from collections.abc import Iterator
from functools import reduce

import numpy as np

from softfloat.jobs.compare.evidence import tally_for
from softfloat.jobs.compare.findings import Finding, shown
from softfloat.jobs.compare.ruling import ALLOWED, IDENTICAL, MISPLACED_TRUST, WRONG, Ruling
from softfloat.jobs.compare.traces import Executions
from softfloat.jobs.compare.verdict import Conclusion, Investigation
from softfloat.spec.formats import Array
from softfloat.tolerance.numbers import same, signed_ulps


def between(ours: Investigation, theirs: Investigation, names: tuple[str, str]) -> Conclusion:
    """Judges one device's buffers with the other's as the expected ones. `names` are the devices'.

    Each device has been held to the model, which tells whose fault a difference is.
    """
    conclusion, comparer = Conclusion(theirs.got), ours.oracle.workload.comparer
    rulings = [ours.conclusion.ruling, theirs.conclusion.ruling]
    for (verdict, reason, _), name in zip(rulings, names, strict=True):
        conclusion.notes.append(f"Beside the model, {name} is {verdict or 'in doubt'}: {reason}")

    if comparer.same(theirs.got, ours.got):
        is_wrong = any(ruling.verdict == WRONG for ruling in rulings)
        reservation = ", though those are wrong" if is_wrong else ""
        conclusion.ruling = Ruling(IDENTICAL, f"the two devices give the same bits{reservation}")
        return conclusion
    conclusion.ruling = _worse_of(rulings, names)
    conclusion.findings = list(_partings(ours, theirs, names))
    conclusion.notes += dict.fromkeys(ours.conclusion.notes + theirs.conclusion.notes)
    if not comparer.same(ours.oracle.expected, theirs.oracle.expected):
        conclusion.notes.append("The devices read the source differently, by their macros or types")
    return conclusion


def _worse_of(rulings: list[Ruling], names: tuple[str, str]) -> Ruling:
    """Returns the ruling for two devices that differ, from their rulings beside the model."""
    wrong = [(name, x.cause) for name, x in zip(names, rulings, strict=True) if x.verdict == WRONG]
    faults = []
    if at_fault := [name for name, cause in wrong if cause != MISPLACED_TRUST]:
        faults.append(f"{' and '.join(at_fault)} broke OpenCL's rules")
    if mistrusted := [name for name, cause in wrong if cause == MISPLACED_TRUST]:
        faults.append(f"the trust does not hold on {' or '.join(mistrusted)}")
    if faults:
        cause = MISPLACED_TRUST if mistrusted else None
        return Ruling(WRONG, ", and ".join(["they differ", *faults]), cause)
    if all(ruling.verdict for ruling in rulings):
        return Ruling(ALLOWED, "they differ, and both keep to OpenCL's rules")
    return Ruling(None, "they differ, and it is not known whether both keep to OpenCL's rules")


def _partings(
    ours: Investigation, theirs: Investigation, names: tuple[str, str]
) -> Iterator[Finding]:
    """Yields a finding for each site that gives the devices other results for the same operands."""
    first, second = _by_place(ours), _by_place(theirs)
    for place in (place for place in first if place in second):
        pair = _parting_executions(first[place], second[place])
        if len(pair[0].records):
            finding = _witness((ours, theirs), pair, names)
            finding.executions, finding.differing = len(first[place].records), len(pair[0].records)
            yield finding


def _by_place(investigation: Investigation) -> dict[tuple[object, ...], Executions]:
    """Returns each site's executions. Two front ends may number the same sites differently."""
    tracer, chunks = investigation.oracle.tracer, dict[int, list[Executions]]()
    for executions in (
        tracer.executions(investigation.evidence.trace) if investigation.evidence else ()
    ):
        chunks.setdefault(executions.number, []).append(executions)
    places: dict[tuple[object, ...], Executions] = {}
    for number in sorted(chunks):
        traced = tracer.sites[number]
        place = traced.site.line, traced.site.operation, traced.inputs
        copies = sum(key[:-1] == place for key in places)  # clspv tells no columns
        records = np.concatenate([each.records[:, : traced.width] for each in chunks[number]])
        places[*place, copies] = Executions(traced, records, np.arange(len(records)))
    return places


def _parting_executions(first: Executions, second: Executions) -> list[Executions]:
    """Returns the executions, in step, that have the same operands and other results."""

    def keys(executions: Executions) -> Array:
        words = np.ascontiguousarray(executions.records[:, 1 : executions.site.first_output])
        return words.view(f"V{words.shape[1] * words.itemsize}").ravel()

    _, *rows = np.intersect1d(keys(first), keys(second), return_indices=True)
    first, second = first[rows[0]], second[rows[1]]
    are_same = map(same, first.site.computation.results, first.results, second.results)
    differs = np.flatnonzero(~reduce(np.logical_and, are_same).all(axis=1))
    return [first[differs], second[differs]]


def _witness(
    investigations: tuple[Investigation, Investigation],
    pair: list[Executions],
    names: tuple[str, str],
) -> Finding:
    """Returns the finding on the device that is further from the model, with both their results."""
    tallies = [
        tally_for(investigation.oracle.tracer, each)
        for investigation, each in zip(investigations, pair, strict=True)
    ]
    grades = [tally.add(x.operands, x.results) for tally, x in zip(tallies, pair, strict=True)]
    worse = int(grades[1].reasons.max() > grades[0].reasons.max())
    finding = tallies[worse].finding() or tallies[1 - worse].finding()
    assert finding  # two results that differ cannot both be the model's
    row, lane = tallies[worse].witness_place
    fmt = pair[0].site.computation.results[finding.result]
    got, expected = (each.results[finding.result][row, [lane]] for each in pair)
    finding.summary = f"on {names[worse]}, {finding.summary}"
    finding.got, finding.got_value = shown(fmt, got)
    finding.expected, finding.expected_value = shown(fmt, expected)
    error = signed_ulps(fmt, int(expected[0]), int(got[0]))
    finding.ulps = error and abs(error)
    return finding
