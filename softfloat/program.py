"""A kernel with its rules fixed: the unit that is traced, compiled and run."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

from softfloat.formats import F16, F32, F64, U64, Float, Format
from softfloat.graph import Graph, Node, Trace, Word
from softfloat.kernels.floats import narrow
from softfloat.kernels.scramble import scramble
from softfloat.profiles import Rules


@dataclass(frozen=True)
class Program:
    kernel: Callable[..., Word]
    arity: int
    rules: Rules[Any, Any]
    widens: bool = False  # whether a word of twice the type's size makes the kernel shorter

    @property
    def name(self) -> str:
        rules = self.rules
        parts = [self.kernel.__name__, rules.result.name, rules.operand.name, rules.rounding]
        return " ".join([*parts, *["ftz"] * rules.ftz, *sorted(f.label for f in rules.faults)])

    @property
    def operands(self) -> tuple[Format, ...]:
        return (self.rules.operand,) * self.arity

    def graph(self, vector_unit: bool = False) -> Graph:
        """By default integers alone, and none of 64 bits unless the types have as many."""
        return _trace(self, vector_unit)

    def _word(self, vector_unit: bool) -> int:
        bits: int = max(self.rules.operand.bits, self.rules.result.bits)
        if self.widens and bits < 32:
            return 2 * bits if vector_unit else 32
        return max(bits, 32) if isinstance(self.rules.operand, Float) else bits


@cache
def _trace(program: Program, vector_unit: bool) -> Graph:
    trace = Trace(program._word(vector_unit), floats=vector_unit)
    inputs = (Word(trace, Node("input", value=i)) for i in range(program.arity))
    root = program.kernel(program.rules, *inputs)
    return trace.finish(program.operands, program.rules.result, root.position)


NARROW = {fmt: Program(narrow, 1, Rules(F64, fmt)) for fmt in (F16, F32)}
SCRAMBLE = Program(scramble, 2, Rules(U64, U64))
