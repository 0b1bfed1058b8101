"""Defines what a row of the table of functions holds."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from softfloat.reference.conversions import Undefined
from softfloat.spec.formats import Format
from softfloat.spec.profiles import Fault


class Names(NamedTuple):
    """The names that other languages and tools have for a function.

    {result} and {operand} stand for their names of its types.
    """

    opencl: str | None = None  # {rounding} stands for a suffix such as _rte
    c: str | None = None  # in the C library, for double
    operator: str | None = None  # in C and OpenCL C
    llvm: str | None = None  # an instruction or an intrinsic; {sign} stands for s or u
    testfloat: str | None = None


class Output(NamedTuple):
    """An output after the result. Without a format of its own, it has the operand's."""

    name: str
    format: Format | None = None


class Conversion(NamedTuple):
    """The further facts about a function whose name also gives the type of its result."""

    targets: tuple[Format, ...]
    exists: Callable[[Format, Format], bool]  # tells whether it converts to one from the other
    undefined: Callable[..., Undefined]  # lists operands with no defined result
    saturates: bool = False  # if so, it rounds to an integer type toward zero by default


@dataclass(frozen=True, eq=False)
class Function:
    """One row of the table: a function, such as fma, for all its types.

    Its reference and its kernel take the rules and the operands. They return the outputs, and then
    the exception flags if there are any.
    """

    name: str
    arity: int
    operands: tuple[Format, ...]
    formula: Callable[..., Any]  # on exact numbers, before any rounding or clamping
    reference: Callable[..., Any]
    kernel: Callable[..., Any]
    family: str  # functions of one family share their hard cases and their usual mistakes
    names: Names = Names()  # noqa: RUF009 (it is immutable)
    has_flags: bool = True
    roundings: tuple[str, ...] = ()  # the default first; none if the result is always exact
    quotient: str | None = None  # for a remainder: how x/y is rounded to an integer
    result: Format | None = None  # the result's type, if that is always the same
    second_operand: Format | None = None  # its type, if that is not the first operand's
    more_outputs: tuple[Output, ...] = ()
    shared_faults: frozenset[Fault] = frozenset()  # other functions' faults that it has too
    conversion: Conversion | None = None
    switched: tuple[Format, ...] = ()  # the types for which libclc asks if the device has it

    @property
    def builtin(self) -> bool:
        """Tells whether OpenCL C has a builtin for this function."""
        return self.names.opencl is not None

    @property
    def is_of_library(self) -> bool:
        """Tells whether this is one of the maths library's inexact functions, such as exp."""
        return self.family == "library"
