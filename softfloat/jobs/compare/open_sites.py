"""Finds the sites at which another device may rightly give other bits, for these inputs."""

from __future__ import annotations

import math
from typing import NamedTuple

from softfloat.codegen.rewriter import Site
from softfloat.jobs.compare.evidence import fusing_matters
from softfloat.jobs.compare.oracle import Oracle
from softfloat.jobs.compare.traces import Tracer
from softfloat.jobs.compare.verdict import Conclusion
from softfloat.tolerance.open_cases import can_be_open, open_cases

_SAMPLED_ITEMS = 4096
FUSING = "may be fused or not"
RESULT = "has no one result for some of its operands"
NAN = "gives NaNs whose bits are open"


class OpenSite(NamedTuple):
    """This is a site, with what the language leaves open there."""

    site: Site
    choice: str


def open_sites(oracle: Oracle, conclusion: Conclusion) -> list[OpenSite]:
    """Returns the open sites that the first work-items show, or the device's trace."""
    workload, module = oracle.workload, oracle.most_fused
    fused, *unfused = oracle.fusings(module)
    fusing_shows = any(not workload.comparer.same(fused, other) for other in unfused)
    replaced = {site.number for site in workload.replaced}
    sites = {site.number: site for site, _ in workload.module.found if site.number not in replaced}

    found = {}
    if fusing_shows or any(can_be_open(site.operation) for site in sites.values()):
        groups = math.ceil(_SAMPLED_ITEMS / math.prod(workload.launch.grid.local_size))
        tracer = Tracer(workload, module, oracle.runner, groups)
        for executions in tracer.executions(tracer.of_model):
            number, own = executions.number, executions.results[0]
            if number in tracer.fusable:
                if fusing_shows and fusing_matters(tracer, executions, own).any():
                    found[number] = FUSING
            elif open_cases(
                executions.site.computation, workload.rules, executions.operands, own
            ).any():
                found[number] = RESULT
    if fusing_shows and FUSING not in found.values():
        found |= {site.number: FUSING for site in workload.fusable(module)}

    found = {finding.number: NAN for finding in conclusion.nan_sites} | found
    return [OpenSite(sites[number], found[number]) for number in sorted(found) if number in sites]
