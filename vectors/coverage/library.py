"""Defines the coverage model of the maths library. The real values come from the reference."""

from __future__ import annotations

import math
from fractions import Fraction

import numpy as np

from softfloat.reference.floats import exponent
from softfloat.reference.library import Real, real_at
from softfloat.reference.library_values import BITS
from softfloat.spec.formats import Array, Float
from softfloat.vectors.coverage.features import (
    Exact,
    Feature,
    Features,
    bands,
    bit_length,
    each,
    either,
    first_of,
)
from softfloat.vectors.coverage.rounding import Cut, rounded
from softfloat.vectors.coverage.tasks import CoverageModel
from softfloat.vectors.domains import STEP_BITS, domain
from softfloat.vectors.stream_spec import Range, StreamSpec

_SLICE_BITS = 5  # the first bits of a fraction, by which a table is indexed
_MOST_IDENTICAL = 64  # longer runs of identical bits count as this long


def _parts(number: Real) -> tuple[bool, int, int, bool]:
    """Returns a real value's fields in `Exact`, with a sticky bit below those that are certain."""
    if not number or (isinstance(number, float) and not math.isfinite(number)):
        return False, 0, 0, not number
    size = abs(Fraction(number))
    scale = exponent(size) - BITS
    digits, rest = divmod(size.numerator << max(-scale, 0), size.denominator << max(scale, 0))
    return number < 0, digits | bool(rest), scale, True


def _real_values(spec: StreamSpec, fmt: Float, operands: tuple[Array, ...]) -> Exact:
    cases = zip(*(column.tolist() for column in operands), strict=True)
    parts = np.array([_parts(real_at(spec.function, fmt, *case)) for case in cases], object)
    negative, size, scale, finite = parts.reshape(-1, 4).T
    return Exact(negative.astype(bool), size, scale.astype(np.int64), finite.astype(bool))


def _binade(fmt: Float, exponents: Array) -> Feature:
    """Returns a feature with a value for each binade near 1, and for each eighth of the rest."""
    p, tiniest, highest = Range.of(fmt)
    far = range(tiniest, highest, (highest - tiniest) // 8)
    near = range(max(-p - 3, tiniest), min(p + 10, highest + 1))
    return bands(exponents, *far, *near, highest, highest + 1)._replace(fine=True)


def _operand_features(name: str, fmt: Float, patterns: Array) -> Features:
    number, p = Exact.of(fmt, patterns), fmt.precision
    size = fmt.magnitude(patterns).astype(np.int64)
    slices = (size % fmt.min_normal) >> (fmt.fraction_bits - _SLICE_BITS)
    features = {
        f"{name} binade": _binade(fmt, number.exponent),
        f"{name} size": bands(number.exponent, -p, -(p // 2), -4, -1, 0, 1, 4, p),
        f"{name} slice": each(slices, 0, (1 << _SLICE_BITS) - 1),
        f"{name} from 1": each(bit_length(abs(size - fmt.one)), 0, p - 1),
        f"{name} side of 1": either(size > fmt.one, "below", "above")._replace(fine=True),
    }
    return {key: feature.where(number.is_ordinary) for key, feature in features.items()}


def _result_features(fmt: Float, real: Exact) -> Features:
    cut, features = rounded(fmt, real)
    p, in_range = fmt.precision, features["range"].has("subnormal", "barely normal", "normal")
    identical = np.minimum(cut.distance - ~cut.from_below, _MOST_IDENTICAL)
    boundaries = {
        "a float": ~cut.inexact & ~cut.guard,
        "halfway": ~cut.inexact,
        "near a midpoint": cut.guard ^ cut.from_below,
    }
    rounding = {
        "sign": either(real.negative, "+", "-"),
        "last bit": either(cut.last)._replace(fine=True),
        "boundary": first_of(boundaries, "near a float"),
        "side": either(cut.from_below, "above", "below").where(cut.inexact),
        "identical bits": each(identical, 1, _MOST_IDENTICAL).where(cut.inexact),
        "hardness": bands(identical, 4, 8, 16, 24, 32, max(p, 40)).where(cut.inexact),
        "result binade": _binade(fmt, real.exponent),
    }
    return features | {name: feature.where(in_range) for name, feature in rounding.items()}


def _parity(number: Exact) -> Feature:
    """Returns a feature that says whether a number is whole, and if so whether it is odd."""
    cut = Cut(number, np.zeros_like(number.scale))
    kinds = {"a fraction": cut.inexact, "a half": cut.guard, "odd": cut.last}
    return first_of(kinds, "even").where(number.is_ordinary)


def _cancelled_bits(spec: StreamSpec, fmt: Float, patterns: Array) -> Feature:
    """Returns a feature that says how near an operand is to a multiple of the reduction's step."""
    number = Exact.of(fmt, patterns)
    inverse = round(2**STEP_BITS / domain(spec.function, fmt).exact_step)
    steps = number._replace(size=number.size * inverse, scale=number.scale - STEP_BITS)
    cut = Cut(steps, np.ones_like(number.scale))
    applies = number.is_ordinary & cut.inexact & (number.exponent >= -1)
    return each(cut.distance, 1, _MOST_IDENTICAL).where(applies)


def _features(spec: StreamSpec, *operands: Array) -> Features:
    fmt = spec.operand
    assert isinstance(fmt, Float)
    features = _result_features(fmt, _real_values(spec, fmt, operands))
    features |= _operand_features("a", fmt, operands[0])
    if spec.arity == 1:
        return features | {"cancelled bits": _cancelled_bits(spec, fmt, operands[0])}
    first, second = map(Exact.of, spec.formats, operands)
    gap = each(first.exponent - second.exponent, -fmt.precision - 3, fmt.precision + 3)
    features["gap"] = gap.where(first.is_ordinary & second.is_ordinary)
    features["b parity"] = _parity(second)
    return features if spec.second_operand else features | _operand_features("b", fmt, operands[1])


_ROUNDING = (
    "boundary x side x identical bits",
    "boundary x side x hardness x sign x last bit",
    "range x kept bits x boundary x side",
    "underflow",
    "result binade",
    "a leading zeros",
    "a side of 1 x a from 1",
)
_UNARY = CoverageModel(
    _features,
    (*_ROUNDING, "a sign x a landmark", "a sign x a binade"),
    ("a size x a slice", "a sign x cancelled bits"),
)
_POINTS = CoverageModel(
    _features, (*_ROUNDING, "a landmark x b landmark", "a sign x b sign x gap"), ("a binade",)
)
_POWERS = CoverageModel(
    _features,
    (*_ROUNDING, "a landmark x b landmark", "a x b parity x range"),
    ("b binade", "a slice"),
)
_INTEGER_POWERS = CoverageModel(
    _features,
    (*_ROUNDING, "a landmark x b", "a x b parity x range"),
    ("b high bit x b length", "a slice"),
)


def model_of(spec: StreamSpec) -> CoverageModel:
    """Returns the coverage model of one function of the library."""
    if spec.arity == 1:
        return _UNARY
    if spec.second_operand:
        return _INTEGER_POWERS
    return _POWERS if spec.function in ("pow", "powr") else _POINTS
