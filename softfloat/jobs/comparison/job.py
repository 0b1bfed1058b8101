"""The steps of a comparison."""

from __future__ import annotations

import math
import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import numpy as np

from softfloat.codegen.rewriter import Site
from softfloat.codegen.rewriter.sites import Selectors
from softfloat.devices.base import Local, parse_device
from softfloat.devices.entry import Entry
from softfloat.devices.grid import Grid
from softfloat.devices.isolation import Child
from softfloat.devices.kernel import Kernel
from softfloat.errors import SoftfloatError
from softfloat.files import PathLike
from softfloat.formats import Array
from softfloat.jobs.comparison import exchange, words
from softfloat.jobs.comparison.arguments import Contents, Value, fitted, label, typed
from softfloat.jobs.comparison.bench import Bench, Filled, Launch
from softfloat.jobs.comparison.differences import Gauge
from softfloat.jobs.comparison.judgement import Judgement, Trial
from softfloat.jobs.comparison.oracle import FUSED, SPLIT, Fusing, Module, Oracle
from softfloat.jobs.comparison.report import BufferReport, Comparison
from softfloat.jobs.comparison.store import Snapshot, Store
from softfloat.profiles import faults_in
from softfloat.signals import unwinding_first

REPEATS, REPEATS_BEFORE_BLAME = 3, 6  # runs on the device, which must agree
_LARGEST_GROUP = 4096


def compare(
    kernel: PathLike,
    arguments: Sequence[Any],
    global_size: int | Sequence[int],
    local_size: int | Sequence[int] | None = None,
    *,
    entry: str | None = None,
    options: str | Sequence[str] = (),
    device: str = "host",
    rewrite: bool = False,
    all_ops: bool = False,
    only: str | None = None,
    fmuladd: str | None = None,
    profile: str = "exact",
    ftz: bool = False,
    ulp: float = 0,
    nan_bits: bool = False,
    blame: bool = True,
    results: exchange.Results | None = None,
    save: PathLike | None = None,
    seed: int = 0,
    show: int = 5,
    timeout: float = 120,
) -> Comparison:
    """Runs a kernel on a device, and compares each buffer with what the model says it must hold.

    `arguments` are arrays, `Local` sizes and scalars, or the command's words for them.
    """
    parse_device(device)
    faults_in(profile)
    if not (0 <= ulp < math.inf and min(show, seed) >= 0 and 0 < timeout < 1e9):
        raise SoftfloatError("ulp, show and seed cannot be negative, nor the timeout zero")
    if fmuladd not in (None, FUSED, SPLIT):
        raise SoftfloatError(f"unknown fmuladd {fmuladd!r}: choose {FUSED} or {SPLIT}")
    if only is not None and not (rewrite or all_ops):
        raise SoftfloatError("only chooses among the sites of a rewrite: give --all-ops as well")
    if results is not None and device != "host":
        raise SoftfloatError("the results come from a file, so no device is run: drop one of them")
    given = Kernel.read(kernel, entry, options)
    if save is not None:
        exchange.require_savable(save, [kernel, *words.files_in(arguments, results)])

    with ExitStack() as stack:
        stack.enter_context(unwinding_first())
        store = Store(stack.enter_context(tempfile.TemporaryDirectory(prefix="softfloat-")))
        helper = stack.enter_context(ThreadPoolExecutor(2))
        model = Bench("host", stack.enter_context(Child(timeout)), ", running the model")
        bench = (
            None if results is not None else Bench(device, stack.enter_context(Child(timeout)), "")
        )
        # The children start, and the device compiles, while the model is made and run.
        starting = helper.submit(model.open)
        opening = helper.submit(bench.open) if bench else None

        job = _Job(given, profile, ftz)
        job.bind(arguments, global_size, local_size, seed, store, ulp, nan_bits)
        job.choose_sites(rewrite, all_ops, only, fmuladd)
        starting.result()
        loading = helper.submit(lambda: opening.result().load(job.as_run)) if opening else None
        job.ask(model)
        if bench and loading:  # only now that the model shows the kernel to stay in its buffers
            loading.result()
            job.run(bench)
        elif results is not None:
            job.read(results)
        job.judge(bench if blame else None)
        report = job.report(show)
        if save is not None:
            job.save(save)
    return report


