"""Runs every operation natively on a device, and says what the device is like."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from softfloat import core
from softfloat.codegen.ir.options import for_own_kernels
from softfloat.devices.base import parse_device
from softfloat.devices.isolation import require_timeout
from softfloat.devices.pool import Pool
from softfloat.errors import SoftfloatError
from softfloat.jobs.survey.measurements import Measurement, Probe
from softfloat.jobs.survey.probes import by_halves, measure, plan
from softfloat.jobs.survey.summary import Survey
from softfloat.jobs.vouching.asking import voucher_of
from softfloat.jobs.vouching.voucher import Voucher
from softfloat.vectors.stream import DEFAULT_COUNT, PLANNED

__all__ = ["Survey", "survey"]
TOGETHER = 48  # operations in one kernel: starting a compiler takes longer than compiling one


def survey(
    device: str = "host",
    count: int = DEFAULT_COUNT,
    *,
    options: str | Sequence[str] = (),
    timeout: float = 120,
    progress: Callable[[int], object] = lambda cases: None,
) -> Survey:
    """Runs each operation on its first `count` vectors, and returns what the device is like.

    Each runs in its default rounding mode. `options` are for clspv, or for an OpenCL driver.
    """
    words = for_own_kernels(options, parse_device(device)[0])
    if count not in range(DEFAULT_COUNT, PLANNED + 1):
        raise SoftfloatError(f"a survey takes {DEFAULT_COUNT:,} to {PLANNED:,} cases an operation")
    require_timeout(timeout)
    with Pool(core.cores(), timeout) as pool:
        name, probes, measurements = pool.call(f"the {device} driver", plan, device, words)
        groups = list(_groups(probes))
        for found in pool.map(partial(_measure_in_child, device, int(count)), groups, len(groups)):
            measurements += found
            progress(sum(measurement.check.cases for measurement in found))
        voucher = _voucher_or_refusal(pool, device)
    measurements.sort(key=lambda measurement: measurement.order)
    return Survey(f"{device}, {name}", measurements, voucher, words)


def _voucher_or_refusal(pool: Pool, device: str) -> Voucher | str:
    """Tries the device afresh, which also renews what `--trust DEVICE` finds in the cache."""
    try:
        return voucher_of(pool, device, afresh=True)
    except SoftfloatError as error:
        return str(error)


def _groups(probes: Sequence[Probe]) -> Iterator[list[Probe]]:
    """Yields the probes that share a kernel. Each language, and the library, stays apart."""
    alike = defaultdict[tuple[str, bool], list[Probe]](list)
    for probe in probes:
        alike[probe.native.form, probe.operation.function.is_of_library].append(probe)
    for _, members in sorted(alike.items()):
        yield from (members[i : i + TOGETHER] for i in range(0, len(members), TOGETHER))


def _measure_in_child(
    device: str, count: int, pool: Pool, probes: Sequence[Probe]
) -> list[Measurement]:
    """Measures a group of operations. If the child crashes or hangs, it tries each half."""
    try:
        return pool.call("the compiler or driver", measure, device, count, probes)
    except SoftfloatError as crash:
        return by_halves(partial(_measure_in_child, device, count, pool), probes, crash)
