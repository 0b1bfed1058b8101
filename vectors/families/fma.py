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
        special_values: 512,
        signed_zeros_and_infinities: 216,
        special_and_ordinary: 180,
        exact_ties: 48,
        ties_broken_by_the_addend: 480,
        double_rounding: 120,
        ties_made_by_the_addend: 160,
        ties_crossed_by_the_addend: 360,
        near_ties_by_factoring: 480,
        far_near_ties: 64,
        carries_into_the_next_binade: 48,
        cancellation: 330,
        alignment: 262,
        range_edges: 280,
        subnormal_near_ties: 240,
        out_of_range_products: 140,
        subnormal_operands: 110,
        everyday: 40,
    }


def signed_zeros_and_infinities(draw: Draw, operation: Operation) -> list[Array]:
    fmt = Floats(draw, operation).format
    values = [sign | size for size in (0, fmt.one, fmt.infinity) for sign in (0, fmt.sign_bit)]
    return [draw.each(values) for _ in range(3)]


def exact_ties(draw: Draw, operation: Operation) -> Operands:
    """A product one bit too long, plus zero or a whole number of its ULPs."""
    floats = Floats(draw, operation)
    exponent = floats.exponent()
    a, b, _ = _short_product(floats, exponent, floats.precision + 1)
    whole = floats.scaled(
        draw.bits(draw.between(0, floats.precision - 2)), exponent - floats.precision + 1
    )
    return _signed(floats, a, b, draw.mix(0, whole))


def ties_broken_by_the_addend(draw: Draw, operation: Operation) -> Operands:
    """A tied or exact product, with c as a sticky bit at every distance."""
    floats = Floats(draw, operation)
    distance = draw.sweep(1, 2 * operation.operand.bits - floats.precision + 4)
    return _with_sticky(floats, distance, floats.precision + ~draw.chance(4))


def double_rounding(draw: Draw, operation: Operation) -> Operands:
    """A tie, broken just where a wider format (binary32, binary64 or x87's) runs out of bits."""
    floats = Floats(draw, operation)
    wider = min(bits for bits in (24, 53, 64) if bits > floats.precision)
    distance = wider - floats.precision + draw.pick([-1, 0, 0, 0, 1])
    return _with_sticky(floats, distance, floats.precision + 1)


def ties_made_by_the_addend(draw: Draw, operation: Operation) -> Operands:
    """c cancels the tail of a full product, leaving a tie or an exact sum, give or take a bit."""
    floats = Floats(draw, operation)
    p = floats.precision
    first, second, exponent = floats.noise(), floats.noise(), floats.exponent()
    dropped = p - 1 + _carries(floats, first, second)
    target = draw.mix(1 << dropped - 1, 1 << dropped - 1, 0) + draw.signed(
        1 << draw.sweep(0, p - 2) >> 1
    )
    addend = target - (first * second & ones(dropped))
    c = floats.scaled(np.abs(addend) & ones(p), exponent - 2 * (p - 1))
    return _signed(floats, *_factors(floats, first, second, exponent), c, addend < 0)


def ties_crossed_by_the_addend(draw: Draw, operation: Operation) -> Operands:
    """A full product misses a tie by a little, and c is about as little, so its bits all count."""
    floats = Floats(draw, operation)
    p = floats.precision
    length = draw.sweep(1, p - 2)
    miss = draw.signed(1 << length - 1 | draw.pattern(p) & ones(length - 1))
    first = floats.format.min_normal | draw.bits(p - 4) | 1  # so that the product seldom carries
    second = _with_tail(floats, first, miss + draw.pick([1, 1, 0]) * (1 << p - 2))
    exponent = _with_room(floats, 2 * p)
    back = floats.scaled(np.abs(miss), exponent - 2 * (p - 1))
    c = floats.nudged(back, draw.signed(1 << draw.between(0, p) >> 1))
    c = np.where(draw.chance(8), floats.format.min_normal, c)  # or far too little
    return _signed(
        floats, *_factors(floats, first, second, exponent), c, (miss > 0) ^ draw.chance(8)
    )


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


