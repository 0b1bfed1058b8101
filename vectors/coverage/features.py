"""Computes features of many cases at once, from the cases' exact values.

Nothing here knows how a case was made. Numbers are Python integers in arrays, so that no width
limits them.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from softfloat.spec.formats import Array, Float, Format, Integer
from softfloat.vectors.stream_spec import Range

ABSENT = -1


class Feature(NamedTuple):
    """One property of many cases.

    `codes` has, for each case, the position of its value in `values`, or ABSENT where the feature
    does not apply.
    """

    values: Sequence[object]
    codes: Array
    fine: bool = False  # if so, it is left out of the pairs; a coarse feature stands for it

    def where(self, applies: Array) -> Feature:
        """Returns this feature, made absent in the cases to which it does not apply."""
        return self._replace(codes=np.where(applies, self.codes, ABSENT))

    def has(self, *values: object) -> Array:
        """Returns a mask of the cases that have one of these values."""
        return np.isin(self.codes, [self.values.index(value) for value in values])


Features = dict[str, Feature]


def first_of(
    conditions: dict[str, Array], otherwise: str | None = None, fine: bool = False
) -> Feature:
    """Returns a feature whose value is the name of the first condition that holds."""
    rest = ABSENT if otherwise is None else len(conditions)
    codes = np.select(list(conditions.values()), range(len(conditions)), rest)
    return Feature([*conditions, *filter(None, [otherwise])], codes, fine)


def either(condition: Array, no: object = 0, yes: object = 1) -> Feature:
    """Returns a feature with one value where the condition holds, and another elsewhere."""
    return Feature((no, yes), condition.astype(np.int64))


def each(numbers: Array, least: int, most: int) -> Feature:
    """Returns a fine feature with a value for each number from `least` to `most`."""
    feature = Feature(range(least, most + 1), numbers - least, fine=True)
    return feature.where((numbers >= least) & (numbers <= most))


def bands(numbers: Array, *starts: int) -> Feature:
    """Returns a feature that groups the numbers into bands, which begin at `starts`."""
    edges = sorted(set(starts))
    names = [f"{a} to {b - 1}" if b > a + 1 else f"{a}" for a, b in pairwise(edges)]
    names = [f"under {edges[0]}", *names, f"{edges[-1]} or more"]
    return Feature(names, np.searchsorted(edges, numbers, "right"))


def bit_length(integers: Array) -> Array:
    return np.fromiter(map(int.bit_length, integers.tolist()), np.int64, len(integers))


def bit_count(integers: Array) -> Array:
    return np.fromiter(map(int.bit_count, integers.tolist()), np.int64, len(integers))


def big(integers: Array) -> Array:
    """Returns the array as Python integers, which cannot overflow."""
    return integers.astype(object)


class Exact(NamedTuple):
    """Many exact numbers. Each has the magnitude size * 2**scale, if it is `finite`."""

    negative: Array
    size: Array
    scale: Array
    finite: Array

    @classmethod
    def of(cls, fmt: Format, patterns: Array) -> Exact:
        if isinstance(fmt, Float):
            field, fraction = np.divmod(fmt.magnitude(patterns).astype(np.int64), fmt.min_normal)
            size = big(fraction + np.where(field > 0, fmt.min_normal, 0))
            scale = np.maximum(field, 1) - 1 + Range.of(fmt).tiniest
            return cls(fmt.is_negative(patterns), size, scale, fmt.is_finite(patterns))
        values = patterns.view(fmt.storage)
        return cls(
            values < 0,
            abs(big(values)),
            np.zeros(len(values), np.int64),
            np.ones(len(values), bool),
        )

    @property
    def exponent(self) -> Array:
        """Returns the exponent of each number's leading bit."""
        return np.asarray(self.scale + bit_length(self.size) - 1)

    @property
    def is_ordinary(self) -> Array:
        """Returns a mask of the numbers that are finite and not zero."""
        return np.asarray(self.finite & self.size.astype(bool))

    def negated(self) -> Exact:
        return self._replace(negative=~self.negative)

    def times(self, other: Exact) -> Exact:
        size, scale = self.size * other.size, self.scale + other.scale
        return Exact(self.negative ^ other.negative, size, scale, self.finite & other.finite)

    def plus(self, other: Exact) -> Exact:
        scale = np.minimum(self.scale, other.scale)
        x, y = (term.size << big(term.scale - scale) for term in (self, other))
        total = x + np.negative(y, out=y, where=self.negative != other.negative)
        return Exact(self.negative ^ (total < 0), abs(total), scale, self.finite & other.finite)

    def over(self, other: Exact, places: Array | int) -> Exact:
        """Divides to that many more places, and appends a sticky bit for any remainder."""
        divisor, dividend = np.maximum(other.size, 1), self.size << big(np.asarray(places))
        sticky = big((dividend % divisor).astype(bool).astype(int))
        size = ((dividend // divisor) << 1) | sticky
        scale = self.scale - other.scale - places - 1
        return Exact(self.negative ^ other.negative, size, scale, self.finite & other.is_ordinary)


def operand_features(name: str, fmt: Format, patterns: Array) -> Features:
    """Returns the features of one operand by itself, such as its sign and its class."""
    if isinstance(fmt, Float):
        return _float_features(name, fmt, patterns)
    assert isinstance(fmt, Integer)
    values = patterns.view(fmt.storage)
    marks = {fmt.min, fmt.min + 1, -2, -1, 0, 1, 2, fmt.max - 1, fmt.max, fmt.sign_bit}
    landmarks = {str(n): values == n for n in sorted(marks) if fmt.min <= n <= fmt.max}
    return {
        name: first_of({**landmarks, "high bit set": patterns >= fmt.sign_bit}, "high bit clear"),
        f"{name} length": each(bit_length(abs(big(values))), 0, fmt.bits),
        f"{name} high bit": either(patterns >= fmt.sign_bit),
    }


def _float_features(name: str, fmt: Float, patterns: Array) -> Features:
    size, negative = fmt.magnitude(patterns).astype(np.int64), fmt.is_negative(patterns)
    nans = {"quiet NaN": size >= fmt.quiet_nan, "signalling NaN": fmt.is_nan(patterns)}
    kinds = {
        "zero": size == 0,
        "subnormal": size < fmt.min_normal,
        "normal": fmt.is_finite(patterns),
        "infinity": fmt.is_infinite(patterns),
    }
    signed = {
        sign + kind: holds & (negative == (sign == "-"))
        for kind, holds in kinds.items()
        for sign in "+-"
    }
    landmarks = {
        "least subnormal": size == 1,
        "greatest subnormal": size == fmt.min_normal - 1,
        "least normal": size == fmt.min_normal,
        "one": size == fmt.one,
        "greatest finite": size == fmt.max_finite,
        "least NaN": size == fmt.least_nan,
        "greatest signalling NaN": (size == fmt.quiet_nan - 1) & fmt.is_nan(patterns),
        "least quiet NaN": size == fmt.quiet_nan,
        "greatest NaN": size == fmt.sign_bit - 1,
    }
    zeros = fmt.precision - np.frexp(np.minimum(size, fmt.min_normal))[1]
    return {
        name: first_of(signed | nans),
        f"{name} sign": either(negative, "+", "-")._replace(fine=True),
        f"{name} class": first_of(kinds | nans, fine=True),
        f"{name} landmark": first_of(landmarks | kinds | nans, fine=True),
        f"{name} leading zeros": each(zeros, 1, fmt.fraction_bits),
    }


def fraction_shape(fmt: Float, patterns: Array) -> Feature:
    """Returns a feature that says if the fraction field is all zeros, all ones, or near either."""
    fraction, full = patterns & (fmt.min_normal - 1), fmt.min_normal - 1
    near = fmt.min_normal >> max(fmt.precision // 3, 3)
    shapes = {
        "zeros": fraction == 0,
        "a last one": fraction == 1,
        "ones": fraction == full,
        "a last zero": fraction == full - 1,
        "leading zeros": fraction < near,
        "leading ones": fraction > full - near,
    }
    return first_of(shapes, "other").where(fmt.is_finite(patterns))
