"""Any OpenCL device, through pyopencl."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import Any

import pyopencl

from softfloat.codegen.ir import llvm_tools
from softfloat.codegen.ir.source import Source
from softfloat.devices import spir
from softfloat.devices.base import Argument, Buffer, Device, LoadedKernel, Local, Unit, Unsupported
from softfloat.devices.grid import Grid
from softfloat.devices.parameters import BUFFER, LOCAL, SCALAR, Parameter
from softfloat.errors import SoftfloatError
from softfloat.spec.formats import Array, Format

cl: Any = pyopencl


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


class OpenCLBuffer(Buffer):
    def __init__(self, queue: Any, nbytes: int, margin: int) -> None:
        super().__init__(nbytes, margin)
        self._queue = queue
        self._whole = cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, nbytes + 2 * margin)
        self.given = self._whole.get_sub_region(margin, nbytes + margin) if margin else self._whole

    def _write(self, data: Array, position: int) -> None:
        cl.enqueue_copy(self._queue, self._whole, data, dst_offset=position)

    def _read(self, data: Array, position: int) -> None:
        cl.enqueue_copy(self._queue, data, self._whole, src_offset=position)


class OpenCLKernel(LoadedKernel):
    def __init__(self, queue: Any, built: Any, kernel: Source) -> None:
        self._queue, self.name = queue, kernel.name
        # PoCL renames a kernel that is called as a builtin is, such as step.
        names = {name.removeprefix("_cl_"): name for name in built.kernel_names.split(";") if name}
        self._function = function = cl.Kernel(built, names[kernel.choose_entry(list(names))])
        self.parameters = [_parameter(function, i) for i in range(function.num_args)]
        info = cl.kernel_work_group_info
        required = function.get_work_group_info(info.COMPILE_WORK_GROUP_SIZE, queue.device)
        self.required_group = tuple(required) if any(required) else None
        self.largest_group = function.get_work_group_info(info.WORK_GROUP_SIZE, queue.device)

    def _launch(self, arguments: Sequence[Argument], grid: Grid) -> float:
        for position, argument in enumerate(arguments):
            if isinstance(argument, Local):
                self._function.set_arg(position, cl.LocalMemory(argument.nbytes))
            else:
                self._function.set_arg(
                    position, argument.given if isinstance(argument, OpenCLBuffer) else argument
                )
        event = cl.enqueue_nd_range_kernel(self._queue, self._function, *grid.sizes)
        event.wait()
        return float(event.profile.end - event.profile.start) / 1e9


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
        self._extensions = self._device.extensions.split()
        self.largest_buffer = self._device.max_mem_alloc_size

    def supports(self, fmt: Format) -> bool:
        has_int64 = self._device.profile == "FULL_PROFILE" or "cles_khr_int64" in self._extensions
        return fmt.spelling.extension in (None, *self._extensions) and (fmt.bits < 64 or has_int64)

    def load(self, kernel: Source) -> LoadedKernel:
        return OpenCLKernel(self._queue, self._build(kernel), kernel)

    def _buffer(self, nbytes: int, margin: int) -> Buffer:
        return OpenCLBuffer(self._queue, nbytes, margin)

    def _build(self, kernel: Source) -> Any:
        options = ["-cl-kernel-arg-info", *map(_quoted, kernel.options)]
        try:
            if kernel.form == "cl":
                program = cl.Program(self._context, kernel.text)
                options += ["-I", _quoted(kernel.folder)]
            elif kernel.form == "spv" and "cl_khr_il_program" in self._extensions:
                program = cl.Program(self._context, kernel.data)
            elif kernel.form != "ptx" and self._takes_bitcode():
                text, module = self._module(kernel)
                is_old = kernel.form == "bc" and spir.is_old(kernel.data)
                bitcode = kernel.data if is_old else spir.as_bitcode(text, module)
                program = cl.Program(self._context, [self._device], [bitcode])
                options += ["-x", "spir", "-spir-std=1.2"]
            elif kernel.form != "ptx" and "cl_khr_il_program" in self._extensions:
                program = cl.Program(self._context, spir.as_spirv(self._module(kernel)[1]))
            else:
                raise Unsupported(
                    f"{self.unit.name} takes no .{kernel.form} kernels: give it OpenCL C"
                )
            with warnings.catch_warnings(action="ignore", category=cl.CompilerWarning):
                return program.build(options, cache_dir=False)
        except cl.Error as error:
            log = str(error).partition(">:\n")[2].partition("(options:")[0].strip() or error
            raise SoftfloatError(f"{self.unit.name} cannot compile {kernel.name}: {log}") from None

    def _takes_bitcode(self) -> bool:
        """Tells whether to give it SPIR. Without llvm-as, SPIR-V is better: it needs no tool."""
        takes_spirv = "cl_khr_il_program" in self._extensions
        return "cl_khr_spir" in self._extensions and (spir.can_assemble() or not takes_spirv)

    def _module(self, kernel: Source) -> tuple[str, Any]:
        text = kernel.as_ir()
        triple = "spir64" if self._device.address_bits == 64 else "spir"
        module = llvm_tools.parse(text, kernel.name)
        if module.triple.split("-")[0] != triple:
            raise Unsupported(f"{self.unit.name} takes IR for {triple}, and {kernel.name} is not")
        return text, module


def _quoted(word: str) -> str:
    return f'"{word}"' if " " in word else word


def _parameter(function: Any, position: int) -> Parameter:
    try:
        kind = str(function.get_arg_info(position, cl.kernel_arg_info.TYPE_NAME)).strip("\0")
        space = function.get_arg_info(position, cl.kernel_arg_info.ADDRESS_QUALIFIER)
    except cl.Error:
        return Parameter()
    if not kind.endswith("*"):
        return Parameter(SCALAR, kind)
    return Parameter(LOCAL if space == cl.kernel_arg_address_qualifier.LOCAL else BUFFER, kind)


DEVICE = OpenCL
