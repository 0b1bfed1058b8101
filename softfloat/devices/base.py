"""Defines the interface that every device has, and opens a device by its name."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from softfloat.devices.grid import Grid, Sizes
from softfloat.devices.isolation import Child
from softfloat.devices.names import LIBRARIES
from softfloat.errors import SoftfloatError
from softfloat.spec.formats import F16, F64, I64, Array, Format
from softfloat.spec.images import ImageLayout, Sampler

if TYPE_CHECKING:
    from softfloat.codegen.ir.source import Source
    from softfloat.devices.parameters import Parameter
    from softfloat.devices.pool import Pool

T = TypeVar("T")


class Unit(NamedTuple):
    """A processor that a driver's library has found."""

    name: str
    is_gpu: bool


class Traits(NamedTuple):
    """What a device reports about itself that decides which results OpenCL's rules allow it."""

    flushes: frozenset[Format] = frozenset()  # the formats whose subnormals it may take for zero
    is_embedded: bool = False  # whether it has OpenCL's embedded profile, with its wider allowances


class Local(NamedTuple):
    """An argument that gives each workgroup this much local memory."""

    nbytes: int


class Alias(NamedTuple):
    """An argument that points into the buffer of another parameter."""

    position: int  # of that parameter
    offset: int = 0  # in bytes


class Buffer(ABC):
    """Memory that stays on the device for as long as this object lives.

    A margin lies on each side of what the kernel is given. Offsets are in bytes, and those below
    zero or past `nbytes` reach into the margins.
    """

    def __init__(self, nbytes: int, margin: int) -> None:
        self.nbytes, self.margin = nbytes, margin

    def write(self, array: Array, offset: int = 0) -> None:
        """Copies the array's bytes to the device, at that offset."""
        data = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
        self._write(data, self._position(offset, data.nbytes))

    def read(self, dtype: DTypeLike, offset: int = 0, count: int | None = None) -> Array:
        """Returns `count` values from that offset, or all up to the end of the buffer."""
        if count is None:
            count = (self.nbytes - offset) // np.dtype(dtype).itemsize
        array = np.empty(count, dtype)
        self._read(array.view(np.uint8), self._position(offset, array.nbytes))
        return array

    def _position(self, offset: int, nbytes: int) -> int:
        assert -self.margin <= offset <= self.nbytes + self.margin - nbytes
        return self.margin + offset

    @abstractmethod
    def _write(self, data: Array, position: int) -> None: ...

    @abstractmethod
    def _read(self, data: Array, position: int) -> None: ...


class ImageBuffer(Buffer):
    """The texels of an image. They stay on the host, and a device copies them for a launch."""

    def __init__(self, layout: ImageLayout) -> None:
        super().__init__(layout.nbytes, 0)
        self.layout, self.texels = layout, np.zeros(layout.nbytes, np.uint8)

    def _write(self, data: Array, position: int) -> None:
        self.texels[position : position + len(data)] = data

    def _read(self, data: Array, position: int) -> None:
        data[:] = self.texels[position : position + len(data)]


class Tail(NamedTuple):
    """The bytes of a buffer from an offset to its end, where another argument has all of it."""

    buffer: Buffer
    offset: int

    def require_aligned(self, alignment: int) -> None:
        if self.offset % alignment:
            raise Unsupported(
                f"this device starts a sub-buffer only at a multiple of {alignment} bytes, "
                f"not at {self.offset:,}"
            )


# A scalar, vector or struct is its bytes, and a null pointer is None.
Argument = Buffer | Tail | Local | Sampler | bytes | None


class LoadedKernel(ABC):
    """A kernel that a device has compiled."""

    name: str
    parameters: Sequence[Parameter]
    required_group: Sizes | None = None
    largest_group = 1024  # work-items in all
    most_groups: Sizes = (2**31 - 1, 2**31 - 1, 2**31 - 1)  # along each dimension

    def launch(
        self,
        arguments: Sequence[Argument],
        global_size: int | Sequence[int],
        local_size: int | Sequence[int] | None = None,
        offset: Sizes | None = None,
    ) -> float:
        """Runs the kernel to its end, and returns the seconds on the device's own timer."""
        grid = Grid.of(global_size, local_size, self.required_group, self.largest_group, offset)
        if any(count > most for count, most in zip(grid.groups, self.most_groups, strict=True)):
            raise SoftfloatError(
                f"the range has {grid.groups} workgroups, and this device allows {self.most_groups}"
            )
        assert len(arguments) == len(self.parameters)
        return self._launch(arguments, grid)

    @abstractmethod
    def _launch(self, arguments: Sequence[Argument], grid: Grid) -> float: ...


