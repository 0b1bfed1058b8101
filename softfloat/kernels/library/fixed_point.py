"""Computes polynomials and inverse roots in fixed point, where nothing needs normalizing.

A fraction is an unsigned word whose point lies above its top bit.
"""

from __future__ import annotations

from fractions import Fraction

from softfloat.graph import Word
from softfloat.kernels.library.numbers import looked_up
from softfloat.kernels.library.stored import Polynomial
from softfloat.reference.floats import TWO, exponent

_WIDTHS = (32, 64, 128, 256)
# For each degree of root, a line `a - b * x` that is within a tenth of the inverse root, and how
# many of Newton's steps then fill 32 bits.
_FIRST_GUESSES = {
    1: (Fraction(48, 17), Fraction(32, 17), 3),
    2: (Fraction(11, 5), Fraction(4, 3), 4),
}


def top(word: Word, bits: int) -> Word:
    """Returns a word of that width whose top bits are those of this one."""
    if bits <= word.bits:
        return (word >> (word.bits - bits)).resized(bits)
    return word.resized(bits) << (bits - word.bits)


def trailing_zeros(word: Word) -> Word:
    return word.bits - 1 - (word & -word).leading_zeros()


def high_product(x: Word, y: Word) -> Word:
    """Returns the high word of an unsigned product. Past 64 bits, it may be a few units short."""
    if x.bits <= 64:
        return x.multiply_high(y)
    half = x.bits // 2
    (x1, x0), (y1, y0) = ((top(word, half), word.resized(half)) for word in (x, y))
    crossed = high_product(x1, y0).resized(x.bits) + high_product(x0, y1).resized(x.bits)
    return x1.resized(x.bits) * y1.resized(x.bits) + crossed


def signed_product(x: Word, fraction: Word) -> Word:
    """Returns a signed word times a fraction. Inverting the bits stands in for negating them."""
    sign = x.sign_mask()
    return high_product(x ^ sign, fraction) ^ sign


def inverse_root(fraction: Word, degree: int) -> Word:
    """Returns a quarter of fraction**(-1 / degree), as a fraction, by Newton's method.

    The fraction is at least 2**-degree. The result has 53 good bits of every 64.
    """
    intercept, slope, steps = _FIRST_GUESSES[degree]
    first = top(fraction, 32)
    root = round(intercept * 2**30) - (first >> 16) * round(slope * 2**14)
    for bits in [32] * steps + [width for width in _WIDTHS[1:] if width <= fraction.bits]:
        root = top(root, bits)
        near_one = high_product(top(fraction, bits), root)
        if degree == 2:
            near_one = high_product(near_one << 1, root)
        shortfall = (1 << (bits - 1 - degree)) - near_one
        root += signed_product(shortfall << 2, root)
    return root


def horner(
    polynomial: Polynomial, piece: Word | None, sign: Word, size: Word, reach: int
) -> tuple[Word, int]:
    """Returns a polynomial's value as a signed word, and the exponent of that word's unit.

    The variable is the fraction `size` times 2**reach, negated if `sign` is all ones. The high
    terms are small, so each step takes the narrowest word that holds it.
    """
    step = TWO**reach
    tails = [polynomial.tail(degree, step) for degree in range(len(polynomial.coefficients))]
    unit = max(exponent(polynomial.tolerance) - 3, exponent(tails[0]) + 2 - size.bits)
    total, product = size, size.constant(0).resized(32)
    for degree, entries in reversed(list(enumerate(polynomial.coefficients))):
        bits = next(width for width in _WIDTHS if tails[degree] < TWO ** (unit + width - 1))
        variable = top(size, bits)
        integers = [round(entry * step**degree / TWO**unit) for entry in entries]
        total = product.resized(bits, signed=True) + looked_up(variable, integers, piece)
        signs = {-(integer < 0) for integer in integers}
        is_known = len(signs) == 1 and polynomial.is_dominant(degree)
        negative = total.constant(signs.pop()) if is_known else total.sign_mask()
        flips = negative ^ sign.resized(bits, signed=True)
        product = high_product(total ^ negative, variable) ^ flips
    return total, unit
