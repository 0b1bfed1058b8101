"""Writes what a comparison found into its report: the verdict, the sites and the notes."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Sequence

from softfloat.codegen.ir.source import Source
from softfloat.codegen.rewriter import Site
from softfloat.devices.grid import MAX_SIZE, Grid
from softfloat.jobs.compare import moved_nans
from softfloat.jobs.compare.binding import TAMINGS, has_only_mild_values
from softfloat.jobs.compare.examination import Observation
from softfloat.jobs.compare.options import KernelInputs, Matching
from softfloat.jobs.compare.oracle import Oracle
from softfloat.jobs.compare.remedy import Remedy, Rewrite, trust_that_holds
from softfloat.jobs.compare.report import BufferReport, Comparison
from softfloat.jobs.compare.ruling import CHANGED_BY_COMPILER, IDENTICAL
from softfloat.jobs.compare.verdict import Conclusion, Investigation
from softfloat.jobs.compare.workload import Workload
from softfloat.jobs.store import Snapshot
from softfloat.reports.wording import counted, listed

_LLVMPIPE_TURNS = 65535


def begin(oracle: Oracle, observed: Observation, against: str | None = None) -> Comparison:
    """Returns a report that says what ran, and has no results yet."""
    workload, module = oracle.workload, oracle.workload.module
    return Comparison(
        module.kernel.name,
        module.entry.name,
        observed.device,
        module.label,
        *workload.launch.grid.sizes,
        offset=workload.launch.grid.start,
        is_recorded=workload.inputs.is_recorded,
        against=against,
        accept=workload.matching.accept,
        ulp=workload.matching.ulp,
        settings=workload.matching.settings() + ["against"] * bool(against),
        inputs=workload.launch.digest,
        seconds=observed.seconds,
        unmodelled=module.unmodelled,
        notes=[*_notes_on_launch(workload), *observed.notes],
    )


def refused(
    source: Source, device: str, inputs: KernelInputs, matching: Matching, refusal: str
) -> Comparison:
    """Returns the report of a kernel that can have no verdict, and so was not run."""
    sizes = Grid.of(inputs.global_size, inputs.local_size, largest=MAX_SIZE).sizes
    report = Comparison(source.name, source.entry or "", device, matching.profile, *sizes)
    report.refusal = report.reason = refusal
    return report


def finish(
    report: Comparison, oracle: Oracle, observed: Observation, conclusion: Conclusion, show: int
) -> Comparison:
    """Adds the buffers, the verdict and the sites with their witnesses."""
    workload, module = oracle.workload, oracle.workload.module
    _add_buffers(report, workload, conclusion.expected, observed.got, show)
    report.varies = observed.varies
    if not report.mismatches:
        report.moved_nans = moved_nans.count_changed(oracle, conclusion.expected, observed.got)
    report.verdict = None if report.problem else conclusion.ruling.verdict
    report.reason, report.cause = (
        report.problem or conclusion.ruling.reason,
        conclusion.ruling.cause,
    )
    report.operations = conclusion.evidence.executions if conclusion.evidence else 0

    witnessed = {finding.number for finding in conclusion.findings}
    sites = [*conclusion.findings, *(site for site in report.sites if site.number not in witnessed)]
    report.sites = sorted(sites, key=lambda site: (site.file or "", site.line, site.column))
    report.instructions = {s.number: module.instruction(s) for s in report.sites if not s.file}

    report.notes += conclusion.notes
    # Saying how a device fuses costs another compilation, which a recording's passes do without.
    is_plain = not workload.advises and workload.comparer.same(oracle.expected, observed.got)
    if not (observed.varies or report.against or is_plain):
        report.fmuladd, notes = _fusing_in_words(oracle, observed.got, conclusion)
        report.notes += notes
    is_on_llvmpipe = "llvmpipe" in observed.device and report.verdict != IDENTICAL
    if is_on_llvmpipe and conclusion.ruling.cause == CHANGED_BY_COMPILER:
        report.notes.append(
            f"llvmpipe ends a work-item's loops after {_LLVMPIPE_TURNS:,} turns in all"
        )
    if report.ok and has_only_mild_values(workload.inputs.arguments):
        report.notes.append("Everyday values miss many faults: try hard in their place too")
    return report


def add_pinning(
    report: Comparison, oracle: Oracle, sites: Sequence[Site], conclusion: Conclusion
) -> None:
    """Adds the rewrite that gives those sites the same results on every device."""
    workload = oracle.workload
    # A sum that has a body cannot be fused with a product.
    if chosen := workload.module.among(sites):
        trust = trust_that_holds(workload, conclusion.ruling.cause)
        rewrite = Rewrite(frozenset(chosen), workload.fmuladd, trust)
        report.pin_options = _rewrite_options(workload, rewrite)


def add_weighed_pinning(report: Comparison, workload: Workload, pinning: Remedy) -> None:
    """Puts the cheapest rewrite that pins the open sites, with its cost, in the other's place."""
    assert pinning.rewrite
    report.pin_options = _rewrite_options(workload, pinning.rewrite)
    report.pin_slowdown, report.pin_slowdown_in_integers = pinning.cost


