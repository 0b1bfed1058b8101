"""What the integer families share. Values wrap, and the stream cuts them to the type."""

from __future__ import annotations

import numpy as np

from softfloat.formats import Array, Format, Integer
from softfloat.operations import Operation
from softfloat.vectors.draw import Draw


def as_integer(fmt: Format) -> Integer:
    assert isinstance(fmt, Integer)
    return fmt


def near_a_bound(draw: Draw, fmt: Integer) -> Array:
    return draw.each([bound + step for bound in (fmt.min, fmt.max) for step in (-1, 0, 1)])


def any_length(draw: Draw, fmt: Integer) -> Array:
    size = draw.bits(draw.between(0, fmt.bits - fmt.signed))
    return np.where(draw.chance() & fmt.signed, ~size, size)


def special_values(draw: Draw, operation: Operation) -> list[Array]:
    """Small numbers, the bounds and the middle of the range, crossed."""
    top = operation.operand.sign_bit
    values = [0, 1, 2, -1, -2, top, top + 1, top - 1, top - 2, top >> 1, -top >> 1]
    return [draw.each(values) for _ in range(operation.arity)]


def every_length(draw: Draw, operation: Operation) -> list[Array]:
    return [any_length(draw, as_integer(operation.operand)) for _ in range(operation.arity)]


def long_carries(draw: Draw, operation: Operation) -> list[Array]:
    """Runs of ones and zeros."""
    return [draw.pattern(operation.operand.bits) for _ in range(operation.arity)]
