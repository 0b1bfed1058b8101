"""The rules that most of the CTS's tests share. Each other module adds some tests' quirks."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import product
from typing import ClassVar, NamedTuple

import numpy as np

from softfloat.model.models import Model
from softfloat.spec.formats import Array, Float
from softfloat.spec.profiles import Flag
from softfloat.tolerance.cts.edge_cases import is_edge_case
from softfloat.tolerance.numbers import (
    by_output,
    is_subnormal,
    is_tiny,
    model_of,
    same,
    same_number,
)


class Attempt(NamedTuple):
    """An attempt is some cases with their operands as given, or as a flushing device reads them."""

    rows: Array
    operands: Sequence[Array]
    zeroed: tuple[int, ...] = ()  # the positions of the subnormal operands that became zeros


@dataclass(frozen=True)
class CtsTest:
    """This is the CTS's test of one operation on one device. The base class wants exact results."""

    exact: Model
    ulps: float  # the error that it allows, from the real value
    may_flush: bool  # whether the device says that it lacks subnormals
    is_finite_only: bool  # whether the device says that it lacks infinities and NaNs
    has_edge_cases: bool = False  # whether the separate test of edge cases must pass as well
    proviso: ClassVar[str] = ""  # what it asks of the other outputs, in words

    @property
    def sure_steps(self) -> int:
        """Returns how many steps from the exact result always pass, as `is_within_steps` counts."""
        fmt = self.exact.operation.result
        if not isinstance(fmt, Float) or self.exact.rules.rounding != "rte":
            return 0
        return int(min(max(self.ulps - 0.5, 0), fmt.min_normal))  # the exact result is rounded

    @property
    def note(self) -> str:
        """Returns a warning for a report if a pass says less than it seems to, and else nothing."""
        operation = self.exact.operation
        if operation.is_in_opencl:
            return ""
        return f"The CTS has no test of {operation}: its general rules apply"

    def limit_at(self, operands: Sequence[Array]) -> str:
        """Returns in words the error that the test allows in the first of these cases."""
        return f"{self.ulps:g} ulp"

    def accepts(self, operands: Sequence[Array], results: Sequence[Array]) -> Array:
        """Marks the cases that pass the test."""
        return same(self.exact.operation.result, results[0], self.exact(*operands))

    def skips(self, operands: Sequence[Array]) -> Array:
        """Marks the cases whose result the test never looks at."""
        return np.zeros(len(operands[0]), bool)

    def overlooks(self, operands: Sequence[Array], results: Sequence[Array]) -> Array:
        """Marks those of some accepted cases that break a limit of the specification."""
        return np.zeros(len(operands[0]), bool)

    def wants_bits(self, operands: Sequence[Array]) -> Array:
        """Marks the edge cases, in which only the exact result passes."""
        return is_edge_case(self.exact.operation, operands) & self.has_edge_cases


class MathTest(CtsTest):
    """This is a test of math_brute_force. It retries a flushing device's failures."""

    @property
    def format(self) -> Float:
        fmt = self.exact.operation.operand
        assert isinstance(fmt, Float)
        return fmt

    def accepts(self, operands: Sequence[Array], results: Sequence[Array]) -> Array:
        accepted, wants_bits = np.zeros(len(results[0]), bool), self.wants_bits(operands)
        if not wants_bits.all():
            retries = flushed_attempts(self.exact, operands) if self.may_flush else ()
            for attempt in (Attempt(np.arange(len(accepted)), operands), *retries):
                got = [column[attempt.rows] for column in results]
                accepted[attempt.rows] |= self.passes(attempt, got)
        if len(rows := np.flatnonzero(wants_bits)):
            accepted[rows] = results[0][rows] == self.exact(*(x[rows] for x in operands))
        return accepted

    def passes(self, attempt: Attempt, results: Sequence[Array]) -> Array:
        """Marks the cases that pass in one attempt."""
        passed = self.is_close(attempt, results[0]) | self.skips(attempt.operands)
        may_give_zero = self.may_flush and isinstance(self.exact.operation.result, Float)
        if may_give_zero and (is_zero := self.format.is_zero(results[0])).any():
            passed |= is_zero & self.allows_zero(attempt)
        return passed

    def overlooks(self, operands: Sequence[Array], results: Sequence[Array]) -> Array:
        """Marks the library's zeros that have the wrong sign where the real value is zero."""
        if not self.exact.operation.function.is_of_library:
            return super().overlooks(operands, results)
        is_zero: Array = self.format.is_zero(results[0])
        if len(rows := np.flatnonzero(is_zero)):
            some = [x[rows] for x in operands]
            is_opposite = (results[0][rows] ^ self.exact(*some)) == self.format.sign_bit
            is_zero[rows] = is_opposite & self.is_exact(some)
        return is_zero & ~self.may_read_as_zero(operands)

    def may_read_as_zero(self, operands: Sequence[Array]) -> Array:
        """Marks the cases with a subnormal operand, if the device may flush."""
        formats = self.exact.operation.signature.input_formats
        found: Array = np.any([*map(is_subnormal, formats, operands)], axis=0) & self.may_flush
        return found

    def is_close(self, attempt: Attempt, got: Array) -> Array:
        """Marks the results that are near enough to the test's reference."""
        return same_number(self.exact.operation.result, got, self.exact(*attempt.operands))

    def allows_zero(self, attempt: Attempt) -> Array:
        """Marks the cases for which a flushing device may give zero."""
        return is_tiny(self.exact, attempt.operands)

    def all_finite(self, *columns: Array) -> Array:
        """Marks the cases that are finite in each of these columns."""
        return reduce(np.logical_and, map(self.format.is_finite, columns))

    def is_not_finite(self, operands: Sequence[Array]) -> Array:
        """Marks the cases with an infinity, a NaN or an overflow anywhere in them."""
        result, flags = self.exact.results(*operands, flags=True)
        found: Array = ~self.all_finite(*operands, result) | ((flags & Flag.OVERFLOW.value) != 0)
        return found

    def is_tiny_once_rounded(self, operands: Sequence[Array]) -> Array:
        """Marks the results that x86 flushes: those that are tiny at full precision."""
        result, flags = self.exact.results(*operands, flags=True)
        underflows = (flags & Flag.UNDERFLOW.value) != 0
        tiny: Array = (self.format.magnitude(result) < self.format.min_normal) | underflows
        return tiny

    def is_exact(self, operands: Sequence[Array]) -> Array:
        """Marks the cases whose result needs no rounding."""
        exact: Array = (self.exact.flags(*operands) & Flag.INEXACT.value) == 0
        return exact


