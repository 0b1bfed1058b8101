"""Asks a device what it is like, and how its driver reads source."""

from __future__ import annotations

import struct
from collections.abc import Sequence

from softfloat.codegen.ir.options import OptionKind, without_kinds
from softfloat.devices import macros
from softfloat.jobs.record import memory, numbers
from softfloat.jobs.record.entries import RecordedDevice, option_words
from softfloat.jobs.record.link import WORD, Indirect, Link, Unrecordable, packed

_NAMED_VERSION = struct.Struct("I64s")


class LiveDevice:
    """A device that a process uses."""

    def __init__(self, link: Link, handle: int) -> None:
        self._link, self.handle = link, handle
        self._macros: dict[str, dict[str, str | None]] = {}  # by the options they were asked under
        platform = link.number(handle, "DEVICE_PLATFORM")
        extensions = tuple(link.text(handle, "DEVICE_EXTENSIONS").split())
        has_half, has_double = (f"cl_khr_fp{bits}" in extensions for bits in (16, 64))
        self.description = RecordedDevice(
            name=link.text(handle, "DEVICE_NAME"),
            vendor=link.text(handle, "DEVICE_VENDOR"),
            version=link.text(handle, "DEVICE_VERSION"),
            driver_version=link.text(handle, "DRIVER_VERSION"),
            platform=link.text(platform, "PLATFORM_NAME"),
            platform_vendor=link.text(platform, "PLATFORM_VENDOR"),
            platform_version=link.text(platform, "PLATFORM_VERSION"),
            is_gpu=bool(link.number(handle, "DEVICE_TYPE") & numbers.DEVICE_TYPE_GPU),
            opencl_c_version=link.text(handle, "DEVICE_OPENCL_C_VERSION"),
            extensions=extensions,
            features=self._features(),
            address_bits=link.number(handle, "DEVICE_ADDRESS_BITS"),
            profile=link.text(handle, "DEVICE_PROFILE"),
            half_fp_config=link.number(handle, "DEVICE_HALF_FP_CONFIG") if has_half else 0,
            single_fp_config=link.number(handle, "DEVICE_SINGLE_FP_CONFIG"),
            double_fp_config=link.number(handle, "DEVICE_DOUBLE_FP_CONFIG") if has_double else 0,
            image_support=bool(link.number(handle, "DEVICE_IMAGE_SUPPORT")),
        )

    def _features(self) -> tuple[str, ...]:
        try:
            answer = self._link.info(self.handle, "DEVICE_OPENCL_C_FEATURES")
        except Unrecordable:  # it is older than OpenCL 3.0
            return ()
        return tuple(x.partition(b"\0")[0].decode() for _, x in _NAMED_VERSION.iter_unpack(answer))

    def macros(self, names: Sequence[str], options: str, queue: int) -> dict[str, str | None]:
        """Returns what the driver expands those names to under the options, or None."""
        words = without_kinds(option_words(options), OptionKind.PREPROCESSOR, OptionKind.UNKNOWN)
        options = " ".join([*(word for word in words if word != "-Werror"), "-w"])
        known = self._macros.setdefault(options, {})
        if unknown := [name for name in names if name not in known]:
            defined = macros.expansions(self._probed(unknown, options, queue))
            known |= {name: defined.get(name) for name in unknown}
        return {name: known[name] for name in names}

    def _probed(self, names: Sequence[str], options: str, queue: int) -> bytes:
        """Runs the kernel that writes the macros' expansions, and returns its text."""
        link, size = self._link, macros.ROOM * len(names)
        context = link.number(queue, "QUEUE_CONTEXT")
        source = Indirect(macros.probe(names).encode())
        with (
            link.created(
                "CreateProgramWithSource", "ReleaseProgram", context, 1, source
            ) as program,
            memory.scratch_buffer(link, queue, size) as text,
        ):
            link.do("BuildProgram", program, 1, packed(self.handle), options.encode())
            with link.created(
                "CreateKernel", "ReleaseKernel", program, b"softfloat_macros"
            ) as probe:
                link.do("SetKernelArg", probe, 0, WORD, packed(text))
                link.do("SetKernelArg", probe, 1, 4, struct.pack("I", size))
                link.do("EnqueueNDRangeKernel", queue, probe, 1, 0, packed(1))
                return memory.read_when_done(link, queue, text, size)
