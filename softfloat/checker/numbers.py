"""Comparisons and measures of arrays of bit patterns."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from softfloat.formats import Array, Float, Format

TO_INTEGER: dict[str, Callable[[Array], Array]] = {
    "rtz": np.trunc,
    "rtn": np.floor,
    "rtp": np.ceil,
    "rte": np.rint,
}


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


def values(fmt: Format, x: Array) -> Array:
    """As binary64, which holds every float exactly."""
    if not isinstance(fmt, Float):
        return x.view(fmt.storage).astype(np.float64)
    if fmt.bits <= 16:
        return _all_values(fmt).take(x)
    with np.errstate(invalid="ignore"):
        wide = x.view(fmt.storage).astype(np.float64)
    if fmt.bits < 64 and len(rows := np.flatnonzero(fmt.is_subnormal(x))):
        wide[rows] = _decoded(fmt, x[rows])  # the host may be set to flush
    return wide


@cache
def _all_values(fmt: Float) -> Array:
    x = np.arange(fmt.mask + 1, dtype=fmt.bits_dtype)
    finite = _decoded(fmt, x)
    return np.where(
        fmt.is_finite(x), finite, np.copysign(np.where(fmt.is_nan(x), np.nan, np.inf), finite)
    )


def _decoded(fmt: Float, x: Array) -> Array:
    digits, exponent = Dyadic.of(fmt, x)
    return np.copysign(np.ldexp(np.abs(digits), exponent), np.where(fmt.is_negative(x), -1, 1))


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
        digits = np.where(size < fmt.min_normal, size, size % fmt.min_normal + fmt.min_normal)
        return cls(np.where(fmt.is_negative(x), -digits, digits), last_place(fmt, x))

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


def converted(to: Float, source: Float, x: Array) -> Array:
    """Rounded to nearest."""
    with np.errstate(all="ignore"):
        return x.view(source.storage).astype(to.storage).view(to.bits_dtype)
