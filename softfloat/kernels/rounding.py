"""Rounds an unrounded number to any format in any mode, and gives its exception flags."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

from softfloat.graph import Bit, Word, branch, prefer, select
from softfloat.graph.reals import Real
from softfloat.kernels.floats import Fields
from softfloat.spec.formats import Float
from softfloat.spec.profiles import Flag, Rules

SPARE = 2  # bits above a significand's leading one, so that a shift can take it under one half


class Result(NamedTuple):
    """A kernel's result, as a bit pattern, with its exception flags."""

    pattern: Word
    flags: Word


def unflagged(pattern: Word) -> Result:
    """Returns the pattern as a result that raises no exception flag."""
    return Result(pattern, pattern.constant(0))


@dataclass(frozen=True)
class Rounder:
    """A rounding mode, held in settings so that all modes share one graph.

    A magnitude is rounded up if its dropped bits exceed a threshold. When rounding to nearest even
    or to odd, the threshold is one less if the kept bits are odd. When rounding to odd, it then
    wraps from zero to the largest word, which nothing exceeds.
    """

    mode: str
    sign: Word  # zero if the number is positive

    def _thresholds(self) -> tuple[int, int, int]:
        """Returns the thresholds for each sign, and how much odd kept bits lower them."""
        half, most = 1 << (self.sign.bits - 1), (1 << self.sign.bits) - 1
        return {
            "rte": (half, half, 1),
            "rna": (half - 1, half - 1, 0),
            "rtz": (most, most, 0),
            "rtp": (0, most, 0),
            "rtn": (most, 0, 0),
            "rto": (0, 0, 1),
        }[self.mode]

    def _by_sign(self, positive: int, negative: int) -> Word:
        return select(self.sign == 0, self.sign.setting(positive), self.sign.setting(negative))

    def _if_odd(self) -> list[int]:
        """Returns the thresholds for a positive and a negative number whose kept bits are odd."""
        *thresholds, odd = self._thresholds()
        return [(threshold - odd) % (1 << self.sign.bits) for threshold in thresholds]

    def rounded(self, kept: Word, rest: Word) -> Word:
        """Returns `kept`, rounded. `rest` has the dropped bits at the top of a word."""
        positive, negative, odd = self._thresholds()
        threshold = self._by_sign(positive, negative) - (kept & kept.setting(odd))
        return kept + rest.above(threshold).as_word()

    def without(self, number: Word, dropped: int) -> Word:
        """Returns the number with a fixed count of low bits rounded off.

        It adds an amount that carries into the kept bits just if the dropped ones pass the
        threshold.
        """
        *thresholds, odd = self._thresholds()
        most, spare = (1 << dropped) - 1, number.bits - dropped
        even = (most - (threshold >> spare) for threshold in thresholds)
        if_even = self._by_sign(*even)
        parity = (number >> dropped) & number.setting(odd)
        added = (if_even + parity) & most
        return (number + added) >> dropped

    def carries(self, number: Word, largest: int, dropped: int) -> Bit:
        """Tells whether dropping that many bits rounds the number past `largest`, which is odd."""
        spare = number.bits - dropped
        limits = ((largest << dropped) | (threshold >> spare) for threshold in self._if_odd())
        return number > self._by_sign(*limits)

    def limit(self, largest: int) -> Word:
        """Returns the magnitude that an overflow gives.

        That is `largest`, or the next pattern if the mode can round away from zero.
        """
        most = (1 << self.sign.bits) - 1
        return self._by_sign(*(largest + (threshold != most) for threshold in self._if_odd()))


