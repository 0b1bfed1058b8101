"""Hard cases for the remainders."""

from __future__ import annotations

import numpy as np

from softfloat.formats import F64, Array
from softfloat.operations import Operation
from softfloat.vectors.draw import Draw, bit_length, ones
from softfloat.vectors.families import Quotas
from softfloat.vectors.families.floats import Floats, everyday, special_and_ordinary, special_values

Operands = tuple[Array, Array]


def families(operation: Operation) -> Quotas:
    wide = operation.operand is F64
    quotas: Quotas = {
        special_values: 128 if wide else 256,
        special_and_ordinary: 120 if wide else 200,
        every_exponent_gap: 2100 if wide else 1400,
        near_integer_quotients: 340 if wide else 600,
        extreme_residues: 380 if wide else 700,
        neighbours: 120 if wide else 200,
        subnormals: 200 if wide else 400,
        largest_dividends: 560 if wide else 100,
        everyday: 64,
    }
    # The other remainders have a last step of their own, whose cases need room.
    if operation.function.quotient == "rte":
        quotas |= {near_integer_quotients: 200 if wide else 400, exact_halves: 200 if wide else 360}
    if operation.function.quotient == "rtn":
        quotas |= {every_exponent_gap: 1500 if wide else 800, rounded_sums: 660 if wide else 740}
    return quotas


def every_exponent_gap(draw: Draw, operation: Operation) -> Operands:
    floats = Floats(draw, operation)
    gap = draw.sweep(-2, floats.highest - floats.tiniest)
    exponent = draw.between(floats.tiniest, floats.highest - np.maximum(gap, 0))
    x = floats.build(draw.mix(floats.noise(), floats.significand()), exponent + gap)
    high = floats.noise() | 15 << floats.precision - 5  # the residues are largest there
    y = floats.build(draw.mix(floats.noise(), floats.significand(), high, high), exponent)
    return floats.any_sign(x), floats.any_sign(y)


def near_integer_quotients(draw: Draw, operation: Operation) -> Operands:
    """x is n*y or (n + 1/2)*y, or a step from it, for n of every length."""
    floats = Floats(draw, operation)
    p = floats.precision
    length = draw.sweep(1, p + 2)
    kept = np.minimum(length, p)
    count = floats.scaled(1 << kept - 1 | draw.bits(kept - 1), length - kept - draw.chance(3))
    # A divisor that is short enough makes the multiple exact.
    short = floats.noise() & ~ones(np.minimum(length, p - 1))
    exponent = np.minimum(floats.exponent(), floats.highest - length)
    y = floats.build(draw.mix(short, floats.significand(), floats.noise()), exponent)
    x = floats.run("fma", count, y, 0, rounding="rtz")
    return floats.any_sign(floats.nudged(x, draw.pick([0, 0, 0, 1, 1, -1]))), floats.any_sign(y)


def exact_halves(draw: Draw, operation: Operation) -> Operands:
    """x is an odd number of halves of y, both short or long, down among the subnormals too."""
    floats = Floats(draw, operation)
    p = floats.precision
    length = draw.mix(1, 2, draw.between(1, p - 2))
    odd = draw.bits(length) | 1
    halves = draw.bits(draw.mix(1, 2, draw.between(1, p - length))) | 1
    exponent = draw.mix(
        draw.between(floats.tiniest, floats.lowest + 2),
        draw.between(floats.tiniest, floats.highest - p),
    )
    x, y = floats.scaled(odd * halves, exponent), floats.scaled(odd, exponent + 1)
    return floats.any_sign(x), floats.any_sign(y)


def rounded_sums(draw: Draw, operation: Operation) -> Operands:
    """A small x of the other sign, so that x + y is rounded: at, beside and far from a tie."""
    floats = Floats(draw, operation)
    fmt, p = floats.format, floats.precision
    gap = draw.mix(p, p, p + 1, draw.between(1, p), draw.between(p, 2 * fmt.bits + 2))
    exponent = draw.between(np.minimum(floats.lowest + gap, floats.highest), floats.highest)
    y = draw.mix(floats.noise(), floats.noise(), fmt.min_normal, floats.significand())
    # x ends in half of the sum's ULP, give or take one bit anywhere below that.
    half = 1 << np.minimum(gap, p) - 1
    x = (floats.noise() & -half | half) + draw.signed(
        1 << draw.between(0, np.minimum(gap, p) - 1) >> 1
    )
    x = floats.nudged(floats.build(fmt.min_normal, exponent - gap), x - fmt.min_normal)
    negative = draw.chance()
    return floats.negated_if(negative, x), floats.negated_if(~negative, floats.build(y, exponent))


