"""Builds nodes from simpler ones, for the targets that lack them."""

from __future__ import annotations

from softfloat.graph.nodes import Op, entries
from softfloat.graph.reals import Real
from softfloat.graph.values import Word, select
from softfloat.spec.formats import FLOAT_OF_WIDTH


def low_half(x: Word) -> Word:
    return x & ((1 << (x.bits // 2)) - 1)


def multiply_high(x: Word, y: Word) -> Word:
    """Returns the high word of the unsigned product, from products of half words.

    The carry comes from the low word, which callers need anyway. That saves a multiplication, and
    LLVM 22 does not recognise this form and turn it back into a wider multiply.
    """
    half = x.bits // 2
    inner = (x >> half).multiply_halves(y)
    outer = x.multiply_halves(y >> half) + low_half(inner) + (~(x * y) >> half)
    highs = (x >> half).multiply_halves(y >> half)
    return highs + (inner >> half) + (outer >> half)


def shift_right_jam(x: Word, amount: Word) -> Word:
    kept = x >> amount
    return kept | ((kept << amount) != x).as_word()


def lookup_by_choices(index: Word, value: int) -> Word:
    """Computes a LOOKUP without memory, by halving the table for each bit of the index."""
    left, bit = [index.constant(entry) for entry in entries(value, index.bits)], 1
    while len(left) > 1:
        pairs = zip(left[::2], left[1::2], strict=True)
        left, bit = [select((index & bit) == 0, even, odd) for even, odd in pairs], 2 * bit
    return left[0]


def leading_zeros_by_search(x: Word) -> Word:
    count = (x == 0).as_word()
    for step in reversed(range((x.bits // 2).bit_length())):
        width = 1 << step
        shift = select((x >> (x.bits - width)) == 0, width, 0)
        x, count = x << shift, count + shift
    return count


def leading_zeros_by_float(x: Word) -> Word:
    """Counts leading zeros by turning each half of the word into a float, exactly.

    The exponent of the larger float gives the count.
    """
    if x.bits not in (32, 64):
        return leading_zeros_by_search(x)
    half = x.bits // 2
    high, low = Real.of_integer(x >> half, scale=half), Real.of_integer(low_half(x))
    largest = high.at_least(low.at_least(0.5))
    return largest.format.bias + x.bits - 1 - largest.field


def residual_by_halves(*patterns: Word) -> Word:
    """Computes an FRESIDUAL by Dekker's product, in which half significands multiply exactly."""
    x, y, addend = map(Real, patterns)

    def halves(number: Real) -> tuple[Real, Real]:
        scaled = number * (2.0 ** ((x.format.precision + 1) // 2) + 1)
        high = scaled - (scaled - number)
        return high, number - high

    (x1, x0), (y1, y0), product = halves(x), halves(y), x * y
    error = x1 * y1 - product + x1 * y0 + x0 * y1 + x0 * y0
    return (product + addend + error).pattern


def extend(pattern: Word, value: int) -> Word:
    """Widens the float in the low `value` bits of the word to the word's own float format."""
    narrow, wide = FLOAT_OF_WIDTH[value], FLOAT_OF_WIDTH[pattern.bits]
    magnitude = pattern & (narrow.sign_bit - 1)
    aligned = magnitude << (wide.precision - narrow.precision)
    normal = aligned + ((wide.bias - narrow.bias) << wide.fraction_bits)
    subnormal = Real.of_integer(magnitude, scale=1 - narrow.bias - narrow.fraction_bits).pattern
    size = select(magnitude < narrow.min_normal, subnormal, normal)
    size = select(magnitude >= narrow.infinity, aligned | wide.infinity, size)
    return ((pattern & narrow.sign_bit) << (wide.bits - narrow.bits)) | size


def to_integer_by_halves(pattern: Word) -> Word:
    """Computes an FTOI without a conversion instruction, half of the integer at a time."""
    number, half = Real(pattern).rounded("rtz"), pattern.bits // 2
    integral = number.constant(number.format.rounding_addend)
    high = number.times_plus(2.0**-half, integral)
    low = (high - integral).times_plus(-(1 << half), number) + integral
    return (high.pattern << half) + (low.pattern - integral.pattern)


def quotient_by_reciprocal(dividend: Word, divisor: Word) -> Word:
    """Computes an FQUOTIENT by refining a 14-bit reciprocal, aiming a few ULPs high."""
    y = Real(divisor)
    reciprocal = Real(divisor.apply(Op.FRECIPROCAL))
    high = 1 + 2.0 ** (2 - y.format.precision)
    for aim in [1.0, high] if y.format.precision > 28 else [high]:
        reciprocal = (-y).times_plus(reciprocal, aim).times_plus(reciprocal, reciprocal)
    return (Real(dividend) * reciprocal).pattern
