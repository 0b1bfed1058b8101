"""Any OpenCL device, through pyopencl."""

from __future__ import annotations

import re
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyopencl

from softfloat.codegen.ir import llvm_tools
from softfloat.codegen.ir.options import (
    OptionKind,
    as_directives,
    for_driver,
    linked_includes,
    without_kinds,
)
from softfloat.codegen.ir.source import Source
from softfloat.devices import macros, spir
from softfloat.devices.base import (
    Argument,
    Buffer,
    Device,
    ImageBuffer,
    LoadedKernel,
    Local,
    Tail,
    Traits,
    Unit,
    Unsupported,
)
from softfloat.devices.dialect import POCL, Dialect, language_version
from softfloat.devices.grid import Grid
from softfloat.devices.opencl_images import OpenCLImage, opencl_sampler
from softfloat.devices.parameters import BUFFER, IMAGE, LOCAL, SAMPLER, SCALAR, Parameter
from softfloat.devices.pocl_vectors import with_narrow_builtins
from softfloat.errors import SoftfloatError
from softfloat.spec.formats import F16, F32, F64, I64, Array, Format
from softfloat.spec.images import Sampler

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
    """An OpenCL buffer. If it has margins, the kernel is given a sub-buffer of it."""

    def __init__(self, queue: Any, nbytes: int, margin: int) -> None:
        super().__init__(nbytes, margin)
        self._queue = queue
        self._whole = cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, nbytes + 2 * margin)
        self.given = self._whole.get_sub_region(margin, nbytes + margin) if margin else self._whole

    def after(self, offset: int) -> Any:
        """Returns what a kernel is given for the bytes from that offset on."""
        size = self.nbytes + self.margin - offset
        return self._whole.get_sub_region(self.margin + offset, size) if offset else self.given

    def _write(self, data: Array, position: int) -> None:
        cl.enqueue_copy(self._queue, self._whole, data, dst_offset=position)

    def _read(self, data: Array, position: int) -> None:
        cl.enqueue_copy(self._queue, data, self._whole, src_offset=position)


