"""Describes OpenCL's images and samplers, as data."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple

import numpy as np

from softfloat.errors import SoftfloatError
from softfloat.spec.formats import Array


class ChannelOrder(NamedTuple):
    """A channel order says which parts of a colour a texel holds."""

    code: int  # in OpenCL's API
    stored: str  # the part that each channel takes when the texel is written
    read: str  # the stored part that gives red, green, blue and alpha, or else 0 or 1


class ChannelType(NamedTuple):
    """A channel type says how each channel of a texel is stored."""

    code: int
    dtype: np.dtype[Any]
    suffix: str  # of the builtins that may read and write it, as in read_imageui
    scale: int = 0  # the stored number that means 1.0, in a normalised type


class ImageKind(NamedTuple):
    """A kind of image has one to three axes, and an array has one more for its layers."""

    code: int
    axes: int
    is_array: bool = False

    @property
    def rank(self) -> int:
        return self.axes + self.is_array


ORDERS = {
    "r": ChannelOrder(0x10B0, "r", "r001"),
    "a": ChannelOrder(0x10B1, "a", "000a"),
    "rg": ChannelOrder(0x10B2, "rg", "rg01"),
    "ra": ChannelOrder(0x10B3, "ra", "r00a"),
    "rgba": ChannelOrder(0x10B5, "rgba", "rgba"),
    "bgra": ChannelOrder(0x10B6, "bgra", "rgba"),
    "argb": ChannelOrder(0x10B7, "argb", "rgba"),
    "abgr": ChannelOrder(0x10C3, "abgr", "rgba"),
    "intensity": ChannelOrder(0x10B8, "r", "rrrr"),
    "luminance": ChannelOrder(0x10B9, "r", "rrr1"),
}
CHANNEL_TYPES = {
    "snorm_int8": ChannelType(0x10D0, np.dtype("i1"), "f", 127),
    "snorm_int16": ChannelType(0x10D1, np.dtype("i2"), "f", 32767),
    "unorm_int8": ChannelType(0x10D2, np.dtype("u1"), "f", 255),
    "unorm_int16": ChannelType(0x10D3, np.dtype("u2"), "f", 65535),
    "signed_int8": ChannelType(0x10D7, np.dtype("i1"), "i"),
    "signed_int16": ChannelType(0x10D8, np.dtype("i2"), "i"),
    "signed_int32": ChannelType(0x10D9, np.dtype("i4"), "i"),
    "unsigned_int8": ChannelType(0x10DA, np.dtype("u1"), "ui"),
    "unsigned_int16": ChannelType(0x10DB, np.dtype("u2"), "ui"),
    "unsigned_int32": ChannelType(0x10DC, np.dtype("u4"), "ui"),
    "half_float": ChannelType(0x10DD, np.dtype("f2"), "f"),
    "float": ChannelType(0x10DE, np.dtype("f4"), "f"),
}
KINDS = {
    "1d": ImageKind(0x10F4, 1),
    "1d_buffer": ImageKind(0x10F6, 1),
    "1d_array": ImageKind(0x10F5, 1, is_array=True),
    "2d": ImageKind(0x10F1, 2),
    "2d_array": ImageKind(0x10F3, 2, is_array=True),
    "3d": ImageKind(0x10F2, 3),
}
# The codes in OpenCL's API. In OpenCL C, a sampler's bits count the same lists.
ADDRESSINGS = {
    "none": 0x1130,
    "clamp_to_edge": 0x1131,
    "clamp": 0x1132,
    "repeat": 0x1133,
    "mirrored_repeat": 0x1134,
}
FILTERS = {"nearest": 0x1140, "linear": 0x1141}
NORMALIZED_BIT, ADDRESSING_BITS, NEAREST_BIT, LINEAR_BIT = 0x01, 0x0E, 0x10, 0x20
NO_SAMPLER = 0x40  # takes the place of those bits in an access that has no sampler
_USUAL_ORDERS = {1: "r", 2: "rg", 4: "rgba"}


def _name_in(table: Mapping[str, Any], given: str | int, what: str) -> str:
    """Returns the key that a name or a code of OpenCL's stands for."""
    for name, row in table.items():
        if str(given).lower() == name or given == getattr(row, "code", row):
            return name
    shown = f"{given:#x}" if isinstance(given, int) else given
    raise SoftfloatError(f"softfloat has no {what} {shown}: it has {', '.join(table)}")


class ImageLayout(NamedTuple):
    """A layout says how the texels of an image lie in memory, with no gaps."""

    kind: str
    order: str
    channel_type: str
    sizes: tuple[int, ...]  # the width, then any height, then any depth or number of layers

    @property
    def axes(self) -> int:
        return KINDS[self.kind].axes

    @property
    def channels(self) -> ChannelOrder:
        return ORDERS[self.order]

    @property
    def type(self) -> ChannelType:
        return CHANNEL_TYPES[self.channel_type]

    @property
    def shape(self) -> tuple[int, ...]:
        """Returns the shape of an array of the texels, whose last axis is for the channels."""
        return *reversed(self.sizes), len(self.channels.stored)

    @property
    def extent(self) -> tuple[int, ...]:
        """Returns the width, the height, the depth and the layers, with 1 for those it lacks."""
        return (*self.sizes[: self.axes], 1, 1)[:3] + (self.sizes[self.axes :] or (1,))

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.type.dtype.itemsize

    def __str__(self) -> str:
        return f"{self.kind} image of {self.order} {self.channel_type}"


