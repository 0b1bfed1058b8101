"""Derives every constant, table and series of the library with mpmath, and stores them.

Run `python -m softfloat.kernels.library.derivation` after a change here.
"""

from __future__ import annotations

import json
from collections.abc import Callable
from functools import cache, partial
from typing import Any

from mpmath import mp

from softfloat.kernels.library.stored import FILE, FRACTION_BITS, TURN_BITS

_NODES = 112  # more than the terms of any series
_SLOTS = range(16)
_RECIPROCAL_BITS = 10  # so few that a product with an operand is exact
Function = Callable[[Any], Any]


def _fixed(number: Any, bits: int = FRACTION_BITS) -> str:
    return hex(int(mp.nint(mp.ldexp(number, bits))))


@cache
def _basis_at_nodes() -> list[list[Any]]:
    """Returns the value of each of Chebyshev's polynomials at each of his nodes."""
    turns = [mp.mpf(2 * node + 1) / (2 * _NODES) for node in range(_NODES)]
    return [[mp.cospi(n * turn) for turn in turns] for n in range(_NODES)]


def _chebyshev(function: Function, low: str, high: str) -> list[str]:
    """Returns the coefficients of the function's Chebyshev series, as far as they are not zero."""
    middle, half = (mp.mpf(high) + mp.mpf(low)) / 2, (mp.mpf(high) - mp.mpf(low)) / 2
    basis = _basis_at_nodes()
    values = [function(middle + half * node) for node in basis[1]]
    terms = [_fixed(mp.fdot(values, row) * min(n + 1, 2) / _NODES) for n, row in enumerate(basis)]
    while terms[-1] == hex(0):
        terms.pop()
    assert len(terms) < _NODES - 4, "the series converges too slowly"
    return terms


def _series(low: str, high: str, scale: str, *pieces: Function) -> dict[str, Any]:
    """Returns a series for each piece. An error of `scale` in one is as large as the result."""
    terms = [_chebyshev(piece, low, high) for piece in pieces]
    return {"low": low, "high": high, "scale": scale, "pieces": terms}


def _piecewise(scale: str, function: Function) -> dict[str, Any]:
    """Returns the series of the function around each of the integers from 0 to 15."""
    pieces = (partial(lambda centre, x: function(centre + x), centre) for centre in _SLOTS)
    return _series("-0.501", "0.501", scale, *pieces)


def _of_square(function: Function) -> Function:
    return lambda square: function(mp.sqrt(square))


def _scaled_erfc(position: Any) -> Any:
    """Returns erfc(x) * exp(x * x) / t, where t = 4 / (x + 4) and the position is 17 t - 2."""
    t = (position + 2) / 17
    x = 4 / t - 4
    return mp.erfc(x) * mp.exp(x * x) / t


def _stirling_remainder(position: Any) -> Any:
    """Returns lgamma(z) - (z - 1/2) log(z) + z for z = 15 / position, continued as an odd curve."""
    z, limit = 15 / abs(position), mp.log(2 * mp.pi) / 2
    return limit + mp.sign(position) * (mp.loggamma(z) - (z - 0.5) * mp.log(z) + z - limit)


def derived() -> dict[str, Any]:
    """Returns all that `stored.py` loads."""
    with mp.workprec(TURN_BITS + 64):
        turns_in_a_radian = _fixed(1 / (2 * mp.pi), TURN_BITS)
    with mp.workprec(FRACTION_BITS + 80):
        centres = [(1 + mp.mpf(j) / 16) / (2 if j >= 8 else 1) for j in _SLOTS]
        reciprocals = [mp.fdiv(1, centre, prec=_RECIPROCAL_BITS) for centre in centres]
        tables = {
            "powers of two": [mp.power(2, mp.mpf(j) / 16) for j in _SLOTS],
            "reciprocals": reciprocals,
            "logarithms": [-mp.log(reciprocal) for reciprocal in reciprocals],
            "sines": [mp.sinpi(mp.mpf(j) / 16) for j in _SLOTS],
            "cosines": [mp.cospi(mp.mpf(j) / 16) for j in _SLOTS],
            "arctangents": [mp.atan(mp.mpf(j) / 16) for j in _SLOTS],
        }
        squares = "0", "0.251"
        series = {
            "exp": _series("-0.501", "0.501", "0.04", lambda f: mp.expm1(f * mp.ln2 / 16) / f),
            "log": _series("-0.0307", "0.0313", "0.95", lambda r: mp.log1p(r) / r),
            "sin": _series(*squares, "0.19", _of_square(lambda f: mp.sinpi(f / 16) / f)),
            "cos": _series(*squares, "2", _of_square(lambda f: (mp.cospi(f / 16) - 1) / f**2)),
            "atan": _series("0", "0.00123", "1", _of_square(lambda r: mp.atan(r) / r)),
            "exp without tables": _series(
                "-0.501", "0.501", "0.58", lambda f: mp.expm1(f * mp.ln2) / f
            ),
            "log without tables": _series("-0.2501", "0.5001", "0.81", lambda r: mp.log1p(r) / r),
            "sin without tables": _series(
                *squares, "1.41", _of_square(lambda f: mp.sinpi(f / 2) / f)
            ),
            "cos without tables": _series(
                *squares, "2.8", _of_square(lambda f: (mp.cospi(f / 2) - 1) / f**2)
            ),
            "atan without tables": _series(
                "0", "1.01", "0.78", _of_square(lambda r: mp.atan(r) / r)
            ),
            "erf without tables": _series(
                "-1", "1", "0.19", lambda t: _of_square(lambda x: mp.erf(x) / x)(13 * (t + 1))
            ),
            "erf": _piecewise("0.14", lambda u: mp.erf(u * 4 / 9) / (u * 4 / 9)),
            "erfc": _piecewise("0.14", _scaled_erfc),
            "lgamma": _piecewise("1", _stirling_remainder),
        }
        return {
            "constants": {"pi": _fixed(mp.pi), "ln2": _fixed(mp.ln2), "ln10": _fixed(mp.ln10)},
            "turns in a radian": turns_in_a_radian,
            "tables": {name: list(map(_fixed, entries)) for name, entries in tables.items()},
            "series": series,
        }


if __name__ == "__main__":
    FILE.write_text(json.dumps(derived(), indent=0) + "\n")