class OpenCLKernel(LoadedKernel):
    """One kernel of a program that the driver has built."""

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
        given = list(map(self._for_driver, arguments, self.parameters))  # the list keeps them alive
        for position, x in enumerate(given):
            self._function.set_arg(position, x.given if isinstance(x, OpenCLImage) else x)
        event = cl.enqueue_nd_range_kernel(self._queue, self._function, *grid.sizes, grid.start)
        event.wait()
        for image in (x for x in given if isinstance(x, OpenCLImage)):
            image.read_back()
        return float(event.profile.end - event.profile.start) / 1e9

    def _for_driver(self, argument: Argument, parameter: Parameter) -> Any:
        if isinstance(argument, ImageBuffer):
            return OpenCLImage(self._queue, argument, parameter.access)
        if isinstance(argument, Sampler):
            return opencl_sampler(self._queue.context, argument)
        if isinstance(argument, Local):
            return cl.LocalMemory(argument.nbytes)
        if isinstance(argument, Tail):
            assert isinstance(argument.buffer, OpenCLBuffer)
            argument.require_aligned(self._queue.device.mem_base_addr_align // 8)
            return argument.buffer.after(argument.offset)
        return argument.given if isinstance(argument, OpenCLBuffer) else argument


class OpenCL(Device):
    """An OpenCL device, with a context and a queue that times its kernels."""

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
        self._platform = f"{self._device.platform.name} {self._device.platform.vendor}"
        self.size_bits = self._device.address_bits
        self._triple = "spir64" if self.size_bits == 64 else "spir"

    def traits(self, options: Sequence[str] = ()) -> Traits:
        configurations = {F16: "half_fp_config", F32: "single_fp_config", F64: "double_fp_config"}
        flushes = frozenset(
            fmt
            for fmt, query in configurations.items()
            if self.supports(fmt) and not getattr(self._device, query) & cl.device_fp_config.DENORM
        )
        return Traits(flushes, is_embedded=self._device.profile != "FULL_PROFILE")

    def version(self) -> str:
        versions = self._device.platform.version, self._device.driver_version
        return f"{versions} {self._extensions} {spir.can_assemble()}"

    def supports(self, fmt: Format) -> bool:
        has_int64 = self._device.profile == "FULL_PROFILE" or "cles_khr_int64" in self._extensions
        return fmt.spelling.extension in (None, *self._extensions) and (fmt.bits < 64 or has_int64)

    def load(self, kernel: Source) -> LoadedKernel:
        return OpenCLKernel(self._queue, self._build(kernel), kernel)

    def _buffer(self, nbytes: int, margin: int) -> Buffer:
        return OpenCLBuffer(self._queue, nbytes, margin)

    def _front_end(self, source: Source, hidden: frozenset[Format]) -> str:
        names = macros.names_to_ask(source)
        defined = self._macros(names, source)
        features = self._features() if language_version(defined) >= 300 else ()
        asked = {name: defined.get(name) for name in names}
        dialect = Dialect(asked, self._extensions, features, self.size_bits, self._platform)
        return dialect.read(source, emulated=self.lacks - hidden - {I64})

    def _features(self) -> list[str]:
        return [feature.name for feature in self._device.opencl_c_features]

    def _macros(self, names: Sequence[str], source: Source) -> dict[str, str]:
        """Returns what the driver expands those names to, under the source's options."""
        options = tuple(without_kinds(source.options, OptionKind.PREPROCESSOR))
        probe = Source("cl", macros.probe(names).encode(), source.name, options=options)
        text = self.buffer(macros.ROOM * len(names))
        self.load(probe).launch([text, np.uint32(text.nbytes).tobytes()], 1)
        return macros.expansions(text.read(np.uint8).tobytes())

    def _build(self, kernel: Source) -> Any:
        """Returns the built program, given those of the kernel's options that are the driver's."""
        options = for_driver(kernel.options, self._platform)
        if kernel.form != "cl":
            return self._compile(
                kernel, without_kinds(options, OptionKind.LANGUAGE, OptionKind.CONTRACTION)
            )
        lines, options = as_directives([f"-I{kernel.folder}", *options])
        with linked_includes(options) as links:
            options = [links.get(option, option) for option in options]
            return self._compile(replace(kernel, data=kernel.after(lines)), options)

    def _compile(self, kernel: Source, options: list[str]) -> Any:
        options = ["-cl-kernel-arg-info", *options]
        try:
            if kernel.form == "cl":
                program = cl.Program(self._context, kernel.text)
            elif kernel.form == "spv" and "cl_khr_il_program" in self._extensions:
                program = cl.Program(self._context, kernel.data)
            elif kernel.form != "ptx" and self._takes_bitcode():
                program = cl.Program(self._context, [self._device], [self._bitcode(kernel)])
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

    def _bitcode(self, kernel: Source) -> bytes:
        """Returns a kernel as SPIR that this driver can link."""
        text, module = self._module(kernel)
        if POCL in self._platform:
            linkable = with_narrow_builtins(spir.with_pocl_names(text))
            linkable = spir.with_local_variables_in_kernels(linkable, kernel.name)
            if linkable != text:
                return spir.as_bitcode(linkable, llvm_tools.parse(linkable, kernel.name))
        is_old = kernel.form == "bc" and spir.is_old(kernel.data)
        return kernel.data if is_old else spir.as_bitcode(text, module)

    def _takes_bitcode(self) -> bool:
        """Tells whether to give it SPIR. Without llvm-as, SPIR-V is better: it needs no tool."""
        takes_spirv = "cl_khr_il_program" in self._extensions
        return "cl_khr_spir" in self._extensions and (spir.can_assemble() or not takes_spirv)

    def _module(self, kernel: Source) -> tuple[str, Any]:
        text = kernel.as_ir()
        triple = self._triple
        module = llvm_tools.parse(text, kernel.name)
        if module.triple.split("-")[0] != triple:
            raise Unsupported(f"{self.unit.name} takes IR for {triple}, and {kernel.name} is not")
        return text, module


def _parameter(function: Any, position: int) -> Parameter:
    try:
        kind = str(function.get_arg_info(position, cl.kernel_arg_info.TYPE_NAME)).strip("\0")
        space = function.get_arg_info(position, cl.kernel_arg_info.ADDRESS_QUALIFIER)
    except cl.Error:
        return Parameter()
    if re.fullmatch(r"image[123]d\w*_t", kind):
        access = function.get_arg_info(position, cl.kernel_arg_info.ACCESS_QUALIFIER)
        return Parameter(
            IMAGE, kind, access=cl.kernel_arg_access_qualifier.to_string(access).lower()
        )
    if not kind.endswith("*"):
        return Parameter(SAMPLER if kind == "sampler_t" else SCALAR, kind)
    return Parameter(LOCAL if space == cl.kernel_arg_address_qualifier.LOCAL else BUFFER, kind)


DEVICE = OpenCL
