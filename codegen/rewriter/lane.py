"""Writes the instructions of one function, in syntax that LLVM 14 and later all read."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from softfloat.codegen.rewriter.types import Type, holding
from softfloat.formats import Float

TRUTH = Type("i1")


class Value(NamedTuple):
    type: Type
    name: str

    def __str__(self) -> str:
        return f"{self.type} {self.name}"


class Writer:
    def __init__(self) -> None:
        self.lines: list[str] = []

    def emit(self, kind: Type, instruction: str) -> Value:
        value = Value(kind, f"%v{len(self.lines)}")
        self.lines.append(f"{value.name} = {instruction}")
        return value

    def cast(self, opcode: str, value: Value, to: Type) -> Value:
        return value if value.type == to else self.emit(to, f"{opcode} {value} to {to}")

    def resized(self, value: Value, to: Type, signed: bool) -> Value:
        narrows = (to.integer_bits or 0) < (value.type.integer_bits or 0)
        return self.cast("trunc" if narrows else "sext" if signed else "zext", value, to)

    def binary(self, opcode: str, x: Value, y: Value | int) -> Value:
        kind = TRUTH if opcode.startswith("icmp") else x.type
        return self.emit(kind, f"{opcode} {x}, {y if isinstance(y, int) else y.name}")

    def select(self, condition: Value, x: Value, y: Value) -> Value:
        return self.emit(x.type, f"select {condition}, {x}, {y}")


class Lane(NamedTuple):
    """What a recipe computes with: the model's operations, and the bits of floats."""

    writer: Writer
    format: Float
    apply: Callable[[str, Sequence[Value]], Value]

    def __call__(self, function: str, *operands: Value) -> Value:
        return self.apply(function, operands)

    def bits(self, x: Value) -> Value:
        return self.writer.cast("bitcast", x, Type(f"i{self.format.bits}"))

    def float(self, bits: Value | int) -> Value:
        if isinstance(bits, int):
            bits = Value(Type(f"i{self.format.bits}"), str(bits))
        return self.writer.cast("bitcast", bits, holding(self.format))

    def masked(self, opcode: str, x: Value, mask: int) -> Value:
        return self.writer.binary(opcode, self.bits(x), mask)

    def either(self, x: Value, y: Value) -> Value:
        return self.writer.binary("or", x, y)

    def both(self, x: Value, y: Value) -> Value:
        return self.writer.binary("and", x, y)

    def negated(self, x: Value) -> Value:
        return self.writer.binary("xor", x, 1)

    def select(self, condition: Value, x: Value, y: Value) -> Value:
        return self.float(self.writer.select(condition, self.bits(x), self.bits(y)))
