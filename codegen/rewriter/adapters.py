"""Writes adapters: functions of a site's own type, which call the model's scalar bodies."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial, reduce
from inspect import signature
from typing import NamedTuple, Protocol

from softfloat.codegen.builtins.recipes import Arithmetic, Recipe, isnan
from softfloat.codegen.builtins.spellings import Meaning, Shape
from softfloat.codegen.builtins.table import BUILTINS, CAST, NAN
from softfloat.codegen.ir.builder import Builder, constant
from softfloat.codegen.ir.types import INT, LONG, NOTHING, TRUTH, Type, Value
from softfloat.errors import SoftfloatError
from softfloat.model.functions import FUNCTIONS
from softfloat.spec.formats import F16, Float

HALF = Type("half")
# vload_half and vstore_half need no support for half, so their adapters handle only its bits.
# Those travel in 32 bits, and only a load or a store of one half needs an integer of 16.
HALF_BITS, _SHORT = INT, Type("i16")
_HALF_ALIGNMENT = ", align 2"
# A Vulkan driver inlines every call, so more lanes than this take turns in a loop. Fewer do not,
# since lavapipe limits the turns of all a work-item's loops.
_MOST_LONG_CALLS = 4


def has_long_body(function: str) -> bool:
    """Tells whether a function's body is so long that each copy of it slows a compiler down."""
    return function in FUNCTIONS and FUNCTIONS[function].is_of_library


class WrongSignature(SoftfloatError):
    def __init__(self, meaning: Meaning) -> None:
        super().__init__(f"its signature is not that of {meaning.function}")


class Caller(Protocol):
    def __call__(self, meaning: Meaning, operands: Sequence[Value], result: Type) -> list[Value]:
        """Calls an operation's body, and returns its outputs. `result` counts in a conversion."""


class Adapter(NamedTuple):
    """Writes one adapter, lane by lane."""

    builder: Builder
    call: Caller
    meaning: Meaning
    result: Type

    def build(self, parameters: Sequence[Value]) -> Value:
        """Writes the instructions, and returns the adapter's result."""
        takes_vectors = BUILTINS[self.meaning.function].takes_vectors
        write = _whole_vectors if takes_vectors else _SHAPES[self.meaning.shape]
        returned = write(self, *parameters)
        self.require(returned.type == self.result)
        return returned

    def build_whole(self, parameters: Sequence[Value]) -> Value:
        """Does as `build` does, but follows a recipe once for all the lanes of its vectors."""
        widest = max(parameters, key=lambda x: x.type.lanes)
        self.require(len(parameters) == _arity(self.meaning))
        [value] = self.lane([self.builder.like(widest, x) for x in parameters], self.result)
        if value.type.lane == TRUTH and self.result.is_integer:
            value = self.builder.resized(value, self.result, signed=True)
        self.require(value.type == self.result)
        return value

    def require(self, fits: object) -> None:
        if not fits:
            raise WrongSignature(self.meaning)

    def lane(self, operands: Sequence[Value], result: Type) -> list[Value]:
        """Computes one lane, and returns its outputs."""
        if callable(recipe := BUILTINS[self.meaning.function].meaning):
            return [self.by_recipe(recipe, operands, result)]
        if self.meaning.function == CAST:
            return [self._converted(operands[0], result)]
        return self.call(self.meaning, operands, result)

    def by_recipe(self, recipe: Recipe, operands: Sequence[Value], result: Type) -> Value:
        """Computes a builtin that a recipe defines: one lane of it, unless it takes vectors."""
        if self.meaning.function == NAN:
            self.require(operands[0].type.is_integer)
            return recipe(self._arithmetic(result), *operands)
        do = self._arithmetic(operands[0].type)
        others = {INT} if self.meaning.function == "is.fpclass" else set()
        self.require({x.type for x in operands} <= {do.type, *others})
        if self.meaning.ftz:  # a recipe that only moves bits would keep a subnormal
            operands = [_flushed(do, x) for x in operands]
        return recipe(do, *operands)

    def _arithmetic(self, kind: Type) -> Arithmetic:
        """Returns the model's arithmetic on a type, which must be a float."""
        fmt = kind.require_format(signed=True)
        if not isinstance(fmt, Float):
            raise WrongSignature(self.meaning)

        def apply(function: str, values: Sequence[Value], result: Type) -> Value:
            return self.call(self.meaning._replace(function=function), values, result)[0]

        return Arithmetic(self.builder, kind, fmt, apply)

    def _converted(self, operand: Value, result: Type) -> Value:
        """Converts one lane, even an integer of an odd width, or a type to itself."""
        if operand.type == result:
            return operand
        operand = self.builder.resized(operand, _whole(operand.type), self.meaning.operand_signed)
        (converted,) = self.call(self.meaning, [operand], _whole(result))
        converted = self.builder.resized(converted, result, self.meaning.result_signed)
        if not self.meaning.nan_sets_top_bit:
            return converted
        self.require(result.is_integer)
        top_bit = constant(result, -(1 << (result.bits - 1)))
        is_nan = isnan(self._arithmetic(operand.type), operand)
        return self.builder.select(is_nan, top_bit, converted)


def _flushed(do: Arithmetic, x: Value) -> Value:
    """Returns a float as it is, or a zero of its sign if it is subnormal."""
    zero = do.float(do.builder.binary("and", do.bits(x), do.format.sign_bit))
    return do.select(do.is_below(x, do.format.min_normal), zero, x)


