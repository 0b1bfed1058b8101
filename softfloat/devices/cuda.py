"""NVIDIA GPUs, through the CUDA driver."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from cuda.bindings import driver

from softfloat.devices.base import GROUP, Device, Launch, Unit
from softfloat.devices.kernel import Kernel
from softfloat.devices.ptx import to_ptx
from softfloat.errors import SoftfloatError
from softfloat.formats import Array
from softfloat.operations import Operation


def _call(name: str, *arguments: Any) -> Any:
    status, *results = getattr(driver, name)(*arguments)
    if status != driver.CUresult.CUDA_SUCCESS:
        raise SoftfloatError(f"CUDA's {name} failed: {status.name}")
    return results[0] if results else None


class Cuda(Device):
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
        self._buffers: list[Any] = []
        self._capacity = 0

    def load(self, kernel: Kernel, operation: Operation) -> Launch:
        ptx, entry = to_ptx(kernel, operation)
        module = _call("cuModuleLoadData", ptx.encode() + b"\0")
        function = _call("cuModuleGetFunction", module, entry.encode())
        events = [_call("cuEventCreate", 0) for _ in range(2)]

        def launch(items: int, out: Array, operands: Sequence[Array]) -> float:
            buffers = self._upload([out, *operands])
            addresses = np.array([int(buffer) for buffer in buffers], np.uint64)
            parameters = addresses.ctypes.data + np.arange(len(buffers), dtype=np.uint64) * 8
            _call("cuEventRecord", events[0], 0)
            _call(
                "cuLaunchKernel",
                function,
                items // GROUP,
                1,
                1,
                GROUP,
                1,
                1,
                0,
                0,
                parameters.ctypes.data,
                0,
            )
            _call("cuEventRecord", events[1], 0)
            _call("cuMemcpyDtoH", out.ctypes.data, buffers[0], out.nbytes)
            return float(_call("cuEventElapsedTime", *events)) / 1e3

        return launch

    def _upload(self, arrays: list[Array]) -> list[Any]:
        if (size := max(array.nbytes for array in arrays)) > self._capacity:
            for buffer in self._buffers:
                _call("cuMemFree", buffer)
            self._buffers, self._capacity = [_call("cuMemAlloc", size) for _ in arrays], size
        for buffer, array in zip(self._buffers, arrays, strict=True):
            _call("cuMemcpyHtoD", buffer, array.ctypes.data, array.nbytes)
        return self._buffers


DEVICE = Cuda
