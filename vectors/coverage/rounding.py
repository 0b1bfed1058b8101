"""Computes the features of an exact result that its rounding depends on."""

from __future__ import annotations

import numpy as np

from softfloat.spec.formats import Array, Float
from softfloat.vectors.coverage.features import (
    Exact,
    Feature,
    Features,
    bands,
    big,
    bit_count,
    bit_length,
    each,
    either,
    first_of,
)
from softfloat.vectors.stream_spec import Range


class Cut:
    """A number cut after its last kept bit: what is kept, the guard bit, and the tail below it.

    The tail's distance counts places from the guard bit, to its first one if it starts with a zero
    or is a lone one, or else to the end of its leading ones.
    """

    def __init__(self, number: Exact, last_place: Array) -> None:
        self.number = number
        width = last_place - 1 - number.scale
        size = number.size << big(np.maximum(-width, 0))
        width = np.maximum(width, 0)
        head, mask = size >> big(width), (1 << big(width)) - 1
        tail = size & mask
        self.kept = head >> 1
        self.last, self.guard = (((head & 3).astype(np.int64) & bit) > 0 for bit in (2, 1))
        count = bit_count(tail)
        zeros, ones = width - bit_length(tail), width - bit_length(tail ^ mask)
        self.inexact, self.lone = count > 0, count == 1
        self.from_below = (ones > 0) & ~self.lone
        self.run = self.from_below & (count == ones)
        self.distance = np.where(self.from_below, ones, zeros + 1)

    def features(self, precision: int, reach: int, solvable: Array | bool = True) -> Features:
        """Returns the features of the bits around the cut.

        Each distance up to `reach` is a value of its own. A lone one or a run of ones has a sticky
        distance only where `solvable`.
        """
        p, inexact = precision, self.inexact
        plain = (self.lone | self.run) & solvable
        tails = {"none": ~inexact, "lone one": self.lone, "run of ones": self.run}
        # Losing the tail of these makes a tie, which then goes to even: the wrong way.
        ties = {
            "just above an even tie": self.guard & ~self.last & ~self.from_below,
            "just below an odd tie": ~self.guard & self.last & self.from_below,
        }
        starts = (2, 3, p // 2, p - 1, p + 1, p + p // 2, 2 * p - p // 4, 2 * p + 1)
        features = {
            "sign": either(self.number.negative, "+", "-"),
            "last bit": either(self.last),
            "guard bit": either(self.guard),
            "tail": first_of({**tails, "ones, then more": self.from_below}, "zeros, then more"),
            "side": either(self.from_below, "above", "below")._replace(fine=True).where(inexact),
            "next bit": either(self.from_below | (self.distance == 1))
            ._replace(fine=True)
            .where(inexact),
            "near tie": first_of(ties, fine=True).where(inexact),
            "distance band": bands(self.distance, *starts).where(inexact),
            "distance": each(self.distance, 1, reach).where(inexact),
            "sticky distance": each(self.distance, 1, reach).where(plain),
        }
        return {name: f.where(self.number.is_ordinary) for name, f in features.items()}


def rounded(fmt: Float, number: Exact) -> tuple[Cut, Features]:
    """Returns the number cut for this format, and the features of where it lies in the range."""
    p, tiniest, highest = Range.of(fmt)
    exponent, lowest = number.exponent, tiniest + p - 1
    cut = Cut(number, np.maximum(exponent - p + 1, tiniest))
    kept = cut.kept.astype(np.int64)
    greatest = (fmt.max_finite & (fmt.min_normal - 1)) | fmt.min_normal
    ranges = {
        "exactly zero": ~number.is_ordinary,
        "under the least subnormal": exponent < tiniest,
        "subnormal": exponent < lowest,
        "barely normal": exponent == lowest,
        "overflowing": (exponent > highest) | ((exponent == highest) & (kept > greatest)),
    }
    edges = {
        "zero": kept == 0,
        "least subnormal": kept == 1,
        "greatest subnormal": kept == fmt.min_normal - 1,
        "least normal": (exponent == lowest) & (kept == fmt.min_normal),
        "greatest finite": (exponent == highest) & (kept == greatest),
        "first overflowing": (exponent == highest + 1) & (kept == fmt.min_normal),
        "all ones": kept == 2 * fmt.min_normal - 1,
        "power of two": kept == fmt.min_normal,
    }
    return cut, {
        "range": first_of(ranges, "normal").where(number.finite),
        "kept bits": first_of(edges, fine=True).where(number.is_ordinary),
        "underflow": each(lowest - exponent, 1, 2 * p + 2).where(number.is_ordinary),
    }


def size_class(fmt: Float, number: Exact) -> Feature:
    """Returns a feature that says if an intermediate value would underflow or overflow."""
    p, tiniest, highest = Range.of(fmt)
    exponent = number.exponent
    classes = {
        "vanishing": exponent < tiniest - 1,
        "underflowing": exponent < tiniest + p - 1,
        "overflowing": exponent > highest,
    }
    return first_of(classes, "normal").where(number.is_ordinary)
