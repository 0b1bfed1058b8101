"""Takes the steps of a comparison in order, for one launch after another."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import lru_cache
from tempfile import TemporaryDirectory
from typing import Any

from softfloat.codegen.ir.source import Source
from softfloat.devices.base import MODEL, Unsupported
from softfloat.devices.pool import Pool
from softfloat.errors import SoftfloatError
from softfloat.jobs.compare import kernel_checks, offline, reporting
from softfloat.jobs.compare.against import between
from softfloat.jobs.compare.examination import Observation, reproduced, run_device, run_model
from softfloat.jobs.compare.modelled import ModelledKernel
from softfloat.jobs.compare.offline import Dump, DumpReader
from softfloat.jobs.compare.open_sites import open_sites
from softfloat.jobs.compare.options import KernelInputs, Settings
from softfloat.jobs.compare.oracle import Oracle
from softfloat.jobs.compare.refusals import NoVerdict, refusing_sub_groups
from softfloat.jobs.compare.remedy import RemedySearch
from softfloat.jobs.compare.report import Comparison
from softfloat.jobs.compare.ruling import ALLOWED, IDENTICAL
from softfloat.jobs.compare.runner import DeviceView, KernelRunner
from softfloat.jobs.compare.verdict import Conclusion, Investigation
from softfloat.jobs.compare.workload import Workload, modelled_kernel
from softfloat.jobs.store import Store
from softfloat.system.files import PathLike

Origin = str | Dump  # a device to run the kernel on, or the results that one gave elsewhere
_OURS, _THEIRS = "ours", "theirs"  # two devices never share a child, even if they have one name


class Incomplete(BaseException):
    """This is raised when a comparison has a `report`, but did not do all that it was asked to."""

    report: Any


class NotSaved(Incomplete, SoftfloatError):
    """This is raised when a comparison's buffers could not be saved."""


class CutShort(Incomplete, KeyboardInterrupt):
    """This is raised when Ctrl-C or a signal stops a comparison after the kernel has run."""


