"""Adapters: functions of a site's own type, which compute with the model's scalar bodies."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial, reduce
from inspect import signature
from typing import NamedTuple, Protocol

from softfloat.codegen.rewriter.builtins import CAST, Meaning, Shape
from softfloat.codegen.rewriter.lane import TRUTH, Lane, Value, Writer
from softfloat.codegen.rewriter.recipes import CLASS_MASK, RECIPES
from softfloat.codegen.rewriter.types import Type
from softfloat.errors import SoftfloatError
from softfloat.model.functions import FUNCTIONS
from softfloat.spec.formats import Float

_HALF = Type("half")


class Misfit(SoftfloatError):
    def __init__(self, meaning: Meaning) -> None:
        super().__init__(f"its signature is not that of {meaning.function}")


class Caller(Protocol):
    def __call__(self, meaning: Meaning, operands: Sequence[Value], result: Type) -> list[Value]:
        """The outputs of a row's body. `result` counts only where the row has a choice."""


class Adapter(NamedTuple):
    writer: Writer
    call: Caller
    meaning: Meaning
    result: Type

    def build(self, parameters: Sequence[Value]) -> Value:
        """Writes the instructions, and gives what to return."""
        returned = _SHAPES[self.meaning.shape](self, *parameters)
        self.require(returned.type == self.result)
        return returned

    def require(self, fits: object) -> None:
        if not fits:
            raise Misfit(self.meaning)

    def lane(self, operands: Sequence[Value], result: Type) -> list[Value]:
        if self.meaning.function in RECIPES:
            return [self._by_recipe(operands)]
        if self.meaning.function == CAST:
            return [self._converted(operands[0], result)]
        return self.call(self.meaning, operands, result)

    def _by_recipe(self, operands: Sequence[Value]) -> Value:
        kind = operands[0].type
        fmt = kind.require_format(signed=True)
        if not isinstance(fmt, Float) or not {x.type for x in operands} <= {kind, CLASS_MASK}:
            raise Misfit(self.meaning)

        def apply(function: str, values: Sequence[Value]) -> Value:
            return self.call(self.meaning._replace(function=function), values, kind)[0]

        return RECIPES[self.meaning.function](Lane(self.writer, fmt, apply), *operands)

    def _converted(self, operand: Value, result: Type) -> Value:
        """LLVM also casts integers of odd widths, and OpenCL a type to itself."""
        if operand.type == result:
            return operand
        operand = self.writer.resized(operand, _whole(operand.type), self.meaning.operand_signed)
        (converted,) = self.call(self.meaning, [operand], _whole(result))
        return self.writer.resized(converted, result, self.meaning.result_signed)


def _whole(kind: Type) -> Type:
    bits = kind.integer_bits
    return (
        Type("i32" if bits < 32 else "i64")
        if bits and bits < 64 and not kind.format(True)
        else kind
    )


def _lane_by_lane(adapter: Adapter, *parameters: Value) -> Value:
    """Further outputs are stored through the last parameters."""
    writer, _, meaning, result = adapter
    row = FUNCTIONS.get(meaning.function)
    arity = row.arity if row else len(signature(RECIPES[meaning.function]).parameters) - 1
    operands, pointers = parameters[:arity], parameters[arity:]
    adapter.require(
        len(operands) == arity and {x.type.lanes for x in operands} | {0} == {result.lanes, 0}
    )
    lanes = []
    for lane in range(result.lanes or 1):
        first, *others = adapter.lane([writer.extracted(x, lane) for x in operands], result.lane)
        if first.type == TRUTH and result.integer_bits:  # in OpenCL's vectors, truth is -1
            first = writer.resized(first, result.lane, signed=result.lanes > 0)
        lanes.append([first, *others])
    returned, *stored = (writer.gathered(x, result.lanes) for x in zip(*lanes, strict=True))
    adapter.require(len(stored) == len(pointers))
    for value, pointer in zip(stored, pointers, strict=True):
        adapter.require(pointer.type.points_to(value.type))
        writer.store(value, pointer)
    return returned


def _reduction(adapter: Adapter, *parameters: Value) -> Value:
    """From left to right, after any starting value."""
    lanes = [adapter.writer.extracted(x, i) for x in parameters for i in range(x.type.lanes or 1)]
    return reduce(lambda x, y: adapter.lane([x, y], x.type)[0], lanes)


def _load_halves(aligned: bool, adapter: Adapter, *parameters: Value) -> Value:
    writer, result = adapter.writer, adapter.result
    places = _places(adapter, parameters, result.lanes, aligned)
    lanes = [adapter.lane([writer.load(_HALF, at)], result.lane)[0] for at in places]
    return writer.gathered(lanes, result.lanes)


def _store_halves(aligned: bool, adapter: Adapter, data: Value, *parameters: Value) -> Value:
    writer = adapter.writer
    for lane, at in enumerate(_places(adapter, parameters, data.type.lanes, aligned)):
        writer.store(adapter.lane([writer.extracted(data, lane)], _HALF)[0], at)
    return Value(Type("void"), "")


def _places(
    adapter: Adapter, parameters: Sequence[Value], lanes: int, aligned: bool
) -> list[Value]:
    adapter.require(len(parameters) == 2)
    writer, (offset, pointer), count = adapter.writer, parameters, lanes or 1
    adapter.require(offset.type.integer_bits and pointer.type.points_to(_HALF))
    first = writer.binary("mul", offset, 4 if aligned and count == 3 else count)
    indices = [writer.binary("add", first, lane) for lane in range(count)]
    return [writer.emit(pointer.type, f"getelementptr {_HALF}, {pointer}, {i}") for i in indices]


_SHAPES: dict[Shape, Callable[..., Value]] = {
    Shape.LANES: _lane_by_lane,
    Shape.REDUCE: _reduction,
    Shape.VLOAD: partial(_load_halves, False),
    Shape.VLOADA: partial(_load_halves, True),
    Shape.VSTORE: partial(_store_halves, False),
    Shape.VSTOREA: partial(_store_halves, True),
}
