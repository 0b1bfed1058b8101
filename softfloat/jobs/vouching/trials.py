"""Defines the trial, a formula that a device computes on many cases, and grades its results."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

import numpy as np

from softfloat.jobs.vouching.expressions import Expression, computed, parse
from softfloat.model.operations import Operation
from softfloat.spec.formats import Array, Float, Format
from softfloat.spec.trust import Level, Trust
from softfloat.tolerance.numbers import is_subnormal, model_of, same, steps_between
from softfloat.vectors.stream import Stream

ITEMS = 1 << 14  # work-items in each launch
FEW_ULPS = 8

Operands = Mapping[Expression, Array]  # for each variable and constant


class Trial(NamedTuple):
    """A trial is a formula in one format, as a scalar or as a vector."""

    formula: str
    format: Format
    lanes: int = 1
    hides_constants: bool = False  # whether they come from memory, as the variables do
    cancels: bool = False  # whether it takes a value from itself

    def __str__(self) -> str:
        return f"{self.formula} in {f'v{self.lanes}' if self.lanes > 1 else ''}{self.format}"

    @property
    def expression(self) -> Expression:
        return parse(self.formula, self.format)

    @property
    def operations(self) -> set[str]:
        own = {name for part in self.expression.parts() for name in part.operations}
        return own | {f"cancel.{self.format}"} if self.cancels else own

    @property
    def formats(self) -> set[Format]:
        return {part.format for part in self.expression.parts()}

    @property
    def constants(self) -> list[Expression]:
        return list(dict.fromkeys(x for x in self.expression.parts() if x.pattern is not None))

    @property
    def variables(self) -> list[Expression]:
        named = (Expression(name, self.format) for name in "abc")
        return [x for x in named if x in self.expression.parts()]

    @property
    def loaded(self) -> list[Expression]:
        """Returns the variables and constants that a kernel reads from memory."""
        return self.variables + (self.constants if self.hides_constants else [])

    def operands(self, launch: int) -> Operands:
        """Returns the cases of one launch. Those of the later ones are the hard vectors."""
        count, stream = ITEMS * self.lanes, Stream(self._nearest_operation(), self.lanes - 1)
        if launch:
            columns = stream.operands(range((launch - 1) * count, launch * count))
        else:
            columns = _mixed(stream, count)
        constants = {x: np.full(count, x.pattern, x.format.bits_dtype) for x in self.constants}
        return dict(zip(self.variables, columns, strict=False)) | constants

    def _nearest_operation(self) -> Operation:
        """Returns the operation whose hard vectors are most likely to be hard for the formula."""
        root, fmt = self.expression, self.format
        if root.model and list(root.operands) == self.variables:
            return root.model.operation
        narrower = [x for x in self.formats if isinstance(x, Float) and not x.holds(fmt)]
        if len(self.variables) == 1 and narrower:
            return Operation.parse(f"convert.{min(narrower, key=lambda x: x.bits)}.{fmt}")
        if not isinstance(fmt, Float):
            return Operation.parse(f"convert.f32.{fmt}")
        is_comparison = not isinstance(root.format, Float) and len(self.variables) == 2
        return Operation.parse(f"{'lt' if is_comparison else 'fma'}.{fmt}")

    def level(self, given: Operands, got: Array, known: Trust | None = None) -> Level:
        """Returns the highest level that the results bear out.

        A case does not count if it has a step outside the range of the level that is `known`.
        """
        fmt, expected = self.expression.format, computed(self.expression, given)
        wrong = np.flatnonzero(~same(fmt, expected, got))
        if not len(wrong):
            return Level.EXACT
        expected, got = expected[wrong], got[wrong]
        counts, is_normal, is_moderate = self._ranges(given, wrong, known)
        if not counts.any():
            return Level.EXACT
        if not (counts & is_normal).any():
            return Level.NORMAL
        if not isinstance(fmt, Float):
            return Level.NONE
        is_far = fmt.is_nan(got) | (steps_between(fmt, expected, got) > FEW_ULPS)
        return Level.NONE if (counts & is_moderate & is_far).any() else Level.CLOSE

    def has_models_bits(self, given: Operands, got: Array) -> bool:
        """Tells whether every result is the model's, even in the bits of a NaN."""
        wrong = np.flatnonzero(computed(self.expression, given) != got)
        return not (len(wrong) and self._ranges(given, wrong, None)[0].any())

    def _ranges(self, given: Operands, rows: Array, known: Trust | None) -> tuple[Array, ...]:
        """Marks, among those rows, the cases that count, and those that NORMAL and CLOSE cover."""
        counts, is_normal, is_moderate = np.ones((3, len(rows)), bool)

        def watch(step: Expression, operands: list[Array], result: Array) -> None:
            if step.function == "select":
                return
            source = step.operands[0].format
            is_tiny = np.any([is_subnormal(source, x) for x in operands], axis=0)
            is_tiny |= _is_below_normals(step, operands)
            is_normal[is_tiny] = False
            if known and min(map(known.level, step.operations)) < Level.EXACT:
                counts[is_tiny] = False
            if step.model and (undefined := step.model.undefined(*operands)) is not None:
                counts[undefined] = False
            for fmt, x in ((step.format, result), *((source, x) for x in operands)):
                is_moderate[_is_extreme(fmt, x)] = False

        computed(self.expression, {leaf: x[rows] for leaf, x in given.items()}, watch)
        return counts, is_normal, is_moderate


