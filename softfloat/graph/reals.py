"""Words read as IEEE 754 floats of the same size, for traces with `floats`.

The hot core sets round-to-nearest and keeps subnormals while these nodes run.
"""

from __future__ import annotations

import struct
from dataclasses import dataclass

from softfloat.formats import FLOAT_OF_WIDTH, Float
from softfloat.graph.values import Bit, Word


@dataclass(frozen=True)
class Real:
    pattern: Word

    @classmethod
    def of_operand(cls, operand: Word, fmt: Float) -> Real:
        """Converted up if it is narrower than the word. To binary64, only from an input."""
        return cls(operand if fmt.bits == operand.bits else operand.word("extend", operand))

    @property
    def format(self) -> Float:
        return FLOAT_OF_WIDTH[self.pattern.bits]

    @property
    def field(self) -> Word:
        """The biased exponent of a number that is not negative."""
        return self.pattern >> self.format.fraction_bits

    def size(self) -> Real:
        return Real(self.pattern & self.format.sign_bit - 1)

    def constant(self, number: float) -> Real:
        packed = struct.pack("<" + self.format.dtype.char, number)
        return Real(self.pattern.constant(int.from_bytes(packed, "little")))

    def _words(self, *others: Real | float) -> list[Word]:
        reals = (x if isinstance(x, Real) else self.constant(x) for x in others)
        return [self.pattern, *(real.pattern for real in reals)]

    def _apply(self, op: str, *others: Real | float) -> Real:
        return Real(self.pattern.word(op, *self._words(*others)))

    def __add__(self, other: Real | float) -> Real:
        return self._apply("fadd", other)

    def __sub__(self, other: Real | float) -> Real:
        return self._apply("fsub", other)

    def __mul__(self, other: Real | float) -> Real:
        return self._apply("fmul", other)

    def __truediv__(self, other: Real | float) -> Real:
        return self._apply("fdiv", other)

    def __neg__(self) -> Real:
        return self._apply("fneg")

    def times_plus(self, factor: Real | float, addend: Real | float) -> Real:
        """With one rounding."""
        return self._apply("fma", factor, addend)

    def at_least(self, bound: float) -> Real:
        """A NaN gives the bound."""
        return self._apply("fmax", bound)

    def at_most(self, bound: float) -> Real:
        return self._apply("fmin", bound)

    def overestimated_quotient(self, divisor: Real) -> Real:
        """Too large by less than 2**(3 - precision) of itself, and never under an integer that
        the true quotient reaches. The divisor and its reciprocal must be normal."""
        return self._apply("quotient", divisor)

    def rounded(self, rounding: str) -> Real:
        """To an integral value."""
        return self._apply(f"round_{rounding}")

    def to_integer(self) -> Word:
        """Rounded toward zero, as a signed word; any word at all if it does not fit."""
        return self.pattern.word("to_integer", self.pattern)

    def __lt__(self, other: Real | float) -> Bit:
        return self.pattern.bit("flt", *self._words(other))

    def __ge__(self, other: Real | float) -> Bit:
        return self.pattern.bit("fle", *reversed(self._words(other)))