def add_remedy(report: Comparison, investigation: Investigation, remedy: Remedy) -> None:
    """Adds the rewrite that makes the device match, or a note on why there is none."""
    workload = investigation.oracle.workload
    report.remainder, report.sites = remedy.remainder, list(remedy.sites)
    if remedy.rewrite:
        report.rewrite_options = _rewrite_options(workload, remedy.rewrite)
        report.slowdown, report.slowdown_in_integers = remedy.cost
    elif not remedy.remainder:
        report.notes.append(
            "The device matches when clang compiles the source, so the difference comes from its "
            "own compiler of OpenCL C. What `softfloat rewrite` writes matches"
        )
    if remedy.remainder:
        left = counted(remedy.remainder, "mismatch", "es")
        report.notes.append(f"No rewrite mends it all: {left} would be left")
    conclusion = investigation.conclusion
    if conclusion.findings and not (remedy.rewrite or conclusion.is_accounted_for):
        report.notes.append("The sites below differ when traced, but do not explain the buffers")


def _rewrite_options(workload: Workload, rewrite: Rewrite) -> list[str]:
    module, chosen = workload.module, [*workload.replaced, *rewrite.sites]
    is_whole = rewrite.trust and len(chosen) == len(module.sites)
    if workload.source.form == "cl":
        # `rewrite` reads the source anew, so a site must be named by its place, not its number.
        places = {site.selector for site in chosen}
        chosen = [site for site in module.sites if site.selector in places]
    fmuladd = rewrite.fmuladd if set(chosen) & set(module.muladds) else None
    options = module.rewriter_for(rewrite.trust).options(None if is_whole else chosen, fmuladd)
    building = list(workload.source.options)
    narrows = workload.source.form == "cl" and module.lacks and not rewrite.trust
    if narrows and module.has_wide_pointers:  # --without alone would give a size_t of 32 bits
        building.insert(0, "--target=spir64")
    if building:
        options.append(f"--options={shlex.join(building)}")
    return options


def _notes_on_launch(workload: Workload) -> Iterator[str]:
    if workload.rewrite.is_wanted:
        note = f"Rewritten first: {len(workload.replaced)} of {len(workload.module.sites)} sites"
        origins = workload.rewrite.trust.origins if workload.rewrite.trust else ()
        yield f"{note}, trusting {', '.join(origins)}" if origins else note
    if workload.module.prints:
        yield "What the kernel prints is neither shown nor compared"
    if workload.taming:
        yield f"Every result was a NaN, so the generated floats are {TAMINGS[workload.taming]}"


def _add_buffers(
    report: Comparison, workload: Workload, expected: Snapshot, got: Snapshot, show: int
) -> None:
    inputs, names, comparer = workload.launch.inputs, workload.names, workload.comparer
    for i in sorted(got):
        difference = comparer.measure(i, expected[i], got[i], show)
        changed = not inputs[i] == expected[i] == got[i]
        census = comparer.census(i, inputs[i], expected[i])
        report.buffers.append(BufferReport(i, names[i], changed, difference, census))
    report.expected, report.got = (
        list(map(workload.arrays(snapshot).get, range(len(names)))) for snapshot in (expected, got)
    )
    if absent := [names[i] for i in inputs if i not in got]:
        report.notes.append(f"Not among the results, nor written by the model: {', '.join(absent)}")
    if report.mismatches and all(got[i] == inputs[i] for i in got):
        report.notes.append("The device changed no buffer")


def _fusing_in_words(
    oracle: Oracle, got: Snapshot, conclusion: Conclusion
) -> tuple[str | None, list[str]]:
    """Returns the value of the report's `fmuladd`, and sentences for its notes."""
    workload, comparer, notes = oracle.workload, oracle.workload.comparer, []
    for form in oracle.contractions:
        as_written = min(comparer.count(x, got) for x in oracle.fusings(workload.module))
        if as_written and comparer.count(next(oracle.fusings(form.module)), got) < as_written:
            notes = [f"As the flags or the build options permit, {form.description()}"]
            break
    if not workload.fusable(workload.module):
        return None, notes

    is_fused, is_unfused = (comparer.agree(x, got) for x in oracle.fusings(workload.module))
    if is_fused and is_unfused:
        return "either", [*notes, "fmuladd: fused and unfused both match, on these inputs"]
    evidence, places = conclusion.evidence, ""
    if evidence and not (is_fused or is_unfused):
        is_fused, is_unfused = bool(evidence.fused), bool(evidence.unfused)
        lines = sorted({site.line for site in evidence.unfused})
        places = f"; it is unfused at {listed([f'line {x}' for x in lines])}" if lines else ""
    if is_fused != is_unfused and (conclusion.ruling.verdict != IDENTICAL or not evidence):
        word = "fused" if is_fused else "unfused"
        return word, [*notes, f"fmuladd: {word} on this device, which is allowed"]
    if conclusion.ruling.verdict == IDENTICAL or (is_fused and is_unfused):
        return "mixed", [*notes, f"fmuladd: not always fused alike, which is allowed{places}"]
    return None, notes
