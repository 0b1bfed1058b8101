"""Defines the coverage models of conversions, and of rounding to a whole number."""

from __future__ import annotations

import numpy as np

from softfloat.spec.formats import Array, Float, Integer
from softfloat.vectors.coverage.features import (
    Exact,
    Feature,
    Features,
    bit_length,
    each,
    first_of,
    fraction_shape,
)
from softfloat.vectors.coverage.rounding import Cut, rounded
from softfloat.vectors.coverage.saturation import bound_features
from softfloat.vectors.coverage.tasks import CoverageModel
from softfloat.vectors.stream_spec import Range, StreamSpec

_REACH = 160  # each exponent to here is a task: past binary32's, and far past any integer's


def _conversion(spec: StreamSpec, patterns: Array) -> Features:
    source, result = spec.operand, spec.result
    number, (p, tiniest, highest) = Exact.of(source, patterns), Range.of(source)
    if isinstance(result, Float) and not spec.whole:
        cut, features = rounded(result, number)
    else:
        cut = Cut(number, np.zeros_like(number.scale))
        features = _whole_number(cut, spec.target)
        if isinstance(result, Integer):
            values = np.where(number.negative, -cut.kept, cut.kept)
            features["kept bits"] = bound_features(result, values)["result"].where(number.finite)
    if isinstance(source, Float):
        shape, payload = fraction_shape(source, patterns), patterns & (source.min_normal - 1)
        features["NaN length"] = each(bit_length(payload), 1, p - 1).where(source.is_nan(patterns))
    else:
        shape = _integer_shape(number.size)
    exponent = each(number.exponent, max(tiniest, -_REACH), min(highest, _REACH))
    return {
        **features,
        **cut.features(p, p + 1),
        "shape": shape,
        "exponent": exponent.where(number.is_ordinary),
        "end exponent": _end_exponent(spec, number.exponent).where(number.is_ordinary),
        "byte": each(patterns.astype(np.int64), 0, 255).where(np.asarray(source.bits == 8)),
    }


def _integer_shape(size: Array) -> Feature:
    shapes = {
        "power of two": (size & (size - 1)) == 0,
        "ones": (size & (size + 1)) == 0,
        "a last one": ((size - 1) & (size - 2)) == 0,
    }
    return first_of(shapes, "other")


def _end_exponent(spec: StreamSpec, exponent: Array) -> Feature:
    """Returns the exponent as a feature, where it is near an end of the target's range.

    The low end takes in the target's subnormals, or all its whole numbers.
    """
    source, target = Range.of(spec.operand), spec.target
    least = max(target.tiniest - 3, source.tiniest)
    low = exponent <= least + target.precision + 3
    if least >= -3:
        low |= exponent <= min(target.highest, 64)
    most = min(source.highest, target.highest + 2)
    return each(exponent, least, most).where(low | (abs(exponent - target.highest) <= 2))


def _whole_number(cut: Cut, target: Range) -> Features:
    number, kept = cut.number, cut.kept
    ranges = {
        "exactly zero": ~number.is_ordinary,
        "under one": kept == 0,
        "past the range": number.exponent > target.highest,
    }
    edges = {
        "zero": kept == 0,
        "one": kept == 1,
        "all ones": (kept & (kept + 1)) == 0,
        "power of two": (kept & (kept - 1)) == 0,
    }
    return {
        "range": first_of(ranges, "in range").where(number.finite),
        "kept bits": first_of(edges, fine=True).where(number.is_ordinary),
    }


_FIRST = (
    "kept bits x sign x last bit x guard bit x tail",
    "kept bits x guard bit x next bit x tail",
    "end exponent x sign x shape",
    "end exponent x guard bit x tail",
    "range x near tie x sticky distance",
    "guard bit x tail x sticky distance",
    "exponent",
    "byte",
)
_LATER = (
    "range x sign x last bit x guard bit x tail x sticky distance",
    "end exponent x sign x last bit x guard bit x tail",
)
FROM_INTEGER = CoverageModel(_conversion, _FIRST, _LATER)
FROM_FLOAT = CoverageModel(
    _conversion, ("a landmark x a sign", "a leading zeros x sign", "NaN length", *_FIRST), _LATER
)
