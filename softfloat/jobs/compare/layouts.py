"""Finds the numbers inside an element of a buffer, be it a scalar, a vector or a struct."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from softfloat.devices.parameters import Member
from softfloat.spec.formats import FORMATS, U8, Array, Float, Format

DType = np.dtype[Any]


class Field(NamedTuple):
    """One number in an element."""

    offset: int
    format: Format
    path: str = ""  # such as .mass or .position[2]

    @property
    def span(self) -> range:
        """Returns the offsets of its bytes."""
        return range(self.offset, self.offset + self.format.bits // 8)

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


def struct_of(numbers: Iterable[Field], itemsize: int) -> DType:
    """Returns the type of a struct that has just these numbers."""
    ordered = sorted(numbers, key=lambda field: field.offset)
    return np.dtype(
        {
            "names": [f"at{field.offset}" for field in ordered],
            "formats": [field.format.dtype for field in ordered],
            "offsets": [field.offset for field in ordered],
            "itemsize": itemsize,
        }
    )


def without_padding(layout: DType, members: Sequence[Member]) -> DType:
    """Returns LLVM's layout of a struct, less the bytes that are known to be in no member."""
    used = {offset for member in members for offset in member.span}
    kept = [field for field in fields(layout) if field.offset in used]
    return struct_of(kept, layout.itemsize) if kept else layout


def compared_struct(layout: DType, members: Sequence[Member], given: DType) -> DType | None:
    """Returns the numbers to compare in a kernel's struct, or None if `given` does not fit it.

    A union is compared as bits, unless the caller's type `given` says what it holds. Bytes that
    may be padding are compared, unless that type leaves them out.
    """
    size = layout.itemsize
    own = {
        Field(member.offset + field.offset, field.format)
        for member in members
        for field in fields(member.dtype)
    }
    in_unions = _overlapping(own)
    plain = [field for field in own if field not in in_unions]

    # Raw bytes, and the type that generated values and raw files get, are no claim of the caller's.
    if given not in (layout, U8.storage):
        # Bytes may come within any wider number, as a uchar4 does in a uint32.
        wide = [field for field in plain if field.format.bits > 8]
        is_whole = given.itemsize % size == 0 or not given.names or len(own) == 1
        if not is_whole or (wide and not holds(given, struct_of(wide, size))):
            return None
        if given.itemsize == size:
            covered = _bytes_of(fields(given))
            padding = {m.offset for m in members if m.may_be_padding} - covered
            plain = [field for field in plain if field.offset not in padding]
            union_bytes = _bytes_of(in_unions)
            claimed = {f._replace(path="") for f in fields(given) if union_bytes.issuperset(f.span)}
            plain += claimed - _overlapping(claimed)

    # What is left of the unions is compared as unsigned integers, the widest first.
    taken = _bytes_of(plain)
    widest_first = sorted(in_unions, key=lambda field: (-field.format.bits, field.offset))
    single_bytes = [Field(offset, U8) for offset in _bytes_of(in_unions)]
    for field in widest_first + single_bytes:
        if taken.isdisjoint(field.span):
            plain.append(Field(field.offset, FORMATS[f"u{field.format.bits}"]))
            taken.update(field.span)
    return struct_of(plain, size)


def _bytes_of(numbers: Iterable[Field]) -> set[int]:
    return {offset for field in numbers for offset in field.span}


def _overlapping(numbers: set[Field]) -> set[Field]:
    """Returns those of the numbers that share a byte with another."""
    counts = Counter(offset for field in numbers for offset in field.span)
    return {field for field in numbers if any(counts[offset] > 1 for offset in field.span)}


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
