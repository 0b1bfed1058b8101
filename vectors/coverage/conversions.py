"""The models of conversions, and of rounding to a whole number."""

from __future__ import annotations

import numpy as np

from softfloat.formats import Array, Float, Integer
from softfloat.vectors.coverage.features import Exact, Features, each, first_of, fraction_shape
from softfloat.vectors.coverage.rounding import Cut, rounded
from softfloat.vectors.coverage.saturation import bound_features
from softfloat.vectors.coverage.tasks import Model
from softfloat.vectors.subject import Range, Subject


def _conversion(subject: Subject, patterns: Array) -> Features:
    source, result, target = subject.operand, subject.result, subject.target
    number, (p, tiniest, highest) = Exact.of(source, patterns), Range.of(source)
    if isinstance(result, Float) and subject.family != "rounding":
        cut, features = rounded(result, number)
    else:
        cut = Cut(number, np.zeros_like(number.scale))
        features = _whole_number(cut, target)
        if isinstance(result, Integer):
            values = np.where(number.negative, -cut.kept, cut.kept)
            features["kept bits"] = bound_features(result, values)["result"].where(number.finite)
    if isinstance(source, Float):
        shape = fraction_shape(source, patterns)
    else:
        size = number.size
        shapes = {
            "power of two": size & size - 1,
            "ones": size & size + 1,
            "a last one": size - 1 & size - 2,
        }
        shape = first_of({name: rest == 0 for name, rest in shapes.items()}, "other")
    # Each exponent at either end of the target's range, and some way past them.
    exponent, bottom = number.exponent, max(target.tiniest - 3, tiniest)
    low = exponent <= max(
        bottom + target.precision + 3, min(target.highest, 64) if bottom >= -3 else bottom
    )
    ends = (low | (abs(exponent - target.highest) <= 2)) & number.is_ordinary
    return (
        features
        | cut.features(p, p + 1)
        | {
            "shape": shape,
            "exponent": each(exponent, max(tiniest, -160), min(highest, 160)).where(
                number.is_ordinary
            ),
            "end exponent": each(exponent, bottom, min(highest, target.highest + 2)).where(ends),
            "byte": each(patterns.astype(np.int64), 0, 255).where(np.asarray(source.bits == 8)),
        }
    )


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
        "all ones": kept & kept + 1 == 0,
        "power of two": kept & kept - 1 == 0,
    }
    return {
        "range": first_of(ranges, "in range").where(number.finite),
        "kept bits": first_of(edges, fine=True).where(number.is_ordinary),
    }


_FIRST = (
    "kept bits x sign x last bit x guard bit x tail",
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
FROM_INTEGER = Model(_conversion, _FIRST, _LATER)
FROM_FLOAT = Model(_conversion, ("a landmark x a sign", "a leading zeros x sign", *_FIRST), _LATER)
