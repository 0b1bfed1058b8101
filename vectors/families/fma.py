"""Constructs sums a*b + c with a chosen gap, depth of cancellation, range and tail.

Places count from the last bit of the product of two significands. The sum is made to miss a
multiple of its guard bit by a chosen amount: b supplies that where it can, and c does lower down.
"""

from __future__ import annotations

from softfloat.graph import Bit, Word, select
from softfloat.spec.formats import Float
from softfloat.vectors.draw import Draw, clamped, negated_if, ones, shifted_right
from softfloat.vectors.families.floats import Floats
from softfloat.vectors.families.multiplication import Factors


def construct(draw: Draw, fmt: Float) -> tuple[Word, Word, Word]:
    floats, p = Floats(draw, fmt), fmt.precision
    subtracts, mirrors = draw.chance(), draw.chance(4)
    gap = select(mirrors, draw.within((0, 1), (0, 1), (-1, 2), (-6, 2)), _gap(floats))
    depth = select(mirrors & subtracts, draw.between(0, 2 * p - 1), 0)
    growth = gap.at_least(0) + draw.one_of(0, 0, 1, 1, 0, 1, 2, -1) - depth  # a guess
    exponent = (floats.result_exponent() - growth).at_least(2 * floats.tiniest)
    exponent = clamped(exponent, floats.tiniest - gap, floats.highest - gap)
    guard = (floats.lowest - exponent).at_least(growth) + p - 2
    addend_place, deep = gap + p - 1, depth >= p

    factors = Factors(floats, select(deep, addend_place, guard))
    zeros = factors.zeros
    nearest = factors.place - 1
    miss_place = draw.between(addend_place.at_most(zeros).at_most(nearest) - 1, nearest)
    miss_place = select(deep, 2 * p - 2 - depth, miss_place)
    miss, short = select(draw.chance(8), 0, draw.sticky(p)), draw.chance()

    def miss_from(place: Word) -> Word:
        return negated_if(short, shifted_right(miss, place - miss_place + p - 1))

    # c keeps no bits that b cannot make up for, or that it would lose as a subnormal.
    cleared = (zeros - addend_place).at_least(floats.lowest - exponent - gap)
    kept = select(draw.chance(8), -1, ~ones(clamped(cleared, 0, p - 1)))
    addend = floats.significand() & kept
    overlap = _shifted(addend, addend_place - zeros)
    a, b = factors.significands(miss_from(zeros) - negated_if(subtracts, overlap))
    addend += select(miss_place < zeros, negated_if(subtracts, miss_from(addend_place)), 0)
    addend = select(mirrors, _mirror(floats, a, b, gap, subtracts, depth), addend)

    c = select(draw.chance(32), 0, floats.build(floats.with_fraction(addend), exponent + gap))
    a, b = factors.build(a, b, exponent)
    first, second = draw.chance(), draw.chance()
    signs = first, second, first ^ second ^ subtracts
    a, b, c = map(floats.negated_if, signs, (a, b, c))
    return a, b, c


def _gap(floats: Floats) -> Word:
    """Draws the exponent of c, less the exponents of a and b."""
    p, tiniest, highest = floats.precision, floats.tiniest, floats.highest
    level, overlapping, near = (-2, 2), (-p - 3, p + 3), (-2 * p - 4, 2 * p + 4)
    below, at_the_guard = (-3 * p - 4, -p), (p - 1, p + 2)
    far = (tiniest - highest - 2, highest - 2 * tiniest)
    return floats.draw.within(
        level, level, overlapping, overlapping, near, below, at_the_guard, far
    )


def _shifted(x: Word, left: Word) -> Word:
    """Returns x shifted left by that many places, or right if the count is negative."""
    return select(left.below(x.bits), x << left, shifted_right(x, -left))


def _mirror(floats: Floats, a: Word, b: Word, gap: Word, subtracts: Bit, depth: Word) -> Word:
    """Returns an addend that cancels the product to this depth, or fills it to a power of two."""
    draw, p = floats.draw, floats.precision
    spare = draw.width - p
    halves = (a << spare).multiply_high(b << spare) >> (gap + spare - 2)
    rounded = (halves >> 1) + (halves & 1)
    left = select(subtracts, depth, draw.within((1, p), (p - 2, p)))
    return negated_if(~subtracts, rounded) + draw.signed(shifted_right(draw.sticky(p), left))
