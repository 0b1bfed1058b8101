"""Generates an operation's numbered cases. Case i depends only on the operation, the seed and i.

Blocks of cases come from each program of a cycle in turn. The first cases follow a plan instead.
They are candidates from the same programs, chosen to cover the coverage model, with the most useful
first.
"""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from softfloat import core
from softfloat.errors import SoftfloatError
from softfloat.graph.program import Program
from softfloat.model.models import Model
from softfloat.model.operations import Operation
from softfloat.spec.formats import Array
from softfloat.vectors import families
from softfloat.vectors.cases import Cases
from softfloat.vectors.plans import plan_of
from softfloat.vectors.stream_spec import StreamSpec

DEFAULT_COUNT = 4096
PLANNED = 1 << 16  # no plan is longer
BLOCK = 256  # consecutive cases from one program, so that a vector or a warp runs only one
MAX_CASES = 1 << 62
MAX_EXHAUSTIVE_BITS = 48
BATCH = 1 << 20  # cases made at a time
_PIECE = 1 << 17


@dataclass(frozen=True)
class Stream:
    """The numbered cases of one operation, for one seed."""

    operation: Operation
    seed: int = 0
    exhaustive: bool = False  # then case i is the operands' bits, joined

    def span(self, start: int, count: int | None) -> range:
        """Returns the numbers of the cases that a user asks for, and refuses a bad request."""
        bits = self.operation.signature.input_bits
        if self.exhaustive and bits > MAX_EXHAUSTIVE_BITS:
            raise SoftfloatError(
                f"{self.operation} has 2^{bits} inputs; "
                f"at most 2^{MAX_EXHAUSTIVE_BITS} can be enumerated"
            )
        end = 1 << bits if self.exhaustive else MAX_CASES
        if count is None:
            count = end - start if self.exhaustive else DEFAULT_COUNT
        if (
            any(n != int(n) or n < 0 for n in (self.seed, start))
            or count != int(count)
            or count < 1
        ):
            raise SoftfloatError(
                "the seed and start are whole numbers from 0, and the count from 1"
            )
        if start + count > end:
            raise SoftfloatError(
                f"cannot take {count:,} cases from number {start:,}: there are {end:,}"
            )
        return range(int(start), int(start) + int(count))

    @cached_property
    def spec(self) -> StreamSpec:
        return StreamSpec.of(self.operation)

    @property
    def cycle(self) -> tuple[Program, ...]:
        """Returns the programs that take turns to make the blocks of cases.

        From PLANNED on, case i is `cycle[i // BLOCK % len(cycle)](low, high, *arguments)`.

        All the inputs are 32-bit words, and `low` and `high` are the halves of i.
        """
        if self.exhaustive:
            return (families.enumeration(self.spec),)
        return families.cycle(self.spec)

    @property
    def arguments(self) -> tuple[int, ...]:
        """Returns the two keys that the cycle's programs take after the case's number."""
        return _arguments(self.spec, self.seed, in_plan=False)

    def operands(self, numbers: range) -> tuple[Array, ...]:
        """Returns the operands of consecutive cases."""
        if self.exhaustive and self.operation.arity == 1:  # each case's number is its operand
            return (np.arange(numbers.start, numbers.stop, dtype=self.spec.operand.bits_dtype),)
        columns = _consecutive(self.cycle, numbers, self.arguments)
        self._follow_plan(columns, np.arange(numbers.start, min(numbers.stop, PLANNED)))
        return columns

    def at(self, numbers: Array) -> tuple[Array, ...]:
        """Returns the operands of the cases with these numbers, which may be in any order."""
        numbers = numbers.astype(np.int64, copy=False)
        columns = _scattered(self.cycle, numbers, self.arguments)
        self._follow_plan(columns, numbers)
        return columns

    def _follow_plan(self, columns: tuple[Array, ...], numbers: Array) -> None:
        """Overwrites the planned cases. The numbers are those of the columns' first rows."""
        if self.exhaustive or numbers.min(initial=PLANNED) >= PLANNED:
            return
        rows = np.flatnonzero(numbers < len(plan_of(self.spec).numbers))
        made = planned(self.spec, numbers[rows], self.seed)
        for column, values in zip(columns, made, strict=True):
            column[rows] = values

    def hard(self, count: int) -> tuple[Array, ...]:
        """Returns the operands of the first `count` cases that are not plain random bits."""
        numbers = np.arange(2 * count + BLOCK)
        in_plan = numbers < len(plan_of(self.spec).numbers)
        constructed = numbers // BLOCK % len(self.cycle) != families.RANDOM_TURN
        return self.at(numbers[in_plan | constructed][:count])


