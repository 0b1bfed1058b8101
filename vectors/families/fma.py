"""Hard cases for a*b + c."""

from __future__ import annotations

import numpy as np

from softfloat.formats import Array
from softfloat.operations import Operation
from softfloat.vectors.draw import Draw, Ints, ones
from softfloat.vectors.families import Quotas
from softfloat.vectors.families.factoring import near_short_products
from softfloat.vectors.families.floats import Floats, everyday, special_and_ordinary, special_values

Operands = tuple[Array, Array, Array]


def families(operation: Operation) -> Quotas:
    return {
        special_values: 729,
        signed_zeros_and_infinities: 216,
        special_and_ordinary: 200,
        exact_ties: 100,
        ties_broken_by_the_addend: 320,
        ties_made_by_the_addend: 200,
        near_ties_by_factoring: 500,
        far_near_ties: 120,
        cancellation: 330,
        alignment: 330,
        range_edges: 330,
        subnormal_double_rounding: 120,
        subnormal_results: 160,
        subnormal_operands: 160,
        everyday: 64,
    }


def signed_zeros_and_infinities(draw: Draw, operation: Operation) -> list[Array]:
    fmt = Floats(draw, operation).format
    values = [sign | size for size in (0, fmt.one, fmt.infinity) for sign in (0, fmt.sign_bit)]
    return [draw.each(values) for _ in range(3)]


def exact_ties(draw: Draw, operation: Operation) -> Operands:
    """A product one bit too long, plus zero or a whole number of its ULPs."""
    floats = Floats(draw, operation)
    a, b, exponent = _tied_product(floats)
    whole = floats.scaled(draw.bits(draw.between(0, floats.precision - 2)), exponent - floats.precision + 1)
    return _signed(floats, a, b, draw.mix(0, whole))


def ties_broken_by_the_addend(draw: Draw, operation: Operation) -> Operands:
    """The same product, with c as a sticky bit at every distance."""
    floats = Floats(draw, operation)
    a, b, exponent = _tied_product(floats)
    distance = draw.sweep(1, 3 * floats.precision)
    c = floats.build(draw.mix(floats.format.min_normal, floats.significand()), exponent - floats.precision - distance)
    return _signed(floats, a, b, np.maximum(c, 1))


def ties_made_by_the_addend(draw: Draw, operation: Operation) -> Operands:
    """c cancels the tail of a full product, leaving a tie or an exact sum, give or take a bit."""
    floats = Floats(draw, operation)
    p = floats.precision
    first, second, exponent = floats.noise(), floats.noise(), floats.exponent()
    dropped = p - 1 + _carries(floats, first, second)
    target = draw.mix(1 << dropped - 1, 1 << dropped - 1, 0) + draw.signed(1 << draw.sweep(0, p - 2) >> 1)
    addend = target - (first * second & ones(dropped))
    c = floats.scaled(np.abs(addend) & ones(p), exponent - 2 * (p - 1))
    return _signed(floats, *_factors(floats, first, second, exponent), c, addend < 0)


def near_ties_by_factoring(draw: Draw, operation: Operation) -> Operands:
    """c leads, and the product misses an odd number of its half ULPs by every distance."""
    floats = Floats(draw, operation)
    rows = near_short_products(floats.precision)
    return _near_tie(floats, rows[draw.sweep(0, len(rows) - 1)], None)


