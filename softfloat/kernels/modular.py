"""x * 2**gap modulo m, with no loop over the gap: 2**gap comes from a few modular squarings.

Numbers are significands of the float that is as wide as the word, and m has its leading bit set.
Between steps a residue is only nearly reduced.
"""

from __future__ import annotations

from abc import ABC, abstractmethod

from softfloat.formats import FLOAT_OF_WIDTH
from softfloat.graph import Word, branch, select
from softfloat.graph.reals import Real


class Modulus(ABC):
    step: int  # the longest shift that one reduction undoes

    def __init__(self, m: Word) -> None:
        self.format = FLOAT_OF_WIDTH[m.bits]

    @abstractmethod
    def power_of_two(self, exponent: Word) -> Word: ...

    @abstractmethod
    def short_shift(self, x: Word, amount: Word) -> Word: ...

    @abstractmethod
    def multiply(self, x: Word, y: Word) -> Word: ...

    @abstractmethod
    def reduced(self, x: Word) -> Word:
        """The residue in [0, m)."""

    def scale(self, x: Word, gap: Word, max_gap: int) -> Word:
        """x * 2**gap mod m, for x < 2m and 0 <= gap <= max_gap."""
        if max_gap <= 3 * self.step:
            return self.reduced(self.shift(x, gap, max_gap))
        return self.reduced(self.times_power(x, gap, max_gap))

    def shift(self, x: Word, amount: Word, limit: int) -> Word:
        if limit <= self.step:
            return self.short_shift(x, amount)
        first = amount.at_most(self.step)
        return self.shift(self.short_shift(x, first), amount - first, limit - self.step)

    def times_power(self, x: Word, gap: Word, max_gap: int) -> Word:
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

    A step's quotient is below 2**(half - 2). Cutting the number and the reciprocal short costs it
    less than 0.8, so its estimate is at most 1 short and the difference fits the low word.
    """

    def __init__(self, m: Word) -> None:
        super().__init__(m)
        self.m = m
        self.half = m.bits // 2
        self.step = self.half - 3
        # One division of a word gives half a word of quotient, if the divisor is cut to the rest.
        # That is rounded up, so that the reciprocal is never too large.
        cut = (m >> self.format.precision - self.half - 1) + 1
        self.reciprocal = -1 // cut

    def scale(self, x: Word, gap: Word, max_gap: int) -> Word:
        near_gap, far = 2 * self.step, super().scale(x, gap, max_gap)
        if max_gap <= 3 * self.step:
            return far
        return branch(gap > near_gap, far, super().scale(x, gap, near_gap))

    def power_of_two(self, exponent: Word) -> Word:
        return 1 << exponent

    def _reduce(self, low: Word, top: Word) -> Word:
        """`top` is the number over 2**(precision - 3), rounded down."""
        return low - (top * self.reciprocal >> self.half + 2) * self.m

    def short_shift(self, x: Word, amount: Word) -> Word:
        aligned = x << x.bits - self.format.precision - 1
        return self._reduce(x << amount, aligned >> x.bits - 4 - amount)

    def multiply(self, x: Word, y: Word) -> Word:
        digit = (self.format.precision + 1) // 2
        high, low = y >> digit, y & (1 << digit) - 1
        dropped = self.format.precision + digit + 2 - x.bits
        rest = self.format.precision - 3 - dropped
        upper = self._reduce(x * high, (x >> dropped) * high >> rest)
        top = (upper << digit - dropped) + (x >> dropped) * low >> rest
        return self._reduce((upper << digit) + x * low, top)

    def reduced(self, x: Word) -> Word:
        return select(x < self.m, x, x - self.m)


class FloatModulus(Modulus):
    """All numbers are floats. Residues have either sign, at most (m + 1) / 2 in size.

    A quotient is then under 2**(precision - 2) and its estimate within 3/4 of it, so each fused
    subtraction is exact; so is adding a product's rounding error, at most 2**precision / 8.
    """

    def __init__(self, m: Word) -> None:
        super().__init__(m)
        self.m = Real(m)
        self.reciprocal = self.m.constant(1) / self.m
        self.step = self.format.precision - 3

    def power_of_two(self, exponent: Word) -> Word:
        return exponent + self.format.bias << self.format.fraction_bits

    def _reduce(self, x: Real) -> Real:
        integral = self.format.rounding_addend
        quotient = x.times_plus(self.reciprocal, integral) - integral
        return (-quotient).times_plus(self.m, x)

    def short_shift(self, x: Word, amount: Word) -> Word:
        return self._reduce(self._reduce(Real(x) * Real(self.power_of_two(amount)))).pattern

    def multiply(self, x: Word, y: Word) -> Word:
        product = Real(x) * Real(y)
        error = Real(x).times_plus(Real(y), -product)
        return self._reduce(self._reduce(product) + error).pattern

    def reduced(self, x: Word) -> Word:
        return (Real(x) + Real(select(Real(x) < 0, self.m.pattern, 0))).pattern
