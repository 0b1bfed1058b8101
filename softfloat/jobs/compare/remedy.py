"""Finds a cheap rewrite that makes the device match, and shows on the device that it does."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import combinations
from typing import NamedTuple

from softfloat.codegen.ir.source import Source
from softfloat.codegen.rewriter import Site
from softfloat.errors import SoftfloatError
from softfloat.jobs.compare.modelled import SPLIT
from softfloat.jobs.compare.runner import KernelRunner, RunResult
from softfloat.jobs.compare.search import fewest
from softfloat.jobs.compare.verdict import MISPLACED_TRUST, Investigation
from softfloat.spec.trust import Level, Trust

_PRUNED_UP_TO = 5  # sites; to see which of more can be left out would take many runs
# Devices seldom get these wrong, and kernels have many, so they are tried last.
_RARELY_WRONG = re.compile("fmuladd|mul|add|sub|fcmp.*|fneg|fabs|copysign")
_TIMED_RUNS = 3
# A timer is noisy, so one time is clearly above another only by both of these.
_CLEAR_RATIO, _CLEAR_SECONDS = 1.25, 100e-6


class Rewrite(NamedTuple):
    """A rewrite replaces these sites, beside any that the caller has had replaced."""

    sites: frozenset[Site]
    fmuladd: str
    trust: Trust | None = None


class Remedy(NamedTuple):
    """A remedy has no rewrite if none helps, or if the kernel need only go through clang."""

    sites: list[Site]  # those that must be replaced, though the rewrite may replace more
    remainder: int = 0  # the mismatches that are left
    rewrite: Rewrite | None = None
    seconds: float = 0  # the kernel's time with that rewrite
    seconds_in_integers: float = 0  # the same with no trust, if a trusted rewrite took its place


class RemedySearch:
    """Starts from the sites that were seen to differ, and searches only if they are not enough.

    `seconds` is the time of the kernel as it ran.
    """

    def __init__(self, investigation: Investigation, device: KernelRunner, seconds: float) -> None:
        self._investigation, self._device, self._seconds = investigation, device, seconds
        self._workload = workload = investigation.oracle.workload
        self._candidates = [site for site in workload.module.sites if site not in workload.replaced]
        self._is_trust_misplaced = investigation.conclusion.ruling.cause == MISPLACED_TRUST
        self._trust = None if self._is_trust_misplaced else workload.rewrite.trust
        self._left_with, self._kernel = cache(self._count_mismatches), cache(self._rewritten)

    def run(self) -> Remedy:
        """Returns the remedy. It raises `SoftfloatError` if a rewritten kernel does not run."""
        remedy = self._smallest()
        if remedy.rewrite and not (remedy.remainder or self._trust):
            with suppress(SoftfloatError):  # a device that cannot be trusted keeps that remedy
                for cheaper in self._trusting(remedy, remedy.rewrite):
                    remedy = cheaper
        return remedy

    def _smallest(self) -> Remedy:
        """Returns the remedy that replaces the fewest sites."""
        findings, candidates = self._investigation.conclusion.findings, self._candidates
        numbers = {finding.number for finding in findings}
        seen = [site for site in candidates if site.number in numbers]
        if len(seen) < len(findings):  # the others cannot be replaced, and go on differing
            return self._remedy(seen)
        if self._is_trust_misplaced and self._mends(seen):
            return self._remedy(seen)
        if not seen and self._workload.as_run.form == "cl" and self._mends(()):
            return Remedy([])

        operations = {site.operation for site in seen}
        alike = [site for site in candidates if site.operation in operations]
        for sites in filter(None, (self._enough_in_the_model(seen), seen, alike)):
            if self._mends(sites):
                return self._remedy(sites)
        return self._remedy(fewest(_tiers(candidates), self._mends) or seen)

    def _trusting(self, remedy: Remedy, smallest: Rewrite) -> Iterator[Remedy]:
        """Yields ever cheaper remedies that trust the device, while there is time to be gained."""
        if not _is_clearly_above(remedy.seconds, self._seconds):
            return
        self._investigation.progress("Finding which of the device's instructions can be trusted")
        trust, workload = self._device.trust(), self._workload
        # Other work may have slowed the first runs, and must not decide what is recommended.
        best = in_integers = min(remedy.seconds, self._time(smallest))
        muladds = workload.module.muladds
        is_open = muladds and workload.fusable(workload.module) == muladds
        splits = is_open and trust.level("fma.f32") < Level.NORMAL
        whole = Rewrite(frozenset(self._candidates), SPLIT if splits else workload.fmuladd, trust)
        for rewrite in dict.fromkeys([whole, smallest._replace(trust=trust)]):
            if not _is_clearly_above(best, self._seconds) or self._left_with(rewrite):
                continue
            if _is_clearly_above(best, seconds := self._time(rewrite)):
                best = seconds
                yield Remedy(remedy.sites, 0, rewrite, seconds, in_integers)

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
        if not (sites or self._is_trust_misplaced):
            return Remedy([], self._investigation.differing)
        rewrite = self._replacing(sites)
        return Remedy(sorted(sites), self._left_with(rewrite), rewrite, self._time(rewrite))

    def _replacing(self, sites: Collection[Site]) -> Rewrite:
        return Rewrite(frozenset(sites), self._workload.fmuladd, self._trust)

    def _mends(self, sites: Collection[Site]) -> bool:
        return not self._left_with(self._replacing(sites))

    def _count_mismatches(self, rewrite: Rewrite) -> int:
        """Runs the kernel with that rewrite, and counts the values that still differ."""
        self._investigation.progress(f"Trying a rewrite of {len(rewrite.sites)} of the sites")
        got, choices = self._run(rewrite).snapshot, self._investigation.choices
        comparer = self._workload.comparer.exact
        expected = comparer.matching(
            self._investigation.conclusion.expected, got, self._investigation.oracle.expected
        )
        expected = comparer.matching(expected, got, choices.with_plain_fusings(got))
        return comparer.count(choices.with_other_choices(expected, got), got)

    def _time(self, rewrite: Rewrite) -> float:
        return min(self._run(rewrite).seconds for _ in range(_TIMED_RUNS))

    def _run(self, rewrite: Rewrite) -> RunResult:
        return self._device.run(self._kernel(rewrite), self._workload.launch)

    def _rewritten(self, rewrite: Rewrite) -> Source:
        sites = [*self._workload.replaced, *rewrite.sites]
        return self._workload.module.fitted(sites, rewrite.fmuladd, rewrite.trust)


def _is_clearly_above(seconds: float, others: float) -> bool:
    return seconds > max(others * _CLEAR_RATIO, others + _CLEAR_SECONDS)


def _tiers(sites: Sequence[Site]) -> list[list[Site]]:
    """Returns the sites to try first, and those to try last. Like operations stand together."""
    ranked = sorted(sites, key=lambda site: (site.operation, site.number))
    late = [site for site in ranked if _RARELY_WRONG.fullmatch(site.operation)]
    return [[site for site in ranked if site not in late], late]
