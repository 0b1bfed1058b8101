"""The functions that rewritten sites call: the model's bodies, and adapters around them."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import cache, partial
from inspect import signature
from typing import NamedTuple

from softfloat.codegen import mangling
from softfloat.codegen.llvm_bodies import Bodies, calling_convention
from softfloat.codegen.rewriter.builtins import Meaning
from softfloat.codegen.rewriter.lane import TRUTH, Lane, Value, Writer
from softfloat.codegen.rewriter.metadata import Abi
from softfloat.codegen.rewriter.recipes import RECIPES
from softfloat.codegen.rewriter.types import Type, holding
from softfloat.errors import SoftfloatError
from softfloat.formats import BOOL, Float, Format
from softfloat.model import Model
from softfloat.operations import FUNCTIONS, Operation, all_operations


class Request(NamedTuple):
    """A function of this type, with this meaning."""

    meaning: Meaning
    result: Type
    operands: tuple[Type, ...]
    abi: Abi


class Supplied(NamedTuple):
    name: str
    texts: dict[str, str]  # its definition and all that it needs, by symbol
    functions: frozenset[str]  # the rows that it computes with


class Library:
    """Makes each function once, under a name that the module does not use."""

    def __init__(
        self, triple: str, taken: Collection[str], profile: str, ftz: bool, attributes: str
    ) -> None:
        self.convention = calling_convention(triple)
        self._triple, self._attributes = triple, attributes
        self._profile, self._ftz = profile, ftz
        self._taken, self._given = taken, set[str]()
        self.supply = cache(self._supply)
        self._body = cache(self._make_body)

    def model(self, request: Request) -> Model:
        """Of one lane, for a request that means a row."""
        meaning = request.meaning
        operand = _format(request.operands[0], meaning.operand_signed)
        if (meaning.function, operand, None) in _operations():
            return self._model(meaning, operand, None)
        return self._model(meaning, operand, _format(request.result, meaning.result_signed))

    def _model(self, meaning: Meaning, operand: Format, result: Format | None) -> Model:
        operation = _operations().get((meaning.function, operand, result))
        if operation is None:
            raise _misfit(meaning)
        if meaning.ftz and not operation.may_flush:
            raise SoftfloatError(f"the model cannot flush {operation}")
        return Model.of(operation, self._profile, self._ftz or meaning.ftz, meaning.rounding)

    def _supply(self, request: Request) -> Supplied:
        meaning, result, operands, abi = request
        if meaning.function in RECIPES:
            return self._adapter(request, *self._by_recipe(request))
        model = self.model(request)
        inputs, outputs = model.operation.signature
        arity = len(inputs)
        pointees = [holding(port.format, result.lanes) for port in outputs[1:]]
        spaces = list(map(Type.address_space_for, operands[arity:], pointees))
        fits = (
            [kind.lane for kind in operands[:arity]] == [holding(port.format) for port in inputs]
            and len(operands) == arity + len(pointees)
            and None not in spaces
        )
        if not fits:
            raise _misfit(meaning)
        if not pointees and result == holding(outputs[0].format) and not _lanes(operands):
            return self._body(model, abi.scalars)
        name = mangling.body_name(with_lanes(model, result.lanes))
        name += "".join(f"_p{space}" for space in spaces)
        return self._adapter(request, name, arity, partial(self._call, model, abi))

    def _by_recipe(self, request: Request) -> tuple[str, int, _Compute]:
        meaning, _, operands, abi = request
        recipe, fmt = RECIPES[meaning.function], _format(operands[0], True)
        arity = len(signature(recipe).parameters) - 1
        if not isinstance(fmt, Float) or [k.lane for k in operands] != [holding(fmt)] * arity:
            raise _misfit(meaning)

        def compute(writer: Writer, used: list[Supplied], values: Sequence[Value]) -> list[Value]:
            def apply(function: str, values: Sequence[Value]) -> Value:
                model = self._model(meaning._replace(function=function), fmt, None)
                return self._call(model, abi, writer, used, values)[0]

            return [recipe(Lane(writer, fmt, apply), *values)]

        vector = f"v{operands[0].lanes}" if operands[0].lanes else ""
        words = re.sub(r"\W", "_", meaning.function)
        return f"softfloat_{words}_{vector}{fmt.name}", arity, compute

    def _call(
        self, model: Model, abi: Abi, writer: Writer, used: list[Supplied], values: Sequence[Value]
    ) -> list[Value]:
        used.append(body := self._body(model, abi.scalars))
        formats = [port.format for port in model.operation.signature.outputs]
        kinds = list(map(holding, formats))
        whole = Type(f"{{{', '.join(map(str, kinds))}}}") if len(kinds) > 1 else kinds[0]
        arguments = ", ".join(map(str, values))
        outputs = [writer.emit(whole, f"call {self.convention} {whole} @{body.name}({arguments})")]
        if len(kinds) > 1:
            outputs = [
                writer.emit(k, f"extractvalue {outputs[0]}, {i}") for i, k in enumerate(kinds)
            ]
        return [
            writer.cast("trunc", value, TRUTH) if fmt is BOOL else value
            for value, fmt in zip(outputs, formats, strict=True)
        ]

    def _adapter(self, request: Request, name: str, arity: int, compute: _Compute) -> Supplied:
        """Computes lane by lane, and stores further outputs through the last operands."""
        meaning, result, operands, abi = request
        if _lanes(operands[:arity]) != ({result.lanes} if result.lanes else set()):
            raise _misfit(meaning)
        writer, used = Writer(), list[Supplied]()
        parameters = [Value(kind, f"%p{i}") for i, kind in enumerate(operands)]
        lanes = [
            compute(writer, used, [_extracted(writer, x, lane) for x in parameters[:arity]])
            for lane in range(result.lanes or 1)
        ]
        for outputs in lanes:
            if outputs[0].type == TRUTH and result.integer_bits:  # OpenCL's vectors have -1
                outputs[0] = writer.resized(outputs[0], result.lane, signed=result.lanes > 0)
        returned, *stored = (_gathered(writer, x, result.lanes) for x in zip(*lanes, strict=True))
        if returned.type != result:
            raise _misfit(meaning)
        for value, pointer in zip(stored, parameters[arity:], strict=True):
            writer.lines.append(f"store {value}, {pointer}")
        name = self._new_name(name)
        attributes = f"nounwind{'' if stored else ' readnone'}{self._attributes}{abi.scalars}"
        attributes += abi.vectors if result.lanes else ""
        head = " ".join(filter(None, ["define internal", self.convention, str(result)]))
        head += f' @"{name}"({", ".join(map(str, parameters))}) {attributes} {{'
        text = "\n  ".join([head, *writer.lines, f"ret {returned}\n}}\n"])
        texts = {symbol: text for body in used for symbol, text in body.texts.items()}
        functions = frozenset(function for body in used for function in body.functions)
        return Supplied(name, texts | {name: text}, functions)

    def _make_body(self, model: Model, attributes: str) -> Supplied:
        name = self._new_name(mangling.body_name(model))
        texts = {
            s: t for s, t in _printed(model, name, self._triple).items() if s not in self._taken
        }
        head, _, rest = texts[name].partition("\n{")
        texts[name] = f"{head}{self._attributes}{attributes}\n{{{rest}"
        return Supplied(name, texts, frozenset({model.operation.function.name}))

    def _new_name(self, name: str) -> str:
        while name in self._taken or name in self._given:
            name += "_"
        self._given.add(name)
        return name


_Compute = Callable[[Writer, list[Supplied], Sequence[Value]], list[Value]]


def defines(meaning: Meaning) -> bool:
    return meaning.function in FUNCTIONS or meaning.function in RECIPES


def with_lanes(model: Model, lanes: int) -> Model:
    return replace(model, operation=replace(model.operation, lanes=lanes or 1))


@cache
def _operations() -> dict[tuple[str, Format, Format | None], Operation]:
    """By name and operand, and by result where there is a choice of that."""
    return {
        (o.function.name, o.operand, o.result if len(o.types) > 1 else None): o
        for o in all_operations()
    }


@cache
def _printed(model: Model, name: str, triple: str) -> dict[str, str]:
    """The function, and the intrinsics that it uses."""
    bodies = Bodies(triple)
    bodies.scalar(model.program.graph, name, internal=True)
    return {function.name: str(function) for function in bodies.module.functions}


def _format(kind: Type, signed: bool) -> Format:
    if fmt := kind.format(signed):
        return fmt
    raise SoftfloatError(f"the model has no type {kind} for it")


def _misfit(meaning: Meaning) -> SoftfloatError:
    return SoftfloatError(f"its signature is not that of {meaning.builtin or meaning.function}")


def _lanes(kinds: Sequence[Type]) -> set[int]:
    return {kind.lanes for kind in kinds if kind.lanes}


def _extracted(writer: Writer, value: Value, lane: int) -> Value:
    """A scalar beside vectors serves every lane."""
    if not value.type.lanes:
        return value
    return writer.emit(value.type.lane, f"extractelement {value}, i32 {lane}")


def _gathered(writer: Writer, values: Sequence[Value], lanes: int) -> Value:
    if not lanes:
        return values[0]
    vector = Value(Type(values[0].type.element, lanes), "zeroinitializer")
    for lane, value in enumerate(values):
        vector = writer.emit(vector.type, f"insertelement {vector}, {value}, i32 {lane}")
    return vector