def far_near_ties(draw: Draw, operation: Operation) -> Operands:
    """The nearest of those that fall just short of a midpoint, which libclc misrounds."""
    floats = Floats(draw, operation)
    rows = near_short_products(floats.precision)
    rows = rows[(rows[:, 3] > 0) & (rows[:, 3] < 1 << floats.precision // 2 + 3)]
    return _near_tie(floats, rows[draw.sweep(0, len(rows) - 1)], ~draw.chance(6))


def cancellation(draw: Draw, operation: Operation) -> Operands:
    """c takes away the product's leading bits, to every depth."""
    floats = Floats(draw, operation)
    p = floats.precision
    left = draw.sweep(0, 2 * p)  # bits of the sum
    first = floats.noise() | 1
    # Choosing the product's low half lets the cancellation reach into it.
    tail = draw.signed(draw.bits(np.minimum(left, p - 1)) | 1 << np.minimum(left, p - 1) >> 1)
    second = floats.format.min_normal | tail * _inverse(first) & ones(p - 1)
    short = floats.widen(draw.bits(p // 2) | 1), floats.widen(draw.bits(p // 2) | 1)
    exact = draw.chance(8)
    first, second = np.where(exact, short[0], first), np.where(exact, short[1], second)
    exponent = draw.mix(floats.exponent(), floats.lowest + 2 * p - left + draw.between(-3, 1))
    a, b = _factors(floats, first, second, np.minimum(exponent, floats.highest))
    product = np.minimum(floats.run("fma", a, b, 0), floats.format.max_finite)
    c = floats.nudged(product, draw.signed(draw.bits(np.maximum(left - p, 0))))
    return _signed(floats, a, b, c, ~draw.chance(16))


def alignment(draw: Draw, operation: Operation) -> Operands:
    """Runs of ones and zeros, with c at every distance above and below the product."""
    floats = Floats(draw, operation)
    reach = 2 * max(floats.format.bits, 32) + 2
    gap, exponent = draw.sweep(-reach, reach), floats.exponent()
    a, b = _factors(floats, floats.significand(), floats.significand(), exponent - np.maximum(gap, 0))
    return _signed(floats, a, b, floats.build(floats.significand(), exponent + np.minimum(gap, 0)))


def range_edges(draw: Draw, operation: Operation) -> Operands:
    """Sums at the overflow, underflow and subnormal edges, some only reached by rounding."""
    floats = Floats(draw, operation)
    fmt, p = floats.format, floats.precision
    rows = near_short_products(p)
    first, second, t, _ = rows[draw.between(0, len(rows) - 1)].T
    top = draw.sweep(0, 2) == 0
    ulp = np.where(top, floats.highest - p + 1, floats.tiniest)
    edge = np.where(top, fmt.max_finite, draw.pick([fmt.min_normal] * 4 + [1, 2]))
    # Either c is at the edge and the product is near a fraction of its ULP, or the reverse.
    reverse = draw.chance(3)
    unit = np.where(reverse, ulp + p - 1 + top, ulp + draw.between(-2, 0))
    small = draw.mix(0, floats.build(floats.significand(), ulp + draw.between(-2, 1)), edge)
    c = np.where(reverse, small, floats.nudged(edge, draw.pick([0, 0, 0, -1, 1])))
    return _signed(floats, *_factors(floats, first, second, unit - t + 2 * (p - 1)), c)


def subnormal_double_rounding(draw: Draw, operation: Operation) -> Operands:
    """Near-ties at the spacing of subnormals, which a first rounding turns into ties."""
    floats = Floats(draw, operation)
    rows = near_short_products(floats.precision)
    rows = rows[np.abs(rows[:, 3]) < 1 << floats.precision]
    first, second, t, _ = rows[draw.between(0, len(rows) - 1)].T
    a, b = _factors(floats, first, second, floats.tiniest - 1 - t + 2 * (floats.precision - 1))
    return _signed(floats, a, b, floats.significand() >> draw.between(1, 4))


def subnormal_results(draw: Draw, operation: Operation) -> Operands:
    """Products of every size from the normal range down to nothing."""
    floats = Floats(draw, operation)
    exponent = draw.sweep(floats.tiniest - 4, floats.lowest + 1)
    far = draw.between(2 * floats.tiniest, floats.tiniest)
    exponent = np.where(draw.chance(8), far, exponent)
    a, b = _factors(floats, floats.significand(), floats.significand(), exponent)
    return _signed(floats, a, b, draw.mix(0, 0, 1, floats.significand() >> draw.between(0, floats.precision)))


def subnormal_operands(draw: Draw, operation: Operation) -> Operands:
    """A factor with every number of leading zeros, and a c that is near the product."""
    floats = Floats(draw, operation)
    zeros = draw.sweep(0, floats.precision - 1)
    exponent = draw.between(0, floats.highest)
    small, large = floats.significand() >> zeros, floats.build(floats.significand(), exponent)
    near = floats.lowest - zeros + exponent + draw.between(-floats.precision, 3)
    swap = draw.chance()
    a, b = np.where(swap, large, small), np.where(swap, small, large)
    return _signed(floats, a, b, floats.build(floats.significand(), near))


def _near_tie(floats: Floats, rows: Array, opposed: Array | None) -> Operands:
    draw, p = floats.draw, floats.precision
    first, second, t, _ = rows.T
    exponent = floats.exponent()
    # From a power of two, a difference falls into the binade below, where the ULP is half.
    power = draw.chance(5)
    c = floats.build(np.where(power, floats.format.min_normal, floats.significand()), exponent)
    half_ulp = exponent - p - (power & ~draw.chance(4)) + draw.chance(10)
    return _signed(floats, *_factors(floats, first, second, half_ulp - t + 2 * (p - 1)), c, opposed)


def _tied_product(floats: Floats) -> tuple[Array, Array, Array]:
    """Factors whose product is odd and one bit longer than a significand, and its exponent."""
    draw, p = floats.draw, floats.precision
    length = draw.between(2, p)
    first = 1 << length - 1 | draw.bits(length - 1) | 1
    least, most = (1 << p) // first + 1, ((2 << p) - 1) // first
    second = least + draw.bits(62) % np.maximum(most - least, 1) | 1
    first, second = floats.widen(first), floats.widen(second)
    exponent = floats.exponent()
    return *_factors(floats, first, second, exponent - _carries(floats, first, second)), exponent


def _carries(floats: Floats, first: Array, second: Array) -> Array:
    """1 where the product of two significands reaches the next binade."""
    fmt = floats.format
    product = floats.run("fma", floats.build(first, 0), floats.build(second, 0), 0, rounding="rtz")
    return (product >> fmt.fraction_bits) - fmt.bias


def _factors(floats: Floats, first: Ints, second: Ints, exponent: Array) -> tuple[Array, Array]:
    """Floats with these significands, whose exponents add up to `exponent`."""
    least = np.maximum(floats.lowest, exponent - floats.highest)
    most = np.minimum(floats.highest, exponent - floats.lowest)
    share = np.where(least <= most, floats.draw.between(least, most), exponent >> 1)
    a, b = floats.build(first, share), floats.build(second, exponent - share)
    swap = floats.draw.chance()
    return np.where(swap, b, a), np.where(swap, a, b)


def _signed(floats: Floats, a: Array, b: Array, c: Array, opposed: Array | None = None) -> Operands:
    first, second = floats.draw.chance(), floats.draw.chance()
    opposed = floats.draw.chance() if opposed is None else opposed
    return floats.negated_if(first, a), floats.negated_if(second, b), floats.negated_if(first ^ second ^ opposed, c)


def _inverse(odd: Array) -> Array:
    """Modulo 2**64, by Newton's method."""
    inverse = 3 * odd ^ 2
    for _ in range(4):
        inverse *= 2 - odd * inverse
    return inverse
