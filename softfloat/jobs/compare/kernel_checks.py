"""Checks that a kernel has one result to compare: it stays in its memory, and has no race."""

from __future__ import annotations

from itertools import product

import numpy as np

from softfloat.codegen.ir.source import Source
from softfloat.devices import macros
from softfloat.devices.base import Alias, Local
from softfloat.devices.grid import Grid
from softfloat.devices.guards import HUGE, HUGE_NEGATIVE, TINY, StrayWrite
from softfloat.errors import SoftfloatError
from softfloat.jobs.compare.local_bounds import ALARM, with_local_bounds
from softfloat.jobs.compare.oracle import Oracle
from softfloat.jobs.compare.refusals import NoVerdict
from softfloat.jobs.compare.runner import KernelRunner, RunResult, StoredBuffer, StoredLaunch
from softfloat.jobs.compare.workload import Workload
from softfloat.jobs.store import Snapshot

REPEATS, REPEATS_IF_WRONG = 3, 6  # runs on the device, which must agree
UNKNOWN_GROUP = "with the local size, which the driver chose and did not tell"
_GAP = 4096  # bytes left after each piece of local memory
_MOST_GROUPS = 65535  # along a dimension, which every device allows


def require_local_bounds(
    workload: Workload, model: KernelRunner, kernel: Source
) -> Snapshot | None:
    """Refuses a kernel that reaches outside its local memory, by running it with bounds checks.

    That memory starts as noise in this run, whose buffers it returns. It is None if there is none.
    """
    launch, given = workload.launch, dict(enumerate(workload.launch.arguments))
    sizes = {i: local.nbytes for i, local in given.items() if isinstance(local, Local)}
    if not (workload.module.knows_its_group and launch.inputs):
        return None
    if not (checked := with_local_bounds(kernel, sizes)):
        return None
    # With room between them, running off one piece does not land in the next.
    roomy = given | {i: Local(size + _GAP) for i, size in sizes.items()}
    alarm = StoredBuffer("the alarm", 4, launch.store.put_array(np.zeros(1, np.uint32)))
    try:
        snapshot = model.run(checked, launch._replace(arguments=[*roomy.values(), alarm])).snapshot
    except StrayWrite as write:
        if write.offset != ALARM:
            raise
        units = ". The size of a local argument is in bytes" if sizes else ""
        raise SoftfloatError(
            f"{kernel.name} reaches outside its local memory, "
            f"with the local size {launch.grid.sizes[1]}{units}"
        ) from None
    return {position: snapshot[position] for position in launch.inputs}


def doubt_on_the_kernel(oracle: Oracle) -> str | None:
    """Says why a sound device may give buffers that no arithmetic accounts for, if it may."""
    workload, plain = oracle.workload, oracle.workload.module.modelled()
    if workload.as_run.form == "cl" and (what := macros.unanswerable(workload.as_run)):
        return f"the source has {what}, so the device may have compiled other code"
    with_noise = require_local_bounds(workload, oracle.runner, plain)
    if with_noise and not workload.comparer.same(oracle.run(plain), with_noise):
        return "the kernel reads local memory that it has not written"
    if workload.module.exchanges_atomically:
        return "the device may have done the kernel's atomic exchanges in another order"
    return None


def variation_of_model(
    workload: Workload, model: KernelRunner, kernel: Source, expected: Snapshot
) -> str | None:
    """Returns how the model's results vary, or None if they do not.

    It runs the work-items backwards, and puts other guard words around the buffers. It refuses a
    kernel whose results depend on those words, or on its own writes to an image that it reads.
    """
    forwards, same = workload.launch, workload.comparer.same
    backwards = forwards._replace(is_backwards=True)

    def result(launch: StoredLaunch, guards: int) -> Snapshot:
        return model.run(kernel, launch, guards).snapshot

    for launch, guards in ((backwards, HUGE), (forwards, HUGE_NEGATIVE)):
        if same(expected, other := result(launch, guards)):
            continue
        pairs = product([(expected, TINY), (other, guards)], [forwards, backwards])
        if all(same(before, result(either, around)) for (before, around), either in pairs):
            raise SoftfloatError(
                f"{kernel.name} reads outside its buffers: its results change with what lies "
                "there. A buffer may be too small for this range"
            )
        return "with the order of the work-items"
    _require_no_reading_back(workload, model, kernel, expected)
    return None


def _require_no_reading_back(
    workload: Workload, model: KernelRunner, kernel: Source, expected: Snapshot
) -> None:
    """Refuses a kernel whose results change if an image that it takes twice is truly shared."""
    launch, names = workload.launch, workload.names
    for copy, owner in workload.copied_images.items():
        arguments = [Alias(owner) if i == copy else x for i, x in enumerate(launch.arguments)]
        shared = (launch._replace(arguments=arguments, is_backwards=x) for x in (False, True))
        runs = (model.run(kernel, either) for either in shared)
        is_written = expected[owner] != launch.inputs[owner]
        if is_written and not all(workload.comparer.same(expected, x.snapshot) for x in runs):
            raise NoVerdict(
                f"{names[copy]} and {names[owner]} are one image, and the kernel reads texels that "
                "it has written, which OpenCL leaves undefined"
            )


def variation_on_device(
    workload: Workload, runner: KernelRunner, first: RunResult, is_wrong: bool
) -> tuple[str | None, float]:
    """Runs the kernel again. Returns how its results vary, if they do, and its shortest time."""
    kernel = workload.as_run
    launch, same, seconds = workload.launch, workload.comparer.same, first.seconds
    for _ in range((REPEATS_IF_WRONG if is_wrong else REPEATS) - 1):
        again = runner.run(kernel, launch)
        seconds = min(seconds, again.seconds)
        if not same(first.snapshot, again.snapshot):
            return "between runs", seconds
    return None, seconds


def variation_with_groups(workload: Workload, runner: KernelRunner, got: Snapshot) -> str | None:
    """Runs the kernel in groups of two, since work-items in step can lose the same updates."""
    launch = workload.launch
    pairs = launch._replace(grid=Grid.of(launch.grid.sizes[0], largest=2, offset=launch.grid.start))
    if workload.module.knows_its_group or max(pairs.grid.groups) > _MOST_GROUPS:
        return None
    is_same = workload.comparer.same(got, runner.run(workload.as_run, pairs).snapshot)
    return None if is_same else "with the local size"


def variation_with_unknown_group(workload: Workload) -> str | None:
    """Doubts the results of a recorded kernel that can see a local size that its driver chose."""
    inputs, module = workload.inputs, workload.module
    is_unknown = inputs.is_recorded and not (inputs.local_size or module.entry.required_group)
    may_vary = is_unknown and module.knows_its_group
    return UNKNOWN_GROUP if may_vary else None
