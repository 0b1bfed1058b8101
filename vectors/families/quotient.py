"""Constructs quotients at a chosen distance from a number that has few bits."""

from __future__ import annotations

from softfloat.graph import Word, select
from softfloat.spec.formats import Float
from softfloat.vectors.draw import Draw, clamped, inverse, ones, shifted_right
from softfloat.vectors.families.floats import Floats


def near_quotient(floats: Floats, places: Word, zeros: Word) -> tuple[Word, Word]:
    """Returns significands x and y whose quotient is on or near a short number.

    That number has `places` bits, or one fewer.

    y has `zeros` low zeros or more. For an odd y and any small r, one q below 2**places makes q*y -
    r a multiple of 2**places, and that multiple is x. The places are from 1 to the word size.
    """
    draw, p = floats.draw, floats.precision
    exact = draw.chance(4)
    shortened = draw.one_of(p - 1, p - 1, places.at_most(p - 1), draw.between(0, p - 1))
    zeros = select(exact, shortened.at_least(zeros), zeros)
    odd = (floats.significand() >> zeros) | 1
    residue = draw.signed((draw.sticky(p) >> draw.between(zeros, p - 1)) | 1)
    quotient = (residue * inverse(odd, draw.width)) << -places
    near = quotient.multiply_high(odd) + select(residue < 0, 1, 0)
    other = floats.significand() & ~ones(select(draw.chance(), draw.between(0, p - 1), 0))
    multiple = odd * (other >> (p - 1 - zeros))
    x = floats.normalized(select(exact, multiple, near).at_least(1))
    y = odd << zeros
    offset = draw.signed(shifted_right(draw.sticky(p), draw.between(1, p)))
    beside = floats.with_fraction(y + offset)
    return draw.one_of(x, x, x, x, x, x, beside, other), y


def construct(draw: Draw, fmt: Float) -> tuple[Word, Word]:
    floats, p = Floats(draw, fmt), fmt.precision
    span = floats.highest - floats.tiniest
    result = select(draw.chance(16), draw.between(-span, span), floats.result_exponent())
    places = (p + 1 - (floats.lowest - result).at_least(0) - draw.bits(1)).at_least(1)
    zeros = floats.leading_zeros()
    x, y = near_quotient(floats, places, zeros)

    gap = result + select(x < y, 1, 0)
    least, most = (-gap).at_least(0) + floats.lowest, floats.highest - gap.at_least(0)
    normal = draw.between(least.at_most(most), most, span.bit_length())
    small_x = floats.lowest - draw.between(1, p - 1) - gap
    exponent = select(zeros == 0, select(draw.chance(8), small_x, normal), floats.lowest - zeros)
    exponent = clamped(exponent, (-gap).at_least(0) + floats.tiniest, most)
    return floats.signed(x, exponent + gap), floats.signed(y, exponent)
