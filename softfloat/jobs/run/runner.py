"""Generates cases, runs a kernel on a device, and checks what it gives."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from softfloat.checker.report import Report
from softfloat.codegen.ir.source import Source
from softfloat.devices.base import read_on
from softfloat.devices.cluster import cluster_pool
from softfloat.devices.pool import Pool
from softfloat.errors import SoftfloatError
from softfloat.jobs.rewrite import rewrite as rewrite_module
from softfloat.jobs.run.functions.lookup import function_notes, user_function
from softfloat.jobs.run.job import Job
from softfloat.jobs.run.options import CaseSelection, Execution, Implementation
from softfloat.jobs.run.sweep import Sweep
from softfloat.model.models import Model
from softfloat.model.operations import Operation
from softfloat.reports.plot import require_plottable
from softfloat.system.files import PathLike, require_writable
from softfloat.tolerance.grading import Tolerance
from softfloat.vectors.cases import Cases
from softfloat.vectors.files.kinds import format_for
from softfloat.vectors.files.writers import write_cases
from softfloat.vectors.stream import Stream

_SAVABLE = ("hex", "npz")  # the kinds that are one file, which `check` can read
# A kernel may include any of these, and so they are inputs too.
_SOURCES = (".cl", ".clh", ".inc", ".def", ".hpp", ".comp", ".glsl", ".ll", ".bc", ".spv", ".ptx")


class Unfinished(BaseException):
    """This is raised when a run stops early.

    `report` covers the cases before number `start`, and `remaining` cases were still to come.
    """

    report: Report
    start: int
    remaining: int


class Interrupted(Unfinished, KeyboardInterrupt):
    """This is raised when Ctrl-C or a signal stops a run."""


class Failed(Unfinished, SoftfloatError):
    """This is raised when an error stops a run, such as a crash of the driver."""


def run(
    operation: str | Operation,
    count: int | None = None,
    *,
    device: str = "host",
    kernel: PathLike | None = None,
    function: str | Callable[..., Any] | None = None,
    flags: bool = False,
    entry: str | None = None,
    options: str | Sequence[str] = (),
    native: bool = False,
    rewrite: bool = False,
    calls: bool = False,
    profile: str = "exact",
    ftz: bool = False,
    rounding: str | None = None,
    fpu: str | None = None,
    seed: int = 0,
    start: int = 0,
    exhaustive: bool = False,
    cases: PathLike | None = None,
    accept: str = "exact",
    nan_bits: bool = False,
    show: int = 5,
    save_failures: PathLike | None = None,
    plot: PathLike | None = None,
    judge: str = "auto",
    workers: int | None = None,
    scheduler: str | None = None,
    timeout: float = 120,
    progress: Callable[[int], object] = lambda cases: None,
) -> Report:
    """Runs an operation on a device, and returns a report on how its results match the model.

    It runs softfloat's own body, unless it is given `native`, a `kernel` or a `function`. The
    default count is 65,536, which includes every planned case of the coverage model.
    """
    model = Model.of(operation, profile, ftz, rounding, fpu)
    tolerance = Tolerance(accept, ftz, nan_bits)
    tested = Implementation(device, kernel, function, flags, entry, options, native, rewrite, calls)
    selection = CaseSelection(count, seed, start, exhaustive, cases)
    execution = Execution(judge, workers, scheduler, timeout)
    stream = Stream(model.operation, seed, exhaustive)
    numbers = selection.numbers(stream)
    if flags:
        model.require_flags()
    if judge == "device" and (function is not None or cases is not None):
        raise SoftfloatError("a device judges only a kernel, on cases that it makes itself")

    own = None if function is None else user_function(function, model, options, tolerance.is_cts)
    if save_failures is not None:
        _require_savable(save_failures, kernel, cases, own.file if own else None)
    if plot is not None:
        require_plottable(plot, model, kernel, cases, save_failures)
    source, notes = (
        (None, function_notes(own, model)) if own else _read_kernel(tested, model, execution)
    )
    plots = plot is not None
    job = Job(
        device,
        source,
        native,
        model,
        stream,
        tolerance,
        own,
        flags,
        show,
        plots,
        tested.own_options,
    )
    sweep = Sweep(job, execution, progress, saves=save_failures is not None)
    code = tested.described(own.name if own else None)
    return _run_to_report(sweep, selection, numbers, code, notes, save_failures, plot)


def _run_to_report(
    sweep: Sweep,
    selection: CaseSelection,
    numbers: range,
    code: str,
    notes: list[str],
    save_failures: PathLike | None,
    plot: PathLike | None,
) -> Report:
    """Returns the sweep's report. If the sweep stops early, `Unfinished` carries the report."""
    stop = _until_stopped(sweep, numbers if selection.file is None else selection.file)
    report = sweep.tally.finish()
    report.code = code
    report.notes[:0] = notes
    if selection.file is None:
        stream = "every input" if selection.exhaustive else f"seed {selection.seed}"
        report.operands = f"{stream} from case {selection.start}"
    remaining = len(numbers) - report.cases if stop else 0
    if save_failures is not None and report.cases:
        try:
            report.notes.append(_save(sweep.tally.saved(), report.model, save_failures))
        except SoftfloatError as error:
            report.notes.append(f"The failures were not saved: {error}")
            stop = stop or Failed(str(error))
    if plot is not None and report.cases:
        try:
            report.write_plot(plot)
        except SoftfloatError as error:
            stop = stop or Failed(str(error))
    if stop:
        stop.report, stop.start, stop.remaining = report, numbers.start + report.cases, remaining
        raise stop
    report.require_a_verdict()
    return report


