"""Loads the constants, tables and series that `derivation.py` stores.

A series is stored once, in Chebyshev's basis. Cut off after any term, it is nearly the best
polynomial of that degree, so one series serves every accuracy.
"""

from __future__ import annotations

import json
from collections.abc import Sequence
from fractions import Fraction
from functools import cache
from operator import mul
from pathlib import Path
from typing import Any, NamedTuple

from softfloat.reference.floats import round_to_precision

FILE = Path(__file__).with_name("stored.json")
FRACTION_BITS = 200  # of each stored number
TURN_BITS = 1280  # of 1 / (2 pi), which the largest double needs this many of
_SHORT = 21  # bits; a GPU has room in an instruction for the high word of a double

Table = tuple[Fraction, ...]


class Polynomial(NamedTuple):
    """A polynomial, or one for each of sixteen pieces of a range."""

    coefficients: Sequence[Table]  # from the constant term up, each with an entry for each piece
    reach: Fraction  # the variable's greatest magnitude
    tolerance: Fraction  # the error that its value may have

    def tail(self, degree: int, reach: Fraction | None = None) -> Fraction:
        """Returns a bound on the sum of the terms from this degree up."""
        terms = list(enumerate(self.coefficients))[degree:]
        step = self.reach if reach is None else reach
        return sum((max(map(abs, entries)) * step**n for n, entries in terms), Fraction(0))

    def is_dominant(self, degree: int) -> bool:
        """Tells whether this term is always at least twice the sum of the higher ones."""
        least = min(map(abs, self.coefficients[degree]))
        return least * self.reach**degree >= 2 * self.tail(degree + 1)


@cache
def _stored() -> Any:
    return json.loads(FILE.read_text())


def _number(text: str) -> Fraction:
    return Fraction(int(text, 16), 1 << FRACTION_BITS)


def constant(name: str) -> Fraction:
    return _number(_stored()["constants"][name])


def table(name: str) -> Table:
    return tuple(map(_number, _stored()["tables"][name]))


def turns_in_a_radian() -> int:
    """Returns the first TURN_BITS bits of 1 / (2 pi) after the point."""
    return int(_stored()["turns in a radian"], 16)


@cache
def polynomial(name: str, accuracy: int, shortens: bool = False) -> Polynomial:
    """Returns the shortest polynomial of a series that leaves a result right to that many bits.

    If it `shortens` coefficients, its error may be up to twice that.
    """
    series = _stored()["series"][name]
    low, high = Fraction(series["low"]), Fraction(series["high"])
    tolerance = Fraction(series["scale"]) / 2**accuracy
    pieces = [list(map(_number, piece)) for piece in series["pieces"]]
    length = 1
    while any(sum(map(abs, piece[length:])) > tolerance for piece in pieces):
        length += 1
    basis = _chebyshev_basis(low, high, length)
    if shortens:
        pieces = [_with_short_coefficients(piece[:length], basis, tolerance) for piece in pieces]
    coefficients = [
        tuple(
            sum((term * row[degree] for term, row in zip(piece, basis, strict=False)), Fraction(0))
            for piece in pieces
        )
        for degree in range(length)
    ]
    return Polynomial(coefficients, max(-low, high), tolerance)


def _with_short_coefficients(
    series: list[Fraction], basis: list[list[Fraction]], allowance: Fraction
) -> list[Fraction]:
    """Changes a series within the allowance, so that its high monomials get short coefficients.

    Changing the nth term of the series changes no monomial above the nth.
    """
    series = list(series)
    for degree in reversed(range(len(series))):
        coefficient = sum(map(mul, series, (row[degree] for row in basis)), Fraction(0))
        change = (round_to_precision(coefficient, _SHORT) - coefficient) / basis[degree][degree]
        if abs(change) <= allowance:
            series[degree] += change
            allowance -= abs(change)
    return series


def _chebyshev_basis(low: Fraction, high: Fraction, length: int) -> list[list[Fraction]]:
    """Returns the coefficients of the first Chebyshev polynomials of an interval."""
    slope, intercept, zero = 2 / (high - low), (high + low) / (low - high), Fraction(0)
    basis = [[Fraction(1)] + [zero] * length, [intercept, slope] + [zero] * (length - 1)]
    while len(basis) < length:
        terms = zip(basis[-2], basis[-1], [zero, *basis[-1]], strict=False)
        basis.append([2 * (intercept * same + slope * lower) - old for old, same, lower in terms])
    return basis[:length]
