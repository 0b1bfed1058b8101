"""What the floating-point families share. An exponent is that of a number's leading bit."""

from __future__ import annotations

import numpy as np

from softfloat.formats import Array, Float
from softfloat.model import Model
from softfloat.operations import Operation
from softfloat.vectors.draw import Draw, Ints, bit_length


class Floats:
    """Draws magnitudes and signs of one format."""

    def __init__(self, draw: Draw, operation: Operation) -> None:
        assert isinstance(operation.operand, Float)
        self.draw = draw
        self.format = operation.operand
        self.precision = self.format.precision
        self.highest = self.format.bias
        self.lowest = 1 - self.format.bias  # of a normal number
        self.tiniest = self.lowest - self.format.fraction_bits

    def significand(self) -> Array:
        return self.format.min_normal | self.draw.pattern(self.format.fraction_bits)

    def noise(self) -> Array:
        """A significand of random bits."""
        return self.format.min_normal | self.draw.bits(self.format.fraction_bits)

    def exponent(self) -> Array:
        """Anywhere in the normal range, and often near an end of it."""
        draw, low, high = self.draw, self.lowest, self.highest
        anywhere = draw.between(low, high)
        return draw.mix(anywhere, anywhere, low + draw.between(0, 2), high - draw.between(0, 2))

    def build(self, significand: Ints, exponent: Ints) -> Array:
        """Cuts what a subnormal cannot hold, and stops at the largest finite number."""
        fmt = self.format
        field = np.clip(exponent, self.lowest, self.highest) + fmt.bias
        kept = significand >> np.clip(self.lowest - exponent, 0, 63)
        return np.where(
            exponent > self.highest, fmt.max_finite, (field - 1 << fmt.fraction_bits) + kept
        )

    def widen(self, integer: Array) -> Array:
        """The significand of a positive integer that fits one."""
        return np.asarray(integer << self.precision - bit_length(integer))

    def scaled(self, integer: Array, exponent: Ints) -> Array:
        """integer * 2**exponent, for an integer that fits a significand."""
        size = self.build(self.widen(integer), exponent + bit_length(integer) - 1)
        return np.where(integer == 0, 0, size)

    def nudged(self, size: Array, steps: Ints) -> Array:
        return np.clip(size + steps, 0, self.format.max_finite)

    def negated_if(self, condition: Array, pattern: Array) -> Array:
        return np.asarray(pattern ^ condition.astype(np.int64) << self.format.bits - 1)

    def any_sign(self, size: Array) -> Array:
        return self.negated_if(self.draw.chance(), size)

    def run(self, operation: str, *operands: Ints, rounding: str | None = None) -> Array:
        """An exact operation of this format, on these bit patterns."""
        patterns = (np.asarray(x).astype(self.format.bits_dtype) for x in operands)
        return Model.of(f"{operation}.{self.format}", rounding=rounding)(*patterns).astype(np.int64)

    def specials(self) -> list[int]:
        fmt = self.format
        finite = [0, 1, fmt.min_normal, fmt.one, fmt.max_finite]
        return [*finite, fmt.infinity, fmt.quiet_nan, fmt.infinity + 1]


def special_values(draw: Draw, operation: Operation) -> list[Array]:
    """Zeros, the ends of the ranges, infinities and NaNs, crossed."""
    floats = Floats(draw, operation)
    return [floats.any_sign(draw.each(floats.specials())) for _ in range(operation.arity)]


def special_and_ordinary(draw: Draw, operation: Operation) -> list[Array]:
    """Special values, NaNs with payloads and subnormals, beside ordinary numbers."""
    floats = Floats(draw, operation)
    fmt = floats.format

    def operand() -> Array:
        fraction = draw.pattern(fmt.fraction_bits)
        ordinary = floats.build(floats.significand(), floats.exponent())
        special = draw.pick(
            [
                *floats.specials(),
                fmt.min_normal - 1,
                fmt.infinity,
                fmt.quiet_nan - 1,
                fmt.sign_bit - 1,
            ]
        )
        return floats.any_sign(
            draw.mix(special, special, ordinary, ordinary, fraction, fmt.infinity | fraction)
        )

    return [operand() for _ in range(operation.arity)]


def everyday(draw: Draw, operation: Operation) -> list[Array]:
    """Magnitudes between 2^-10 and 2^10."""
    floats = Floats(draw, operation)
    sizes = (floats.build(floats.noise(), draw.between(-10, 9)) for _ in range(operation.arity))
    return [floats.any_sign(size) for size in sizes]
