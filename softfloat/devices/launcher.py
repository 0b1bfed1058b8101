"""Runs a kernel on its arguments, so that no stray or missing write goes unseen.

Guard words lie around every buffer, and are checked after the kernel has run. A caller that knows
where the outputs are can have them poisoned: they start as noise, which shows the results that the
kernel never wrote. The launcher knows nothing of operations, nor of what the buffers mean.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np

from softfloat.codegen.ir.source import Source
from softfloat.devices.base import (
    Alias,
    Buffer,
    Device,
    ImageBuffer,
    LoadedKernel,
    Local,
    Tail,
    open_device,
)
from softfloat.devices.grid import Sizes
from softfloat.devices.guards import TINY, GuardedBuffer
from softfloat.spec.formats import Array
from softfloat.spec.images import ImageLayout, Sampler

# A child process opens each device once, and keeps the kernels that it compiled last.
cached_device = cache(open_device)


@lru_cache(maxsize=12)  # enough for all the forms of one kernel that `compare` runs
def cached_kernel(device: str, source: Source) -> LoadedKernel:
    """Returns the kernel as the device of that name compiles it."""
    return cached_device(device).load(source)


class Memory(NamedTuple):
    """A request for a buffer in the device's global memory."""

    name: str  # what messages call it
    nbytes: int
    contents: Iterable[tuple[int, Array]] = ()  # pieces to start with, each after its byte offset
    image: ImageLayout | None = None  # if it is one, which can have no guard words


@dataclass(frozen=True)
class Column:
    """Consecutive values in one of a kernel's buffers. A subclass may lay them out otherwise."""

    position: int  # of the buffer's parameter
    dtype: np.dtype[Any]
    count: int
    offset: int = 0  # in bytes

    def write(self, buffer: Buffer, values: Array) -> None:
        buffer.write(values, self.offset)

    def read(self, buffer: Buffer) -> Array:
        return buffer.read(self.dtype, self.offset, self.count)


class Launcher:
    """A kernel with its arguments. The buffers stay on the device from one run to the next.

    `guards` chooses the magnitude that the guard words have as floats.
    """

    def __init__(
        self,
        device: Device,
        kernel: LoadedKernel,
        arguments: Sequence[Memory | Alias | Local | Sampler | bytes | None],
        guards: int = TINY,
    ) -> None:
        self._kernel, self._guarded = kernel, list[GuardedBuffer]()
        self._arguments: list[Any] = list(arguments)
        self.buffers: dict[int, Buffer] = {}  # by the position of their parameters
        for position, memory in enumerate(arguments):
            if isinstance(memory, Memory):
                if memory.image:
                    buffer: Buffer = ImageBuffer(memory.image)
                else:
                    guarded = GuardedBuffer(device, memory.nbytes, memory.name, position, guards)
                    self._guarded.append(guarded)
                    buffer = guarded.buffer
                for offset, piece in memory.contents:
                    buffer.write(piece, offset)
                self.buffers[position] = self._arguments[position] = buffer
        for position, alias in enumerate(arguments):
            if isinstance(alias, Alias):
                owner = self.buffers[alias.position]
                is_image = isinstance(owner, ImageBuffer)  # which only the host and the model share
                self._arguments[position] = owner if is_image else Tail(owner, alias.offset)

    def run(
        self, global_size: Sizes, local_size: Sizes | None = None, offset: Sizes | None = None
    ) -> float:
        """Runs the kernel, checks the guard words, and returns the device's time in seconds."""
        seconds = self._kernel.launch(self._arguments, global_size, local_size, offset)
        self.require_intact()
        return seconds

    def run_unchecked(self, global_size: Sizes, local_size: Sizes | None = None) -> float:
        """Runs the kernel as one of a series. The caller ends the series with `require_intact`."""
        return self._kernel.launch(self._arguments, global_size, local_size)

    def require_intact(self) -> None:
        """Raises `StrayWrite` if any run so far has changed a guard word."""
        for guarded in self._guarded:
            guarded.require_intact(self._kernel.name)

    def run_poisoned(
        self,
        outputs: Sequence[Column],
        inputs: Mapping[Column, Array],
        global_size: Sizes,
        local_size: Sizes | None = None,
    ) -> tuple[list[Array], list[Array], float]:
        """Writes the inputs, poisons the outputs, and runs the kernel.

        Returns each output's results, a mask of those that were never written, and the seconds.
        """

        def run_from(starts: Iterable[Array]) -> tuple[list[Array], float]:
            for column, values in (*zip(outputs, starts, strict=True), *inputs.items()):
                column.write(self.buffers[column.position], values)
            seconds = self.run(global_size, local_size)
            return [column.read(self.buffers[column.position]) for column in outputs], seconds

        poisons = [poison(column.dtype, column.count) for column in outputs]
        results, seconds = run_from(poisons)
        unwritten = never_written(results, poisons, lambda: run_from(map(np.invert, poisons))[0])
        return results, unwritten, seconds


@lru_cache(maxsize=4)
def poison(dtype: np.dtype[Any], count: int) -> Array:
    """Returns the noise that an output starts as. It is the same in every run."""
    return np.frombuffer(np.random.default_rng(0).bytes(count * dtype.itemsize), dtype)


def never_written(
    results: Sequence[Array],
    poisons: Sequence[Array],
    run_on_complement: Callable[[], Sequence[Array]],
) -> list[Array]:
    """Marks the results that the kernel never wrote: they equal the poison, and change with it.

    A result may equal the poison by chance. If any does, the kernel runs again with every bit of
    the poison inverted.
    """
    masks = list(map(np.equal, results, poisons))
    if any(mask.any() for mask in masks):
        for mask, first, second in zip(masks, results, run_on_complement(), strict=True):
            mask &= first != second
    return masks
