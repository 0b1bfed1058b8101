"""Defines the arithmetic in which the library's functions are written."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any, Self, TypeVar

from softfloat.graph import Bit, Word
from softfloat.kernels.library.stored import Polynomial
from softfloat.reference.floats import TWO, exponent

Constant = Fraction | int


class Number(ABC):
    """A traced real number that has more precision than the result: a Double, a Pair or a Wide.

    An operation's relative error is a few units of the last place. A Python number may stand for
    either operand.
    """

    @abstractmethod
    def lookup(self, entries: Sequence[Fraction], index: Word | None = None) -> Self:
        """Returns an entry of a table, as a number like this one. The index counts modulo 16."""

    @abstractmethod
    def of_integer(self, integer: Word) -> Self:
        """Returns a signed integer of at most 32 bits, as a number like this one."""

    @abstractmethod
    def of_significand(self, is_negative: Bit, significand: Word, exponent: Word) -> Self:
        """Returns a number like this one, whose leading one is at the top of `significand`."""

    @abstractmethod
    def unless(self, choose: Callable[..., Any], condition: Bit, other: Self) -> Self:
        """Returns `other` where the condition holds. `choose` is `select` or `branch`."""

    @abstractmethod
    def leading(self, bits: int) -> Word:
        """Returns the exponent, followed by that many bits from after the leading one."""

    @property
    @abstractmethod
    def is_zero(self) -> Bit: ...

    @property
    @abstractmethod
    def is_negative(self) -> Bit: ...

    @abstractmethod
    def negated_if(self, condition: Bit) -> Self: ...

    @abstractmethod
    def scaled(self, power: Word | int) -> Self:
        """Returns self * 2**power. In doubles, a power of -1023 gives zero, and 1024 infinity."""

    @abstractmethod
    def reduced(self, factor: Constant) -> tuple[Word, Self]:
        """Returns the integer nearest to self * factor, and what is left of that product."""

    @abstractmethod
    def sixteenths_of(self, larger: Self) -> Word:
        """Returns an integer near to 16 * self / larger. Neither number may be negative."""

    @abstractmethod
    def polynomial(self, polynomial: Polynomial, piece: Word | None) -> Self: ...

    @abstractmethod
    def sqrt(self) -> Self: ...

    @abstractmethod
    def __neg__(self) -> Self: ...

    @abstractmethod
    def _plus(self, other: Self) -> Self: ...

    @abstractmethod
    def _times(self, other: Self) -> Self: ...

    @abstractmethod
    def _over(self, other: Self) -> Self: ...

    @property
    def exponent(self) -> Word:
        """Returns floor(log2 |self|), or a very negative integer for zero."""
        return self.leading(0)

    def like(self, number: Self | Constant) -> Self:
        """Returns a constant as a number like this one, or a number as it is."""
        return self.lookup([Fraction(number)]) if isinstance(number, Constant) else number

    def size(self) -> Self:
        return self.negated_if(self.is_negative)

    def reduced_closely(self, factor: Fraction) -> tuple[Word, Self]:
        """Reduces an operand so that what is left is accurate even if 17 bits have cancelled."""
        return self.reduced(factor)

    def inverse_root(self) -> Self:
        return 1 / self.sqrt()

    def inverse_root_by_products(self) -> Self:
        """Returns the inverse root, if possible without a division, which is slow on a device."""
        return self.inverse_root()

    def times_plus(self, factor: Self | Constant, addend: Self | Constant) -> Self:
        return self * factor + addend

    # These three give what the plain operators do. Their promises only make a Pair quicker.

    def cancelling(self, factor: Self, addend: Self | Constant) -> Self:
        """Returns self * factor + addend, where the addend is zero or cancels half the product."""
        return self.times_plus(factor, addend)

    def plus_smaller(self, other: Self) -> Self:
        """Returns self + other, where this number is zero or much the larger."""
        return self + other

    def corrected_by(self, x: Self, y: Self) -> Self:
        """Returns self + x * y, where this number is zero or at least twice the product."""
        return x.times_plus(y, self)

    def __add__(self, other: Self | Constant) -> Self:
        return self._plus(self.like(other))

    def __radd__(self, other: Constant) -> Self:
        return self + other

    def __sub__(self, other: Self | Constant) -> Self:
        return self + -other

    def __rsub__(self, other: Constant) -> Self:
        return -self + other

    def __mul__(self, other: Self | Constant) -> Self:
        if isinstance(other, Constant) and other == TWO ** (power := exponent(Fraction(other))):
            return self.scaled(power) if power else self
        return self._times(self.like(other))

    def __truediv__(self, other: Self | Constant) -> Self:
        return self * (1 / Fraction(other)) if isinstance(other, Constant) else self._over(other)

    def __rtruediv__(self, other: Constant) -> Self:
        return self.like(other) / self


N = TypeVar("N", bound=Number)


def looked_up(like: Word, entries: Sequence[int], index: Word | None) -> Word:
    """Returns an entry of a table of integers, in a word as wide as `like`."""
    return like.constant(entries[0]) if index is None else index.resized(like.bits).lookup(entries)