def _is_below_normals(step: Expression, operands: list[Array]) -> Array:
    """Marks the unrounded results that are not zero, and are less than the least normal number."""
    fmt = step.format
    if not (step.model and step.model.operation.rounds and isinstance(fmt, Float)):
        return np.zeros(len(operands[0]), bool)
    if step.function in ("rint", "floor", "ceil", "trunc"):
        return np.zeros(len(operands[0]), bool)
    up, down = (fmt.magnitude(model_of(step.operations[0], x)(*operands)) for x in ("rtp", "rtn"))
    is_below: Array = (np.minimum(up, down) < fmt.min_normal) & (np.maximum(up, down) > 0)
    return is_below


def _is_extreme(fmt: Format, x: Array) -> Array:
    """Marks the floats whose exponents are outside the middle half of the range."""
    if not isinstance(fmt, Float):
        return np.zeros(len(x), bool)
    size, reach = fmt.magnitude(x), fmt.bias // 2
    is_extreme: Array = (size < fmt.power_of_two(-reach)) | (size > fmt.power_of_two(reach))
    return is_extreme


@cache
def _mixed(stream: Stream, count: int) -> tuple[Array, ...]:
    """Returns each combination of edge values, then everyday numbers, and then hard vectors."""
    fmt, arity = stream.operation.operand, stream.operation.arity
    if not isinstance(fmt, Float):
        return stream.operands(range(count))
    sizes = [
        0,
        1,
        fmt.min_normal - 1,
        fmt.min_normal,
        fmt.one - 1,
        fmt.one,
        fmt.power_of_two(1) + 1,
    ]
    sizes += [fmt.max_finite, fmt.infinity]
    edges = [*sizes, *(x | fmt.sign_bit for x in sizes), fmt.least_nan, fmt.mask]
    crossed = np.meshgrid(*[np.array(edges, fmt.bits_dtype)] * arity)
    random, shape = np.random.default_rng(stream.seed), (arity, count // 4)
    everyday = random.integers(fmt.power_of_two(-3), fmt.power_of_two(5), shape, fmt.bits_dtype)
    everyday |= random.integers(0, 2, shape, fmt.bits_dtype) << (fmt.bits - 1)
    columns = zip(crossed, everyday, stream.operands(range(count)), strict=True)
    return tuple(np.concatenate(pieces, axis=None)[:count] for pieces in columns)
