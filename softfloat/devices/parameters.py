"""Describes a kernel's parameters, as far as its source or its binary tells of them."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

import numpy as np

from softfloat.spec.formats import I8, OPENCL_TYPES, U8, Format

BUFFER, LOCAL, SCALAR = "a global buffer", "local memory", "a scalar"
IMAGE, SAMPLER = "an image", "a sampler"


class Member(NamedTuple):
    """One number in a struct. The members of a union overlap."""

    offset: int
    dtype: np.dtype[Any]
    may_be_padding: bool = False  # it is in an array of bytes that clang may have added

    @property
    def span(self) -> range:
        """Returns the offsets of its bytes."""
        return range(self.offset, self.offset + self.dtype.itemsize)


class Parameter(NamedTuple):
    """A parameter of a kernel: how it is passed, and what is known of its type."""

    kind: str = BUFFER  # or, in words, one that cannot be passed, such as "a pipe"
    type: str | None = None  # in OpenCL C, or else as the kernel spells it
    layout: np.dtype[Any] | None = None  # of the scalar or of an element, if more is known
    name: str = ""
    is_guess: bool = False  # the layout is only what the kernel is seen to load and store
    members: tuple[Member, ...] = ()  # of a struct or union, whose layout may show padding too
    floats: np.dtype[Any] | None = None  # the only type that is accessed in a buffer of bytes
    access: str = ""  # of an image: read_only, write_only or read_write
    suffix: str = ""  # of the builtins that read or write an image, as in read_imageui

    @property
    def points_to_bytes(self) -> bool:
        """Tells whether it is a pointer to char, uchar or void, which may hold anything."""
        is_bytes = self.number in ((I8, 1), (U8, 1)) or self.type == "void*"
        return is_bytes and self.kind != SCALAR

    @property
    def image_kind(self) -> str:
        """Returns the kind of an image, such as 2d_array."""
        return (self.type or "").removeprefix("image").removesuffix("_t")

    @property
    def number(self) -> tuple[Format, int] | None:
        """Returns the format and lanes, or None for an unknown type, a typedef or a struct."""
        spelled = (self.type or "").replace("unsigned ", "u")
        match = re.fullmatch(r"([a-z]+)(?: __attribute__\D+)?(\d*)[)* ]*", spelled)
        if match is None or match[1] not in OPENCL_TYPES:
            return None
        return OPENCL_TYPES[match[1]], int(match[2] or 1)

    @property
    def dtype(self) -> np.dtype[Any] | None:
        """Returns NumPy's type for the scalar or for one element, if it is known."""
        if self.number is None:
            return self.layout
        fmt, lanes = self.number
        return vector_dtype(fmt.storage, lanes)

    def __str__(self) -> str:
        """Returns the parameter as OpenCL C declares it."""
        fmt, lanes = self.number or (None, 1)
        spelled = f"{fmt.opencl}{lanes if lanes > 1 else ''}" if fmt else self.type or "void"
        space = {BUFFER: "global {} *{}", LOCAL: "local {} *{}"}.get(self.kind, "{} {}")
        return space.format(spelled.rstrip("*"), self.name).strip()


def room_for(lanes: int) -> int:
    """Returns the lanes that a vector takes in memory, where three take the room of four."""
    return 4 if lanes == 3 else lanes


def vector_dtype(lane: np.dtype[Any], lanes: int) -> np.dtype[Any]:
    """Returns NumPy's type for a vector. It is a struct, so that any padding is in no field."""
    if lanes == 1:
        return lane
    return np.dtype(
        {"names": ["s"], "formats": [(lane, lanes)], "itemsize": lane.itemsize * room_for(lanes)}
    )
