"""Runs a kernel in the model and on one device, which gives the buffers that are to be judged."""

from __future__ import annotations

from typing import NamedTuple

from softfloat.errors import SoftfloatError
from softfloat.jobs.compare import kernel_checks
from softfloat.jobs.compare.binding import TAMINGS
from softfloat.jobs.compare.oracle import Oracle
from softfloat.jobs.compare.runner import KernelRunner
from softfloat.jobs.compare.workload import Workload
from softfloat.jobs.store import Snapshot


class Observation(NamedTuple):
    """An observation is what the device gave."""

    device: str  # as the report names it
    got: Snapshot
    seconds: float | None = None  # the shortest of its runs
    varies: str | None = None  # how the kernel's results vary, on the device or in the model
    runner: KernelRunner | None = None  # a device here that gives those buffers
    notes: tuple[str, ...] = ()
    rerun: Snapshot | None = None  # what the runner gives, if fast maths made that other than `got`

    @property
    def name(self) -> str:
        """Returns what a sentence about two devices calls this one."""
        return self.device.partition(",")[0]


def run_model(workload: Workload, model: KernelRunner) -> Oracle:
    """Runs the model, which also shows that the kernel is safe to run on a device.

    If it gives only NaNs, the workload's generated values are tamed until most results are numbers.
    """
    kernel_checks.require_local_bounds(workload, model, workload.module.modelled())
    oracle = Oracle(workload, model)
    changed, nans = oracle.census()
    if not nans or nans < changed or workload.matching.nan_bits:
        return oracle
    for taming in range(1, len(TAMINGS)):
        workload.bind(taming)
        changed, nans = (oracle := Oracle(workload, model)).census()
        if 2 * nans < changed:
            return oracle
    workload.bind()
    return Oracle(workload, model)


def run_device(oracle: Oracle, runner: KernelRunner) -> Observation:
    """Runs the kernel on the device, and then a few times more to see whether its results vary."""
    workload = oracle.workload
    first = runner.run(workload.as_run, workload.launch)
    differs = not oracle.gives(first.snapshot)
    varies, seconds = kernel_checks.variation_on_device(workload, runner, first, differs)
    return Observation(runner.description, first.snapshot, seconds, varies, runner)


def reproduced(oracle: Oracle, recorded: Observation, twin: KernelRunner) -> Observation:
    """Runs a recorded launch again on the same device. If it can give the same, it is traced."""
    try:
        again = run_device(oracle, twin)
    except SoftfloatError as error:
        return recorded._replace(notes=(f"The launch could not be run again: {error}",))
    traceable = again._replace(device=recorded.device, got=recorded.got)
    if again.varies or oracle.workload.comparer.same(recorded.got, again.got):
        return traceable
    workload = oracle.workload
    is_any_size = not (workload.inputs.local_size or workload.module.knows_its_group)
    if is_any_size and "reassoc" in workload.rules.flags:
        # The driver may have chosen another local size, and arranged the arithmetic for that.
        note = f"Run again on {twin.device}, it gives other results, as fast maths can"
        return traceable._replace(rerun=again.got, notes=(note,))
    note = (
        f"Run again on {twin.device}, it gives other results than were recorded: look for a race, "
        "for memory that was never written, or for another setting of the driver"
    )
    return recorded._replace(notes=(note,))
