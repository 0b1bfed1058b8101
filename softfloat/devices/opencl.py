"""Any OpenCL device, through pyopencl."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import Any

import pyopencl

from softfloat.codegen import llvm_tools
from softfloat.devices.base import Device, Launch, Unit, fitting_group
from softfloat.devices.kernel import Kernel
from softfloat.devices.signature import Parameter, fitting_entry, require_fit
from softfloat.errors import SoftfloatError
from softfloat.formats import F16, F64, Array
from softfloat.operations import Operation

cl: Any = pyopencl
_EXTENSIONS = {F16: "cl_khr_fp16", F64: "cl_khr_fp64"}


def _devices() -> list[Any]:
    try:
        found = [device for platform in cl.get_platforms() for device in platform.get_devices()]
    except cl.Error:
        found = []
    if not found:
        raise SoftfloatError(
            "no OpenCL device was found: install a driver, such as pocl-opencl-icd"
        )
    return found


class OpenCL(Device):
    takes_ir = False
    has_builtins = True

    @staticmethod
    def units() -> list[Unit]:
        return [
            Unit(f"{d.name.strip()} ({d.platform.name})", bool(d.type & cl.device_type.GPU))
            for d in _devices()
        ]

    def __init__(self, number: int) -> None:
        super().__init__(number)
        self._device = _devices()[number]
        self._context = cl.Context([self._device])
        self._queue = cl.CommandQueue(
            self._context, properties=cl.command_queue_properties.PROFILING_ENABLE
        )

    def load(self, kernel: Kernel, operation: Operation) -> Launch:
        self._require_types(operation)
        program = self._build(kernel, operation)
        function = cl.Kernel(
            program, kernel.choose_entry([f.function_name for f in program.all_kernels()])
        )
        require_fit(kernel, operation, [_parameter(function, i) for i in range(function.num_args)])
        size = function.get_work_group_info(
            cl.kernel_work_group_info.COMPILE_WORK_GROUP_SIZE, self._device
        )[0]
        group = (fitting_group(kernel, size),) if size else None

        def launch(items: int, out: Array, operands: Sequence[Array]) -> float:
            flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
            arrays = [out, *operands][: function.num_args]
            buffers = [cl.Buffer(self._context, flags, hostbuf=array) for array in arrays]
            function.set_args(*buffers)
            event = cl.enqueue_nd_range_kernel(self._queue, function, (items,), group)
            cl.enqueue_copy(self._queue, out, buffers[0])
            return float(event.profile.end - event.profile.start) / 1e9

        return launch

    def _require_types(self, operation: Operation) -> None:
        extensions = self._device.extensions.split()
        has_int64 = self._device.profile == "FULL_PROFILE" or "cles_khr_int64" in extensions
        for fmt in (operation.operand, operation.result):
            missing = fmt in _EXTENSIONS and _EXTENSIONS[fmt] not in extensions
            if missing or (fmt.bits == 64 and not has_int64):
                raise SoftfloatError(f"{self.unit.name} does not support {fmt.opencl}")

    def _build(self, kernel: Kernel, operation: Operation) -> Any:
        extensions, options = self._device.extensions.split(), ["-cl-kernel-arg-info"]
        try:
            if kernel.form == "cl":
                program = cl.Program(self._context, kernel.text)
                options += ["-I", f'"{kernel.folder}"' if " " in kernel.folder else kernel.folder]
            elif kernel.form == "spv" and "cl_khr_il_program" in extensions:
                program = cl.Program(self._context, kernel.data)
            elif kernel.form != "ptx" and "cl_khr_spir" in extensions:
                program = cl.Program(self._context, [self._device], [self._spir(kernel, operation)])
                options += ["-x", "spir", "-spir-std=1.2"]
            else:
                raise SoftfloatError(
                    f"{self.unit.name} takes no .{kernel.form} kernels: give it OpenCL C"
                )
            with warnings.catch_warnings(action="ignore", category=cl.CompilerWarning):
                return program.build(options, cache_dir=False)
        except cl.Error as error:
            log = str(error).partition(">:\n")[2].partition("(options:")[0].strip() or error
            raise SoftfloatError(f"{self.unit.name} cannot compile {kernel.name}: {log}") from None

    def _spir(self, kernel: Kernel, operation: Operation) -> bytes:
        text = kernel.as_ir()
        module, _ = fitting_entry(kernel, text, operation)
        triple = "spir64" if self._device.address_bits == 64 else "spir"
        if module.triple.split("-")[0] != triple:
            raise SoftfloatError(
                f"{self.unit.name} takes IR for {triple}, and {kernel.name} is not"
            )
        return (
            kernel.data
            if kernel.form == "bc"
            else llvm_tools.assemble(text, llvm_tools.text_version(text))
        )


def _parameter(function: Any, position: int) -> Parameter:
    try:
        kind = str(function.get_arg_info(position, cl.kernel_arg_info.TYPE_NAME)).strip("\0")
        space = function.get_arg_info(position, cl.kernel_arg_info.ADDRESS_QUALIFIER)
    except cl.Error:
        return Parameter()
    return Parameter(kind.endswith("*") and space != cl.kernel_arg_address_qualifier.LOCAL, kind)


DEVICE = OpenCL