class PairTest(MathTest):
    """This is the test of a function with two float outputs."""

    def parts(self) -> tuple[MathTest, MathTest]:
        """Returns a test of each output alone."""
        raise NotImplementedError

    def part(self, test: type[MathTest], name: str) -> MathTest:
        """Returns a test of the named function, with this one's format, allowance and device."""
        is_own = name == self.exact.operation.function.name
        exact = self.exact if is_own else model_of(f"{name}.{self.format}")
        return test(exact, self.ulps, self.may_flush, self.is_finite_only)

    def passes(self, attempt: Attempt, results: Sequence[Array]) -> Array:
        parts = self.parts()
        if attempt.zeroed or len(results) == 1:  # a retry holds the first output against both
            parts_tried = parts if attempt.zeroed else parts[:1]
            first: Array = np.any([x.is_close(attempt, results[0]) for x in parts_tried], axis=0)
            return first
        close = [x.is_close(attempt, got) for x, got in zip(parts, results, strict=True)]
        passed: Array = (close[0] & close[1]) | self.skips(attempt.operands)
        is_zero = list(map(self.format.is_zero, results))
        if self.may_flush and (is_zero[0] | is_zero[1]).any():
            tiny = [x.allows_zero(attempt) for x in parts]  # all of these must be flushed, or none
            passed |= np.all(np.where(tiny, is_zero, close), axis=0)
        return passed


class SincosTest(PairTest):
    """This is a test of sincos, which holds each output to the test of its own function."""

    @property
    def part_test(self) -> type[MathTest]:
        """Returns the test of the sine alone, which is also that of the cosine."""
        raise NotImplementedError

    def parts(self) -> tuple[MathTest, MathTest]:
        names = (operation.function.name for operation in by_output(self.exact.operation))
        sine, cosine = (self.part(self.part_test, name) for name in names)
        return sine, cosine


class DoubleTest(MathTest):
    """The reference of such a test is itself rounded to a double."""

    def allows_zero(self, attempt: Attempt) -> Array:
        subnormal: Array = self.format.is_subnormal(self.exact(*attempt.operands))
        return subnormal


def flushed_attempts(exact: Model, operands: Sequence[Array]) -> Iterator[Attempt]:
    """Yields each way in which the CTS retries cases, with subnormal operands made zeros.

    It makes a subnormal operand a zero, of either sign, only if those before it become zeros too.
    """
    fmt = exact.operation.operand
    subnormal = list(map(is_subnormal, exact.operation.signature.input_formats, operands))
    for zeros in product((None, 0, fmt.sign_bit), repeat=len(operands)):
        zeroed = tuple(i for i, zero in enumerate(zeros) if zero is not None)
        if not zeroed:
            continue
        as_needed = [subnormal[i] == (i in zeroed) for i in range(zeroed[-1] + 1)]
        if len(rows := np.flatnonzero(np.logical_and.reduce(as_needed))):
            inputs = [
                x[rows] if zero is None else np.full(len(rows), zero, x.dtype)
                for x, zero in zip(operands, zeros, strict=True)
            ]
            yield Attempt(rows, inputs, zeroed)
