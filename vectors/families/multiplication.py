"""Constructs products with a chosen tail, which is the bits below the guard bit."""

from __future__ import annotations

from softfloat.graph import Word, select
from softfloat.spec.formats import Float
from softfloat.vectors.draw import Draw, clamped, inverse, ones, shifted_right
from softfloat.vectors.families.floats import Floats


class Factors:
    """Two floats whose significands' product has chosen bits below `place`.

    Bit 0 is the product's last. The second factor can settle one bit fewer than the precision, so
    the first ends in enough `zeros` to bring those bits up to the place.
    """

    def __init__(self, floats: Floats, place: Word) -> None:
        draw, fraction_bits = floats.draw, floats.precision - 1
        self.floats = floats
        self.place = clamped(place, 0, 2 * fraction_bits)
        self._leading_zeros = floats.leading_zeros()
        spare = select(draw.chance(), draw.between(0, fraction_bits), 0)
        self.zeros = (self.place - fraction_bits).at_least(spare).at_least(self._leading_zeros)

    def significands(self, tail: Word) -> tuple[Word, Word]:
        """Returns two significands whose product has the bits `tail` just above its low zeros.

        One time in eight, it returns the pair from `_twins` instead.
        """
        floats = self.floats
        odd = (floats.significand() >> self.zeros) | 1
        settled = ones((self.place - self.zeros).at_least(0))
        free_bits = floats.significand() & ~settled
        solved_bits = (tail * inverse(odd, floats.precision)) & settled
        second = free_bits | solved_bits
        twins, above, below = floats.draw.chance(8), *self._twins()
        return select(twins, above, odd << self.zeros), select(twins, below, second)

    def _twins(self) -> tuple[Word, Word]:
        """Returns two significands whose product is very near to a power of two.

        It is nearer than solving for one factor can bring it.

        (1 + u)(1 - u) is 1 - u^2, and with u^2/2 added to each it is 1 + u^4/4.
        """
        draw, p, one = self.floats.draw, self.floats.precision, self.floats.format.min_normal
        short = draw.sticky(p) & ~ones(draw.within((0, p - 1), (p - 4, p - 2)))
        u = short >> draw.between(2, p - 1)
        half_square = select(draw.chance(), u.multiply_high(u << (draw.width - p)), 0)
        return half_square + u + one, (half_square - u + one) << 1

    def build(self, first: Word, second: Word, exponent: Word) -> tuple[Word, Word]:
        """Returns two floats with these significands, whose exponents add up to `exponent`."""
        floats, lowest, highest = self.floats, self.floats.lowest, self.floats.highest
        least = (exponent - highest).at_least(lowest)
        most = (exponent - lowest).at_most(highest).at_least(least)
        normal = floats.draw.between(least, most, (2 * highest).bit_length())
        share = select(self._leading_zeros == 0, normal, lowest - self._leading_zeros)
        share = clamped(share, exponent - highest, exponent - floats.tiniest)
        return floats.either_order(
            floats.build(first, share), floats.build(second, exponent - share)
        )


def construct(draw: Draw, fmt: Float) -> tuple[Word, Word]:
    floats, p = Floats(draw, fmt), fmt.precision
    result, carry = floats.result_exponent(), draw.bits(1)
    beyond = draw.between(2 * floats.tiniest, 2 * floats.highest)
    result = select(draw.chance(16), beyond, result)
    guard = (floats.lowest - result).at_least(0) + carry + p - 2
    factors = Factors(floats, guard)
    distance = draw.between(1, factors.place - factors.zeros + 1)
    miss = shifted_right(draw.sticky(p), distance + factors.zeros - factors.place + p - 1)
    tail = select(draw.chance(8), 0, draw.signed(miss))
    a, b = factors.build(*factors.significands(tail), result - carry)
    return floats.any_sign(a), floats.any_sign(b)
