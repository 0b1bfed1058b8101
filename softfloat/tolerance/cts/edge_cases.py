"""Lists the operands at which the CTS's test of edge cases wants the very bits of a result.

Its other tests overlook the sign of a zero, and grant their allowance at special values too. Edge
cases whose result is an infinity or a NaN are left out here, since every test wants those.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from softfloat.model.operations import Operation
from softfloat.spec import literals
from softfloat.spec.formats import Array, Format

# A row has some values of each operand, and stands for all their combinations.
_ROWS: dict[str, list[tuple[str, ...]]] = {
    "acospi": [("1",)],
    "asinpi": [("0 -0",)],
    "atanpi": [("0 -0 inf -inf",)],
    "atan2pi": [("0 -0", "0 -0 1 -1"), ("1 -1", "0 -0 inf -inf"), ("inf -inf", "1 inf -inf")],
    "ceil": [("-0.5 -0.25",)],
    "cospi": [("0 -0 0.5 -0.5 1.5 -1.5 2.5",)],
    "exp10": [("-inf",)],
    "pown": [("0 -0 inf -inf nan", "0"), ("0 -0", "1 2 3")],
    "powr": [("1", "0 2 -1"), ("2", "-0"), ("0 -0", "1")],
    "rint": [("-0.5",)],
    "rootn": [("0 -0", "1 2 3")],
    "round": [("-0.25",)],
    "sinpi": [("0 -0 1 -1 2 -2 4 -4",)],
    "tanpi": [("0 -0 1 -1 2 -2 3 -3",)],
    "trunc": [("-0.5 -0.25",)],
}


def is_edge_case(operation: Operation, operands: Sequence[Array]) -> Array:
    """Marks the cases that the CTS's test of edge cases has."""
    found = np.zeros(len(operands[0]), bool)
    for row in _ROWS.get(operation.function.name, []) if operation.is_in_opencl else []:
        found |= np.all([*map(_is_among, operation.signature.input_formats, operands, row)], axis=0)
    return found


def _is_among(fmt: Format, x: Array, words: str) -> Array:
    """Marks the patterns that are one of the listed numbers."""
    return np.isin(x, np.array([literals.parse(fmt, word) for word in words.split()], x.dtype))
