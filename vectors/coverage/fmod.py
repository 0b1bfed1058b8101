"""Defines the coverage model of the remainders, from the quotient cut to a whole number."""

from __future__ import annotations

import numpy as np

from softfloat.spec.formats import Array
from softfloat.vectors.coverage.arithmetic import floats_of, sum_features
from softfloat.vectors.coverage.features import (
    Features,
    bands,
    each,
    either,
    first_of,
    fraction_shape,
)
from softfloat.vectors.coverage.rounding import Cut
from softfloat.vectors.coverage.tasks import CoverageModel
from softfloat.vectors.stream_spec import Range, StreamSpec


def _remainder(spec: StreamSpec, *operands: Array) -> Features:
    fmt, (a, b) = floats_of(spec, *operands)
    p, tiniest, highest = Range.of(fmt)
    quotient = a.over(b, np.maximum(a.scale - b.scale, 0) + 3 * p)
    cut, gap = Cut(quotient, np.zeros_like(a.scale)), a.exponent - b.exponent
    is_whole = ~cut.guard & ~cut.inexact
    is_near_whole = (cut.guard == cut.from_below) & (quotient.exponent + cut.distance + 1 >= p)
    roundings = {
        "is whole": is_whole,
        "rounds up to a whole number": is_near_whole & cut.guard,
        "rounds down to a whole number": is_near_whole,
    }
    greatest = fmt.magnitude(operands[0]) == fmt.max_finite
    of_quotient = {
        "float quotient": first_of(roundings, "keeps a fraction", fine=True),
        "gap under the greatest": each(gap, 0, p + 2).where(greatest),
        "gap band": bands(gap, -1, 0, 1, 2, p - 2, p + 1, fmt.bits + 1),
        "gap": each(gap, -p - 2, highest - tiniest),
        "short gap": each(gap, -2, fmt.bits + 2),
        "low quotient bits": each((cut.kept & 127).astype(np.int64), 0, 127),
        "top binade": either(a.exponent == highest, "no", "yes"),
        "low divisor": each(b.exponent, tiniest, tiniest + 2 * p),
        "a fraction": fraction_shape(fmt, operands[0]),
        "b fraction": fraction_shape(fmt, operands[1]),
    }
    features = {name: f.where(quotient.is_ordinary) for name, f in of_quotient.items()}
    return features | cut.features(p, p - 1)


def _rounded_remainder(spec: StreamSpec, *operands: Array) -> Features:
    """Adds the features of a + b, which OpFMod rounds if a is small and has the other sign."""
    fmt, (a, b) = floats_of(spec, *operands)
    cut, features = sum_features(fmt, b, a, b.exponent, terms=1)
    features |= cut.features(fmt.precision, 2 * fmt.precision + 2)
    summed = (a.negative != b.negative) & (a.exponent <= b.exponent)
    of_sum = {f"sum's {name}": f.where(summed)._replace(fine=True) for name, f in features.items()}
    return _remainder(spec, *operands) | of_sum


FMOD = CoverageModel(
    _remainder,
    first=(
        "a sign x a class x b sign x b class",
        "a landmark x b landmark",
        "gap",
        "guard bit x side x distance",
        "short gap x guard bit x tail",
        "short gap x float quotient",
        "gap under the greatest x float quotient",
        "low divisor x guard bit x tail",
        "a fraction x b fraction x gap band x top binade",
        "a x b x last bit x guard bit x tail",
    ),
    later=(
        "a landmark x b landmark x a sign x b sign",
        "gap x guard bit",
        "last bit x guard bit x side x distance x b class",
        "short gap x last bit x guard bit x tail",
        "short gap x top binade x a fraction",
        "low quotient bits x guard bit x sign",
        "a leading zeros x guard bit",
    ),
)
ROUNDED_FMOD = CoverageModel(
    _rounded_remainder,
    first=(
        *FMOD.first,
        "sum's near tie x sum's sticky distance",
        "sum's gap x sum's carry",
        "sum's kept bits x sum's guard bit x sum's tail",
    ),
    later=(
        *FMOD.later,
        "sum's last bit x sum's guard bit x sum's tail x sum's sticky distance",
        "sum's range x sum's cancellation",
    ),
)
