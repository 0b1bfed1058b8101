"""Chooses the launches of a recording, and has workers judge them, a program at a time."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache
from tempfile import TemporaryDirectory
from typing import NamedTuple

from softfloat.codegen.ir.source import Source
from softfloat.core import cores
from softfloat.devices.guards import StrayWrite
from softfloat.devices.pool import Pool
from softfloat.errors import SoftfloatError
from softfloat.jobs.compare.options import KernelInputs, Settings
from softfloat.jobs.compare.recorded.arguments import RecordedArguments
from softfloat.jobs.compare.recorded.device import (
    RecordedReader,
    RecordedResults,
    described,
    twin_of,
)
from softfloat.jobs.compare.recorded.report import RecordingComparison
from softfloat.jobs.compare.report import Comparison
from softfloat.jobs.compare.session import CutShort, Incomplete, Session
from softfloat.jobs.record.entries import Launch, Program, RecordedDevice, Skipped
from softfloat.jobs.record.recording import UNKNOWN_KERNEL, Recording
from softfloat.jobs.store import Store
from softfloat.reports.wording import counted, listed
from softfloat.system.files import PathLike

_MOST_WORKERS = 8  # each has a model and a device of its own
_NO_LIMIT = 1e8  # seconds for a worker's call, in which each compiler and run has its own limit


class Selection(NamedTuple):
    """Which launches to judge. By default it is all of them."""

    kernel: str | None
    launch: int | None

    def takes(self, entry: Launch | Skipped) -> bool:
        return self.kernel in (None, entry.kernel) and self.launch in (None, entry.number)


class _Task(NamedTuple):
    """All that a worker needs to judge one launch."""

    launch: Launch
    store: Store
    source_name: str  # the path by which the user can open the program
    device: str | None  # on which to run it again, if the recorded results are not to be judged
    twin: str | None


def compare_recording(
    folder: PathLike,
    selection: Selection,
    device: str | None,
    settings: Settings,
    save: PathLike | None,
    progress: Callable[[str], object],
) -> RecordingComparison:
    """Judges the launches of a recording. One that is chosen by its number gets a full report."""
    if save is not None and selection.launch is None:
        raise SoftfloatError("--save writes the buffers of one launch: choose it with --launch")
    recording = Recording(folder)
    launches, skipped = _chosen(recording, selection)
    tasks = [_task(recording, launch, device, settings) for launch in launches]
    report = RecordingComparison(str(folder), skipped, is_detailed=selection.launch is not None)
    report.is_rewritten = settings.rewrite.is_wanted
    if report.is_detailed:
        with Session(settings, progress) as session:
            report.launches += (_judged(session, task, save) for task in tasks)
        return report
    try:
        _judge_all(tasks, replace(settings, advises=False), report.launches, progress)
    except KeyboardInterrupt:
        interrupted = CutShort()
        report.unfinished, interrupted.report = len(tasks) - len(report.launches), report
        raise interrupted from None
    finally:
        report.launches.sort(key=lambda launch: launch.launch or 0)
    return report


def _chosen(recording: Recording, selection: Selection) -> tuple[list[Launch], list[Skipped]]:
    """Returns the chosen launches that were recorded, and those that were not."""
    if not (entries := list(recording)):
        raise SoftfloatError(f"{recording.name} has no launches")
    if not (chosen := list(filter(selection.takes, entries))):
        kernels = list(dict.fromkeys(entry.kernel for entry in entries))
        if selection.kernel not in (None, *kernels):
            raise SoftfloatError(
                f"{recording.name} has no {selection.kernel}, but {listed(kernels)}"
            )
        of_kernel = f" of {selection.kernel}" if selection.kernel else ""
        raise SoftfloatError(f"{recording.name} has no launch {selection.launch}{of_kernel}")
    if selection.launch is None:  # a launch that was lost may have been of the chosen kernel
        chosen += (x for x in entries if x.kernel == UNKNOWN_KERNEL and not selection.takes(x))
    launches = [entry for entry in chosen if isinstance(entry, Launch)]
    return launches, [entry for entry in chosen if isinstance(entry, Skipped)]


def _task(recording: Recording, launch: Launch, device: str | None, settings: Settings) -> _Task:
    twin = None if device else twin_of(launch.device)
    if settings.rewrite.is_wanted and not (device := device or twin):
        raise SoftfloatError(
            f"a rewritten kernel has to run, and {described(launch.device)} is not here with the "
            "recorded driver: give --device"
        )
    name = recording.name / launch.program.path.relative_to(recording.folder)
    return _Task(launch, recording.store, str(name), device, twin if settings.blame else None)


def _judge_all(
    tasks: Iterable[_Task],
    settings: Settings,
    reports: list[Comparison],
    progress: Callable[[str], object],
) -> None:
    """Adds each launch's report as it comes. A program stays with the worker that compiled it."""
    programs = defaultdict[tuple[Program, RecordedDevice], list[_Task]](list)
    for task in sorted(tasks, key=lambda task: task.launch.kernel):
        programs[task.launch.program, task.launch.device].append(task)
    total = counted(sum(map(len, programs.values())), "launch", "es")

    def judge_in_one_worker(pool: Pool, pending: deque[_Task]) -> None:
        with pool.child() as worker:
            while pending:
                what = f"the comparison of launch {pending[0].launch.number}"
                reports.append(worker.call(what, _in_worker, pending[0], settings, scratch))
                pending.popleft()
                progress(f"Judged {len(reports):,} of {total}")

    def judge_program(pool: Pool, own: list[_Task]) -> None:
        pending = deque(own)
        while pending:
            try:
                judge_in_one_worker(pool, pending)
            except SoftfloatError as error:  # the worker is lost, and the next launch gets another
                if pool.is_closed:
                    raise
                reports.append(_unjudged(pending.popleft(), settings, error))

    width = min(cores(), _MOST_WORKERS)
    with TemporaryDirectory(prefix="softfloat-") as scratch, Pool(width, _NO_LIMIT) as pool:
        longest_first = sorted(programs.values(), key=len, reverse=True)
        for _ in pool.map(judge_program, longest_first, len(programs)):
            pass


