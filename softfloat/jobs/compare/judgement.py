"""Explains what a device gave: which fusing matches, which sites are to blame, and what is left."""

from __future__ import annotations

import shlex
from collections.abc import Collection, Sequence
from typing import NamedTuple

from softfloat.codegen.ir.source import Source
from softfloat.codegen.rewriter import Site
from softfloat.errors import SoftfloatError
from softfloat.jobs.compare.bench import Bench
from softfloat.jobs.compare.blame import Inquiry, Verdict
from softfloat.jobs.compare.oracle import FUSED, Fusing, Oracle
from softfloat.jobs.compare.preparation import Prepared
from softfloat.jobs.compare.report import Comparison, named
from softfloat.jobs.compare.store import Snapshot
from softfloat.reports.wording import counted

MAX_GUESSED = 24  # fmuladd sites whose fusing is worked out one by one, where blame cannot run


class Trial(NamedTuple):
    """What ran on the device, and what came of it."""

    kernel: Source
    replaced: Collection[Site]
    got: Snapshot
    seconds: float


class Judgement:
    """It writes what it finds into the report."""

    def __init__(
        self, report: Comparison, prepared: Prepared, oracle: Oracle, trial: Trial
    ) -> None:
        self._report, self._notes, self._oracle = report, report.notes, oracle
        self._module, _, _, self._launch, self._gauge = prepared
        self._kernel_run, self._replaced, self._got, self._seconds = trial

    def settle(self, allowed: Sequence[Fusing], bench: Bench | None) -> Fusing:
        """Gives what the device does with fmuladd. Without a bench, no site is blamed."""
        counts = {fusing: self._count(fusing) for fusing in allowed}
        choices = sorted(counts, key=counts.__getitem__)
        self._fusing, is_known = choices[0], not counts[choices[0]]
        if not is_known and not self._report.varies:
            verdict = self._blame(bench, choices) if bench else None
            if verdict is None and len(choices) > 1:
                self._guess_fusing()
            is_known = verdict is not None or not self._count(self._fusing)
        if len(choices) > 1 and not self._report.varies:
            self._tell_fusing(is_known, either=not any(counts.values()))
        return self._fusing

    def _count(self, fusing: Fusing) -> int:
        return self._gauge.count(self._oracle.expected(fusing), self._got)

    def _blame(self, bench: Bench, choices: Sequence[Fusing]) -> Verdict | None:
        module, report, replaced = self._module, self._report, self._replaced
        inquiry = Inquiry(module, self._oracle, bench, self._launch, self._gauge, replaced)
        from_source = self._kernel_run.form == "cl" and bench.device.startswith(
            ("opencl", "vulkan")
        )
        try:
            verdict = inquiry.verdict(choices, self._got, from_source)
        except SoftfloatError as error:
            self._notes.append(
                f"No site can be blamed, since a rewritten kernel did not run: {error}"
            )
            return None
        self._fusing, report.runs, report.remainder = (
            verdict.fusing,
            inquiry.runs,
            verdict.remainder,
        )
        report.sites = sorted(verdict.sites, key=lambda s: (s.file or "", s.line, s.column))
        if verdict.sites:
            chosen = [*replaced, *verdict.sites]
            usual = inquiry.fmuladd if set(chosen) & set(module.muladds) else None
            report.rewrite_options = module.rewriter.options(chosen, usual)
            if module.kernel.options:
                report.rewrite_options.append(f"--options={shlex.join(module.kernel.options)}")
        report.instructions = {s.number: module.instruction(s) for s in report.sites if not s.file}
        if module.is_relaxed:
            self._notes.append("The build options permit the device to differ from the model")
        if verdict.seconds and self._seconds:
            report.slowdown = verdict.seconds / self._seconds
        if verdict.only_from_source:
            self._notes.append(
                "No site is to blame: the device matches when clang compiles the source, "
                "so the difference comes from its own compiler of OpenCL C. "
                "What `softfloat rewrite` writes matches"
            )
        elif verdict.remainder:
            left = counted(verdict.remainder, "mismatch", "es")
            cause = (
                "the builtins that the model does not define"
                if module.unmodelled
                else "a race or other undefined behaviour, or a fault in the device's compiler"
            )
            self._notes.append(f"Replacing every modelled site leaves {left}, from {cause}")
            if "llvmpipe" in bench.name and not module.unmodelled:
                self._notes.append("llvmpipe ends a work-item's loops after 65,535 turns in all")
        return verdict if verdict.sites or module.unmodelled or not verdict.remainder else None

    def _guess_fusing(self) -> None:
        """Tries the other choice at each site in turn. Only a whole match counts."""
        best, least = self._fusing, self._count(self._fusing)
        for site in self._module.muladds if len(self._module.muladds) <= MAX_GUESSED else ():
            changed = best._replace(exceptions=best.exceptions | {site})
            if (count := self._count(changed)) < least:
                best, least = changed, count
            if not least:
                self._fusing = best
                return

    def _tell_fusing(self, is_known: bool, either: bool) -> None:
        usual, exceptions = self._fusing.usual, self._fusing.exceptions.difference(self._replaced)
        word, other = ("fused", "unfused") if usual == FUSED else ("unfused", "fused")
        if not is_known:
            self._notes.append(f"fmuladd: neither choice matches; the nearer is {word}")
        elif either:
            self._report.fmuladd = "either"
            self._notes.append("fmuladd: fused and unfused both match, on these inputs")
        else:
            self._report.fmuladd = "mixed" if exceptions else word
            places = "; ".join(named(site) for site in sorted(exceptions))
            but = f", but {other} at {places}" if exceptions else ""
            self._notes.append(f"fmuladd: {word} on this device, which is allowed{but}")
