"""What a kernel's buffers must hold: its module with the model's bodies, run on this processor."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from softfloat.codegen.ir.source import Source
from softfloat.codegen.rewriter import Rewriter, Site
from softfloat.codegen.rewriter.sites import Selectors
from softfloat.devices.entry import Entry
from softfloat.jobs.compare.runner import KernelRunner, Launch
from softfloat.jobs.compare.store import Snapshot

FUSED, SPLIT = "fma", "split"
_RELAXING_OPTION = re.compile(r"-cl-(mad-enable|denorms-are-zero|no-signed-zeros|.*math.*)")
_KNOWS_ITS_GROUP = re.compile(
    r"addrspace\(3\)|^declare [^@]*@.*(local_(id|size)|localinv|group|barrier|nvvm)", re.M | re.I
)


class Fusing(NamedTuple):
    """Says what is done at each fmuladd, which a device may fuse or not."""

    usual: str = FUSED
    exceptions: frozenset[Site] = frozenset()

    @property
    def other(self) -> str:
        return SPLIT if self.usual == FUSED else FUSED


class ModelledKernel:
    """A kernel's IR, and the sites that its entry reaches."""

    def __init__(self, kernel: Source, profile: str, ftz: bool) -> None:
        self._text = text = kernel.as_ir()
        self.entry = entry = Entry(kernel, text)
        self.kernel, self._profile, self._ftz = replace(kernel, entry=entry.name), profile, ftz
        self.label = f"{profile} ftz" if ftz else profile
        self.rewriter, reached = self._rewriter(text), entry.module.reached(entry.name)
        self.sites = [site for site in self.rewriter.sites if site.function in reached]
        self.unmodelled = [site for site in self.rewriter.unmodelled if site.function in reached]
        self.knows_its_group = bool(entry.required_group or _KNOWS_ITS_GROUP.search(text))
        self.is_relaxed = any(map(_RELAXING_OPTION.fullmatch, kernel.options))
        self.muladds = [site for site in self.sites if site.operation == "fmuladd"]

    def chosen(self, all_ops: bool, only: str | None) -> list[Site]:
        """Returns the sites that `rewrite` replaces with those options."""
        offered = self.sites if all_ops else self.rewriter.default_sites
        numbers = {site.number for site in offered}
        sites = [site for site in self.sites if site.number in numbers]
        numbers = numbers if only is None else Selectors(sites).numbers(only)
        return [site for site in sites if site.number in numbers]

    def choices(self, replaced: Collection[Site], fmuladd: str | None) -> list[Fusing]:
        """Returns the fusings to try first: of each fmuladd left to the device, or of none."""
        fixed = frozenset(self.muladds).intersection(replaced)
        if fmuladd or len(fixed) == len(self.muladds):
            return [Fusing(fmuladd or FUSED)]
        return [Fusing(FUSED), Fusing(SPLIT, fixed)]

    def instruction(self, site: Site) -> str:
        """Returns the text of a site with no debug information, whose line is the module's."""
        return self._text.split("\n")[site.line - 1].strip()

    def replacing(self, sites: Collection[Site], fmuladd: str) -> Source:
        """Returns the kernel for the device, with the model's bodies at just those sites."""
        return self.for_device(self.kernel.with_ir(self.rewriter.text(sites, fmuladd)))

    def for_device(self, rewritten: Source) -> Source:
        """Gives a rewritten kernel the source's options that relax its arithmetic."""
        return replace(
            rewritten, options=tuple(filter(_RELAXING_OPTION.fullmatch, self.kernel.options))
        )

    def modelled(self, fusing: Fusing) -> Source:
        """Returns the kernel with the model's bodies at every site."""
        if not fusing.exceptions:
            return self.kernel.with_ir(self.rewriter.text(self.sites, fusing.usual))
        text = self.rewriter.text(fusing.exceptions, fusing.other)
        return self.kernel.with_ir(self._rewriter(text).text(None, fusing.usual))

    def _rewriter(self, text: str) -> Rewriter:
        name = self.kernel.name
        return Rewriter(text, all_ops=True, profile=self._profile, ftz=self._ftz, name=name)


class Oracle:
    """Gives the `expected` buffers of a fusing, by running the modelled kernel once for each."""

    def __init__(self, module: ModelledKernel, runner: KernelRunner, launch: Launch) -> None:
        self.expected: Callable[[Fusing], Snapshot] = cache(
            lambda fusing: runner.run(module.modelled(fusing), launch).snapshot
        )
