"""Defines what a recording holds. The names of these classes and fields are its stored format."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NewType

from softfloat.codegen.ir.options import OptionKind, without_kinds
from softfloat.errors import SoftfloatError

Digest = NewType("Digest", str)  # the SHA-256 of some contents, which is their name in the store
ImageKind = Literal["1d", "1d_buffer", "1d_array", "2d", "2d_array", "3d"]
Addressing = Literal["none", "clamp_to_edge", "clamp", "repeat", "mirrored_repeat"]
DIMENSIONS = {"1d": 1, "1d_buffer": 1, "1d_array": 2, "2d": 2, "2d_array": 3, "3d": 3}


@dataclass(frozen=True)
class Value:
    """An argument that is passed by value."""

    data: bytes


@dataclass(frozen=True)
class LocalMemory:
    """An argument that gives the size of a work-group's memory."""

    size: int


@dataclass(frozen=True)
class NullBuffer:
    """A null pointer that is passed for a buffer."""


@dataclass(frozen=True)
class Buffer:
    """A buffer or a sub-buffer, with its own `size` bytes before and after the launch."""

    root: int  # Arguments of one launch that have the same root lie in the same buffer.
    origin: int  # in bytes from the start of that buffer
    size: int
    before: Digest
    after: Digest


@dataclass(frozen=True)
class Image:
    """An image, whose contents are stored with no gaps between rows or slices."""

    root: int  # An image that is passed twice has the same root.
    kind: ImageKind
    order: str  # as OpenCL names it, without CL_, such as RGBA
    channel_type: str  # such as UNORM_INT8
    shape: tuple[int, ...]  # the width, then any height, then any depth or number of layers
    pixel_size: int
    before: Digest
    after: Digest

    def __post_init__(self) -> None:
        if len(self.shape) != DIMENSIONS[self.kind] or not self.size:
            raise SoftfloatError(f"a {self.kind} image cannot have the shape {self.shape}")

    @property
    def size(self) -> int:
        return math.prod(self.shape) * self.pixel_size


@dataclass(frozen=True)
class Sampler:
    """A sampler that is passed as an argument."""

    normalized: bool
    addressing: Addressing
    filter: Literal["nearest", "linear"]


Argument = Value | LocalMemory | NullBuffer | Buffer | Image | Sampler


@dataclass(frozen=True)
class RecordedDevice:
    """What a device says of itself. Each `fp_config` has OpenCL's bits, or 0 for a missing type."""

    name: str
    vendor: str
    version: str
    driver_version: str
    platform: str
    platform_vendor: str
    platform_version: str
    is_gpu: bool
    opencl_c_version: str
    extensions: tuple[str, ...]
    features: tuple[str, ...]  # of OpenCL C 3.0, such as __opencl_c_fp64
    address_bits: int
    profile: str
    half_fp_config: int
    single_fp_config: int
    double_fp_config: int
    image_support: bool


@dataclass(frozen=True)
class Program:
    """A program as it was built for one device. Two are equal if they have the same folder."""

    form: Literal["cl", "spv", "bc"] = field(compare=False)
    given_options: str = field(compare=False)  # to be shown; compile with `options`
    files: Mapping[str, Digest] = field(compare=False)  # the source and headers, by relative path
    include_folders: tuple[str, ...] = field(compare=False)  # relative too; they replace each -I
    # What the driver expanded the names that the source tests to, or None for an undefined one.
    macros: Mapping[str, str | None] = field(compare=False)
    folder: Path = field(default=Path(), metadata={"is_stored": False})

    def __post_init__(self) -> None:
        for name in (*self.files, *self.include_folders):
            if {"", ".", ".."} & set(name.split("/")) or "\0" in name:
                raise SoftfloatError(f"{name!r} is no path within a program's folder")
        if self.path.name not in self.files:
            raise SoftfloatError(f"the program lacks {self.path.name}")
        if "\0" in "".join(self.options):
            raise SoftfloatError("the build options have a null character")
        for name, expansion in self.macros.items():
            if not name.isidentifier() or "\n" in (expansion or ""):
                raise SoftfloatError(f"{name!r} is no macro of one line")

    @property
    def path(self) -> Path:
        """Returns the file that has the source or the IL."""
        return self.folder / f"kernel.{self.form}"

    @property
    def options(self) -> tuple[str, ...]:
        """Returns the options that compile `path` on any machine.

        Unknown ones are left out, since they could make a compiler write files or load code.
        """
        words = without_kinds(option_words(self.given_options), OptionKind.UNKNOWN)
        if self.form != "cl":
            return tuple(without_kinds(words, OptionKind.PREPROCESSOR, OptionKind.LANGUAGE))
        includes = (f"-I{self.folder / name}" for name in self.include_folders)
        return (*(word for word in words if not word.startswith("-I")), *includes)


def option_words(options: str) -> list[str]:
    """Splits build options as drivers do: only double quotes group, unless a backslash is first."""
    words = re.findall(r'(?:\\"|"(?:\\"|[^"])*+"|\S)+', options)
    return [re.sub(r'\\(")|"', r"\1", word) for word in words]


@dataclass(frozen=True)
class Launch:
    """One launch that finished, with all that is needed to run it again."""

    number: int  # from 1, in the order of all the launches that were seen, recorded or not
    process: int
    kernel: str
    program: Program
    device: RecordedDevice
    global_size: tuple[int, ...]
    local_size: tuple[int, ...] | None  # None if the driver chose it
    offset: tuple[int, ...]
    arguments: tuple[Argument, ...]

    def __post_init__(self) -> None:
        sizes = [self.global_size, *([] if self.local_size is None else [self.local_size])]
        if {len(x) for x in (*sizes, self.offset)} not in ({1}, {2}, {3}):
            raise SoftfloatError("the sizes and the offset need the same 1 to 3 dimensions")
        if not all(map(all, sizes)):
            raise SoftfloatError("the range is empty")


@dataclass(frozen=True)
class Skipped:
    """Launches of one kernel that were not recorded, all for one reason."""

    number: int  # of the first of them
    process: int
    kernel: str
    reason: str
    by_choice: bool  # they were not chosen, were over a cap on launches, or ran nothing
    count: int = 1
