"""Random and systematic choices for many cases at once.

Each choice depends only on a name and the case's number. All arithmetic is on int64 arrays, so
that every machine and NumPy version makes the same cases.
"""

from __future__ import annotations

import hashlib
from collections.abc import Sequence

import numpy as np

from softfloat import core
from softfloat.formats import Array
from softfloat.program import SCRAMBLE

Ints = Array | int


def random_words(name: str, counters: Array) -> Array:
    key = int.from_bytes(hashlib.blake2b(name.encode(), digest_size=8).digest(), "little")
    words: Array = core.function(SCRAMBLE)(counters.view(np.uint64), np.uint64(key), None)
    return words


def table(values: Sequence[int]) -> Array:
    """Python integers, wrapped to int64."""
    return np.array([value % 2**64 for value in values], np.uint64).view(np.int64)


def ones(count: Ints) -> Array:
    """The lowest `count` bits, from 0 to 64 of them."""
    return np.asarray(~(np.int64(-1) << count))


def bit_length(x: Array) -> Array:
    for shift in (1, 2, 4, 8, 16, 32):
        x = x | x >> shift
    return np.bitwise_count(x.view(np.uint64)).astype(np.int64)


class Draw:
    def __init__(self, name: str, index: Array) -> None:
        self.index = index
        self._name = name
        self._draws = 0
        self._period = 1

    def _words(self) -> Array:
        self._draws += 1
        return random_words(f"{self._name} {self._draws}", self.index).view(np.int64)

    def bits(self, count: Ints = 64) -> Array:
        return self._words() & ones(count)

    def between(self, least: Ints, most: Ints) -> Array:
        """Both ends included. There are at most 2**31 numbers between them."""
        return np.asarray(least + np.right_shift(self.bits(32) * (most - least + 1), 32))

    def chance(self, one_in: int = 2) -> Array:
        happens: Array = self.between(1, one_in) == 1
        return happens

    def signed(self, sizes: Ints) -> Array:
        return np.where(self.chance(), sizes, -sizes)

    def pick(self, values: Sequence[int]) -> Array:
        return table(values)[self.between(0, len(values) - 1)]

    def mix(self, *choices: Ints) -> Array:
        """For each case, one of its choices."""
        chosen = self.between(0, len(choices) - 1)
        mixed = np.zeros_like(chosen)
        for number, choice in enumerate(choices):
            mixed |= choice * (chosen == number)
        return mixed

    def sweep(self, least: int, most: int) -> Array:
        """Goes through the range in turn. Successive sweeps go through all combinations."""
        period, self._period = self._period, self._period * (most - least + 1)
        return np.asarray(least + self.index // period % (most - least + 1))

    def each(self, values: Sequence[int]) -> Array:
        return table(values).take(self.sweep(0, len(values) - 1))

    def pattern(self, count: int) -> Array:
        """Bits that make long carries: runs of ones and zeros, as well as noise."""
        first, second = (ones(self.between(0, count)) for _ in range(2))
        noise = self.bits()
        run = self.mix(first ^ second, noise & first, noise & ~first, noise, first + 1 | second + 1)
        return np.where(self.chance(3), ~run, run) & ones(count)
