"""Constructs numbers to take apart, and numbers with a power of two to scale them by."""

from __future__ import annotations

from softfloat.graph import Word, select
from softfloat.spec.formats import I32, Float
from softfloat.vectors.draw import Draw, clamped
from softfloat.vectors.families.floats import Floats


def to_split(draw: Draw, fmt: Float) -> tuple[Word]:
    """Draws a number of any exponent, often near a whole number or hard to subtract from 1."""
    floats, p = Floats(draw, fmt), fmt.precision
    subnormal, anywhere = (floats.tiniest, floats.lowest), (floats.tiniest, floats.highest)
    exponent = draw.within((0, p), (-p - 3, -1), subnormal, anywhere)
    # Below 1, the bit that matters is the guard bit of 1 - |x|. From 1 up, it is the units' bit.
    place = clamped(select(exponent < 0, -2 - exponent, p - 1 - exponent), 0, p - 1)
    return (floats.signed(_near_multiple(floats, place), exponent),)


def to_scale(draw: Draw, fmt: Float) -> tuple[Word, Word]:
    """Draws ldexp's operands, for a result at an end of the range, or a subnormal near a tie."""
    floats = Floats(draw, fmt)
    ends = (floats.tiniest, floats.lowest), (floats.highest - 1, floats.highest)
    normal = (floats.lowest, floats.highest)
    exponent, wanted = draw.within(normal, normal, *ends), floats.result_exponent()
    guard = clamped(floats.lowest - wanted - 1, 0, fmt.fraction_bits)
    x = floats.signed(_near_multiple(floats, guard), exponent)
    # Adding a multiple of a power of two to n catches a sum that wraps round, or a narrowed n.
    excess = select(draw.chance(4), draw.signed(1 << draw.between(7, I32.bits - 1)), 0)
    return x, wanted - exponent + excess


def _near_multiple(floats: Floats, place: Word) -> Word:
    """Draws a significand that is usually on a multiple of 2**place, or near one."""
    plain = floats.significand()
    near = floats.with_fraction(floats.draw.near_multiple(plain, place))
    return select(floats.draw.chance(4), plain, near)