def carries_into_the_next_binade(draw: Draw, operation: Operation) -> Operands:
    """c is all ones, and the product takes the sum to a near-tie just past the power of two."""
    floats = Floats(draw, operation)
    p, exponent = floats.precision, floats.exponent()
    first, second, t, _ = _any_near_short_product(floats)
    a, b = _factors(floats, first, second, exponent + draw.between(1, 2) - t + p - 2)
    return _signed(floats, a, b, floats.build(ones(p), exponent), draw.chance(8))


def cancellation(draw: Draw, operation: Operation) -> Operands:
    """c takes away the product's leading bits, to every depth."""
    floats = Floats(draw, operation)
    p = floats.precision
    left = draw.sweep(0, 2 * p)  # bits of the sum
    first = floats.noise() | 1
    # Choosing the product's low half lets the cancellation reach into it.
    tail = draw.signed(draw.bits(np.minimum(left, p - 1)) | 1 << np.minimum(left, p - 1) >> 1)
    second = _with_tail(floats, first, tail)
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
    gap = draw.sweep(-min(reach, floats.highest - floats.tiniest), reach)
    exponent = _with_room(floats, np.abs(gap))
    plain, power = draw.chance(3), floats.format.min_normal
    first, second, third = (np.where(plain, power, floats.significand()) for _ in range(3))
    a, b = _factors(floats, first, second, exponent - np.maximum(gap, 0))
    return _signed(floats, a, b, floats.build(third, exponent + np.minimum(gap, 0)))


def range_edges(draw: Draw, operation: Operation) -> Operands:
    """Sums at the overflow, underflow and subnormal edges, some only reached by rounding."""
    floats = Floats(draw, operation)
    fmt, p = floats.format, floats.precision
    first, second, t, _ = _any_near_short_product(floats)
    top = draw.sweep(0, 2) == 0
    ulp = np.where(top, floats.highest - p + 1, floats.tiniest)
    edge = np.where(top, fmt.max_finite, draw.pick([fmt.min_normal] * 4 + [1, 2]))
    # Either c is at the edge and the product is near a fraction of its ULP, or the reverse.
    reverse = draw.chance(3)
    unit = np.where(reverse, ulp + p - 1 + top, ulp + draw.between(-2, 0))
    small = draw.mix(0, floats.build(floats.significand(), ulp + draw.between(-2, 1)), edge)
    c = np.where(reverse, small, floats.nudged(edge, draw.pick([0, 0, 0, -1, 1])))
    return _signed(floats, *_factors(floats, first, second, unit - t + 2 * (p - 1)), c)


def subnormal_near_ties(draw: Draw, operation: Operation) -> Operands:
    """Near-ties at the spacing of subnormals, which a first rounding turns into ties."""
    floats = Floats(draw, operation)
    rows = near_short_products(floats.precision)
    first, second, t, excess = rows[draw.sweep(0, len(rows) - 1)].T
    a, b = _factors(floats, first, second, floats.tiniest - 1 - t + 2 * (floats.precision - 1))
    c = floats.significand() >> draw.mix(1, 1, draw.between(1, floats.precision))
    return _signed(floats, a, b, _against_even(draw, c, excess))


def out_of_range_products(draw: Draw, operation: Operation) -> Operands:
    """Products of every subnormal size, and far beyond both ends of the range."""
    floats = Floats(draw, operation)
    near = draw.sweep(floats.tiniest - 4, floats.lowest + 1)
    far = draw.mix(
        draw.between(2 * floats.tiniest, floats.tiniest),
        draw.between(floats.highest, 2 * floats.highest),
    )
    beyond = draw.chance(3)
    short = _any_near_short_product(floats)  # far out, these carry when rounded
    first, second = (np.where(beyond, short[i], floats.significand()) for i in range(2))
    a, b = _factors(floats, first, second, np.where(beyond, far, near))
    return _signed(
        floats, a, b, draw.mix(0, 0, 1, floats.significand() >> draw.between(0, floats.precision))
    )


