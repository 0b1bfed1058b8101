"""Constructs sums and differences with a chosen gap, depth of cancellation, range and tail."""

from __future__ import annotations

from softfloat.graph import Word, select
from softfloat.spec.formats import Float
from softfloat.vectors.draw import Draw, clamped, negated_if, shifted_right
from softfloat.vectors.families.floats import Floats


def construct(draw: Draw, fmt: Float) -> tuple[Word, Word]:
    return Floats(draw, fmt).either_order(*terms(draw, fmt))


def terms(draw: Draw, fmt: Float) -> tuple[Word, Word]:
    """Draws the two terms of a sum. The one with the larger exponent comes first."""
    floats, p = Floats(draw, fmt), fmt.precision
    subtracts, mirrors = draw.chance(), draw.chance(4)
    gap = draw.within((0, 2), (0, p + 2), (p - 2, 2 * p + 4), (0, floats.highest - floats.tiniest))
    gap = select(mirrors, draw.within((0, 1), (0, p)), gap)
    guard = clamped(gap + draw.one_of(-1, -1, 0, -2), 0, p - 1)
    small = floats.with_fraction(draw.near_multiple(floats.significand(), guard))
    small = select((gap > p) & draw.chance(), fmt.min_normal, small)

    # A mirror image cancels the smaller term to a depth, or fills it up to a power of two.
    depth = draw.within((1, p), (p - 2, p))
    image = negated_if(~subtracts, small >> gap)
    mirror = image + draw.signed(shifted_right(draw.sticky(p), depth))
    large = select(mirrors, floats.with_fraction(mirror), floats.significand())
    exponent = floats.result_exponent() + select(mirrors & subtracts & (gap < 2), depth, 0)
    exponent = clamped(exponent, gap + floats.tiniest, floats.highest)
    negative = draw.chance()
    x = floats.negated_if(negative, floats.build(large, exponent))
    return x, floats.negated_if(negative ^ subtracts, floats.build(small, exponent - gap))


def reversed_terms(draw: Draw, fmt: Float) -> tuple[Word, Word]:
    """Draws the two terms of a sum, with the smaller first, as OpFMod's final addition needs."""
    larger, smaller = terms(draw, fmt)
    return smaller, larger
