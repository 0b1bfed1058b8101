"""Writes the instructions of one function, in syntax that LLVM 14 and later all read."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from softfloat.codegen.rewriter.types import Type, holding
from softfloat.spec.formats import Float

TRUTH = Type("i1")


class Value(NamedTuple):
    type: Type
    name: str

    def __str__(self) -> str:
        return f"{self.type} {self.name}"


class Writer:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.uses_memory = False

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

    def call(self, convention: str, result: Type, callee: str, operands: Sequence[Value]) -> Value:
        head = " ".join(filter(None, ["call", convention, str(result)]))
        return self.emit(result, f"{head} @{callee}({', '.join(map(str, operands))})")

    def load(self, kind: Type, pointer: Value) -> Value:
        self.uses_memory = True
        return self.emit(kind, f"load {kind}, {pointer}")

    def store(self, value: Value, pointer: Value) -> None:
        self.uses_memory = True
        self.lines.append(f"store {value}, {pointer}")

    def extracted(self, value: Value, lane: int) -> Value:
        """A scalar beside vectors serves every lane."""
        if not value.type.lanes:
            return value
        return self.emit(value.type.lane, f"extractelement {value}, i32 {lane}")

    def gathered(self, values: Sequence[Value], lanes: int) -> Value:
        if not lanes:
            return values[0]
        vector = Value(Type(values[0].type.element, lanes), "zeroinitializer")
        for lane, value in enumerate(values):
            vector = self.emit(vector.type, f"insertelement {vector}, {value}, i32 {lane}")
        return vector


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

    def magnitude(self, x: Value) -> Value:
        return self.writer.binary("and", self.bits(x), self.format.sign_bit - 1)

    def is_below(self, x: Value, magnitude: int) -> Value:
        return self.writer.binary("icmp ult", self.magnitude(x), magnitude)

    def either(self, x: Value, y: Value) -> Value:
        return self.writer.binary("or", x, y)

    def both(self, x: Value, y: Value) -> Value:
        return self.writer.binary("and", x, y)

    def negated(self, x: Value) -> Value:
        return self.writer.binary("xor", x, 1)

    def select(self, condition: Value, x: Value, y: Value) -> Value:
        return self.float(self.writer.select(condition, self.bits(x), self.bits(y)))