def extreme_residues(draw: Draw, operation: Operation) -> Operands:
    """Significands at the ends of their range, where an estimate of the quotient is worst."""
    floats = Floats(draw, operation)
    fmt = floats.format

    def extreme() -> Array:
        offset = draw.bits(draw.between(0, fmt.fraction_bits))
        return np.where(draw.chance(), fmt.min_normal + offset, 2 * fmt.min_normal - 1 - offset)

    span = floats.highest - floats.lowest
    gap = draw.mix(draw.between(0, span), draw.between(0, min(span, fmt.bits + 2)))
    exponent = draw.between(floats.lowest, floats.highest - gap)
    x = floats.build(draw.mix(extreme(), floats.noise()), exponent + gap)
    return floats.any_sign(x), floats.any_sign(floats.build(extreme(), exponent))


def neighbours(draw: Draw, operation: Operation) -> Operands:
    """x is near y/2, y or 2y, so that the result is tiny or all of x."""
    floats = Floats(draw, operation)
    largest = draw.chance(12)
    significand = np.where(largest, ones(floats.precision), floats.significand())
    exponent = np.where(largest, floats.highest, floats.exponent())
    steps = draw.signed(draw.bits(draw.mix(0, 1, draw.between(0, floats.precision))))
    x = floats.nudged(floats.build(significand, exponent + draw.pick([0, 0, 1, -1, -1])), steps)
    return floats.any_sign(x), floats.any_sign(floats.build(significand, exponent))


def subnormals(draw: Draw, operation: Operation) -> Operands:
    """Subnormal divisors, dividends and results, of every length."""
    floats = Floats(draw, operation)
    p = floats.precision
    exponent = draw.sweep(floats.tiniest, floats.lowest + p)
    above = draw.mix(
        draw.between(-3, 3), draw.between(0, 2 * p), draw.between(0, 2 * floats.highest)
    )
    x = floats.build(floats.significand(), np.minimum(exponent + above, floats.highest))
    tiny = draw.mix(floats.significand() >> draw.between(1, p), floats.format.min_normal - 1)
    x = np.where(draw.chance(8), tiny, x)
    return floats.any_sign(x), floats.any_sign(floats.build(floats.significand(), exponent))


def largest_dividends(draw: Draw, operation: Operation) -> Operands:
    """Where scaling the divisor up, or multiplying it back, overflows in libclc."""
    floats = Floats(draw, operation)
    fmt, p = floats.format, floats.precision
    # A multiple of the divisor lies just above the largest number: by half its ULP, or a few.
    halfway = [d for d in range(1, 1 << 10, 2) if ((2 << p) - 1) % d == 0]
    times = draw.bits(draw.between(1, p - 1)) | 1
    above = (draw.between(1, 3) + (4 << p) - 4) // times + 1
    rounded_up = floats.widen((above - 1 >> np.maximum(bit_length(above) - p, 0)) + 1 >> 1)
    significand = draw.mix(
        floats.widen(draw.pick(halfway)), rounded_up, floats.noise(), floats.significand()
    )

    gap = draw.mix(draw.between(0, p - 1), draw.between(p - 4, p), draw.between(0, 3))
    rounds = (floats.highest - floats.tiniest) // p
    stages = draw.mix(draw.between(0, rounds), rounds, rounds - 1, 0)
    y = floats.build(significand, np.maximum(floats.highest - gap - p * stages, floats.tiniest))
    top = floats.build(floats.significand(), floats.highest - draw.chance(3))
    x = np.where(draw.chance(5), draw.mix(top, fmt.max_finite - 1), fmt.max_finite)
    return floats.any_sign(x), floats.any_sign(y)
