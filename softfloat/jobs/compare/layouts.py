"""Finds the numbers inside an element of a buffer, be it a scalar, a vector or a struct."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from softfloat.spec.formats import FORMATS, U8, Array, Float, Format

DType = np.dtype[Any]


class Field(NamedTuple):
    """One number in an element."""

    offset: int
    format: Format
    path: str = ""  # such as .mass or .position[2]

    def of(self, data: Array, itemsize: int) -> Array:
        """Returns a view of this field's bits in each element of these bytes."""
        count = len(data) // itemsize
        return np.ndarray(count, self.format.bits_dtype, data, self.offset, (itemsize,))


@cache
def fields(dtype: DType) -> tuple[Field, ...]:
    """Returns every number in an element of that type, leaving out the padding."""
    return tuple(_fields(dtype, 0, ""))


def _fields(dtype: DType, offset: int, path: str) -> Iterator[Field]:
    if dtype.fields is not None:
        for name, (part, start, *_) in dtype.fields.items():
            yield from _fields(part, offset + start, f"{path}.{name}")
    elif dtype.subdtype or (dtype.kind in "cV" and not _format(dtype)):
        half = np.dtype(f"f{dtype.itemsize // 2}") if dtype.kind == "c" else U8.storage
        part = dtype.subdtype[0] if dtype.subdtype else half
        for i in range(dtype.itemsize // part.itemsize):
            yield from _fields(part, offset + i * part.itemsize, f"{path}[{i}]")
    elif fmt := _format(dtype):
        yield Field(offset, fmt, path)


def _format(dtype: DType) -> Format | None:
    if dtype.kind == "b":
        return U8
    own = (f for f in FORMATS.values() if not f.spelling.ml_dtypes and f.storage == dtype)
    return next(own, None) or next((f for f in FORMATS.values() if f.dtype == dtype), None)


def without_padding(wanted: DType, given: DType) -> DType:
    """Returns the kernel's struct without the byte arrays that only pad it.

    clang spells some padding as such arrays. They are the ones that the caller's type lacks.
    """
    if not given.names or given.itemsize != wanted.itemsize:
        return wanted
    present = {field.offset for field in fields(given) if field.format.bits == 8}
    kept = [
        field
        for field in fields(wanted)
        if field.offset in present or field.format.bits > 8 or not field.path.endswith("]")
    ]
    if not kept or len(kept) == len(fields(wanted)):
        return wanted
    offsets, formats, names = zip(*((f.offset, f.format.dtype, f.path) for f in kept), strict=True)
    return np.dtype(
        {"names": names, "formats": formats, "offsets": offsets, "itemsize": wanted.itemsize}
    )


def holds(given: DType, wanted: DType) -> bool:
    """Tells whether an array of `given` has a fitting number wherever one of `wanted` has any."""
    if not fields(given):
        return False
    if given.names and len(fields(wanted)) > 1 and given.itemsize % wanted.itemsize:
        return False
    span = math.lcm(given.itemsize, wanted.itemsize)
    found, needed = (
        {start + f.offset: f.format for start in range(0, span, t.itemsize) for f in fields(t)}
        for t in (given, wanted)
    )
    return all(offset in found and _carries(found[offset], f) for offset, f in needed.items())


def _carries(given: Format, wanted: Format) -> bool:
    """Tells whether a number of one format may be passed as the other.

    IR does not tell an integer's sign, and an unsigned integer may hold a float's bits.
    """
    if given.bits != wanted.bits:
        return False
    if isinstance(wanted, Float):
        return given is wanted or given.storage.kind == "u"
    return given.storage.kind != "f"


def described(dtype: DType) -> str:
    """Returns what a message calls the type."""
    if not dtype.names:
        return str(dtype)
    listed = [f"{field.format.opencl} at {field.offset}" for field in fields(dtype)]
    shown = listed if len(listed) <= 8 else [*listed[:8], "..."]
    return f"{dtype.itemsize}-byte elements ({', '.join(shown)})"
