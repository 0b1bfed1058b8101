"""Constructs operands of the saturating operations.

Values may wrap here, and are truncated to the type at the end.
"""

from __future__ import annotations

from softfloat.graph import Word, select
from softfloat.spec.formats import Integer
from softfloat.vectors.draw import Draw, clamped, negated_if, shifted_right


def classes(draw: Draw, fmt: Integer) -> Word:
    """Draws an integer that is usually within two of zero or of the sign bit.

    The bounds of both signed and unsigned types lie there.
    """
    special = draw.one_of(0, fmt.sign_bit) + draw.between(-2, 2)
    return select(draw.chance(4), draw.pattern(fmt.bits), special)


def sums(draw: Draw, fmt: Integer) -> tuple[Word, Word]:
    """Draws two terms whose sum is at a chosen distance from a bound or from zero."""
    result, y = _result_and_term(draw, fmt)
    return result - y, y


def differences(draw: Draw, fmt: Integer) -> tuple[Word, Word]:
    """Draws two terms whose difference is at a chosen distance from a bound or from zero."""
    result, y = _result_and_term(draw, fmt)
    return result + y, y


def products(draw: Draw, fmt: Integer) -> tuple[Word, Word, Word]:
    """Draws x, y and z for mad_sat.

    The product is often about as long as the type, and z often takes it to a bound.
    """
    length = draw.within((fmt.bits - 2, fmt.bits + 2), (2, 2 * fmt.bits))
    first = draw.between((length - fmt.bits).at_least(1), (length - 1).at_most(fmt.bits))
    x, y = _of_length(draw, fmt, first), _of_length(draw, fmt, length - first)
    to_a_bound = _result(draw, fmt) - x * y
    return x, y, draw.one_of(to_a_bound, to_a_bound, draw.pattern(fmt.bits), classes(draw, fmt))


def _result(draw: Draw, fmt: Integer) -> Word:
    """Draws a result that is on a bound or zero, or at any distance from one of them."""
    distance = shifted_right(draw.sticky(fmt.bits), draw.between(0, fmt.bits - 1))
    bound = draw.one_of(0, fmt.min)
    return bound + select(draw.chance(), draw.signed(distance), draw.between(-3, 2))


def _result_and_term(draw: Draw, fmt: Integer) -> tuple[Word, Word]:
    return _result(draw, fmt), draw.pattern(fmt.bits) ^ draw.one_of(0, fmt.sign_bit)


def _of_length(draw: Draw, fmt: Integer, length: Word) -> Word:
    top = (draw.one_of(0, -1, draw.pattern(fmt.bits), draw.noise()) & fmt.mask) | fmt.sign_bit
    size = (top >> (fmt.bits - clamped(length, 1, fmt.bits))) | draw.bits(1)
    return negated_if(draw.chance(), size) if fmt.signed else size
