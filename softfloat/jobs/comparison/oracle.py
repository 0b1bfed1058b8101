"""What a kernel's buffers must hold: its module with the model's bodies, run on this processor."""

from __future__ import annotations

import re
from collections.abc import Collection
from itertools import product
from typing import NamedTuple

from softfloat.codegen.rewriter import Rewriter, Site
from softfloat.devices.base import Local
from softfloat.devices.entry import Entry
from softfloat.devices.guards import HUGE, HUGE_NEGATIVE, TINY, StrayWrite
from softfloat.devices.kernel import Kernel
from softfloat.errors import SoftfloatError
from softfloat.jobs.comparison.bench import Bench, Launch
from softfloat.jobs.comparison.differences import Gauge
from softfloat.jobs.comparison.probes import ALARM, mirrored, with_local_bounds
from softfloat.jobs.comparison.store import Snapshot

FUSED, SPLIT = "fma", "split"
_GAP = 4096
_KNOWS_ITS_GROUP = re.compile(
    r"addrspace\(3\)|^declare [^@]*@.*(local_(id|size)|localinv|group|barrier|nvvm)", re.M | re.I
)


class Fusing(NamedTuple):
    """What is done with fmuladd, which a device may fuse or not."""

    usual: str = FUSED
    exceptions: frozenset[Site] = frozenset()

    @property
    def other(self) -> str:
        return SPLIT if self.usual == FUSED else FUSED


class Module:
    """A kernel's IR, and the sites that its entry reaches."""

    def __init__(self, kernel: Kernel, text: str, entry: Entry, profile: str, ftz: bool) -> None:
        self.kernel, self._text, self._profile, self._ftz = kernel, text, profile, ftz
        self.rewriter, reached = self._rewriter(text), entry.reached()
        self.sites = [site for site in self.rewriter.sites if site.function in reached]
        self.unmodelled = [site for site in self.rewriter.unmodelled if site.function in reached]
        self.knows_its_group = bool(entry.required_group or _KNOWS_ITS_GROUP.search(text))
        self.muladds = [site for site in self.sites if site.operation == "fmuladd"]

    def default_sites(self) -> list[Site]:
        """Those that `rewrite` replaces without --all-ops."""
        numbers = {site.number for site in self._rewriter(self._text, all_ops=False).sites}
        return [site for site in self.sites if site.number in numbers]

    def replacing(self, sites: Collection[Site], fmuladd: str) -> Kernel:
        return self.kernel.with_ir(self.rewriter.text(sites, fmuladd))

    def modelled(self, fusing: Fusing) -> Kernel:
        if not fusing.exceptions:
            return self.replacing(self.sites, fusing.usual)
        text = self.rewriter.text(fusing.exceptions, fusing.other)
        return self.kernel.with_ir(self._rewriter(text).text(None, fusing.usual))

    def _rewriter(self, text: str, all_ops: bool = True) -> Rewriter:
        name = self.kernel.name
        return Rewriter(text, all_ops=all_ops, profile=self._profile, ftz=self._ftz, name=name)


class Oracle:
    def __init__(self, module: Module, bench: Bench, launch: Launch, gauge: Gauge) -> None:
        self._module, self._bench, self._launch, self._gauge = module, bench, launch, gauge
        self._known: dict[Fusing, Snapshot] = {}

    def expected(self, fusing: Fusing) -> Snapshot:
        if fusing not in self._known:
            kernel = self._module.modelled(fusing)
            self._known[fusing] = self._bench.run(kernel, self._launch).snapshot
        return self._known[fusing]

    def require_local_bounds(self, fusing: Fusing) -> None:
        given = dict(enumerate(self._launch.arguments))
        sizes = {i: local.nbytes for i, local in given.items() if isinstance(local, Local)}
        if not self._module.knows_its_group:
            return
        if (checked := with_local_bounds(self._module.modelled(fusing), sizes)) is None:
            return
        # With room between them, running off one piece does not land in the next.
        roomy = given | {i: Local(size + _GAP) for i, size in sizes.items()}
        try:
            self._bench.run(checked, self._launch._replace(arguments=list(roomy.values())))
        except StrayWrite as write:
            if write.offset != ALARM:
                raise
            raise SoftfloatError(
                f"{checked.name} reaches outside its local memory, with the local size "
                f"{self._launch.grid.sizes[1]}. The size of a local argument is in bytes"
            ) from None

    def depends_on_order(self, fusing: Fusing) -> bool:
        """Tries the work-items backwards, and with other words around the buffers."""
        forwards, expected = self._module.modelled(fusing), self.expected(fusing)
        backwards, same = forwards.with_ir(mirrored(forwards.text)), self._gauge.same

        def result(kernel: Kernel, guards: int) -> Snapshot:
            return self._bench.run(kernel, self._launch, guards).snapshot

        for kernel, guards in ((backwards, HUGE), (forwards, HUGE_NEGATIVE)):
            if same(expected, other := result(kernel, guards)):
                continue
            pairs = product([(expected, TINY), (other, guards)], [forwards, backwards])
            if all(same(before, result(either, words)) for (before, words), either in pairs):
                raise SoftfloatError(
                    f"{kernel.name} reads outside its buffers: its results change with what lies "
                    "there. A buffer may be too small for this range"
                )
            return True
        return False
