"""What a kernel's buffers must hold: its module with the model's bodies, run on this processor."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import NamedTuple

from softfloat.codegen.rewriter import Rewriter, Site
from softfloat.devices.entry import Entry
from softfloat.devices.kernel import Kernel
from softfloat.errors import SoftfloatError
from softfloat.jobs.comparison.bench import Bench, Launch
from softfloat.jobs.comparison.differences import Gauge
from softfloat.jobs.comparison.store import Snapshot

FUSED, SPLIT = "fma", "split"
_SIZES = {
    "_Z13get_global_idj": "_Z15get_global_sizej",
    "_Z12get_local_idj": "_Z14get_local_sizej",
    "_Z12get_group_idj": "_Z14get_num_groupsj",
    "_Z33__spirv_BuiltInGlobalInvocationIdi": "_Z25__spirv_BuiltInGlobalSizei",
    "_Z32__spirv_BuiltInLocalInvocationIdi": "_Z28__spirv_BuiltInWorkgroupSizei",
    "_Z26__spirv_BuiltInWorkgroupIdi": "_Z28__spirv_BuiltInNumWorkgroupsi",
}
_KNOWS_THE_ORDER = re.compile(
    r"^declare .*(linear_id|sub_?group|group_(scan|broadcast)|Index)", re.M
)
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
        self.knows_its_group = bool(_KNOWS_ITS_GROUP.search(text))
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

    def depends_on_order(self, fusing: Fusing) -> bool:
        """Tries the work-items backwards, and with other words around the buffers."""
        kernel, expected = self._module.modelled(fusing), self.expected(fusing)

        def result(kernel: Kernel, guards: int) -> Snapshot:
            return self._bench.run(kernel, self._launch, guards).snapshot

        backwards, agree = kernel.with_ir(mirrored(kernel.text)), self._gauge.agree
        if agree(expected, other := result(backwards, 1)):
            return False
        by_guards = ((expected, 0), (other, 1))
        if all(agree(s, result(k, guards)) for s, guards in by_guards for k in (kernel, backwards)):
            raise SoftfloatError(
                f"{kernel.name} reads outside its buffers: its results change with what lies there."
                " A buffer may be too small for this range"
            )
        return True


def mirrored(text: str) -> str:
    """The module with each work-item's ids counted from the far end of the range."""
    if _KNOWS_THE_ORDER.search(text):
        return text
    for query, size in _SIZES.items():
        declared = re.search(
            rf"^declare .*?(spir_func )?(?:noundef )?(i32|i64) @{query}\(", text, re.M
        )
        if not declared:
            continue
        head, kind = f"{declared[1] or ''}{declared[2]}", declared[2]
        text = re.sub(rf"(\bcall .*)@{query}\(", rf"\1@mirrored.{query}(", text)
        if f"@{size}(" not in text:
            text += f"\ndeclare {head} @{size}(i32)"
        text += f"""
define internal {head} @mirrored.{query}(i32 %dimension) {{
  %id = call {head} @{query}(i32 %dimension)
  %size = call {head} @{size}(i32 %dimension)
  %last = sub {kind} %size, 1
  %mirrored = sub {kind} %last, %id
  ret {kind} %mirrored
}}
"""
    return text
