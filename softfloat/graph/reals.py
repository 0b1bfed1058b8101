"""Reads words as IEEE 754 floats of the same size, for the preferred forms of a kernel.

The hot core sets round-to-nearest and keeps subnormals while these nodes run.
"""

from __future__ import annotations

import struct
from dataclasses import dataclass
from typing import Any

from softfloat.graph.nodes import INTEGRAL_ROUNDINGS, Op
from softfloat.graph.values import Bit, Word
from softfloat.spec.formats import FLOAT_OF_WIDTH, Float


@dataclass(frozen=True)
class Real:
    """A traced word that is read as a float."""

    pattern: Word

    @staticmethod
    def holds(fmt: Float) -> bool:
        """Tells whether the format is an interchange format, or the top bits of one."""
        return any(whole.bias == fmt.bias for whole in FLOAT_OF_WIDTH.values())

    @classmethod
    def of_operand(cls, operand: Word, fmt: Float) -> Real:
        """Returns the operand's value as a float of the word's width. `holds(fmt)` must be true."""
        whole = next(other for other in FLOAT_OF_WIDTH.values() if other.bias == fmt.bias)
        operand <<= whole.bits - fmt.bits
        fits = whole.bits == operand.bits
        return cls(operand if fits else operand.apply(Op.FEXTEND, value=whole.bits))

    @classmethod
    def of_integer(cls, x: Word, scale: int = 0) -> Real:
        """Returns x * 2**scale, for an x that fits the fraction field.

        It puts x in the fraction field of a power of two, and then subtracts that power.
        """
        fmt = FLOAT_OF_WIDTH[x.bits]
        power = x.constant(fmt.power_of_two(fmt.fraction_bits + scale))
        return cls(x | power) - cls(power)

    @property
    def format(self) -> Float:
        return FLOAT_OF_WIDTH[self.pattern.bits]

    @property
    def field(self) -> Word:
        """Returns the biased exponent. The number must not be negative."""
        return self.pattern >> self.format.fraction_bits

    def size(self) -> Real:
        """Returns the absolute value."""
        return Real(self.pattern & (self.format.sign_bit - 1))

    def constant(self, number: float) -> Real:
        packed = struct.pack("<" + self.format.storage.char, number)
        return Real(self.pattern.constant(int.from_bytes(packed, "little")))

    def _real(self, x: Real | float) -> Real:
        return x if isinstance(x, Real) else self.constant(x)

    def _apply(self, op: Op, *others: Real | float, value: int = 0) -> Any:
        return self.pattern.apply(op, *(self._real(x).pattern for x in others), value=value)

    def __add__(self, other: Real | float) -> Real:
        return Real(self._apply(Op.FADD, other))

    def __sub__(self, other: Real | float) -> Real:
        return Real(self._apply(Op.FSUB, other))

    def __mul__(self, other: Real | float) -> Real:
        return Real(self._apply(Op.FMUL, other))

    def __truediv__(self, other: Real | float) -> Real:
        return Real(self._apply(Op.FDIV, other))

    def __neg__(self) -> Real:
        return Real(self._apply(Op.FNEG))

    def sqrt(self) -> Real:
        return Real(self._apply(Op.FSQRT))

    def times_plus(self, factor: Real | float, addend: Real | float) -> Real:
        """Returns self * factor + addend, rounded once."""
        return Real(self._apply(Op.FMA, factor, addend))

    def times_plus_roughly(self, factor: Real | float, addend: Real | float) -> Real:
        """Returns self * factor + addend, rounded once or twice as the target prefers."""
        return Real(self._apply(Op.FMULADD, factor, addend))

    def times_less(self, factor: Real, near: Real) -> Real:
        """Returns self * factor - near, where the two are so close that the difference is exact."""
        return Real(self._apply(Op.FRESIDUAL, factor, -near))

    def sum_and_error(self, other: Real) -> tuple[Real, Real]:
        """Returns the rounded sum, and the exact amount by which it falls short (Knuth's 2Sum)."""
        total = self + other
        share = total - self
        return total, (self - (total - share)) + (other - share)

    def at_least(self, bound: Real | float) -> Real:
        """Returns the greater of this number and the bound. A NaN gives the bound."""
        return Real(self._apply(Op.FMAX, bound))

    def at_most(self, bound: Real | float) -> Real:
        return Real(self._apply(Op.FMIN, bound))

    def overestimated_quotient(self, divisor: Real) -> Real:
        """Returns a quotient that may be too large by less than 2**(3 - precision) of itself.

        It is never below an integer that the true quotient reaches. The divisor and its reciprocal
        must be normal.
        """
        return Real(self._apply(Op.FQUOTIENT, divisor))

    def rounded(self, rounding: str) -> Real:
        """Returns this number rounded to an integral value."""
        return Real(self._apply(Op.FROUND, value=INTEGRAL_ROUNDINGS.index(rounding)))

    def to_integer(self) -> Word:
        """Truncates this number to a signed word. The result is arbitrary if it does not fit."""
        made: Word = self._apply(Op.FTOI)
        return made

    def __lt__(self, other: Real | float) -> Bit:
        made: Bit = self._apply(Op.FLT, other)
        return made

    def __ge__(self, other: Real | float) -> Bit:
        made: Bit = self._real(other)._apply(Op.FLE, self)
        return made
