"""Decides whether a device's buffers are identical to the model's, allowed, or wrong.

A buffer's error says nothing about the device, so the operations are judged. Tracing can change
what a compiler does, so the buffers come from the kernel as given, and count as allowed only if the
model gives them once it is handed the traced results.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property

from softfloat.checker.causes import NAN_BITS
from softfloat.checker.flushing import FLUSHED
from softfloat.codegen.rewriter import Site
from softfloat.devices.base import Unsupported
from softfloat.errors import SoftfloatError
from softfloat.jobs.compare.causes import FLUSHING, fitting_cause
from softfloat.jobs.compare.envelope import Width, outside_envelope
from softfloat.jobs.compare.evidence import GradedTrace, graded
from softfloat.jobs.compare.findings import Finding
from softfloat.jobs.compare.kernel_checks import doubt_on_the_kernel
from softfloat.jobs.compare.open_choices import OpenChoices
from softfloat.jobs.compare.oracle import Oracle
from softfloat.jobs.compare.ruling import ALLOWED, CHANGED_BY_COMPILER, IDENTICAL, WRONG, Ruling
from softfloat.jobs.compare.runner import KernelRunner
from softfloat.jobs.compare.source_probe import probed_trace
from softfloat.jobs.compare.traces import KernelTrace
from softfloat.jobs.compare.trust_check import TrustCheck
from softfloat.jobs.store import Snapshot
from softfloat.reports.wording import counted
from softfloat.tolerance.sites import allowance

_TOO_MANY_FOR_CHANCE = 8  # unlike values that a fault must give, if allowed errors could too
_UNDECIDED = Ruling(None, "the comparison was cut short")
_TOO_LARGE = Ruling(None, "the launch is too large to trace whole: try a smaller range or group")


@dataclass
class Conclusion:
    """A conclusion holds what is known of a device's buffers. It is filled in step by step."""

    expected: Snapshot  # the model's buffers, with each value of the device's that is shown right
    ruling: Ruling = _UNDECIDED
    is_accounted_for: bool = False  # whether the choices and the findings give all the buffers
    findings: list[Finding] = field(default_factory=list)
    nan_sites: list[Finding] = field(default_factory=list)  # if NaNs' bits changed other values
    evidence: GradedTrace | None = None
    notes: list[str] = field(default_factory=list)


