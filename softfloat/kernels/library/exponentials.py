"""Defines the exponential and the hyperbolic functions."""

from __future__ import annotations

import math
from fractions import Fraction

from softfloat.graph import Bit, select
from softfloat.kernels.floats import Fields
from softfloat.kernels.library import stored
from softfloat.kernels.library.evaluation import ABOVE, BELOW, ON, Evaluation, counted
from softfloat.kernels.library.numbers import Constant, N
from softfloat.kernels.library.small_arguments import vanishing_at_zero
from softfloat.reference.floats import encode


def log2_of_e() -> Fraction:
    return 1 / stored.constant("ln2")


def _split(of: Evaluation[N], x: N, log2_of_base: Constant) -> tuple[N, N]:
    """Returns the s and the small e for which base**x is s * (1 + e).

    s is 2**(k / 16), or 2**k without tables.
    """
    k, left = x.reduced(2**of.table_bits * log2_of_base)
    binade = k.shift_right_signed(of.table_bits)
    if of.in_pairs:
        binade = binade.at_least(-of.format.bias).at_most(of.format.bias + 1)
    within = x.lookup(stored.table("powers of two"), k) if of.has_tables else x.like(1)
    return within.scaled(binade), left * of.polynomial("exp", left)


def power(of: Evaluation[N], x: N, log2_of_base: Constant) -> N:
    """Returns base**x."""
    spare = max(of.table_bits, 1)  # the excess is below 2**-spare
    scale, excess = _split(of.sharper(-spare), x, log2_of_base)
    return scale.corrected_by(scale, excess)


def _less_one(of: Evaluation[N], x: N, log2_of_base: Constant) -> N:
    """Returns base**x - 1, with a small relative error even near zero."""
    scale, excess = _split(of, x, log2_of_base)
    return (scale - 1).plus_smaller(scale * excess)


def reaches(x: Fields, bound: float | Fraction) -> Bit:
    """Tells whether |x| is at least the bound, rounded up."""
    return x.magnitude >= encode(x.format, Fraction(bound), "rtp")


def _range(of: Evaluation[N]) -> tuple[int, int]:
    """Returns an n and an m: 2**n overflows, and 2**-m is negligible beside the least float."""
    return of.format.bias + 2, of.format.bias + of.negligible


def _exponential(of: Evaluation[N], x: Fields, log2_of_base: Constant) -> N:
    fmt, is_positive = of.format, x.sign == 0
    overflows, vanishes = (reaches(x, bound / log2_of_base) for bound in _range(of))
    of.nan()
    of.exactly(x.is_infinite, select(is_positive, fmt.infinity, 0))
    of.out_of_range(vanishes | (overflows & is_positive), is_positive)
    of.exactly(of.is_tiny(x), fmt.one, select(x.is_zero, ON, select(is_positive, ABOVE, BELOW)))
    of.special_only_if(of.is_tiny(x) | overflows)
    return power(of, of.number(x), log2_of_base)


def exp(of: Evaluation[N], x: Fields) -> N:
    return _exponential(of, x, log2_of_e())


def exp2(of: Evaluation[N], x: Fields) -> N:
    of.near_boundary(lambda _: (counted(x)[0], ON))
    return _exponential(of, x, 1)


def exp10(of: Evaluation[N], x: Fields) -> N:
    # A higher power of five has too many bits to be a float or a midpoint.
    is_short = (x.sign == 0) & ~reaches(x, of.format.precision / 2 + 1)
    of.near_boundary(lambda _: (counted(x)[0] & is_short, ON))
    return _exponential(of, x, stored.constant("ln10") * log2_of_e())


def expm1(of: Evaluation[N], x: Fields) -> N:
    fmt, is_positive = of.format, x.sign == 0
    of.nan()
    of.exactly(x.pattern == fmt.infinity, fmt.infinity)
    of.out_of_range(is_positive & reaches(x, _range(of)[0] * math.log(2)), True)
    is_level = ~is_positive & reaches(x, of.negligible * math.log(2))
    of.exactly(is_level, fmt.sign_bit | fmt.one, select(x.is_infinite, ON, BELOW))
    of.special_only_if(of.is_tiny(x) | reaches(x, min(of.negligible, fmt.bias) * math.log(2)))
    return vanishing_at_zero(of, x, "expm1", lambda: _less_one(of, of.number(x), log2_of_e()))


def _growth(of: Evaluation[N], x: Fields) -> tuple[N, N]:
    """Returns exp(|x|) - 1 and 1 - exp(-|x|)."""
    if of.in_pairs:  # the reciprocal of so large a number could be flushed
        of.leave_to_integers(reaches(x, of.mid_range * math.log(2)))
    rise = _less_one(of, of.magnitude(x), log2_of_e())
    return rise, rise / (rise + 1)


def _hyperbolic_ends(of: Evaluation[N], x: Fields, is_odd: bool) -> None:
    sign = x.sign if is_odd else 0
    of.nan()
    of.exactly(x.is_infinite, sign | of.format.infinity)
    of.out_of_range(reaches(x, (_range(of)[0] + 1) * math.log(2)), True, sign)


def sinh(of: Evaluation[N], x: Fields) -> N:
    def value() -> N:
        rise, fall = _growth(of, x)
        return ((rise + fall) / 2).negated_if(x.sign != 0)

    _hyperbolic_ends(of, x, is_odd=True)
    return vanishing_at_zero(of, x, "sinh", value)


def cosh(of: Evaluation[N], x: Fields) -> N:
    _hyperbolic_ends(of, x, is_odd=False)
    of.exactly(of.is_tiny(x, power=2), of.format.one, select(x.is_zero, ON, ABOVE))
    rise, fall = _growth(of, x)
    return rise.times_plus(fall / 2, 1)


def tanh(of: Evaluation[N], x: Fields) -> N:
    def value() -> N:
        rise = _less_one(of, of.magnitude(x), 2 * log2_of_e())
        return (rise / (rise + 2)).negated_if(x.sign != 0)

    of.nan()
    is_level = reaches(x, (of.negligible + 1) * math.log(2) / 2)
    of.exactly(is_level, x.sign | of.format.one, select(x.is_infinite, ON, BELOW))
    return vanishing_at_zero(of, x, "tanh", value)
