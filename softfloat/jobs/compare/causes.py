"""Names the cause of a difference without the device, by finding a model that gives its buffers."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import product
from typing import NamedTuple

from softfloat.errors import SoftfloatError
from softfloat.jobs.compare.modelled import FUSED, SPLIT, BodyOptions, ModelledKernel
from softfloat.jobs.compare.open_choices import OpenChoices
from softfloat.jobs.compare.oracle import Oracle
from softfloat.jobs.store import Snapshot
from softfloat.spec.profiles import PROFILES

FLUSHING = "subnormal numbers are flushed to zero"
_ROUNDINGS = {"rtz": "toward zero", "rtp": "upward", "rtn": "downward"}


class Cause(NamedTuple):
    """A cause is a form of the model that gives the device's buffers."""

    name: str
    module: ModelledKernel
    fmuladd: str


def fitting_cause(oracle: Oracle, choices: OpenChoices, got: Snapshot) -> Cause | None:
    """Returns the first cause that accounts for every value, whether it differs or not."""
    workload, comparer = oracle.workload, oracle.workload.comparer
    if (pinned := workload.matching.fmuladd) and (module := workload.module).muladds:
        other = oracle.run(module.modelled(module.muladds if pinned == FUSED else ()))
        if comparer.same(comparer.matching(oracle.expected, got, other), got):
            return Cause("the other fusing", module, SPLIT if pinned == FUSED else FUSED)
    for name, arithmetic in _other_arithmetics(workload.module, _flushing_matters(oracle)):
        with suppress(SoftfloatError):  # the model has no such form of some operation
            module = replace(workload.module, arithmetic=arithmetic)
            fusings = list(oracle.fusings(module))
            nearest = comparer.nearest(fusings[0], got, fusings[1:])
            if comparer.same(choices.with_open_results(nearest, got), got):
                is_fused = comparer.count(fusings[0], got) <= comparer.count(fusings[-1], got)
                return Cause(name, module, workload.fmuladd if is_fused else SPLIT)
    return None


def _flushing_matters(oracle: Oracle) -> bool:
    """Tells whether the model keeps subnormals, and flushing them could change its buffers."""
    module = oracle.workload.module
    if module.arithmetic.ftz:
        return False
    flushing = replace(module, arithmetic=module.arithmetic._replace(ftz=True))
    with suppress(SoftfloatError):
        return next(oracle.fusings(flushing)) != oracle.expected
    return True


def _other_arithmetics(
    module: ModelledKernel, flushing_matters: bool
) -> Iterator[tuple[str, BodyOptions]]:
    """Yields what a device's arithmetic may be instead, with its name. Single causes come first."""
    own = module.arithmetic
    others = {
        f"another rounding mode, {words} ({mode})": own._replace(rounding=mode)
        for mode, words in _ROUNDINGS.items()
    }
    for profile in PROFILES if module.chosen(all_ops=False, only=None) else ():
        if profile != own.profile:
            others[f"the arithmetic of the profile {profile}"] = own._replace(profile=profile)
    flushings = [False, True] if flushing_matters else [own.ftz]
    yield "subnormal numbers are kept" if own.ftz else FLUSHING, own._replace(ftz=not own.ftz)
    for ftz, (name, arithmetic) in product(flushings, others.items()):
        yield name if ftz == own.ftz else f"{name}, and {FLUSHING}", arithmetic._replace(ftz=ftz)