class Investigation:
    """Finds out why the buffers that were `got` differ. It needs a `device` to trace them."""

    def __init__(
        self,
        oracle: Oracle,
        got: Snapshot,
        device: KernelRunner | None,
        progress: Callable[[str], object],
    ) -> None:
        self.oracle, self.got, self.device, self.progress = oracle, got, device, progress
        self.choices, self._comparer = OpenChoices(oracle), oracle.workload.comparer
        self.conclusion = Conclusion(self.choices.with_plain_fusings(got))
        self.replayed = cache(self._replay)

    def decide(self) -> None:
        """Fills in the conclusion, by the first of these steps that gives a ruling."""
        trust = TrustCheck(self.oracle, self.device, self.progress)
        self.conclusion.ruling = (
            trust.in_whole(self.conclusion.expected, self.got)
            or self._if_choices_and_findings_suffice()
            or trust.in_part(self._adopts_account_of)
            or self._if_too_large()
            or self._if_fused_without_permission()
            or self._if_a_site_is_wrong()
            or self._if_rearranged()
            or self._if_a_cause_fits()
            or self._by_distance()
        )

    @cached_property
    def evidence(self) -> GradedTrace | None:
        """Returns what a traced run on the device shows, or None if there can be no such run."""
        if not self.device:
            return None
        self.progress("Tracing the kernel's operations on the device")
        try:
            trace = self._traced(self.device)
        except SoftfloatError as error:
            self.conclusion.notes.append(f"The kernel could not be traced on the device: {error}")
            return None
        self.progress("Judging the operations")
        self.conclusion.evidence = graded(self.oracle.tracer, trace)
        return self.conclusion.evidence

    def _traced(self, device: KernelRunner) -> KernelTrace:
        try:
            return self.oracle.tracer.of_device(device)
        except SoftfloatError as error:
            if self.oracle.workload.as_run.form != "cl":
                raise
            failure = "takes no IR" if isinstance(error, Unsupported) else "fails on the trace"
        self.conclusion.notes.append(f"The device {failure}, so its sites ran in a kernel apart")
        return probed_trace(self.oracle, device, self.got)

    def _take_choices_from_trace(self) -> None:
        if not (evidence := self.evidence):
            return
        conclusion, are_open = self.conclusion, evidence.with_status("open")
        conclusion.findings = evidence.with_status(ALLOWED, WRONG)
        nans = [finding for finding in are_open if finding.cause == NAN_BITS]
        # With no finding at all, the model's body may have guessed a rounding that the device has
        # right. The trace is graded by the reference, so its results take the place of the guess.
        if len(nans) < len(are_open) or not evidence.findings:
            conclusion.expected = self._with_traced(but_for=conclusion.findings + nans)
        if nans:
            before = conclusion.expected
            conclusion.expected = self._with_traced(but_for=conclusion.findings)
            conclusion.nan_sites = [] if self._comparer.same(before, conclusion.expected) else nans
        if evidence.with_choices & {finding.number for finding in conclusion.findings}:
            # A replay takes all of a site's results or none, so the model must make these choices.
            conclusion.expected = self.choices.with_open_results(conclusion.expected, self.got)

    def _take_choices_from_model(self) -> None:
        self.progress("Trying the choices that the language leaves open")
        conclusion, is_brief = self.conclusion, self._is_more_than_fusing_likely()
        conclusion.expected = self.choices.with_other_choices(
            conclusion.expected, self.got, is_brief
        )

    def _is_more_than_fusing_likely(self) -> bool:
        """Tells whether a long search for the device's fusings would probably be in vain."""
        tracer = self.oracle.tracer
        if self.evidence:
            return bool(self.conclusion.findings) or "reassoc" in tracer.permissions
        may_err = any(allowance(x.computation, tracer.rules) for x in tracer.sites.values())
        return may_err and not self.oracle.workload.advises

    def _with_traced(self, but_for: Sequence[Finding] = ()) -> Snapshot:
        """Returns the expected buffers, with the device's values that its traced results give."""
        if not (self.evidence and self.evidence.trace.is_complete):
            return self.conclusion.expected
        replayed = self.replayed(frozenset(finding.number for finding in but_for))
        return self._comparer.matching(self.conclusion.expected, self.got, replayed)

    def _replay(self, but_for: frozenset[int]) -> Snapshot:
        """Returns the model's buffers with the traced results, except at those sites."""
        assert self.evidence
        return self.oracle.tracer.replayed(self.evidence.trace, but_for).snapshot

    def _if_choices_and_findings_suffice(self) -> Ruling | None:
        """Takes open choices from the trace and then from the model, but only while need be."""
        for take_choices in (self._take_choices_from_trace, self._take_choices_from_model):
            if ruling := self._if_accounted_for():
                return ruling
            take_choices()
        return self._if_accounted_for()

    def _if_accounted_for(self) -> Ruling | None:
        """Gives a verdict if the open choices, with the findings if need be, give the buffers."""
        conclusion = self.conclusion
        if self._comparer.same(conclusion.expected, self.got):
            conclusion.is_accounted_for = True
            conclusion.findings = []  # they belong to the traced kernel alone
            return Ruling(IDENTICAL, "it gives the model's bits, wherever the language fixes them")
        if not (conclusion.findings and self._comparer.same(self._with_traced(), self.got)):
            return None
        if any(not x.allowed and x.operation in ("add", "sub") for x in conclusion.findings):
            return None  # the sum may be fused with a product, which a later step can say
        conclusion.is_accounted_for = True
        allowed = Ruling(ALLOWED, "it differs, but only as OpenCL's rules allow")
        return self._if_a_site_is_wrong() or allowed

    def _adopts_account_of(self, got: Snapshot) -> bool:
        """Tells whether other buffers can be accounted for, and if so takes their findings."""
        other = Investigation(self.oracle, got, self.device, self.progress)
        if not other._if_choices_and_findings_suffice():
            return False
        self.conclusion.findings = other.conclusion.findings
        return True

    def _if_a_site_is_wrong(self) -> Ruling | None:
        wrong = sum(not finding.allowed for finding in self.conclusion.findings)
        return Ruling(WRONG, f"{counted(wrong, 'site')} broke OpenCL's rules") if wrong else None

    def _if_too_large(self) -> Ruling | None:
        """Ends a traced comparison that can account for only some of the workgroups."""
        if self.oracle.tracer.can_steer or not self.conclusion.findings:
            return None
        return self._if_a_site_is_wrong() or _TOO_LARGE

    def _if_fused_without_permission(self) -> Ruling | None:
        """Gives a verdict if the device would be right, were it free to fuse across statements."""
        if not (permissive := self.oracle.fusing_everywhere()):
            return None
        other = Investigation(permissive, self.got, self.device, self.progress)
        ruling = other._if_choices_and_findings_suffice()
        if not ruling or ruling.verdict == WRONG:
            return None
        cause = f"{permissive.contractions[0].description()}, which nothing permits"
        # Errors that are allowed elsewhere may give the same few values by chance.
        is_many = self._comparer.differs_in(
            _TOO_MANY_FOR_CHANCE, self.conclusion.expected, self.got
        )
        if not (is_many or self._outside(Width.ANY)):
            return None
        self.conclusion.notes.append("To permit such fusing, give --options=-ffp-contract=fast")
        return Ruling(WRONG, cause, cause)

    def _if_a_cause_fits(self) -> Ruling | None:
        """Gives a verdict if another model gives the buffers, by judging its operations."""
        self.progress("Looking for a cause")
        conclusion, tracer, workload = self.conclusion, self.oracle.tracer, self.oracle.workload
        if self._comparer.any_nan.same(conclusion.expected, self.got):
            return Ruling(ALLOWED, "only the bits of NaNs differ, which OpenCL allows", NAN_BITS)
        if not (cause := fitting_cause(self.oracle, self.choices, self.got)):
            return None
        evidence = graded(tracer, tracer.of_other_model(cause.module, cause.fmuladd))
        conclusion.findings = evidence.with_status(ALLOWED, WRONG)
        if evidence.with_status(WRONG):
            if self._shows_in_many_values(evidence) or self._outside(Width.ANY):
                return Ruling(WRONG, cause.name, cause.name)
        elif conclusion.findings and evidence.trace.is_complete:
            flushes = FLUSHING in cause.name or any(x.cause == FLUSHED for x in conclusion.findings)
            if flushes and not workload.is_flushing_known:
                doubt = (
                    "is allowed only if the device does not report CL_FP_DENORM; then give --ftz"
                )
                return Ruling(None, f"{cause.name}, which {doubt}", cause.name)
            return Ruling(ALLOWED, f"{cause.name}, which OpenCL's rules allow here", cause.name)
        conclusion.findings = []
        return Ruling(
            None, f"{cause.name} would give these values, but so might others", cause.name
        )

    def _shows_in_many_values(self, evidence: GradedTrace) -> bool:
        """Tells whether the wrong sites of a cause change too many values for it to fit by chance.

        A function with an allowance may round in any direction, so only the other sites count.
        """
        tracer = self.oracle.tracer
        wrong = [tracer.sites[finding.number] for finding in evidence.with_status(WRONG)]
        exact = [x.site.number for x in wrong if not allowance(x.computation, tracer.rules)]
        mended = tracer.replayed(evidence.trace, but_for=exact).snapshot
        return self._comparer.differs_in(_TOO_MANY_FOR_CHANCE, mended, evidence.trace.snapshot)

    def _by_distance(self) -> Ruling:
        """Gives the verdict on buffers that nothing accounts for, or says why there is none."""
        tracer, evidence = self.oracle.tracer, self.evidence
        if not tracer.can_steer:
            return _TOO_LARGE
        if blind := self._blind_sites:
            return Ruling(None, f"{blind[0].what}, at line {blind[0].line}, cannot be judged")
        trace = evidence.trace if evidence and evidence.trace.is_complete else None

        # If the traced kernel gave these buffers too, then every result in it is known.
        is_known = trace is not None and self._comparer.same(trace.snapshot, self.got)
        if far := self._outside(Width.FLUSHING if is_known else Width.ANY):
            if doubt := doubt_on_the_kernel(self.oracle):
                return Ruling(None, doubt)
            if trace:
                reason = f"no operation accounts for the buffers, so {CHANGED_BY_COMPILER}"
                return Ruling(WRONG, reason, CHANGED_BY_COMPILER)
            return Ruling(WRONG, f"no error that OpenCL allows could give {counted(far, 'value')}")
        return Ruling(
            None, "errors or choices that OpenCL allows may give these values, or may not"
        )

    def _if_rearranged(self) -> Ruling | None:
        """Gives a verdict if fast maths, which tracing hinders, alone keeps a replay from `got`.

        The traced kernel must be right, and the one as given no further off than roundings take it.
        """
        tracer, same = self.oracle.tracer, self._comparer.same
        if not (self.evidence and tracer.permissions and tracer.can_steer):
            return None
        trace = self.evidence.trace
        was_rearranged = (
            trace.is_complete
            and not self._blind_sites
            and not same(trace.snapshot, self.got)
            and same(self.replayed(frozenset()), trace.snapshot)
            and self._outside(Width.BOUNDED, self._with_traced()) == 0
        )
        reason = "the compiler rearranged the arithmetic, as it is permitted to"
        return Ruling(ALLOWED, reason) if was_rearranged else None

    @property
    def _blind_sites(self) -> list[Site]:
        """Returns the sites that neither the model nor a trace covers."""
        tracer = self.oracle.tracer
        return [site for site in tracer.untraced if site in tracer.module.unmodelled]

    def _outside(self, width: Width, expected: Snapshot | None = None) -> int | None:
        expected = expected or self.conclusion.expected
        if width is Width.ANY:
            expected = self.choices.without_unknowable(expected, self.got)
        return outside_envelope(self.oracle, expected, self.got, width)

    @property
    def differing(self) -> int:
        """Counts the values that no open choice is known to explain."""
        return self._comparer.exact.count(self.conclusion.expected, self.got)
