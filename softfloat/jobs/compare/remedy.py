"""Finds a cheap rewrite that makes the device match, and shows on the device that it does."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Sequence
from functools import cache
from itertools import combinations
from typing import NamedTuple

from softfloat.codegen.ir.source import Source
from softfloat.codegen.rewriter import Site
from softfloat.errors import SoftfloatError
from softfloat.jobs.compare.modelled import SPLIT
from softfloat.jobs.compare.ruling import MISPLACED_TRUST
from softfloat.jobs.compare.runner import KernelRunner, RunResult
from softfloat.jobs.compare.search import fewest
from softfloat.jobs.compare.verdict import Investigation
from softfloat.jobs.compare.workload import Workload
from softfloat.spec.formats import F16, F32, F64
from softfloat.spec.trust import Level, Trust

_PRUNED_UP_TO = 5  # sites; to see which of more can be left out would take many runs
# Devices seldom get these wrong, and kernels have many, so they are tried last.
_RARELY_WRONG = re.compile("fmuladd|mul|add|sub|fcmp.*|fneg|fabs|copysign")
_TIMED_RUNS = 3
# A timer is noisy, so one time is clearly above another only by both of these.
_CLEAR_RATIO, _CLEAR_SECONDS = 1.25, 100e-6
_WORTH_TIMING = 500e-6  # seconds; a kernel that matches is not held up to time a briefer one


class Rewrite(NamedTuple):
    """A rewrite replaces these sites, beside any that the caller has had replaced."""

    sites: frozenset[Site]
    fmuladd: str
    trust: Trust | None = None


class Cost(NamedTuple):
    """A cost is a rewritten kernel's time, as a multiple of the kernel's own."""

    slowdown: float | None = None
    in_integers: float | None = None  # with no trust, if a trusted rewrite took that one's place


class Remedy(NamedTuple):
    """A remedy has no rewrite if none helps, or if the kernel need only go through clang."""

    sites: list[Site]  # those that must be replaced, though the rewrite may replace more
    remainder: int = 0  # the mismatches that are left
    rewrite: Rewrite | None = None
    cost: Cost = Cost()


def trust_that_holds(workload: Workload, cause: str | None) -> Trust | None:
    """Returns the caller's trust, unless it is the cause of the verdict."""
    return None if cause == MISPLACED_TRUST else workload.rewrite.trust


class RemedySearch:
    """Starts from the sites that were seen to differ, and searches only if they are not enough."""

    def __init__(self, investigation: Investigation, device: KernelRunner) -> None:
        self._investigation, self._device = investigation, device
        self._workload = workload = investigation.oracle.workload
        self._candidates = [site for site in workload.module.sites if site not in workload.replaced]
        cause = investigation.conclusion.ruling.cause
        self._is_trust_misplaced = cause == MISPLACED_TRUST
        self._trust = trust_that_holds(workload, cause)
        self._left_with, self._kernel = cache(self._count_mismatches), cache(self._rewritten)

    def run(self) -> Remedy:
        """Returns the remedy. It raises `SoftfloatError` if a rewritten kernel does not run."""
        remedy = self._smallest()
        return self._weighed(remedy, lambda rewrite: not self._left_with(rewrite))

    def pinning(self, sites: Collection[Site], seconds: float) -> Remedy | None:
        """Returns the cheapest rewrite of open sites, unless the kernel's `seconds` are too few."""
        if seconds < _WORTH_TIMING:
            return None
        return self._weighed(Remedy([], 0, self._replacing(sites)), self._gives_the_models_bits)

    def _weighed(self, remedy: Remedy, is_right: Callable[[Rewrite], bool]) -> Remedy:
        """Returns the remedy with its cost, or a cheaper one that trusts the device."""
        if not remedy.rewrite:
            return remedy
        own, seconds = self._times([remedy.rewrite])
        remedy = remedy._replace(cost=Cost(seconds / own if own else None))
        if remedy.remainder or self._trust or not (own and _is_clearly_above(seconds, own)):
            return remedy
        try:
            return self._trusting(remedy, is_right)
        except SoftfloatError as error:
            note = f"No rewrite with --trust is offered, since trying one failed: {error}"
            self._investigation.conclusion.notes.append(note)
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

    def _trusting(self, remedy: Remedy, is_right: Callable[[Rewrite], bool]) -> Remedy:
        """Returns the best among a remedy in integers, and those that trust the device."""
        assert remedy.rewrite
        self._investigation.progress("Finding which of the device's instructions can be trusted")
        trust, best = self._device.trust(), remedy.rewrite
        whole = Rewrite(frozenset(self._candidates), self._fmuladd_under(trust), trust)
        trusted = list(filter(is_right, dict.fromkeys([whole, best._replace(trust=trust)])))
        own, in_integers, *times = self._times([best, *trusted])
        if not own:  # the timer is too coarse
            return remedy
        least = in_integers
        for rewrite, seconds in zip(trusted, times, strict=True):
            if _is_clearly_above(least, max(seconds, own)):
                best, least = rewrite, seconds
        cost = Cost(least / own, in_integers / own if best.trust else None)
        return remedy._replace(rewrite=best, cost=cost)

    def _fmuladd_under(self, trust: Trust) -> str:
        """Returns SPLIT if the choice is open, and the device lacks an fma that the kernel uses."""
        workload, module = self._workload, self._workload.module
        native = {F16, F32, F64} - trust.lacks - module.lacks
        levels = [trust.level(f"fma.{fmt.name}") for fmt in native if module.has_muladd_of(fmt)]
        is_open = workload.fusable(module) == module.muladds
        return SPLIT if is_open and any(x < Level.NORMAL for x in levels) else workload.fmuladd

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
        """Returns the remedy that replaces those sites. It has no rewrite if they mend nothing."""
        rewrite, differing = self._replacing(sites), self._investigation.differing
        if (sites or self._is_trust_misplaced) and self._left_with(rewrite) < differing:
            return Remedy(sorted(sites), self._left_with(rewrite), rewrite)
        return Remedy([], differing)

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

    def _gives_the_models_bits(self, rewrite: Rewrite) -> bool:
        """Runs the kernel with that rewrite, and allows for no open choice."""
        oracle, module = self._investigation.oracle, self._workload.module
        model = module.modelled(module.muladds) if rewrite.fmuladd == SPLIT else oracle.kernel
        return self._workload.comparer.same(oracle.run(model), self._run(rewrite).snapshot)

    def _times(self, rewrites: Sequence[Rewrite]) -> list[float]:
        """Returns the least seconds of the kernel itself, and then with each rewrite.

        They run in turns, so that other work on the machine slows them alike.
        """
        kernels, launch = [self._own_kernel(), *map(self._kernel, rewrites)], self._workload.launch
        turns = [[self._device.run(x, launch).seconds for x in kernels] for _ in range(_TIMED_RUNS)]
        return [min(times) for times in zip(*turns, strict=True)]

    def _own_kernel(self) -> Source:
        """Returns the kernel whose time is the unit of cost: as it ran, but never trusted."""
        workload, module = self._workload, self._workload.module
        if not workload.rewrite.trust:
            return workload.as_run
        return module.replacing((), workload.fmuladd) if module.lacks else workload.source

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
