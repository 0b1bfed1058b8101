"""Computes with one double, for a narrow result, and holds what a pair of floats shares with it.

The range of both is a float's, so their results must be checked.
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple, Self

from softfloat.graph import Bit, Word, select
from softfloat.graph.reals import Real
from softfloat.kernels.library.fixed_point import top
from softfloat.kernels.library.numbers import Constant, Number, looked_up
from softfloat.kernels.library.stored import Polynomial, Table
from softfloat.reference.floats import encode, round_to_precision, value
from softfloat.spec.formats import F32, F64, Float

_LONG = 10  # terms of a polynomial
# This less half a double's pattern is within 3.5% of its inverse root.
_INVERSE_ROOT_GUESS = 0x5FE6EB50 << 32
_BINOMIALS = [(Fraction(1, 2),), (Fraction(3, 8),), (Fraction(5, 16),)]


class Truncation(NamedTuple):
    """A magnitude, cut off at the precision of a format."""

    kept: Word  # the pattern of the float below
    rest: Word  # the fraction of the way to the next float
    is_extreme: Bit  # whether it is too small or too large for the other two to be right


@dataclass(frozen=True)
class InDoubles(Number):
    """This is what a Double and a Pair share. `high` is within a few ULPs of the number."""

    high: Real

    @abstractmethod
    def truncated(self, fmt: Float) -> Truncation: ...

    @property
    def carrier(self) -> Float:
        return self.high.format

    @property
    def word_bits(self) -> int:
        """Returns the width of the integers that this number takes and gives."""
        return self.carrier.bits

    @abstractmethod
    def _of(self, real: Real) -> Self:
        """Returns one float as a number like this one."""

    @property
    def _to_integer(self) -> Real:
        """Returns the number that rounds a smaller one to an integer when it is added to it."""
        return self.high.constant(self.carrier.rounding_addend)

    def _entry(self, entries: Sequence[Fraction], index: Word | None) -> Real:
        patterns = [encode(self.carrier, x) for x in entries]
        return Real(looked_up(self.high.pattern, patterns, index))

    def _in_doubles(self, coefficients: Sequence[Table], piece: Word | None) -> Real:
        """Returns a polynomial's value at `high`, by Horner's rule."""
        total = self._entry(coefficients[-1], piece)
        for entries in reversed(coefficients[:-1]):
            total = total.times_plus_roughly(self.high, self._entry(entries, piece))
        return total

    def _integer_in(self, shifted: Real) -> Word:
        """Returns the integer that adding `_to_integer` has left in a float's low bits."""
        return (shifted.pattern - self._to_integer.pattern).resized(self.word_bits)

    def _power_of_two(self, power: Word | int) -> Real:
        fmt = self.carrier
        field = self.high.pattern.resized(self.word_bits).constant(fmt.bias) + power
        return Real(field.resized(fmt.bits) << fmt.fraction_bits)

    def _leading_double(self, significand: Word, exponent: Word) -> Real:
        """Returns the first 53 bits of a significand, with its exponent, as a double."""
        field = exponent.resized(64, signed=True) + (F64.bias - 1)
        return Real((field << F64.fraction_bits) + (top(significand, 64) >> 11))

    def of_integer(self, integer: Word) -> Self:
        shifted = integer.resized(self.carrier.bits, signed=True) + self._to_integer.pattern
        return self._of(Real(shifted) - self._to_integer)

    def leading(self, bits: int) -> Word:
        fmt = self.carrier
        digits = self.high.size().pattern >> (fmt.fraction_bits - bits)
        return digits.resized(self.word_bits) - (fmt.bias << bits)

    @property
    def is_zero(self) -> Bit:
        return top(self.high.size().pattern, self.word_bits) == 0

    @property
    def is_negative(self) -> Bit:
        return top(self.high.pattern, self.word_bits) < 0

    def sixteenths_of(self, larger: Self) -> Word:
        return self._integer_in((self.high / larger.high).times_plus_roughly(16, self._to_integer))


def flipped(x: Real, condition: Bit) -> Real:
    return Real(x.pattern ^ select(condition, x.pattern.constant(x.format.sign_bit), 0))


