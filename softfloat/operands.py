"""From what callers pass to arrays of one format, with no silent change of any value's type."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from softfloat import core
from softfloat.errors import OperandTypeError, SoftfloatError
from softfloat.formats import F64, FORMATS, Array, Float, Format
from softfloat.program import NARROW


def format_of(dtype: Any) -> Format:
    try:
        dtype = np.dtype(dtype)
    except TypeError:
        raise OperandTypeError(f"{dtype!r} is not a NumPy type") from None
    name = f"{dtype.kind}{dtype.itemsize * 8}"
    if name not in FORMATS:
        raise OperandTypeError(f"{dtype} is not supported: use floats or integers of up to 64 bits")
    return FORMATS[name]


def as_operand(given: Any) -> Any:
    """A Python number, something with a dtype, or an object array of Python numbers."""
    if type(given) in (int, float) or isinstance(given, np.ndarray | np.generic):
        return given
    array = np.asarray(given)
    if isinstance(given, list | tuple | range) and array.dtype.kind in "fiuO":
        objects = np.array(given, dtype=object)
        if array.itemsize == 8 and {type(item) for item in objects.flat} <= {int, float}:
            return objects
    return array


def common_format(operands: Sequence[Any], dtype: Any) -> Format | None:
    """The type that arrays and `dtype` agree on. None if there are only Python integers."""
    typed = [operand.dtype for operand in operands if not is_untyped(operand)]
    formats = list(dict.fromkeys(map(format_of, typed if dtype is None else [*typed, dtype])))
    if len(formats) > 1:
        names = " and ".join(str(fmt.dtype) for fmt in formats)
        raise OperandTypeError(f"operands of different types, {names}: convert one yourself")
    if formats:
        return formats[0]
    return (
        F64 if any(type(item) is float for x in operands for item in np.ravel(x).tolist()) else None
    )


def is_untyped(operand: Any) -> bool:
    return type(operand) in (int, float) or operand.dtype == object


def converter(operand: Any, fmt: Format) -> Callable[[Any], Any] | None:
    """What turns operands like this one into `fmt`; None if a ufunc can take them as they are."""
    if not is_untyped(operand) or (type(operand) is float and fmt is F64):
        return None
    if type(operand) is float and isinstance(fmt, Float):
        narrow = core.function(NARROW[fmt])
        return lambda number: narrow(number, None)
    return partial(_from_objects if isinstance(operand, np.ndarray) else _from_number, fmt)


def _from_objects(fmt: Format, objects: Array) -> Array:
    return np.array([_from_number(fmt, x) for x in objects.flat], fmt.dtype).reshape(objects.shape)


def _from_number(fmt: Format, number: Any) -> Any:
    if type(number) is float and isinstance(fmt, Float):
        return number if fmt is F64 else core.function(NARROW[fmt])(number, None)
    if type(number) is not int:
        raise OperandTypeError(f"{number!r} cannot be an operand of type {fmt.dtype}")
    try:
        converted = (
            _from_number(fmt, float(number)) if isinstance(fmt, Float) else fmt.dtype.type(number)
        )
        if int(converted) == number:
            return converted
    except OverflowError:
        pass
    raise SoftfloatError(f"{number} does not fit {fmt.dtype}")
