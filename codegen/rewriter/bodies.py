"""The functions that rewritten sites call: the model's bodies, and adapters around them."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

from softfloat.codegen.ir import mangling
from softfloat.codegen.printers.llvm_bodies import Bodies, calling_convention
from softfloat.codegen.rewriter.adapters import Adapter, Misfit
from softfloat.codegen.rewriter.builtins import BY_DEFAULT, Meaning, Shape
from softfloat.codegen.rewriter.lane import TRUTH, Value, Writer
from softfloat.codegen.rewriter.metadata import Abi
from softfloat.codegen.rewriter.types import Type, holding
from softfloat.errors import SoftfloatError
from softfloat.model.functions import FUNCTIONS
from softfloat.model.models import Model
from softfloat.model.operations import Operation, all_operations
from softfloat.spec.formats import BOOL, Format


class Request(NamedTuple):
    """A function of this type, with this meaning."""

    meaning: Meaning
    result: Type
    operands: tuple[Type, ...]
    abi: Abi
    native: frozenset[str] = frozenset()  # the rows that it leaves to the device


class Supplied(NamedTuple):
    name: str
    texts: dict[str, str]  # its definition and all that it needs, by symbol
    functions: frozenset[str]  # the rows whose bodies it computes with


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

    def model(self, meaning: Meaning, operand: Type, result: Type) -> Model | None:
        """Of one lane. None unless a row has just that."""
        key = meaning.function, operand.format(meaning.operand_signed)
        operation = _operations().get((*key, None))
        operation = operation or _operations().get((*key, result.format(meaning.result_signed)))
        if operation is None:
            return None
        if meaning.ftz and not operation.may_flush:
            raise SoftfloatError(f"the model cannot flush {operation}")
        profile = self._profile if meaning.function in BY_DEFAULT else "exact"
        return Model.of(operation, profile, self._ftz or meaning.ftz, meaning.rounding)

    def _supply(self, request: Request) -> Supplied:
        meaning, result, operands, abi, _ = request
        model = self.model(meaning, operands[0], result) if meaning.shape is Shape.LANES else None
        if model and _type_of(model) == (operands, (result,)):
            return self._body(model, abi.scalars)

        writer, used = Writer(), list[Supplied]()
        parameters = [Value(kind, f"%p{i}") for i, kind in enumerate(operands)]
        call = partial(self._call, request, writer, used)
        returned = Adapter(writer, call, meaning, result).build(parameters)
        name = self._new_name(_adapter_name(request, model))
        attributes = f"nounwind{'' if writer.uses_memory else ' readnone'}{self._attributes}"
        has_vectors = any(kind.lanes for kind in (result, *operands))
        attributes += abi.scalars + (abi.vectors if has_vectors else "")
        head = " ".join(filter(None, ["define internal", self.convention, str(result)]))
        head += f' @"{name}"({", ".join(map(str, parameters))}) {attributes} {{'
        text = "\n  ".join([head, *writer.lines, f"ret {returned}".strip()]) + "\n}\n"
        texts = {symbol: text for body in used for symbol, text in body.texts.items()}
        functions = frozenset(function for body in used for function in body.functions)
        return Supplied(name, texts | {name: text}, functions)

    def _call(
        self,
        request: Request,
        writer: Writer,
        used: list[Supplied],
        meaning: Meaning,
        operands: Sequence[Value],
        result: Type,
    ) -> list[Value]:
        for kind in (operands[0].type, result) if result != TRUTH else (operands[0].type,):
            kind.require_format(signed=True)
        model = self.model(meaning, operands[0].type, result)
        if model is None or _type_of(model)[0] != tuple(x.type for x in operands):
            raise Misfit(request.meaning)
        if meaning.function in request.native and meaning.rounding in (None, "rte"):
            return [self._native(writer, used, model.operation, operands)]
        used.append(body := self._body(model, request.abi.scalars))
        first, *others = _type_of(model)[1]
        whole = Type(f"{{{', '.join(map(str, [first, *others]))}}}") if others else first
        returned = writer.call(self.convention, whole, body.name, operands)
        if others:
            return [
                writer.emit(kind, f"extractvalue {returned}, {i}")
                for i, kind in enumerate([first, *others])
            ]
        return [
            writer.cast("trunc", returned, TRUTH) if model.operation.result is BOOL else returned
        ]

    def _native(
        self, writer: Writer, used: list[Supplied], operation: Operation, operands: Sequence[Value]
    ) -> Value:
        spelled, kind = str(operation.function.names.llvm), operands[0].type
        if not spelled.startswith("llvm."):
            return writer.binary(spelled, *operands)
        symbol = f"{spelled}.{operation.operand.name}"
        declaration = f"declare {kind} @{symbol}({', '.join(str(x.type) for x in operands)})\n"
        used.append(Supplied(symbol, self._absent({symbol: declaration}), frozenset()))
        return writer.call("", kind, symbol, operands)

    def _make_body(self, model: Model, attributes: str) -> Supplied:
        name = self._new_name(mangling.body_name(model))
        texts = self._absent(_printed(model, name, self._triple))
        head, _, rest = texts[name].partition("\n{")
        texts[name] = f"{head}{self._attributes}{attributes}\n{{{rest}"
        return Supplied(name, texts, frozenset({model.operation.function.name}))

    def _absent(self, texts: dict[str, str]) -> dict[str, str]:
        return {symbol: text for symbol, text in texts.items() if symbol not in self._taken}

    def _new_name(self, name: str) -> str:
        while name in self._taken or name in self._given:
            name += "_"
        self._given.add(name)
        return name


def _adapter_name(request: Request, model: Model | None) -> str:
    meaning, result, operands, *_ = request
    pointers = "".join(f"_p{space}" for x in operands if (space := x.address_space) is not None)
    if model:
        operation = replace(model.operation, lanes=result.lanes or 1)
        return mangling.body_name(replace(model, operation=operation)) + pointers
    shape = "" if meaning.shape is Shape.LANES else meaning.shape.name.lower()
    types = [result, operands[0]] if meaning.function in FUNCTIONS else operands[:1]
    words = [shape, meaning.function, *(kind.word for kind in types), meaning.rounding or ""]
    return re.sub(r"\W", "_", "_".join(filter(None, ["softfloat", *words]))) + pointers


def _type_of(model: Model) -> tuple[tuple[Type, ...], ...]:
    return tuple(
        tuple(holding(port.format) for port in ports) for ports in model.operation.signature
    )


@cache
def _operations() -> dict[tuple[str, Format | None, Format | None], Operation]:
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
