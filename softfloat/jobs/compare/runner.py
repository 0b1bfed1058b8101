"""Runs a comparison's kernels in a child process, with their buffers taken from the store."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np

from softfloat.codegen.ir.source import Source
from softfloat.devices.base import Alias, Buffer, Local, Traits
from softfloat.devices.grid import Grid
from softfloat.devices.guards import TINY
from softfloat.devices.launcher import Launcher, Memory, cached_device, cached_kernel
from softfloat.devices.pool import Pool
from softfloat.errors import SoftfloatError
from softfloat.jobs.store import CHUNK, Snapshot, Store
from softfloat.jobs.trust import trust_of_device
from softfloat.spec.formats import Array, Format
from softfloat.spec.images import ImageLayout, Sampler
from softfloat.spec.trust import Trust

if TYPE_CHECKING:
    from softfloat.devices.host import HostKernel


class StoredBuffer(NamedTuple):
    """A buffer argument, whose first contents are in the store."""

    name: str
    nbytes: int
    contents: str  # its digest, by which the store knows it
    image: ImageLayout | None = None


class StoredLaunch(NamedTuple):
    """The arguments and the range that every run of a comparison starts from."""

    store: Store
    arguments: Sequence[StoredBuffer | Alias | Local | Sampler | bytes | None]
    grid: Grid
    is_backwards: bool = False  # whether the last work-item runs first, as only the model's can

    @property
    def inputs(self) -> Snapshot:
        """Returns the buffers as they are before the kernel runs."""
        return {i: a.contents for i, a in enumerate(self.arguments) if isinstance(a, StoredBuffer)}

    def continuing(self, snapshot: Snapshot, extra: StoredBuffer) -> StoredLaunch:
        """Returns a launch that starts from these buffers, and has one more."""
        arguments = [
            given._replace(contents=snapshot[i]) if isinstance(given, StoredBuffer) else given
            for i, given in enumerate(self.arguments)
        ]
        return self._replace(arguments=[*arguments, extra])

    @property
    def digest(self) -> str:
        """Returns a digest of the arguments and the global range, by which a gate knows them."""
        given = [a.contents if isinstance(a, StoredBuffer) else a for a in self.arguments]
        images = [a.image for a in self.arguments if isinstance(a, StoredBuffer) and a.image]
        known_by = (given, self.grid.sizes[0], *filter(None, [self.grid.start, images]))
        return hashlib.sha256(repr(known_by).encode()).hexdigest()[:16]


class RunResult(NamedTuple):
    """The buffers after a run, and the run's time on the device's own timer."""

    snapshot: Snapshot
    seconds: float


class DeviceView(NamedTuple):
    """A view is a kernel as a device reads it, with the device's traits if it is at hand."""

    kernel: Source
    traits: Traits | None
    lacks: frozenset[Format] = frozenset()
    sees_null: bool = True


class KernelRunner:
    """A device in a child process, on which kernels run. The child starts in the background."""

    def __init__(self, device: str, pool: Pool) -> None:
        self.device, self._pool = device, pool
        self.description = ""  # the device and its processor, once a kernel has been loaded
        self.runs = 0
        self._wait = pool.submit(Pool.call, f"the {device} driver", _open, device)

    def read(self, source: Source, emulated: frozenset[Format] = frozenset()) -> DeviceView:
        """Has the device's own front end read a kernel, which may use the emulated types."""
        self._wait()
        what = f"the {self.device} device's compiler"
        return self._pool.call(what, _read, self.device, source, emulated)

    def trust(self) -> Trust:
        """Returns what a rewrite may rely on this device for, as `--trust DEVICE` finds it."""
        return trust_of_device(self._pool, self.device)

    def start_loading(self, kernel: Source) -> None:
        """Has the device compile the kernel in the background. Any error comes from `run`."""
        earlier = self._wait
        self._wait = self._pool.submit(lambda _: self._load(kernel, earlier))

    def run(self, kernel: Source, launch: StoredLaunch, guards: int = TINY) -> RunResult:
        """Runs the kernel on new buffers, and stores what it leaves in them."""
        self._load(kernel, self._wait)
        self.runs += 1
        what = f"{kernel.name} or its driver, on {self.device},"
        return self._pool.call(what, _run, self.device, kernel, launch, guards)

    def _load(self, kernel: Source, wait: Callable[[], None]) -> None:
        """Compiles the kernel after `wait`."""
        wait()
        what = f"the {self.device} device's compiler or driver"
        name = self._pool.call(what, _load, self.device, kernel)
        self.description = f"{self.device}, {name}"


# The functions below run in the child process.


def _open(device: str) -> None:
    cached_device(device)


def _read(name: str, source: Source, emulated: frozenset[Format]) -> DeviceView:
    device = cached_device(name)
    kernel = device.read(source, emulated)
    return DeviceView(kernel, device.traits(source.options), device.lacks, device.sees_null)


def _load(device: str, kernel: Source) -> str:
    """Compiles the kernel, and returns the name of the device's processor."""
    cached_kernel(device, kernel)
    return cached_device(device).unit.name


def _run(device: str, kernel: Source, launch: StoredLaunch, guards: int) -> RunResult:
    loaded, store = cached_kernel(device, kernel), launch.store
    if (count := len(loaded.parameters)) != len(launch.arguments):
        raise SoftfloatError(f"as {device} compiles it, {kernel.name} takes {count} arguments")
    if launch.is_backwards:
        loaded = cast("HostKernel", loaded).backwards()
    arguments = [
        Memory(a.name, a.nbytes, store.chunks(a.contents), a.image)
        if isinstance(a, StoredBuffer)
        else a
        for a in launch.arguments
    ]
    launcher = Launcher(cached_device(device), loaded, arguments, guards)
    seconds = launcher.run(*launch.grid.sizes, launch.grid.start)
    snapshot = {i: store.put(partial(_chunks, buffer)) for i, buffer in launcher.buffers.items()}
    return RunResult(snapshot, seconds)


def _chunks(buffer: Buffer) -> Iterator[Array]:
    for start in range(0, buffer.nbytes, CHUNK):
        yield buffer.read(np.uint8, start, min(CHUNK, buffer.nbytes - start))
