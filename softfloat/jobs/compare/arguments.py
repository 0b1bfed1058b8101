"""Fits a caller's values to a kernel's parameters, or refuses them."""

from __future__ import annotations

import numbers
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from softfloat.devices.base import Alias, Local
from softfloat.devices.parameters import BUFFER, IMAGE, LOCAL, SAMPLER, SCALAR, Parameter
from softfloat.errors import SoftfloatError
from softfloat.jobs.compare.buffer_files import RawBytes
from softfloat.jobs.compare.layouts import (
    DType,
    compared_struct,
    described,
    fields,
    holds,
    without_padding,
)
from softfloat.spec import literals
from softfloat.spec.formats import Array, Float, Format
from softfloat.spec.images import Image, ImageLayout, Sampler

MAX_LOCAL = 16 << 20


class Contents(NamedTuple):
    """The array that a buffer starts with, and the type by which it is compared."""

    array: Array
    element: DType  # whose fields are the numbers, without the padding
    image: ImageLayout | None = None  # if the array is an image's texels
    copy_of: int | None = None  # the position of the parameter that was given the same image


Value = Contents | Alias | Local | Sampler | bytes | None


def label(position: int, parameter: Parameter) -> str:
    """Returns the parameter's name, or one made from its position."""
    return parameter.name or f"arg{position}"


def fitted(value: Any, parameter: Parameter) -> Value:
    """Returns the value as the parameter takes it, or raises an error that says what it needs."""
    if parameter.kind == BUFFER:
        return value if value is None or isinstance(value, Alias) else _contents(value, parameter)
    if parameter.kind == IMAGE:
        return value if isinstance(value, Alias) else _image(value, parameter)
    if parameter.kind == SAMPLER:
        if not isinstance(value, Sampler):
            raise SoftfloatError(f"needs a Sampler, or a word such as nearest, not {_kind(value)}")
        return value
    if parameter.kind == LOCAL:
        return _local(value, parameter)
    if parameter.kind == SCALAR and parameter.dtype is not None:
        return _scalar(value, parameter, parameter.dtype)
    raise SoftfloatError(f"is {parameter.kind}, which softfloat cannot pass")


def _image(value: Any, parameter: Parameter) -> Contents:
    if not (isinstance(value, Image) or hasattr(value, "__array__")):
        raise SoftfloatError(f"needs an Image or an array, not {_kind(value)}")
    image = value if isinstance(value, Image) else Image(value)
    layout = image.layout(parameter.image_kind, parameter.suffix)
    array = np.asarray(image.array, layout.type.dtype)
    return Contents(array, array.dtype, layout)


def _contents(value: Any, parameter: Parameter) -> Contents:
    if isinstance(value, bytes | bytearray):
        value = RawBytes(np.frombuffer(value, np.uint8))
    if isinstance(value, RawBytes):
        value = value.data if parameter.type == "void*" else typed(value.data, parameter.dtype)
    if isinstance(value, np.generic | Local | Sequence) or not hasattr(value, "__array__"):
        raise SoftfloatError(f"needs an array, not {_kind(value)}")
    if np.ma.is_masked(value):
        raise SoftfloatError("has masked elements, which a kernel cannot skip")
    array = np.asarray(value)
    array = array.astype(array.dtype.newbyteorder("="), copy=False)
    if not array.size or not array.ndim or array.dtype.hasobject or not fields(array.dtype):
        raise SoftfloatError(f"needs an array of numbers, not {_kind(array)}")
    if parameter.points_to_bytes:
        return Contents(array, _element_in_bytes(array, parameter))
    return Contents(array, _element(array, parameter))


def _element(array: Array, parameter: Parameter) -> DType:
    """Returns the type by which an array is compared, or refuses an array that does not fit."""
    given, wanted = array.dtype, parameter.dtype
    if wanted is None or (parameter.is_guess and (given.names or not has_floats(wanted))):
        return given
    is_raw = given == np.uint8 and parameter.is_guess
    element = wanted if is_raw else _matched(given, parameter, wanted)
    if element is None:
        needed = without_padding(wanted, parameter.members)
        raise SoftfloatError(f"needs {described(needed)}, not {described(given)}")
    if parameter.number and parameter.number[1] == 3 and array.shape[1:][-1:] == (3,):
        raise SoftfloatError("needs rows of 4, since a vector of three takes the room of four")
    if array.nbytes % element.itemsize and parameter.is_guess:
        return given
    _require_whole(array.nbytes, element)
    is_plain_integer = element.kind in "iu" and given.kind in "iu"
    return given if is_plain_integer else element


