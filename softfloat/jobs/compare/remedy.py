"""Finds a small rewrite that makes the device match, and shows on the device that it does."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from functools import cache
from itertools import combinations
from typing import NamedTuple

from softfloat.codegen.rewriter import Site
from softfloat.jobs.compare.runner import KernelRunner, RunResult
from softfloat.jobs.compare.search import fewest
from softfloat.jobs.compare.verdict import Investigation

_PRUNED_UP_TO = 5  # sites; to see which of more can be left out would take many runs
# Devices seldom get these wrong, and kernels have many, so they are tried last.
_RARELY_WRONG = re.compile("fmuladd|mul|add|sub|fcmp.*|fneg|fabs|copysign")


class Remedy(NamedTuple):
    """A remedy has the sites to replace, or none if the kernel need only go through clang."""

    sites: list[Site]
    remainder: int = 0  # the mismatches that are left
    seconds: float = 0  # the kernel's time with those sites replaced


class RemedySearch:
    """Starts from the sites that were seen to differ, and searches only if they are not enough."""

    def __init__(self, investigation: Investigation, device: KernelRunner) -> None:
        self._investigation, self._device, self._workload = (
            investigation,
            device,
            investigation.oracle.workload,
        )
        self._left_with = cache(self._count_mismatches)

    def run(self) -> Remedy:
        """Returns the remedy. It raises `SoftfloatError` if a rewritten kernel does not run."""
        workload, findings = self._workload, self._investigation.conclusion.findings
        candidates = [site for site in workload.module.sites if site not in workload.replaced]
        numbers = {finding.number for finding in findings}
        seen = [site for site in candidates if site.number in numbers]
        if len(seen) < len(
            findings
        ):  # the rewriter cannot handle the others, which go on differing
            return self._remedy(seen)
        if not seen and workload.as_run.form == "cl" and self._mends(frozenset()):
            return Remedy([])

        operations = {site.operation for site in seen}
        alike = [site for site in candidates if site.operation in operations]
        for sites in filter(None, (self._enough_in_the_model(seen), seen, alike)):
            if self._mends(frozenset(sites)):
                return self._remedy(sites)
        return self._remedy(fewest(_tiers(candidates), self._mends) or seen)

    def _enough_in_the_model(self, seen: list[Site]) -> list[Site]:
        """Returns the fewest sites that mend the buffers when the device's trace is replayed."""
        investigation, comparer = self._investigation, self._workload.comparer
        is_traced = investigation.evidence and investigation.evidence.trace.is_complete
        if not is_traced or len(seen) > _PRUNED_UP_TO:
            return seen
        for count in range(1, len(seen)):
            for sites in combinations(seen, count):
                replayed = investigation.replayed(frozenset(site.number for site in sites))
                if comparer.same(investigation.conclusion.expected, replayed):
                    return list(sites)
        return seen

    def _remedy(self, sites: list[Site]) -> Remedy:
        if not sites:
            return Remedy([], self._investigation.differing)
        seconds = min(self._run_replacing(sites).seconds for _ in range(3))
        return Remedy(sorted(sites), self._left_with(frozenset(sites)), seconds)

    def _mends(self, sites: frozenset[Site]) -> bool:
        return not self._left_with(sites)

    def _count_mismatches(self, sites: frozenset[Site]) -> int:
        """Runs the kernel with those sites replaced, and counts the values that still differ."""
        self._investigation.progress(f"Trying a rewrite of {len(sites)} of the sites")
        got, choices = self._run_replacing(sites).snapshot, self._investigation.choices
        comparer = self._workload.comparer.exact
        expected = comparer.matching(
            self._investigation.conclusion.expected, got, self._investigation.oracle.expected
        )
        expected = comparer.matching(expected, got, choices.with_plain_fusings(got))
        return comparer.count(choices.with_other_choices(expected, got), got)

    def _run_replacing(self, sites: Collection[Site]) -> RunResult:
        workload = self._workload
        kernel = workload.module.replacing([*workload.replaced, *sites], workload.fmuladd)
        return self._device.run(kernel, workload.launch)


def _tiers(sites: Sequence[Site]) -> list[list[Site]]:
    """Returns the sites to try first, and those to try last. Like operations stand together."""
    ranked = sorted(sites, key=lambda site: (site.operation, site.number))
    late = [site for site in ranked if _RARELY_WRONG.fullmatch(site.operation)]
    return [[site for site in ranked if site not in late], late]
