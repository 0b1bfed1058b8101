"""Finds the sites that make a device differ, by running the kernel with some of them replaced."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cache

from softfloat.codegen.rewriter import Site
from softfloat.jobs.compare.bench import Bench, Launch, Ran
from softfloat.jobs.compare.differences import Gauge
from softfloat.jobs.compare.oracle import FUSED, Fusing, Module, Oracle
from softfloat.jobs.compare.search import fewest
from softfloat.jobs.compare.store import Snapshot

# Devices seldom get these wrong, and kernels have many, so they are tried last.
_RARELY_WRONG = re.compile("fmuladd|mul|add|sub|fcmp.*|fneg|fabs|copysign")


@dataclass
class Verdict:
    fusing: Fusing
    sites: list[Site] = field(default_factory=list)
    remainder: int = 0  # the mismatches that are left with every site replaced
    only_from_source: bool = False  # the device matches when it is given IR
    seconds: float | None = None  # of the kernel with those sites replaced


class Inquiry:
    """`replaced` are the sites that were replaced already in the kernel that differs."""

    def __init__(
        self,
        module: Module,
        oracle: Oracle,
        bench: Bench,
        launch: Launch,
        gauge: Gauge,
        replaced: Collection[Site],
    ) -> None:
        self._module, self._oracle, self._bench = module, oracle, bench
        self._launch, self._gauge, self._replaced = launch, gauge, replaced
        self.runs, self.fmuladd = 0, FUSED

    def verdict(self, choices: Sequence[Fusing], got: Snapshot, from_source: bool) -> Verdict:
        """The first of the choices is the nearest to what the device gave."""
        gauge = self._gauge
        # A choice has exceptions if some fmuladd was replaced already, and that stays as it is.
        self.fmuladd = choices[0].other if choices[0].exceptions else choices[0].usual
        targets = {fusing: self._oracle.expected(fusing) for fusing in choices}
        suspects = [site for site in self._module.sites if site not in self._replaced]
        verdict = Verdict(choices[0])
        if self._module.unmodelled or not suspects:
            # What the model does not define may differ for good. Then the sites are held
            # against what the device itself gives once all of them are replaced.
            best = self._replacing_all(choices[0]) if suspects else got
            verdict.remainder = gauge.count(targets[choices[0]], best)
            if verdict.remainder and suspects:
                targets = {f: self._replacing_all(f) for f in choices[1:]}
                targets = {choices[0]: best} | targets
            elif verdict.remainder:
                return verdict
        kept = self._launch.store.names()

        def matched(snapshot: Snapshot) -> Fusing | None:
            return next((f for f, target in targets.items() if gauge.agree(target, snapshot)), None)

        @cache
        def tried(sites: frozenset[Site]) -> Fusing | None:
            snapshot = self._run(sites).snapshot
            try:
                return matched(snapshot)
            finally:
                self._launch.store.discard(set(snapshot.values()) - kept)

        if found := matched(got) or (from_source and tried(frozenset())):
            verdict.fusing, verdict.only_from_source = found, not matched(got)
            return verdict
        ranked = sorted(suspects, key=lambda site: (site.operation, site.number))
        late = [site for site in ranked if _RARELY_WRONG.fullmatch(site.operation)]
        tiers = [[site for site in ranked if site not in late], late]
        sites = fewest(tiers, lambda sites: tried(sites) is not None)
        if sites is None:
            verdict.remainder = gauge.count(targets[choices[0]], self._replacing_all(choices[0]))
            return verdict
        verdict.fusing, verdict.sites = tried(frozenset(sites)) or choices[0], sorted(sites)
        if len(choices) > 1:
            self._excuse_muladds(verdict, got)
        if verdict.sites:
            verdict.seconds = min(self._run(verdict.sites).seconds for _ in range(3))
        return verdict

    def _excuse_muladds(self, verdict: Verdict, got: Snapshot) -> None:
        """A device may fuse at some sites and not at others, and is not to blame for that."""
        muladds = frozenset(verdict.sites).intersection(self._module.muladds)
        if not muladds:
            return
        mixed = verdict.fusing._replace(exceptions=muladds | verdict.fusing.exceptions)
        others = [site for site in verdict.sites if site not in muladds]
        target = (self._replacing_all if verdict.remainder else self._oracle.expected)(mixed)
        if self._gauge.agree(target, self._run(others).snapshot if others else got):
            verdict.fusing, verdict.sites = mixed, others

    def _replacing_all(self, fusing: Fusing) -> Snapshot:
        self.runs += 1
        kernel = self._module.for_device(self._module.modelled(fusing))
        return self._bench.run(kernel, self._launch).snapshot

    def _run(self, sites: Collection[Site]) -> Ran:
        self.runs += 1
        kernel = self._module.replacing([*self._replaced, *sites], self.fmuladd)
        return self._bench.run(kernel, self._launch)