class Unrounded(NamedTuple):
    """A finite number other than zero. Bit 0 of its significand is set if any lower one is."""

    sign: Word  # in the place that the result has it
    significand: Word  # with SPARE zeros above its leading one
    exponent: Word  # with the result's bias

    @classmethod
    def of_integer(cls, sign: Word, size: Word, exponent: Word, bounded: bool = False) -> Unrounded:
        """Returns the number whose magnitude is the integer `size`, normalized.

        `exponent` is that of the top bit of the word `size`, which may be wider than the other
        words. `bounded` promises that the top SPARE bits of `size` are zeros.
        """
        bits, zeros = exponent.bits, size.leading_zeros()
        if bounded:
            lined_up = (size << (zeros - SPARE)).shift_right_jam(size.bits - bits)
        else:
            lined_up = (size << zeros).shift_right_jam(size.bits - bits + SPARE)
        return cls(sign, lined_up.resized(bits), exponent - zeros.resized(bits))

    @classmethod
    def of_nearest(
        cls, sign: Word, nearest: Real, error: Real, exponent: Word, tie: Bit | bool = False
    ) -> Unrounded:
        """Returns `(nearest + error) * 2**(exponent - bias)`, with `sign` in place of its own.

        Only the error's sign counts, unless `tie` says that it is exact, and so may be half an ULP.
        """
        fmt, size = nearest.format, error.size().pattern
        is_exact = size == 0
        is_under = ((nearest.pattern ^ error.pattern) < 0) & ~is_exact
        truncated = nearest.size().pattern - is_under.as_word()
        half_ulp = (truncated & fmt.infinity) - (fmt.precision << fmt.fraction_bits)
        below = fmt.bits - SPARE - fmt.precision
        half = 1 << (below - 1)
        rest = select((size == half_ulp) & tie, half, select(is_under, half + 1, 1))
        kept = Fields(fmt, truncated).significand << below
        field = truncated >> fmt.fraction_bits
        return cls(sign, kept | select(is_exact, 0, rest), exponent - fmt.bias + field)

    def exactly(self, fmt: Float) -> Word:
        """Returns the bit pattern of a number that is exactly a normal number of the format."""
        kept = self.significand >> self._below(fmt)
        return self.sign | (((self.exponent - 1) << fmt.fraction_bits) + kept)

    def rounded_in_range(self, rules: Rules[Any, Any]) -> Result:
        """Rounds a number that is neither tiny nor able to overflow."""
        below, fraction_bits = self._below(rules.result), rules.result.fraction_bits
        kept = Rounder(rules.rounding, self.sign).without(self.significand, below)
        rest = self.significand & ((1 << below) - 1)
        flags = select(rest == 0, 0, Flag.INEXACT)
        return Result(self.sign + ((self.exponent - 1) << fraction_bits) + kept, flags)

    def rounded(self, rules: Rules[Any, Any], saturates: bool = False) -> Result:
        """Rounds any number, and lets scalar code take a quicker path if it is in range."""
        anywhere = self.rounded_anywhere(rules, saturates)
        is_extreme = (self.exponent - 1).above(rules.result.max_field - 3)
        return prefer(anywhere, branch(is_extreme, anywhere, self.rounded_in_range(rules)))

    def rounded_anywhere(self, rules: Rules[Any, Any], saturates: bool = False) -> Result:
        """Rounds any number, without a branch. If `saturates`, overflow gives a finite result."""
        fmt, below = rules.result, self._below(rules.result)
        is_tiny = self._is_tiny(rules)
        if rules.ftz and fmt.may_flush:
            size, inexact = self._joined(rules, self.exponent, below)
            size, inexact = select(is_tiny, 0, size), inexact | is_tiny
        else:
            field = self.exponent.at_least(1)
            dropped = (below + 1 - self.exponent).at_least(below).at_most(field.bits - 1)
            size, inexact = self._joined(rules, field, dropped)
        lost = select(is_tiny, Flag.UNDERFLOW | Flag.INEXACT, Flag.INEXACT)
        limit = Rounder("rtz" if saturates else rules.rounding, self.sign).limit(fmt.max_finite)
        overflowed = Result(limit, size.constant(Flag.OVERFLOW | Flag.INEXACT))
        # No exponent is so large that it leaves the word.
        overflows = size.above(fmt.max_finite)
        size, flags = select(overflows, overflowed, Result(size, select(inexact, lost, 0)))
        return Result(self.sign | size, flags)

    def _below(self, fmt: Float) -> int:
        """Returns how many bits of the significand lie below those that a normal number keeps."""
        return self.significand.bits - SPARE - fmt.precision

    def _joined(self, rules: Rules[Any, Any], field: Word, dropped: Word | int) -> tuple[Word, Bit]:
        """Returns the rounded magnitude with its exponent field, and whether it is inexact."""
        rest = self.significand << (field.bits - dropped)
        kept = Rounder(rules.rounding, self.sign).rounded(self.significand >> dropped, rest)
        # The leading one, and any carry out of the rounding, add to the exponent field.
        return ((field - 1) << rules.result.fraction_bits) + kept, rest != 0

    def _is_tiny(self, rules: Rules[Any, Any]) -> Bit:
        """Tells whether the number is below the normal range, as the FPU detects that.

        Detecting tininess before rounding is the same as detecting it after rounding toward zero.
        """
        fmt = rules.result
        rounder = Rounder("rtz" if rules.fpu.tiny_before_rounding else rules.rounding, self.sign)
        carries = rounder.carries(self.significand, (1 << fmt.precision) - 1, self._below(fmt))
        return self.exponent + carries.as_word() < 1
