"""Constructs operands of the maths library's functions, mostly where the result is not trivial.

Four constructors serve all the functions. What differs between functions is in settings, so that
a format needs only four compiled loops.
"""

from __future__ import annotations

import math
from typing import Any

from softfloat.graph import Word, select
from softfloat.spec.formats import Float
from softfloat.vectors.domains import ANY_EXPONENT, Domain, domain
from softfloat.vectors.draw import Draw, clamped, negated_if, ones, shifted_right
from softfloat.vectors.families.floats import Floats


def constructor(function: str, fmt: Float) -> tuple[Any, ...]:
    """Returns a function's constructor, and then the arguments that follow its `Draw`."""
    if function in ("atan2", "atan2pi", "hypot"):
        return point, fmt
    if function in ("pow", "powr"):
        return power, fmt, function == "pow"
    if function in ("pown", "rootn"):
        return integer_power, fmt, function == "rootn"
    return unary, fmt, domain(function, fmt)


def _exponent_setting(draw: Draw, exponent: int) -> Word:
    return draw.setting(exponent + ANY_EXPONENT) - ANY_EXPONENT


def _significand_setting(draw: Draw, number: float) -> Word:
    """Returns a word that starts with the number's significand. A setting holds 31 bits of it."""
    high, low = divmod(int(math.ldexp(math.frexp(number)[0], 62)), 1 << 31)
    first = draw.setting(high) << (draw.width - 31)
    return first | (draw.setting(low) << 2) if draw.width > 32 else first


def _miss(floats: Floats) -> Word:
    """Draws a distance in ULPs, of either sign: a few, or a number of any length."""
    draw, p = floats.draw, floats.precision
    far = floats.significand() >> draw.between(2, p)
    return draw.signed(select(draw.chance(), draw.bits(2), far))


def _multiple(floats: Floats, step: Word, length: Word) -> Word:
    """Draws the significand that is nearest to the step's times an integer of that many bits."""
    draw, p = floats.draw, floats.precision
    factor = (draw.noise() | (1 << (draw.width - 1))) & ~ones(draw.width - clamped(length, 1, p))
    product = factor.multiply_high(step)
    halves = (product << product.leading_zeros()) >> (draw.width - p - 1)
    return (halves + 1) >> 1


def unary(draw: Draw, fmt: Float, tested: Domain) -> tuple[Word]:
    """Draws an operand at random, or beside 1, a table's boundary or a multiple of the step."""
    floats, p = Floats(draw, fmt), fmt.precision
    usual_low, usual_high, low, high, negative_below = (
        _exponent_setting(draw, x) for x in (*tested.usual, *tested.wide, tested.negative_below)
    )
    usual = usual_low, usual_high
    middle = low.at_least(-p - 2), high.at_most(p + 8)
    ends = select(draw.chance(), usual, select(draw.chance(), middle, (low, high)))
    exponent = draw.between(*ends, resolution=14)

    step = _significand_setting(draw, tested.step)
    length = draw.one_of(exponent + draw.bits(2), draw.between(1, 10))
    is_aimed, is_near_one = draw.chance(4), draw.chance(16)
    anywhere = select(draw.chance(4), floats.significand(), floats.with_fraction(draw.noise()))
    size = floats.build(select(is_aimed, _multiple(floats, step, length), anywhere), exponent)
    size = select(is_near_one, fmt.one, size)
    miss = select(is_aimed | is_near_one, _miss(floats), 0)

    least = floats.build(draw.constant(fmt.min_normal), low)
    greatest = floats.build(draw.constant(2 * fmt.min_normal - 1), high)
    is_inside = (size + miss - least).below(greatest - least + 1)
    size = (size + negated_if(~is_inside, miss)).at_least(1).at_most(fmt.max_finite)
    may_be_negative = (size >> fmt.fraction_bits) - fmt.bias < negative_below
    return (floats.negated_if(draw.chance() & may_be_negative, size),)


def point(draw: Draw, fmt: Float) -> tuple[Word, Word]:
    """Draws two coordinates, which are mostly near enough in size for both to count."""
    floats, p = Floats(draw, fmt), fmt.precision
    lowest, highest = floats.lowest, floats.highest
    ends = (floats.tiniest, lowest + 1), (highest - 1, highest)
    exponent = draw.within((-4, 4), (lowest, highest), *(2 * [(-p, p), (lowest, highest)]), *ends)
    close, apart = (0, 3), (0, p // 2 + 2)
    gap = draw.within((0, 0), close, close, close, apart, apart, (0, p + 3), (0, highest - lowest))
    larger = floats.build(floats.significand(), exponent)
    smaller = floats.build(floats.significand(), (exponent - gap).at_least(floats.tiniest))
    beside = clamped(larger + _miss(floats), 1, fmt.max_finite)
    smaller = select(draw.chance(16), beside, smaller)
    return floats.either_order(floats.any_sign(larger), floats.any_sign(smaller))


def _base(floats: Floats) -> tuple[Word, Word]:
    """Draws the positive base of a power, and returns it with about the exponent of its log2."""
    draw, fmt = floats.draw, floats.format
    exponent = draw.within((-1, 0), (-4, 4), (-4, 4), (floats.tiniest, floats.highest))
    base = floats.build(floats.significand(), exponent)
    base = select(draw.chance(4), fmt.one + _miss(floats), base)
    # The distance of a bit pattern from that of 1 is nearly the logarithm, in fixed point.
    distance = (base - fmt.one).at_least(fmt.one - base)
    return base, draw.width - fmt.precision - distance.leading_zeros()


def _size_of_logarithm(floats: Floats) -> Word:
    """Draws the exponent of a result's log2. The greatest ones magnify a logarithm's error most."""
    top = floats.format.bias.bit_length()
    return floats.draw.within(
        (-floats.precision, 0), (-2, top - 2), (0, top - 2), (top - 2, top - 1)
    )


def power(draw: Draw, fmt: Float, has_negative_bases: bool) -> tuple[Word, Word]:
    """Draws x and y with a power that is mostly in range. If x is negative, y is whole."""
    floats, p = Floats(draw, fmt), fmt.precision
    base, logarithm = _base(floats)
    exponent = _size_of_logarithm(floats) - logarithm
    is_short = draw.chance(4)
    places = draw.one_of(0, 0, 1, 2)  # after the point, in a short exponent
    dropped = select(is_short, clamped(p - 1 - exponent - places, 0, p - 1), 0)
    is_whole = is_short & (places == 0) & (exponent >= 0)
    is_negative = is_whole & (draw.setting(has_negative_bases) > 0)
    y = floats.signed(floats.significand() & ~ones(dropped), exponent)
    return floats.negated_if(is_negative, base), y


def integer_power(draw: Draw, fmt: Float, is_root: bool) -> tuple[Word, Word]:
    """Draws a base, and an integer exponent or degree that mostly keeps the result in range."""
    floats = Floats(draw, fmt)
    base, logarithm = _base(floats)
    takes_root = draw.setting(is_root) > 0
    degree_length = draw.within((2, 2), (2, 4), (2, 8), (2, 31))
    length = select(takes_root, degree_length, _size_of_logarithm(floats) - logarithm + 1)
    n = shifted_right(draw.pattern(30) | (1 << 30), 31 - clamped(length, 2, 31))
    has_real_result = ~takes_root | ((n & 1) == 1)
    return floats.negated_if(draw.chance() & has_real_result, base), draw.signed(n)