@cache
def _session(settings: Settings, scratch: str) -> Session:
    """Returns a worker's one session, whose children end when the worker does."""
    return Session(settings, scratch=scratch)


def _in_worker(task: _Task, settings: Settings, scratch: str) -> Comparison:
    report = _judged(_session(settings, scratch), task)
    report.expected = report.got = []  # so that memory does not grow with the launches
    return report


def _judged(session: Session, task: _Task, save: PathLike | None = None) -> Comparison:
    """Returns a launch's report. What would be an error for a kernel alone gives it no verdict."""
    try:
        report = _compared(session, task, save)
    except Incomplete:
        raise
    except SoftfloatError as error:
        return _unjudged(task, session.settings, error)
    report.launch = task.launch.number
    return report


def _unjudged(task: _Task, settings: Settings, error: SoftfloatError) -> Comparison:
    launch, profile = task.launch, settings.matching.profile
    device = task.device or described(launch.device)
    sizes = launch.global_size, launch.local_size or ()
    report = Comparison(task.source_name, launch.kernel, device, profile, *sizes)
    reason = str(error)
    if isinstance(error, StrayWrite) and not launch.local_size:
        reason = f"the driver did not tell its local size, and with the model's own, {error}"
    report.refusal = report.reason = reason
    report.launch = launch.number
    return report


def _compared(session: Session, task: _Task, save: PathLike | None) -> Comparison:
    launch, program = task.launch, task.launch.program
    source = Source.read_kernel(program.path, launch.kernel, program.options)
    source, reader = replace(source, name=task.source_name), RecordedReader(launch.device, program)
    _, module = session.kernel(source, task.device or reader)
    arguments = RecordedArguments(launch.arguments, module.entry.parameters, task.store)
    sizes = launch.global_size, launch.local_size
    inputs = KernelInputs(arguments.before(), *sizes, 0, launch.offset, is_recorded=True)
    origin = task.device or RecordedResults(reader, arguments, task.twin)
    return session.compare(source, inputs, origin, save)
