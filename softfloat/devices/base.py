"""The interface that every device has, and the table of devices."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import NamedTuple

from softfloat.devices.isolation import Child
from softfloat.devices.kernel import Kernel
from softfloat.errors import SoftfloatError
from softfloat.formats import Array
from softfloat.operations import Operation

GROUP = 256  # work-items come in multiples of this, since kernels check no bounds

# Runs that many work-items on `out` and the operands. Gives the seconds on the device's own timer.
Launch = Callable[[int, Array, Sequence[Array]], float]


class Unit(NamedTuple):
    """One processor that a library found."""

    name: str
    is_gpu: bool


class Device(ABC):
    takes_ir = True  # whether softfloat's own kernels come as LLVM IR, or as OpenCL C
    has_builtins = False  # whether it compiles OpenCL C with a library of its own

    @staticmethod
    @abstractmethod
    def units() -> list[Unit]:
        """At least one; if there is none, an error says what to install."""

    def __init__(self, number: int) -> None:
        self.unit = self.units()[number]

    @abstractmethod
    def load(self, kernel: Kernel, operation: Operation) -> Launch:
        """Compiles the kernel, and refuses one that does not fit the operation."""


_LIBRARIES = {"host": "llvmlite", "opencl": "pyopencl", "vulkan": "vulkan", "cuda": "cuda-bindings"}
KINDS = tuple(_LIBRARIES)


def parse_device(name: str) -> tuple[str, int | None]:
    """Such as "vulkan", or "opencl:1"."""
    kind, colon, number = str(name).lower().partition(":")
    if kind not in KINDS or (colon and not number.isdecimal()):
        raise SoftfloatError(
            f"no device {name!r}: choose from {', '.join(KINDS)}, or one such as vulkan:1"
        )
    return kind, int(number) if colon else None


def fitting_group(kernel: Kernel, size: int) -> int:
    if size < 1 or GROUP % size:
        raise SoftfloatError(
            f"{kernel.name} has workgroups of {size}, which does not divide {GROUP}"
        )
    return size


def device_class(kind: str) -> type[Device]:
    library = _LIBRARIES[kind]
    try:
        module = import_module(f"softfloat.devices.{kind}")
    except ModuleNotFoundError:
        raise SoftfloatError(f"{library} is not installed: pip install {library}") from None
    except (ImportError, OSError) as error:  # some open the driver's loader as they are imported
        raise SoftfloatError(
            f"{library} cannot load: install a driver for {kind} ({error})"
        ) from None
    found: type[Device] = module.DEVICE
    return found


def find_units(kind: str) -> list[Unit]:
    """Asks in a child process, since a broken driver can crash or hang as it loads."""
    with Child(timeout=60) as child:
        return child.call(f"the {kind} driver", _units, kind)


def _units(kind: str) -> list[Unit]:
    return device_class(kind).units()


def open_device(name: str) -> Device:
    """Without a number: the first GPU, or else the first of any kind."""
    kind, number = parse_device(name)
    device = device_class(kind)
    units = device.units()
    if number is None:
        number = next((i for i, unit in enumerate(units) if unit.is_gpu), 0)
    if number >= len(units):
        raise SoftfloatError(
            f"no device {name}: the last is {kind}:{len(units) - 1} (see softfloat info)"
        )
    return device(number)
