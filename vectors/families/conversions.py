"""Hard cases for convert_sat."""

from __future__ import annotations

import numpy as np

from softfloat.formats import Array, Integer
from softfloat.operations import Operation
from softfloat.vectors.draw import Draw, ones
from softfloat.vectors.families import Quotas, floats, integers


def families(operation: Operation) -> Quotas:
    if isinstance(operation.operand, Integer):
        return {
            integers.special_values: 11,
            integer_powers_of_two: 6 * operation.operand.bits,
            integers.long_carries: 1200,
            integers.every_length: 1200,
        }
    return {
        floats.special_values: 64,
        floats.special_and_ordinary: 200,
        powers_of_two: 700,
        around_the_bounds: 500,
        halves_and_wholes: 1400,
        every_exponent: 700,
    }


def integer_powers_of_two(draw: Draw, operation: Operation) -> list[Array]:
    """Every type's bounds, and a step either side of them."""
    power = 1 << draw.sweep(0, operation.operand.bits - 1)
    return [power * draw.each([1, -1]) + draw.sweep(-1, 1)]


def powers_of_two(draw: Draw, operation: Operation) -> list[Array]:
    """Each, with two neighbours on either side."""
    numbers = floats.Floats(draw, operation)
    power = numbers.build(numbers.format.min_normal, draw.sweep(-3, 66))
    return [numbers.negated_if(draw.sweep(0, 1), numbers.nudged(power, draw.sweep(-2, 2)))]


def around_the_bounds(draw: Draw, operation: Operation) -> list[Array]:
    """Quarter steps either side of MIN and MAX, and their neighbours."""
    numbers, target = floats.Floats(draw, operation), integers.as_integer(operation.result)
    negative = draw.sweep(0, 1)
    power = min(numbers.format.power_of_two(target.max.bit_length()), numbers.format.max_finite)
    bound = np.where(negative & (not target.signed), 0, power)
    quarters = draw.sweep(-8, 4)
    offset = numbers.negated_if(quarters < 0, numbers.scaled(np.abs(quarters), -2))
    size = numbers.run("fma", bound, numbers.format.one, offset) & numbers.format.sign_bit - 1
    return [numbers.negated_if(negative, numbers.nudged(size, draw.sweep(-1, 1)))]


def halves_and_wholes(draw: Draw, operation: Operation) -> list[Array]:
    """Ties and integers of every length, with a sticky bit at any distance or none."""
    numbers = floats.Floats(draw, operation)
    p = numbers.precision
    exponent = draw.sweep(-1, min(p - 1, operation.result.bits))
    places = p - 1 - exponent
    tie = numbers.significand() & ~ones(places) | draw.pick([1, 1, 0]) << places >> 1
    sticky = draw.signed(draw.mix(0, 1, 1 << draw.between(0, np.maximum(places - 2, 0))))
    size = numbers.build(tie | numbers.format.min_normal, exponent)
    return [numbers.any_sign(numbers.nudged(size, sticky))]


def every_exponent(draw: Draw, operation: Operation) -> list[Array]:
    numbers = floats.Floats(draw, operation)
    exponent = draw.mix(draw.sweep(-70, 70), draw.between(numbers.tiniest, numbers.highest))
    return [numbers.any_sign(numbers.build(numbers.significand(), exponent))]
