"""Computes with floats made of integers alone, whose significands have 64, 128 or 256 bits."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from softfloat.graph import Bit, Word, select
from softfloat.kernels.floats import Fields
from softfloat.kernels.library import fixed_point
from softfloat.kernels.library.fixed_point import high_product, signed_product, top
from softfloat.kernels.library.numbers import Constant, Number, looked_up
from softfloat.kernels.library.stored import Polynomial
from softfloat.reference import floats

_ZERO_EXPONENT = -(1 << 16)  # far below that of any other number


@dataclass(frozen=True)
class Wide(Number):
    """The significand has one zero above its leading one, so that a sum of two fits the word.

    Products and quotients are truncated. A sum keeps a sticky bit, so `1 + tiny` is above 1.
    """

    sign: Word  # all ones if the number is negative
    significand: Word
    power: Word  # the exponent of the leading one

    @classmethod
    def of_operand(cls, x: Fields, bits: int) -> Wide:
        significand, field = x.normalized()
        sign = (x.pattern << (x.pattern.bits - x.format.bits)).sign_mask()
        power = select(x.is_zero, _ZERO_EXPONENT, field - x.format.bias)
        return cls(sign, top(significand, bits) >> 1, power)

    @classmethod
    def normalized(cls, sign: Word, size: Word, power: Word) -> Wide:
        """Returns the number for an unsigned word whose second highest bit is worth 2**power."""
        zeros = size.leading_zeros()
        lined_up, power = size << zeros, power + 1 - zeros.resized(power.bits)
        return cls(sign, (lined_up >> 1) | (lined_up & 1), select(size == 0, _ZERO_EXPONENT, power))

    @property
    def bits(self) -> int:
        return self.significand.bits

    def _of_signed(self, integer: Word, unit: int) -> Wide:
        """Returns integer * 2**unit, for a word that is no wider than the significand."""
        sign = integer.sign_mask()
        size = integer.negated_if(sign).resized(self.bits)
        power = self.power.constant(unit + self.bits - 2)
        return Wide.normalized(sign.resized(power.bits, signed=True), size, power)

    def lookup(self, entries: Sequence[Fraction], index: Word | None = None) -> Wide:
        powers = [floats.exponent(x) if x else _ZERO_EXPONENT for x in entries]
        sizes = [
            round(abs(x) * floats.TWO ** (self.bits - 2 - power)) if x else 0
            for x, power in zip(entries, powers, strict=True)
        ]
        return Wide(
            looked_up(self.sign, [-(x < 0) for x in entries], index),
            looked_up(self.significand, sizes, index),
            looked_up(self.power, powers, index),
        )

    def of_integer(self, integer: Word) -> Wide:
        """Normalizes the integer in its own narrow word, which is cheaper, and then widens it."""
        narrow = replace(self, significand=integer)._of_signed(integer, 0)
        return replace(narrow, significand=top(narrow.significand, self.bits))

    def of_significand(self, is_negative: Bit, significand: Word, exponent: Word) -> Wide:
        sign = select(is_negative, self.sign.constant(-1), 0)
        return Wide(sign, top(significand, self.bits) >> 1, exponent)

    def unless(self, choose: Callable[..., Any], condition: Bit, other: Wide) -> Wide:
        sides = ((x.sign, x.significand, x.power) for x in (other, self))
        return Wide(*choose(condition, *sides))

    def leading(self, bits: int) -> Word:
        first = top(self.significand, self.power.bits) >> (self.power.bits - 2 - bits)
        return (self.power << bits) | (first & ((1 << bits) - 1))

    @property
    def is_zero(self) -> Bit:
        return top(self.significand, self.power.bits) == 0

    @property
    def is_negative(self) -> Bit:
        return self.sign < 0

    def negated_if(self, condition: Bit) -> Wide:
        return replace(self, sign=self.sign ^ select(condition, self.sign.constant(-1), 0))

    def size(self) -> Wide:
        return replace(self, sign=self.sign.constant(0))

    def __neg__(self) -> Wide:
        return replace(self, sign=~self.sign)

    def scaled(self, power: Word | int) -> Wide:
        return replace(self, power=self.power + power)

    def _plus(self, other: Wide) -> Wide:
        swaps = other.power > self.power
        larger, smaller = self.unless(select, swaps, other), other.unless(select, swaps, self)
        gap = (larger.power - smaller.power).at_most(self.bits - 1)
        opposed = (self.sign ^ other.sign).resized(self.bits, signed=True)
        total = larger.significand + smaller.significand.shift_right_jam(gap).negated_if(opposed)
        overshoots = opposed & total.sign_mask()
        sign = larger.sign ^ overshoots.resized(self.sign.bits)
        return Wide.normalized(sign, total.negated_if(overshoots), larger.power)

    def _times(self, other: Wide) -> Wide:
        product = high_product(self.significand << 1, other.significand << 1)
        carries = top(product, self.power.bits) < 0
        power = self.power + other.power + carries.as_word()
        return Wide(self.sign ^ other.sign, select(carries, product >> 1, product), power)

    def _over(self, other: Wide) -> Wide:
        divisor = other.significand << 1
        reciprocal = fixed_point.inverse_root(divisor, degree=1)
        rough = high_product(self.significand << 1, reciprocal) << 1
        left = self.significand - high_product(rough, divisor)
        quotient = rough + signed_product(left << 2, reciprocal)
        return Wide.normalized(self.sign ^ other.sign, quotient, self.power - other.power - 1)

    def _radicand(self) -> tuple[Word, Word]:
        """Returns a fraction from 1/4 to 1, and the n for which 4**n times it is this number."""
        fraction = select((self.power & 1) == 0, self.significand, self.significand << 1)
        return fraction, self.power.shift_right_signed(1) + 1

    def sqrt(self) -> Wide:
        fraction, half_power = self._radicand()
        reciprocal = fixed_point.inverse_root(fraction, degree=2)
        rough = high_product(fraction, reciprocal) << 1
        left = (fraction >> 2) - high_product(rough, rough)
        root = rough + signed_product(left << 2, reciprocal)
        return Wide.normalized(self.sign.constant(0), root, half_power - 1)

    def inverse_root(self) -> Wide:
        fraction, half_power = self._radicand()
        reciprocal = fixed_point.inverse_root(fraction, degree=2)
        return Wide.normalized(self.sign.constant(0), reciprocal, -half_power)

    def reduced(self, factor: Constant) -> tuple[Word, Wide]:
        product = self * factor
        fraction = product.significand << (product.power + 2)
        whole = (product.significand >> (self.bits - 2 - product.power)).resized(self.power.bits)
        nearest = whole + (top(fraction, whole.bits) < 0).as_word()
        left = self._of_signed(fraction, -self.bits).negated_if(product.is_negative)
        is_small = product.power < -1
        return select(is_small, 0, nearest.negated_if(product.sign)), left.unless(
            select, is_small, product
        )

    def sixteenths_of(self, larger: Wide) -> Word:
        gap = (larger.power - self.power).at_most(31)
        dividend, divisor = top(self.significand, 32) >> gap, top(larger.significand, 32) >> 5
        return (((dividend // (divisor | 1)) + 1) >> 1).resized(self.power.bits)

    def polynomial(self, polynomial: Polynomial, piece: Word | None) -> Wide:
        reach = floats.exponent(polynomial.reach) + 1
        places = (reach - 1 - self.power).at_most(self.bits - 1)
        size = (self.significand << 1) >> places
        return self._of_signed(*fixed_point.horner(polynomial, piece, self.sign, size, reach))

    def odd_part(self) -> tuple[Word, Word]:
        """Returns the odd m and the e for which m * 2**e is a magnitude that has few bits."""
        integer = top(self.significand << 1, self.power.bits)
        zeros = fixed_point.trailing_zeros(integer)
        return integer >> zeros, self.power + zeros + 1 - integer.bits

    def digits(self, count: int) -> Word:
        """Returns the first `count` bits of the significand, as an integer."""
        return self.significand >> (self.bits - 1 - count)
