"""Constructs square roots at a chosen distance from a number that has few bits."""

from __future__ import annotations

from softfloat.graph import Word, select
from softfloat.spec.formats import Float
from softfloat.vectors.draw import Draw, ones
from softfloat.vectors.families.floats import Floats


def construct(draw: Draw, fmt: Float) -> tuple[Word]:
    """Draws an operand whose root is very near to a float, or to a midpoint between two.

    It solves for a root whose square is a small residue modulo a power of two, and then squares and
    rounds that root.
    """
    floats, p = Floats(draw, fmt), fmt.precision
    noise = draw.noise() >> (draw.width - p - 2)
    residue = (draw.signed(noise >> draw.between(0, p)) & ~7) | 1  # an odd square is 1 modulo 8
    length = draw.one_of(p, p + 1)  # of the root, which is near a float or near a midpoint
    low_bits = draw.signed(_modular_root(residue, p + 2)) & ones(length)
    root = low_bits | (1 << (length - 1))
    short = floats.significand() >> draw.between((p + 1) // 2, p - 1)
    root = select(draw.chance(8), short, root)
    root <<= root.leading_zeros()
    square = root.multiply_high(root)
    odd = square < 0  # the square reaches the next binade
    halves = square >> select(odd, draw.width - p - 1, draw.width - p - 2)
    significand = floats.with_fraction((halves + 1) >> 1)
    significand = draw.one_of(significand, significand, significand, floats.significand())
    normal, subnormal = (floats.lowest, floats.highest), (floats.tiniest - 1, floats.lowest + 1)
    exponent = (draw.within(normal, normal, normal, subnormal) & ~1) | select(odd, 1, 0)
    return (floats.negated_if(draw.chance(32), floats.build(significand, exponent)),)


def _modular_root(square: Word, bits: int) -> Word:
    """Returns a square root modulo 2**bits of a number that is 1 modulo 8.

    It finds the root's reciprocal by Newton's method.
    """
    reciprocal, right = (3 - square).shift_right_signed(1), 4
    while right <= bits:
        reciprocal *= (3 - square * reciprocal * reciprocal).shift_right_signed(1)
        right = 2 * right - 2
    return square * reciprocal
