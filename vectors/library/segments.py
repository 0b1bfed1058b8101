"""Searches billions of binary64 operands at a time for a case that is hard to round."""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise

import numpy as np

from softfloat.reference.floats import exponent
from softfloat.spec.formats import Array
from softfloat.vectors.library.values import Case, SearchTarget, moved

_DEGREE = 6  # of the polynomial that stands for the function in one stretch of operands
_SEGMENTS = 1 << 14  # in one stretch; the function is nearly linear in each
_LONGEST_SEGMENT = 1 << 22  # doubles cannot follow a line's fractional part much further
_EUCLID_STEPS = 9


def _interpolated(values: Sequence[Fraction], spacing: int) -> list[Fraction]:
    """Returns the coefficients, from the constant up, of the polynomial through spaced values."""
    differences = []
    while values:
        differences.append(values[0])
        values = [high - low for low, high in pairwise(values)]
    coefficients: list[Fraction] = []
    for order, difference in reversed(list(enumerate(differences))):
        # Newton's form: multiply by (t / spacing - order) / (order + 1), and add the difference.
        pairs = zip([Fraction(0), *coefficients], [*coefficients, Fraction(0)], strict=True)
        coefficients = [(lower / spacing - order * same) / (order + 1) for lower, same in pairs]
        coefficients[0] += difference
    return coefficients


def _off_integer(coefficients: Sequence[Fraction], points: Array) -> Array:
    """Returns a polynomial's values at integers, less the nearest integer to each.

    The first 64 bits after each coefficient's point go into integers, whose overflow drops the
    whole part. The rest go into doubles.
    """
    fixed, small = np.zeros(len(points), np.int64), np.zeros(len(points))
    integers = points.astype(np.int64)
    for coefficient in reversed(coefficients):
        first_bits = round(coefficient * 2**64)
        fixed *= integers
        fixed += (first_bits + 2**63) % 2**64 - 2**63
        small *= points
        small += float(coefficient - Fraction(first_bits, 2**64))
    total = fixed * 2.0**-64 + small
    return np.asarray(total - np.rint(total))


def _nearest_crossings(heights: Array, slopes: Array, length: int) -> Array:
    """Returns for each line an integer t, up to about `length`, that puts it near an integer.

    Euclid's algorithm gives ever longer strides in t, which change the line's fractional part by
    ever less. Each is taken as often as brings the line nearest to an integer.
    """
    position = np.zeros_like(heights)
    last_stride, last_change = np.zeros_like(heights), np.ones_like(heights)
    stride, change = np.ones_like(heights), slopes
    with np.errstate(all="ignore"):
        for _ in range(_EUCLID_STEPS):
            times = np.rint(heights / change)
            times[~(np.abs(times * stride) <= length)] = 0
            heights = heights - times * change
            position -= times * stride
            quotient = np.rint(last_change / change)
            last_stride, stride = stride, last_stride - quotient * stride
            last_change, change = change, last_change - quotient * change
    return np.nan_to_num(position)


def by_segments(target: SearchTarget, case: Case, axis: int) -> list[Case]:
    """Returns the hardest case that it finds in a stretch of operands around this one.

    As in Lefevre's method, the stretch is cut into segments in which the function is nearly a
    line, and a segment costs only the logarithm of its length. The search is not exhaustive.
    """
    fmt = target.format
    if not (sizes := target.sizes_along(case, axis, (0, 1, 2))):
        return []
    unit = target.half_ulp(sizes[0])
    curvature = abs(sizes[0] - 2 * sizes[1] + sizes[2]) / unit
    if not curvature or curvature > 1 / 64:
        return []
    length = min(1 << (-exponent(curvature) // 3), _LONGEST_SEGMENT)
    # A stretch is short beside a binade, and beside the distance over which the slope changes.
    bend = math.isqrt(int(fmt.min_normal / curvature))
    span = min(length * _SEGMENTS, fmt.min_normal >> 8, bend >> 10)
    spacing = span // _DEGREE
    steps = range(0, span + 1, spacing or 1)[: _DEGREE + 1]
    if span < 8 * length or not (sizes := target.sizes_along(case, axis, steps)):
        return []
    polynomial = _interpolated([size / unit for size in sizes], spacing)
    derivative = [power * coefficient for power, coefficient in enumerate(polynomial)][1:]
    centres = np.arange(length, span - length, length, dtype=np.float64)
    lines = _off_integer(polynomial, centres), _off_integer(derivative, centres)
    points = centres + _nearest_crossings(*lines, length)
    step = int(points[np.abs(_off_integer(polynomial, points)).argmin()])
    return [moved(case, axis, step)] if target.sizes_along(case, axis, [step]) else []
