"""Runs kernels on one device, in a child process, always from the same arguments."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache, partial
from typing import NamedTuple

import numpy as np

from softfloat.codegen.ir.source import Source
from softfloat.devices.base import (
    Argument,
    Buffer,
    Device,
    LoadedKernel,
    Local,
    Unsupported,
    device_class,
    open_device,
)
from softfloat.devices.grid import Grid
from softfloat.devices.guards import TINY, GuardedBuffer
from softfloat.devices.isolation import Child
from softfloat.errors import SoftfloatError
from softfloat.jobs.compare.store import CHUNK, Snapshot, Store
from softfloat.spec.formats import Array


class Filled(NamedTuple):
    """A buffer, and what it starts with."""

    name: str
    nbytes: int
    contents: str


class Launch(NamedTuple):
    store: Store
    arguments: Sequence[Filled | Local | bytes]
    grid: Grid

    @property
    def inputs(self) -> Snapshot:
        return {i: a.contents for i, a in enumerate(self.arguments) if isinstance(a, Filled)}

    @property
    def digest(self) -> str:
        given = [a.contents if isinstance(a, Filled) else a for a in self.arguments]
        return hashlib.sha256(repr((given, self.grid.sizes[0])).encode()).hexdigest()[:16]


class Ran(NamedTuple):
    snapshot: Snapshot
    seconds: float


class Bench:
    """`host` means this processor: the JIT, or an OpenCL driver for what the JIT cannot run."""

    def __init__(self, device: str, child: Child, role: str) -> None:
        self.device, self._child, self._role = device, child, role
        self.name = ""

    def open(self) -> Bench:
        self._child.call(f"the {self.device} driver", _open, self.device)
        return self

    def load(self, kernel: Source) -> None:
        """The first kernel settles which device `host` is."""
        what = f"the {self.device} device's compiler or driver{self._role}"
        self.device, self.name = self._child.call(what, _load, self.device, kernel, not self.name)

    def run(self, kernel: Source, launch: Launch, guards: int = TINY) -> Ran:
        self.load(kernel)
        what = f"{kernel.name} or its driver, on {self.device}{self._role},"
        return self._child.call(what, _run, self.device, kernel, launch, guards)


@cache
def _device(name: str) -> Device:
    return open_device(name)


@lru_cache(maxsize=4)
def _program(device: str, kernel: Source) -> LoadedKernel:
    return _device(device).load(kernel)


def _open(device: str) -> None:
    _device(device)


def _load(device: str, kernel: Source, may_move: bool) -> tuple[str, str]:
    try:
        _program(device, kernel)
    except Unsupported as lack:
        if not (may_move and device.startswith("host")):
            raise
        need = f"{str(lack).partition('. ')[0]}. That is beyond the JIT"
        device = _opencl_on_this_processor(need)
        try:
            _program(device, kernel)
        except SoftfloatError as error:
            raise SoftfloatError(f"{need}, and OpenCL on this processor failed: {error}") from None
    return device, _device(device).unit.name


def _opencl_on_this_processor(need: str) -> str:
    advice = f"{need}: install pyopencl and PoCL (Debian's pocl-opencl-icd)"
    try:
        units = device_class("opencl").units()
    except SoftfloatError:
        units = []
    processors = [number for number, unit in enumerate(units) if not unit.is_gpu]
    if not processors:
        raise SoftfloatError(advice)
    return f"opencl:{max(processors, key=lambda i: 'Portable Computing' in units[i].name)}"


def _run(device: str, kernel: Source, launch: Launch, guards: int) -> Ran:
    program, store = _program(device, kernel), launch.store
    if (count := len(program.parameters)) != len(launch.arguments):
        raise SoftfloatError(f"as {device} compiles it, {kernel.name} takes {count} arguments")
    buffers: dict[int, GuardedBuffer] = {}
    arguments: list[Argument] = []
    for position, given in enumerate(launch.arguments):
        if isinstance(given, Filled):
            buffers[position] = guarded = GuardedBuffer(
                _device(device), given.nbytes, given.name, position, guards
            )
            for start, chunk in store.chunks(given.contents):
                guarded.buffer.write(chunk, start)
        arguments.append(buffers[position].buffer if isinstance(given, Filled) else given)
    seconds = program.launch(arguments, *launch.grid.sizes)
    for guarded in buffers.values():
        guarded.require_intact(kernel.name)
    snapshot = {i: store.put(partial(_chunks, guarded.buffer)) for i, guarded in buffers.items()}
    return Ran(snapshot, seconds)


def _chunks(buffer: Buffer) -> Iterator[Array]:
    for start in range(0, buffer.nbytes, CHUNK):
        yield buffer.read(np.uint8, start, min(CHUNK, buffer.nbytes - start))
