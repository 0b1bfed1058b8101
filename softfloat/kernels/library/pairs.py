"""Computes with pairs of floats, for a result that is as wide as one of them.

These need a fused multiply-add.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from softfloat.graph import Bit, Word
from softfloat.graph.reals import Real
from softfloat.kernels.library.doubles import InDoubles, Truncation, flipped
from softfloat.kernels.library.fixed_point import top
from softfloat.kernels.library.forms import MID_RANGE
from softfloat.kernels.library.numbers import Constant
from softfloat.kernels.library.stored import Polynomial
from softfloat.reference.floats import round_to_precision
from softfloat.spec.formats import F32, F64, Float


def _plus(x: Real, y: Real | None) -> Real:
    return x if y is None else x + y


def _plus_product(addend: Real, x: Real, y: Real | None) -> Real:
    return addend if y is None else x.times_plus(y, addend)


@dataclass(frozen=True)
class Pair(InDoubles):
    """The sum of two floats, with twice their precision. `low` is None if it is known to be zero.

    A device may flush the smallest terms. That is negligible beside a number in mid-range.
    """

    low: Real | None = None

    @classmethod
    def normalized(cls, high: Real, low: Real) -> Pair:
        """Returns high + low with `high` rounded to nearest, by Dekker's Fast2Sum."""
        total = high + low
        return cls(total, (high - total) + low)

    def _of(self, real: Real) -> Pair:
        return Pair(real)

    @property
    def _low(self) -> Real:
        return self.high.constant(0) if self.low is None else self.low

    def _each(self, function: Callable[[Real], Real]) -> Pair:
        return Pair(function(self.high), None if self.low is None else function(self.low))

    def lookup(self, entries: Sequence[Fraction], index: Word | None = None) -> Pair:
        lows = [x - round_to_precision(x, self.carrier.precision) for x in entries]
        return Pair(self._entry(entries, index), self._entry(lows, index) if any(lows) else None)

    def of_significand(self, is_negative: Bit, significand: Word, exponent: Word) -> Pair:
        following = top(significand << F64.precision, 64) >> 12
        low = Real.of_integer(following) * self._power_of_two(exponent - 2 * F64.fraction_bits)
        return Pair(self._leading_double(significand, exponent), low).negated_if(is_negative)

    def unless(self, choose: Callable[..., Any], condition: Bit, other: Pair) -> Pair:
        high, low = choose(condition, *((x.high.pattern, x._low.pattern) for x in (other, self)))
        return Pair(Real(high), None if self.low is None and other.low is None else Real(low))

    def negated_if(self, condition: Bit) -> Pair:
        return self._each(lambda half: flipped(half, condition))

    def size(self) -> Pair:
        return Pair(self.high.size()) if self.low is None else super().size()

    def __neg__(self) -> Pair:
        return self._each(Real.__neg__)

    def scaled(self, power: Word | int) -> Pair:
        return self._each(self._power_of_two(power).__mul__)

    def _plus(self, other: Pair) -> Pair:
        total, error = self.high.sum_and_error(other.high)
        lows = other.low if self.low is None else _plus(self.low, other.low)
        return Pair(total, error) if lows is None else Pair.normalized(total, error + lows)

    def _with_cross_terms(self, other: Pair, error: Real) -> Real:
        """Adds to `error` the products of each number's low half with the other's high half."""
        return _plus_product(_plus_product(error, self.high, other.low), other.high, self.low)

    def _times(self, other: Pair) -> Pair:
        product = self.high * other.high
        error = self.high.times_plus(other.high, -product)
        return Pair(product, self._with_cross_terms(other, error))

    def cancelling(self, factor: Pair, addend: Pair | Constant) -> Pair:
        product, other = self * factor, self.like(addend)
        return Pair.normalized(product.high + other.high, _plus(product._low, other.low))

    def plus_smaller(self, other: Pair) -> Pair:
        total = Pair.normalized(self.high, other.high)
        return Pair(total.high, _plus(_plus(total._low, self.low), other.low))

    def corrected_by(self, x: Pair, y: Pair) -> Pair:
        total = x.high.times_plus(y.high, self.high)
        error = x.high.times_plus(y.high, self.high - total)
        return Pair(total, _plus(x._with_cross_terms(y, error), self.low))

    def _over(self, other: Pair) -> Pair:
        reciprocal = other.high.constant(1) / other.high
        quotient = self.high * reciprocal
        left = _plus_product(other.high.times_plus(-quotient, self.high), -quotient, other.low)
        return Pair(quotient, _plus(left, self.low) * reciprocal)

    def sqrt(self) -> Pair:
        root = self.high.sqrt()
        left = root.times_plus(-root, self.high)
        return Pair(root, _plus(left, self.low) / (root + root))

    def reduced(self, factor: Constant) -> tuple[Word, Pair]:
        product = self * factor
        shifted = product.high + self._to_integer
        left = replace(product, high=product.high - (shifted - self._to_integer))
        left = left if left.low is None else Pair.normalized(left.high, left.low)
        return self._integer_in(shifted), left

    def reduced_closely(self, factor: Fraction) -> tuple[Word, Pair]:
        if self.carrier is F64:
            return self.reduced(factor)
        short = round_to_precision(factor, F32.precision)  # two floats hold too little of it
        integer, left = self.reduced(short)
        return integer, left + self * (factor - short)

    def polynomial(self, polynomial: Polynomial, piece: Word | None) -> Pair:
        """Only the terms that are large enough to need it are computed in pairs."""
        coefficients, in_pairs = polynomial.coefficients, 0
        while polynomial.tail(in_pairs) > polynomial.tolerance * 2**self.carrier.precision:
            in_pairs += 1
        total = Pair(self._in_doubles(coefficients[in_pairs:], piece))
        for degree in reversed(range(in_pairs)):
            term = self.lookup(coefficients[degree], piece)
            is_dominant = polynomial.is_dominant(degree)
            total = term.corrected_by(total, self) if is_dominant else total.times_plus(self, term)
        return total

    def truncated(self, fmt: Float) -> Truncation:
        total = Pair.normalized(self.high, self._low)
        size = total.high.size().pattern
        low = Real(total._low.pattern ^ (total.high.pattern & fmt.sign_bit))
        # Adding this leaves `low` in the last bits, in units of 2**-half of the ULP on its side.
        half, last = fmt.bits // 2, fmt.bits - 1
        binade = (size - (low.pattern >> last)) & fmt.infinity
        addend = binade - (half << fmt.fraction_bits) + (fmt.min_normal >> 1)
        offset = (low + Real(addend)).pattern - addend
        least, most = fmt.power_of_two(-MID_RANGE[fmt]), fmt.power_of_two(MID_RANGE[fmt])
        is_extreme = (size - least).above(most - least)
        return Truncation(size - (offset >> last), offset << half, is_extreme)
