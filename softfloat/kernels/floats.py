"""Taking floats apart, and rounding them back together."""

from __future__ import annotations

from dataclasses import dataclass

from softfloat.formats import Float
from softfloat.graph import Bit, Word, select
from softfloat.kernels.pairs import jam, shifted_out
from softfloat.profiles import Rules


@dataclass(frozen=True)
class Fields:
    """A float's bit pattern. Only what a kernel uses of it reaches the graph."""

    format: Float
    pattern: Word

    @property
    def sign(self) -> Word:
        return self.pattern & self.format.sign_bit

    @property
    def magnitude(self) -> Word:
        return self.pattern & self.format.sign_bit - 1

    @property
    def field(self) -> Word:
        return self.magnitude >> self.format.fraction_bits

    @property
    def is_zero(self) -> Bit:
        return self.magnitude == 0

    @property
    def is_small(self) -> Bit:
        """Zero or subnormal."""
        return self.magnitude < self.format.min_normal

    @property
    def is_infinite(self) -> Bit:
        return self.magnitude == self.format.infinity

    @property
    def is_nan(self) -> Bit:
        return self.magnitude > self.format.infinity

    @property
    def is_special(self) -> Bit:
        """Infinite or a NaN."""
        return self.magnitude >= self.format.infinity

    @property
    def is_signalling(self) -> Bit:
        return self.is_nan & (self.magnitude < self.format.quiet_nan)

    def flushed(self) -> Fields:
        return Fields(self.format, select(self.is_small, self.sign, self.pattern))

    def as_normal(self) -> tuple[Word, Word]:
        """A normal number's significand, at the top of the word, and its biased exponent."""
        bits = self.pattern.bits
        return self.pattern << bits - self.format.precision | 1 << bits - 1, self.field

    def unnormalized(self) -> tuple[Word, Word]:
        """As `as_normal`, for any finite number. A subnormal keeps its leading zeros."""
        exponent = self.field.at_least(1)
        significand = self.magnitude - (exponent - 1 << self.format.fraction_bits)
        return significand << self.pattern.bits - self.format.precision, exponent

    def normalized(self) -> tuple[Word, Word]:
        """As `as_normal`, for any finite number but zero. A subnormal's exponent is below 1."""
        significand, exponent = self.unnormalized()
        shift = significand.leading_zeros()
        return significand << shift, exponent - shift


def round_off(kept: Word, rest: Word, sign: Word, rounding: str) -> Word:
    """Rounds the magnitude `kept`; `rest` has the dropped bits at the top of a word."""
    if rounding == "rtz":
        return kept
    if rounding == "rna":
        return kept + (rest >> rest.bits - 1)
    if rounding == "rte":
        return kept + (rest | kept & 1).above(1 << rest.bits - 1).as_word()
    return kept + (rounds_outward(sign, rounding) & (rest != 0)).as_word()


def rounds_outward(sign: Word, rounding: str) -> Bit:
    """For rtp and rtn: whether the rounding leads away from zero."""
    return sign == 0 if rounding == "rtp" else sign != 0


@dataclass(frozen=True)
class Unrounded:
    """A finite number other than zero, with its leading one at the top of `significand`."""

    format: Float
    rounding: str
    sign: Word
    significand: Word
    exponent: Word

    def to_precision(self, precision: int, significand: Word) -> Word:
        kept = significand >> significand.bits - precision
        return round_off(kept, significand << precision, self.sign, self.rounding)

    @property
    def is_tiny(self) -> Bit:
        """Tininess, judged after rounding."""
        precision = self.format.precision
        return self.exponent + (self.to_precision(precision, self.significand) >> precision) < 1

    @property
    def is_inexact(self) -> Bit:
        return self._denormalized() << self.format.precision != 0

    @property
    def overflows(self) -> Bit:
        return self._magnitude().above(self.format.max_finite)

    def rounded(self) -> Word:
        return self._pack(self._magnitude())

    def flushed(self) -> Word:
        """As `rounded`, but a tiny number becomes a zero."""
        return select(
            self.is_tiny, self.sign, self._pack(self._join(self.significand, self.exponent))
        )

    def _denormalized(self) -> Word:
        amount = (1 - self.exponent).at_least(0).at_most(self.significand.bits - 1)
        return jam(self.significand >> amount, shifted_out(self.significand, amount))

    def _magnitude(self) -> Word:
        return self._join(self._denormalized(), self.exponent.at_least(1))

    def _join(self, significand: Word, exponent: Word) -> Word:
        fmt = self.format
        # The leading one, and any carry out of the rounding, add to the exponent field.
        field = exponent.at_most(fmt.max_field) - 1
        return (field << fmt.fraction_bits) + self.to_precision(fmt.precision, significand)

    def _pack(self, magnitude: Word) -> Word:
        fmt = self.format
        limit: Word | int = fmt.max_finite if self.rounding == "rtz" else fmt.infinity
        if self.rounding in ("rtp", "rtn"):
            limit = select(rounds_outward(self.sign, self.rounding), fmt.infinity, fmt.max_finite)
        return self.sign | magnitude.at_most_unsigned(limit)


def narrow(rules: Rules[Float, Float], pattern: Word) -> Word:
    """Converts to a narrower format, whatever state the processor's own conversion is in."""
    source, target = rules.operand, rules.result
    x = Fields(source, pattern)
    sign = x.sign >> source.bits - target.bits
    significand, exponent = x.normalized()
    number = Unrounded(target, "rte", sign, significand, exponent - (source.bias - target.bias))
    return select(x.is_nan, sign | target.quiet_nan, number.rounded())
