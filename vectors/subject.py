"""What cases and coverage need to know of an operation."""

from __future__ import annotations

from typing import NamedTuple

from softfloat.model.operations import Operation, all_operations
from softfloat.spec.formats import Float, Format, Integer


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


class Traits(NamedTuple):
    """How the operations of one family may differ, beside their types."""

    adds_terms: bool = False  # then the formula says whether the last is subtracted
    rounds_a_sum: bool = False  # in those that have a rounding mode
    gives_whole_numbers: bool = False


_TRAITS = {
    "addition": Traits(adds_terms=True),
    "sums": Traits(adds_terms=True),
    "fmod": Traits(rounds_a_sum=True),
    "rounding": Traits(gives_whole_numbers=True),
}


class Subject(NamedTuple):
    """Operations with the same subject have the same cases."""

    family: str
    names: tuple[str, ...]  # of the operands
    operand: Format
    result: Format  # of a conversion; otherwise the operands' type
    subtracts: bool = False
    rounds: bool = False  # whether a remainder is rounded
    whole: bool = False  # whether a float result is a whole number

    @classmethod
    def of(cls, operation: Operation) -> Subject:
        function = operation.function
        traits = _TRAITS.get(function.family, Traits())
        return cls(
            function.family,
            tuple(port.name for port in operation.signature.inputs),
            operation.operand,
            operation.types[0],
            subtracts=traits.adds_terms and function.formula(0, 1) < 0,
            rounds=traits.rounds_a_sum and bool(function.roundings),
            whole=traits.gives_whole_numbers,
        )

    @property
    def arity(self) -> int:
        return len(self.names)

    @property
    def target(self) -> Range:
        result = Range.of(self.result)
        return Range(result.precision, 0, result.precision - 1) if self.whole else result

    def __str__(self) -> str:
        variants = [name for name in ("subtracts", "rounds") if getattr(self, name)]
        return ".".join(
            [self.family, *dict.fromkeys(map(str, (self.result, self.operand))), *variants]
        )


def all_subjects() -> list[Subject]:
    return list(dict.fromkeys(map(Subject.of, all_operations())))
