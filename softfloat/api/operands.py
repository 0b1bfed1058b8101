"""Turns what callers pass into arrays of one format, and never silently changes a value's type."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, lru_cache, partial
from typing import Any

import numpy as np

from softfloat import core
from softfloat.errors import OperandTypeError, SoftfloatError
from softfloat.model.models import Model
from softfloat.spec.formats import F64, FORMATS, I64, U64, Array, Float, Format, Integer

NUMBERS = {int, float}
_SEQUENCES = (list, tuple, range, deque)


def numpy_name(fmt: Format) -> str:
    return fmt.spelling.ml_dtypes or fmt.storage.name


_BY_NUMPY_NAME = {numpy_name(fmt): fmt for fmt in FORMATS.values()}
# These count bits in our names and bytes in NumPy's. We have no type of NumPy's "f16", 16 bytes.
_AMBIGUOUS = ("i8", "u8")
_BY_NAME = _BY_NUMPY_NAME | {name: fmt for name, fmt in FORMATS.items() if name not in _AMBIGUOUS}


@cache
def _name(dtype: np.dtype[Any]) -> str:
    """Returns the type's name, which ignores byte order. It is cached because NumPy is slow."""
    return dtype.name


def format_of(dtype: Any, parameter: str = "dtype") -> Format:
    """Returns the format for a NumPy type or one of our names. It refuses an ambiguous name."""
    if isinstance(dtype, str) and dtype in _AMBIGUOUS:
        raise OperandTypeError(
            f"{parameter}={dtype!r} is 8 bits in softfloat's names but 8 bytes in NumPy's: "
            f"write {numpy_name(FORMATS[dtype])!r} or {np.dtype(dtype).name!r}"
        )
    if isinstance(dtype, str) and dtype in _BY_NAME:
        return _BY_NAME[dtype]
    try:
        dtype = np.dtype(dtype)
    except (TypeError, ValueError):
        raise OperandTypeError(f"{dtype!r} is not a NumPy type") from None
    if _name(dtype) not in _BY_NUMPY_NAME:
        raise OperandTypeError(f"{dtype} is not supported: use {', '.join(_BY_NUMPY_NAME)}")
    return _BY_NUMPY_NAME[_name(dtype)]


def target_format(to: Any) -> Format:
    """Returns the format to convert to."""
    if to is None:
        raise OperandTypeError("to must be a type, such as np.int32, not None")
    return format_of(to, "to")


def holds(dtype: np.dtype[Any], fmt: Format) -> bool:
    """Tells whether arrays of this type hold the format, in either byte order.

    If NumPy lacks the format, an array of its bits counts too.
    """
    return _name(dtype) in (numpy_name(fmt), _name(fmt.storage))


def as_operand(given: Any) -> Any:
    """Returns the argument as a Python number, a NumPy value, or an object array of numbers."""
    if type(given) in NUMBERS or isinstance(given, np.generic):
        return given
    if isinstance(given, _SEQUENCES):
        return _from_sequence(given)
    array = np.asarray(given)
    if array.dtype == object:
        return _from_sequence(array.ravel().tolist()).reshape(array.shape)
    return array


def common_format(operands: Sequence[Any], dtype: Any) -> Format | None:
    """Returns the format that the arrays and `dtype` agree on.

    Python numbers alone give binary64, or None if they are all integers.
    """
    dtypes = [operand.dtype for operand in operands if not is_untyped(operand)]
    if dtype is not None:
        stated = format_of(dtype)
        return _only([*(stated if holds(d, stated) else format_of(d) for d in dtypes), stated])
    if dtypes:
        return _only(map(format_of, dtypes))
    kinds = {kind for x in operands for kind in set(map(type, np.asarray(x, object).flat))}
    return None if kinds == {int} else F64


def integer_format(integers: Any) -> Format:
    """Returns int64 or uint64, whichever first holds all these Python integers."""
    objects = np.asarray(integers, object)
    for fmt in (I64, U64):
        if fmt.min <= objects.min() and objects.max() <= fmt.max:
            return fmt
    raise SoftfloatError("neither int64 nor uint64 holds all of these Python integers")


def is_untyped(operand: Any) -> bool:
    """Tells whether the operand is a Python number, or an object array of them."""
    return type(operand) in NUMBERS or operand.dtype == object


def converter(operand: Any, fmt: Format) -> Callable[[Any], Any] | None:
    """Returns a function that turns such operands into the format's storage type.

    It returns None if they have that type already.
    """
    if type(operand) is float and isinstance(fmt, Float):
        return None if fmt is F64 else _narrowing(fmt)
    if type(operand) in NUMBERS:
        return lru_cache(partial(_from_number, fmt))
    if is_untyped(operand):
        return partial(_from_objects, fmt)
    return storage_view(operand.dtype, fmt)


