"""Defines the coverage models of ldexp, and of the functions that take a number apart."""

from __future__ import annotations

import numpy as np

from softfloat.spec.formats import Array
from softfloat.vectors.coverage.arithmetic import floats_of
from softfloat.vectors.coverage.features import (
    Exact,
    Features,
    bands,
    bit_length,
    each,
    fraction_shape,
)
from softfloat.vectors.coverage.rounding import Cut, rounded
from softfloat.vectors.coverage.tasks import CoverageModel
from softfloat.vectors.stream_spec import Range, StreamSpec


def _splitting(spec: StreamSpec, a: Array) -> Features:
    """Returns the features of a number, and of its fractional part as fract must round that."""
    fmt, (number,) = floats_of(spec, a)
    p, tiniest, highest = Range.of(fmt)
    exponent, point = number.exponent, Cut(number, np.zeros_like(number.scale))
    whole = Exact(number.negative, point.kept, np.zeros_like(number.scale), number.finite)
    part = number.plus(whole.negated())
    one = Exact.of(fmt, np.full_like(a, fmt.one))
    cut, _ = rounded(fmt, one.plus(part))
    is_rounded = number.is_ordinary & number.negative & (exponent < 0)
    of_number = {
        "size": bands(exponent, -p - 1, -1, 0, 1, p - 1),
        "exponent": each(exponent, tiniest, highest),
        "exponent near the point": each(exponent, -p - 3, p + 1),
        "fractional length": each(bit_length(part.size), 0, p),
    }
    return {
        "shape": fraction_shape(fmt, a),
        **{name: feature.where(number.is_ordinary) for name, feature in of_number.items()},
        **{name: feature.where(is_rounded) for name, feature in cut.features(p, p + 1).items()},
    }


def _scaling(spec: StreamSpec, a: Array, b: Array) -> Features:
    fmt, (number,) = floats_of(spec, a)
    p, tiniest, highest = Range.of(fmt)
    n, reach = b.view(np.int32).astype(np.int64), highest - tiniest + 2 * p + 4
    cut, features = rounded(fmt, number._replace(scale=number.scale + n.clip(-reach, reach)))
    # An implementation that multiplies by 2**n needs one more factor past each of these.
    steps = (-2 * highest, tiniest, 1 - highest, 0, 1, highest + 1, 2 * highest + 1)
    return {
        **features,
        **cut.features(p, p + 1),
        "shape": fraction_shape(fmt, a),
        "scale": bands(n, -reach, *steps, reach),
    }


SPLITTING = CoverageModel(
    _splitting,
    first=(
        "a landmark x a sign",
        "a leading zeros x a sign x shape",
        "exponent near the point x a sign x shape",
        "fractional length x size x a sign",
        "exponent near the point x last bit x guard bit x tail",
    ),
    later=("exponent",),
)
SCALING = CoverageModel(
    _scaling,
    first=(
        "a landmark x a sign x b",
        "a class x b length x b high bit",
        "a class x scale x range x sign",
        "kept bits x sign x last bit x guard bit x tail",
        "underflow x last bit x guard bit x tail",
        "a leading zeros x range",
        "scale x near tie",
    ),
    later=("underflow x near tie x sticky distance",),
)