class _Job:
    """Its public methods are called in order."""

    def __init__(self, kernel: Kernel, profile: str, ftz: bool) -> None:
        text = kernel.as_ir()
        self._entry = Entry(kernel, text)
        self._kernel = replace(kernel, entry=self._entry.name)
        self._module = Module(self._kernel, text, self._entry, profile, ftz)
        self._names = [label(*pair) for pair in enumerate(self._entry.parameters)]
        self._profile = f"{profile} ftz" if ftz else profile
        self._report = Comparison(kernel.name, self._entry.name, "", "")
        self._report.unmodelled = self._module.unmodelled
        self._notes = self._report.notes

    def bind(
        self,
        arguments: Sequence[Any],
        global_size: int | Sequence[int],
        local_size: int | Sequence[int] | None,
        seed: int,
        store: Store,
        ulp: float,
        nan_bits: bool,
    ) -> None:
        entry = self._entry
        grid = Grid.of(global_size, local_size, entry.required_group, _LARGEST_GROUP)
        items = math.prod(grid.global_size)
        self._values: list[Value] = words.bind(arguments, entry.parameters, entry.name, items, seed)
        self._buffers = {i: v for i, v in enumerate(self._values) if isinstance(v, Contents)}
        stored = [
            Filled(name, v.array.nbytes, store.put_array(v.array)) if isinstance(v, Contents) else v
            for name, v in zip(self._names, self._values, strict=True)
        ]
        self._launch = Launch(store, stored, grid)
        self._gauge = Gauge(
            store, self._buffers, ulp, nan_bits, bool(ulp and self._module.unmodelled)
        )
        if local_size is None and self._module.knows_its_group:
            self._notes.append(f"The local size is {','.join(map(str, grid.sizes[1]))}")

    def choose_sites(
        self, rewrite: bool, all_ops: bool, only: str | None, fmuladd: str | None
    ) -> None:
        module = self._module
        self._replaced = module.sites if all_ops else module.default_sites() if rewrite else []
        if only is not None:
            chosen = Selectors(self._replaced).numbers(only)
            self._replaced = [site for site in self._replaced if site.number in chosen]
        self._choices = [Fusing(fmuladd or FUSED)]
        if fmuladd is None and set(module.muladds) - set(self._replaced):
            self._choices.append(Fusing(SPLIT, frozenset(module.muladds) & set(self._replaced)))
        self.as_run = self._kernel
        if rewrite or all_ops:
            self.as_run = module.replacing(self._replaced, self._choices[0].usual)
            self._notes.append(
                f"Rewritten first: {len(self._replaced)} of {len(module.sites)} sites"
            )

    def ask(self, model: Bench) -> None:
        self._oracle = Oracle(self._module, model, self._launch, self._gauge)
        self._oracle.require_local_bounds(self._choices[0])
        if self._oracle.depends_on_order(self._choices[0]):
            self._report.varies = "with the order of the work-items"
        for fusing in self._choices:
            self._oracle.expected(fusing)
        self._report.model = f"{self._profile}, on {model.device}, {model.name}"

    def run(self, bench: Bench) -> None:
        self._got, self._seconds = bench.run(self.as_run, self._launch)
        matches = any(self._gauge.agree(self._oracle.expected(f), self._got) for f in self._choices)
        for _ in range((REPEATS if matches else REPEATS_BEFORE_BLAME) - 1):
            again = bench.run(self.as_run, self._launch)
            self._seconds = min(self._seconds, again.seconds)
            if not self._gauge.same(self._got, again.snapshot):
                self._report.varies = "between runs"
                break
        self._report.device = f"{bench.device}, {bench.name}"

    def read(self, results: exchange.Results) -> None:
        expected, inputs = self._oracle.expected(self._choices[0]), self._launch.inputs
        changed = [i for i in inputs if expected[i] != inputs[i]]
        self._got, self._seconds = {}, 0.0
        for position, value in exchange.dumped(results, self._names, changed):
            try:
                self._got[position] = self._launch.store.put_array(self._result(position, value))
            except SoftfloatError as error:
                raise SoftfloatError(f"in the results, {self._names[position]} {error}") from None
        if absent := [self._names[i] for i in inputs if i not in self._got]:
            self._notes.append(
                f"Not among the results, and not written by the model: {', '.join(absent)}"
            )
        self._report.device = "none; the results were dumped elsewhere"

    def _result(self, position: int, value: Any) -> Array:
        if position not in self._buffers:
            raise SoftfloatError("is no buffer")
        wanted = self._buffers[position].array
        if isinstance(value, exchange.Raw):
            array = value.data
        else:
            contents = fitted(value, self._entry.parameters[position])
            assert isinstance(contents, Contents)
            array = contents.array
        if array.nbytes != wanted.nbytes:
            raise SoftfloatError(f"has {array.nbytes:,} bytes, and its buffer {wanted.nbytes:,}")
        return array

    def judge(self, bench: Bench | None) -> None:
        trial = Trial(self.as_run, self._replaced, self._got, self._seconds)
        judgement = Judgement(
            self._report, self._module, self._oracle, self._launch, self._gauge, trial
        )
        self._fusing = judgement.settle(self._choices, bench)

    def report(self, show: int) -> Comparison:
        report, store, inputs = self._report, self._launch.store, self._launch.inputs
        expected, got = self._oracle.expected(self._fusing), self._got
        for i in sorted(got):
            difference = self._gauge.measure(i, expected[i], got[i], show)
            changed = not inputs[i] == expected[i] == got[i]
            report.buffers.append(BufferReport(i, self._names[i], changed, difference))
        report.expected, report.got = (
            [
                store.array(s[i], self._buffers[i].array) if i in s else None
                for i in range(len(self._names))
            ]
            for s in (expected, got)
        )
        if report.mismatches and all(got[i] == inputs[i] for i in got):
            self._notes.append("The device changed no buffer")
        if report.unmodelled:
            note = f"The model does not define {_listed(report.unmodelled)}"
            if self._gauge.ulp:
                note += f"; {self._gauge.ulp:g} ulp are allowed"
            elif report.mismatches:
                note += "; --ulp N allows for that in floats, and in integers of 8 or 16 bits"
            self._notes.append(note)
        return report

    def save(self, path: PathLike) -> None:
        store, arrays = self._launch.store, dict[str, Array]()
        for name, value, parameter in zip(
            self._names, self._values, self._entry.parameters, strict=True
        ):
            if isinstance(value, Contents):
                arrays[exchange.INPUT + name] = value.array
            elif isinstance(value, Local):
                arrays[exchange.INPUT + name] = np.array(value.nbytes, np.uint32)
            else:
                arrays[exchange.INPUT + name] = typed(
                    np.frombuffer(value, np.uint8), parameter.dtype
                )
        known: Mapping[int, str] = self._launch.inputs
        for prefix, fusing in zip(
            (exchange.EXPECTED, exchange.UNFUSED), self._choices, strict=False
        ):
            snapshot: Snapshot = self._oracle.expected(fusing)
            for i in (i for i in snapshot if snapshot[i] != known[i]):
                arrays[prefix + self._names[i]] = store.array(snapshot[i], self._buffers[i].array)
            known = snapshot
        global_size, local_size = self._launch.grid.sizes
        launch = {
            "entry": self._entry.name,
            "options": self._kernel.options,
            "parameters": [str(parameter) for parameter in self._entry.parameters],
            "global_size": global_size,
            "local_size": local_size,
            "profile": self._profile,
        }
        try:
            exchange.save(path, arrays, launch)
        except SoftfloatError as error:
            raise NotSaved(str(error), self._report) from None
        self._notes.append(f"Saved the inputs and the expected outputs in {path}")


class NotSaved(SoftfloatError):
    def __init__(self, message: str, report: Comparison) -> None:
        super().__init__(message)
        self.report = report


def _listed(sites: Sequence[Site]) -> str:
    lines: dict[str, Counter[int]] = {}
    for site in sites:
        lines.setdefault(site.operation, Counter())[site.line] += 1
    return ", ".join(
        f"{name} ({'line' if len(at) == 1 else 'lines'} {', '.join(map(str, at))})"
        for name, at in lines.items()
    )
