"""Reduces an operation to the facts that its cases and its coverage model depend on."""

from __future__ import annotations

from typing import NamedTuple

from softfloat.model.operations import Operation, all_operations
from softfloat.spec.formats import Float, Format, Integer


class Range(NamedTuple):
    """The numbers that a format holds.

    `tiniest` is the exponent of its least number above zero, and `highest` is that of the leading
    bit of its greatest.
    """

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


class StreamSpec(NamedTuple):
    """The facts that decide an operation's cases. Operations that share them share a stream."""

    family: str
    names: tuple[str, ...]  # of the operands
    operand: Format
    result: Format  # of a conversion; otherwise the operands' type
    subtracts: bool = False
    rounds: bool = False  # whether a remainder is rounded
    whole: bool = False  # whether a float result is a whole number
    second_operand: Format | None = None  # its type, if that is not the first operand's
    function: str = ""  # in the maths library, where each function has cases of its own

    @classmethod
    def of(cls, operation: Operation) -> StreamSpec:
        function = operation.function
        return cls(
            # nextafter's hard cases are those of a comparison.
            "ordering" if function.name == "nextafter" else function.family,
            tuple(port.name for port in operation.signature.inputs),
            operation.operand,
            operation.types[0],
            subtracts=function.family in ("addition", "sums") and function.formula(2, 1) == 1,
            rounds=function.family == "fmod" and bool(function.roundings),
            whole=function.family == "rounding",
            second_operand=function.second_operand,
            function=function.name.removesuffix("_r") if function.family == "library" else "",
        )

    @property
    def arity(self) -> int:
        return len(self.names)

    @property
    def formats(self) -> tuple[Format, ...]:
        """Returns the format of each operand."""
        return (self.operand, self.second_operand or self.operand, self.operand)[: self.arity]

    @property
    def target(self) -> Range:
        """Returns the range of numbers that a result is rounded to."""
        result = Range.of(self.result)
        return Range(result.precision, 0, result.precision - 1) if self.whole else result

    def __str__(self) -> str:
        """Returns the name that keys the stored plan and seeds the stream. It must never change."""
        variants = [name for name in ("subtracts", "rounds") if getattr(self, name)]
        types = dict.fromkeys(map(str, (self.result, *self.formats)))
        return ".".join([self.function or self.family, *types, *variants])


def all_stream_specs() -> list[StreamSpec]:
    return list(dict.fromkeys(map(StreamSpec.of, all_operations())))
