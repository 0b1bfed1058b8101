"""What cases and coverage need to know of an operation."""

from __future__ import annotations

from typing import NamedTuple

from softfloat.formats import Float, Format, Integer
from softfloat.operations import Operation, all_operations


class Range(NamedTuple):
    """The numbers that a result is rounded to. Both exponents are those of a single bit."""

    precision: int
    tiniest: int
    highest: int

    @classmethod
    def of(cls, fmt: Format) -> Range:
        if isinstance(fmt, Float):
            highest = (fmt.max_finite >> fmt.fraction_bits) - fmt.bias
            return cls(fmt.precision, 1 - fmt.bias - fmt.fraction_bits, highest)
        assert isinstance(fmt, Integer)
        return cls(fmt.max.bit_length(), 0, fmt.max.bit_length() - 1)


class Subject(NamedTuple):
    """Operations with the same subject have the same cases."""

    family: str
    arity: int
    operand: Format
    result: Format  # of a conversion; otherwise the operands' type
    subtracts: bool = False
    rounds: bool = False  # whether a remainder is rounded

    @classmethod
    def of(cls, operation: Operation) -> Subject:
        function = operation.function
        subtracts = function.family in ("addition", "sums") and function.formula(0, 1) < 0
        rounds = function.family == "division" and bool(function.roundings)
        types = operation.operand, operation.types[0]
        return cls(function.family, function.arity, *types, subtracts, rounds)

    @property
    def target(self) -> Range:
        result = Range.of(self.result)
        whole = Range(result.precision, 0, result.precision - 1)
        return whole if self.family == "rounding" else result

    def __str__(self) -> str:
        variants = [name for name in ("subtracts", "rounds") if getattr(self, name)]
        return ".".join(
            [self.family, *dict.fromkeys(map(str, (self.result, self.operand))), *variants]
        )


def all_subjects() -> list[Subject]:
    return list(dict.fromkeys(map(Subject.of, all_operations())))
