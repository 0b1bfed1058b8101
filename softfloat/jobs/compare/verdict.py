"""Decides whether a device's buffers are identical to the model's, allowed, or wrong.

A buffer's error says nothing about the device, so the operations are judged. Tracing can change
what a compiler does, so the buffers come from the kernel as given, and count as allowed only if the
model gives them once it is handed the traced results.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from softfloat.checker.causes import NAN_BITS
from softfloat.devices.base import Unsupported
from softfloat.errors import SoftfloatError
from softfloat.jobs.compare.causes import FLUSHING, Cause, fitting_cause, fitting_contraction
from softfloat.jobs.compare.envelope import outside_envelope
from softfloat.jobs.compare.evidence import Evidence, graded
from softfloat.jobs.compare.findings import Finding
from softfloat.jobs.compare.open_choices import OpenChoices
from softfloat.jobs.compare.oracle import Oracle
from softfloat.jobs.compare.runner import KernelRunner
from softfloat.jobs.compare.source_probe import probed_trace
from softfloat.jobs.compare.store import Snapshot
from softfloat.jobs.compare.traces import Trace
from softfloat.reports.checks import VERDICTS
from softfloat.reports.wording import counted
from softfloat.tolerance.computations import REARRANGING

IDENTICAL, ALLOWED, WRONG = VERDICTS
CHANGED_BY_COMPILER = "the device's compiler changed what the kernel computes"
_TOO_MANY_FOR_CHANCE = 8  # values that a cause must account for, if allowed errors could too


@dataclass
class Judgement:
    """What is known of a device's buffers. It is filled in as the work goes on."""

    expected: Snapshot  # the model's buffers, with the device's choices where those are open
    verdict: str | None = None
    reason: str = "the comparison was cut short"  # for the verdict, or for the lack of one
    cause: str | None = None  # if one cause accounts for all the buffers
    findings: list[Finding] = field(default_factory=list)
    evidence: Evidence | None = None
    notes: list[str] = field(default_factory=list)
    nan_sites: list[Finding] = field(default_factory=list)  # if NaNs' bits changed other values


