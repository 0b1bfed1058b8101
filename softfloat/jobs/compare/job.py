"""The steps of a comparison."""

from __future__ import annotations

import math
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any

from softfloat.codegen.ir.source import Source
from softfloat.devices.base import parse_device
from softfloat.devices.grid import Grid
from softfloat.devices.isolation import Child
from softfloat.errors import SoftfloatError
from softfloat.jobs.compare import elsewhere, exchange, stability, words
from softfloat.jobs.compare.bench import Bench, Ran
from softfloat.jobs.compare.judgement import Judgement, Trial
from softfloat.jobs.compare.oracle import FUSED, SPLIT, Module, Oracle
from softfloat.jobs.compare.preparation import Prepared
from softfloat.jobs.compare.report import BufferReport, Comparison
from softfloat.jobs.compare.store import Snapshot, Store
from softfloat.spec.profiles import faults_in
from softfloat.system.files import PathLike
from softfloat.system.signals import unwinding_first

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
    given = Source.read_kernel(kernel, entry, options)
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

        module = Module(given, profile, ftz)
        grid = Grid.of(global_size, local_size, module.entry.required_group, _LARGEST_GROUP)
        prepared = Prepared.of(module, arguments, grid, seed, store, ulp, nan_bits)
        replaced = module.chosen(all_ops, only) if rewrite or all_ops else []
        choices = module.choices(replaced, fmuladd)
        as_run, report = module.kernel, Comparison(given.name, module.entry.name, "", "")
        report.inputs = prepared.launch.digest
        settings = {
            profile: profile != "exact",
            "ftz": ftz,
            "nan-bits": nan_bits,
            f"fmuladd={fmuladd}": fmuladd,
            f"ulp={ulp:g}": ulp,
        }
        report.settings = [word for word, is_set in settings.items() if is_set]
        if rewrite or all_ops:
            as_run = module.replacing(replaced, choices[0].usual)
            report.notes.append(f"Rewritten first: {len(replaced)} of {len(module.sites)} sites")
        if local_size is None and module.knows_its_group:
            report.notes.append(f"The local size is {','.join(map(str, grid.sizes[1]))}")

        starting.result()
        loading = helper.submit(lambda: opening.result().load(as_run)) if opening else None
        oracle, modelled = Oracle(module, model, prepared.launch), module.modelled(choices[0])
        stability.require_local_bounds(prepared, model, modelled)
        expected = [oracle.expected(fusing) for fusing in choices]
        report.varies = stability.variation_of_model(prepared, model, modelled, expected[0])
        report.model = f"{module.label}, on {model.device}, {model.name}"

        if bench and loading:  # only now that the model shows the kernel to stay in its buffers
            loading.result()
            got, seconds = _run(prepared, bench, as_run, expected, report)
        else:
            got, seconds = elsewhere.read(prepared, expected[0], results or {}), 0.0
            report.device = "none; the results were dumped elsewhere"
        judgement = Judgement(report, prepared, oracle, Trial(as_run, replaced, got, seconds))
        fusing = judgement.settle(choices, bench if blame else None)
        _measure(prepared, oracle.expected(fusing), got, show, report)

        if report.ok and words.has_only_mild_values(arguments):
            report.notes.append("Everyday values miss many faults: try hard in their place too")

        if save is not None:
            try:
                elsewhere.save(prepared, expected, save)
            except SoftfloatError as error:
                raise NotSaved(str(error), report) from None
            report.notes.append(f"Saved the inputs and the expected outputs in {save}")
    return report


class NotSaved(SoftfloatError):
    def __init__(self, message: str, report: Comparison) -> None:
        super().__init__(message)
        self.report = report


def _run(
    prepared: Prepared, bench: Bench, kernel: Source, expected: list[Snapshot], report: Comparison
) -> Ran:
    first = bench.run(kernel, prepared.launch)
    is_wrong = not any(prepared.gauge.agree(allowed, first.snapshot) for allowed in expected)
    varies, seconds = stability.variation_on_device(prepared, bench, kernel, first, is_wrong)
    report.device, report.varies = f"{bench.device}, {bench.name}", varies or report.varies
    return Ran(first.snapshot, seconds)


def _measure(
    prepared: Prepared, expected: Snapshot, got: Snapshot, show: int, report: Comparison
) -> None:
    inputs, names = prepared.launch.inputs, prepared.names
    for i in sorted(got):
        difference = prepared.gauge.measure(i, expected[i], got[i], show)
        changed = not inputs[i] == expected[i] == got[i]
        report.buffers.append(BufferReport(i, names[i], changed, difference))
    report.expected, report.got = (
        list(map(prepared.arrays(snapshot).get, range(len(names)))) for snapshot in (expected, got)
    )
    report.unmodelled, report.ulp = prepared.module.unmodelled, prepared.gauge.tolerance.ulps
    if absent := [names[i] for i in inputs if i not in got]:
        report.notes.append(f"Not among the results, nor written by the model: {', '.join(absent)}")
    if report.mismatches and all(got[i] == inputs[i] for i in got):
        report.notes.append("The device changed no buffer")
