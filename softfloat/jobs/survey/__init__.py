"""Runs every operation natively on a device, and says what the device is like."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from softfloat import core
from softfloat.devices.base import parse_device
from softfloat.devices.isolation import Child
from softfloat.errors import SoftfloatError
from softfloat.jobs.survey.probes import by_halves, plan, read
from softfloat.jobs.survey.readings import Probe, Reading
from softfloat.jobs.survey.summary import Survey
from softfloat.vectors.stream import DEFAULT_COUNT, PLANNED

__all__ = ["Survey", "survey"]
TOGETHER = 48  # operations in one kernel: starting a compiler takes longer than compiling one


def survey(
    device: str = "host",
    count: int = DEFAULT_COUNT,
    *,
    timeout: float = 120,
    progress: Callable[[int], object] = lambda cases: None,
) -> Survey:
    """Each operation runs on its first `count` vectors, in its default rounding mode."""
    parse_device(device)
    if count not in range(DEFAULT_COUNT, PLANNED + 1):
        raise SoftfloatError(f"a survey takes {DEFAULT_COUNT:,} to {PLANNED:,} cases an operation")
    if not 0 < timeout < 1e9:
        raise SoftfloatError("the timeout must be positive")
    with Child(timeout) as child:
        name, probes, readings = child.call(f"the {device} driver", plan, device)
    groups = [
        alike[start : start + TOGETHER]
        for alike in ([p for p in probes if p.native.form == form] for form in ("cl", "ll"))
        for start in range(0, len(alike), TOGETHER)
    ]
    with ThreadPoolExecutor(core.cores()) as threads, _Prober(device, int(count), timeout) as probe:
        for found in threads.map(probe, groups):
            readings += found
            progress(sum(reading.check.cases for reading in found))
    return Survey(f"{device}, {name}", sorted(readings, key=lambda reading: reading.order))


class _Prober:
    """Keeps its children from one group to the next, and ends them all when the survey stops."""

    def __init__(self, device: str, count: int, timeout: float) -> None:
        self._device, self._count, self._timeout = device, count, timeout
        self._children: list[Child] = []
        self._idle: list[Child] = []
        self._stopped = False

    def __enter__(self) -> Callable[[Sequence[Probe]], list[Reading]]:
        return self._read

    def __exit__(self, *_: object) -> None:
        self._stopped = True
        for child in self._children:
            child.kill()
        for child in self._idle:
            child.close()

    def _read(self, probes: Sequence[Probe]) -> list[Reading]:
        if self._stopped:
            return []
        child = self._child()
        try:
            found = child.call("the compiler or driver", read, self._device, self._count, probes)
        except SoftfloatError as crash:
            child.close()
            return by_halves(self._read, probes, crash)
        self._idle.append(child)
        return found

    def _child(self) -> Child:
        try:
            return self._idle.pop()
        except IndexError:
            self._children.append(child := Child(self._timeout))
            return child