class Judge:
    """Judges the buffers that were `got`. Without a `device`, nothing can be run again there."""

    def __init__(
        self,
        oracle: Oracle,
        got: Snapshot,
        device: KernelRunner | None,
        progress: Callable[[str], object],
    ) -> None:
        self.oracle, self.got, self.device, self.progress = oracle, got, device, progress
        self.choices, self._comparer = OpenChoices(oracle), oracle.workload.comparer
        self.judgement = Judgement(self.choices.with_plain_fusings(got))

    def decide(self) -> None:
        """Fills in the judgement, by the first of these steps that can reach a verdict."""
        steps = (
            self._by_buffers,
            self._by_trace,
            self._by_model,
            self._by_cause,
            self._by_distance,
        )
        self.judgement.verdict, self.judgement.reason = next(filter(None, (x() for x in steps)))

    @property
    def is_within_ulp(self) -> bool:
        """Tells whether every value is within the user's own allowance, if there is one."""
        return self._comparer.agree(self.judgement.expected, self.got)

    @cached_property
    def evidence(self) -> Evidence | None:
        """Returns what a traced run on the device shows, or None if there can be no such run."""
        if not self.device:
            return None
        self.progress("Tracing the kernel's operations on the device")
        tracer = self.oracle.tracer
        try:
            trace = self._traced(self.device)
        except SoftfloatError as error:
            self.judgement.notes.append(f"The kernel could not be traced on the device: {error}")
            return None
        self.progress("Judging the operations")
        self.judgement.evidence = graded(tracer, trace)
        return self.judgement.evidence

    def _traced(self, device: KernelRunner) -> Trace:
        try:
            return self.oracle.tracer.of_device(device)
        except Unsupported:
            if self.oracle.workload.as_run.form != "cl":
                raise
        self.judgement.notes.append(
            "The device takes no IR, so its sites ran in a kernel of their own"
        )
        return probed_trace(self.oracle, device)

    def _by_buffers(self) -> tuple[str, str] | None:
        """Gives a verdict if the buffers match, with the open choices that are known so far."""
        if self._comparer.same(self.judgement.expected, self.got):
            self.judgement.findings = []
            return IDENTICAL, "the device gives the model's bits, wherever the language fixes them"
        if self.is_within_ulp:
            ulp = self.oracle.workload.matching.ulp
            return ALLOWED, f"every value is within the {ulp:g} ULP that were asked for"
        return None

    def _by_trace(self) -> tuple[str, str] | None:
        """Gives a verdict if the device's traced results account for its buffers."""
        if not (evidence := self.evidence):
            return None
        judgement, are_open = self.judgement, evidence.with_status("open")
        judgement.findings = evidence.with_status(ALLOWED, WRONG)
        nans = [finding for finding in are_open if finding.cause == NAN_BITS]
        if len(nans) < len(are_open):
            judgement.expected = self._with_traced(evidence, but_for=judgement.findings + nans)
        if nans:
            before = judgement.expected
            judgement.expected = self._with_traced(evidence, but_for=judgement.findings)
            judgement.nan_sites = [] if self._comparer.same(before, judgement.expected) else nans
        return self._by_buffers() or self._by_replay()

    def _by_replay(self) -> tuple[str, str] | None:
        """Gives the findings' verdict, if the model gives the buffers from the traced results."""
        if not (self.evidence and self.judgement.findings):
            return None
        if not self._comparer.same(self._with_traced(self.evidence), self.got):
            return None
        return self._by_wrong_sites() or (ALLOWED, "it differs, but only as OpenCL's rules allow")

    def _by_wrong_sites(self) -> tuple[str, str] | None:
        """Gives a verdict if an operation broke the rules, whatever else the device did."""
        wrong = [finding for finding in self.judgement.findings if not finding.allowed]
        if any(finding.operation in ("add", "sub") for finding in wrong):
            self._is_contracted()
        return (WRONG, f"{counted(len(wrong), 'site')} broke OpenCL's rules") if wrong else None

    def _with_traced(self, evidence: Evidence, but_for: Sequence[Finding] = ()) -> Snapshot:
        """Returns the expected buffers, with the device's values that its traced results give."""
        if not evidence.trace.is_complete:
            return self.judgement.expected
        replayed = self.oracle.tracer.replayed(evidence.trace, [x.number for x in but_for])
        return self._comparer.matching(self.judgement.expected, self.got, replayed.snapshot)

    def _by_model(self) -> tuple[str, str] | None:
        """Gives a verdict if other open choices than the trace's, if any, account for the rest."""
        self.progress("Trying the choices that the language leaves open")
        self.judgement.expected = self.choices.with_other_choices(self.judgement.expected, self.got)
        return self._by_buffers() or self._by_replay() or self._by_wrong_sites()

    def _by_cause(self) -> tuple[str | None, str] | None:
        """Gives a verdict if another model gives the buffers, by judging its operations."""
        self.progress("Looking for a cause")
        if cause := self._is_contracted():
            return WRONG, cause.name
        if not (cause := fitting_cause(self.oracle, self.choices, self.got)):
            return None
        tracer, judgement = self.oracle.tracer, self.judgement
        evidence = graded(tracer, tracer.of_other_model(cause.module, cause.fmuladd))
        judgement.cause, judgement.findings = cause.name, evidence.with_status(ALLOWED, WRONG)
        if not (judgement.findings and evidence.trace.is_complete):
            return (WRONG, cause.name) if evidence.with_status(WRONG) else None
        if not evidence.with_status(WRONG):
            return self._unless_flushing_is_unknown(cause)
        # Errors that are allowed elsewhere may give the same few values by chance.
        return (WRONG, cause.name) if self._differing >= _TOO_MANY_FOR_CHANCE else None

    def _unless_flushing_is_unknown(self, cause: Cause) -> tuple[str | None, str]:
        workload = self.oracle.workload
        is_known = workload.has_device or "-cl-denorms-are-zero" in workload.rules.options
        if FLUSHING in cause.name and not is_known:
            return None, (
                f"{cause.name}, which is allowed only if the device does not report CL_FP_DENORM. "
                "In that case give --ftz"
            )
        return ALLOWED, f"{cause.name}, which OpenCL's rules allow here"

    def _is_contracted(self) -> Cause | None:
        """Returns the cause, and notes it, if the device fuses sums that it must not."""
        if cause := fitting_contraction(self.oracle, self.judgement.expected, self.got):
            self.judgement.cause = cause.name
        return cause

    def _by_distance(self) -> tuple[str | None, str]:
        """Gives the verdict on buffers that nothing accounts for, or says why there is none."""
        tracer, evidence = self.oracle.tracer, self.evidence
        if not tracer.of_model.is_complete:
            return None, "the launch is too large to trace whole: try a smaller range"
        if blind := [site for site in tracer.untraced if site in tracer.module.unmodelled]:
            return (
                None,
                f"the results of {blind[0].what}, at line {blind[0].line}, cannot be judged",
            )
        is_traced = evidence is not None and evidence.trace.is_complete
        is_the_same_run = evidence is not None and self._comparer.same(
            evidence.trace.snapshot, self.got
        )
        is_exact = is_traced and is_the_same_run and not self._may_rearrange
        if far := outside_envelope(self.oracle, self.judgement.expected, self.got, is_exact):
            if is_traced:
                self.judgement.cause = CHANGED_BY_COMPILER
                return WRONG, f"no operation accounts for the buffers, so {CHANGED_BY_COMPILER}"
            return WRONG, f"no error that OpenCL allows could give {counted(far, 'value')}"
        if is_traced and self._may_rearrange:
            return ALLOWED, "the compiler rearranged the arithmetic, as it is permitted to"
        return None, "errors that OpenCL allows could give these values, but none was seen to"

    @property
    def _may_rearrange(self) -> bool:
        rules, sites = self.oracle.workload.rules, self.oracle.tracer.sites.values()
        return any(site.computation.permissions(rules) & REARRANGING for site in sites)

    @property
    def _differing(self) -> int:
        return self._comparer.count(self.judgement.expected, self.got)
