"""Holds what the searches share: bit patterns of numbers, and a real value's place among floats."""

from __future__ import annotations

from collections.abc import Iterable
from fractions import Fraction
from itertools import chain, zip_longest
from typing import NamedTuple

from softfloat.reference.floats import TWO, encode, exponent
from softfloat.reference.library import Real, real_at
from softfloat.spec.formats import Float
from softfloat.vectors.stream_spec import Range

Case = tuple[int, ...]  # the operands' bit patterns


class SearchTarget(NamedTuple):
    """The function and the format that cases are sought for."""

    function: str
    format: Float

    def real(self, case: Case) -> Real:
        """Returns the function's value before rounding."""
        return real_at(self.function, self.format, *case)

    def size(self, case: Case) -> Fraction | None:
        """Returns the value's magnitude, or None if it is a special case or is out of range."""
        real, (_, tiniest, highest) = self.real(case), Range.of(self.format)
        if isinstance(real, Fraction) and tiniest - 1 <= exponent(real) <= highest:
            return abs(real)
        return None

    def sizes_along(self, case: Case, axis: int, steps: Iterable[int]) -> list[Fraction]:
        """Returns `size` with one operand moved by each step, or nothing if one is out of range."""
        fmt, sizes = self.format, []
        for step in steps:
            is_finite = 0 < fmt.magnitude(case[axis]) + step < fmt.infinity
            if not (size := is_finite and self.size(moved(case, axis, step))):
                return []
            sizes.append(size)
        return sizes

    def half_ulp(self, size: Fraction) -> Fraction:
        """Returns the distance between a float and a midpoint, where the numbers have that size."""
        precision, tiniest, _ = Range.of(self.format)
        return TWO ** max(exponent(size) - precision, tiniest - 1)

    def halves(self, case: Case) -> Fraction | None:
        """Returns `size` in half ULPs. It is even at a float, and odd at a midpoint."""
        size = self.size(case)
        return size and size / self.half_ulp(size)

    def pattern(self, number: Fraction | float) -> int:
        """Returns the bit pattern of the float that is nearest to a number."""
        return encode(self.format, Fraction(number))

    def around(self, pattern: int) -> list[int]:
        """Returns a pattern and its two neighbours."""
        return [(pattern + step) & self.format.mask for step in (0, -1, 1)]


def moved(case: Case, axis: int, ulps: int) -> Case:
    """Returns the case with one operand's magnitude raised by that many ULPs."""
    return (*case[:axis], case[axis] + ulps, *case[axis + 1 :])


def spaced(cases: list[Case], count: int) -> list[Case]:
    """Returns at most that many of the distinct cases, evenly spaced from the first to the last."""
    cases = list(dict.fromkeys(cases))
    if len(cases) <= count:
        return cases
    return [cases[i * (len(cases) - 1) // (count - 1)] for i in range(count)]


def in_turn(lists: Iterable[list[Case]]) -> list[Case]:
    """Returns the distinct cases of the lists, taking one from each list in turn."""
    return list(dict.fromkeys(filter(None, chain.from_iterable(zip_longest(*lists)))))
