"""Makes the functions that rewritten sites call: the model's bodies, and adapters around them."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

from softfloat.codegen.builtins import native
from softfloat.codegen.builtins.spellings import Meaning, Shape
from softfloat.codegen.builtins.table import BY_DEFAULT
from softfloat.codegen.ir import mangling
from softfloat.codegen.ir.builder import Builder, Callee, declared
from softfloat.codegen.ir.types import TRUTH, Type, Value, holding, struct_of
from softfloat.codegen.printers.llvm_bodies import BodyPrinter, calling_convention
from softfloat.codegen.rewriter.adapters import (
    HALF,
    HALF_BITS,
    Adapter,
    WrongSignature,
    has_long_body,
)
from softfloat.codegen.rewriter.options import Options
from softfloat.codegen.rewriter.scanner import Abi
from softfloat.errors import SoftfloatError
from softfloat.model.functions import FUNCTIONS
from softfloat.model.models import Model
from softfloat.model.operations import Operation, all_operations
from softfloat.spec.formats import BOOL, F16, U32, Format
from softfloat.spec.signature import Signature
from softfloat.spec.trust import Trust


class Request(NamedTuple):
    """Asks for a function of this type, with this meaning."""

    meaning: Meaning
    result: Type
    operands: tuple[Type, ...]
    abi: Abi
    native: frozenset[str] = frozenset()  # the operations that it leaves to the device
    is_plain: bool = False  # whether it must call only bodies, even for a trusted device


class _Body(NamedTuple):
    """This is all that decides the text of a model's body."""

    model: Model
    name: str
    triple: str
    attributes: tuple[str, ...]
    half_as_bits: bool
    int64: bool | None  # None leaves it to the triple
    trust: Trust | None


class BodyLibrary:
    """Makes each function once, under a name that the module does not use.

    A large body takes a second to print, and many are never chosen. So the functions that `supply`
    gives only declare their bodies, and `completed` adds the text.
    """

    def __init__(
        self, triple: str, taken: Collection[str], options: Options, attributes: tuple[str, ...]
    ) -> None:
        self.convention = calling_convention(triple)
        self._triple, self._options, self._attributes = triple, options, attributes
        self._taken = set(taken)
        self._bodies: dict[str, _Body] = {}  # by their names
        self.supply = cache(self._supply)
        self._body, self.model = cache(self._make_body), cache(self._find_model)

    def operations_in(self, callee: Callee) -> set[str]:
        """Returns the names of the operations whose bodies a supplied function computes with."""
        return {body.model.operation.function.name for body in self._bodies_in(callee)}

    def completed(self, callee: Callee) -> Callee:
        """Returns a supplied function with the text of the bodies that it calls."""
        texts = dict(callee.definitions)
        for body in self._bodies_in(callee):
            texts |= _printed(body).definitions
        return callee._replace(definitions=texts)

    def _bodies_in(self, callee: Callee) -> list[_Body]:
        return [self._bodies[name] for name in callee.definitions if name in self._bodies]

    def _find_model(self, meaning: Meaning, operand: Type, result: Type) -> Model | None:
        """Returns the model of one lane, or None unless one operation does just that."""
        key = meaning.function, operand.format(meaning.operand_signed)
        operation = _operations().get((*key, None))
        operation = operation or _operations().get((*key, result.format(meaning.result_signed)))
        if operation is None:
            return None
        if meaning.ftz and not operation.may_flush:
            raise SoftfloatError(f"the model cannot flush {operation}")
        profile = self._options.profile if meaning.function in BY_DEFAULT else "exact"
        is_rounded = result.has_float and self._options.rounding in operation.function.roundings
        rounding = meaning.rounding or (self._options.rounding if is_rounded else None)
        return Model.of(operation, profile, self._options.ftz or meaning.ftz, rounding)

    def _supply(self, request: Request) -> Callee:
        meaning, result, operands, abi, *_ = request
        model = self.model(meaning, operands[0], result) if meaning.shape is Shape.LANES else None
        if model and _type_of(model) == (operands, (result,)) and not meaning.nan_sets_top_bit:
            return self._body(model, abi.scalars)

        builder = Builder()
        adapter = Adapter(builder, partial(self._call, request, builder), meaning, result)
        returned = self._adapted(request, adapter, [*map(builder.parameter, operands)])
        has_vectors = any(kind.lanes for kind in (result, *operands))
        attributes = ["nounwind"] if builder.uses_memory else ["nounwind", "readnone"]
        attributes += self._attributes + abi.scalars + (abi.vectors if has_vectors else ())
        name = self._new_name(_adapter_name(request, model))
        return builder.define(name, returned, self.convention, "internal", " ".join(attributes))

    def _adapted(self, _request: Request, adapter: Adapter, parameters: Sequence[Value]) -> Value:
        return adapter.build(parameters)

    def _call(
        self,
        request: Request,
        builder: Builder,
        meaning: Meaning,
        operands: Sequence[Value],
        result: Type,
    ) -> list[Value]:
        """Computes one operation on scalars, and returns its outputs."""
        if meaning.shape not in (Shape.LANES, Shape.REDUCE):
            return [self._convert_half_bits(request, builder, operands[0], result)]
        operands[0].type.require_format(signed=True)
        if result != TRUTH:
            result.require_format(signed=True)
        model = self.model(meaning, operands[0].type, result)
        if model is None or _type_of(model)[0] != tuple(x.type for x in operands):
            raise WrongSignature(request.meaning)
        if meaning.function in request.native and meaning.rounding in (None, "rte"):
            return [native.instruction(builder, meaning, operands, result)]
        returned = builder.call(self._body(model, request.abi.scalars), operands)
        if model.operation.result is BOOL:
            return [builder.cast("trunc", returned, TRUTH)]
        return builder.members(returned, _type_of(model)[1])

    def _convert_half_bits(
        self, request: Request, builder: Builder, operand: Value, result: Type
    ) -> Value:
        """Converts a float to or from the bits of a half, by a body that never names that type."""
        source, target = (HALF if kind == HALF_BITS else kind for kind in (operand.type, result))
        if (model := self.model(request.meaning, source, target)) is None:
            raise WrongSignature(request.meaning)
        return builder.call(self._body(model, request.abi.scalars, half_as_bits=True), [operand])

    def _make_body(self, model: Model, abi: tuple[str, ...], half_as_bits: bool = False) -> Callee:
        name = self._new_name(mangling.body_name(model) + ("_bits" if half_as_bits else ""))
        attributes, int64 = self._attributes + abi, None
        if has_long_body(model.operation.function.name):
            attributes += ("noduplicate",)  # or LLVM would unroll a loop that calls it
            int64 = self._options.int64 or None
        if trust := self._options.trust:
            trust = replace(trust, lacks=trust.lacks | self._options.lacks)
        self._bodies[name] = _Body(
            model, name, self._triple, attributes, half_as_bits, int64, trust
        )
        inputs, outputs = (
            [HALF_BITS if half_as_bits and x == HALF else x for x in kinds]
            for kinds in _type_of(model)
        )
        result = struct_of(outputs) if len(outputs) > 1 else outputs[0]
        return declared(name, result, inputs, self.convention, "nounwind readnone willreturn")

    def _new_name(self, name: str) -> str:
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name


