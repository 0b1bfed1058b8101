"""Defines asin, acos, atan and atan2, in radians and in half turns. Each is a point's angle."""

from __future__ import annotations

from fractions import Fraction
from typing import Generic, NamedTuple

from softfloat.graph import Bit, select
from softfloat.graph.values import WordLike
from softfloat.kernels.floats import Fields
from softfloat.kernels.library import stored
from softfloat.kernels.library.evaluation import ABOVE, BELOW, ON, Evaluation
from softfloat.kernels.library.numbers import N
from softfloat.kernels.library.small_arguments import vanishing_at_zero
from softfloat.reference.floats import encode

_SLOPES = [Fraction(j, 16) for j in range(16)]


class Point(NamedTuple, Generic[N]):
    """A point, by the magnitudes and the signs of its coordinates."""

    y: N
    x: N
    sign: WordLike  # of y, and so of the angle
    is_leftward: Bit  # whether x is negative


def _small_angle(of: Evaluation[N], rise: N, run: N) -> N:
    """Returns atan(rise / run) for a slope up to 1, by turning to the nearest sixteenth's angle."""
    of = of.with_tables_for_pairs()
    if not of.has_tables:
        slope = rise / run
        return slope * of.polynomial("atan", slope * slope)
    slot = rise.sixteenths_of(run).at_most(15)
    slope = rise.lookup(_SLOPES, slot)
    left = (-slope).times_plus(run, rise) / slope.times_plus(rise, run)
    of_slope = rise.lookup(stored.table("arctangents"), slot)
    return of_slope.corrected_by(left, of.polynomial("atan", left * left))


def _angle(of: Evaluation[N], point: Point[N], in_half_turns: bool) -> N:
    """Returns the point's angle, as some quarter turns plus or less a small angle."""
    fmt, (y, x, sign, is_leftward) = of.format, point
    is_steep = y.leading(8) > x.leading(8)
    rise, run = y.unless(select, is_steep, x), x.unless(select, is_steep, y)
    quarters = select(is_steep, 1, select(is_leftward, 2, 0))
    turns_back, gap = is_steep ^ is_leftward, run.exponent - rise.exponent
    of.exactly(rise.is_zero & (quarters == 0), sign)
    angle, quarter = _small_angle(of, rise, run), stored.constant("pi") / 2
    if in_half_turns:
        axis = sign | select(is_steep, fmt.power_of_two(-1), fmt.one)
        side = select(rise.is_zero, ON, select(turns_back, BELOW, ABOVE))
        of.exactly((quarters != 0) & (gap > of.negligible), axis, side)
        angle, quarter = angle / (2 * quarter), Fraction(1, 2)
    elif len(of.operands) > 1:
        # So small an angle lies just below its slope. A quotient of two floats is either on a
        # boundary or much further from it, so an angle that is near one is just below it.
        of.near_boundary(lambda _: ((quarters == 0) & (gap > fmt.precision + 2), BELOW))
    total = x.lookup([n * quarter for n in range(4)], quarters) + angle.negated_if(turns_back)
    return total.negated_if(quarters.constant(0) != sign)


def _on_circle(of: Evaluation[N], x: Fields) -> tuple[N, N]:
    """Returns |x| and sqrt(1 - x * x)."""
    size = of.magnitude(x)
    return size, ((1 - size) * (size + 1)).sqrt()


def _arcsine(of: Evaluation[N], x: Fields, in_half_turns: bool) -> N:
    return _angle(of, Point(*_on_circle(of, x), x.sign, x.pattern.decided(False)), in_half_turns)


def asin(of: Evaluation[N], x: Fields) -> N:
    of.nan(x.magnitude > of.format.one)
    return vanishing_at_zero(of, x, "asin", lambda: _arcsine(of, x, in_half_turns=False))


def asinpi(of: Evaluation[N], x: Fields) -> N:
    of.nan(x.magnitude > of.format.one)
    return _arcsine(of, x, in_half_turns=True)


def acos(of: Evaluation[N], x: Fields, in_half_turns: bool = False) -> N:
    of.nan(x.magnitude > of.format.one)
    across, height = _on_circle(of, x)
    return _angle(of, Point(height, across, 0, x.sign != 0), in_half_turns)


def _of_coordinates(of: Evaluation[N], y: Fields, x: Fields, in_half_turns: bool) -> N:
    fmt, is_leftward = of.format, x.sign != 0

    def finite(coordinate: Fields, other: Fields, if_both_zero: int) -> Fields:
        """Returns a finite coordinate of a point that has the same angle."""
        size = select(other.is_infinite, 0, coordinate.magnitude)
        size = select(x.is_zero & y.is_zero, if_both_zero, size)
        return Fields(fmt, select(coordinate.is_infinite, fmt.one, size))

    if in_half_turns:
        near, far = (encode(fmt, Fraction(n, 4)) for n in (1, 3))
        is_diagonal = (x.magnitude == y.magnitude) & ~x.is_zero
        of.exactly(is_diagonal, y.sign | select(is_leftward, far, near))
    height, across = of.number(finite(y, x, 0)), of.number(finite(x, y, fmt.one))
    return _angle(of, Point(height, across, y.sign, is_leftward), in_half_turns)


def _one(x: Fields) -> Fields:
    return Fields(x.format, x.pattern.constant(x.format.one))


def atan(of: Evaluation[N], x: Fields) -> N:
    of.nan()
    return vanishing_at_zero(of, x, "atan", lambda: _of_coordinates(of, x, _one(x), False))


def atanpi(of: Evaluation[N], x: Fields) -> N:
    of.nan()
    return _of_coordinates(of, x, _one(x), in_half_turns=True)


def atan2(of: Evaluation[N], y: Fields, x: Fields, in_half_turns: bool = False) -> N:
    of.nan()
    return _of_coordinates(of, y, x, in_half_turns)