def candidates(spec: StreamSpec, numbers: Array, seed: int = 0) -> tuple[Array, ...]:
    """Returns the operands of these candidates, which are the cases that a plan chooses from.

    Every seed gives a candidate the same choices, with different noise.
    """
    return _scattered(families.cycle(spec), numbers, _arguments(spec, seed, in_plan=True))


def planned(spec: StreamSpec, numbers: Array, seed: int = 0) -> tuple[Array, ...]:
    """Returns the operands of the cases that are at these positions in the plan."""
    plan = plan_of(spec)
    chosen = plan.numbers[numbers]
    columns = candidates(spec, chosen, seed)
    for column, edited in zip(columns, plan.edited, strict=True):
        column[chosen < 0] = edited[~chosen[chosen < 0]]
    return columns


def _arguments(spec: StreamSpec, seed: int, in_plan: bool) -> tuple[int, ...]:
    """Returns the task key and the noise key for a seed."""
    # Published cases must never change, and fmod's are drawn from the word "division".
    salt = str(spec).replace("fmod", "division")
    digest = hashlib.blake2b(f"{salt} {int(seed)}".encode(), digest_size=8).digest()
    task_key, noise_key = divmod(int.from_bytes(digest, "little"), 1 << 32)
    return 0 if in_plan else task_key, noise_key


def _columns(program: Program, count: int) -> tuple[Array, ...]:
    return tuple(np.empty(count, port.format.storage) for port in program.signature.outputs)


def _scattered(cycle: Sequence[Program], numbers: Array, keys: Sequence[int]) -> tuple[Array, ...]:
    """Returns the operands of the cases with these numbers, each from its program of the cycle."""
    columns, turns = _columns(cycle[0], len(numbers)), numbers // BLOCK % len(cycle)
    for program in set(cycle):
        rows = np.flatnonzero(np.array([other == program for other in cycle])[turns])
        if len(rows):
            low, high = (half.astype(np.uint32) for half in (numbers[rows], numbers[rows] >> 32))
            made = core.run(program, [low, high, *map(np.asarray, keys)])
            for column, values in zip(columns, made, strict=True):
                column[rows] = values
    return columns


def _consecutive(
    cycle: Sequence[Program], numbers: range, keys: Sequence[int]
) -> tuple[Array, ...]:
    """Returns the operands of consecutive cases, faster than `_scattered` would.

    It makes whole cycles, in aligned pieces that stay in cache and never straddle 2**32.
    """
    period = BLOCK * len(cycle)
    start, stop = numbers.start // period * period, -(-numbers.stop // period) * period
    columns = _columns(cycle[0], stop - start)
    offsets = np.arange(min(_PIECE, stop - start), dtype=np.uint32).reshape(-1, len(cycle), BLOCK)
    offsets = offsets.swapaxes(0, 1).copy()
    boundaries = range(start // _PIECE * _PIECE + _PIECE, stop, _PIECE)
    for first, last in pairwise([start, *boundaries, stop]):
        high, low = divmod(first, 1 << 32)
        pieces = [x[first - start : last - start].reshape(-1, len(cycle), BLOCK) for x in columns]
        for turn, program in enumerate(cycle):
            lows = offsets[turn, : len(pieces[0])] + low
            outs = [piece[:, turn] for piece in pieces]
            core.run(program, [lows, *map(np.asarray, (high, *keys))], outs)
    return tuple(x[numbers.start - start : numbers.stop - start] for x in columns)


def batches(numbers: range, size: int = BATCH) -> Iterator[range]:
    """Splits the case numbers into ranges of that size. A default one can be made at once."""
    return (numbers[offset : offset + size] for offset in range(0, len(numbers), size))


def with_results(model: Model, operands: tuple[Array, ...], start: int, flags: bool) -> Cases:
    """Returns the cases that have these operands and the model's results."""
    return Cases.of(model.operation, [*operands, *model.results(*operands, flags=flags)], start)


def generate(
    operation: str | Operation,
    count: int | None = None,
    *,
    seed: int = 0,
    start: int = 0,
    exhaustive: bool = False,
    profile: str = "exact",
    ftz: bool = False,
    rounding: str | None = None,
    fpu: str | None = None,
    flags: bool = False,
) -> Cases:
    """Returns golden vectors in memory, with `operands`, `result` and `flags` as bit patterns."""
    model = Model.of(operation, profile, ftz, rounding, fpu=fpu)
    stream = Stream(model.operation, seed, exhaustive)
    numbers = stream.span(start, count)
    return with_results(model, stream.operands(numbers), numbers.start, flags)
