"""Pairs of significands whose product is a short number, plus or minus a tiny one."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from math import isqrt

import numpy as np

from softfloat.formats import Array

_PER_DISTANCE = 4


@cache
def near_short_products(precision: int) -> Array:
    """Rows of (a, b, t, excess), where a*b = k * 2**t + excess for a small odd k.

    Every size and sign of excess that was found has the same number of rows.
    """
    found: defaultdict[tuple[int, bool], dict[tuple[int, ...], None]] = defaultdict(dict)
    for first, second in _factors(precision):
        if min(first, second) > 0 and max(first, second) < 1 << precision:
            a, b = (x << precision - x.bit_length() for x in (first, second))
            place = (a * b).bit_length() - 3
            short = (a * b + (1 << place - 1)) >> place << place
            t, excess = (short & -short).bit_length() - 1, a * b - short
            if abs(excess).bit_length() < t - 2:
                size = max(abs(excess).bit_length() - 62, 0)
                found[t - abs(excess).bit_length(), excess > 0][a, b, t, excess >> size] = None
    groups = [list(reversed(found[key])) for key in sorted(found)]
    return np.array(
        [rows[i % len(rows)] for i in range(_PER_DISTANCE) for rows in groups], np.int64
    )


def _factors(precision: int) -> Iterator[tuple[int, int]]:
    for n in range(1, precision + 1):
        x = 1 << n
        yield x + 1, x * x - x + 1  # x**3 + 1
        yield 2 * x * x + 2 * x + 1, 2 * x * x - 2 * x + 1  # 4 * x**4 + 1
        yield x + 1, x - 1
        yield x - 1, x * x + x + 1  # x**3 - 1
        yield from ((x + step, k) for step in (1, -1, 0) for k in (1, 3))
        yield from ((8 * x + step, 1) for step in (9, -9, 15, -15))
    # Divisors just above a power of two leave a small remainder where u*u is near a multiple of it.
    base = 1 << precision - 1
    for k in (1, 3, 5):
        short = k << 2 * precision - k.bit_length()
        for multiple in range(1, 400):
            near = isqrt(multiple * base**3 // short)
            for divisor in (base + near, base + near + 1):
                yield divisor, short // divisor
                yield divisor, short // divisor + 1
