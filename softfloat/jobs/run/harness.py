"""Lays an operation's cases out in the buffers of a kernel that computes that operation."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np

from softfloat.codegen.ir.mangling import opencl_type
from softfloat.codegen.ir.source import Source
from softfloat.codegen.printers import wrapper
from softfloat.devices.base import Buffer, Device, Unsupported
from softfloat.devices.grid import PORTABLE_GROUP, Sizes
from softfloat.devices.launcher import Column, Launcher, Memory
from softfloat.devices.parameters import BUFFER, Parameter, room_for
from softfloat.errors import SoftfloatError
from softfloat.model.operations import Operation
from softfloat.spec.formats import Array, Float, Format

GROUP = 256  # work-items come in multiples of this, since kernels check no bounds
_MOST_INPUTS = 3  # a kernel may declare as many, whatever the operation takes


class Launched(NamedTuple):
    """This is what a kernel gave for some cases."""

    results: tuple[Array, ...]  # for each output
    unwritten: Array  # for each case, whether the kernel left an output alone
    seconds: float  # on the device's own timer


@dataclass(frozen=True, kw_only=True)
class _LaneColumn(Column):
    """This column has a value for each case, in a buffer that has a row for each work-item.

    The cases fill the first `lanes` of each row. Zeros pad the rows, and follow the last case.
    """

    lanes: int
    shape: tuple[int, int]

    def write(self, buffer: Buffer, values: Array) -> None:
        if self.count != math.prod(self.shape):
            cases, values = values, np.zeros(self.shape, values.dtype)
            values[:, : self.lanes].flat[: self.count] = cases
        buffer.write(values)

    def read(self, buffer: Buffer) -> Array:
        rows = buffer.read(self.dtype).reshape(self.shape)
        return rows[:, : self.lanes].reshape(-1)[: self.count]


class Harness:
    """A harness runs a compiled kernel that computes one operation, on columns of operands.

    The kernel takes a buffer for each output and then for each input, as `wrapper` writes it.
    """

    def __init__(self, device: Device, kernel: Source, operation: Operation) -> None:
        self.device, self._operation = device, operation
        self.ports = wrapper.buffers(operation.signature)
        for fmt in operation.signature.formats:
            if not device.supports(fmt):
                raise Unsupported(f"{device.unit.name} does not support {fmt.opencl}")
        self.kernel = device.load(kernel)
        self.strides = self._fitting_strides()  # the lanes from one work-item's case to the next's
        self._group = self.kernel.required_group or (
            min(PORTABLE_GROUP, 1 << (self.kernel.largest_group.bit_length() - 1)),
        )
        if GROUP % self._group[0]:
            raise SoftfloatError(
                f"{kernel.name} has workgroups of {self._group[0]}, which does not divide {GROUP}"
            )
        self.most_items = self.kernel.most_groups[0] * self._group[0] // GROUP * GROUP
        self._items = 0  # the work-items that the launcher's buffers have room for

    def __call__(self, *operands: Array) -> Launched:
        """Returns the kernel's results for the operands, from as many launches as they need."""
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

    def items_for(self, count: int) -> int:
        """Returns the number of work-items to launch for that many cases."""
        return -(-count // (self._operation.lanes * GROUP)) * GROUP

    def sizes(self, items: int) -> tuple[Sizes, Sizes]:
        """Returns the global and the local size for that many work-items."""
        return (items, *self._group[1:]), self._group

    def launcher(self, items: int) -> Launcher:
        """Returns a launcher with new buffers for that many work-items, laid out by `strides`."""
        arguments = []
        for number, stride in enumerate(self.strides):
            name, fmt = self.ports[min(number, len(self.ports) - 1)]
            memory = Memory(name, items * stride * fmt.bits // 8)
            if number >= len(self.ports):
                zeros = np.zeros(memory.nbytes, np.uint8)
                memory = Memory("a spare buffer", memory.nbytes, [(0, zeros)])
            arguments.append(memory)
        return Launcher(self.device, self.kernel, arguments)

    def _run(self, operands: Sequence[Array]) -> Launched:
        count, lanes = len(operands[0]), self._operation.lanes
        if (items := self.items_for(count)) != self._items:
            self._items, self._launcher = items, self.launcher(items)
        columns: list[Column] = [
            _LaneColumn(i, fmt.bits_dtype, count, lanes=lanes, shape=(items, self.strides[i]))
            for i, (_, fmt) in enumerate(self.ports)
        ]
        outputs = columns[: -len(operands)]
        inputs = dict(zip(columns[len(outputs) :], operands, strict=True))
        results, masks, seconds = self._launcher.run_poisoned(outputs, inputs, *self.sizes(items))
        return Launched(tuple(results), reduce(np.logical_or, masks), seconds)

    def _fitting_strides(self) -> list[int]:
        """Returns each parameter's stride, or refuses a kernel that does not fit the operation."""
        parameters, lanes = self.kernel.parameters, self._operation.lanes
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
            f"{self.kernel.name} does not fit {self._operation}, which needs ({wanted}): "
            f"{problem}. `softfloat compare` takes any kernel"
        )


def _stride(parameter: Parameter, fmt: Format | None, lanes: int) -> int | None:
    """Returns the lanes from one work-item's cases to the next's, or None if they do not fit.

    Three lanes behind a scalar pointer are packed, as for vload3.
    """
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
    """Returns what is wrong with a parameter that does not fit, for a message."""
    if parameter.kind != BUFFER:
        return f"is {parameter.type or parameter.kind}, not {BUFFER}"
    if parameter.layout is not None:
        return f"has {parameter.layout.itemsize}-byte elements"
    return f"is {parameter.type}"