class Session(AbstractContextManager["Session"]):
    """Keeps the child processes of comparisons, and the last program as each device reads it.

    Its temporary files go in `scratch`, which is the system's folder for them by default.
    """

    def __init__(
        self,
        settings: Settings,
        progress: Callable[[str], object] = lambda step: None,
        scratch: str | None = None,
    ) -> None:
        self.settings, self._progress, self._scratch = settings, progress, scratch
        self._pools = {side: Pool(1, settings.timeout) for side in (MODEL, _OURS, _THEIRS)}
        self._view = lru_cache(2)(self._read)
        self._module = lru_cache(2)(modelled_kernel)

    def __exit__(self, *_: object) -> None:
        for pool in self._pools.values():
            pool.close()

    def compare(
        self, source: Source, inputs: KernelInputs, origin: Origin, save: PathLike | None = None
    ) -> Comparison:
        """Judges one launch of a kernel."""
        settings = self.settings
        model = self._runner(MODEL, MODEL)
        ours = self._runner(origin, _OURS) if isinstance(origin, str) else origin
        theirs = self._runner(settings.against, _THEIRS) if settings.against else None
        with TemporaryDirectory(prefix="softfloat-", dir=self._scratch) as folder:

            def workload_on(device: Origin, side: str) -> Workload:
                reader = device if isinstance(device, str) else device.reader
                view, module = self.kernel(source, reader, side)
                return Workload(module, view, inputs, settings, Store(folder))

            try:
                oracle, observed = self._observe(workload_on(origin, _OURS), model, ours)
                other = workload_on(theirs.device, _THEIRS) if theirs else None
            except NoVerdict as refusal:
                device = origin if isinstance(origin, str) else origin.device
                return reporting.refused(source, device, inputs, settings.matching, str(refusal))
            failure = None if save is None else _saved(oracle, save)
            if theirs and other:
                report = self._between(oracle, observed, *self._observe(other, model, theirs))
            else:
                report = self._beside_the_model(oracle, observed)
        if failure:
            failure.report = report
            raise failure
        if save is not None:
            report.notes.append(f"Saved the inputs and the expected outputs in {save}")
        return report

    def kernel(
        self, source: Source, reader: str | DumpReader, side: str = _OURS
    ) -> tuple[DeviceView, ModelledKernel]:
        """Returns a kernel as its device reads it, and with its sites."""
        with refusing_sub_groups():
            view = self._view(replace(source, entry=None), reader, side)
            return view, self._module(source, view, self.settings)

    def _read(self, program: Source, reader: str | DumpReader, side: str) -> DeviceView:
        if isinstance(reader, str):
            return self._runner(reader, side).read(program, self.settings.rewrite.lacks)
        return reader.read(program)

    def _runner(self, device: str, side: str) -> KernelRunner:
        return KernelRunner(device, self._pools[side])

    def _observe(
        self, workload: Workload, model: KernelRunner, origin: KernelRunner | Dump
    ) -> tuple[Oracle, Observation]:
        """Runs the model, and gets the device's buffers by running it or from a dump."""
        if isinstance(origin, KernelRunner):  # the device compiles while the model is made and run
            origin.start_loading(workload.as_run)
        oracle = run_model(workload, model)
        varies = kernel_checks.variation_of_model(workload, model, oracle.kernel, oracle.expected)
        if isinstance(origin, KernelRunner):
            with workload.advising():
                observed = run_device(oracle, origin)
        else:
            observed = Observation(origin.device, origin.read(workload, oracle.expected))
            if origin.twin and not (varies or oracle.gives(observed.got)):
                observed = reproduced(oracle, observed, self._runner(origin.twin, _OURS))
        return oracle, observed._replace(varies=observed.varies or varies)

    def _beside_the_model(self, oracle: Oracle, observed: Observation) -> Comparison:
        """Judges the buffers, and then finds the open sites and a rewrite that mends the others."""
        investigation = self._investigation(oracle, observed)
        conclusion, report = investigation.conclusion, reporting.begin(oracle, observed)
        show = self.settings.show
        try:
            if not observed.varies:
                observed = _decided(investigation, observed)
            if self.settings.advises and not observed.varies:
                report.open_sites = open_sites(oracle, conclusion)
                sites = [site for site, _ in report.open_sites]
                reporting.add_pinning(report, oracle, sites, conclusion)
                if investigation.device:
                    _add_advice(report, investigation, investigation.device)
        except KeyboardInterrupt:
            interrupted = CutShort()
            interrupted.report = reporting.finish(report, oracle, observed, conclusion, show)
            raise interrupted from None
        return reporting.finish(report, oracle, observed, conclusion, show)

    def _between(
        self, oracle: Oracle, observed: Observation, their_oracle: Oracle, theirs: Observation
    ) -> Comparison:
        """Compares the buffers of two devices."""
        if their_oracle.workload.launch.digest != oracle.workload.launch.digest:
            raise SoftfloatError("the two devices read the kernel's parameters differently")
        ours = self._investigation(oracle, observed)
        others = self._investigation(their_oracle, theirs)
        if not (observed.varies or theirs.varies):
            observed, theirs = _decided(ours, observed), _decided(others, theirs)
        observed = observed._replace(varies=observed.varies or theirs.varies)
        report = reporting.begin(oracle, observed, theirs.device)
        conclusion = Conclusion(theirs.got)
        if not observed.varies:
            conclusion = between(ours, others, (observed.name, theirs.name))
            reporting.add_pinning(report, oracle, conclusion.findings, conclusion)
        return reporting.finish(report, oracle, observed, conclusion, self.settings.show)

    def _investigation(self, oracle: Oracle, observed: Observation) -> Investigation:
        device = observed.runner if self.settings.blame else None
        return Investigation(oracle, observed.got, device, self._progress)


def _add_advice(report: Comparison, investigation: Investigation, device: KernelRunner) -> None:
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


def _decided(investigation: Investigation, observed: Observation) -> Observation:
    """Reaches a conclusion. If values are left unexplained, it looks for a race once more."""
    investigation.decide()
    conclusion, workload = investigation.conclusion, investigation.oracle.workload
    if conclusion.is_accounted_for or conclusion.ruling.verdict == ALLOWED:
        return observed
    if observed.runner:
        own = observed.rerun or observed.got
        varies = kernel_checks.variation_with_groups(workload, observed.runner, own)
    else:
        varies = kernel_checks.variation_with_unknown_group(workload)
    if varies:
        conclusion.findings = []
    return observed._replace(varies=varies)


def _saved(oracle: Oracle, path: PathLike) -> NotSaved | None:
    """Saves the inputs and the expected buffers. An error is returned, so that the work goes on."""
    try:
        offline.save(oracle.workload, list(oracle.fusings(oracle.workload.module)), path)
    except SoftfloatError as error:
        return NotSaved(str(error))
    return None
