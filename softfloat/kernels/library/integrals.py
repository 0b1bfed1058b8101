"""Defines the error functions and the gamma functions, which have a polynomial for each piece."""

from __future__ import annotations

import math
from fractions import Fraction
from itertools import count

from softfloat.graph import Bit, Word, branch, select
from softfloat.kernels.floats import Fields
from softfloat.kernels.library import circular, exponentials, logarithms, stored
from softfloat.kernels.library.evaluation import ABOVE, BELOW, ON, Evaluation, counted
from softfloat.kernels.library.exponentials import log2_of_e, reaches
from softfloat.kernels.library.numbers import N
from softfloat.kernels.library.wide import Wide

# The terms of lgamma may cancel by this many bits, before its value is distrusted.
_CANCELLING_IN_DOUBLES, _CANCELLING_IN_INTEGERS = 10, 24


def _by_pieces(of: Evaluation[N], series: str, x: N, pieces_in_one: Fraction | int) -> N:
    piece, left = x.reduced(pieces_in_one)
    return of.polynomial(series, left, piece)


def _is_in_tail(x: Fields, bits: int) -> Bit:
    """Tells whether erfc(|x|), which is below exp(-x * x), is less than 2**-bits."""
    return reaches(x, math.sqrt(bits * math.log(2)))


def erf(of: Evaluation[N], x: Fields) -> N:
    of.nan()
    of.exactly(x.is_zero, x.pattern)
    side = select(x.is_infinite, ON, BELOW)
    of.exactly(_is_in_tail(x, of.negligible), x.sign | of.format.one, side)
    number, of = of.number(x), of.with_tables_for_pairs()
    if not of.has_tables:  # the tail of a binary32 starts below the root of 26
        return number * of.polynomial("erf", (number * number).times_plus(Fraction(1, 13), -1))
    return number * _by_pieces(of, "erf", number.size(), Fraction(9, 4))


def erfc(of: Evaluation[N], x: Fields) -> N:
    fmt, is_negative = of.format, x.sign != 0
    of.nan()
    side = select(x.is_infinite, ON, select(is_negative, BELOW, ABOVE))
    of.exactly(is_negative & _is_in_tail(x, of.negligible), fmt.power_of_two(1), side)
    of.exactly(_is_in_tail(x, fmt.bias + of.negligible), 0, side)
    of.exactly(of.is_tiny(x), fmt.one, select(x.is_zero, ON, -side))
    size = of.magnitude(x)
    t = 4 / (size + 4)
    scaled = t * _by_pieces(of, "erfc", t.times_plus(17, -2), 1)
    tail = scaled * exponentials.power(of, -(size * size), log2_of_e())
    return tail.unless(select, is_negative, 2 - tail)


def _gamma_parts(of: Evaluation[N], x: Fields) -> tuple[N, N, N]:
    """Returns the l and the d for which |gamma(x)| is exp(l) / d, and the largest term of l.

    For a positive x that is gamma(1 + x) / x, and for a negative one the reflection formula.
    """
    size, is_negative = of.magnitude(x), x.sign != 0
    z = size + 1
    term = (size + Fraction(1, 2)) * logarithms.natural(of, z)
    logarithm = term - z + _by_pieces(of, "lgamma", 1 / z, 15)
    sine = circular.in_half_turns(of, x)[0].size() / stored.constant("pi")
    return logarithm.negated_if(is_negative), size.unless(branch, is_negative, sine), term


def _is_pole(x: Fields) -> Bit:
    """Tells whether x is a negative integer, or minus infinity."""
    return x.is_below_zero & counted(x)[0]


def _is_gamma_negative(x: Fields) -> Bit:
    return (x.sign != 0) & ((counted(x)[1] & 1) == 0)


def tgamma(of: Evaluation[N], x: Fields) -> N:
    def find_side(boundary: Wide) -> tuple[Bit, Word]:
        """A factorial is exact, and near zero the value is just below 1 / x."""
        is_integer, is_reciprocal = counted(x)[0], of.is_tiny(x) & (boundary.odd_part()[0] == 1)
        side = select(is_integer, ON, select(x.sign == 0, BELOW, ABOVE))
        return is_integer | is_reciprocal, side

    fmt, is_negative = of.format, _is_gamma_negative(x)
    span = (fmt.bias + fmt.precision + of.negligible) * math.log(2)
    limit = next(n for n in count(1) if math.lgamma(n) > span)
    of.nan(_is_pole(x))
    of.pole(x.is_zero, x.sign)
    of.exactly(x.is_infinite, x.pattern)
    of.out_of_range(reaches(x, limit), x.sign == 0, select(is_negative, fmt.sign_bit, 0))
    of.near_boundary(find_side)
    logarithm, divisor, _ = _gamma_parts(of.sharper(limit.bit_length()), x)
    return (exponentials.power(of, logarithm, log2_of_e()) / divisor).negated_if(is_negative)


def lgamma(of: Evaluation[N], x: Fields) -> N:
    fmt = of.format
    of.nan()
    of.exactly(x.is_infinite, fmt.infinity)
    of.pole(x.is_zero | _is_pole(x), 0)
    of.exactly((x.pattern == fmt.one) | (x.pattern == fmt.power_of_two(1)), 0)
    of = of.sharper(_CANCELLING_IN_DOUBLES)
    logarithm, divisor, term = _gamma_parts(of, x)
    value = logarithm - logarithms.natural(of, divisor)
    cancelled = term.exponent.at_least(0) - value.exponent
    of.leave_to_integers(cancelled >= _CANCELLING_IN_DOUBLES)
    of.leave_to_reference(cancelled >= _CANCELLING_IN_INTEGERS)
    return value


def sign_of_gamma(x: Fields) -> Word:
    """Returns 1 or -1, or 0 where gamma has no sign."""
    has_none = x.is_nan | x.is_zero | _is_pole(x)
    return select(has_none, 0, select(_is_gamma_negative(x), -1, 1))
