"""Writes what a comparison found into its report: the mismatches, the blame and the notes."""

from __future__ import annotations

import shlex
from collections.abc import Iterator

from softfloat.jobs.compare.binding import has_only_mild_values
from softfloat.jobs.compare.blame import Blame
from softfloat.jobs.compare.diagnosis import Diagnosis, Observation
from softfloat.jobs.compare.oracle import FUSED
from softfloat.jobs.compare.report import BufferReport, Comparison, named
from softfloat.jobs.compare.store import Snapshot
from softfloat.jobs.compare.workload import Workload
from softfloat.reports.wording import counted


def make_report(
    workload: Workload,
    model: str,
    expected: Snapshot,
    observed: Observation,
    diagnosis: Diagnosis,
    show: int,
) -> Comparison:
    """Returns the report. `model` says where the model ran, and `expected` is what it gave."""
    module = workload.module
    report = Comparison(
        module.kernel.name,
        module.entry.name,
        observed.device,
        f"{module.label}, on {model}",
        ulp=workload.matching.ulp,
        settings=workload.matching.settings(),
        inputs=workload.launch.digest,
        varies=observed.varies,
        unmodelled=module.unmodelled,
        notes=list(_notes_on_launch(workload)),
    )
    if diagnosis.blame_error is not None:
        report.notes.append(
            f"No site can be blamed, since a rewritten kernel did not run: {diagnosis.blame_error}"
        )
    if diagnosis.blame:
        _add_blame(report, workload, diagnosis.blame, observed.seconds)
        report.notes += _notes_on_blame(workload, diagnosis.blame, observed.device)
    if len(workload.fusings) > 1 and not observed.varies:
        report.fmuladd, note = _fusing_in_words(workload, diagnosis)
        report.notes.append(f"fmuladd: {note}")
    _add_buffers(report, workload, expected, observed.got, show)
    if report.ok and has_only_mild_values(workload.inputs.arguments):
        report.notes.append("Everyday values miss many faults: try hard in their place too")
    return report


def _notes_on_launch(workload: Workload) -> Iterator[str]:
    if workload.rewrite.is_wanted:
        yield f"Rewritten first: {len(workload.replaced)} of {len(workload.module.sites)} sites"
    if workload.inputs.local_size is None and workload.module.knows_its_group:
        yield f"The local size is {','.join(map(str, workload.launch.grid.sizes[1]))}"


def _add_buffers(
    report: Comparison, workload: Workload, expected: Snapshot, got: Snapshot, show: int
) -> None:
    """Counts each buffer's mismatches, which decide the verdict."""
    inputs, names = workload.launch.inputs, workload.names
    for i in sorted(got):
        difference = workload.comparer.measure(i, expected[i], got[i], show)
        changed = not inputs[i] == expected[i] == got[i]
        report.buffers.append(BufferReport(i, names[i], changed, difference))
    report.expected, report.got = (
        list(map(workload.arrays(snapshot).get, range(len(names)))) for snapshot in (expected, got)
    )
    if absent := [names[i] for i in inputs if i not in got]:
        report.notes.append(f"Not among the results, nor written by the model: {', '.join(absent)}")
    if report.mismatches and all(got[i] == inputs[i] for i in got):
        report.notes.append("The device changed no buffer")


def _add_blame(report: Comparison, workload: Workload, blame: Blame, seconds: float) -> None:
    """Adds the sites, and the rewrite that replaces them. `seconds` is the time without it."""
    module = workload.module
    report.runs, report.remainder = blame.runs, blame.remainder
    report.sites = sorted(blame.sites, key=lambda s: (s.file or "", s.line, s.column))
    report.instructions = {s.number: module.instruction(s) for s in report.sites if not s.file}
    if blame.sites:
        chosen = [*workload.replaced, *blame.sites]
        fmuladd = blame.fmuladd if set(chosen) & set(module.muladds) else None
        report.rewrite_options = module.rewriter.options(chosen, fmuladd)
        if module.kernel.options:
            report.rewrite_options.append(f"--options={shlex.join(module.kernel.options)}")
    if blame.seconds and seconds:
        report.slowdown = blame.seconds / seconds


def _notes_on_blame(workload: Workload, blame: Blame, device: str) -> Iterator[str]:
    module = workload.module
    if module.is_relaxed:
        yield "The build options permit the device to differ from the model"
    if blame.only_from_source:
        yield (
            "No site is to blame: the device matches when clang compiles the source, "
            "so the difference comes from its own compiler of OpenCL C. "
            "What `softfloat rewrite` writes matches"
        )
    elif blame.remainder:
        left = counted(blame.remainder, "mismatch", "es")
        cause = (
            "the builtins that the model does not define"
            if module.unmodelled
            else "a race or other undefined behaviour, or a fault in the device's compiler"
        )
        yield f"Replacing every modelled site leaves {left}, from {cause}"
        if "llvmpipe" in device and not module.unmodelled:
            yield "llvmpipe ends a work-item's loops after 65,535 turns in all"


def _fusing_in_words(workload: Workload, diagnosis: Diagnosis) -> tuple[str | None, str]:
    """Returns the value of the report's `fmuladd`, and a sentence for its notes."""
    usual, exceptions = diagnosis.fusing
    word, other = ("fused", "unfused") if usual == FUSED else ("unfused", "fused")
    if not diagnosis.is_certain:
        return None, f"neither choice matches; the nearer is {word}"
    if diagnosis.every_fusing_matches:
        return "either", "fused and unfused both match, on these inputs"
    note = f"{word} on this device, which is allowed"
    if places := "; ".join(map(named, sorted(exceptions.difference(workload.replaced)))):
        return "mixed", f"{note}, but {other} at {places}"
    return word, note
