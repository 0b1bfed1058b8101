"""Defines the operation, which is a function with its types, and parses its name."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from functools import cached_property

from softfloat.errors import SoftfloatError
from softfloat.model.functions import FUNCTIONS, function_named
from softfloat.model.rows import Function
from softfloat.spec.formats import FORMATS, Float, Format, Integer
from softfloat.spec.signature import Port, Signature

__all__ = ["FUNCTIONS", "VECTOR_LANES", "Function", "Operation", "all_operations"]

VECTOR_LANES = (2, 3, 4, 8, 16)
_OPENCL_ROUNDINGS = ("rte", "rtz", "rtp", "rtn")


@dataclass(frozen=True)
class Operation:
    """A function with its types, such as fma.f32, convert_sat.i32.f32 or fmod.v4f32."""

    function: Function
    result: Format
    operand: Format
    lanes: int = 1

    @classmethod
    def parse(cls, word: str | Operation) -> Operation:
        if isinstance(word, Operation):
            return word
        if not isinstance(word, str):
            raise SoftfloatError(f"an operation is one word, such as 'fma.f32', not {word!r}")
        name, *types = word.lower().split(".")
        function = function_named(name)
        conversion = function.conversion
        allowed = [conversion.targets, function.operands] if conversion else [function.operands]
        if len(types) != len(allowed):
            example = ".".join([name, *(formats[1].name for formats in allowed)])
            wanted = "two types, to and from" if conversion else "one type"
            raise SoftfloatError(f"{word!r}: {name} takes {wanted}, as in {example}")
        parsed = [_parse_type(word, *pair) for pair in zip(types, allowed, strict=True)]
        (result, lanes), (operand, operand_lanes) = parsed[0], parsed[-1]
        if lanes != operand_lanes:
            raise SoftfloatError(f"{word!r}: both types need the same number of lanes")
        if conversion and not conversion.exists(result, operand):
            raise SoftfloatError(f"{word!r}: {name} has no conversion from {operand} to {result}")
        return cls(function, function.result or result, operand, lanes)

    @property
    def arity(self) -> int:
        return self.function.arity

    @cached_property
    def signature(self) -> Signature:
        """Returns the inputs and outputs of one lane."""
        function, operand = self.function, self.operand
        formats = (operand, function.second_operand or operand, operand)[: self.arity]
        others = (Port(name, fmt or operand) for name, fmt in function.more_outputs)
        return Signature(tuple(map(Port, "abc", formats)), (Port("result", self.result), *others))

    @property
    def types(self) -> tuple[Format, ...]:
        """Returns the formats that the operation's name gives, in that order."""
        return (self.result, self.operand) if self.function.conversion else (self.operand,)

    @property
    def is_in_opencl(self) -> bool:
        """Tells whether OpenCL C has all of this operation's types."""
        return all(fmt.spelling.in_opencl for fmt in self.types)

    @property
    def has_flags(self) -> bool:
        return self.function.has_flags and any(isinstance(fmt, Float) for fmt in self.types)

    @property
    def may_flush(self) -> bool:
        """Tells whether a flushing device can give other results."""
        source, to = self.operand, self.result
        if not isinstance(source, Float):
            return False
        return source.may_flush or (
            isinstance(to, Float) and to.may_flush and source.bias >= to.bias
        )

    @cached_property
    def rounds(self) -> bool:
        """Tells whether a result can be inexact, and so need rounding."""
        source, to = self.operand, self.result
        if to is not source and isinstance(to, Float):
            return not to.holds(source)
        return bool(self.function.roundings) and isinstance(source, Float)

    @cached_property
    def roundings(self) -> tuple[str, ...]:
        """Returns the operation's rounding modes, with the default first."""
        if not self.rounds:
            return ("rte",)
        modes = self.function.roundings
        conversion = self.function.conversion
        truncates = conversion and conversion.saturates and isinstance(self.result, Integer)
        return tuple(dict.fromkeys(("rtz", *modes))) if truncates else modes

    @cached_property
    def builtin_roundings(self) -> tuple[str, ...]:
        """Returns the rounding modes that OpenCL C, and so libclc, has a function for."""
        if "{rounding}" in (self.function.names.opencl or ""):
            return tuple(mode for mode in self.roundings if mode in _OPENCL_ROUNDINGS)
        return self.roundings[:1]

    @property
    def scalar(self) -> Operation:
        return replace(self, lanes=1)

    def __str__(self) -> str:
        prefix = f"v{self.lanes}" if self.lanes > 1 else ""
        return ".".join([self.function.name, *(prefix + fmt.name for fmt in self.types)])

    __repr__ = __str__


def _parse_type(word: str, name: str, allowed: tuple[Format, ...]) -> tuple[Format, int]:
    vector = re.fullmatch(r"v(\d{1,4})(.*)", name)
    lanes, scalar = (int(vector[1]), vector[2]) if vector else (1, name)
    if FORMATS.get(scalar) not in allowed:
        choices = ", ".join(fmt.name for fmt in allowed)
        raise SoftfloatError(f"{word!r}: the type {scalar!r} is not one of {choices}")
    if vector and lanes not in VECTOR_LANES:
        raise SoftfloatError(f"{word!r}: a vector has 2, 3, 4, 8 or 16 lanes")
    return FORMATS[scalar], lanes


def all_operations() -> list[Operation]:
    """Returns every scalar operation."""
    return [
        Operation(function, function.result or result, operand)
        for function in FUNCTIONS.values()
        for operand in function.operands
        for result in (function.conversion.targets if function.conversion else [operand])
        if not function.conversion or function.conversion.exists(result, operand)
    ]
