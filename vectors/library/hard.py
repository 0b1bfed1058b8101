"""Searches for cases that are hard to round: their real value is very near a float or a midpoint.

With a result measured in half ULPs, those are the cases that bring it very near to an integer.
"""

from __future__ import annotations

import math
import random
from collections.abc import Iterable
from fractions import Fraction
from itertools import islice

import numpy as np

from softfloat import core
from softfloat.graph.program import Program
from softfloat.reference.floats import TWO, exponent, value
from softfloat.reference.library_values import context
from softfloat.vectors.library.values import Case, SearchTarget, in_turn, moved

_NEWTON_STEPS = 8
_HALF_ULP = 1 << 23  # in the units of a measured offset
_EXPECTED_IN_A_RUN = 32  # cases, by chance, within the distance that is looked at
_LEAST_OF_A_RUN, _MOST_OF_A_RUN = 4, 128
_MOST_IDENTICAL = 128  # a result with more is trivially near a float, as sin x is near a tiny x


def identical_bits(halves: Fraction) -> int:
    """Returns how many equal bits follow the guard bit of an inexact result."""
    return -exponent(halves - round(halves)) - 1


def _region(target: SearchTarget, case: Case) -> tuple[bool, bool, int]:
    """Returns the first operand's sign and binade, and whether the result is subnormal.

    The binades far from 1 are taken together in ever larger groups.
    """
    fmt = target.format
    binade = (fmt.magnitude(case[0]) >> fmt.fraction_bits) - fmt.bias
    group = binade if abs(binade) < 16 else int(math.copysign(12 + binade.bit_length(), binade))
    is_subnormal = abs(Fraction(target.real(case))) < value(fmt, fmt.min_normal)
    return is_subnormal, fmt.is_negative(case[0]), group


def hardest(target: SearchTarget, cases: Iterable[Case], count: int) -> list[Case]:
    """Returns that many of the hardest cases near midpoints and near floats, and each region's.

    Of cases whose results have the same bits, such as those of x and -x, one is taken at random.
    """
    distinct = sorted(set(cases))
    random.Random(0).shuffle(distinct)
    by_boundary: tuple[dict[Fraction, Case], ...] = ({}, {})
    for case in distinct:
        halves = target.halves(case)
        if halves and halves.denominator > 1 and identical_bits(halves) < _MOST_IDENTICAL:
            by_boundary[round(halves) % 2][abs(halves - round(halves))] = case
    chosen = []
    for found in reversed(by_boundary):
        ranked = [found[distance] for distance in sorted(found)]
        of_regions = {_region(target, case): case for case in reversed(ranked)}
        chosen += [ranked[:count], [of_regions[region] for region in sorted(of_regions)]]
    return in_turn(chosen)


def by_inversion(target: SearchTarget, case: Case, axis: int) -> list[Case]:
    """Returns a hard case near this one, if the function is flat there or is nearly x.

    A step of one ULP then moves the result by a whole number of half ULPs and a small drift.
    Newton's method finds where the drift crosses an integer, which is missed by less than a step.
    """
    if not (sizes := target.sizes_along(case, axis, (0, 1))):
        return []
    unit = target.half_ulp(sizes[0])
    whole = round((sizes[1] - sizes[0]) / unit)
    goal, position = round(sizes[0] / unit), 0
    for _ in range(_NEWTON_STEPS):
        here, ahead = (size / unit for size in sizes)
        drift = ahead - here - whole
        if not 0 < abs(drift) < TWO ** -(target.format.precision // 4):
            return []
        if not (step := round((goal + whole * position - here) / drift)):
            return [moved(case, axis, position)]
        position += step
        if not (sizes := target.sizes_along(case, axis, (position, position + 1))):
            return []
    return []


def by_best_ratio(target: SearchTarget, case: Case) -> list[Case]:
    """Returns a hard case of atan2 or atan2pi, whose angle is nearly this case's.

    The best fraction for the tangent of a boundary has twice as many right bits as a float.
    """
    fmt, size = target.format, target.size(case)
    if not size or not all(fmt.is_finite(x) and not fmt.is_zero(x) for x in case):
        return []
    mp, unit = context(256), target.half_ulp(size)
    angle = mp.convert(round(size / unit) * unit) * (mp.pi if target.function == "atan2pi" else 1)
    significand, power = mp.frexp(abs(mp.tan(angle)))
    if abs(power) > fmt.precision // 4:
        return []
    ratio = Fraction(int(mp.ldexp(significand, 256)), 2**256).limit_denominator(2**fmt.precision)
    scale = TWO ** (exponent(value(fmt, case[1])) - fmt.precision)
    y, x = ratio.numerator * scale * TWO ** int(power), ratio.denominator * scale
    y_sign, x_sign = (operand & fmt.sign_bit for operand in case)
    return [(y_sign | target.pattern(y), x_sign | target.pattern(x))]


def by_measuring(
    target: SearchTarget, program: Program, case: Case, axis: int, length: int
) -> list[Case]:
    """Returns the few hardest cases in the aligned run of operands that this case is in.

    The program is a model's `measuring`. A case counts only if it is nearer to a boundary than
    both its neighbours, which leaves out the long runs in which the result is all but x or 1.
    """
    before = (case[axis] // length * length - 1) & target.format.mask
    run = np.arange(length + 2, dtype=np.uint32).astype(target.format.bits_dtype) + before
    operands = [run if i == axis else np.asarray(x) for i, x in enumerate(case)]
    offsets = core.run(program, operands)[-2].view(np.int32)
    distance = np.abs(((offsets + _HALF_ULP // 2) & (_HALF_ULP - 1)) - _HALF_ULP // 2)
    inner = distance[1:-1]
    is_near = inner <= _HALF_ULP * _EXPECTED_IN_A_RUN // (2 * length)
    rows = 1 + np.flatnonzero(is_near & (inner < distance[:-2]) & (inner < distance[2:]))
    rows = rows[np.argsort(distance[rows], kind="stable")[:_MOST_OF_A_RUN]]
    nearest = (moved(case, axis, x - case[axis]) for x in run[rows].tolist())
    inexact = (each for each in nearest if (target.halves(each) or 0) % 1)
    # A kernel that finds the side of a boundary in integers gives all near cases the least offset.
    unranked = int(np.count_nonzero(distance[rows] <= 1))
    return list(islice(inexact, max(unranked, _LEAST_OF_A_RUN)))
