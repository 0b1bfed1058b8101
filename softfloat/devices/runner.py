"""Generates cases, runs a kernel on a device, and checks what it gives."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from softfloat import core
from softfloat.checker.checks import open_reader
from softfloat.checker.judge import Judge
from softfloat.checker.report import Report
from softfloat.codegen.rewriter import rewrite as rewrite_module
from softfloat.devices.base import parse_device
from softfloat.devices.job import Job
from softfloat.devices.kernel import Kernel
from softfloat.devices.sweep import sweeping
from softfloat.errors import SoftfloatError
from softfloat.files import PathLike, require_writable
from softfloat.formats import Array
from softfloat.model import Model
from softfloat.operations import Operation
from softfloat.vectors.cases import Cases, Header, Table
from softfloat.vectors.stream import Stream, batches
from softfloat.vectors.writers import format_for, write_table

MAX_SAVED = 1 << 20


@dataclass
class RunReport(Report):
    device: str = ""
    notes: list[str] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        return {"device": self.device, **super().to_dict(), "notes": self.notes}

    def __str__(self) -> str:
        return "\n".join([f"Device: {self.device}", *self.notes, super().__str__()])


class Interrupted(KeyboardInterrupt):
    """`report` covers the cases before number `start`; `remaining` were still to come."""

    def __init__(self, report: RunReport, start: int, remaining: int) -> None:
        super().__init__()
        self.report, self.start, self.remaining = report, start, remaining


def run(
    operation: str | Operation,
    count: int | None = None,
    *,
    device: str = "host",
    kernel: PathLike | None = None,
    entry: str | None = None,
    native: bool = False,
    rewrite: bool = False,
    calls: bool = False,
    profile: str = "exact",
    ftz: bool = False,
    rounding: str | None = None,
    seed: int = 0,
    start: int = 0,
    exhaustive: bool = False,
    cases: PathLike | None = None,
    accept: str = "exact",
    nan_bits: bool = False,
    show: int = 5,
    save_failures: PathLike | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    timeout: float = 120,
    progress: Callable[[int], object] = lambda cases: None,
) -> RunReport:
    """Runs softfloat's own body by default; or the device's `native` operation, or a `kernel`."""
    model = Model.of(operation, profile, ftz, rounding)
    stream = Stream(model.operation, seed, exhaustive)
    numbers = stream.span(start, count)
    _refuse_contradictions(kernel, native, rewrite or calls or entry is not None)
    if cases is not None and (count is not None or exhaustive or start or seed):
        raise SoftfloatError("the cases come from the file, so it takes no count, seed or start")
    if not 0 < timeout < 1e9 or (workers is not None and workers < 1):
        raise SoftfloatError("the timeout and the number of workers must be positive")
    parse_device(device)
    if save_failures is not None:
        require_writable(save_failures)

    judging: dict[str, Any] = {
        "accept": accept,
        "may_flush": ftz,
        "nan_bits": nan_bits,
        "show": show,
    }
    report = RunReport(**vars(Judge(model, **judging).report))
    given = None if kernel is None else Kernel.read(kernel, entry)
    if given and (rewrite or calls):
        given = _rewritten(given, model, calls, report.notes)
    job = Job(device, given, native, model, stream, judging, save_failures is not None)
    failures: list[list[Array]] = []
    try:
        with ExitStack() as stack:
            shards: Iterable[range | Cases] = batches(numbers)
            if cases is not None:
                shards = _at_least_one(open_reader(model.operation, [cases], None, stack), cases)
            for outcome in stack.enter_context(
                sweeping(job, shards, workers or core.cores(), scheduler, timeout)
            ):
                if (
                    job.keeps_failures
                    and report.mismatches < MAX_SAVED
                    and outcome.report.mismatches
                ):
                    failures.append(outcome.failures)
                report.add(outcome.report)
                report.device = f"{device}, {outcome.device_name}"
                progress(outcome.report.cases)
    except KeyboardInterrupt:
        _save(failures, report, save_failures)
        raise Interrupted(report, start + report.cases, len(numbers) - report.cases) from None
    _save(failures, report, save_failures)
    return report


def _refuse_contradictions(kernel: PathLike | None, native: bool, needs_kernel: bool) -> None:
    if kernel is not None and native:
        raise SoftfloatError("run either a kernel or the device's native operation, not both")
    if kernel is None and needs_kernel:
        raise SoftfloatError("rewrite, calls and entry apply to a kernel: name one with --kernel")


def _rewritten(kernel: Kernel, model: Model, calls: bool, notes: list[str]) -> Kernel:
    """With calls, the profile only says what to expect of the consumer's libclc."""
    profile, ftz = ("exact", False) if calls else (model.profile, model.rules.ftz)
    rewritten = rewrite_module(
        kernel.as_ir(), profile=profile, ftz=ftz, calls=calls, name=kernel.name
    )
    notes.append(f"Rewriting {kernel.name}: {rewritten}")
    return replace(kernel, form="ll", data=rewritten.text.encode(errors="surrogateescape"))


def _at_least_one(chunks: Iterable[Cases], path: PathLike) -> Iterator[Cases]:
    cases = None
    for cases in chunks:
        yield cases
    if cases is None:
        raise SoftfloatError(f"{path} has no cases")


def _save(failures: list[list[Array]], report: RunReport, path: PathLike | None) -> None:
    """With the device's results, so that `check` reports them again."""
    if path is None or not failures:
        return
    columns = [np.concatenate(parts)[:MAX_SAVED] for parts in zip(*failures, strict=True)]
    cases = Cases.of_columns(columns, report.model.operation.arity, 0)
    write_table(
        Table(Header(report.model, cases=len(cases)), lambda: [cases]), path, format_for(path, None)
    )
    report.notes.append(f"Saved {len(cases):,} failures, with the device's results, in {path}")
