"""Takes traced floats apart into their signs, exponents and significands."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

from softfloat.graph import Bit, Word, branch, prefer, select
from softfloat.graph.reals import Real
from softfloat.spec.formats import FLOAT_OF_WIDTH, Float
from softfloat.spec.profiles import Rules


class Parts(NamedTuple):
    """A float's significand and exponent."""

    significand: Word  # with the place of a normal number's leading one at the top of the word
    exponent: Word  # biased


class Scaled(NamedTuple):
    """A magnitude written as `real * 2**(exponent - bias)`, which keeps `real` in mid-range."""

    real: Real
    exponent: Word


def word_for(rules: Rules[Any, Any]) -> int:
    """Returns the width of the words in which this operation is computed."""
    bits: int = max(32, rules.operand.bits, rules.result.bits)
    return bits


def operands(rules: Rules[Any, Any], *patterns: Word) -> list[Fields]:
    """Returns the operands as they are given, in words of the operation's width."""
    return [Fields(rules.operand, pattern.resized(word_for(rules))) for pattern in patterns]


def as_read(rules: Rules[Any, Any], *patterns: Word) -> list[Fields]:
    """Returns the operands, with subnormals flushed if the device flushes them."""
    flushes = rules.ftz and rules.operand.may_flush
    return [x.flushed() if flushes else x for x in operands(rules, *patterns)]


@dataclass(frozen=True)
class Fields:
    """A view of a float's bit pattern. Only the properties that a kernel uses reach the graph."""

    format: Float
    pattern: Word

    @property
    def carrier(self) -> Float:
        """Returns the float format that is as wide as the word."""
        return FLOAT_OF_WIDTH[self.pattern.bits]

    @property
    def sign(self) -> Word:
        return self.pattern & self.format.sign_bit

    @property
    def magnitude(self) -> Word:
        return self.pattern & (self.format.sign_bit - 1)

    @property
    def field(self) -> Word:
        """Returns the exponent field."""
        return self.magnitude >> self.format.fraction_bits

    @property
    def fraction(self) -> Word:
        return self.pattern & (self.format.min_normal - 1)

    @property
    def significand(self) -> Word:
        """Returns the significand as an integer, assuming that the number is normal."""
        return self.fraction | self.format.min_normal

    @property
    def is_zero(self) -> Bit:
        return self.magnitude == 0

    @property
    def is_below_zero(self) -> Bit:
        """Tells whether the sign bit is set, in anything but a zero."""
        return self.pattern.above(self.format.sign_bit)

    @property
    def is_small(self) -> Bit:
        """Tells whether the number is zero or subnormal."""
        return self.field == 0

    @property
    def is_infinite(self) -> Bit:
        return (self.magnitude == self.format.infinity) & self.format.has_infinity

    @property
    def is_nan(self) -> Bit:
        return self.magnitude >= self.format.least_nan

    @property
    def is_special(self) -> Bit:
        """Tells whether the number is infinite or a NaN."""
        return self.magnitude >= self.format.infinity

    @property
    def is_signalling(self) -> Bit:
        fmt = self.format
        return self.is_nan & (self.magnitude < fmt.quiet_nan) & (fmt.least_nan < fmt.quiet_nan)

    def sign_in(self, other: Float) -> Word:
        """Returns the sign bit, moved to the place that it has in the other format."""
        more = other.bits - self.format.bits
        return (self.sign << max(more, 0)) >> max(-more, 0)

    def real(self) -> Real:
        """Returns the number in the carrier's format. `Real.holds` must be true of its own."""
        return Real.of_operand(self.pattern, self.format)

    def flushed(self) -> Fields:
        return Fields(self.format, select(self.is_small, self.sign, self.pattern))

    def as_normal(self) -> Parts:
        """Returns the significand and the exponent, assuming that the number is normal."""
        bits = self.pattern.bits
        at_top = self.pattern << (bits - self.format.precision)
        return Parts(at_top | (1 << (bits - 1)), self.field)

    def unnormalized(self, headroom: int = 0) -> Parts:
        """Returns the significand and the exponent of any finite number.

        A subnormal keeps its leading zeros, and `headroom` adds that many more to every number.
        """
        exponent = self.field.at_least(1)
        significand = self.magnitude - ((exponent - 1) << self.format.fraction_bits)
        shift = self.pattern.bits - headroom - self.format.precision
        return Parts(significand << shift, exponent)

    def normalized(self) -> Parts:
        """Returns the parts of any finite number but zero, with the leading one at the top.

        A subnormal's exponent is then below 1.
        """
        significand, exponent = self.unnormalized()
        shift = significand.leading_zeros()
        return Parts(significand << shift, exponent - shift)

    def seldom_normalized(self) -> Parts:
        """Returns what `normalized` does, but lets scalar code skip the work for normal numbers."""
        return prefer(self.normalized(), branch(self.is_small, self.normalized(), self.as_normal()))

    @property
    def is_narrow(self) -> bool:
        """Tells whether the carrier's significand holds a product of two, and two bits more."""
        return 2 * self.format.precision + 2 <= self.carrier.precision

    @property
    def needs_scaling(self) -> bool:
        """Tells whether a product of three such numbers could leave the carrier's normal range."""
        return 3 * (self.format.bias + self.format.precision) >= self.carrier.bias

    def scaled(self) -> Scaled:
        """Returns the magnitude of any finite number as a mid-range float and an exponent.

        If the format needs scaling, the float is below 2.
        """
        fmt, carrier = self.format, self.carrier
        if not self.needs_scaling:
            return Scaled(self.real().size(), self.field.constant(fmt.bias))
        fraction = self.fraction << (carrier.precision - fmt.precision)
        real = Real(fraction | carrier.one) - Real(select(self.is_small, carrier.one, 0))
        return Scaled(real, self.field.at_least(1))
