"""Finds the operands at which a function's result passes from one part of the range to another.

It bisects between operands whose results are in different parts, and knows no function's limits.
"""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Callable, Hashable, Iterator
from fractions import Fraction
from functools import cache
from itertools import pairwise

from softfloat.reference.floats import TWO, encode, value
from softfloat.spec.formats import I32, Float
from softfloat.vectors.library.values import Case, SearchTarget
from softfloat.vectors.stream_spec import Range

# These have the same edges in every period, so only the operands up to this size are searched.
_FIRST_PERIODS = {
    **dict.fromkeys(("sin", "cos", "tan", "sincos"), 4),
    **dict.fromkeys(("sinpi", "cospi", "tanpi"), 1),
}
_POLES_SEARCHED = 8  # of the gamma function


@cache
def _thresholds(fmt: Float) -> list[Fraction]:
    """Returns the floats and midpoints around the ends of the range and functions' usual limits."""
    limits = [encode(fmt, Fraction(x)) for x in (0.5, 1, 2, math.pi / 2, math.pi)]
    runs = [[value(fmt, x + step) for step in (-1, 0, 1)] for x in (1, fmt.min_normal, *limits)]
    runs.append([value(fmt, fmt.max_finite), TWO ** (fmt.bias + 1)])
    midpoints = [(low + high) / 2 for run in runs for low, high in pairwise(run)]
    return sorted([*(x for run in runs for x in run), *midpoints])


def _part_of_range(target: SearchTarget, case: Case) -> Hashable:
    """Returns a label that changes wherever the result passes a threshold or changes its sign."""
    real = target.real(case)
    if isinstance(real, float) and not math.isfinite(real):
        return repr(real)
    return real < 0, bisect_left(_thresholds(target.format), abs(Fraction(real)))


def _distance_from_operand(target: SearchTarget, case: Case) -> int:
    """Returns 0 if the result is within half a ULP of the operand, 1 within one, and else 2."""
    size, operand = target.size(case), abs(value(target.format, case[0]))
    return min(abs(size - operand) // target.half_ulp(size), 2) if size else 2


def _changes(label: Callable[[int], Hashable], grid: list[int]) -> Iterator[int]:
    """Yields both neighbours at each change of label that bisection finds between the points."""
    label = cache(label)
    spans = list(pairwise(sorted(set(grid))))
    while spans:
        low, high = spans.pop()
        if label(low) == label(high):
            continue
        if high - low == 1:
            yield from (low, high)
        else:
            middle = (low + high) // 2
            spans += [(low, middle), (middle, high)]


def _grid(target: SearchTarget, sign: int) -> list[int]:
    """Returns operands of one sign, between which a function's magnitude is mostly monotonic."""
    fmt, p = target.format, target.format.precision
    sizes = [1, fmt.max_finite, *(fmt.power_of_two(n) for n in (-p, -(p // 4), -2, 3, 4))]
    sizes += [target.pattern(Fraction(n, 2)) for n in range(1, 2 * _POLES_SEARCHED + 1)]
    greatest = _FIRST_PERIODS.get(target.function)
    if sign and target.function in ("tgamma", "lgamma"):
        greatest = _POLES_SEARCHED
    return [sign | x for x in sizes if not greatest or x <= target.pattern(greatest)]


def _unary_edges(target: SearchTarget, sign: int) -> Iterator[int]:
    grid = _grid(target, sign)
    yield from _changes(lambda x: _part_of_range(target, (x,)), grid)
    small = [x for x in grid if target.format.magnitude(x) <= target.pattern(0.25)]
    if _distance_from_operand(target, (sign | target.format.min_normal,)) == 0:
        yield from _changes(lambda x: _distance_from_operand(target, (x,)), small)


def _gamma_edges(target: SearchTarget) -> Iterator[int]:
    """Yields operands beside and between the poles, out to where tgamma vanishes."""
    vanishes = Range.of(target.format).tiniest * math.log(2) - target.format.precision
    last = next(n for n in range(1, 999) if -math.lgamma(n) < vanishes)
    for n in {*range(1, 24), *range(max(last - 24, 1), last + 1)}:
        yield from target.around(target.pattern(-n))
        yield target.pattern(0.5 - n)


def _edges_along(target: SearchTarget, fixed: int, axis: int, grid: list[int]) -> list[Case]:
    """Returns the edges along one operand, with the other one fixed."""

    def case(x: int) -> Case:
        return (fixed, x) if axis else (x, fixed)

    return list(map(case, _changes(lambda x: _part_of_range(target, case(x)), grid)))


def edges(target: SearchTarget, arity: int) -> list[Case]:
    """Returns the cases on both sides of each edge of the function's range and of its domain."""
    fmt, function = target.format, target.function
    signs = (0, fmt.sign_bit)
    if arity == 1:
        found = [x for sign in signs for x in _unary_edges(target, sign)]
        found += _gamma_edges(target) if function in ("tgamma", "lgamma") else []
        return [(x,) for x in found]
    if function in ("pown", "rootn"):
        lines = [(n & I32.mask, 0, 0) for n in (2, 3, -1, -2, 7, -25, 1000)]
    elif function in ("pow", "powr"):
        bases = (target.pattern(10), target.pattern(0.7), fmt.one + 1, fmt.one - 1)
        lines = [(x, 1, sign) for x in bases for sign in signs]
    else:
        others = (fmt.min_normal - 1, target.pattern(3), target.pattern(-3), fmt.max_finite)
        lines = [(x, 0, 0) for x in others]
    return [
        case
        for x, axis, sign in lines
        for case in _edges_along(target, x, axis, _grid(target, sign))
    ]
