"""Classes and exact values of arrays of bit patterns, for testing hypotheses."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from softfloat.spec.formats import Array, Float, Format


class Classes(NamedTuple):
    """These masks sort an array's numbers. Integers are all finite, and none is tiny."""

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


def last_place(fmt: Float, x: Array) -> Array:
    """Returns the exponent of the last bit of each significand."""
    field = (fmt.magnitude(x) >> fmt.fraction_bits).astype(np.int32)
    exponent: Array = np.maximum(field, 1) - (fmt.bias + fmt.fraction_bits)
    return exponent


class Dyadic(NamedTuple):
    """A dyadic holds finite numbers as digits * 2**exponent, keeping only the low 64 bits."""

    digits: Array
    exponent: Array

    @classmethod
    def of(cls, fmt: Format, x: Array) -> Dyadic:
        if not isinstance(fmt, Float):
            return cls(x.view(fmt.storage).astype(np.int64), np.zeros(len(x), np.int32))
        size = fmt.magnitude(x).astype(np.int64)
        hidden_bit = np.minimum(size, fmt.min_normal) & fmt.min_normal
        digits = hidden_bit | (size & (fmt.min_normal - 1))
        return cls(digits * (1 - 2 * fmt.is_negative(x)), last_place(fmt, x))

    @property
    def lowest_bit(self) -> Array:
        """Returns the exponent of the lowest bit that is set. Zero's is above all others."""
        zeros = np.frexp(self.digits & -self.digits)[1] - 1
        return np.where(self.digits == 0, 1 << 20, self.exponent + zeros)

    def reduced(self) -> Dyadic:
        """Returns the same numbers with odd digits."""
        lowest = self.lowest_bit
        return Dyadic(self.digits >> np.minimum(lowest - self.exponent, 63), lowest)

    def times(self, other: Dyadic) -> Dyadic:
        x, y = self.reduced(), other.reduced()
        return Dyadic(x.digits * y.digits, x.exponent + y.exponent)

    def plus(self, other: Dyadic) -> Dyadic:
        x, y = self.reduced(), other.reduced()
        exponent = np.minimum(x.exponent, y.exponent)
        first, second = (term.digits << (term.exponent - exponent) for term in (x, y))
        return Dyadic(first + second, exponent)
