"""Compares two devices with each other, and finds the sites at which they part."""

from __future__ import annotations

from collections.abc import Iterator
from functools import reduce

import numpy as np

from softfloat.jobs.compare.evidence import tally_for
from softfloat.jobs.compare.findings import Finding, shown
from softfloat.jobs.compare.traces import Executions
from softfloat.jobs.compare.verdict import ALLOWED, IDENTICAL, WRONG, Judge, Judgement
from softfloat.spec.formats import Array
from softfloat.tolerance.numbers import same, signed_ulps


def between(ours: Judge, theirs: Judge, names: tuple[str, str]) -> Judgement:
    """Judges one device's buffers with the other's as the expected ones. `names` are the devices'.

    Each device is also held to the model, which tells whose fault a difference is.
    """
    judgement, judges = Judgement(theirs.got), (ours, theirs)
    for judge, name in zip(judges, names, strict=True):
        judge.decide()
        own = judge.judgement
        judgement.notes.append(
            f"Beside the model, {name} is {own.verdict or 'in doubt'}: {own.reason}"
        )
    verdicts = dict(zip(names, (judge.judgement.verdict for judge in judges), strict=True))

    if ours.oracle.workload.comparer.same(theirs.got, ours.got):
        judgement.verdict, judgement.reason = IDENTICAL, "the two devices give the same bits"
        return judgement
    judgement.findings = list(_partings(ours, theirs, names))
    judgement.notes += [note for judge in judges for note in judge.judgement.notes]
    if not ours.oracle.workload.comparer.same(ours.oracle.expected, theirs.oracle.expected):
        judgement.notes.append("The devices read the source differently, by their macros or types")
    if wrong := [name for name, verdict in verdicts.items() if verdict == WRONG]:
        judgement.verdict, judgement.reason = (
            WRONG,
            f"they differ, and {' and '.join(wrong)} broke OpenCL's rules",
        )
    elif all(verdicts.values()):
        judgement.verdict, judgement.reason = (
            ALLOWED,
            "they differ, and both keep to OpenCL's rules",
        )
    else:
        judgement.reason = "they differ, and it is not known whether both keep to OpenCL's rules"
    return judgement


def _partings(ours: Judge, theirs: Judge, names: tuple[str, str]) -> Iterator[Finding]:
    """Yields a finding for each site that gives the devices other results for the same operands."""
    first, second = _by_place(ours), _by_place(theirs)
    for place in (place for place in first if place in second):
        pair = _parting_executions(first[place], second[place])
        if len(pair[0].records):
            finding = _witness((ours, theirs), pair, names)
            finding.executions, finding.differing = len(first[place].records), len(pair[0].records)
            yield finding


def _by_place(judge: Judge) -> dict[tuple[object, ...], Executions]:
    """Returns each site's executions. Two front ends may number the same sites differently."""
    tracer, chunks = judge.oracle.tracer, dict[int, list[Executions]]()
    for executions in tracer.executions(judge.evidence.trace) if judge.evidence else ():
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
    judges: tuple[Judge, Judge], pair: list[Executions], names: tuple[str, str]
) -> Finding:
    """Returns the finding on the device that is further from the model, with both their results."""
    tallies = [
        tally_for(judge.oracle.tracer, each) for judge, each in zip(judges, pair, strict=True)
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
