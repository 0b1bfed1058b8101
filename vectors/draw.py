"""Draws the random choices that make one case, as traced words hashed from the case's number."""

from __future__ import annotations

from collections.abc import Sequence

from softfloat.graph import Bit, Word, select
from softfloat.graph.values import WordLike

_GOLDEN = 0x9E3779B97F4A7C15
# For each word size, the shifts and multipliers of a mixer: lowbias32 and SplitMix64's.
_MIXERS = {
    32: (16, 0x7FEB352D, 15, 0x846CA68B, 16),
    64: (30, 0xBF58476D1CE4E5B9, 27, 0x94D049BB133111EB, 31),
}


def _mixed(x: Word) -> Word:
    first, multiplier, second, last_multiplier, third = _MIXERS[x.bits]
    x = (x ^ (x >> first)) * multiplier
    x = (x ^ (x >> second)) * last_multiplier
    return x ^ (x >> third)


def ones(count: Word) -> Word:
    """Returns a mask of the lowest `count` bits, for a count below the word size."""
    return (1 << count) - 1


def clamped(x: Word, least: WordLike, most: WordLike) -> Word:
    return x.at_least(least).at_most(most)


def shifted_right(x: Word, places: Word) -> Word:
    """Returns x >> places, or zero if `places` is negative or at least the word size."""
    return select(places.below(x.bits), x >> places, 0)


def negated_if(condition: Bit, x: Word) -> Word:
    return select(condition, -x, x)


def inverse(odd: Word, bits: int) -> Word:
    """Returns the inverse of an odd number modulo 2**bits, by Newton's method."""
    result, right = (odd * 3) ^ 2, 5
    while right < bits:
        result, right = result * (2 - odd * result), 2 * right
    return result


class Draw:
    """The source of one case's random numbers.

    Choices decide which coverage task the case aims at, and depend only on the task key. Noise
    fills the remaining bits, and depends on the noise key too.
    """

    def __init__(self, low: Word, high: Word, task_key: Word, noise_key: Word) -> None:
        self.width = low.bits
        self._state = _mixed(low + _mixed(high + task_key))
        self._noise = _mixed(high ^ noise_key)
        self._words = 0
        self._choices, self._used = self._state, 0

    def constant(self, number: int) -> Word:
        return self._state.constant(number)

    def setting(self, number: int) -> Word:
        """Returns a constant that the compiled loop takes at run time. It must not be negative."""
        return self._state.resized(32).setting(number).resized(self.width)

    def _next_odd(self) -> int:
        """Returns a fresh odd constant, which tells one hashed word from the others."""
        self._words += 1
        spread = self._words * _GOLDEN % 2**64
        return (spread >> (64 - self.width)) | 1

    def _take(self, count: int) -> int:
        """Reserves that many unused bits of `_choices`, and returns the place of the lowest."""
        if self._used + count > self.width:
            self._choices, self._used = _mixed(self._state + self._next_odd()), 0
        self._used += count
        return self._used - count

    def noise(self) -> Word:
        return _mixed(self._noise + self._state * self._next_odd())

    def bits(self, count: int) -> Word:
        place = self._take(count)
        return (self._choices >> place) & ((1 << count) - 1)

    def chance(self, one_in: int = 2) -> Bit:
        """Returns a truth value that holds once in `one_in` cases, which is a power of two."""
        place = self._take(one_in.bit_length() - 1)
        return (self._choices & ((one_in - 1) << place)) == 0

    def below(self, count: WordLike, resolution: int = 8) -> Word:
        """Draws a number from 0 to count - 1.

        Every such number can come up if the count is a constant, or is at most 2**resolution.
        """
        if isinstance(count, int):
            if count.bit_count() == 1:
                return self.bits(count.bit_length() - 1)
            resolution = count.bit_length() + 1
        return (self.bits(resolution) * count) >> resolution

    def between(self, least: WordLike, most: WordLike, resolution: int = 8) -> Word:
        """Draws a number from `least` to `most`, with both ends included."""
        return self.below(most - least + 1, resolution) + least

    def one_of(self, *options: WordLike) -> Word:
        """Draws one of the options, whose count must be a power of two."""
        chosen: Sequence[Word] = [self.constant(x) if isinstance(x, int) else x for x in options]
        while len(chosen) > 1:
            first, pairs = self.chance(), zip(chosen[::2], chosen[1::2], strict=True)
            chosen = [select(first, x, y) for x, y in pairs]
        return chosen[0]

    def within(self, *ranges: tuple[int, int]) -> Word:
        """Draws one of the ranges, and then a number in it, with both ends included."""
        counts = [most - least + 1 for least, most in ranges]
        packed = self.one_of(*((r[0] << 16) | n for r, n in zip(ranges, counts, strict=True)))
        offset = self.below(packed & 0xFFFF, max(counts).bit_length() + 1)
        return packed.shift_right_signed(16) + offset

    def signed(self, size: Word) -> Word:
        """Returns the size with a random sign."""
        return negated_if(self.chance(), size)

    def pattern(self, count: int) -> Word:
        """Draws `count` bits: noise half of the time, or else runs, which make long carries."""
        mask = self.constant((1 << count) - 1)
        low = shifted_right(mask, self.below(count + count // 4 + 1))
        run = low ^ shifted_right(low, self.within((1, 1), (1, 2 * count)))
        noise = self.noise()
        return (self.one_of(noise, noise, noise & low, run) ^ self.one_of(0, -1)) & mask

    def sticky(self, length: int) -> Word:
        """Draws a number of that bit length: mostly a lone one, or else a one and then noise."""
        top = 1 << (length - 1)
        return select(self.chance(4), self.noise() & (top - 1), 0) | top

    def near_multiple(self, x: Word, place: Word) -> Word:
        """Moves x onto a multiple of 2**place, or a random distance above or below one.

        That leaves a lone one or a run of ones under the place, which is less than the word size.
        """
        under_place = (self.sticky(self.width) >> 1) >> ~place
        miss = under_place >> self.below(place + 1)
        return (x & ~ones(place)) + select(self.chance(8), 0, self.signed(miss))
