"""Computes the nodes whose NumPy form is too long for the table.

Words are unsigned arrays, and truth values are boolean arrays.
"""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

from softfloat.graph.nodes import TABLE_SIZE, TRUTH, entries
from softfloat.reference.floats import encode
from softfloat.spec.formats import FLOAT_OF_WIDTH, Array


def filled(number: int, bits: int) -> Array:
    """Returns a constant as an array of one element, which broadcasts against any other."""
    return np.array([number], bool if bits == TRUTH else f"u{bits // 8}")


def signed(x: Array) -> Array:
    """Returns a view of the words as signed integers."""
    return x.view(f"i{x.itemsize}")


def amount(x: Array) -> Array:
    """Returns a shift amount modulo the word's width."""
    return x & (x.itemsize * 8 - 1)


def low_half(x: Array) -> Array:
    return x & ((1 << (x.itemsize * 4)) - 1)


def shift_right_jam(x: Array, n: Array) -> Array:
    kept = x >> amount(n)
    jammed: Array = kept | ((kept << amount(n)) != x)
    return jammed


def leading_zeros(x: Array) -> Array:
    for step in range((x.itemsize * 4).bit_length()):
        x = x | (x >> (1 << step))
    return np.bitwise_count(~x).astype(x.dtype)


def lookup(index: Array, value: int) -> Array:
    table = np.array(entries(value, 8 * index.itemsize), index.dtype)
    return table.take((index & (TABLE_SIZE - 1)).astype(np.intp))


def multiply_high(x: Array, y: Array) -> Array:
    if x.itemsize < 8:
        return ((x.astype(np.uint64) * y) >> (x.itemsize * 8)).astype(x.dtype)
    (x1, x0), (y1, y0) = ((v >> 32, low_half(v)) for v in (x, y))
    inner = x1 * y0 + ((x0 * y0) >> 32)
    high: Array = x1 * y1 + (inner >> 32) + ((x0 * y1 + low_half(inner)) >> 32)
    return high


def select(condition: Array, if_true: Array, if_false: Array) -> Array:
    # np.where branches on each case, and is several times slower on unpredictable conditions.
    chosen: Array = if_false ^ ((if_true ^ if_false) * condition)
    return chosen


def on_floats(function: Callable[..., Any]) -> Callable[..., Array]:
    """Wraps a function of floats so that it takes and returns their bit patterns."""

    def meaning(*words: Array, **options: int) -> Array:
        with np.errstate(all="ignore"):
            made: Array = function(*(x.view(f"f{x.itemsize}") for x in words), **options)
        return made if made.dtype == bool else made.view(words[0].dtype)

    return meaning


def fused(*operands: Array) -> Array:
    """Computes a fused multiply-add in fractions, a case at a time, since NumPy has none.

    Only tests run it: the NumPy back end takes the forms in integers.
    """
    x, y, z = np.broadcast_arrays(*operands)
    fmt, finite = FLOAT_OF_WIDTH[8 * x.itemsize], np.isfinite(x) & np.isfinite(y)
    result: Array = np.where(finite & ~np.isfinite(z), z, x * y + z)
    for i in np.flatnonzero(finite & np.isfinite(z)):
        if total := Fraction(float(x[i])) * Fraction(float(y[i])) + Fraction(float(z[i])):
            result.view(fmt.bits_dtype)[i] = encode(fmt, total)
    return result


def extended(x: Array, value: int) -> Array:
    """Widens the floats in the low `value` bits of the words to the words' own float format."""
    narrow = FLOAT_OF_WIDTH[value]
    with np.errstate(invalid="ignore"):
        wide: Array = x.astype(narrow.bits_dtype).view(narrow.storage).astype(f"f{x.itemsize}")
    return wide.view(x.dtype)
