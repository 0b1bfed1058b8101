"""The table of operations, which drives the API, the commands, the vectors and the tests."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from softfloat.errors import SoftfloatError
from softfloat.formats import FLOATS, FORMATS, INTEGERS, Format
from softfloat.graph import Word
from softfloat.kernels import convert, fma, fmod, remainder, saturating
from softfloat.profiles import Fault, faults_of
from softfloat.reference import fma as exact_fma
from softfloat.reference import fmod as exact_fmod
from softfloat.reference import remainder as exact_remainder
from softfloat.reference import saturating as exact_saturating

VECTOR_LANES = (2, 3, 4, 8, 16)


class Definition(NamedTuple):
    reference: Callable[..., int]
    kernel: Callable[..., Word]


@dataclass(frozen=True, eq=False)
class Function:
    """One row: an operation, for all its types."""

    name: str
    arity: int
    operands: tuple[Format, ...]
    formula: Callable[..., Any]  # on exact numbers, before any rounding or clamping
    value: Definition
    hard_cases: str  # a module of softfloat.vectors.families
    quotient: str | None = None  # for a remainder: how x/y is rounded to an integer
    flags: Definition | None = None  # for the operations that TestFloat has
    results: tuple[Format, ...] = ()  # only if they differ from the operands
    roundings: tuple[str, ...] = ()  # the default first; none if the result is always exact
    shared_faults: frozenset[Fault] = frozenset()  # beside those of its own name
    builtin: bool = True  # whether OpenCL C has a function of this name
    widens: bool = False

    def __reduce__(self) -> tuple[Callable[[str], Function], tuple[str]]:
        return _function, (self.name,)


_ROWS = (
    Function(
        "fma",
        3,
        FLOATS,
        lambda a, b, c: a * b + c,
        Definition(exact_fma.fma, fma.fma),
        hard_cases="fma",
        flags=Definition(exact_fma.fma_flags, fma.fma_flags),
        roundings=("rte", "rtz", "rtp", "rtn", "rna"),
    ),
    Function(
        "fmod",
        2,
        FLOATS,
        lambda x, y: x - math.trunc(x / y) * y,
        Definition(exact_fmod.fmod, fmod.fmod),
        hard_cases="division",
        quotient="rtz",
    ),
    Function(
        "spirv_fmod",
        2,
        FLOATS,
        lambda x, y: x % y,
        Definition(exact_fmod.spirv_fmod, fmod.spirv_fmod),
        hard_cases="division",
        quotient="rtn",
        roundings=("rte",),
        shared_faults=faults_of("fmod"),
        builtin=False,
    ),
    Function(
        "remainder",
        2,
        FLOATS,
        lambda x, y: x - round(x / y) * y,
        Definition(exact_remainder.remainder, remainder.remainder),
        hard_cases="division",
        quotient="rte",
        flags=Definition(exact_remainder.remainder_flags, remainder.remainder_flags),
        shared_faults=faults_of("fmod") - {Fault.FMOD_UNFLUSHED_DIVIDEND},
    ),
    Function(
        "add_sat",
        2,
        INTEGERS,
        lambda x, y: x + y,
        Definition(exact_saturating.add_sat, saturating.add_sat),
        hard_cases="sums",
    ),
    Function(
        "sub_sat",
        2,
        INTEGERS,
        lambda x, y: x - y,
        Definition(exact_saturating.sub_sat, saturating.sub_sat),
        hard_cases="sums",
    ),
    Function(
        "mad_sat",
        3,
        INTEGERS,
        lambda x, y, z: x * y + z,
        Definition(exact_saturating.mad_sat, saturating.mad_sat),
        hard_cases="products",
        widens=True,
    ),
    Function(
        "convert_sat",
        1,
        (*FLOATS, *INTEGERS),
        lambda x: x,
        Definition(exact_saturating.convert_sat, convert.convert_sat),
        hard_cases="conversions",
        results=INTEGERS,
        roundings=("rtz", "rte", "rtp", "rtn"),
    ),
)
FUNCTIONS = {function.name: function for function in _ROWS}


def _function(name: str) -> Function:
    if name not in FUNCTIONS:
        raise SoftfloatError(f"unknown operation {name!r}: choose from {', '.join(FUNCTIONS)}")
    return FUNCTIONS[name]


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
        function = _function(name)
        allowed = [function.results, function.operands] if function.results else [function.operands]
        if len(types) != len(allowed):
            example = ".".join([name, *(formats[1].name for formats in allowed)])
            wanted = "two types, to and from" if function.results else "one type"
            raise SoftfloatError(f"{word!r}: {name} takes {wanted}, as in {example}")
        parsed = [_parse_type(word, *pair) for pair in zip(types, allowed, strict=True)]
        (result, lanes), (operand, operand_lanes) = parsed[0], parsed[-1]
        if lanes != operand_lanes:
            raise SoftfloatError(f"{word!r}: both types need the same number of lanes")
        return cls(function, result, operand, lanes)

    @property
    def arity(self) -> int:
        return self.function.arity

    @property
    def scalar(self) -> Operation:
        return replace(self, lanes=1)

    def __str__(self) -> str:
        prefix = f"v{self.lanes}" if self.lanes > 1 else ""
        formats = [self.result, self.operand] if self.function.results else [self.operand]
        return ".".join([self.function.name, *(prefix + fmt.name for fmt in formats)])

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
    """Every scalar operation."""
    return [
        Operation(function, result, operand)
        for function in FUNCTIONS.values()
        for operand in function.operands
        for result in function.results or [operand]
    ]
