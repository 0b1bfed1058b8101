"""Runs instrumented kernels, on the device and in the model, and reads their logs."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from softfloat.codegen.ir.source import Source
from softfloat.jobs.compare.image_sites import ImageSites
from softfloat.jobs.compare.image_writes import StoredColours
from softfloat.jobs.compare.instrument import HEADER_WORDS, Instrumenter, Order
from softfloat.jobs.compare.modelled import ModelledKernel
from softfloat.jobs.compare.records import TracedSite, encoded, traced_site
from softfloat.jobs.compare.runner import KernelRunner, StoredBuffer
from softfloat.jobs.compare.store import Snapshot
from softfloat.jobs.compare.workload import Workload
from softfloat.spec.formats import Array

WINDOW_BYTES = 96 << 20  # of one launch's log; every Vulkan device allows buffers of 128 MiB
TRACE_BYTES = 4 << 30  # of all the logs of one trace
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
    logs: list[str]  # the name in the store of each window's log
    rows: int  # that each work-item had for records
    most: int  # executions by one work-item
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
        return self._run(self._model, self._steered, self._most, keeps_logs=True)

    @property
    def permissions(self) -> set[str]:
        """Returns the fast-math flags that hold at any site."""
        return {x for site in self.sites.values() for x in site.computation.permissions(self.rules)}

    @property
    def log_bytes(self) -> int:
        """Returns the size of a trace of the whole launch in the model."""
        return self._group_bytes(self._most) * self._all_groups

    @property
    def can_steer(self) -> bool:
        """Tells whether the launch is small enough to be run whole with other orders."""
        is_small = self.log_bytes <= min(_STEERED_BYTES, TRACE_BYTES)
        return is_small and self._fitting(self._most) == self._most

    @cached_property
    def _most(self) -> int:
        """Returns the most executions that a work-item has in the model."""
        return self._run(self._model, self._steered, rows=0).most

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
        if not colours.sites or trace.most > trace.rows:
            return trace
        for log in trace.logs:
            colours.note(self._records(log, trace.rows))
        return self.with_records(trace, partial(colours.filled_in, may_blame=not other))

    def of_other_model(self, other: ModelledKernel, fmuladd: str) -> KernelTrace:
        """Traces the kernel with another model's arithmetic, as if that were a device."""
        return self._trace(self._model, lambda text: other.rewritten(text, None, fmuladd))

    def steered(self, steering: Steering) -> Snapshot:
        """Runs the model with orders that `steering` makes from the model's own trace."""
        trace = self.of_model

        def orders(records: Array) -> Array:
            made = np.zeros_like(records)
            for site, rows in self._by_site(records):
                made[rows, 0], shifts = steering(Executions(site, records[rows], rows % trace.rows))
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

        def orders(records: Array) -> Array:
            made = records.copy()
            made[:, 0] |= np.where(np.isin(made[:, 0], [0, *but_for]), 0, Order.REPLAY).astype("u4")
            return made

        return self._obeying(trace, orders, keeps_logs)

    def with_records(self, trace: KernelTrace, edit: Callable[[Array], Array]) -> KernelTrace:
        """Returns a trace whose logs hold what `edit` makes of each window's records."""

        def edited(name: str) -> str:
            log = self._store.words(name).copy()
            self._write(log, trace.rows, edit(self._records(name, trace.rows)))
            return self._store.put_array(log)

        return trace._replace(logs=[edited(name) for name in trace.logs])

    def have_same_records(self, first: KernelTrace, second: KernelTrace) -> bool:
        pairs = zip(first.logs, second.logs, strict=True)
        records = partial(self._records, rows=first.rows)
        return all(np.array_equal(records(one), records(other)) for one, other in pairs)

    def executions(self, trace: KernelTrace) -> Iterator[Executions]:
        """Yields the executions of each site, a window at a time."""
        for log in trace.logs:
            records = self._records(log, trace.rows)
            for site, rows in self._by_site(records):
                yield Executions(site, records[rows], rows % trace.rows)

    def _trace(self, runner: KernelRunner, rewritten: Callable[[str], Source]) -> KernelTrace:
        """Traces the kernel, and again if its loops take more turns than there was room for."""
        rows = self._most
        for _ in range(3):
            is_windowed = len(self._windows(self._fitting(rows))[0]) < self._all_groups
            kernel = rewritten(self._instrumenter.text(is_steered=False, is_windowed=is_windowed))
            trace = self._run(runner, kernel, rows, keeps_logs=True)
            if trace.most <= rows:
                break
            rows = trace.most + trace.most // 8
        return trace

    def _obeying(
        self, trace: KernelTrace, orders: Callable[[Array], Array], keeps_logs: bool = False
    ) -> KernelTrace:
        given = (orders(self._records(log, trace.rows)) for log in trace.logs)
        return self._run(self._model, self._steered, trace.rows, given, keeps_logs)

    def _run(
        self,
        runner: KernelRunner,
        kernel: Source,
        rows: int,
        orders: Iterator[Array] | None = None,
        keeps_logs: bool = False,
    ) -> KernelTrace:
        """Runs each window in turn, on the buffers that the one before it left."""
        launch, rows, width = self._workload.launch, self._fitting(rows), self._instrumenter.width
        snapshot, logs, most = launch.inputs, [], 0
        kept = self._store.names()
        for window in (windows := self._windows(rows)):
            log = np.zeros(HEADER_WORDS + len(window) * self._group_size * (rows + 1) * width, "u4")
            log[:3] = window.start, len(window), rows
            if orders:
                self._write(log, rows, next(orders))
            buffer = StoredBuffer("the log", log.nbytes, self._store.put_array(log))
            snapshot = runner.run(kernel, launch.continuing(snapshot, buffer)).snapshot
            name = snapshot.pop(len(launch.arguments))
            most = max(most, int(self._regions(self._store.words(name), rows)[:, 0, 0].max()))
            logs += [name] if keeps_logs else []
            self._store.keep_only({*kept, *snapshot.values(), *logs})
        return KernelTrace(
            snapshot, logs, rows, most, most <= rows and windows[-1].stop == self._all_groups
        )

    def _group_bytes(self, rows: int) -> int:
        return 4 * self._instrumenter.width * self._group_size * (rows + 1)

    def _fitting(self, rows: int) -> int:
        """Returns as many of the rows as leave room for one workgroup in a window."""
        return min(rows, WINDOW_BYTES // self._group_bytes(0) - 1)

    def _windows(self, rows: int) -> list[range]:
        """Returns the workgroups of each launch. Those beyond the limit are left out."""
        group_bytes = self._group_bytes(rows)
        groups = range(min(self._groups, TRACE_BYTES // group_bytes))
        step = WINDOW_BYTES // group_bytes
        return [groups[start : start + step] for start in range(0, len(groups), step)]

    def _regions(self, log: Array, rows: int) -> Array:
        return log[HEADER_WORDS:].reshape(-1, rows + 1, self._instrumenter.width)

    def _write(self, log: Array, rows: int, records: Array) -> None:
        places = self._regions(log, rows)[:, 1:]
        places[:] = records.reshape(places.shape)

    def _records(self, log: str, rows: int) -> Array:
        """Returns a log's rows for records, work-item by work-item. Unused ones are zeros."""
        regions = self._regions(self._store.words(log), rows)
        is_used = np.arange(rows) < regions[:, :1, 0]
        records: Array = (regions[:, 1:] * is_used[..., None]).reshape(-1, regions.shape[-1])
        return records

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
