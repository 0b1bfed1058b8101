"""Holds what the floating-point constructors share.

Here an exponent is unbiased, and is that of a number's leading bit.
"""

from __future__ import annotations

from softfloat.graph import Bit, Word, select
from softfloat.spec.formats import Float
from softfloat.vectors.draw import Draw, clamped, shifted_right
from softfloat.vectors.stream_spec import Range


class Floats:
    """Draws the parts of one format's numbers, and puts them together."""

    def __init__(self, draw: Draw, fmt: Float) -> None:
        self.draw = draw
        self.format = fmt
        self.precision, self.tiniest, self.highest = Range.of(fmt)
        self.lowest = self.tiniest + fmt.fraction_bits  # of a normal number

    def significand(self) -> Word:
        return self.draw.pattern(self.format.fraction_bits) | self.format.min_normal

    def with_fraction(self, bits: Word) -> Word:
        """Returns the significand whose fraction is the low bits of this word."""
        return (bits & (self.format.min_normal - 1)) | self.format.min_normal

    def normalized(self, integer: Word) -> Word:
        """Returns the significand that starts with this integer's bits."""
        return (integer << integer.leading_zeros()) >> (integer.bits - self.precision)

    def result_exponent(self) -> Word:
        """Draws a result's exponent: normal, subnormal, vanishing, barely normal or overflowing."""
        low, high = self.lowest, self.highest
        normal, subnormal = (low, high), (self.tiniest - 3, low - 1)
        above = (low, min(low + 2 * self.precision, high))
        edges = (self.tiniest - 2, self.tiniest), (low - 1, low), (high, high + 1)
        return self.draw.within(normal, normal, subnormal, subnormal, above, *edges)

    def leading_zeros(self) -> Word:
        """Draws an operand's count of leading zeros. Most have none; the rest are subnormal."""
        return select(self.draw.chance(4), self.draw.between(1, self.precision - 1), 0)

    def build(self, significand: Word, exponent: Word) -> Word:
        """Returns the pattern of a positive float with this significand and exponent.

        It drops the bits that a subnormal cannot hold, and clamps the exponent to the top binade.
        """
        field = clamped(exponent, self.lowest, self.highest) - self.lowest
        kept = shifted_right(significand, (self.lowest - exponent).at_least(0))
        return (field << self.format.fraction_bits) + kept

    def negated_if(self, condition: Bit, pattern: Word) -> Word:
        return select(condition, pattern ^ self.format.sign_bit, pattern)

    def any_sign(self, size: Word) -> Word:
        return self.negated_if(self.draw.chance(), size)

    def signed(self, significand: Word, exponent: Word) -> Word:
        """Returns the float that `build` gives, with a random sign."""
        return self.any_sign(self.build(significand, exponent))

    def either_order(self, x: Word, y: Word) -> tuple[Word, Word]:
        return select(self.draw.chance(), (y, x), (x, y))


def classes(draw: Draw, fmt: Float) -> Word:
    """Draws a zero, an infinity, a NaN, an end of a range, one, or any other number."""
    noise = draw.noise() & (fmt.sign_bit - 1)
    fraction = (noise & (fmt.min_normal - 1)) >> draw.below(fmt.fraction_bits)
    size = draw.one_of(
        *(0, 0, fmt.infinity, fmt.infinity, fmt.quiet_nan, fraction | fmt.infinity),
        *(1, fraction, fmt.min_normal - 1, fmt.min_normal, fmt.one, fmt.max_finite),
        *(noise | fmt.infinity, noise, noise, noise),
    )
    return Floats(draw, fmt).any_sign(size)
