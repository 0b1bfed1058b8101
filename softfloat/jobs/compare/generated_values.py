"""Makes the values that zeros, everyday, hard and uniform stand for as a kernel's arguments."""

from __future__ import annotations

import math
import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from softfloat.errors import SoftfloatError
from softfloat.jobs.compare.arguments import typed
from softfloat.jobs.compare.layouts import DType, fields
from softfloat.model.operations import Operation
from softfloat.spec.formats import Array, Float, Format
from softfloat.vectors.stream import Stream

_MEMORY = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
_BLOCK = 1 << 18  # elements made at a time

# What the everyday and hard floats are at each level of taming.
TAMINGS = (
    "as they were generated",
    "finite and of moderate size",
    "positive and of moderate size",
    "between 0 and 1",
)
_POSITIVE, _BELOW_ONE = 2, 3


def generated_array(
    kind: str,
    bounds: Sequence[Any],
    element: DType | None,
    sizes: list[int],
    seed: int,
    position: int,
) -> Array:
    """Returns an array of that kind of values, with the shape `sizes` and that type of element."""
    count = math.prod(sizes)
    if element is None:
        raise SoftfloatError(
            f"has a type that the module does not tell: give one, as in {kind}:{count}:float, "
            "or a .npy file"
        )
    if not 0 < count * element.itemsize <= _MEMORY:
        raise SoftfloatError(f"cannot hold {count:,} elements of {element.itemsize} bytes")
    limits = _limits(kind, bounds)
    data = np.zeros(count * element.itemsize, np.uint8)
    for number, field in enumerate(() if kind == "zeros" else fields(element)):
        column = field.of(data, element.itemsize)
        for start in range(0, count, _BLOCK):
            part = column[start : start + _BLOCK]
            if kind == "hard":
                key = np.random.PCG64([seed, number, start]).random_raw()
                part[:] = _hard(field.format, len(part), int(key), position)
            else:  # NumPy promises the same raw words in every release
                words = np.random.PCG64([seed, position, number, start]).random_raw(len(part))
                part[:] = _drawn(field.format, words, limits)
    array = typed(data, element)
    return array.reshape(*sizes, *array.shape[1:])


def tame(array: Array, element: DType, level: int) -> None:
    """Changes the floats in a generated array to be as `TAMINGS[level]` says.

    Each keeps its fraction, and an exponent that is out of range wraps around into the range.
    """
    data = array.reshape(-1).view(np.uint8)
    for field in fields(element):
        if not isinstance(fmt := field.format, Float):
            continue
        reach = min(10, fmt.bias // 3)  # so that a product of three is finite, in half too
        least = fmt.power_of_two(-reach)
        width = fmt.power_of_two(0 if level >= _BELOW_ONE else reach) - least
        column = field.of(data, element.itemsize)
        magnitude = least + (fmt.magnitude(column) + (-least % width)) % width
        column[:] = magnitude if level >= _POSITIVE else magnitude | (column & fmt.sign_bit)


def _limits(kind: str, bounds: Sequence[Any]) -> tuple[float, float] | None:
    """Returns the bounds of a uniform argument, or None for another kind, which may have none."""
    if kind != "uniform" and bounds[0] is None:
        return None
    try:
        low, high = map(float, bounds)
    except (TypeError, ValueError):
        low = high = math.nan
    if kind != "uniform":
        raise SoftfloatError(f"takes a count and a type, as in {kind}:256 or {kind}:256:float")
    if not 0 < high - low < math.inf:
        raise SoftfloatError("takes bounds as uniform:COUNT:LOW:HIGH, with LOW below HIGH")
    return low, high


def _drawn(fmt: Format, words: Array, limits: tuple[float, float] | None) -> Array:
    """Returns the bits of values that random words give: within the limits, or else everyday ones.

    Everyday floats have either sign and a magnitude from 2^-10 to 2^10. Everyday integers are below
    128.
    """
    if isinstance(fmt, Float) and limits is None:
        least, beyond = fmt.power_of_two(-10), fmt.power_of_two(10)
        magnitude, sign = least + (words >> 1) % (beyond - least), words & 1
        drawn: Array = magnitude | (sign << (fmt.bits - 1))
        return drawn
    low, high = limits or (0, 128)
    values = low + (words >> 11) * 2.0**-53 * (high - low)
    info = np.finfo(fmt.storage) if isinstance(fmt, Float) else np.iinfo(fmt.storage)
    if low < float(info.min) or high > float(info.max) + 1:
        raise SoftfloatError(f"{fmt.opencl} does not hold {low:g} to {high:g}")
    rounded = values if isinstance(fmt, Float) else np.floor(values)
    return np.asarray(rounded, fmt.dtype).view(fmt.bits_dtype)


def _hard(fmt: Format, count: int, seed: int, position: int) -> Array:
    """Returns one operand of the hard cases of a*b+c. Three buffers in a row get all three."""
    operation = Operation.parse(f"{'fma' if isinstance(fmt, Float) else 'mad_sat'}.{fmt}")
    return Stream(operation, seed).hard(count)[position % 3]