def _adapter_name(request: Request, model: Model | None) -> str:
    meaning, result, operands, *_ = request
    pointers = "".join(f"_p{space}" for x in operands if (space := x.address_space) is not None)
    if model:
        operation = replace(model.operation, lanes=result.lanes or 1)
        return mangling.body_name(replace(model, operation=operation)) + pointers
    shape = "" if meaning.shape is Shape.LANES else meaning.shape.name.lower()
    types = [result, operands[0]] if meaning.function in FUNCTIONS else operands[:1]
    words = [shape, meaning.function, *(kind.suffix for kind in types), meaning.rounding or ""]
    return re.sub(r"\W", "_", "_".join(filter(None, ["softfloat", *words]))) + pointers


def _type_of(model: Model) -> tuple[tuple[Type, ...], ...]:
    """Returns the types of a model's inputs, and those of its outputs."""
    return tuple(
        tuple(holding(port.format) for port in ports) for ports in model.operation.signature
    )


@cache
def _operations() -> dict[tuple[str, Format | None, Format | None], Operation]:
    """Returns the operations by name and operand, and by result where there is a choice of that."""
    return {
        (o.function.name, o.operand, o.result if len(o.types) > 1 else None): o
        for o in all_operations()
    }


@cache
def _printed(body: _Body) -> Callee:
    model, name, triple, attributes, half_as_bits, int64, trust = body
    printer = BodyPrinter(triple, int64, attributes=attributes, trust=trust)
    signature = _with_half_as_bits(model.signature) if half_as_bits else model.signature
    return printer.body(model, name, signature)


def _with_half_as_bits(signature: Signature) -> Signature:
    """Returns the signature with a 32-bit integer for each port that is a half.

    The high 16 bits must be zero in an input, and may be anything in an output.
    """
    inputs, outputs = (
        tuple(port._replace(format=U32) if port.format is F16 else port for port in ports)
        for ports in signature
    )
    return Signature(inputs, outputs)
