"""Where some results differ from a model's, in the ways that count."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from softfloat.checker.families import family_of
from softfloat.checker.flushing import is_tiny
from softfloat.checker.numbers import same
from softfloat.formats import Array, Float
from softfloat.model import Model
from softfloat.profiles import Flag


@dataclass(frozen=True, eq=False)
class Comparison:
    model: Model
    operands: Sequence[Array]
    results: Sequence[Array]
    flags: Array | None = None
    nan_bits: bool = False

    def __getitem__(self, rows: Array) -> Comparison:
        operands, results = ([x[rows] for x in part] for part in (self.operands, self.results))
        flags = None if self.flags is None else self.flags[rows]
        return Comparison(self.model, operands, results, flags, self.nan_bits)

    def against(self, model: Model) -> Comparison:
        return replace(self, model=model, flags=self.flags if model.has_flags else None)

    @cached_property
    def expected(self) -> Sequence[Array]:
        return self.model.results(*self.operands, flags=self.flags is not None)

    @cached_property
    def differs(self) -> Array:
        differs = self.differs_in_result
        if self.nan_bits:
            differs = self.results[0] != self.expected[0]
        for got, expected in zip(self.results[1:], self.expected[1:], strict=False):
            differs = differs | (got != expected)
        return differs if self.flags is None else differs | self.differs_in_flags

    @cached_property
    def differs_in_result(self) -> Array:
        """In the first output, with all NaNs alike."""
        differs: Array = self.results[0] != self.expected[0]
        if differs.any():
            return ~same(self.model.operation.result, self.results[0], self.expected[0])
        return differs

    @cached_property
    def differs_in_flags(self) -> Array:
        differs = np.zeros(len(self.operands[0]), bool)
        if self.flags is not None:
            changed = self.flags ^ self.expected[-1]
            if (differs := changed != 0).any():
                differs = changed & ~self._open_flags() != 0
        return differs

    def _open_flags(self) -> Array:
        """IEEE 754 lets an implementation judge tininess before rounding, as well as after."""
        model, fmt = self.model, self.model.operation.result
        open_flags = family_of(model.operation).open_flags(model, self.operands)
        if isinstance(fmt, Float):
            underflows = self.expected[-1] & Flag.UNDERFLOW.value != 0
            rows = np.flatnonzero((fmt.magnitude(self.expected[0]) == fmt.min_normal) & ~underflows)
            open_flags[rows[is_tiny(model, [x[rows] for x in self.operands])]] |= (
                Flag.UNDERFLOW.value
            )
        return open_flags
