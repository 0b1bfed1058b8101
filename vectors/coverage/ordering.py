"""Defines the coverage model of the comparisons, fmin and fmax."""

from __future__ import annotations

from softfloat.spec.formats import Array
from softfloat.vectors.coverage.arithmetic import floats_of
from softfloat.vectors.coverage.features import Features, bit_length, each, first_of
from softfloat.vectors.coverage.tasks import CoverageModel
from softfloat.vectors.stream_spec import StreamSpec


def _ordering(spec: StreamSpec, *operands: Array) -> Features:
    fmt, _ = floats_of(spec)
    a, b = map(fmt.magnitude, operands)
    sizes = {"equal": a == b, "a step less": a + 1 == b, "a step more": a == b + 1, "less": a < b}
    return {
        "size of a": first_of(sizes, "more"),
        "first differing bit": each(bit_length(a ^ b) - 1, 0, fmt.bits - 2),
    }


ORDERING = CoverageModel(
    _ordering,
    first=(
        "a landmark x b landmark x a sign x b sign",
        "a x b x size of a",
        "first differing bit x size of a x a sign x b sign",
    ),
)
