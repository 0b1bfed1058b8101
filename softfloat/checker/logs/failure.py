"""Defines what the readers of all the suites' logs have in common."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Protocol

from softfloat.errors import SoftfloatError
from softfloat.model.operations import Operation, all_operations
from softfloat.spec.formats import Float

CUT_SHORT = "the line is cut short, or has a shape that the suite does not print"


@dataclass(frozen=True)
class Failure:
    """A failure is one case as a log reports it. Its numbers are bit patterns."""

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
    may_flush: bool = False  # the log says that the test let the device flush subnormals
    raises_inexact: bool | None = None  # whether rounding to an integer must, if the log says
    variant: str | None = None  # "relaxed" or "half", for the test of an rlx or a half_ function
    reported_ulps: float | None = None  # the size of the error, as the log gives it


@dataclass(frozen=True)
class Skipped:
    """This is a line that reports a failure, with the reason that it cannot be explained."""

    line: int
    reason: str


Entry = Failure | Skipped


def entry_at(line: int, read: Callable[[], Failure]) -> Entry:
    """Returns the failure that `read` gives, or else its error as the reason to skip that line."""
    try:
        return read()
    except SoftfloatError as error:
        return Skipped(line, str(error))


class Reader(Protocol):
    """A reader finds one suite's failures in a log, a line at a time."""

    def read(self, number: int, line: str) -> list[Entry] | None:
        """Returns the entries that a lower-case line completes, or None for another suite's."""

    def unfinished(self) -> Iterator[Entry]:
        """Yields the entries that still wait for more lines when the log ends."""


def builtin(name: str, operand: str) -> tuple[Operation, str | None]:
    """Returns the operation of an OpenCL C function or operator on a type such as "float".

    With it comes its rounding mode, or None if that is the device's own.
    """
    if (name, operand) not in _builtins():
        which = f" for {operand}" if any(name == known for known, _ in _builtins()) else ""
        raise SoftfloatError(f"softfloat has no model of {name}{which}")
    return _builtins()[name, operand]


@cache
def _builtins() -> dict[tuple[str, str], tuple[Operation, str | None]]:
    found: dict[tuple[str, str], tuple[Operation, str | None]] = {}
    for operation in all_operations():
        names, result = operation.function.names, operation.result
        if (template := names.opencl or names.operator) and operation.is_in_opencl:
            default = None if isinstance(result, Float) else "rtz"
            suffixes = {f"_{mode}": mode for mode in ("rte", "rtz", "rtp", "rtn")} | {"": default}
            for suffix, rounding in suffixes.items():
                name = template.format(result=result.opencl, rounding=suffix)
                found[name, operation.operand.opencl] = operation, rounding
    return found
