"""Finds the sites that make a device differ, by running the kernel with some of them replaced."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cache

from softfloat.codegen.rewriter import Site
from softfloat.jobs.compare.oracle import Fusing, Oracle
from softfloat.jobs.compare.runner import KernelRunner, RunResult
from softfloat.jobs.compare.search import fewest
from softfloat.jobs.compare.store import Snapshot
from softfloat.jobs.compare.workload import Workload

# Devices seldom get these wrong, and kernels have many, so they are tried last.
_RARELY_WRONG = re.compile("fmuladd|mul|add|sub|fcmp.*|fneg|fabs|copysign")


@dataclass
class Blame:
    """The sites that must be replaced for the device to match, and what was learnt on the way."""

    fusing: Fusing  # what the device does with fmuladd
    fmuladd: str  # what a replaced fmuladd does
    sites: list[Site] = field(default_factory=list)
    remainder: int = 0  # the mismatches that are left with every site replaced
    only_from_source: bool = False  # the device matches when it is given IR
    seconds: float | None = None  # the kernel's time with those sites replaced
    runs: int = 0  # how often the device ran a kernel for this


class BlameSearch:
    """A search for the fewest sites whose replacement makes the device match the model.

    `got` is what the device gave. `fusings` are those allowed, with the nearest to `got` first.
    """

    def __init__(
        self,
        workload: Workload,
        oracle: Oracle,
        runner: KernelRunner,
        got: Snapshot,
        fusings: Sequence[Fusing],
    ) -> None:
        self._workload, self._module, self._comparer = workload, workload.module, workload.comparer
        self._oracle, self._runner, self._got = oracle, runner, got
        self._targets = {fusing: oracle.expected(fusing) for fusing in fusings}
        # A fusing has exceptions if some fmuladd was replaced already, and that stays as it is.
        nearest = fusings[0]
        self._blame = Blame(nearest, nearest.other if nearest.exceptions else nearest.usual)

    def run(self) -> Blame:
        """Runs the search. It raises `SoftfloatError` if a rewritten kernel does not run."""
        blame, nearest = self._blame, self._blame.fusing
        candidates = [site for site in self._module.sites if site not in self._workload.replaced]
        if not candidates:
            blame.remainder = self._mismatches(self._got)
            return blame
        if self._module.unmodelled:
            self._allow_for_unmodelled_builtins()
        self._kept = self._workload.launch.store.names()
        match_with = cache(self._match_with)

        if fusing := self._match(self._got):
            blame.fusing = fusing
        elif self._device_compiles_source() and (fusing := match_with(frozenset())):
            blame.fusing, blame.only_from_source = fusing, True
        elif sites := fewest(_tiers(candidates), lambda sites: match_with(sites) is not None):
            blame.fusing, blame.sites = match_with(frozenset(sites)) or nearest, sorted(sites)
            self._excuse_muladds()
            if blame.sites:
                blame.seconds = min(self._run_replacing(blame.sites).seconds for _ in range(3))
        else:
            blame.remainder = self._mismatches(self._run_modelled(nearest))
        return blame

    def _allow_for_unmodelled_builtins(self) -> None:
        """Aims at the device's own results with every site replaced, if the model's are beyond it.

        A builtin that the model does not define may differ whatever is replaced.
        """
        nearest, *others = self._targets
        best = self._run_modelled(nearest)
        self._blame.remainder = self._mismatches(best)
        if self._blame.remainder:
            self._targets = {nearest: best} | {f: self._run_modelled(f) for f in others}

    def _excuse_muladds(self) -> None:
        """Takes the fmuladd sites out of the blame, if the device only fuses them another way."""
        blame = self._blame
        muladds = frozenset(blame.sites).intersection(self._module.muladds)
        if len(self._targets) == 1 or not muladds:
            return
        mixed = blame.fusing._replace(exceptions=muladds | blame.fusing.exceptions)
        others = [site for site in blame.sites if site not in muladds]
        target = (self._run_modelled if blame.remainder else self._oracle.expected)(mixed)
        if self._comparer.agree(
            target, self._run_replacing(others).snapshot if others else self._got
        ):
            blame.fusing, blame.sites = mixed, others

    def _device_compiles_source(self) -> bool:
        """Tells whether the kernel went through the device's own compiler of OpenCL C."""
        has_compiler = self._runner.device.startswith(("opencl", "vulkan"))
        return has_compiler and self._workload.as_run.form == "cl"

    def _mismatches(self, snapshot: Snapshot) -> int:
        return self._comparer.count(self._targets[self._blame.fusing], snapshot)

    def _match(self, snapshot: Snapshot) -> Fusing | None:
        """Returns the first fusing whose target the snapshot matches, if there is one."""
        targets = self._targets.items()
        return next((f for f, target in targets if self._comparer.agree(target, snapshot)), None)

    def _match_with(self, sites: frozenset[Site]) -> Fusing | None:
        """Runs the kernel with those sites replaced, and returns the fusing that then matches."""
        snapshot = self._run_replacing(sites).snapshot
        fusing = self._match(snapshot)
        self._workload.launch.store.discard(set(snapshot.values()) - self._kept)
        return fusing

    def _run_modelled(self, fusing: Fusing) -> Snapshot:
        """Runs the kernel on the device with every site replaced."""
        self._blame.runs += 1
        kernel = self._module.for_device(self._module.modelled(fusing))
        return self._runner.run(kernel, self._workload.launch).snapshot

    def _run_replacing(self, sites: Collection[Site]) -> RunResult:
        """Runs the kernel on the device with those sites replaced too."""
        self._blame.runs += 1
        kernel = self._module.replacing([*self._workload.replaced, *sites], self._blame.fmuladd)
        return self._runner.run(kernel, self._workload.launch)


def _tiers(sites: Sequence[Site]) -> list[list[Site]]:
    """Returns the sites to try first, and those to try last. Like operations stand together."""
    ranked = sorted(sites, key=lambda site: (site.operation, site.number))
    late = [site for site in ranked if _RARELY_WRONG.fullmatch(site.operation)]
    return [[site for site in ranked if site not in late], late]
