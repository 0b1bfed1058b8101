"""Random bits from a counter, so that any case of a stream can be made on its own."""

from __future__ import annotations

from softfloat.graph import Word


def scramble(counter: Word, key: Word) -> Word:
    """Output number `counter` of the SplitMix64 generator seeded with `key`."""
    state = key + counter * 0x9E3779B97F4A7C15
    state = (state ^ state >> 30) * 0xBF58476D1CE4E5B9
    state = (state ^ state >> 27) * 0x94D049BB133111EB
    return state ^ state >> 31
