"""The numbered cases of an operation. Case i depends only on the operation, the seed and i.

The first 4,096 are the default set: each family's quota and some random bits, interleaved so that
any prefix is a fair sample. After them every 16th case is a hard one, from each family in turn.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from softfloat.errors import SoftfloatError
from softfloat.formats import Array, Float
from softfloat.model import Model
from softfloat.operations import Operation
from softfloat.vectors.cases import Cases
from softfloat.vectors.draw import Draw, random_words
from softfloat.vectors.families import (
    Family,
    Quotas,
    conversions,
    division,
    floats,
    fma,
    integers,
    products,
    sums,
)

DEFAULT_COUNT = 4096
HARD_EVERY = 16
MAX_CASES = 1 << 62
MAX_EXHAUSTIVE_BITS = 32
BATCH = 1 << 20  # cases made at a time, so that each family has enough for NumPy to be quick
FAMILIES = {
    "fma": fma.families,
    "division": division.families,
    "sums": sums.families,
    "products": products.families,
    "conversions": conversions.families,
}


@dataclass(frozen=True)
class Stream:
    operation: Operation
    seed: int = 0
    exhaustive: bool = False  # then case i is the operands' bits, joined

    def span(self, start: int, count: int | None) -> range:
        """The numbers of the cases that a user asks for."""
        bits = self.operation.arity * self.operation.operand.bits
        if self.exhaustive and bits > MAX_EXHAUSTIVE_BITS:
            raise SoftfloatError(
                f"{self.operation} has 2^{bits} inputs; at most 2^32 can be enumerated"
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

    def operands(self, numbers: range) -> tuple[Array, ...]:
        if self.exhaustive:
            return self._enumerated(numbers)
        columns = self._random(numbers)
        for family, rows, index in self._hard_rows(numbers):
            for column, values in zip(columns, self.family(family, index), strict=True):
                column[rows] = values
        return columns

    def hard(self, count: int) -> tuple[Array, ...]:
        """Constructed cases alone."""
        quotas = families(self.operation.scalar)
        scale = count / sum(quotas.values())
        parts = [self.family(f, np.arange(int(n * scale) + 1)) for f, n in quotas.items()]
        return tuple(np.concatenate(column) for column in zip(*parts, strict=True))

    def everyday(self, count: int) -> tuple[Array, ...]:
        """Floats between 2^-10 and 2^10 in size, or integers of every length."""
        is_float = isinstance(self.operation.operand, Float)
        return self.family(floats.everyday if is_float else integers.every_length, np.arange(count))

    def family(self, family: Family, index: Array) -> tuple[Array, ...]:
        """Those cases of one family."""
        draw = Draw(f"{self.operation.scalar} {int(self.seed)} {family.__name__}", index)
        return tuple(
            x.astype(self.operation.operand.bits_dtype) for x in family(draw, self.operation)
        )

    def _hard_rows(self, numbers: range) -> Iterator[tuple[Family, Array | slice, Array]]:
        quotas = families(self.operation.scalar)
        period = HARD_EVERY * len(quotas)
        slots = _default_slots(tuple(quotas.values()))
        for turn, (family, quota) in enumerate(quotas.items()):
            if numbers.start < DEFAULT_COUNT:
                index = np.flatnonzero(
                    (slots[turn] >= numbers.start) & (slots[turn] < numbers.stop)
                )
                if len(index):
                    yield family, slots[turn][index] - numbers.start, index
            origin = DEFAULT_COUNT + HARD_EVERY * turn
            first, last = (max(-((origin - n) // period), 0) for n in (numbers.start, numbers.stop))
            if first < last:
                rows = slice(origin + first * period - numbers.start, None, period)
                yield family, rows, np.arange(quota + first, quota + last)

    def _random(self, numbers: range) -> tuple[Array, ...]:
        fmt = self.operation.operand
        first, skipped = divmod(numbers.start, 64 // fmt.bits)
        counters = np.arange(first, first + (len(numbers) + skipped) * fmt.bits // 64 + 1)
        names = (
            f"{self.operation.scalar} {int(self.seed)} {x}" for x in "abc"[: self.operation.arity]
        )
        words = (random_words(name, counters).astype("<u8", copy=False) for name in names)
        pieces = (x.view(fmt.bits_dtype.newbyteorder("<"))[skipped:][: len(numbers)] for x in words)
        return tuple(x.astype(fmt.bits_dtype, copy=False) for x in pieces)

    def _enumerated(self, numbers: range) -> tuple[Array, ...]:
        fmt = self.operation.operand
        joined = np.arange(len(numbers), dtype=np.uint32) + np.uint32(numbers.start)
        shifts = range((self.operation.arity - 1) * fmt.bits, -1, -fmt.bits)
        return tuple((joined >> shift).astype(fmt.bits_dtype) for shift in shifts)


def families(operation: Operation) -> Quotas:
    return FAMILIES[operation.function.family](operation)


@cache
def _default_slots(quotas: tuple[int, ...]) -> list[Array]:
    """For each quota, the numbers of its cases in the default set."""
    shares = [*quotas, DEFAULT_COUNT - sum(quotas)]
    progress = np.concatenate([(2 * np.arange(n) + 1 << 20) // n for n in shares])
    numbers = np.argsort(np.argsort(progress, kind="stable"))
    return np.split(numbers, np.cumsum(quotas))


def batches(numbers: range) -> Iterator[range]:
    return (numbers[offset : offset + BATCH] for offset in range(0, len(numbers), BATCH))


def with_results(model: Model, operands: tuple[Array, ...], start: int, flags: bool) -> Cases:
    return Cases(operands, model(*operands), model.flags(*operands) if flags else None, start)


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
    flags: bool = False,
) -> Cases:
    """Golden vectors in memory: `operands`, `result` and `flags`, as arrays of bit patterns."""
    model = Model.of(operation, profile, ftz, rounding)
    stream = Stream(model.operation, seed, exhaustive)
    numbers = stream.span(start, count)
    return with_results(model, stream.operands(numbers), numbers.start, flags)