@dataclass(frozen=True)
class Double(InDoubles):
    """One double, which has 29 bits more than binary32. Its multiply-adds need not be fused."""

    integer_bits: int = 64

    @property
    def word_bits(self) -> int:
        return self.integer_bits

    def _of(self, real: Real) -> Double:
        return Double(real, self.integer_bits)

    def lookup(self, entries: Sequence[Fraction], index: Word | None = None) -> Double:
        return self._of(self._entry(entries, index))

    def of_significand(self, is_negative: Bit, significand: Word, exponent: Word) -> Double:
        return self._of(self._leading_double(significand, exponent)).negated_if(is_negative)

    def unless(self, choose: Callable[..., Any], condition: Bit, other: Double) -> Double:
        return self._of(Real(choose(condition, other.high.pattern, self.high.pattern)))

    def negated_if(self, condition: Bit) -> Double:
        return self._of(flipped(self.high, condition))

    def size(self) -> Double:
        return self._of(self.high.size())

    def __neg__(self) -> Double:
        return self._of(-self.high)

    def scaled(self, power: Word | int) -> Double:
        return self._of(self.high * self._power_of_two(power))

    def _plus(self, other: Double) -> Double:
        return self._of(self.high + other.high)

    def _times(self, other: Double) -> Double:
        return self._of(self.high * other.high)

    def _over(self, other: Double) -> Double:
        return self._of(self.high / other.high)

    def times_plus(self, factor: Double | Constant, addend: Double | Constant) -> Double:
        return self._of(
            self.high.times_plus_roughly(self.like(factor).high, self.like(addend).high)
        )

    def sqrt(self) -> Double:
        return self._of(self.high.sqrt())

    def inverse_root_by_products(self) -> Double:
        """Refines a guess y by the series of (1 - e)**(-1/2), where e is 1 - self * y * y.

        The relative error falls from 2**-4.8 to 2**-17, and then to 2**-50.
        """
        root = self._of(Real(_INVERSE_ROOT_GUESS - (self.high.pattern >> 1)))
        for terms in (_BINOMIALS, _BINOMIALS[:2]):
            shortfall = (-self * root).times_plus(root, 1)
            root = root.corrected_by(root * shortfall, self._of(shortfall._in_doubles(terms, None)))
        return root

    def reduced(self, factor: Constant) -> tuple[Word, Double]:
        shifted = self.high.times_plus_roughly(float(factor), self._to_integer)
        left = self.high.times_plus_roughly(float(factor), self._to_integer - shifted)
        return self._integer_in(shifted), self._of(left)

    def reduced_closely(self, factor: Fraction) -> tuple[Word, Double]:
        short = round_to_precision(factor, F64.precision - F32.precision)  # its product is exact
        integer, left = self.reduced(short)
        return integer, self.times_plus(factor - short, left)

    def polynomial(self, polynomial: Polynomial, piece: Word | None) -> Double:
        """A long polynomial is split into its even and its odd terms, which halves the wait."""
        coefficients = polynomial.coefficients
        if piece is not None or len(coefficients) < _LONG:
            return self._of(self._in_doubles(coefficients, piece))
        even, odd = (self._of((self * self)._in_doubles(coefficients[n::2], None)) for n in (0, 1))
        return odd.times_plus(self, even)

    def truncated(self, fmt: Float, subnormals: bool = False) -> Truncation:
        """Cuts the magnitude off. Unless `subnormals` are wanted, they count as extreme."""
        size, dropped, bits = self.high.size(), F64.precision - fmt.precision, self.word_bits
        rebias = size.pattern.resized(bits).constant((F64.bias - fmt.bias) << fmt.fraction_bits)
        if subnormals:  # the lowest binade has the subnormals' ULP
            is_tiny = size < 2.0 ** (1 - fmt.bias)
            size = Real(select(is_tiny, (size + 2.0 ** (1 - fmt.bias)).pattern, size.pattern))
            rebias = select(is_tiny, rebias + fmt.min_normal, rebias)
        ends = (encode(F64, value(fmt, end)) for end in (fmt.min_normal, fmt.max_finite))
        least, most = (end >> (64 - bits) for end in ends)
        is_extreme = (top(size.pattern, bits) - least).above(most - 1 - least)
        kept = (size.pattern >> dropped).resized(bits) - rebias
        return Truncation(kept, top(size.pattern << (64 - dropped), bits), is_extreme)
