"""Takes the steps of a comparison in order, from the caller's options to the report."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from tempfile import TemporaryDirectory
from typing import Any

from softfloat.codegen.ir.source import Source
from softfloat.devices.base import MODEL, Unsupported, parse_device
from softfloat.devices.pool import Pool
from softfloat.errors import SoftfloatError
from softfloat.jobs.compare import buffer_files, kernel_checks, offline, reporting
from softfloat.jobs.compare.against import between
from softfloat.jobs.compare.binding import files_in
from softfloat.jobs.compare.examination import Observation, run_device, run_model
from softfloat.jobs.compare.open_sites import open_sites
from softfloat.jobs.compare.options import KernelInputs, Matching, RewriteRequest
from softfloat.jobs.compare.oracle import Oracle
from softfloat.jobs.compare.refusals import NoVerdict, refusing_sub_groups
from softfloat.jobs.compare.remedy import RemedySearch
from softfloat.jobs.compare.report import Comparison
from softfloat.jobs.compare.ruling import ALLOWED, IDENTICAL
from softfloat.jobs.compare.runner import DeviceView, KernelRunner
from softfloat.jobs.compare.store import Store
from softfloat.jobs.compare.verdict import Conclusion, Investigation
from softfloat.jobs.compare.workload import Workload
from softfloat.jobs.trust import Trusted, trust_in
from softfloat.system.files import PathLike
from softfloat.system.signals import unwinding_first


class Incomplete(BaseException):
    """This is raised when a comparison has a `report`, but did not do all that it was asked to."""

    report: Comparison


class NotSaved(Incomplete, SoftfloatError):
    """This is raised when a comparison's buffers could not be saved."""


class CutShort(Incomplete, KeyboardInterrupt):
    """This is raised when Ctrl-C or a signal stops a comparison after the kernel has run."""


def compare(
    kernel: PathLike,
    arguments: Sequence[Any],
    global_size: int | Sequence[int],
    local_size: int | Sequence[int] | None = None,
    *,
    offset: int | Sequence[int] | None = None,
    entry: str | None = None,
    options: str | Sequence[str] = (),
    device: str = "host",
    against: str | None = None,
    accept: str = "exact",
    rewrite: bool = False,
    all_ops: bool = False,
    trust: Trusted | Iterable[Trusted] = (),
    without: str | Iterable[str] = (),
    only: str | None = None,
    fmuladd: str | None = None,
    profile: str = "exact",
    ftz: bool = False,
    ulp: float = 0,
    nan_bits: bool = False,
    blame: bool = True,
    results: buffer_files.Results | None = None,
    save: PathLike | None = None,
    seed: int = 0,
    show: int = 5,
    timeout: float = 120,
    progress: Callable[[str], object] = lambda step: None,
) -> Comparison:
    """Runs a kernel on a device, and says whether its buffers are identical, allowed or wrong.

    `arguments` are arrays, `Local` sizes and scalars, or the command's words for them. `progress`
    is called with a description of each step that may be slow.
    """
    _require_in_range(ulp, show, seed, timeout)
    _require_one_origin(device, against, results)
    inputs = KernelInputs(arguments, global_size, local_size, seed, offset)
    matching = Matching(profile, ftz, nan_bits, fmuladd, ulp, accept)
    request = RewriteRequest.of(rewrite, all_ops, only, trust_in(trust), without)
    source = Source.read_kernel(kernel, entry, options)
    if save is not None:
        buffer_files.require_savable(save, [kernel, *files_in(arguments, results)])

    with unwinding_first(), TemporaryDirectory(prefix="softfloat-") as folder, ExitStack() as pools:

        def start(name: str, role: str = "") -> KernelRunner:
            return KernelRunner(name, pools.enter_context(Pool(1, timeout)), role)

        def workload_for(runner: KernelRunner | None) -> Workload:
            with refusing_sub_groups():
                view = runner.read(source, request.lacks) if runner else DeviceView(source, None)
                return Workload(source, view, inputs, matching, request, Store(folder))

        model = start(MODEL)
        runner = start(device) if results is None else None
        other = start(against) if against else None
        job = _Job(model, blame, show, progress)
        try:
            oracle, observed = job.observe(workload_for(runner), runner, results)
        except NoVerdict as refusal:
            return reporting.refused(source, device, inputs, matching, str(refusal))
        failure = None if save is None else _saved(oracle, save)
        if other:
            report = job.against(oracle, observed, runner, other, workload_for(other))
        else:
            report = job.beside_the_model(oracle, observed, runner)
    if failure:
        failure.report = report
        raise failure
    if save is not None:
        report.notes.append(f"Saved the inputs and the expected outputs in {save}")
    return report


