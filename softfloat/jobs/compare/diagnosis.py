"""Finds out why a device gave what it gave: how it fuses fmuladd, and which sites are to blame."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from softfloat.codegen.rewriter import Site
from softfloat.errors import SoftfloatError
from softfloat.jobs.compare.blame import Blame, BlameSearch
from softfloat.jobs.compare.oracle import Fusing, Oracle
from softfloat.jobs.compare.runner import KernelRunner
from softfloat.jobs.compare.store import Snapshot
from softfloat.jobs.compare.workload import Workload

MAX_GUESSED = 24  # fmuladd sites whose fusing is worked out one by one, where blame cannot run


class Observation(NamedTuple):
    """What the device gave."""

    device: str  # as the report names it
    got: Snapshot
    seconds: float = 0  # the shortest of its runs
    varies: str | None = None  # how the kernel's results vary, on the device or in the model


class Diagnosis(NamedTuple):
    """The fusing under which the device's results are compared, and the reason for a mismatch."""

    fusing: Fusing
    is_certain: bool  # otherwise that fusing is only the nearest
    every_fusing_matches: bool = False
    blame: Blame | None = None
    blame_error: str | None = None  # why the search for sites failed


def diagnose(
    workload: Workload, oracle: Oracle, observed: Observation, runner: KernelRunner | None
) -> Diagnosis:
    """Returns the diagnosis. Without a runner, or if the results vary, no site is blamed."""

    def mismatches(fusing: Fusing) -> int:
        return workload.comparer.count(oracle.expected(fusing), observed.got)

    counts = {fusing: mismatches(fusing) for fusing in workload.fusings}
    fusings = sorted(counts, key=counts.__getitem__)
    fusing, blame, problem = fusings[0], None, None
    if not counts[fusing] or observed.varies:
        return Diagnosis(fusing, not counts[fusing], not any(counts.values()))

    try:
        if runner:
            blame = BlameSearch(workload, oracle, runner, observed.got, fusings).run()
            fusing = blame.fusing
            if blame.sites or workload.module.unmodelled or not blame.remainder:
                return Diagnosis(fusing, True, blame=blame)
    except SoftfloatError as error:
        problem = str(error)

    # No site explains the mismatches, but the device may fuse at some sites and not at others.
    mixed = len(fusings) > 1 and _mixed_fusing(fusing, workload.module.muladds, mismatches)
    return Diagnosis(mixed or fusing, bool(mixed), False, blame, problem)


def _mixed_fusing(
    best: Fusing, muladds: Sequence[Site], mismatches: Callable[[Fusing], int]
) -> Fusing | None:
    """Tries the other choice at each site in turn, and returns a fusing that wholly matches."""
    least = mismatches(best)
    for site in muladds if len(muladds) <= MAX_GUESSED else ():
        changed = best._replace(exceptions=best.exceptions | {site})
        if (count := mismatches(changed)) < least:
            best, least = changed, count
        if not least:
            return best
    return None
