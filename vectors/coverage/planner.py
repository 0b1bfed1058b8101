"""Chooses the cases that open each stream: `python -m softfloat.vectors.coverage.planner`.

It classifies a long run of constructed candidates, then small edits of the best of them, and keeps
the fewest that it can find to cover every task seen. It knows nothing of any bug or kernel.
"""

from __future__ import annotations

import argparse
import heapq
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from typing import Any

import numpy as np

from softfloat.spec.formats import Array, Float
from softfloat.vectors.coverage.models import tasks_of
from softfloat.vectors.library.opening import opening
from softfloat.vectors.plans import Plan, plan_file, plan_of
from softfloat.vectors.stream import PLANNED, candidates, planned
from softfloat.vectors.stream_spec import StreamSpec, all_stream_specs

_CHUNK = 1 << 15
_CANDIDATES = {1: 1 << 18, 2: 1 << 20, 3: 1 << 22}  # by the number of operands
_LIBRARY_CANDIDATES = 1 << 14  # each needs the reference
# These go by a cross's rank. More examples of a task make it likelier that one serves others too.
_EXAMPLES = (4, 48, 2)
_WEIGHTS = (1 << 16, 1 << 8, 1)


class Search:
    """Gathers examples: the cases that are among the first few to have some task."""

    def __init__(self, spec: StreamSpec) -> None:
        self.spec, self.tasks = spec, tasks_of(spec)
        self.seen = np.zeros(self.tasks.count + 1, np.int64)
        self._found: list[tuple[Array, Array, Array]] = []

    def by_rank(self, values: tuple[int, ...]) -> Array:
        """Returns an array with the value for each task's rank, and a last zero for "no task"."""
        crosses = self.tasks.crosses
        sizes = [len(cross.tasks) for cross in crosses]
        return np.repeat([*(values[cross.rank] for cross in crosses), 0], [*sizes, 1])

    def consider(self, numbers: Array, operands: Array, wanted: Array) -> None:
        """Keeps those of the cases that have a task with fewer examples than are wanted."""
        found = self.tasks.of(list(operands))
        cross, case = np.nonzero((self.seen < wanted)[found])
        order = np.argsort(found[cross, case], kind="stable")
        task, case = found[cross, case][order], case[order]
        earlier = self.seen[task] + np.arange(len(task)) - np.searchsorted(task, task)
        kept = np.unique(case[earlier < wanted[task]])
        self._found.append((numbers[kept], operands.T[kept], found.T[kept]))
        self.seen += np.bincount(found.ravel(), minlength=len(self.seen))

    def examples(self) -> tuple[Array, Array, Array]:
        """Returns the examples' numbers as candidates, their operands and their tasks.

        An edited case has the number -1. The operands and the tasks have a row for each case.
        """
        numbers, operands, tasks = map(np.concatenate, zip(*self._found, strict=True))
        return numbers, operands, tasks

    def recall(self) -> None:
        """Starts from the stored plan, if there is one, so that no task once found is lost."""
        with suppress(FileNotFoundError, KeyError):
            numbers = plan_of(self.spec).numbers
            operands = np.array(planned(self.spec, np.arange(len(numbers))))
            self.consider(np.maximum(numbers, -1), operands, self.by_rank(_EXAMPLES))

    def construct(self, count: int) -> None:
        wanted = self.by_rank(_EXAMPLES)
        for start in range(0, count, _CHUNK):
            numbers = np.arange(start, min(start + _CHUNK, count))
            self.consider(numbers, np.array(candidates(self.spec, numbers)), wanted)

    def edit(self) -> None:
        """Edits the examples of the rarest tasks, until that has long found nothing new."""
        generator, wanted = np.random.default_rng(0), self.by_rank((1, 1, 1))
        _, operands, tasks = self.examples()
        quiet = 0
        while quiet < 4 * self.spec.arity - 1:
            rarity = 1 / np.where(wanted > 0, self.seen, np.inf)[tasks].min(axis=1)
            rarest = np.argsort(-rarity, kind="stable")[: _CHUNK // 4]
            operands, tasks, rarity = operands[rarest], tasks[rarest], rarity[rarest]
            parents = generator.choice(operands, _CHUNK, p=rarity / rarity.sum())
            self.consider(np.full(_CHUNK, -1), edited(self.spec, parents.T, generator), wanted)
            _, new_operands, new_tasks = self._found[-1]
            operands, tasks = np.vstack([operands, new_operands]), np.vstack([tasks, new_tasks])
            quiet = 0 if len(new_tasks) else quiet + 1


def edited(spec: StreamSpec, operands: Array, generator: np.random.Generator) -> Array:
    """Returns each case with up to three small changes: to a bit, a run of bits or an exponent."""
    fmt, size = spec.operand, operands.shape[1]
    binade = fmt.min_normal if isinstance(fmt, Float) else 1
    dtype, operands, cases = operands.dtype, operands.astype(np.uint64), np.arange(size)
    step = generator.integers(-3, 4, size).astype(np.uint64) * np.uint64(binade)
    for turn in range(3):
        which = generator.integers(spec.arity, size=size)
        x = operands[which, cases]
        bit = 1 << generator.integers(fmt.bits, size=size, dtype=np.uint64)
        changes = [
            x ^ bit,
            x + bit,
            x - bit,
            x & -bit,
            x | (bit - 1),
            x + 1,
            x - 1,
            x + step,
            x - step,
        ]
        fraction = x & (binade - 1)
        changes += [x ^ fmt.sign_bit, (x - fraction) | (fraction >> 1)]
        changes += [x] * (6 * turn)
        operands[which, cases] = np.choose(generator.integers(len(changes), size=size), changes)
    return operands.astype(dtype)


def greedy_cover(rows: Array, weights: Array) -> list[int]:
    """Returns the positions of rows that cover every weighted task, the most useful first.

    It takes in turn the row that adds the most weight. A row's worth can only fall, so an old value
    in the heap is an upper bound.
    """
    heap = [(-int(weights[row].sum()), i) for i, row in enumerate(rows)]
    heapq.heapify(heap)
    chosen = []
    while heap:
        bound, i = heapq.heappop(heap)
        worth = int(weights[rows[i]].sum())
        if worth == -bound > 0:
            chosen.append(i)
            weights[rows[i]] = 0
        elif worth:
            heapq.heappush(heap, (-worth, i))
    return chosen


def plan(spec: StreamSpec, count: int | None = None) -> Plan:
    """Searches for cases, and returns a plan that covers every task that they have."""
    if spec.family == "library":
        return library_plan(spec, opening(spec), count or _LIBRARY_CANDIDATES)
    search = Search(spec)
    search.recall()
    search.construct(count or _CANDIDATES[spec.arity])
    search.edit()
    numbers, operands, tasks = search.examples()
    chosen = greedy_cover(tasks, search.by_rank(_WEIGHTS))
    return _plan_of_cases(spec, numbers[chosen], operands[chosen])


def library_plan(spec: StreamSpec, first: Array, count: int) -> Plan:
    """Returns a plan that has all the first cases, and then candidates for the tasks left."""
    search = Search(spec)
    search.construct(count)
    numbers, operands, tasks = search.examples()
    weights = search.by_rank(_WEIGHTS)
    weights[search.tasks.of(list(first))] = 0
    chosen = greedy_cover(tasks, weights)
    numbers = np.concatenate([np.full(first.shape[1], -1), numbers[chosen]])
    return _plan_of_cases(spec, numbers, np.vstack([first.T, operands[chosen]]))


def _plan_of_cases(spec: StreamSpec, numbers: Array, operands: Array) -> Plan:
    """Returns the plan that lists these cases. It stores the operands of those numbered -1."""
    assert len(numbers) <= PLANNED, f"the model of {spec} has too many tasks"
    is_edited = numbers < 0
    return Plan(
        np.where(is_edited, 0 - np.cumsum(is_edited), numbers), operands[is_edited].T.copy()
    )


def write_plans(family: str, plans: dict[StreamSpec, Plan]) -> None:
    arrays: dict[str, Any] = {}
    for spec, made in plans.items():
        arrays |= made.arrays(spec)
    np.savez_compressed(plan_file(family), **arrays)


def main() -> None:
    specs = all_stream_specs()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="+", choices=sorted({s.family for s in specs}))
    args = parser.parse_args()
    with ProcessPoolExecutor() as pool:
        for family in args.families:
            chosen = [spec for spec in specs if spec.family == family]
            plans = pool.map(plan, chosen)
            write_plans(family, dict(zip(chosen, plans, strict=True)))


if __name__ == "__main__":
    main()
