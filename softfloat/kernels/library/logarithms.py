"""Defines the logarithms and the inverse hyperbolic functions."""

from __future__ import annotations

from softfloat.graph import Bit
from softfloat.graph.values import WordLike
from softfloat.kernels.floats import Fields
from softfloat.kernels.library import stored
from softfloat.kernels.library.evaluation import ON, Evaluation
from softfloat.kernels.library.numbers import N
from softfloat.kernels.library.small_arguments import vanishing_at_zero
from softfloat.kernels.library.wide import Wide


def _split(of: Evaluation[N], x: N, plus_one: bool = False) -> tuple[N, N]:
    """Returns the integer n and the small l for which x, or 1 + x, is 2**n * exp(l).

    A table has the logarithms of sixteen numbers c around 1. The nearest of them leaves
    r = x / (2**n * c) - 1, which is at most 1/32. Without tables c is 1, and r is at most 1/2.
    """
    of = of.with_tables_for_pairs()
    if not of.has_tables:
        binade = ((x + 1 if plus_one else x).leading(1) + 1).shift_right_signed(1)
        reciprocal = x.like(1).scaled(-binade)
        left = x.cancelling(reciprocal, reciprocal - 1 if plus_one else -1)
        return x.of_integer(binade), left * of.polynomial("log", left)
    thirty_seconds = (x + 1 if plus_one else x).leading(5)
    slot, binade = (thirty_seconds + 1) >> 1, (thirty_seconds + 17).shift_right_signed(5)
    reciprocal = x.lookup(stored.table("reciprocals"), slot).scaled(-binade)
    left = x.cancelling(reciprocal, reciprocal - 1 if plus_one else -1)
    of_centre = x.lookup(stored.table("logarithms"), slot)
    return x.of_integer(binade), of_centre.corrected_by(left, of.polynomial("log", left))


def natural(of: Evaluation[N], x: N, plus_one: bool = False) -> N:
    """Returns log(x), or log(1 + x)."""
    binade, within = _split(of, x, plus_one)
    return (binade * stored.constant("ln2")).plus_smaller(within)


def binary(of: Evaluation[N], x: N) -> N:
    """Returns log2(x)."""
    binade, within = _split(of, x)
    return binade.plus_smaller(within / stored.constant("ln2"))


def _positive(of: Evaluation[N], x: Fields) -> N:
    """Names a logarithm's special cases, and returns its operand for the others."""
    fmt = of.format
    of.nan(x.is_below_zero)
    of.pole(x.is_zero, fmt.sign_bit)
    of.exactly(x.pattern == fmt.infinity, fmt.infinity)
    of.exactly(x.pattern == fmt.one, 0)
    of.special_only_if(of.is_extreme(x.pattern) | (x.pattern == fmt.one))
    return of.number(x)


def _exact_if_integer(boundary: Wide) -> tuple[Bit, WordLike]:
    """Only an exact power of the base has a logarithm that is so near to an integer."""
    return boundary.odd_part()[1] >= 0, ON


def log(of: Evaluation[N], x: Fields) -> N:
    return natural(of, _positive(of, x))


def log2(of: Evaluation[N], x: Fields) -> N:
    of.near_boundary(_exact_if_integer)
    return binary(of, _positive(of, x))


def log10(of: Evaluation[N], x: Fields) -> N:
    of.near_boundary(_exact_if_integer)
    return natural(of, _positive(of, x)) / stored.constant("ln10")


def log1p(of: Evaluation[N], x: Fields) -> N:
    fmt = of.format
    of.nan(x.pattern.above(fmt.sign_bit | fmt.one))
    of.pole(x.pattern == (fmt.sign_bit | fmt.one), fmt.sign_bit)
    of.exactly(x.pattern == fmt.infinity, fmt.infinity)
    is_in_domain = x.pattern.below(fmt.sign_bit | fmt.one)
    of.special_only_if(of.is_extreme(x.magnitude, -of.negligible) | ~is_in_domain)
    return vanishing_at_zero(of, x, "log1p", lambda: natural(of, of.number(x), plus_one=True))


def asinh(of: Evaluation[N], x: Fields) -> N:
    def value() -> N:
        size = of.magnitude(x)
        square = size * size
        excess = size + square / ((square + 1).sqrt() + 1)
        return natural(of, excess, plus_one=True).negated_if(x.sign != 0)

    of.nan()
    of.exactly(x.is_infinite, x.pattern)
    return vanishing_at_zero(of, x, "asinh", value)


def acosh(of: Evaluation[N], x: Fields) -> N:
    fmt = of.format
    of.nan((x.sign != 0) | (x.magnitude < fmt.one))
    of.exactly(x.is_infinite, x.pattern)
    of.exactly(x.pattern == fmt.one, 0)
    number = of.number(x)
    above_one = number - 1
    return natural(of, above_one + (above_one * (number + 1)).sqrt(), plus_one=True)


def atanh(of: Evaluation[N], x: Fields) -> N:
    def value() -> N:
        size = of.magnitude(x)
        return (natural(of, size * 2 / (1 - size), plus_one=True) / 2).negated_if(x.sign != 0)

    of.nan(x.magnitude > of.format.one)
    of.pole(x.magnitude == of.format.one, x.sign)
    return vanishing_at_zero(of, x, "atanh", value)