def _matched(given: DType, parameter: Parameter, wanted: DType) -> DType | None:
    """Returns the numbers in the parameter's type `wanted`, or None if `given` does not fit it."""
    if parameter.members:
        return compared_struct(wanted, parameter.members, given)
    return wanted if holds(given, wanted) else None


def _element_in_bytes(array: Array, parameter: Parameter) -> DType:
    """Returns the type by which the array for a pointer to char, uchar or void is compared."""
    given, floats = array.dtype, parameter.floats
    if floats is not None and not given.names:
        is_bytes = given.itemsize == 1 and not has_floats(given)
        if is_bytes or holds(given, floats):
            return given if array.nbytes % floats.itemsize else floats
        raise SoftfloatError(f"needs bytes or {described(floats)}, not {described(given)}")
    if parameter.number and given.kind in "iu" and given.itemsize > 1:
        raise SoftfloatError(f"needs {parameter.dtype} or floats, not {given}")
    return given


def typed(data: Array, element: DType | None) -> Array:
    """Returns raw bytes as an array of the kernel's type, with a row for each vector's lanes."""
    if element is None:
        return data
    _require_whole(data.nbytes, element)
    if element.names == ("s",) and (lane := element["s"].base).names is None:
        return data.view(lane).reshape(-1, element.itemsize // lane.itemsize)
    return data.view(element)


def _require_whole(nbytes: int, element: DType) -> None:
    if nbytes % element.itemsize:
        raise SoftfloatError(
            f"has {nbytes:,} bytes, which is no whole number of {element.itemsize}-byte elements"
        )


def has_floats(dtype: DType) -> bool:
    """Tells whether any number in the type is a float."""
    return any(isinstance(field.format, Float) for field in fields(dtype))


def _local(value: Any, parameter: Parameter) -> Local:
    if not isinstance(value, Local):
        raise SoftfloatError(f"needs a size, Local(BYTES) or local:BYTES, not {_kind(value)}")
    if not isinstance(value.nbytes, numbers.Integral) or not 0 < value.nbytes <= MAX_LOCAL:
        raise SoftfloatError(f"needs 1 to {MAX_LOCAL:,} bytes, not {value.nbytes!r}")
    if parameter.dtype is not None and not parameter.is_guess:
        _require_whole(value.nbytes, parameter.dtype)
    return Local(int(value.nbytes))


def _scalar(value: Any, parameter: Parameter, layout: DType) -> bytes:
    """Returns a scalar's bytes. Python's numbers are converted, but NumPy's must have its type."""
    wanted = without_padding(layout, parameter.members)
    own, data = fields(wanted), bytearray(wanted.itemsize)
    if isinstance(value, np.ndarray | np.generic):
        array = np.asarray(value).astype(value.dtype.newbyteorder("="))
        fits = _matched(array.dtype, parameter, layout) is not None
        unpadded = own[-1].span.stop
        if array.nbytes not in (len(data), unpadded) or not fits:
            raise SoftfloatError(f"needs one {described(wanted)}, not {_kind(value)}")
        return array.tobytes().ljust(len(data), b"\0")
    if isinstance(value, bytes):
        if len(value) != len(data):
            raise SoftfloatError(f"needs {len(data)} bytes, not {len(value):,}")
        return value
    parts = (
        value
        if isinstance(value, tuple | list) and not isinstance(value, Local | Alias)
        else [value]
    )
    if len(parts) != len(own):
        raise SoftfloatError(f"needs {len(own)} numbers, not {len(parts)}")
    for (offset, fmt, _), part in zip(own, parts, strict=True):
        data[offset : offset + fmt.bits // 8] = _bits(fmt, part).to_bytes(fmt.bits // 8, "little")
    return bytes(data)


def _bits(fmt: Format, number: Any) -> int:
    if isinstance(number, str):
        is_decimal = number.isdecimal()  # which `parse` might take for bits
        return literals.parse(fmt, f"+{number}" if is_decimal else number)
    if isinstance(number, numbers.Integral):
        return literals.parse(fmt, f"{int(number):+}")
    if isinstance(number, numbers.Real) and isinstance(fmt, Float):
        return literals.parse(fmt, float(number).hex())
    raise SoftfloatError(f"needs {fmt.opencl}, not {_kind(number)}")


def _kind(value: Any) -> str:
    """Returns what a message calls the value."""
    if isinstance(value, np.ndarray):
        return f"an array of {described(value.dtype)} with shape {value.shape}"
    if isinstance(value, np.generic):
        return f"a scalar of {described(value.dtype)}"
    if value is None or isinstance(value, Alias):
        return "a pointer"
    return "local memory" if isinstance(value, Local) else f"a Python {type(value).__name__}"