@dataclass(frozen=True, eq=False)
class Image:
    """An image for a kernel, from an array whose axes are any depth, the rows and the columns.

    A further, last axis has the channels. By default the order is r, rg or rgba, the kind is the
    parameter's, and the channel type is the array's: normalised if the kernel takes it for floats.
    """

    array: Array
    _: KW_ONLY
    order: str | None = None
    channel_type: str | None = None
    kind: str | None = None

    @classmethod
    def from_bytes(
        cls,
        data: Any,
        order: str | int,
        channel_type: str | int,
        kind: str | int,
        sizes: Sequence[int],
    ) -> Image:
        """Returns the image in tightly packed bytes, given OpenCL's names or codes.

        `sizes` are the width, then any height, then any depth or number of layers.
        """
        layout = ImageLayout(
            _name_in(KINDS, kind, "kind of image"),
            _name_in(ORDERS, order, "channel order"),
            _name_in(CHANNEL_TYPES, channel_type, "channel type"),
            tuple(sizes),
        )
        packed = np.frombuffer(data, np.uint8)
        if packed.nbytes != layout.nbytes:
            raise SoftfloatError(
                f"a {layout} with those sizes has {layout.nbytes:,} bytes, not {packed.nbytes:,}"
            )
        array = packed.view(layout.type.dtype).reshape(layout.shape)
        return cls(array, order=layout.order, channel_type=layout.channel_type, kind=layout.kind)

    def layout(self, kind: str, suffix: str = "") -> ImageLayout:
        """Returns its layout as an image of that kind, for builtins with that suffix if known."""
        if self.kind is not None and _name_in(KINDS, self.kind, "kind of image") != kind:
            raise SoftfloatError(f"needs a {kind} image, not a {self.kind} one")
        shape, rank = np.shape(self.array), KINDS[kind].rank
        if len(shape) not in (rank, rank + 1) or 0 in shape:
            raise SoftfloatError(
                f"needs an array with {rank} axes, or one more for channels, not the shape {shape}"
            )
        count = math.prod(shape[rank:])
        order = _USUAL_ORDERS.get(count, "rgba") if self.order is None else self.order
        order = _name_in(ORDERS, order, "channel order")
        if count != len(ORDERS[order].stored):
            wanted = len(ORDERS[order].stored) if self.order else "1, 2 or 4"
            raise SoftfloatError(f"needs {wanted} channels in the array's last axis, not {count}")
        return ImageLayout(kind, order, self._channel_type(suffix), shape[:rank][::-1])

    def _channel_type(self, suffix: str) -> str:
        dtype = np.asarray(self.array).dtype.newbyteorder("=")
        names = [name for name, row in CHANNEL_TYPES.items() if row.dtype == dtype]
        if self.channel_type is not None:
            name = _name_in(CHANNEL_TYPES, self.channel_type, "channel type")
            if name not in names:
                raise SoftfloatError(f"needs {CHANNEL_TYPES[name].dtype} for {name}, not {dtype}")
            return name
        if not names:
            raise SoftfloatError(f"needs floats or integers of at most 32 bits, not {dtype}")
        return next((name for name in names if CHANNEL_TYPES[name].suffix == suffix), names[0])


@dataclass(frozen=True)
class Sampler:
    """A sampler for a kernel. The addressing and the filter are OpenCL's names or codes."""

    normalized: bool = False
    addressing: str | int = "clamp_to_edge"
    filter: str | int = "nearest"

    def __post_init__(self) -> None:
        object.__setattr__(self, "normalized", bool(self.normalized))
        object.__setattr__(self, "addressing", _name_in(ADDRESSINGS, self.addressing, "addressing"))
        object.__setattr__(self, "filter", _name_in(FILTERS, self.filter, "filter"))

    @classmethod
    def from_bits(cls, bits: int) -> Sampler:
        """Returns the sampler that a constant in OpenCL C stands for."""
        addressing = ADDRESSINGS["none"] + (bits & ADDRESSING_BITS) // 2
        filtering = "linear" if bits & LINEAR_BIT else "nearest"
        return cls(bool(bits & NORMALIZED_BIT), addressing, filtering)

    @property
    def bits(self) -> int:
        """Returns its constant in OpenCL C."""
        addressing = 2 * list(ADDRESSINGS).index(str(self.addressing))
        return self.normalized | addressing | (LINEAR_BIT if self.is_linear else NEAREST_BIT)

    @property
    def is_linear(self) -> bool:
        return self.filter == "linear"

    def __str__(self) -> str:
        """Returns its word on the command line."""
        return f"sampler:{self.filter}:{self.addressing}" + ":normalized" * self.normalized
