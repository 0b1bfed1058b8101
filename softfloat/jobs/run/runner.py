"""Generates cases, runs a kernel on a device, and checks what it gives."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from softfloat.checker.report import Report
from softfloat.codegen.ir.source import Source
from softfloat.codegen.rewriter import rewrite as rewrite_module
from softfloat.devices.base import parse_device
from softfloat.errors import SoftfloatError
from softfloat.jobs.run.functions.base import rounding_notes, user_function
from softfloat.jobs.run.job import Job
from softfloat.jobs.run.sweep import JUDGES, Sweep
from softfloat.model.models import Model
from softfloat.model.operations import Operation
from softfloat.system.files import PathLike, require_writable
from softfloat.tolerance.grading import Tolerance
from softfloat.vectors.cases import Cases
from softfloat.vectors.files.kinds import format_for
from softfloat.vectors.files.writers import write_cases
from softfloat.vectors.stream import Stream

_SAVABLE = ("hex", "npz")  # one file, that check reads
# A kernel may include any of these, and so they are inputs too.
_SOURCES = (".cl", ".clh", ".inc", ".def", ".hpp", ".comp", ".glsl", ".ll", ".bc", ".spv", ".ptx")


class Unfinished(BaseException):
    """`report` covers the cases before number `start`; `remaining` were still to come."""

    report: Report
    start: int
    remaining: int


class Interrupted(Unfinished, KeyboardInterrupt):
    pass


class Failed(Unfinished, SoftfloatError):
    pass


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
    judge: str = "auto",
    workers: int | None = None,
    scheduler: str | None = None,
    timeout: float = 120,
    progress: Callable[[int], object] = lambda cases: None,
) -> Report:
    """Runs softfloat's own body by default; or the `native` one, a `kernel` or a `function`."""
    model = Model.of(operation, profile, ftz, rounding, fpu)
    stream = Stream(model.operation, seed, exhaustive)
    numbers = stream.span(start, count)
    if function is None:
        _refuse_contradictions(kernel, native, bool(rewrite or calls or options or entry))
    elif kernel or native or rewrite or calls or entry or parse_device(device)[0] != "host":
        raise SoftfloatError("a function runs as it is on this processor, in place of any kernel")
    if flags:
        model.require_flags()
        if function is None:
            raise SoftfloatError("flags are read from this processor, so they need a function")
    own = None if function is None else user_function(function, model, options)
    if cases is not None and (count is not None or exhaustive or start or seed):
        raise SoftfloatError("the cases come from the file, so it takes no count, seed or start")
    if judge not in JUDGES:
        raise SoftfloatError(f"unknown judge {judge!r}: choose from {', '.join(JUDGES)}")
    if judge == "device" and (own or cases is not None):
        raise SoftfloatError("a device judges only a kernel, on cases that it makes itself")
    if not 0 < timeout < 1e9 or (workers is not None and workers < 1):
        raise SoftfloatError("the timeout and the number of workers must be positive")
    if parse_device(device)[0] in ("host", "cuda") and calls:
        raise SoftfloatError(f"{device} links no libclc for calls to reach: use --rewrite")
    if save_failures is not None:
        format_for(save_failures, None, _SAVABLE, "save failures in")
        if Path(save_failures).suffix.lower() in _SOURCES:
            raise SoftfloatError(f"cannot save failures in {save_failures}: that names source code")
        require_writable(save_failures, kernel, cases, own.file if own else None)

    tolerance = Tolerance(accept, ftz, nan_bits)
    notes = rounding_notes(model) if own else []
    given = None if kernel is None else Source.read_kernel(kernel, entry, options)
    if given and (rewrite or calls):
        given = _rewritten(given, model, calls, notes)
    job = Job(device, given, native, model, stream, tolerance, own, flags, show)
    sweep = Sweep(job, judge, workers, scheduler, timeout, progress, save_failures is not None)
    stop: Unfinished | None = None
    try:
        if cases is None:
            sweep.run(numbers)
        else:
            sweep.run_file(cases)
    except (KeyboardInterrupt, SoftfloatError) as cause:
        stop = Failed(str(cause)) if isinstance(cause, SoftfloatError) else Interrupted()
    sweep.tally.finish()
    report = sweep.tally.report
    report.notes[:0] = notes
    if cases is None:
        report.operands = f"{'every input' if exhaustive else f'seed {seed}'} from case {start}"
    remaining = len(numbers) - report.cases if stop else 0
    if save_failures is not None and report.cases:
        try:
            report.notes.append(_save(sweep.tally.saved(), report.model, save_failures))
        except SoftfloatError as error:
            report.notes.append(f"The failures were not saved: {error}")
            stop = stop or Failed(str(error))
    if stop:
        stop.report, stop.start, stop.remaining = report, numbers.start + report.cases, remaining
        raise stop
    report.require_a_verdict()
    return report


def _refuse_contradictions(kernel: PathLike | None, native: bool, needs_kernel: bool) -> None:
    if kernel is not None and native:
        raise SoftfloatError("run either a kernel or the device's native operation, not both")
    if kernel is None and needs_kernel:
        raise SoftfloatError(
            "rewrite, calls, entry and options apply to a kernel: name one with --kernel"
        )


def _rewritten(kernel: Source, model: Model, calls: bool, notes: list[str]) -> Source:
    """With calls, the profile only says what to expect of the consumer's libclc."""
    profile, ftz = ("exact", False) if calls else (model.profile, model.rules.ftz)
    rewritten = rewrite_module(
        kernel.as_ir(), profile=profile, ftz=ftz, calls=calls, name=kernel.name
    )
    notes.append(f"Rewriting {kernel.name}: {rewritten}")
    return kernel.with_ir(rewritten.text)


def _save(failures: Cases | None, model: Model, path: PathLike) -> str:
    if failures is None:
        return f"Nothing failed, so {path} was not written"
    write_cases(model, failures, path, format_for(path, None, _SAVABLE, "save failures in"))
    return f"Saved {len(failures):,} failures, with the device's results, in {path}"
