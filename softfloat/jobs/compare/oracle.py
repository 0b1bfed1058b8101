"""What a kernel's buffers must hold: its module with the model's bodies, run on this processor."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache, cached_property

from softfloat.codegen.ir.source import Source
from softfloat.codegen.rewriter import Site
from softfloat.codegen.rewriter.scanner import Found
from softfloat.jobs.compare.contraction import Contraction, contracted
from softfloat.jobs.compare.differences import Census
from softfloat.jobs.compare.modelled import SPLIT, ModelledKernel
from softfloat.jobs.compare.runner import KernelRunner
from softfloat.jobs.compare.traces import Tracer
from softfloat.jobs.compare.workload import Workload
from softfloat.jobs.store import Snapshot


class Oracle:
    """An oracle runs forms of the kernel in the model, each only once.

    If it `fuses_everywhere`, it takes any sum of a product for a muladd, whatever the flags say.
    """

    def __init__(
        self, workload: Workload, runner: KernelRunner, fuses_everywhere: bool = False
    ) -> None:
        self.workload, self.runner, self._fuses_everywhere = workload, runner, fuses_everywhere
        self.run: Callable[[Source], Snapshot] = cache(
            lambda kernel: runner.run(kernel, workload.launch).snapshot
        )
        self._form = cache(self._make_form)
        self.kernel = self._form(workload.module, workload.fmuladd == SPLIT)
        self.expected = self.run(self.kernel)

    def census(self) -> Census:
        """Counts the numbers that the model changes, and the NaNs among them."""
        inputs, comparer = self.workload.launch.inputs, self.workload.comparer
        return Census.total(comparer.census(i, inputs[i], self.expected[i]) for i in inputs)

    def fusings(self, module: ModelledKernel) -> Iterator[Snapshot]:
        """Yields the buffers if the device fuses every muladd and, if it may, if it fuses none."""
        yield self.run(self._form(module, self.workload.fmuladd == SPLIT))
        if self.workload.fusable(module):
            yield self.run(self._form(module, True))

    def plain_fusings(self) -> Iterator[Snapshot]:
        """Yields the `fusings` of the kernel, and then those of its contractions."""
        yield from self.fusings(self.workload.module)
        for contraction in self.contractions:
            yield from self.fusings(contraction.module)

    def gives(self, got: Snapshot) -> bool:
        """Tells whether those are the model's buffers, with every muladd fused or with none."""
        return any(self.workload.comparer.agree(x, got) for x in self.fusings(self.workload.module))

    @cached_property
    def contractions(self) -> list[Contraction]:
        """Returns the forms with the further sums fused that flags or build options permit."""

        workload, replaced = self.workload, set(self.workload.replaced)

        def may_fuse(site: Site, found: Found) -> bool:
            is_permitted = {"contract", "fast"} & {*found.form.flags, *workload.rules.flags}
            return site not in replaced and bool(is_permitted or self._fuses_everywhere)

        return [] if workload.matching.fmuladd else contracted(workload.module, may_fuse)

    def fusing_everywhere(self) -> Oracle | None:
        """Returns the oracle that fuses more sums than this one may, or None if there are none."""
        other = Oracle(self.workload, self.runner, fuses_everywhere=True)
        own, others = (x.contractions[0].pairs if x.contractions else [] for x in (self, other))
        return other if len(others) > len(own) else None

    @property
    def most_fused(self) -> ModelledKernel:
        """Returns the form in which every sum that may be fused is a muladd."""
        return self.contractions[0].module if self.contractions else self.workload.module

    @cached_property
    def tracer(self) -> Tracer:
        return Tracer(self.workload, self.most_fused, self.runner)

    def _make_form(self, module: ModelledKernel, is_split: bool) -> Source:
        """Returns the kernel with every muladd fused, or else with as few as may be."""
        unfused = (
            module.muladds if self.workload.fmuladd == SPLIT else self.workload.fusable(module)
        )
        return module.modelled(unfused if is_split else ())
