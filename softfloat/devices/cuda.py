"""Runs kernels on NVIDIA GPUs, through the CUDA driver."""

from __future__ import annotations

import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from cuda.bindings import driver

from softfloat.codegen.builtins.stand_ins import DIMENSIONS
from softfloat.codegen.ir.source import Source
from softfloat.devices.base import Argument, Buffer, Device, LoadedKernel, Local, Tail, Unit
from softfloat.devices.grid import Grid, Sizes
from softfloat.devices.ptx import LOCAL_ALIGNMENT, OFFSET, to_ptx
from softfloat.errors import SoftfloatError
from softfloat.spec.formats import Array


def _call(name: str, *arguments: Any) -> Any:
    """Calls a function of the driver, and returns its first result or raises its error."""
    status, *results = getattr(driver, name)(*arguments)
    if status != driver.CUresult.CUDA_SUCCESS:
        raise SoftfloatError(f"CUDA's {name} failed: {status.name}")
    return results[0] if results else None


class CudaBuffer(Buffer):
    """An allocation in the GPU's global memory."""

    def __init__(self, nbytes: int, margin: int) -> None:
        super().__init__(nbytes, margin)
        self._start = int(_call("cuMemAlloc", nbytes + 2 * margin))
        self.address = self._start + margin
        weakref.finalize(self, driver.cuMemFree, self._start)

    def _write(self, data: Array, position: int) -> None:
        _call("cuMemcpyHtoD", self._start + position, data.ctypes.data, data.nbytes)

    def _read(self, data: Array, position: int) -> None:
        _call("cuMemcpyDtoH", data.ctypes.data, self._start + position, data.nbytes)


class CudaKernel(LoadedKernel):
    """A kernel that the driver has compiled from PTX."""

    most_groups = (2**31 - 1, 65535, 65535)

    def __init__(self, kernel: Source) -> None:
        ptx = to_ptx(kernel)
        self.name, self.parameters = kernel.name, ptx.parameters
        self.required_group = ptx.required_group
        module = _call("cuModuleLoadData", ptx.text.encode() + b"\0")
        weakref.finalize(self, driver.cuModuleUnload, module)
        self._function = _call("cuModuleGetFunction", module, ptx.entry.encode())
        most = driver.CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK
        self.largest_group = _call("cuFuncGetAttribute", most, self._function)
        self._events = [_call("cuEventCreate", 0) for _ in range(2)]
        self._dimensions, self._offset = (
            _call("cuModuleGetGlobal", module, name.encode()) if ptx.text.count(name) > 1 else None
            for name in (DIMENSIONS.name[1:], OFFSET.name[1:])  # one that is read is named twice
        )
        self._last_offset: Sizes = (0, 0, 0)

    def _launch(self, arguments: Sequence[Argument], grid: Grid) -> float:
        values: list[Array] = []
        local = 0
        for argument in arguments:
            if isinstance(argument, Local):
                values.append(np.array(local, np.uint32))
                local += argument.nbytes + -argument.nbytes % LOCAL_ALIGNMENT
            elif isinstance(argument, bytes):
                values.append(np.frombuffer(argument, np.uint8))
            else:
                values.append(np.array(_address(argument), np.uint64))
        pointers = np.array([value.ctypes.data for value in values], np.uint64)
        if self._dimensions is not None:
            _call("cuMemsetD32", self._dimensions, grid.dimensions, 1)
        if self._offset is not None and grid.offset != self._last_offset:
            self._last_offset, offset = grid.offset, np.array(grid.offset, np.int32)
            _call("cuMemcpyHtoD", self._offset, offset.ctypes.data, offset.nbytes)
        shape = (*grid.groups, *grid.local_size, local)
        _call("cuEventRecord", self._events[0], 0)
        _call("cuLaunchKernel", self._function, *shape, 0, pointers.ctypes.data, 0)
        _call("cuEventRecord", self._events[1], 0)
        _call("cuEventSynchronize", self._events[1])
        return float(_call("cuEventElapsedTime", *self._events)) / 1e3


def _address(place: Argument) -> int:
    if isinstance(place, Tail):
        return _address(place.buffer) + place.offset
    return place.address if isinstance(place, CudaBuffer) else 0


class Cuda(Device):
    """An NVIDIA GPU, with its primary context made current."""

    is_64_bit = True

    @staticmethod
    def units() -> list[Unit]:
        try:
            _call("cuInit", 0)
        except (RuntimeError, SoftfloatError):
            raise SoftfloatError("no NVIDIA GPU was found: it needs NVIDIA's driver") from None
        names = (
            _call("cuDeviceGetName", 256, _call("cuDeviceGet", i))
            for i in range(_call("cuDeviceGetCount"))
        )
        return [Unit(name.partition(b"\0")[0].decode(), True) for name in names]

    def __init__(self, number: int) -> None:
        super().__init__(number)
        _call("cuCtxSetCurrent", _call("cuDevicePrimaryCtxRetain", _call("cuDeviceGet", number)))
        self.largest_buffer = _call("cuMemGetInfo")

    def version(self) -> str:
        module = Path("/sys/module/nvidia/version")  # CUDA itself tells only its API's version
        return f"{_call('cuDriverGetVersion')} {module.read_text() if module.exists() else ''}"

    def load(self, kernel: Source) -> LoadedKernel:
        return CudaKernel(kernel)

    def _buffer(self, nbytes: int, margin: int) -> Buffer:
        return CudaBuffer(nbytes, margin)


DEVICE = Cuda
