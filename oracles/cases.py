"""Hard cases in bulk."""

import numpy as np

from softfloat.spec.formats import Float
from softfloat.vectors.stream import Stream


def hard_cases(operation, count, seed=1):
    """At least that many, and no random fill."""
    return Stream(operation, seed).hard(count)


def edges(fmt):
    """The bounds of each class of number, with NaNs of both kinds and several payloads."""
    if not isinstance(fmt, Float):
        return np.array([0, 1, fmt.sign_bit - 1, fmt.sign_bit, fmt.mask], fmt.bits_dtype)
    sizes = {0, 1, fmt.min_normal, fmt.one, fmt.one + 1, fmt.max_finite, fmt.infinity}
    sizes |= {min(size, fmt.sign_bit - 1) for size in (fmt.least_nan, fmt.quiet_nan + 2)}
    signed = [size | sign for size in sorted(sizes) for sign in (0, fmt.sign_bit)]
    return np.array(signed, fmt.bits_dtype)


def crossed_edges(operation):
    return [axis.ravel() for axis in np.meshgrid(*map(edges, operation.signature.input_formats))]


def edges_and_hard_cases(operation, count):
    parts = crossed_edges(operation), hard_cases(operation, count)
    return [np.concatenate(column) for column in zip(*parts, strict=True)]


def everyday(operation, count):
    """Operands as bits: floats of either sign from 2^-10 to 2^10, or integers of any length.

    An integer beside a float, such as ldexp's exponent, is from -10 to 10.
    """
    fmt, random, shape = operation.operand, np.random.default_rng(0), (operation.arity, count)
    if isinstance(fmt, Float):
        low, high = max(fmt.power_of_two(-10), 1), min(fmt.power_of_two(10), fmt.max_finite)
        bits = random.integers(low, high, shape, fmt.bits_dtype)
        floats = tuple(bits | (random.integers(2, size=shape, dtype=bits.dtype) * fmt.sign_bit))
        if second := operation.function.second_operand:
            return floats[0], random.integers(-10, 11, count).astype(second.bits_dtype)
        return floats
    bits = random.integers(fmt.max, size=shape, dtype=fmt.bits_dtype, endpoint=True)
    bits >>= random.integers(fmt.max.bit_length(), size=shape, dtype=bits.dtype)
    return tuple(np.where(random.integers(1 + fmt.signed, size=shape), ~bits, bits))
