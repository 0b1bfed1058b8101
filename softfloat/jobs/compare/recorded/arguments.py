"""Turns the arguments of a recorded launch into those that `compare` takes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from softfloat.devices.base import Alias, Local
from softfloat.devices.parameters import Parameter
from softfloat.errors import SoftfloatError
from softfloat.jobs.compare.buffer_files import RawBytes
from softfloat.jobs.record import entries
from softfloat.jobs.store import Store
from softfloat.spec.formats import Array
from softfloat.spec.images import Image, Sampler


class _Stretch(NamedTuple):
    """The buffers of one launch that overlap. The first starts lowest, and stands for them all."""

    buffers: dict[int, entries.Buffer]  # by their parameters' positions

    @property
    def owner(self) -> int:
        return next(iter(self.buffers))

    @property
    def span(self) -> range:
        """Returns the bytes that they cover, in the buffer that they all lie in."""
        end = max(buffer.origin + buffer.size for buffer in self.buffers.values())
        return range(self.buffers[self.owner].origin, end)


class RecordedArguments:
    """The arguments of a launch, for a kernel with those parameters. `store` has their contents."""

    def __init__(
        self, arguments: Sequence[entries.Argument], parameters: Sequence[Parameter], store: Store
    ) -> None:
        if len(arguments) != len(parameters):
            raise SoftfloatError(
                f"the kernel takes {len(parameters)} arguments, and {len(arguments)} were recorded"
            )
        self._arguments, self._parameters, self._store = arguments, parameters, store
        self._stretches = {i: x for x in _stretches(arguments) for i in x.buffers}

    def before(self) -> list[Any]:
        """Returns a value for each parameter, as the launch found it."""
        return [self._value(position) for position in range(len(self._arguments))]

    def after(self, position: int) -> Array:
        """Returns the bytes that the launch left in the buffer or the image of that parameter."""
        argument = self._arguments[position]
        if isinstance(argument, entries.Image):
            return self._store.bytes(argument.after)
        return self._joined(self._stretches[position], "after")

    def _value(self, position: int) -> Any:
        match self._arguments[position]:
            case entries.Value(data):
                return data
            case entries.LocalMemory(size):
                return Local(self._in_whole_elements(size, position))
            case entries.Sampler(normalized, addressing, filtering):
                return Sampler(normalized, addressing, filtering)
            case entries.Image() as image:
                if (first := self._arguments.index(image)) != position:
                    return Alias(first)
                texels = self._store.bytes(image.before)
                return Image.from_bytes(
                    texels, image.order, image.channel_type, image.kind, image.shape
                )
            case entries.Buffer(origin=origin):
                stretch = self._stretches[position]
                if position != stretch.owner:
                    return Alias(stretch.owner, origin - stretch.span.start)
                return RawBytes(self._joined(stretch, "before"))
        return None

    def _joined(self, stretch: _Stretch, when: str) -> Array:
        """Returns the bytes of overlapping buffers as one, `when` being "before" or "after"."""
        size = self._in_whole_elements(len(stretch.span), stretch.owner)
        pieces = {(x.origin, getattr(x, when)) for x in stretch.buffers.values()}
        if len(pieces) == 1 and size == len(stretch.span):
            return self._store.bytes(pieces.pop()[1])
        joined = np.zeros(size, np.uint8)
        parts = [(origin - stretch.span.start, self._store.bytes(name)) for origin, name in pieces]
        for start, data in parts:
            joined[start:][: len(data)] = data
        if not all(np.array_equal(joined[start:][: len(data)], data) for start, data in parts):
            raise SoftfloatError(f"buffers that overlap were recorded with other bytes {when} it")
        return joined

    def _in_whole_elements(self, size: int, position: int) -> int:
        """Rounds a size up to whole elements. OpenCL lets memory end within one."""
        element = self._parameters[position].dtype
        return size if element is None else size + -size % element.itemsize


def _stretches(arguments: Sequence[entries.Argument]) -> Iterator[_Stretch]:
    buffers = [(i, x) for i, x in enumerate(arguments) if isinstance(x, entries.Buffer)]
    buffers.sort(key=lambda pair: (pair[1].root, pair[1].origin))
    while buffers:
        stretch = _Stretch(dict([buffers.pop(0)]))
        root = stretch.buffers[stretch.owner].root
        while buffers and buffers[0][1].root == root and buffers[0][1].origin in stretch.span:
            stretch.buffers.update([buffers.pop(0)])
        yield stretch
