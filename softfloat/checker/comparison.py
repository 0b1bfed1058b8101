"""Where some results differ from a model's, in the ways that count.

Where IEEE 754 leaves a choice, either counts as the model's unless the model names an FPU.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from softfloat.checker.families import family_of
from softfloat.model.models import Model
from softfloat.spec.formats import Array, Integer
from softfloat.spec.fpus import FPUS, NO_FPU, Fpu
from softfloat.tolerance.numbers import same


@cache
def fpu_models(model: Model) -> dict[str, Model]:
    return {name: model.with_fpu(name) for name in FPUS}


@cache
def _has_same_results(first: Model, second: Model) -> bool:
    """Whether two FPUs differ only in their flags, and in casts that this operation is not."""

    def for_results(fpu: Fpu) -> Fpu:
        if not isinstance(first.operation.result, Integer):
            fpu = replace(fpu, invalid_integers=NO_FPU.invalid_integers)
        return replace(fpu, name=None, inexact_integers=False)

    return for_results(first.rules.fpu) == for_results(second.rules.fpu)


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

    def is_exactly(self, model: Model) -> bool:
        given = self.results if self.flags is None else (*self.results, self.flags)
        is_known = self.flags is None and _has_same_results(model, self.model)
        return all(map(np.array_equal, given, (self if is_known else self.against(model)).expected))

    @cached_property
    def expected(self) -> Sequence[Array]:
        return self.model.results(*self.operands, flags=self.flags is not None)

    @cached_property
    def differs(self) -> Array:
        differs = self.differs_in_result
        if self.nan_bits:
            differs = differs | (self.is_same & (self.results[0] != self.expected[0]))
        for got, expected in zip(self.results[1:], self.expected[1:], strict=False):
            differs = differs | (got != expected)
        return differs if self.flags is None else differs | self.differs_in_flags

    @cached_property
    def is_same(self) -> Array:
        """In the first output, with all NaNs alike."""
        equal: Array = self.results[0] == self.expected[0]
        fmt = self.model.operation.result
        return equal if equal.all() else same(fmt, self.expected[0], self.results[0])

    @cached_property
    def differs_in_result(self) -> Array:
        differs = ~self.is_same
        if self._has_choices and differs.any():
            family = family_of(self.model.operation)
            if (allowed := family.allows(self.model, self.operands, self.results[0])) is not None:
                differs &= ~allowed
        return differs

    @cached_property
    def differs_in_flags(self) -> Array:
        """Between them, the FPUs make each choice that IEEE 754 leaves in the flags."""
        if self.flags is None:
            return np.zeros(len(self.operands[0]), bool)
        differs: Array = self.flags != self.expected[-1]
        if self._has_choices and len(rows := np.flatnonzero(differs)):
            operands, flags = [x[rows] for x in self.operands], self.flags[rows]
            others = [fpu.flags(*operands) != flags for fpu in fpu_models(self.model).values()]
            differs[rows] = np.logical_and.reduce(others)
        return differs

    @property
    def _has_choices(self) -> bool:
        return self.model.rules.fpu == NO_FPU
