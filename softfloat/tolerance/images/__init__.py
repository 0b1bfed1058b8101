"""Grades reads and writes of images by OpenCL's rules, and by a bound where it has none.

A read's operands are the position of its image, the sampler's bits, and the coordinates. A write's
are the position, the coordinates and the colour, and its result is the colour of what it stored.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from softfloat.spec.formats import Array, Float
from softfloat.tolerance.computations import Computation, DeviceRules
from softfloat.tolerance.images.accesses import TexelAccesses, Texels
from softfloat.tolerance.images.reads import Reads
from softfloat.tolerance.images.writes import Writes
from softfloat.tolerance.numbers import same_number

__all__ = ["ImageAccess", "TexelAccesses", "Writes"]


@dataclass(frozen=True, eq=False)
class ImageAccess(Computation):
    """This is what a site that reads or writes images does."""

    images: Mapping[int, Texels]  # by the position of their parameters

    @property
    def writes(self) -> bool:
        return self.function.startswith("write")

    def each(
        self,
        operands: Sequence[Array],
        ask: Callable[..., Array],
        *columns: Array,
        dtype: Any = bool,
    ) -> Array:
        """Calls `ask` with the `TexelAccesses` of each image and sampler, and their `columns`."""
        answers = np.zeros((len(operands[0]), 4), dtype)
        keys = (operands[0] if self.writes else operands[0] | (operands[1] << 16))[:, 0]
        for key in np.unique(keys).tolist():
            rows, (sampler, position) = keys == key, divmod(key, 1 << 16)
            image, last = self.images[position], operands[-1][rows]
            are_floats = isinstance(self.operands[-1], Float)
            accesses = (
                Writes(image, last) if self.writes else Reads(image, sampler, last, are_floats)
            )
            with np.errstate(all="ignore"):
                answers[rows] = ask(accesses, *(column[rows] for column in columns))
        return answers

    def expected(self, operands: Sequence[Array]) -> list[Array]:
        """Returns the model's results."""
        return [self.each(operands, lambda x: x.expected, dtype=np.uint32)]

    def is_fast_math(self, rules: DeviceRules, operands: Sequence[Array], got: Array) -> Array:
        """Marks the results that fast maths excuses, since it casts doubt on the operands."""
        flags, fmt, (expected,) = self.permissions(rules), self.results[0], self.expected(operands)
        passed = same_number(fmt, expected, got) & ("nsz" in flags)
        if isinstance(fmt, Float):
            colour = operands[-1] if self.writes else expected
            passed |= fmt.is_nan(colour) & ("nnan" in flags)
            passed |= fmt.is_infinite(colour) & ("ninf" in flags)
        return passed
