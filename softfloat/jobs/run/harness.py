"""Runs a kernel that does one operation, so that no missing or stray write goes unseen."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from softfloat.codegen.ir.mangling import opencl_type
from softfloat.codegen.ir.source import Source
from softfloat.codegen.printers import wrapper
from softfloat.devices.base import Buffer, Device, Unsupported
from softfloat.devices.grid import PORTABLE_GROUP
from softfloat.devices.guards import Guarded
from softfloat.devices.parameters import BUFFER, Parameter, room_for
from softfloat.errors import SoftfloatError
from softfloat.model.operations import Operation
from softfloat.spec.formats import Array, Float, Format

GROUP = 256  # work-items come in multiples of this, since kernels check no bounds
_MOST_INPUTS = 3  # a kernel may declare as many, whatever the operation takes


class Launched(NamedTuple):
    results: tuple[Array, ...]  # for each output
    unwritten: Array  # for each case, whether the kernel left an output alone
    seconds: float  # on the device's own timer


class Harness:
    """The kernel takes a buffer for each output and then for each input, as `wrapper` has it."""

    def __init__(self, device: Device, kernel: Source, operation: Operation) -> None:
        self._device, self._operation = device, operation
        self.ports = wrapper.buffers(operation.signature)
        for fmt in operation.signature.formats:
            if not device.supports(fmt):
                raise Unsupported(f"{device.unit.name} does not support {fmt.opencl}")
        self.program = device.load(kernel)
        self.strides = self._fitting_strides()  # the lanes from one work-item's case to the next's
        self._group = self.program.required_group or (
            min(PORTABLE_GROUP, 1 << self.program.largest_group.bit_length() - 1),
        )
        if GROUP % self._group[0]:
            raise SoftfloatError(
                f"{kernel.name} has workgroups of {self._group[0]}, which does not divide {GROUP}"
            )
        self.most_items = self.program.most_groups[0] * self._group[0] // GROUP * GROUP
        self._items, self._buffers = 0, list[Guarded]()

    def __call__(self, *operands: Array) -> Launched:
        step = self.most_items * self._operation.lanes
        parts = [
            self._run([column[start : start + step] for column in operands])
            for start in range(0, len(operands[0]), step)
        ]
        if len(parts) == 1:
            return parts[0]
        results, unwritten, seconds = zip(*parts, strict=True)
        joined = tuple(map(np.concatenate, zip(*results, strict=True)))
        return Launched(joined, np.concatenate(unwritten), sum(seconds))

    def launch(self, buffers: Sequence[Buffer], items: int) -> float:
        """On a buffer for each parameter, laid out by `strides`, and a multiple of GROUP items."""
        return self.program.launch(buffers, (items, *self._group[1:]), self._group)

    def _run(self, operands: Sequence[Array]) -> Launched:
        """The outputs start as noise. A result that equals it may be right by chance, so the
        kernel then runs again on the complement, and must give the same result."""
        count = len(operands[0])
        if (items := -(-count // (self._operation.lanes * GROUP)) * GROUP) != self._items:
            self._items, self._buffers = items, self.buffers(items)
        noises = [poison(port.format, count) for port in self._operation.signature.outputs]
        results, seconds = self._once([*noises, *operands])
        suspects = [result == noise for result, noise in zip(results, noises, strict=True)]
        unwritten = np.zeros(count, bool)
        if any(suspect.any() for suspect in suspects):
            again, _ = self._once([*(~noise for noise in noises), *operands])
            for suspect, first, second in zip(suspects, results, again, strict=True):
                unwritten |= suspect & (first != second)
        return Launched(results, unwritten, seconds)

    def _once(self, columns: Sequence[Array]) -> tuple[tuple[Array, ...], float]:
        lanes, count = self._operation.lanes, len(columns[0])
        for guarded, stride, column in zip(self._buffers, self.strides, columns, strict=False):
            if stride == lanes and count == self._items * lanes:
                guarded.buffer.write(column)
            else:
                padded = np.zeros((self._items, stride), column.dtype)
                padded[:, :lanes].flat[:count] = column
                guarded.buffer.write(padded)
        seconds = self.launch([guarded.buffer for guarded in self._buffers], self._items)
        for guarded in self._buffers:
            guarded.require_intact(self.program.name)
        results = (
            guarded.buffer.read(port.format.bits_dtype).reshape(self._items, -1)[:, :lanes]
            for guarded, port in zip(self._buffers, self._operation.signature.outputs, strict=False)
        )
        return tuple(result.reshape(-1)[:count] for result in results), seconds

    def buffers(self, items: int) -> list[Guarded]:
        """New ones, for each of the kernel's parameters."""
        buffers = []
        for number, stride in enumerate(self.strides):
            name, fmt = self.ports[min(number, len(self.ports) - 1)]
            nbytes = items * stride * fmt.bits // 8
            is_spare = number >= len(self.ports)
            guarded = Guarded(self._device, nbytes, "a spare buffer" if is_spare else name, number)
            if is_spare:
                guarded.buffer.write(np.zeros(nbytes, np.uint8))
            buffers.append(guarded)
        return buffers

    def _fitting_strides(self) -> list[int]:
        parameters, lanes = self.program.parameters, self._operation.lanes
        most = len(self._operation.signature.outputs) + _MOST_INPUTS
        strides = []
        for number, parameter in enumerate(parameters[:most]):
            name, fmt = (*self.ports, *[(f"parameter {number}", None)] * most)[number]
            if (stride := _stride(parameter, fmt, lanes)) is None:
                raise self._misfit(f"{name} {_described(parameter)}")
            strides.append(stride)
        if not len(self.ports) <= len(parameters) <= most:
            raise self._misfit(f"it takes {len(parameters)} parameters")
        return strides

    def _misfit(self, problem: str) -> SoftfloatError:
        lanes = self._operation.lanes
        wanted = ", ".join(f"{opencl_type(fmt, lanes)} *{name}" for name, fmt in self.ports)
        return SoftfloatError(
            f"{self.program.name} does not fit {self._operation}, which needs ({wanted}): "
            f"{problem}. `softfloat compare` takes any kernel"
        )


def _stride(parameter: Parameter, fmt: Format | None, lanes: int) -> int | None:
    """None if it does not fit. Three lanes behind a scalar pointer are packed, as for vload3."""
    if parameter.kind != BUFFER:
        return None
    if fmt is None or parameter.dtype is None:
        return room_for(lanes)
    if parameter.number:
        found, given_lanes = parameter.number
        # Floats may travel as integers of their size.
        if found.bits != fmt.bits or (isinstance(found, Float) and found is not fmt):
            return None
    else:
        given_lanes = parameter.dtype.itemsize * 8 // fmt.bits
        if given_lanes == room_for(lanes):
            return given_lanes
    if (given_lanes, lanes) == (1, 3):
        return lanes
    return room_for(lanes) if given_lanes == lanes else None


def _described(parameter: Parameter) -> str:
    if parameter.kind != BUFFER:
        return f"is {parameter.type or parameter.kind}, not {BUFFER}"
    if parameter.layout is not None:
        return f"has {parameter.layout.itemsize}-byte elements"
    return f"is {parameter.type}"


@lru_cache(maxsize=4)
def poison(fmt: Format, count: int) -> Array:
    return np.frombuffer(np.random.default_rng(0).bytes(count * fmt.bits // 8), fmt.bits_dtype)