def subnormal_operands(draw: Draw, operation: Operation) -> Operands:
    """A factor with every number of leading zeros, and a c that is near the product."""
    floats = Floats(draw, operation)
    zeros = draw.sweep(0, floats.precision - 1)
    exponent = draw.between(0, floats.highest)
    small = np.where(draw.chance(6), floats.format.min_normal - 1, floats.significand() >> zeros)
    large = floats.build(floats.significand(), exponent)
    near = floats.lowest - zeros + exponent + draw.between(-floats.precision, 3)
    swap = draw.chance()
    a, b = np.where(swap, large, small), np.where(swap, small, large)
    return _signed(floats, a, b, floats.build(floats.significand(), near))


def _any_near_short_product(floats: Floats) -> Array:
    rows = near_short_products(floats.precision)
    chosen: Array = rows[floats.draw.between(0, len(rows) - 1)].T
    return chosen


def _near_tie(floats: Floats, rows: Array, opposed: Array | None) -> Operands:
    draw, p = floats.draw, floats.precision
    first, second, t, excess = rows.T
    exponent = floats.exponent()
    # From a power of two, a difference falls into the binade below, where the ULP is half.
    power = draw.chance(6)
    significand = np.where(
        power, floats.format.min_normal, _against_even(draw, floats.significand(), excess)
    )
    half_ulp = exponent - p - (power & ~draw.chance(4)) + draw.chance(8)
    a, b = _factors(floats, first, second, half_ulp - t + 2 * (p - 1))
    return _signed(floats, a, b, floats.build(significand, exponent), opposed)


def _against_even(draw: Draw, c: Array, excess: Array) -> Array:
    """Mostly sets c's last bit so that losing the excess, and rounding a tie to even, is wrong."""
    return c & ~1 | (excess < 0) ^ draw.chance(6)


def _with_sticky(floats: Floats, distance: Array, length: Ints) -> Operands:
    draw, p = floats.draw, floats.precision
    exponent = _with_room(floats, 2 * p + distance)
    a, b, product = _short_product(floats, exponent, length)
    power = floats.format.min_normal
    significand = draw.mix(
        power, power | 1 << draw.between(0, p - 1), floats.noise(), 2 * power - 1
    )
    c = np.maximum(floats.build(significand, exponent - p - distance), 1)
    # A tie goes to even, so c mostly pushes the other way.
    return _signed(floats, a, b, c, (product & 2 != 0) ^ draw.chance(8))


def _with_room(floats: Floats, below: Ints) -> Array:
    """An exponent, mostly with that many normal binades below it."""
    roomy = floats.draw.between(np.minimum(floats.lowest + below, floats.highest), floats.highest)
    return np.where(floats.draw.chance(8), floats.exponent(), roomy)


def _short_product(floats: Floats, exponent: Array, length: Ints) -> Operands:
    """Factors of an odd product of `length` bits, and that product as an integer."""
    draw = floats.draw
    part = draw.between(2, length - 1)
    x = 1 << part - 1 | draw.bits(part - 1) | 1
    least, most = (1 << length - 1) // x + 1, ((1 << length) - 1) // x
    y = least + draw.bits(62) % np.maximum(most - least, 1) | 1
    first, second = floats.widen(x), floats.widen(y)
    return *_factors(floats, first, second, exponent - _carries(floats, first, second)), x * y


def _with_tail(floats: Floats, odd: Array, tail: Array) -> Array:
    """A significand whose product with `odd` ends in the bits of `tail`."""
    inverse = 3 * odd ^ 2  # modulo 2**64, by Newton's method
    for _ in range(4):
        inverse *= 2 - odd * inverse
    return np.asarray(floats.format.min_normal | tail * inverse & ones(floats.format.fraction_bits))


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
    return (
        floats.negated_if(first, a),
        floats.negated_if(second, b),
        floats.negated_if(first ^ second ^ opposed, c),
    )
