"""The table of operations, which drives the API, the commands, the vectors and the tests."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from softfloat.errors import SoftfloatError
from softfloat.formats import FLOATS, FORMATS, INTEGERS, Float, Format
from softfloat.graph import Word
from softfloat.kernels import convert, fma, fmod, remainder, saturating
from softfloat.profiles import Fault, faults_of
from softfloat.reference import conversions as exact_conversions
from softfloat.reference import fma as exact_fma
from softfloat.reference import fmod as exact_fmod
from softfloat.reference import remainder as exact_remainder
from softfloat.reference import saturating as exact_saturating
from softfloat.signature import Port, Signature

VECTOR_LANES = (2, 3, 4, 8, 16)
_OPENCL_ROUNDINGS = ("rte", "rtz", "rtp", "rtn")


class Definition(NamedTuple):
    reference: Callable[..., int]
    kernel: Callable[..., Word]


class Names(NamedTuple):
    """What others call an operation. {result} and {operand} stand for their names of its types."""

    opencl: str | None = None  # {rounding} stands for a suffix such as _rte
    c: str | None = None  # in the C library, for double
    operator: str | None = None  # in both
    llvm: str | None = None  # an instruction or an intrinsic; {sign} stands for s or u
    testfloat: str | None = None


@dataclass(frozen=True, eq=False)
class Function:
    """One row: an operation, for all its types."""

    name: str
    arity: int
    operands: tuple[Format, ...]
    formula: Callable[..., Any]  # on exact numbers, before any rounding or clamping
    value: Definition
    family: str  # operations of one family share their hard cases and their usual mistakes
    names: Names = Names()  # noqa: RUF009 (it is immutable)
    quotient: str | None = None  # for a remainder: how x/y is rounded to an integer
    flags: Definition | None = None  # for the operations that TestFloat has
    results: tuple[Format, ...] = ()  # only if they differ from the operands
    roundings: tuple[str, ...] = ()  # the default first; none if the result is always exact
    shared_faults: frozenset[Fault] = frozenset()  # beside those of its own name
    more_outputs: tuple[Port, ...] = ()  # after the result
    widens: bool = False

    @property
    def builtin(self) -> bool:
        return self.names.opencl is not None

    @property
    def has_flags(self) -> bool:
        return self.flags is not None

    @property
    def builtin_roundings(self) -> tuple[str, ...]:
        """Those that OpenCL C, and so libclc, has a function for."""
        if "{rounding}" in (self.names.opencl or ""):
            return tuple(mode for mode in self.roundings if mode in _OPENCL_ROUNDINGS)
        return self.roundings[:1]

    @property
    def hard_cases(self) -> str:
        return self.family

    def __reduce__(self) -> tuple[Callable[[str], Function], tuple[str]]:
        return _function, (self.name,)


def _output(reference: Callable[..., tuple[int, ...]], index: int) -> Callable[..., int]:
    return lambda *arguments: reference(*arguments)[index]


_ROWS = (
    Function(
        "fma",
        3,
        FLOATS,
        lambda a, b, c: a * b + c,
        Definition(_output(exact_fma.fma, 0), fma.fma),
        family="fma",
        names=Names("fma", "fma", llvm="llvm.fma", testfloat="{operand}_mulAdd"),
        flags=Definition(_output(exact_fma.fma, -1), fma.fma_flags),
        roundings=("rte", "rtz", "rtp", "rtn", "rna"),
    ),
    Function(
        "fmod",
        2,
        FLOATS,
        lambda x, y: x - math.trunc(x / y) * y,
        Definition(_output(exact_fmod.fmod, 0), fmod.fmod),
        family="division",
        names=Names("fmod", "fmod", llvm="frem"),
        quotient="rtz",
    ),
    Function(
        "spirv_fmod",
        2,
        FLOATS,
        lambda x, y: x % y,
        Definition(exact_fmod.spirv_fmod, fmod.spirv_fmod),
        family="division",
        quotient="rtn",
        roundings=("rte",),
        shared_faults=faults_of("fmod"),
    ),
    Function(
        "remainder",
        2,
        FLOATS,
        lambda x, y: x - round(x / y) * y,
        Definition(_output(exact_remainder.remainder, 0), remainder.remainder),
        family="division",
        names=Names("remainder", "remainder", testfloat="{operand}_rem"),
        quotient="rte",
        flags=Definition(_output(exact_remainder.remainder, -1), remainder.remainder_flags),
        shared_faults=faults_of("fmod") - {Fault.FMOD_UNFLUSHED_DIVIDEND},
    ),
    Function(
        "add_sat",
        2,
        INTEGERS,
        lambda x, y: x + y,
        Definition(exact_saturating.add_sat, saturating.add_sat),
        family="sums",
        names=Names("add_sat", llvm="llvm.{sign}add.sat"),
    ),
    Function(
        "sub_sat",
        2,
        INTEGERS,
        lambda x, y: x - y,
        Definition(exact_saturating.sub_sat, saturating.sub_sat),
        family="sums",
        names=Names("sub_sat", llvm="llvm.{sign}sub.sat"),
    ),
    Function(
        "mad_sat",
        3,
        INTEGERS,
        lambda x, y, z: x * y + z,
        Definition(exact_saturating.mad_sat, saturating.mad_sat),
        family="products",
        names=Names("mad_sat"),
        widens=True,
    ),
    Function(
        "convert_sat",
        1,
        (*FLOATS, *INTEGERS),
        lambda x: x,
        Definition(_output(exact_conversions.convert_sat, 0), convert.convert_sat),
        family="conversions",
        names=Names("convert_{result}_sat{rounding}", llvm="llvm.fpto{sign}i.sat"),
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

    @cached_property
    def signature(self) -> Signature:
        """Of one lane."""
        inputs = tuple(Port(name, self.operand) for name in "abc"[: self.arity])
        return Signature(inputs, (Port("result", self.result), *self.function.more_outputs))

    @property
    def types(self) -> tuple[Format, ...]:
        """Those that its name gives."""
        return (self.result, self.operand) if self.function.results else (self.operand,)

    @property
    def may_flush(self) -> bool:
        """Whether a flushing device can give other results."""
        return any(isinstance(fmt, Float) and fmt.may_flush for fmt in self.types)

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
    """Every scalar operation."""
    return [
        Operation(function, result, operand)
        for function in FUNCTIONS.values()
        for operand in function.operands
        for result in function.results or [operand]
    ]
