"""Defines the coverage models of the saturating operations on integers."""

from __future__ import annotations

import numpy as np

from softfloat.spec.formats import Array, Integer
from softfloat.vectors.coverage.features import Feature, Features, big, bit_length, each, first_of
from softfloat.vectors.coverage.tasks import CoverageModel
from softfloat.vectors.stream_spec import StreamSpec


def bound_features(fmt: Integer, values: Array, name: str = "result") -> Features:
    """Returns the features that say where exact values lie against the type's bounds."""
    steps = {
        f"{label}{step:+}" if step else label: values == bound + step
        for label, bound in (("MIN", fmt.min), ("MAX", fmt.max), ("0", 0))
        for step in (-1, 0, 1)
    }
    places = {
        "wraps twice below": values < fmt.min - 2**fmt.bits,
        "below": values < fmt.min,
        "wraps twice above": values > fmt.max + 2**fmt.bits,
        "above": values > fmt.max,
    }
    excess = np.maximum(values - fmt.max, fmt.min - values)
    return {
        name: first_of(steps | places, "inside"),
        f"{name} bound": first_of({"MIN": values < fmt.min + fmt.sign_bit}, "MAX", fine=True),
        f"{name} excess": each(
            bit_length(excess) * np.where(excess < 0, -1, 1), -fmt.bits, 2 * fmt.bits
        ),
    }


def _values(spec: StreamSpec, *operands: Array) -> tuple[Integer, list[Array]]:
    assert isinstance(spec.operand, Integer)
    return spec.operand, [big(x.view(spec.operand.storage)) for x in operands]


def _sums(spec: StreamSpec, *operands: Array) -> Features:
    fmt, (a, b) = _values(spec, *operands)
    total = a - b if spec.subtracts else a + b
    carries, longest = ((a ^ b ^ total) >> 1) & fmt.mask, np.zeros(len(a), np.int64)
    carries = carries.astype(np.uint64)
    while carries.any():
        longest += carries > 0
        carries &= carries >> 1
    return bound_features(fmt, total) | {"longest carry": each(longest, 0, fmt.bits)}


def _partial_products(fmt: Integer, x: Array, y: Array) -> Feature:
    """Returns a feature: the first step of a multiplication by halves to reach the high word."""
    half = 1 << (fmt.bits // 2)
    (x1, x0), (y1, y0) = ((n // half, n % half) for n in (x, y))
    steps = {
        "both high halves": x1 * y1 > 0,
        "a cross product": np.maximum(x1 * y0, x0 * y1) >= half,
        "the last carry alone": x * y > fmt.mask,
    }
    return first_of(steps, "none", fine=True)


def _products(spec: StreamSpec, *operands: Array) -> Features:
    fmt, (a, b, c) = _values(spec, *operands)
    product = a * b
    low_carry = (product & fmt.mask) + (c & fmt.mask) > fmt.mask
    half = 1 << (fmt.bits // 2)
    cross_carry = (product & fmt.mask) < (a % half) * (b % half)
    trivial = {"a factor is -1, 0 or 1": (abs(a) <= 1) | (abs(b) <= 1)}
    return {
        **bound_features(fmt, product + c),
        **bound_features(fmt, product, "product"),
        "overflow by": _partial_products(fmt, abs(a), abs(b)),
        "cross carry": first_of({"yes": cross_carry}, "no", fine=True),
        "factors": first_of(trivial, "larger", fine=True),
        "low word": first_of({"carries": low_carry}, "does not carry"),
    }


SUMS = CoverageModel(
    _sums,
    first=(
        "a x b x result",
        "result bound x result excess",
        "longest carry x a high bit x b high bit",
        "{each} length x result",
    ),
)
PRODUCTS = CoverageModel(
    _products,
    first=(
        "a x b x c",
        "overflow by x a high bit x b high bit x c high bit x low word",
        "cross carry x a high bit x b high bit x result",
        "product x result x factors x low word",
        "result x a high bit x b high bit x c high bit",
        "result bound x result excess",
        "product bound x product excess x low word",
        "{each} length",
    ),
    later=("a length x b length", "product x c x result"),
)