@dataclass
class _Job:
    """Holds what the steps of one comparison share."""

    model: KernelRunner
    blame: bool
    show: int
    progress: Callable[[str], object]

    def observe(
        self, workload: Workload, runner: KernelRunner | None, results: buffer_files.Results | None
    ) -> tuple[Oracle, Observation]:
        """Runs the model, and gets the device's buffers by running it or from `results`."""
        if runner:  # the device compiles while the model is made and run
            runner.start_loading(workload.as_run)
        oracle = run_model(workload, self.model)
        varies = kernel_checks.variation_of_model(
            workload, self.model, oracle.kernel, oracle.expected
        )
        if runner:
            with workload.advising():
                observed = run_device(oracle, runner)
        else:
            got = offline.read(workload, oracle.expected, {} if results is None else results)
            observed = Observation("none; the results were dumped elsewhere", got)
        return oracle, observed._replace(varies=observed.varies or varies)

    def beside_the_model(
        self, oracle: Oracle, observed: Observation, runner: KernelRunner | None
    ) -> Comparison:
        """Judges the buffers, and then finds the open sites and a rewrite that mends the others."""
        investigation = self._investigation(oracle, observed, runner)
        conclusion, report = investigation.conclusion, reporting.begin(oracle, observed)
        try:
            if not observed.varies:
                observed = _decided(investigation, observed, runner)
            if not observed.varies:
                report.open_sites = open_sites(oracle, conclusion)
                sites = [site for site, _ in report.open_sites]
                reporting.add_pinning(report, oracle, sites, conclusion)
                if investigation.device:
                    self._add_advice(report, investigation, investigation.device)
        except KeyboardInterrupt:
            interrupted = CutShort()
            interrupted.report = reporting.finish(report, oracle, observed, conclusion, self.show)
            raise interrupted from None
        return reporting.finish(report, oracle, observed, conclusion, self.show)

    def against(
        self,
        oracle: Oracle,
        observed: Observation,
        runner: KernelRunner | None,
        other: KernelRunner,
        workload: Workload,
    ) -> Comparison:
        """Runs the kernel on the `other` device too, and compares the two."""
        assert runner
        their_oracle, theirs = self.observe(workload, other, None)
        if workload.launch.digest != oracle.workload.launch.digest:
            raise SoftfloatError("the two devices read the kernel's parameters differently")
        ours = self._investigation(oracle, observed, runner)
        others = self._investigation(their_oracle, theirs, other)
        if not (observed.varies or theirs.varies):
            observed, theirs = _decided(ours, observed, runner), _decided(others, theirs, other)
        observed = observed._replace(varies=observed.varies or theirs.varies)
        report, conclusion = (
            reporting.begin(oracle, observed, theirs.device),
            Conclusion(theirs.got),
        )
        if not observed.varies:
            conclusion = between(ours, others, (runner.device, other.device))
            reporting.add_pinning(report, oracle, conclusion.findings, conclusion)
        return reporting.finish(report, oracle, observed, conclusion, self.show)

    def _investigation(
        self, oracle: Oracle, observed: Observation, runner: KernelRunner | None
    ) -> Investigation:
        return Investigation(oracle, observed.got, runner if self.blame else None, self.progress)

    def _add_advice(
        self, report: Comparison, investigation: Investigation, device: KernelRunner
    ) -> None:
        """Adds the rewrite that mends a device, or else the cheapest that pins the open sites."""
        search, workload = RemedySearch(investigation, device), investigation.oracle.workload
        differs = investigation.conclusion.ruling.verdict != IDENTICAL
        sites = workload.module.among([site for site, _ in report.open_sites])
        try:
            if differs:
                reporting.add_remedy(report, investigation, search.run())
            elif sites and (pinning := search.pinning(sites, report.seconds or 0)):
                reporting.add_weighed_pinning(report, workload, pinning)
        except Unsupported:
            pass  # the device takes no IR, so no rewrite can be tried
        except SoftfloatError as error:
            lack = "No rewrite is offered, since one" if differs else "The rewrite that pins it"
            report.notes.append(f"{lack} did not run: {error}")
        report.runs = device.runs if differs else 0


def _decided(
    investigation: Investigation, observed: Observation, runner: KernelRunner | None
) -> Observation:
    """Reaches a conclusion. If values are left unexplained, it looks for a race once more."""
    investigation.decide()
    conclusion = investigation.conclusion
    if runner is None or conclusion.is_accounted_for or conclusion.ruling.verdict == ALLOWED:
        return observed
    workload = investigation.oracle.workload
    varies = kernel_checks.variation_with_groups(workload, runner, observed.got)
    if varies:
        conclusion.findings = []
    return observed._replace(varies=varies)


def _require_in_range(ulp: float, show: int, seed: int, timeout: float) -> None:
    if not (0 <= ulp < math.inf and min(show, seed) >= 0 and 0 < timeout < 1e9):
        raise SoftfloatError("ulp, show and seed cannot be negative, nor the timeout zero")


def _require_one_origin(
    device: str, against: str | None, results: buffer_files.Results | None
) -> None:
    for name in (device, "host" if against is None else against):
        parse_device(name)
    if results is not None and (device != "host" or against):
        raise SoftfloatError("the results come from a file, so no device is run: drop one of them")


def _saved(oracle: Oracle, path: PathLike) -> NotSaved | None:
    """Saves the inputs and the expected buffers. An error is returned, so that the work goes on."""
    try:
        offline.save(oracle.workload, oracle.fusings(oracle.workload.module), path)
    except SoftfloatError as error:
        return NotSaved(str(error))
    return None
