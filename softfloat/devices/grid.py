"""Checks and completes the range of work-items that a kernel is launched over."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

from softfloat.errors import SoftfloatError

Sizes = tuple[int, ...]
PORTABLE_GROUP = 128  # the most work-items that every Vulkan device allows in a workgroup
MAX_SIZE = 2**31 - 1


class Grid(NamedTuple):
    """A range of work-items. Each size has three entries, and those past `dimensions` are 1."""

    global_size: Sizes
    local_size: Sizes
    dimensions: int
    offset: Sizes = (0, 0, 0)  # the global id of the first work-item

    @classmethod
    def of(
        cls,
        global_size: int | Sequence[int],
        local_size: int | Sequence[int] | None = None,
        required: Sizes | None = None,
        largest: int = 1024,
        offset: int | Sequence[int] | None = None,
    ) -> Grid:
        """Returns the grid with those sizes, or refuses them.

        Without a local size it takes the one that the kernel requires, or else chooses one.
        `largest` is the most work-items that a workgroup may have.
        """
        whole = _sizes(global_size, "global")
        given = None if local_size is None else _sizes(local_size, "local")
        if given and len(given) != len(whole):
            raise SoftfloatError(
                f"the global size {whole} and the local size {given} differ in their dimensions"
            )
        group = _padded(given or required or _dividing(whole, min(largest, PORTABLE_GROUP)))
        if required and group != required:
            raise SoftfloatError(f"the kernel requires the local size {required}, not {given}")
        if any(size % part for size, part in zip(_padded(whole), group, strict=True)):
            raise SoftfloatError(
                f"the local size {given or required} does not divide the global size {whole}"
            )
        if math.prod(group) > largest:
            raise SoftfloatError(
                f"a workgroup has at most {largest:,} work-items here, not {math.prod(group):,}"
            )
        return cls(_padded(whole), group, len(whole), _offset(offset, whole))

    @property
    def groups(self) -> Sizes:
        """Returns the number of workgroups along each dimension."""
        return tuple(map(operator.floordiv, self.global_size, self.local_size))

    @property
    def sizes(self) -> tuple[Sizes, Sizes]:
        """Returns the global and the local size, as OpenCL takes them."""
        return self.global_size[: self.dimensions], self.local_size[: self.dimensions]

    @property
    def start(self) -> Sizes | None:
        """Returns the global offset as OpenCL takes it, which is None if it is all zeros."""
        return self.offset[: self.dimensions] if any(self.offset) else None


def _numbers(given: Any) -> Sizes:
    """Returns one whole number or several as a tuple, which is empty if they are anything else."""
    try:
        return tuple(map(operator.index, given if hasattr(given, "__iter__") else [given]))
    except TypeError:
        return ()


def _offset(given: Any, whole: Sizes) -> Sizes:
    offset = (0,) * len(whole) if given is None else _numbers(given)
    pairs = zip(offset, whole, strict=False)
    if len(offset) != len(whole) or not all(0 <= start <= MAX_SIZE - n for start, n in pairs):
        raise SoftfloatError(
            f"the global offset is a whole number for each dimension of {whole}, which keeps "
            f"every id from 0 to 2^31 - 2, not {given!r}"
        )
    return (*offset, 0, 0)[:3]


def _sizes(given: Any, which: str) -> Sizes:
    sizes = _numbers(given)
    if not 1 <= len(sizes) <= 3 or not all(1 <= size <= MAX_SIZE for size in sizes):
        raise SoftfloatError(
            f"the {which} size is one to three whole numbers from 1 to 2^31 - 1, not {given!r}"
        )
    return sizes


def _padded(sizes: Sizes) -> Sizes:
    return (*sizes, 1, 1)[:3]


def _dividing(whole: Sizes, room: int) -> Sizes:
    """Returns a local size that divides the global one, and has at most `room` work-items."""
    group = []
    for size, most in zip(whole, (room, room, 64), strict=False):  # devices limit the third
        group.append(next(n for n in range(min(room, most), 0, -1) if size % n == 0))
        room //= group[-1]
    return tuple(group)
