"""Comparisons and measures of arrays of bit patterns."""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np

from softfloat.model.models import Model
from softfloat.spec.formats import F64, Array, Float, Format


def same(fmt: Format, x: Any, y: Any) -> Array:
    """Equal bits, or two NaNs."""
    equal: Array = x == y
    if isinstance(fmt, Float) and np.any(nans := fmt.is_nan(x)):
        equal = equal | (nans & fmt.is_nan(y))
    return equal


def same_number(fmt: Format, x: Any, y: Any) -> Array:
    """The same, or two zeros."""
    return same(fmt, x, y) | fmt.is_zero(x | y) if isinstance(fmt, Float) else same(fmt, x, y)


def is_subnormal(fmt: Format, x: Array) -> Array:
    if not isinstance(fmt, Float):
        return np.zeros(len(x), bool)
    subnormal: Array = fmt.magnitude(x) - 1 < fmt.min_normal - 1  # zero wraps round
    return subnormal


def flushed(fmt: Format, x: Array) -> Array:
    if not isinstance(fmt, Float):
        return x
    size = fmt.magnitude(x)
    zeroed: Array = x ^ size * (size < fmt.min_normal)
    return zeroed


@cache
def model_of(word: str, rounding: str | None = None, ftz: bool = False) -> Model:
    """An exact operation to compute with. Unlike NumPy's, it ignores the state of the host."""
    return Model.of(word, ftz=ftz, rounding=rounding)


def converted(to: Format, source: Format, x: Array, rounding: str = "rte") -> Array:
    return x if to is source else model_of(f"convert.{to}.{source}", rounding)(x)


def values(fmt: Format, x: Array) -> Array:
    """As binary64, which holds every float exactly."""
    return converted(F64, fmt, x).view(np.float64)
