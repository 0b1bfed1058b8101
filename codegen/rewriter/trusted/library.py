"""Supplies the functions of a trusted rewrite: steps where the device has a method, else bodies."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence

from softfloat.codegen.builtins.spellings import Meaning, Shape
from softfloat.codegen.builtins.table import BUILTINS
from softfloat.codegen.ir.builder import Builder, Callee, declared
from softfloat.codegen.ir.statements import Statement
from softfloat.codegen.ir.types import Type, Value
from softfloat.codegen.rewriter.adapters import Adapter
from softfloat.codegen.rewriter.bodies import BodyLibrary, Request
from softfloat.codegen.rewriter.options import Options
from softfloat.codegen.rewriter.trusted.methods import (
    COMPARISONS,
    Method,
    Methods,
    Writer,
    own_arithmetic,
)
from softfloat.codegen.rewriter.trusted.steps import Step
from softfloat.model.models import Model

UNTRACEABLE = "softfloat_untraceable"  # starts the name of each function of that name
_STEP = re.compile(r'@"?(softfloat_own_\w+)')
_PURE = "nounwind readnone"
_SLOW = ("div", "sqrt")  # LLVM must not move these to where the kernel would skip them
_BLIND = ("add", "sub", "mul", "div", "sqrt", "fma", "fmod", "fmin", "fmax", "rint", *COMPARISONS)


def ignores_nan_bits(model: Model) -> bool:
    """Tells whether an operation treats all NaNs alike, and never gives any but the default."""
    function = model.operation.function
    is_blind = function.name in _BLIND or (function.is_of_library and function.arity == 1)
    return bool(is_blind or function.conversion) and not model.rules.faults


class StepLibrary(BodyLibrary):
    """Gives a step for each request that the device has a method for, also inside adapters."""

    def __init__(
        self, triple: str, taken: Collection[str], options: Options, attributes: tuple[str, ...]
    ) -> None:
        # Unless it knows that a body returns, LLVM moves no load or store past a call of it.
        super().__init__(triple, taken, options, ("willreturn", *attributes))
        self.methods = Methods.of(options, triple)
        self.steps: dict[str, Step] = {}  # by the symbols that are declared for them
        self._helpers: dict[str, Callee] = {}

    def helper(self, name: str, parameters: Sequence[Type], write: Writer) -> Callee:
        """Returns a small function that compilers inline. Each name is written only once."""
        if name not in self._helpers:
            builder, symbol = Builder(), self._new_name(name)
            returned = write(builder, *map(builder.parameter, parameters))
            attributes = " ".join(["alwaysinline", _PURE, *self._attributes])
            self._helpers[name] = builder.define(
                symbol, returned, self.convention, "internal", attributes
            )
        return self._helpers[name]

    def untraceable(self, kind: Type) -> Callee:
        """Returns a function that gives a float back, in a form that no compiler can trace."""
        return self.helper(
            f"{UNTRACEABLE}_{kind.suffix}",
            [kind],
            lambda builder, x: own_arithmetic(builder, kind).hidden(x),
        )

    @property
    def callees(self) -> dict[str, Callee]:
        """Returns every function that a pass may have called, by its symbol."""
        bodies = (Callee(name, definitions={name: ""}) for name in self._bodies)
        of_steps = (step.body for step in self.steps.values())
        return {callee.name: callee for callee in (*bodies, *of_steps, *self._helpers.values())}

    def step_of(self, statement: Statement) -> Step | None:
        """Returns the step that an instruction calls, if it calls one."""
        found = statement.opcode == "call" and _STEP.search(statement.rest)
        return self.steps.get(found[1]) if found else None

    def computes(self, statement: Statement) -> bool:
        """Tells whether an instruction is a step, or checks the result of one."""
        return statement.opcode == "call" and _STEP.search(statement.rest) is not None

    def model_of(self, symbol: str | None) -> Model | None:
        """Returns the model whose body has that symbol, if there is one."""
        return body.model if (body := self._bodies.get(symbol or "")) else None

    def _supply(self, request: Request) -> Callee:
        if (method := self._method(request)) is None:
            return super()._supply(request)
        meaning, result, operands, *_ = request
        body = self.supply(request._replace(is_plain=True))  # which refuses a wrong signature
        words = [
            meaning.function,
            *dict.fromkeys([result.suffix, operands[0].suffix]),
            meaning.rounding,
        ]
        name = self._new_name(re.sub(r"\W", "_", "_".join(filter(None, ["softfloat_own", *words]))))
        self.steps[name] = Step(name, request, method, body, self.helper)
        attributes = f"{_PURE} willreturn{'' if meaning.function in _SLOW else ' speculatable'}"
        return declared(name, result, operands, self.convention, attributes)

    def _method(self, request: Request) -> Method | None:
        meaning, result, operands, *_ = request
        is_usual = meaning.shape is Shape.LANES and not (meaning.ftz or self._options.rounding)
        if (
            request.is_plain
            or not is_usual
            or len(set(operands)) > 1
            or result.lanes != operands[0].lanes
        ):
            return None
        method = self.methods.find(meaning, operands, result)
        model = method and self.model(meaning, operands[0], result)
        return None if model and model.rules.faults else method

    def _adapted(self, request: Request, adapter: Adapter, parameters: Sequence[Value]) -> Value:
        """Follows a recipe on whole vectors, since a processor's steps take them whole."""
        meaning, result = request.meaning, request.result
        row, elements = BUILTINS[meaning.function], {x.type.element for x in parameters}
        takes_lanes = (
            callable(row.meaning) and meaning.shape is Shape.LANES and not row.takes_vectors
        )
        if request.is_plain or not (
            takes_lanes and result.lanes and elements in ({"float"}, {"double"})
        ):
            return super()._adapted(request, adapter, parameters)
        return adapter.build_whole(parameters)

    def _call(
        self,
        request: Request,
        builder: Builder,
        meaning: Meaning,
        operands: Sequence[Value],
        result: Type,
    ) -> list[Value]:
        kinds = tuple(x.type for x in operands)
        returned = kinds[0].of_integers(1) if meaning.function in COMPARISONS else result
        inner = Request(meaning._replace(shape=Shape.LANES), returned, kinds, request.abi)
        is_arithmetic = meaning.shape in (Shape.LANES, Shape.REDUCE) and not request.is_plain
        if is_arithmetic and (returned.lanes or self._method(inner)):
            return [builder.call(self.supply(inner), operands)]
        return super()._call(request, builder, meaning, operands, result)
