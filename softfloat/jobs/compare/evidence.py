"""Grades the executions in a trace, which gives a finding for each site that differs."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from softfloat.codegen.rewriter import Site
from softfloat.jobs.compare.evaluation import evaluation
from softfloat.jobs.compare.findings import Finding, SiteTally
from softfloat.jobs.compare.image_findings import ImageTally
from softfloat.jobs.compare.modelled import FUSED, SPLIT
from softfloat.jobs.compare.traces import Executions, KernelTrace, Tracer
from softfloat.spec.formats import Array
from softfloat.tolerance.images import ImageAccess
from softfloat.tolerance.numbers import same
from softfloat.tolerance.sites import Reason


class GradedTrace(NamedTuple):
    """This is what a trace shows of a device's operations."""

    trace: KernelTrace
    findings: list[Finding]
    executions: int  # how many were judged
    fused: list[Site]  # the muladds that were seen to be fused, where that made a difference
    unfused: list[Site]
    with_choices: set[int]  # the numbers of the sites that took another of several right results

    def with_status(self, *statuses: str) -> list[Finding]:
        return [finding for finding in self.findings if finding.status in statuses]


def graded(tracer: Tracer, trace: KernelTrace) -> GradedTrace:
    """Grades every execution that a trace holds."""
    tallies: dict[int, SiteTally] = {}
    fused, unfused, with_choices = set(), set(), set()
    for executions in tracer.executions(trace):
        if executions.number not in tallies:
            tallies[executions.number] = tally_for(tracer, executions)
        grades = tallies[executions.number].add(executions.operands, executions.results)
        if np.any(grades.reasons == Reason.CHOICE):
            with_choices.add(executions.number)
        if executions.number in tracer.fusable:
            if (grades.exact & fusing_matters(tracer, executions, grades.expected[0])).any():
                fused.add(executions.site.site)
            if np.any(grades.reasons == Reason.FUSING):
                unfused.add(executions.site.site)
    findings = [finding for tally in tallies.values() if (finding := tally.finding())]
    count = sum(tally.executions for tally in tallies.values())
    return GradedTrace(trace, findings, count, sorted(fused), sorted(unfused), with_choices)


def tally_for(tracer: Tracer, executions: Executions) -> SiteTally:
    """Returns an empty tally for the site of those executions."""
    site, rules = executions.site, tracer.rules
    if isinstance(site.computation, ImageAccess):
        return ImageTally(site.site, site.computation, rules, tracer.names)
    evaluate = evaluation(tracer.module, site, rules.fmuladd or FUSED)
    return SiteTally(site.site, site.computation, rules, evaluate)


def fusing_matters(tracer: Tracer, executions: Executions, fused: Array) -> Array:
    """Marks the lanes of a muladd whose result would be another if the product were rounded."""
    (unfused,) = evaluation(tracer.module, executions.site, SPLIT)(executions.operands)
    return ~same(executions.site.computation.results[0], fused, unfused)