def _whole(kind: Type) -> Type:
    """Returns a type of the model's that holds an integer of an odd width. Others stay."""
    if kind.is_integer and kind.bits < 64 and not kind.format(signed=True):
        return INT if kind.bits < 32 else LONG
    return kind


def _arity(meaning: Meaning) -> int:
    if callable(recipe := BUILTINS[meaning.function].meaning):
        return len(signature(recipe).parameters) - 1
    return FUNCTIONS[meaning.function].arity


def _whole_vectors(adapter: Adapter, *operands: Value) -> Value:
    """Computes a geometric function, each lane of which depends on all the operands' lanes."""
    function, lanes = adapter.meaning.function, operands[0].type.lanes
    adapter.require(len(operands) == _arity(adapter.meaning))
    adapter.require(function != "cross" or lanes in (3, 4))
    recipe = BUILTINS[function].meaning
    assert callable(recipe)
    return adapter.by_recipe(recipe, operands, adapter.result)


def _lane_by_lane(adapter: Adapter, *parameters: Value) -> Value:
    """Computes each lane apart. The last outputs are stored through the last parameters."""
    builder, _, meaning, result = adapter
    arity = _arity(meaning)
    operands, pointers = parameters[:arity], parameters[arity:]
    adapter.require(len(operands) == arity)
    count, first_type = max(x.type.lanes for x in operands), (*result.members, operands[0].type)[0]
    adapter.require({x.type.lanes for x in operands} <= {count, 0} and first_type.lanes == count)

    def one_lane(scalars: Sequence[Value]) -> list[Value]:
        first, *others = adapter.lane(scalars, first_type.lane)
        if first.type == TRUTH and result.is_integer:  # in OpenCL's vectors, truth is -1
            first = builder.resized(first, result.lane, signed=count > 0)
        return [first, *others]

    if count > _MOST_LONG_CALLS and has_long_body(meaning.function):
        outputs = builder.for_each_lane(one_lane, operands)
    else:
        lanes = [one_lane([builder.lane(x, i) for x in operands]) for i in range(count or 1)]
        outputs = [builder.gathered(x, count) for x in zip(*lanes, strict=True)]
    returned, stored = outputs[: len(result.members)], outputs[len(result.members) :]
    adapter.require(tuple(x.type for x in returned) == result.members)
    adapter.require(len(stored) == len(pointers))
    for value, pointer in zip(stored, pointers, strict=True):
        adapter.require(pointer.type.points_to(value.type))
        builder.store(value, pointer)
    return builder.packed(returned, result)


def _reduction(adapter: Adapter, *parameters: Value) -> Value:
    """Combines the lanes from left to right, after any starting value."""
    lanes = [lane for x in parameters for lane in adapter.builder.lanes(x)]
    return reduce(lambda x, y: adapter.lane([x, y], x.type)[0], lanes)


def _load_halves(aligned: bool, adapter: Adapter, *parameters: Value) -> Value:
    """Loads halves as integer words, and converts each."""
    builder, result = adapter.builder, adapter.result
    adapter.require(result.has_float)
    word, places = _places(adapter, parameters, result.lanes, aligned)
    lanes = []
    for place in places:
        bits = builder.resized(builder.load(word, place, _HALF_ALIGNMENT), HALF_BITS)
        for shift in range(0, word.bits, HALF.bits):
            half = builder.binary("and", builder.binary("lshr", bits, shift), F16.mask)
            lanes += adapter.lane([half], result.lane)
    return builder.gathered(lanes, result.lanes)


def _store_halves(aligned: bool, adapter: Adapter, data: Value, *parameters: Value) -> Value:
    """Converts each lane to a half, and stores them as integer words."""
    builder, lanes = adapter.builder, iter(adapter.builder.lanes(data))
    adapter.require(data.type.has_float)
    word, places = _places(adapter, parameters, data.type.lanes, aligned)
    for place in places:
        bits = constant(HALF_BITS, 0)
        for shift in range(0, word.bits, HALF.bits):
            half = builder.binary("and", adapter.lane([next(lanes)], HALF_BITS)[0], F16.mask)
            bits = builder.binary("or", bits, builder.binary("shl", half, shift))
        builder.store(builder.resized(bits, word), place, _HALF_ALIGNMENT)
    return NOTHING


def _places(
    adapter: Adapter, parameters: Sequence[Value], lanes: int, aligned: bool
) -> tuple[Type, list[Value]]:
    """Returns the type of the words that vload_half or vstore_half touches, and their addresses.

    An even number of halves goes in pairs, as in clspv, so that it needs no 16-bit integers.
    """
    adapter.require(len(parameters) == 2)
    builder, (offset, pointer), count = adapter.builder, parameters, lanes or 1
    adapter.require(offset.type.is_integer and pointer.type.points_to(HALF))
    word, halves_per_word = (_SHORT, 1) if count % 2 else (INT, 2)
    words = count // halves_per_word
    pointer = builder.cast(
        "bitcast", pointer, Type(pointer.type.element.replace("half", word.element))
    )
    first = builder.binary("mul", offset, 4 if aligned and count == 3 else words)
    return word, [
        builder.address(word, pointer, builder.binary("add", first, i)) for i in range(words)
    ]


_SHAPES: dict[Shape, Callable[..., Value]] = {
    Shape.LANES: _lane_by_lane,
    Shape.REDUCE: _reduction,
    Shape.VLOAD: partial(_load_halves, False),
    Shape.VLOADA: partial(_load_halves, True),
    Shape.VSTORE: partial(_store_halves, False),
    Shape.VSTOREA: partial(_store_halves, True),
}
