"""Hard cases for add_sat and sub_sat."""

from __future__ import annotations

from softfloat.formats import Array
from softfloat.operations import Operation
from softfloat.vectors.draw import Draw
from softfloat.vectors.families import Quotas
from softfloat.vectors.families.integers import (
    any_length,
    as_integer,
    every_length,
    long_carries,
    near_a_bound,
    special_values,
)


def families(operation: Operation) -> Quotas:
    return {special_values: 121, results_at_a_bound: 1500, long_carries: 1000, every_length: 700}


def results_at_a_bound(draw: Draw, operation: Operation) -> tuple[Array, Array]:
    """One step either side of each bound, and on it."""
    fmt = as_integer(operation.operand)
    result, y = near_a_bound(draw, fmt), draw.mix(any_length(draw, fmt), draw.pattern(fmt.bits))
    return result - operation.function.formula(0, y), y