class Device(ABC):
    """A processor that has been opened, and can compile kernels and hold buffers."""

    takes_ir = True  # whether softfloat's own kernels come as LLVM IR, or as OpenCL C
    has_builtins = False  # whether it compiles OpenCL C with a library of its own
    sees_null = True  # whether a kernel can tell a null pointer from a buffer
    is_64_bit = False  # whether 64-bit integers are sure to be there, and quick
    size_bits = 32  # of the size_t in IR that is written for it
    largest_buffer: int  # in bytes, margins included

    @staticmethod
    @abstractmethod
    def units() -> list[Unit]:
        """Returns the processors of this kind. If there is none, an error says what to install."""

    def __init__(self, number: int) -> None:
        self.unit = self.units()[number]

    @abstractmethod
    def version(self) -> str:
        """Returns text that changes whenever the driver does, or a compiler on the way to it."""

    def traits(self, options: Sequence[str] = ()) -> Traits:
        """Returns what the device promises a kernel that is built with those options."""
        return Traits()

    def supports(self, fmt: Format) -> bool:
        """Tells whether kernels can compute with that type, and keep it in buffers."""
        return True

    @property
    def lacks(self) -> frozenset[Format]:
        """Returns the optional types that it does not support. I64 stands for both signs."""
        return frozenset(fmt for fmt in (F16, F64, I64) if not self.supports(fmt))

    def read(self, source: Source, emulated: frozenset[Format] = frozenset()) -> Source:
        """Returns a kernel as this device reads it: OpenCL C becomes unoptimised LLVM text.

        That text has line tables, and `load` compiles it with the source's options. A kernel in
        any other form is returned as it is. The source may use the `emulated` types, which a
        rewrite will remove, whether the device has them or not.
        """
        if source.form != "cl":
            return source
        return source.with_ir(self._with_fewest_types(partial(self._front_end, source), emulated))

    def _with_fewest_types(
        self, compiler: Callable[[frozenset[Format]], T], emulated: frozenset[Format] = frozenset()
    ) -> T:
        """Has a compiler hide the floats that this device lacks, unless the source needs them.

        A rewrite can then remove them, or `load` can name what is missing.
        """
        if hidden := self.lacks - emulated - {I64}:
            with suppress(SoftfloatError):
                return compiler(hidden)
        return compiler(frozenset())

    def _front_end(self, source: Source, _hidden: frozenset[Format]) -> str:
        """Returns the LLVM text of OpenCL C, under this device's macros, extensions and size_t.

        Of the optional floats, the source is offered all but the hidden ones.
        """
        return source.as_ir()

    @abstractmethod
    def load(self, kernel: Source) -> LoadedKernel:
        """Compiles the kernel, or raises `Unsupported` if it needs what this device lacks."""

    def buffer(self, nbytes: int, margin: int = 0) -> Buffer:
        """Returns a new buffer. The margin must be a multiple of 4,096, which aligns any type."""
        if nbytes + 2 * margin > self.largest_buffer:
            raise SoftfloatError(
                f"{self.unit.name} allows buffers of {self.largest_buffer - 2 * margin:,} bytes, "
                f"not {nbytes:,}"
            )
        return self._buffer(nbytes, margin)

    @abstractmethod
    def _buffer(self, nbytes: int, margin: int) -> Buffer: ...


class Unsupported(SoftfloatError):
    """The error for a kernel that is sound, but needs something that this device lacks."""


KINDS = tuple(LIBRARIES)
MODEL = "model"  # the device that computes what `compare` expects, which users never name


def parse_device(name: str) -> tuple[str, int | None]:
    """Returns the kind and any number in a name such as "vulkan" or "opencl:1"."""
    kind, colon, number = str(name).lower().partition(":")
    if kind not in KINDS or (colon and not number.isdecimal()):
        raise SoftfloatError(
            f"no device {name!r}: choose from {', '.join(KINDS)}, or one such as vulkan:1"
        )
    return kind, int(number) if colon else None


def device_class(kind: str) -> type[Device]:
    """Imports the driver for that kind of device, and returns its class."""
    library = LIBRARIES[kind]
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
    """Returns the processors of that kind. A child asks, as a broken driver can crash or hang."""
    with Child(timeout=60) as child:
        return child.call(f"the {kind} driver", _units, kind)


def _units(kind: str) -> list[Unit]:
    return device_class(kind).units()


def read_on(pool: Pool, device: str, source: Source) -> Source:
    """Returns a kernel as the device of that name reads it. This is a task for a pool."""
    if source.form != "cl":
        return source
    if parse_device(device)[0] in ("host", "cuda"):  # they use our clang, which needs no child
        return source.with_ir(source.as_ir())
    return pool.call(f"the {device} compiler", _read, device, source)


def _read(device: str, source: Source) -> Source:
    return open_device(device).read(source)


def open_device(name: str) -> Device:
    """Opens a device. A name with no number means the first GPU, or else the first processor."""
    if name == MODEL:
        model: Device = import_module("softfloat.devices.host").ModelDevice(0)
        return model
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
