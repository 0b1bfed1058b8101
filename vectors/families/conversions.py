"""Constructs numbers at each rounding place, and at each end of a conversion's range.

The target's range is in settings, so that one loop serves all the conversions from a type.
"""

from __future__ import annotations

from softfloat.graph import Word, select
from softfloat.spec.formats import Float, Integer
from softfloat.vectors.draw import Draw, clamped, negated_if
from softfloat.vectors.families.floats import Floats
from softfloat.vectors.stream_spec import Range


def from_float(draw: Draw, fmt: Float, target: Range) -> tuple[Word]:
    floats = Floats(draw, fmt)
    significand, exponent = _number(draw, Range.of(fmt), target)
    size = floats.build(floats.with_fraction(significand), exponent)
    return (floats.any_sign(size.at_most(fmt.max_finite)),)


def from_integer(draw: Draw, fmt: Integer, target: Range) -> tuple[Word]:
    """Draws an integer to convert. It serves signed and unsigned types alike.

    The bit patterns of the bounds of both are among those that it draws.
    """
    significand, exponent = _number(draw, Range(fmt.bits, 0, fmt.bits - 1), target)
    full_length = (significand | fmt.sign_bit) & fmt.mask
    size = full_length >> (fmt.bits - 1 - exponent)
    return (negated_if(draw.chance(), size + draw.one_of(0, 0, 0, 0, 0, 0, 1, -1)),)


def _number(draw: Draw, source: Range, target: Range) -> tuple[Word, Word]:
    """Draws a significand and an exponent that are hard to round to the target."""
    precision, places, highest = map(
        draw.setting, (target.precision, -target.tiniest, target.highest)
    )
    p, resolution = source.precision, (source.highest - source.tiniest).bit_length() + 1
    least, most = (-places - 3).at_least(source.tiniest), (highest + 1).at_most(source.highest)
    in_range = draw.between(least, most, resolution)
    small = draw.below(precision + 4) - places - 3
    edge = draw.one_of(highest, highest + 1, precision - places - 2, precision - places - 1)
    anywhere = draw.between(source.tiniest, source.highest)
    exponent = draw.one_of(in_range, in_range, in_range, small, small, edge, edge, anywhere)
    exponent = clamped(exponent, source.tiniest, source.highest)
    guard = clamped((p - precision).at_least(p - 1 - places - exponent) - 1, 0, p - 1)
    head = select(draw.chance(4), draw.one_of(0, -1) ^ (draw.bits(3) << guard), draw.pattern(p - 1))
    return select(draw.chance(8), head, draw.near_multiple(head, guard)), exponent
