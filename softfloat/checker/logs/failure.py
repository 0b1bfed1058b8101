"""A failure as a log reports it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Protocol

from softfloat.errors import SoftfloatError
from softfloat.operations import Operation, all_operations

CUT_SHORT = "the line is cut short, or has a shape that the suite does not print"


@dataclass(frozen=True)
class Failure:
    """Its numbers are bit patterns."""

    line: int
    operation: Operation
    operands: tuple[int, ...]
    expected_results: tuple[int, ...]
    got_results: tuple[int, ...]
    rounding: str | None = None  # if the log says
    suite: str = "CTS"
    strict: bool = False  # the test wants the exact result, and tells the zeros apart
    expected_flags: int | None = None
    got_flags: int | None = None
    caveat: str | None = None

    @property
    def expected(self) -> int:
        return self.expected_results[0]

    @property
    def got(self) -> int:
        return self.got_results[0]


@dataclass(frozen=True)
class Skipped:
    line: int
    reason: str


Entry = Failure | Skipped


class Reader(Protocol):
    def read(self, number: int, line: str) -> list[Entry] | None:
        """What this line, in lower case, completes. None if the line is not this suite's."""

    def unfinished(self) -> Iterator[Entry]:
        """What waits for lines that will not come."""


def builtin(name: str, operand: str) -> tuple[Operation, str | None]:
    """The operation and rounding of an OpenCL C function, on a type such as "float"."""
    if (name, operand) not in _builtins():
        raise SoftfloatError(f"softfloat has no model of {name} for {operand}")
    return _builtins()[name, operand]


@cache
def _builtins() -> dict[tuple[str, str], tuple[Operation, str | None]]:
    found = {}
    for operation in all_operations():
        template, operand = operation.function.names.opencl, operation.operand.opencl
        if template and all(fmt.spelling.in_opencl for fmt in operation.types):
            for rounding in (*operation.builtin_roundings, None):
                suffix = f"_{rounding}" if rounding else ""
                name = template.format(result=operation.result.opencl, rounding=suffix)
                found[name, operand] = operation, rounding
    return found
