"""Compares arrays of bit patterns, and measures the distances between them in ULPs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np

from softfloat.model.models import Model
from softfloat.model.operations import Operation
from softfloat.reference.floats import TWO, exponent, value
from softfloat.spec.formats import F64, Array, Float, Format


def same(fmt: Format, x: Any, y: Any) -> Array:
    """Marks the pairs that have equal bits, or are two NaNs."""
    equal: Array = x == y
    if isinstance(fmt, Float) and np.any(nans := fmt.is_nan(x)):
        equal = equal | (nans & fmt.is_nan(y))
    return equal


def same_number(fmt: Format, x: Any, y: Any) -> Array:
    """Marks the pairs that have equal bits, or are two NaNs or two zeros."""
    return same(fmt, x, y) | fmt.is_zero(x | y) if isinstance(fmt, Float) else same(fmt, x, y)


def is_subnormal(fmt: Format, x: Array) -> Array:
    if not isinstance(fmt, Float):
        return np.zeros(len(x), bool)
    subnormal: Array = fmt.magnitude(x) - 1 < fmt.min_normal - 1  # zero wraps round
    return subnormal


def flushed(fmt: Format, x: Array) -> Array:
    """Returns the numbers with each subnormal made a zero of its sign."""
    if not isinstance(fmt, Float):
        return x
    size = fmt.magnitude(x)
    zeroed: Array = x ^ (size * (size < fmt.min_normal))
    return zeroed


@cache
def model_of(operation: str | Operation, rounding: str | None = None, ftz: bool = False) -> Model:
    """Returns an exact model to compute with. Unlike NumPy, it ignores the host's float state."""
    return Model.of(operation, ftz=ftz, rounding=rounding)


def converted(to: Format, source: Format, x: Array) -> Array:
    """Returns the numbers converted from the format `source` to the format `to`."""
    return x if to is source else model_of(f"convert.{to}.{source}")(x)


def values(fmt: Format, x: Array) -> Array:
    """Returns the numbers as binary64, which holds every float exactly."""
    return converted(F64, fmt, x).view(np.float64)


def as_floats(operation: Operation, operands: Sequence[int]) -> list[float]:
    """Returns the values of one case's operands, with their infinities, NaNs and signs of zero."""
    pairs = zip(operation.signature.input_formats, operands, strict=True)
    return [float(values(fmt, np.array([x], fmt.bits_dtype))[0]) for fmt, x in pairs]


def by_output(operation: Operation) -> list[Operation]:
    """Returns the operation whose formula gives each output that has a real value, in order."""
    if operation.function.name == "sincos":
        return [Operation.parse(f"{name}.{operation.operand}") for name in ("sin", "cos")]
    return [operation]


def is_tiny(model: Model, operands: Sequence[Array]) -> Array:
    """Marks the results that are below the normal range before they are rounded, zero included."""
    fmt = model.operation.result
    assert isinstance(fmt, Float)
    if "rtz" in model.operation.roundings:
        model = model_of(model.operation, "rtz")
    tiny: Array = fmt.magnitude(model(*operands)) < fmt.min_normal
    return tiny


def through(wider: Float, fmt: Float, algorithm: Callable[..., Array], *operands: Array) -> Array:
    """Returns the results of an algorithm for a wider format, rounded back to the operands' own."""
    return converted(fmt, wider, algorithm(*(converted(wider, fmt, x) for x in operands)))


def _position(fmt: Format, x: Array) -> Array:
    """Returns the place of each number in ascending order. Both zeros have the same place."""
    if not isinstance(fmt, Float):
        return x ^ fmt.sign_bit if fmt.is_signed_integer else x
    sign = 1 - 2 * (x >> (fmt.bits - 1))  # unsigned, so -1 wraps round and the product wraps back
    position: Array = fmt.sign_bit + sign * fmt.magnitude(x)
    return position


def steps_between(fmt: Format, x: Array, y: Array) -> Array:
    """Returns how many representable values apart two numbers are, as exact integers.

    An infinity is one step past the greatest finite number. For a NaN the result means nothing.
    """
    first, second = _position(fmt, x), _position(fmt, y)
    return np.maximum(first, second) - np.minimum(first, second)


def is_within_steps(fmt: Float, expected: Any, got: Any, steps: int) -> Any:
    """Marks the results that are at most so many steps from the expected ones, each of one ULP.

    Both numbers must be finite and nonzero, with the same sign and in the same binade. A power of
    two belongs to the binade below it, whose ULP the real value may have. The expected number must
    have more than two significant bits, since the result of an edge case has no allowance.
    It takes arrays on the host, and traced words for a device.
    """
    is_same_binade = (((expected - 1) ^ (got - 1)) >> fmt.fraction_bits) == 0
    is_near = fmt.magnitude(got - expected + steps) <= 2 * steps
    is_finite = fmt.is_finite(got)  # an infinity shares the top binade here
    is_ordinary = ((expected & (fmt.min_normal // 2 - 1)) != 0) & fmt.is_finite(expected)
    return is_same_binade & is_near & is_finite & is_ordinary


def ulps(fmt: Format, expected: Array, got: Array) -> Array:
    """Returns each error in ULPs: zero between two NaNs, infinite between a NaN and a number."""
    errors = steps_between(fmt, expected, got).astype(float)
    if isinstance(fmt, Float):
        expects_nan, got_nan = fmt.is_nan(expected), fmt.is_nan(got)
        errors[expects_nan] = 0
        errors[expects_nan != got_nan] = np.inf
    return errors


def signed_ulps(fmt: Format, expected: int, got: int) -> int | None:
    """Returns how many ULPs `got` lies above `expected`, or None if either is a NaN."""
    if isinstance(fmt, Float) and (fmt.is_nan(expected) or fmt.is_nan(got)):
        return None
    start, end = _position(fmt, np.array([expected, got], fmt.bits_dtype)).tolist()
    return int(end - start)


def error_from(real: Fraction, fmt: Float, got: int) -> float:
    """Returns how many ULPs a finite result is from a real value, up to the greatest float."""
    error = abs(value(fmt, got) - real) / ulp_at(fmt, real)
    return float(min(error, value(F64, F64.max_finite)))


def ulp_at(fmt: Float, real: Fraction) -> Fraction:
    """Returns the ULP of a real value as the CTS counts it: a power of two has the ULP below it."""
    binade = exponent(real) if real else -fmt.bias
    binade -= abs(real) == TWO**binade
    return TWO ** (max(binade, 1 - fmt.bias) - fmt.fraction_bits)
