"""Constructs remainders whose quotients have every length, on or near a whole number or a half."""

from __future__ import annotations

from softfloat.graph import Word, select
from softfloat.spec.formats import Float
from softfloat.vectors.draw import Draw, clamped
from softfloat.vectors.families.floats import Floats
from softfloat.vectors.families.quotient import near_quotient


def construct(draw: Draw, fmt: Float) -> tuple[Word, Word]:
    floats, p = Floats(draw, fmt), fmt.precision
    span = floats.highest - floats.tiniest
    gap = draw.within((-2, 3), (-2, min(draw.width, span)), (0, min(p + 2, span)), (-p - 2, span))
    zeros = floats.leading_zeros()
    x, y = near_quotient(floats, clamped(gap + draw.bits(1), 1, draw.width), zeros)
    x = select(draw.chance(8), 2 * fmt.min_normal - 1, x)

    most = floats.highest - gap.at_least(0)
    anywhere = draw.between(most.at_most(floats.lowest), most, span.bit_length())
    normal = draw.one_of(anywhere, anywhere, most, draw.between(0, p) + floats.lowest)
    exponent = select(zeros == 0, normal, floats.lowest - zeros).at_most(most)
    return floats.signed(x, exponent + gap), floats.signed(y, exponent)