def integer_converter(operand: Any, fmt: Format) -> Callable[[Any], Any] | None:
    """Returns what `converter` does, for an operand such as ldexp's exponent.

    That may have any integer type, as long as the format holds its values.
    """
    if is_untyped(operand) or holds(operand.dtype, fmt):
        return converter(operand, fmt)
    if operand.dtype.kind not in "iu":
        raise OperandTypeError(f"n must be of an integer type, not {operand.dtype}")
    return partial(_from_integers, fmt)


def storage_view(dtype: np.dtype[Any], fmt: Format) -> Callable[[Any], Any] | None:
    """Returns a function that views an ml_dtypes array as its bits, which the core takes.

    It returns None for NumPy's own types.
    """
    if dtype.name == fmt.storage.name:
        return None
    storage = fmt.storage if dtype.isnative else fmt.storage.newbyteorder()
    return lambda array: array.view(storage)


def _only(formats: Iterable[Format]) -> Format:
    first, *others = dict.fromkeys(formats)
    if others:
        names = " and ".join(map(numpy_name, (first, *others)))
        raise OperandTypeError(f"operands of different types, {names}: convert one yourself")
    return first


def _from_sequence(items: Sequence[Any]) -> Array:
    """Makes an array of a list. Python numbers take the type of the NumPy values beside them."""
    dtypes = dict.fromkeys(_dtypes_in(items))
    fmt = _only(map(format_of, dtypes)) if dtypes else None
    try:
        return np.array(items, object) if fmt is None else np.array(_typed(fmt, items), fmt.dtype)
    except SoftfloatError:
        raise
    except ValueError:
        raise SoftfloatError("the rows of an operand differ in length") from None


def _dtypes_in(items: Any) -> Iterator[np.dtype[Any]]:
    if not isinstance(items, _SEQUENCES):
        if type(items) not in NUMBERS:
            yield np.asarray(items).dtype
    elif not set(map(type, items)) <= NUMBERS:
        for item in items:
            yield from _dtypes_in(item)


def _typed(fmt: Format, item: Any) -> Any:
    if isinstance(item, _SEQUENCES):
        return [_typed(fmt, part) for part in item]
    return _from_number(fmt, item).view(fmt.dtype) if type(item) in NUMBERS else item


def _narrowing(fmt: Float) -> Callable[[Any], Any]:
    """Returns a function that rounds binary64 to the format, whatever the processor's mode is."""
    if fmt is F64:
        return partial(np.asarray, dtype=np.float64)  # older NumPy's float64([x]) is a scalar
    if fmt not in core.shortcuts:
        narrow = core.function(Model.of(f"convert.{fmt}.{F64}").program)
        core.shortcuts[fmt] = lambda numbers: narrow(numbers, None)
    return core.shortcuts[fmt]


def _from_objects(fmt: Format, objects: Array) -> Any:
    kinds = set(map(type, objects.flat))
    if isinstance(fmt, Integer) and kinds == {int}:
        _require_held(fmt, objects.min())
        _require_held(fmt, objects.max())
    elif kinds != {float} or not isinstance(fmt, Float):
        for number in objects.flat:
            _require_held(fmt, number)
    if isinstance(fmt, Float):
        return _narrowing(fmt)(objects.astype(np.float64))
    return objects.astype(fmt.storage)


def _from_integers(fmt: Format, integers: Array) -> Array:
    if integers.size and not np.can_cast(integers.dtype, fmt.storage):
        _require_held(fmt, int(integers.min()))
        _require_held(fmt, int(integers.max()))
    return integers.astype(fmt.storage)


def _from_number(fmt: Format, number: Any) -> Any:
    _require_held(fmt, number)
    return _narrowing(fmt)(float(number)) if isinstance(fmt, Float) else fmt.storage.type(number)


def _require_held(fmt: Format, number: Any) -> None:
    """Refuses a number that the format cannot take. A float may be rounded, but not an integer."""
    if isinstance(fmt, Float) and type(number) in NUMBERS:
        fits = type(number) is float or _holds_integer(fmt, abs(number))
    elif isinstance(fmt, Integer) and type(number) is int:
        fits = fmt.min <= number <= fmt.max
    else:
        raise OperandTypeError(f"{number!r} cannot be an operand of type {numpy_name(fmt)}")
    if not fits:
        bits = number.bit_length()
        shown = number if bits < 200 else f"an integer of {bits} bits"
        raise SoftfloatError(f"{shown} does not fit {numpy_name(fmt)}")


def _holds_integer(fmt: Float, size: int) -> bool:
    dropped = max(size.bit_length() - fmt.precision, 0)
    # The leading one of the significand adds to the exponent field.
    field = dropped + fmt.bias + fmt.fraction_bits - 1
    pattern = (field << fmt.fraction_bits) + (size >> dropped)
    return size % (1 << dropped) == 0 and pattern <= fmt.max_finite
