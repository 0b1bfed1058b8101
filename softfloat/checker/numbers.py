"""Comparisons and measures of arrays of bit patterns."""

from __future__ import annotations

from functools import cache
from typing import Any, NamedTuple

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


class Classes(NamedTuple):
    """Masks of an array's numbers. Integers are all finite, and none is tiny."""

    zero: Array
    tiny: Array  # subnormal, or it may have been before it was rounded
    finite: Array
    infinite: Array
    nan: Array

    @classmethod
    def of(cls, fmt: Format, x: Array) -> Classes:
        if not isinstance(fmt, Float):
            none = np.zeros(len(x), bool)
            return cls(x == 0, none, ~none, none, none)
        size = fmt.magnitude(x)
        finite, nan = size < fmt.infinity, size >= fmt.least_nan
        return cls(size == 0, size <= fmt.min_normal, finite, ~(finite | nan), nan)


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


def last_place(fmt: Float, x: Array) -> Array:
    """The exponent of the last bit of each significand."""
    field = (fmt.magnitude(x) >> fmt.fraction_bits).astype(np.int32)
    exponent: Array = np.maximum(field, 1) - (fmt.bias + fmt.fraction_bits)
    return exponent


class Dyadic(NamedTuple):
    """Finite numbers as digits * 2**exponent. Only the low 64 digits are kept."""

    digits: Array
    exponent: Array

    @classmethod
    def of(cls, fmt: Format, x: Array) -> Dyadic:
        if not isinstance(fmt, Float):
            return cls(x.view(fmt.storage).astype(np.int64), np.zeros(len(x), np.int32))
        size = fmt.magnitude(x).astype(np.int64)
        digits = (size & fmt.min_normal - 1) | np.minimum(size, fmt.min_normal) & fmt.min_normal
        return cls(digits * (1 - 2 * fmt.is_negative(x)), last_place(fmt, x))

    @property
    def lowest_bit(self) -> Array:
        """The exponent of the lowest bit that is set. Zero's is above all others."""
        zeros = np.frexp(self.digits & -self.digits)[1] - 1
        return np.where(self.digits == 0, 1 << 20, self.exponent + zeros)

    def reduced(self) -> Dyadic:
        """With odd digits."""
        lowest = self.lowest_bit
        return Dyadic(self.digits >> np.minimum(lowest - self.exponent, 63), lowest)

    def times(self, other: Dyadic) -> Dyadic:
        x, y = self.reduced(), other.reduced()
        return Dyadic(x.digits * y.digits, x.exponent + y.exponent)

    def plus(self, other: Dyadic) -> Dyadic:
        x, y = self.reduced(), other.reduced()
        exponent = np.minimum(x.exponent, y.exponent)
        first, second = (term.digits << term.exponent - exponent for term in (x, y))
        return Dyadic(first + second, exponent)
