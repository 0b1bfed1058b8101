"""Hard cases for mad_sat."""

from __future__ import annotations

import numpy as np

from softfloat.formats import Array, Integer
from softfloat.operations import Operation
from softfloat.vectors.draw import Draw, table
from softfloat.vectors.families import Quotas
from softfloat.vectors.families.integers import (
    any_length,
    as_integer,
    every_length,
    long_carries,
    near_a_bound,
    special_values,
)

Operands = tuple[Array, Array, Array]


def families(operation: Operation) -> Quotas:
    return {
        special_values: 1331,
        results_at_a_bound: 700,
        products_at_a_bound: 600,
        overflowing_products: 600,
        long_carries: 300,
        every_length: 300,
    }


def results_at_a_bound(draw: Draw, operation: Operation) -> Operands:
    """One step either side of each bound, and on it."""
    fmt = as_integer(operation.operand)
    result = near_a_bound(draw, fmt)
    x, y = _factors(draw, fmt, draw.bits(fmt.bits - draw.between(0, 2)))
    return x, y, result - x * y


def products_at_a_bound(draw: Draw, operation: Operation) -> Operands:
    """Products on a bound or a step from it, by factoring, and at twice the bound."""
    fmt = as_integer(operation.operand)
    sizes = [bound + step for bound in (fmt.sign_bit, fmt.mask + 1) for step in (-1, 0, 1)]
    divisors = [*range(1, 200, 2), *(1 << n for n in range(1, fmt.bits))]
    pairs = [(d, size // d) for size in sizes for d in divisors if size % d == 0]
    pairs = [pair for pair in pairs if max(pair) <= fmt.max + fmt.signed]
    chosen = draw.sweep(0, len(pairs) - 1)
    x, y = _arranged(draw, fmt, *(table(column)[chosen] for column in zip(*pairs, strict=True)))
    to_a_bound = draw.pick([fmt.min - 1, fmt.min, fmt.max, fmt.max + 1]) - x * y
    return (
        x,
        y,
        draw.mix(draw.pick([0, 1, -1, fmt.min, fmt.max]), any_length(draw, fmt), to_a_bound),
    )


def overflowing_products(draw: Draw, operation: Operation) -> Operands:
    """Products just out of range, which z may bring back."""
    fmt = as_integer(operation.operand)
    x, y = _factors(draw, fmt, draw.pattern(fmt.bits) | table([fmt.sign_bit]))
    return x, y + draw.between(-1, 1), draw.mix(draw.bits(), draw.pattern(fmt.bits))


def _factors(draw: Draw, fmt: Integer, size: Array) -> tuple[Array, Array]:
    """Their product's magnitude is a little under `size`, read as unsigned."""
    x = draw.bits(draw.between(1, fmt.bits - 2)) + 2
    return _arranged(draw, fmt, x, (size.view(np.uint64) // x.view(np.uint64)).view(np.int64))


def _arranged(draw: Draw, fmt: Integer, x: Array, y: Array) -> tuple[Array, Array]:
    if fmt.signed:
        x, y = draw.signed(x), draw.signed(y)
    swap = draw.chance()
    return np.where(swap, y, x), np.where(swap, x, y)
