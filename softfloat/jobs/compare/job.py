"""Takes the steps of a comparison in order, from the caller's options to the report."""

from __future__ import annotations

import math
from collections.abc import Sequence
from tempfile import TemporaryDirectory
from typing import Any

from softfloat.codegen.ir.source import Source
from softfloat.devices.base import parse_device
from softfloat.devices.pool import Pool
from softfloat.errors import SoftfloatError
from softfloat.jobs.compare import buffer_files, kernel_checks, offline
from softfloat.jobs.compare.binding import files_in
from softfloat.jobs.compare.diagnosis import Observation, diagnose
from softfloat.jobs.compare.options import KernelInputs, Matching, RewriteRequest
from softfloat.jobs.compare.oracle import Oracle
from softfloat.jobs.compare.report import Comparison
from softfloat.jobs.compare.reporting import make_report
from softfloat.jobs.compare.runner import KernelRunner
from softfloat.jobs.compare.store import Snapshot, Store
from softfloat.jobs.compare.workload import Workload
from softfloat.system.files import PathLike
from softfloat.system.signals import unwinding_first


class NotSaved(SoftfloatError):
    """The error for a comparison that finished, but whose buffers could not be saved."""

    def __init__(self, message: str, report: Comparison) -> None:
        super().__init__(message)
        self.report = report


def compare(
    kernel: PathLike,
    arguments: Sequence[Any],
    global_size: int | Sequence[int],
    local_size: int | Sequence[int] | None = None,
    *,
    entry: str | None = None,
    options: str | Sequence[str] = (),
    device: str = "host",
    rewrite: bool = False,
    all_ops: bool = False,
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
) -> Comparison:
    """Runs a kernel on a device, and compares each buffer with what the model says it must hold.

    `arguments` are arrays, `Local` sizes and scalars, or the command's words for them.
    """
    _require_in_range(ulp, show, seed, timeout)
    _require_one_origin(device, results)
    inputs = KernelInputs(arguments, global_size, local_size, seed)
    matching = Matching(profile, ftz, nan_bits, fmuladd, ulp)
    request = RewriteRequest(rewrite or all_ops, all_ops, only)
    source = Source.read_kernel(kernel, entry, options)
    if save is not None:
        buffer_files.require_savable(save, [kernel, *files_in(arguments, results)])

    with (
        unwinding_first(),
        TemporaryDirectory(prefix="softfloat-") as folder,
        Pool(1, timeout) as model_pool,
        Pool(1, timeout) as device_pool,
    ):
        # The children start, and the device compiles, while the model is made and run.
        model = KernelRunner("host", model_pool, ", running the model")
        runner = KernelRunner(device, device_pool) if results is None else None

        # 1. Bind the arguments to the kernel.
        workload = Workload(source, inputs, matching, request, Store(folder))
        if runner:
            runner.start_loading(workload.as_run)

        # 2. Run the model. This also shows that the kernel is safe to run on the device.
        oracle = Oracle(workload.module, model, workload.launch)
        allowed, varies = _run_model(workload, oracle, model)

        # 3. Get the device's results.
        if runner:
            observed = _run_device(workload, runner, allowed, varies)
        else:
            got = offline.read(workload, allowed[0], results or {})
            observed = Observation("none; the results were dumped elsewhere", got, varies=varies)

        # 4. Find how the device fuses and, if it differs, which sites are to blame.
        diagnosis = diagnose(workload, oracle, observed, runner if blame else None)

        # 5. Count the mismatches under that fusing. `Comparison.ok` is the verdict.
        expected = oracle.expected(diagnosis.fusing)
        report = make_report(workload, model.description, expected, observed, diagnosis, show)
        if save is not None:
            _save(workload, allowed, save, report)
    return report


def _require_in_range(ulp: float, show: int, seed: int, timeout: float) -> None:
    if not (0 <= ulp < math.inf and min(show, seed) >= 0 and 0 < timeout < 1e9):
        raise SoftfloatError("ulp, show and seed cannot be negative, nor the timeout zero")


def _require_one_origin(device: str, results: buffer_files.Results | None) -> None:
    parse_device(device)
    if results is not None and device != "host":
        raise SoftfloatError("the results come from a file, so no device is run: drop one of them")


def _run_model(
    workload: Workload, oracle: Oracle, model: KernelRunner
) -> tuple[list[Snapshot], str | None]:
    """Returns the model's buffers for each allowed fusing, and how they vary, if they do."""
    kernel = workload.module.modelled(workload.fusings[0])
    kernel_checks.require_local_bounds(workload, model, kernel)
    allowed = [oracle.expected(fusing) for fusing in workload.fusings]
    return allowed, kernel_checks.variation_of_model(workload, model, kernel, allowed[0])


def _run_device(
    workload: Workload, runner: KernelRunner, allowed: list[Snapshot], model_varies: str | None
) -> Observation:
    """Runs the kernel on the device, and then a few times more to see whether its results vary."""
    first = runner.run(workload.as_run, workload.launch)
    is_wrong = not any(workload.comparer.agree(expected, first.snapshot) for expected in allowed)
    varies, seconds = kernel_checks.variation_on_device(workload, runner, first, is_wrong)
    return Observation(runner.description, first.snapshot, seconds, varies or model_varies)


def _save(workload: Workload, allowed: list[Snapshot], path: PathLike, report: Comparison) -> None:
    try:
        offline.save(workload, allowed, path)
    except SoftfloatError as error:
        raise NotSaved(str(error), report) from None
    report.notes.append(f"Saved the inputs and the expected outputs in {path}")
