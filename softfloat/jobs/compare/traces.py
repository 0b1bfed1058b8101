"""Runs instrumented kernels, on the device and in the model, and reads their logs."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import starmap
from typing import NamedTuple

import numpy as np

from softfloat.codegen.ir.source import Source
from softfloat.jobs.compare.image_sites import ImageSites
from softfloat.jobs.compare.image_writes import StoredColours
from softfloat.jobs.compare.instrument import Instrumenter, Order
from softfloat.jobs.compare.logs import Window, windows
from softfloat.jobs.compare.modelled import ModelledKernel
from softfloat.jobs.compare.records import TracedSite, encoded, traced_site
from softfloat.jobs.compare.runner import KernelRunner, StoredBuffer
from softfloat.jobs.compare.workload import Workload
from softfloat.jobs.store import Snapshot
from softfloat.spec.formats import Array

_SLACK_BYTES = 1 << 20  # shared among the work-items, for paths that the model does not take
_STEERED_BYTES = 1 << 30  # of a trace that is run again and again with other orders


@dataclass(frozen=True, eq=False)
class Executions:
    """These are some executions of one site."""

    site: TracedSite
    records: Array
    turns: Array  # how many executions, of any site, the work-item had behind it at each

    def __getitem__(self, rows: Array) -> Executions:
        return Executions(self.site, self.records[rows], self.turns[rows])

    @property
    def number(self) -> int:
        return self.site.site.number

    @cached_property
    def operands(self) -> list[Array]:
        return self.site.operands(self.records)

    @cached_property
    def results(self) -> list[Array]:
        return self.site.results(self.records)


# Gives the order for each execution, and maybe what to add to the bits of its first results.
Steering = Callable[[Executions], tuple[Array | int, Sequence[Array]]]


class KernelTrace(NamedTuple):
    """A trace is what one instrumented run gave."""

    snapshot: Snapshot
    windows: list[Window]
    logs: list[str]  # the name in the store of each window's log
    counts: Array  # of each work-item's executions, with a line for each workgroup that ran
    fits: bool  # whether each work-item had rows for them all
    is_complete: bool  # whether it covers every execution of every workgroup


class Tracer:
    """Traces one form of a kernel, over its first `groups` workgroups or by default all."""

    def __init__(
        self, workload: Workload, module: ModelledKernel, model: KernelRunner, groups: int = 0
    ) -> None:
        self._workload, self.module, self._model = workload, module, model
        self.rules, self.names = workload.rules, workload.names
        self._store, grid = workload.launch.store, workload.launch.grid
        self._group_size, self._all_groups = math.prod(grid.local_size), math.prod(grid.groups)
        self._groups = min(groups or self._all_groups, self._all_groups)
        images = ImageSites(module.rewriter.module, module.entry.name, workload.values)
        described = [
            (site, images.traced(site, found) or traced_site(module.rewriter, site, found))
            for site, found in module.found
        ]
        self.sites = {site.number: traced for site, traced in described if traced}
        self.untraced = [site for site, traced in described if not traced]
        self.fusable = {site.number for site in workload.fusable(module)} & self.sites.keys()
        self._instrumenter = Instrumenter(
            images.module(), module.entry.name, [*self.sites.values()], grid, self.fusable
        )

    @cached_property
    def _steered(self) -> Source:
        text = self._instrumenter.text(is_steered=True)
        return self.module.rewritten(text, None, self._workload.fmuladd)

    @cached_property
    def of_model(self) -> KernelTrace:
        """Returns the model's own trace, in which every muladd that may be fused is."""
        return self._run(self._model, self._steered, self._windows, keeps_logs=True)

    @property
    def permissions(self) -> set[str]:
        """Returns the fast-math flags that hold at any site."""
        return {x for site in self.sites.values() for x in site.computation.permissions(self.rules)}

    @property
    def log_bytes(self) -> int:
        """Returns the size of the model's trace."""
        return sum(window.nbytes for window in self._windows)

    @cached_property
    def can_steer(self) -> bool:
        """Tells whether the launch is small enough to be run whole with other orders."""
        is_small = self.log_bytes <= _STEERED_BYTES
        return is_small and self._is_whole(self._windows) and _fit(self._counts, self._windows)

    @cached_property
    def _counts(self) -> Array:
        """Returns how many executions each work-item has in the model."""
        none = np.broadcast_to(np.uint8(0), (self._groups, self._group_size))
        return self._run(self._model, self._steered, self._laid_out(none)).counts

    @cached_property
    def _windows(self) -> list[Window]:
        """Returns the model's layout, with spare rows in case a run takes other paths.

        No work-item gets more rows than the busiest needs. Applications round their ranges up, and
        the idle work-items get next to none.
        """
        counts, most = self._counts, int(self._counts.max(initial=0))
        slack = _SLACK_BYTES // (4 * self._instrumenter.width * max(counts.size, 1))
        return self._laid_out(np.minimum(2 * counts.astype(np.uint32) + slack, most))

    def _laid_out(self, rows: Array) -> list[Window]:
        return list(windows(_narrowed(rows), self._instrumenter.width))

    def _is_whole(self, layout: list[Window]) -> bool:
        return sum(len(window.groups) for window in layout) == self._all_groups

    def of_device(self, device: KernelRunner) -> KernelTrace:
        """Traces the kernel on a device."""
        replaced, fmuladd = self._workload.replaced, self._workload.fmuladd
        trace = self._trace(device, lambda text: self.module.rewritten(text, replaced, fmuladd))
        return self.with_stored_colours(trace)

    def with_stored_colours(self, trace: KernelTrace, other: Snapshot | None = None) -> KernelTrace:
        """Completes the records of writes to images, unless a write may have gone unrecorded.

        The images of an `other` run may come of other colours, so only the texels that fit count.
        """
        buffers = self._workload.comparer.buffers
        images = {i: name for i, name in (other or trace.snapshot).items() if buffers[i].image}
        colours = StoredColours(self.sites.values(), self.rules, self._workload.arrays(images))
        if not colours.sites or not trace.fits:
            return trace
        for _, records in self._records(trace):
            colours.note(records)
        return self.with_records(trace, partial(colours.filled_in, may_blame=not other))

    def of_other_model(self, other: ModelledKernel, fmuladd: str) -> KernelTrace:
        """Traces the kernel with another model's arithmetic, as if that were a device."""
        return self._trace(self._model, lambda text: other.rewritten(text, None, fmuladd))

    def steered(self, steering: Steering) -> Snapshot:
        """Runs the model with orders that `steering` makes from the model's own trace."""
        trace = self.of_model

        def orders(window: Window, records: Array) -> Array:
            made, turns = np.zeros_like(records), window.turns
            for site, rows in self._by_site(records):
                made[rows, 0], shifts = steering(Executions(site, records[rows], turns[rows]))
                if shifts:
                    words = encoded(shifts)
                    made[rows, site.first_output : site.first_output + words.shape[1]] = words
            return made

        return self._obeying(trace, orders).snapshot

    def replayed(
        self, trace: KernelTrace, but_for: Collection[int] = (), keeps_logs: bool = False
    ) -> KernelTrace:
        """Runs the model with a device's results, wherever it reaches a site with those operands.

        The sites with the numbers `but_for` keep the model's results.
        """

        def orders(_: Window, records: Array) -> Array:
            made = records.copy()
            made[:, 0] |= np.where(np.isin(made[:, 0], [0, *but_for]), 0, Order.REPLAY).astype("u4")
            return made

        return self._obeying(trace, orders, keeps_logs)

    def with_records(self, trace: KernelTrace, edit: Callable[[Array], Array]) -> KernelTrace:
        """Returns a trace whose logs hold what `edit` makes of each window's records."""

        def edited(window: Window, name: str) -> str:
            log = self._store.words(name)
            return self._store.put_array(window.with_records(log, edit(window.records(log))))

        return trace._replace(logs=list(map(edited, trace.windows, trace.logs)))

    def have_same_records(self, first: KernelTrace, second: KernelTrace) -> bool:
        pairs = zip(self._records(first), self._records(second), strict=True)
        return all(np.array_equal(one, other) for (_, one), (_, other) in pairs)

    def executions(self, trace: KernelTrace) -> Iterator[Executions]:
        """Yields the executions of each site, a window at a time."""
        for window, records in self._records(trace):
            turns = window.turns
            for site, rows in self._by_site(records):
                yield Executions(site, records[rows], turns[rows])

    def _trace(self, runner: KernelRunner, rewritten: Callable[[str], Source]) -> KernelTrace:
        """Traces the kernel, and again if its loops take more turns than there was room for."""
        layout = self._windows
        for _ in range(3):
            is_windowed = not self._is_whole(layout[:1])
            kernel = rewritten(self._instrumenter.text(is_steered=False, is_windowed=is_windowed))
            trace = self._run(runner, kernel, layout, keeps_logs=True)
            if trace.fits:
                break
            layout = self._laid_out(trace.counts.astype(np.uint32) + trace.counts // 8 + 1)
        return trace

    def _obeying(
        self, trace: KernelTrace, orders: Callable[[Window, Array], Array], keeps_logs: bool = False
    ) -> KernelTrace:
        given = starmap(orders, self._records(trace))
        return self._run(self._model, self._steered, trace.windows, given, keeps_logs)

    def _run(
        self,
        runner: KernelRunner,
        kernel: Source,
        layout: list[Window],
        orders: Iterator[Array] | None = None,
        keeps_logs: bool = False,
    ) -> KernelTrace:
        """Runs each window in turn, on the buffers that the one before it left."""
        launch, kept = self._workload.launch, self._store.names()
        snapshot, logs, found = launch.inputs, [], [np.zeros(0, np.uint8)]
        for window in layout:
            log = window.log(next(orders) if orders else None)
            buffer = StoredBuffer("the log", log.nbytes, self._store.put_array(log))
            snapshot = runner.run(kernel, launch.continuing(snapshot, buffer)).snapshot
            name = snapshot.pop(len(launch.arguments))
            found.append(_narrowed(window.counts(self._store.words(name))))
            logs += [name] if keeps_logs else []
            self._store.keep_only({*kept, *snapshot.values(), *logs})
        counts = np.concatenate(found).reshape(-1, self._group_size)
        fits = _fit(counts, layout)
        return KernelTrace(snapshot, layout, logs, counts, fits, fits and self._is_whole(layout))

    def _records(self, trace: KernelTrace) -> Iterator[tuple[Window, Array]]:
        for window, name in zip(trace.windows, trace.logs, strict=True):
            yield window, window.records(self._store.words(name))

    def _by_site(self, records: Array) -> Iterator[tuple[TracedSite, Array]]:
        """Yields each site that was executed, with the positions of its records."""
        numbers = np.ascontiguousarray(records[:, 0])
        used = np.flatnonzero(numbers)
        order = used[np.argsort(numbers[used], kind="stable")]
        numbers, wanted = numbers[order], np.array([*self.sites], numbers.dtype)
        starts, ends = (np.searchsorted(numbers, wanted, side) for side in ("left", "right"))
        for site, start, end in zip(self.sites.values(), starts, ends, strict=True):
            if start < end:
                yield site, order[start:end]


def _fit(counts: Array, layout: list[Window]) -> bool:
    """Tells whether each work-item of those windows has a row for each of its executions."""
    return all((counts[x.groups.start : x.groups.stop].ravel() <= x.rows).all() for x in layout)


def _narrowed(numbers: Array) -> Array:
    """Returns a copy in the least type that will do, since there is one for each work-item."""
    return numbers.astype(np.min_scalar_type(numbers.max(initial=0)))
