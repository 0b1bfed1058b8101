"""Searches for cases that are hard to round: their real value is very near a float or a midpoint.

With a result measured in half ULPs, those are the cases that bring it very near to an integer.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import pairwise

import numpy as np

from softfloat.reference.floats import TWO, exponent, value
from softfloat.reference.library_values import context
from softfloat.spec.formats import Array
from softfloat.vectors.library.values import Case, Target, in_turn, moved

_DEGREE = 6  # of the polynomial that stands for the function in one stretch of operands
_SEGMENTS = 1 << 14  # in one stretch; the function is nearly linear in each
_LONGEST_SEGMENT = 1 << 22  # doubles cannot follow a line's fractional part much further
_EUCLID_STEPS = 9
_NEWTON_STEPS = 8
_MOST_IDENTICAL = 128  # a result with more is trivially near a float, as sin x is near a tiny x


def identical_bits(halves: Fraction) -> int:
    """Returns how many equal bits follow the guard bit of an inexact result."""
    return -exponent(halves - round(halves)) - 1


def hardest(target: Target, cases: Iterable[Case], count: int) -> list[Case]:
    """Returns that many of the hardest cases near midpoints and near floats, in turn.

    Of cases whose results have the same bits, such as those of x and -x, only the first counts.
    """
    by_boundary: tuple[dict[Fraction, Case], ...] = ({}, {})
    for case in dict.fromkeys(cases):
        halves = target.halves(case)
        if halves and halves.denominator > 1 and identical_bits(halves) < _MOST_IDENTICAL:
            distance = abs(halves - round(halves))
            by_boundary[round(halves) % 2].setdefault(distance, case)
    near_floats, near_midpoints = ([found[x] for x in sorted(found)] for found in by_boundary)
    return in_turn([near_midpoints[:count], near_floats[:count]])


def _sizes_along(target: Target, case: Case, axis: int, steps: Iterable[int]) -> list[Fraction]:
    """Returns the result's magnitude at each step, or nothing if a step is out of range."""
    fmt, sizes = target.format, []
    for step in steps:
        is_finite = 0 < fmt.magnitude(case[axis]) + step < fmt.infinity
        if not (size := is_finite and target.size(moved(case, axis, step))):
            return []
        sizes.append(size)
    return sizes


def by_inversion(target: Target, case: Case, axis: int) -> Case | None:
    """Returns a hard case near this one, if the function is flat there or is nearly x.

    A step of one ULP then moves the result by a whole number of half ULPs and a small drift.
    Newton's method finds where the drift crosses an integer, which is missed by less than a step.
    """
    if not (sizes := _sizes_along(target, case, axis, (0, 1))):
        return None
    unit = target.half_ulp(sizes[0])
    whole = round((sizes[1] - sizes[0]) / unit)
    goal, position = round(sizes[0] / unit), 0
    for _ in range(_NEWTON_STEPS):
        here, ahead = (size / unit for size in sizes)
        drift = ahead - here - whole
        if not 0 < abs(drift) < TWO ** -(target.format.precision // 4):
            return None
        if not (step := round((goal + whole * position - here) / drift)):
            return moved(case, axis, position)
        position += step
        if not (sizes := _sizes_along(target, case, axis, (position, position + 1))):
            return None
    return None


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


def by_segments(target: Target, case: Case, axis: int) -> Case | None:
    """Returns the hardest case that it finds in a stretch of operands around this one.

    As in Lefevre's method, the stretch is cut into segments in which the function is nearly a
    line, and a segment costs only the logarithm of its length. The search is not exhaustive.
    """
    fmt = target.format
    if not (sizes := _sizes_along(target, case, axis, (0, 1, 2))):
        return None
    unit = target.half_ulp(sizes[0])
    curvature = abs(sizes[0] - 2 * sizes[1] + sizes[2]) / unit
    if not curvature or curvature > 1 / 64:
        return None
    length = min(1 << (-exponent(curvature) // 3), _LONGEST_SEGMENT)
    # A stretch is short beside a binade, and beside the distance over which the slope changes.
    span = min(
        length * _SEGMENTS, fmt.min_normal >> 8, math.isqrt(int(fmt.min_normal / curvature)) >> 10
    )
    spacing = span // _DEGREE
    steps = range(0, span + 1, spacing or 1)[: _DEGREE + 1]
    if span < 8 * length or not (sizes := _sizes_along(target, case, axis, steps)):
        return None
    polynomial = _interpolated([size / unit for size in sizes], spacing)
    derivative = [power * coefficient for power, coefficient in enumerate(polynomial)][1:]
    centres = np.arange(length, span - length, length, dtype=np.float64)
    lines = _off_integer(polynomial, centres), _off_integer(derivative, centres)
    points = centres + _nearest_crossings(*lines, length)
    step = int(points[np.abs(_off_integer(polynomial, points)).argmin()])
    return moved(case, axis, step) if _sizes_along(target, case, axis, [step]) else None


def by_best_ratio(target: Target, case: Case) -> Case | None:
    """Returns a hard case of atan2 or atan2pi, whose angle is nearly this case's.

    The best fraction for the tangent of a boundary has twice as many right bits as a float.
    """
    fmt, size = target.format, target.size(case)
    if not size or not all(fmt.is_finite(x) and not fmt.is_zero(x) for x in case):
        return None
    mp, unit = context(256), target.half_ulp(size)
    angle = mp.convert(round(size / unit) * unit) * (mp.pi if target.function == "atan2pi" else 1)
    significand, power = mp.frexp(abs(mp.tan(angle)))
    if abs(power) > fmt.precision // 4:
        return None
    ratio = Fraction(int(mp.ldexp(significand, 256)), 2**256).limit_denominator(2**fmt.precision)
    scale = TWO ** (exponent(value(fmt, case[1])) - fmt.precision)
    y, x = ratio.numerator * scale * TWO ** int(power), ratio.denominator * scale
    return target.pattern(y) | (case[0] & fmt.sign_bit), target.pattern(x) | (
        case[1] & fmt.sign_bit
    )
