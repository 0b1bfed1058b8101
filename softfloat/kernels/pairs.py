"""Integers of two words, so that no kernel needs a type wider than its operands'."""

from __future__ import annotations

from dataclasses import dataclass

from softfloat.graph import Bit, Word, select


@dataclass(frozen=True)
class Pair:
    high: Word
    low: Word

    @classmethod
    def product(cls, x: Word, y: Word) -> Pair:
        return cls(x.multiply_high(y), x * y)

    @classmethod
    def signed_product(cls, x: Word, y: Word) -> Pair:
        return cls(x.multiply_high(y) - (x.sign_mask() & y) - (y.sign_mask() & x), x * y)

    @classmethod
    def select(cls, condition: Bit, if_true: Pair, if_false: Pair) -> Pair:
        return cls(
            select(condition, if_true.high, if_false.high),
            select(condition, if_true.low, if_false.low),
        )

    def __add__(self, other: Pair) -> Pair:
        low = self.low + other.low
        return Pair(self.high + other.high + low.below(other.low).as_word(), low)

    def negated_if(self, mask: Word) -> Pair:
        """`mask` is all ones or zero."""
        carry = select(self.low == 0, mask, 0)
        return Pair((self.high ^ mask) - carry, (self.low ^ mask) - mask)

    def fits_signed_word(self) -> Bit:
        return self.high == self.low.sign_mask()

    def shift_right_jam(self, amount: Word) -> Pair:
        """Shifts by up to two words less a bit. Bit 0 is set if a one was shifted out."""
        far = amount >= amount.bits
        high = self.high >> amount
        spilled, lost = shifted_out(self.high, amount), shifted_out(self.low, amount)
        low = select(far, high, spilled | self.low >> amount)
        return Pair(select(far, 0, high), jam(low, select(far, spilled | self.low, lost)))

    def normalize(self) -> tuple[Word, Word]:
        """The word that starts at the leading one, with the rest jammed in; and the shift."""
        deep = self.high == 0
        high, low = select(deep, self.low, self.high), select(deep, 0, self.low)
        shift = high.leading_zeros()
        top = high << shift | low >> 1 >> ~shift
        return jam(top, low << shift), shift + select(deep, shift.bits, 0)


def shifted_out(x: Word, amount: Word) -> Word:
    """The bits that `x >> amount` drops, at the top of a word."""
    return x << 1 << ~amount


def jam(x: Word, lost: Word) -> Word:
    """Keeps in bit 0 whether anything was lost, which is all that rounding needs of it."""
    return x | (lost != 0).as_word()
