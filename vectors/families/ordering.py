"""Constructs pairs that first differ at a chosen bit, are one step apart, or are equal."""

from __future__ import annotations

from softfloat.graph import Word, select
from softfloat.spec.formats import Float
from softfloat.vectors.draw import Draw, shifted_right
from softfloat.vectors.families.floats import Floats, classes


def construct(draw: Draw, fmt: Float) -> tuple[Word, Word]:
    floats, size_bits = Floats(draw, fmt), fmt.bits - 1
    x = select(draw.chance(4), classes(draw, fmt), draw.pattern(size_bits))
    change = shifted_right(draw.sticky(size_bits), draw.between(0, size_bits + 1))
    y = draw.one_of(x ^ change, x ^ change, x + 1, x - 1)
    return floats.either_order(floats.any_sign(x), floats.any_sign(y))
