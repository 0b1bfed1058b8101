"""Stands for the device on which a launch was recorded, which need not be at hand."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

from softfloat.codegen.ir.source import Source
from softfloat.devices.base import Traits, device_class
from softfloat.devices.dialect import Dialect
from softfloat.devices.isolation import Child
from softfloat.errors import SoftfloatError
from softfloat.jobs.compare.offline import Dump, DumpReader
from softfloat.jobs.compare.recorded.arguments import RecordedArguments
from softfloat.jobs.compare.runner import DeviceView
from softfloat.jobs.compare.workload import Workload
from softfloat.jobs.record.entries import Program, RecordedDevice
from softfloat.jobs.store import Snapshot
from softfloat.spec.formats import F16, F32, F64

_KEEPS_SUBNORMALS = 1  # OpenCL's CL_FP_DENORM


def described(device: RecordedDevice) -> str:
    """Returns the device's name, as `opencl` gives it for one of this machine's."""
    return f"{device.name.strip()} ({device.platform})"


@dataclass(frozen=True)
class RecordedReader(DumpReader):
    """Reads a program with the macros and the extensions that its device was recorded to have."""

    device: RecordedDevice
    program: Program

    def read(self, program: Source) -> DeviceView:
        device = self.device
        if program.form == "cl":
            dialect = Dialect(
                self.program.macros,
                device.extensions,
                device.features,
                device.address_bits,
                device.platform,
            )
            program = program.with_ir(dialect.read(program))
        bits = {
            F16: device.half_fp_config,
            F32: device.single_fp_config,
            F64: device.double_fp_config,
        }
        flushes = frozenset(fmt for fmt, own in bits.items() if own and not own & _KEEPS_SUBNORMALS)
        return DeviceView(program, Traits(flushes, is_embedded=device.profile != "FULL_PROFILE"))


class RecordedResults(Dump):
    """The buffers that a recorded launch left."""

    def __init__(self, reader: RecordedReader, arguments: RecordedArguments, twin: str | None):
        self.device = f"the recorded device, {described(reader.device)}"
        self.reader, self.twin, self._arguments = reader, twin, arguments

    def read(self, workload: Workload, expected: Snapshot) -> Snapshot:
        store, copies = workload.launch.store, workload.copied_images  # a copy is never written
        after = self._arguments.after
        return {i: expected[i] if i in copies else store.put_array(after(i)) for i in expected}


@cache
def twin_of(device: RecordedDevice) -> str | None:
    """Returns the name of this machine's device with that name and that driver, if it has one."""
    try:
        with Child(timeout=60) as child:  # a broken driver can crash or hang
            return child.call("the opencl driver", _twin_of, device)
    except SoftfloatError:
        return None


def _twin_of(recorded: RecordedDevice) -> str | None:
    opencl, versions = device_class("opencl"), (recorded.platform_version, recorded.driver_version)
    for number, unit in enumerate(opencl.units()):
        if unit.name == described(recorded) and opencl(number).version().startswith(str(versions)):
            return f"opencl:{number}"
    return None
