"""Finds where the real value of an IEEE 754 operation lies, beside its rounded result.

An offset is |real value| - |result|, in units of 2^-24 of the gap between the two floats around the
real value. It is right to 2^-12 of that gap. The two numbers differ by less than the gap, so their
leading bits cancel, and arithmetic that wraps round gives the difference.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from softfloat.graph import Bit, Word, select
from softfloat.kernels.floats import Fields
from softfloat.spec.formats import Float
from softfloat.spec.profiles import Flag

OFFSET_BITS = 24
_QUOTIENT_BITS = 15  # as many as one division of 32-bit words gives


class _Term(NamedTuple):
    """A term is the number `significand * 2**exponent`, with a sign bit."""

    sign: Word
    significand: Word
    exponent: Word

    @classmethod
    def of(cls, x: Fields) -> _Term:
        """Returns a finite float as a term whose exponent is that of its last place."""
        fmt = x.format
        significand, field = x.unnormalized(x.pattern.bits - fmt.precision)
        return cls(x.sign, significand, field - (fmt.bias + fmt.fraction_bits))

    def normalized(self) -> _Term:
        """Returns the same number with just two zeros above its leading one."""
        shift = self.significand.leading_zeros() - 2
        return _Term(self.sign, self.significand << shift, self.exponent - shift)

    def times(self, other: _Term) -> _Term:
        """Returns the exact product, in a word that is twice as wide."""
        first, second = (x.significand.resized(2 * x.sign.bits) for x in (self, other))
        return _Term(self.sign ^ other.sign, first * second, self.exponent + other.exponent)

    def in_units(self, exponent: Word) -> Word:
        """Returns the low bits of the magnitude in units of 2**exponent, with a sticky bit."""
        bits, shift = self.significand.bits, self.exponent - exponent
        larger = select(shift < bits, self.significand << shift, 0)
        smaller = self.significand.shift_right_jam((-shift).at_most(bits - 1))
        return select(shift < 0, smaller, larger).resized(exponent.bits)


def _of_sum(result: _Term, *terms: _Term) -> Word:
    """Returns how far the sum of the terms lies beyond the result."""
    total = -(result.significand << OFFSET_BITS)
    for term in terms:
        size = term.in_units(result.exponent - OFFSET_BITS)
        total += select(term.sign == result.sign, size, -size)
    return total.resized(32)


def _of_difference(result: _Term, x: _Term, y: _Term) -> Word:
    """Returns how far x - y lies beyond the result."""
    return _of_sum(result, x, y._replace(sign=select(y.sign == result.sign, ~y.sign, result.sign)))


def _of_quotient(result: _Term, x: _Term, y: _Term) -> Word:
    """Returns how far x / y lies beyond the result, which is the remainder over y."""
    y = y.normalized()
    remainder = x.in_units(result.exponent + y.exponent) - result.significand * y.significand
    return _ratio(remainder, y.significand)


def _of_root(result: _Term, x: _Term) -> Word:
    """Returns how far the root of x lies beyond the result r. That is (x - r^2) / (r + root)."""
    twice = result._replace(exponent=result.exponent + 1).normalized()
    square = result.significand * (twice.significand >> 1)
    remainder = x.in_units(result.exponent + twice.exponent) - square
    # The first estimate takes the root to be r, and the second corrects the divisor by the first.
    first = _ratio(remainder, twice.significand).resized(square.bits, signed=True)
    down = (twice.exponent - result.exponent + OFFSET_BITS).at_least(0)
    return _ratio(remainder, twice.significand + first.shift_right_signed(down))


def _ratio(remainder: Word, divisor: Word) -> Word:
    """Returns the offset that is a signed remainder over a normalized divisor."""
    sign, spare = remainder.sign_mask(), remainder.bits - 32
    size, divisor = ((x >> spare).resized(32) for x in (remainder.negated_if(sign), divisor))
    quotient = size // ((divisor >> _QUOTIENT_BITS) | 1)
    # The low bit keeps a tiny offset on its side of the result.
    return ((quotient << (OFFSET_BITS - _QUOTIENT_BITS)) | 1).negated_if(sign.resized(32))


# Each takes the result and then the operands, and counts in the result's own last place.
OFFSETS: dict[str, Callable[..., Word]] = {
    "add": _of_sum,
    "sub": _of_difference,
    "mul": lambda result, x, y: _of_sum(result, x.times(y)),
    "fma": lambda result, x, y, z: _of_sum(result, x.times(y), z),
    "div": _of_quotient,
    "sqrt": _of_root,
}


def starts_a_binade(x: Fields) -> Bit:
    """Tells whether the gap below a float's magnitude is half of the gap above it."""
    return (x.fraction == 0) & (x.field > 1)


def offset(name: str, fmt: Float, result: Word, flags: Word, *operands: Word) -> Word:
    """Returns the offset of a correctly rounded result, or 0 if that is exact or has overflowed."""
    rounded, *given = (Fields(fmt, x.resized(max(32, fmt.bits))) for x in (result, *operands))
    found = OFFSETS[name](*map(_Term.of, (rounded, *given)))
    found = select(found == 0, 1, found)  # two sticky bits may cancel
    has_half_the_gap = (found < 0) & starts_a_binade(rounded)
    is_between_floats = (flags & (Flag.INEXACT | Flag.OVERFLOW)) == Flag.INEXACT
    return select(is_between_floats, select(has_half_the_gap, found << 1, found), 0)
