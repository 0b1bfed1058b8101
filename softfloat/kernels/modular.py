"""Computes x * 2**gap modulo m with no loop over the gap, by a few modular squarings.

Numbers are significands of the float that is as wide as the word, and m has its leading bit set.
Between steps a residue is only nearly reduced.
"""

from __future__ import annotations

from abc import ABC, abstractmethod

from softfloat.graph import Word, select
from softfloat.graph.reals import Real
from softfloat.spec.formats import FLOAT_OF_WIDTH


def modular_step(bits: int) -> int:
    """Returns the longest shift that one reduction can undo, in integers of that width."""
    return bits // 2 - 3


class Modulus(ABC):
    """Arithmetic modulo one significand, m."""

    step: int  # the longest shift that one reduction undoes

    def __init__(self, m: Word) -> None:
        self.format = FLOAT_OF_WIDTH[m.bits]

    @abstractmethod
    def power_of_two(self, exponent: Word) -> Word:
        """Returns 2**exponent, in the form that residues have here."""

    @abstractmethod
    def short_shift(self, x: Word, amount: Word) -> Word:
        """Returns a residue of x * 2**amount, for an amount of at most `step`."""

    @abstractmethod
    def multiply(self, x: Word, y: Word) -> Word:
        """Returns a residue of x * y."""

    @abstractmethod
    def reduced(self, x: Word) -> Word:
        """Returns the residue in [0, m)."""

    def scale(self, x: Word, gap: Word, max_gap: int) -> Word:
        """Returns x * 2**gap mod m, for x < 2m and 0 <= gap <= max_gap."""
        if max_gap <= 3 * self.step:
            return self.reduced(self.shift(x, gap, max_gap))
        return self.reduced(self.times_power(x, gap, max_gap))

    def shift(self, x: Word, amount: Word, limit: int) -> Word:
        """Returns a residue of x * 2**amount by short shifts, for an amount of at most `limit`."""
        if limit <= self.step:
            return self.short_shift(x, amount)
        first = amount.at_most(self.step)
        return self.shift(self.short_shift(x, first), amount - first, limit - self.step)

    def times_power(self, x: Word, gap: Word, max_gap: int) -> Word:
        """Returns a residue of x * 2**gap, with most of the power found by squaring."""
        free = self.format.fraction_bits  # powers up to here are their own residues
        squarings = (max_gap // (free + self.step + 1)).bit_length()
        root = gap >> squarings
        start = root.at_most(free)
        power = self.short_shift(self.power_of_two(start), root - start)
        for _ in range(squarings):
            power = self.multiply(power, power)
        leftover = (1 << squarings) - 1
        return self.multiply(self.shift(x, gap & leftover, leftover), power)


class IntegerModulus(Modulus):
    """Barrett reduction with a half-word reciprocal. Residues lie in [0, 2m).

    A step shifts a residue by at most half - 3 bits, so its quotient q is below 2**(half - 2). The
    estimate of q is never too large, and falls short for three reasons:

    - the number loses its bits below 2**(precision - 3), under m / 4, which costs less than 1/4;
    - m is cut to half + 1 bits and rounded up, by at most 2**-half of itself: less than 1/4;
    - the reciprocal, at least 2**(half - 1), is rounded down by under 1: less than 1/2.

    So the estimate's integer part is at most 1 short, the new residue is below 2m, and it can be
    computed in the low word alone.
    """

    def __init__(self, m: Word) -> None:
        super().__init__(m)
        self.m = m
        self.half = m.bits // 2
        self.step = modular_step(m.bits)
        # One division of a word gives half a word of quotient, if the divisor is cut to the rest.
        # That is rounded up, so that the reciprocal is never too large.
        cut = (m >> (self.format.precision - self.half - 1)) + 1
        self.reciprocal = -1 // cut

    def power_of_two(self, exponent: Word) -> Word:
        return 1 << exponent

    def _estimate(self, top: Word) -> Word:
        """Estimates a number's quotient by m. `top` is floor(number / 2**(precision - 3))."""
        return (top * self.reciprocal) >> (self.half + 2)

    def _reduce(self, low: Word, top: Word) -> Word:
        return low - self._estimate(top) * self.m

    def _top(self, x: Word, amount: Word | int) -> Word:
        """Returns the `top` that `_estimate` needs for x * 2**amount."""
        at_top = x << (x.bits - self.format.precision - 1)
        return at_top >> (x.bits - 4 - amount)

    def short_shift(self, x: Word, amount: Word) -> Word:
        return self._reduce(x << amount, self._top(x, amount))

    def divide(self, x: Word, amount: int) -> tuple[Word, Word]:
        """Returns the quotient and the residue of x * 2**amount, for x < 2m."""
        quotient = x.constant(0)
        for done in range(0, amount, self.step):
            step = min(self.step, amount - done)
            quotient = (quotient << step) + self._estimate(self._top(x, step))
            x = self.short_shift(x, x.constant(step))
        return quotient + (x >= self.m).as_word(), self.reduced(x)

    def multiply(self, x: Word, y: Word) -> Word:
        digit = (self.format.precision + 1) // 2
        high, low = y >> digit, y & ((1 << digit) - 1)
        dropped = self.format.precision + digit + 2 - x.bits
        rest = self.format.precision - 3 - dropped
        upper = self._reduce(x * high, ((x >> dropped) * high) >> rest)
        top = ((upper << (digit - dropped)) + (x >> dropped) * low) >> rest
        return self._reduce((upper << digit) + x * low, top)

    def reduced(self, x: Word) -> Word:
        return select(x < self.m, x, x - self.m)


class FloatModulus(Modulus):
    """Reduction in floats. Residues have either sign, and are at most (m + 1) / 2 in size.

    The product of two is about m**2 / 4, so its quotient by m is under 2**(precision - 2), as is
    that of a number below 2m shifted by precision - 3 bits. The reciprocal is off by at most
    2**-precision of itself, which moves the quotient by 1/4, rounding the product adds 1/8, and
    rounding it to an integer 1/2. So subtracting leaves an exact integer under 7m/8. A product is
    under 2**(2 * precision - 2), so its rounding error is at most 2**precision / 8, and adding that
    stays under 2**precision, and exact. A second reduction brings the sum back to (m + 1) / 2.
    """

    def __init__(self, m: Word) -> None:
        super().__init__(m)
        self.m = Real(m)
        self.reciprocal = self.m.constant(1) / self.m
        self.step = self.format.precision - 3

    def power_of_two(self, exponent: Word) -> Word:
        return (exponent + self.format.bias) << self.format.fraction_bits

    def _reduce(self, x: Real) -> Real:
        integral = self.format.rounding_addend
        quotient = x.times_plus_roughly(self.reciprocal, integral) - integral
        return (-quotient).times_less(self.m, -x)

    def short_shift(self, x: Word, amount: Word) -> Word:
        return self._reduce(self._reduce(Real(x) * Real(self.power_of_two(amount)))).pattern

    def multiply(self, x: Word, y: Word) -> Word:
        product = Real(x) * Real(y)
        error = Real(x).times_less(Real(y), product)
        return self._reduce(self._reduce(product) + error).pattern

    def reduced(self, x: Word) -> Word:
        return (Real(x) + Real(select(Real(x) < 0, self.m.pattern, 0))).pattern