def _until_stopped(sweep: Sweep, cases: range | PathLike) -> Unfinished | None:
    """Runs the cases with those numbers or in that file, and returns whatever cut that short."""
    try:
        if isinstance(cases, range):
            sweep.run(cases)
        else:
            sweep.run_file(cases)
    except SoftfloatError as error:
        return Failed(str(error))
    except KeyboardInterrupt:
        return Interrupted()
    return None


def _read_kernel(
    tested: Implementation, model: Model, execution: Execution
) -> tuple[Source | None, list[str]]:
    """Returns the user's kernel, rewritten if that was asked for, and notes for the report."""
    if tested.kernel is None:
        return None, []
    kernel = Source.read_kernel(tested.kernel, tested.entry, tested.options)
    if not (tested.rewrite or tested.calls):
        return kernel, []
    address, timeout = execution.scheduler, execution.timeout
    with cluster_pool(address, timeout) if address else Pool(1, timeout) as pool:
        kernel = pool.submit(read_on, tested.device, kernel)()
    # With calls, the profile only says what to expect of the consumer's libclc.
    profile, ftz = ("exact", False) if tested.calls else (model.profile, model.rules.ftz)
    rewritten = rewrite_module(
        kernel.as_ir(), profile=profile, ftz=ftz, calls=tested.calls, name=kernel.name
    )
    return kernel.with_ir(rewritten.text), [f"Rewriting {kernel.name}: {rewritten}"]


def _require_savable(path: PathLike, *inputs: PathLike | None) -> None:
    format_for(path, None, _SAVABLE, "save failures in")
    if Path(path).suffix.lower() in _SOURCES:
        raise SoftfloatError(f"cannot save failures in {path}: that names source code")
    require_writable(path, *inputs)


def _save(failures: Cases | None, model: Model, path: PathLike) -> str:
    """Writes the failing cases, if there are any, and returns a note for the report."""
    if failures is None:
        return f"Nothing failed, so {path} was not written"
    write_cases(model, failures, path, format_for(path, None, _SAVABLE, "save failures in"))
    note = f"Saved {len(failures):,} failures, with the device's results, in {path}"
    if model.operation.lanes > 1:
        note += (
            ". Each is one lane alone, so a fault that depends on the other lanes of its vector "
            "may not show with --cases: repeat this run to see it"
        )
    return note
