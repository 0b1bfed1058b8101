"""Defines the step, a basic operation that a trusted device computes itself, and writes its forms.

Until the last pass, a step is a call of a function that is only declared. So LLVM simplifies the
code around it, and leaves the arithmetic alone.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from typing import Protocol

from softfloat.codegen.builtins import recipes
from softfloat.codegen.ir.builder import Builder, Callee
from softfloat.codegen.ir.types import Type, Value
from softfloat.codegen.rewriter.bodies import Request
from softfloat.codegen.rewriter.trusted.methods import (
    Method,
    Rule,
    Writer,
    is_tiny,
    least_exponent,
    own_arithmetic,
    pattern_above,
)

RARELY = ', !prof !{!"branch_weights", i32 1, i32 2000}'  # follows a branch or a select


class HelperWriter(Protocol):
    def __call__(self, name: str, parameters: Sequence[Type], write: Writer) -> Callee:
        """Returns a small function that compilers inline. Each name is written only once."""


@dataclass(eq=False)
class Step:
    """A step is one operation on one type. Only its exact form is sure to give the model's NaN."""

    name: str
    request: Request
    method: Method
    body: Callee  # the function that an untrusted rewrite would call
    helper: HelperWriter

    @property
    def rounds(self) -> bool:
        """Tells whether it is arithmetic, which takes far longer in integers than a test does."""
        return self.method.rule is not Rule.MOVED and self.request.result.has_float

    @property
    def needs_test(self) -> bool:
        return self.rounds and not self.method.is_sure

    @cached_property
    def quick(self) -> Callee:
        """Returns the form that is right only if the method's conditions are met."""
        return self._define("quick", self.method.compute)

    @cached_property
    def doubt(self) -> Callee | None:
        """Returns the function of a result and its operands that tells whether to doubt it."""
        if (doubt := self.method.doubt) is None:
            return None
        kinds = [self.request.result, *self.request.operands]
        return self.helper(
            f"{self.name}_doubt", kinds, lambda b, *xs: in_any_lane(b, doubt(b, *xs))
        )

    @cached_property
    def careful(self) -> Callee:
        """Returns the form that is right for all operands, by tests of its own if it needs any."""
        if self.method.is_sure:
            return self.quick
        return self._define("careful", self._tested) if self.rounds else self.exact

    @cached_property
    def exact(self) -> Callee:
        return self._define("exact", self._sign) if self.method.rule is Rule.MOVED else self.body

    def _define(self, form: str, write: Writer) -> Callee:
        return self.helper(f"{self.name}_{form}", self.request.operands, write)

    def _sign(self, builder: Builder, x: Value) -> Value:
        do = own_arithmetic(builder, x.type)
        recipe = recipes.fneg if self.request.meaning.function == "fneg" else recipes.fabs
        return recipe(do, do.hidden(x))

    def _tested(self, builder: Builder, *operands: Value) -> Value:
        result = self.method.compute(builder, *operands)
        doubts = self._doubts_of_size(builder, operands, result)
        doubts += [self.method.doubt(builder, result, *operands)] if self.method.doubt else []
        is_doubtful, before = in_any_lane(builder, *doubts), builder.block
        with builder.when(is_doubtful):
            exact, inside = builder.call(self.body, operands), builder.block
        return builder.phi({before: result, inside: exact})

    def _doubts_of_size(
        self, builder: Builder, operands: Sequence[Value], result: Value
    ) -> list[Value]:
        """Returns the tests that one step needs, if nothing is known of its operands."""
        do, (_, floors, rule, _) = own_arithmetic(builder, operands[0].type), self.method
        fmt = do.format
        if rule in (Rule.SUM, Rule.PRODUCT, Rule.FUSED):
            is_exact = do.either(*(do.is_below(x, 1) for x in operands[:2]))
            may_be_flushed = do.both(do.is_below(result, fmt.min_normal + 1), do.negated(is_exact))
            return [may_be_flushed, *(is_tiny(builder, x, fmt.min_normal) for x in operands)]
        if rule is Rule.BUILT:
            floors = (least_exponent(fmt) // 2, least_exponent(fmt) // 2, floors[2])
        return [
            is_tiny(builder, x, pattern_above(fmt, floor))
            for x, floor in zip(operands, floors, strict=True)
            if floor is not None
        ]


def in_any_lane(builder: Builder, *truths: Value) -> Value:
    """Tells whether any of the truths holds, in any lane."""
    either = partial(builder.binary, "or")
    return reduce(either, builder.lanes(reduce(either, truths)))
