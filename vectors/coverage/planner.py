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
from softfloat.vectors.plans import Plan, plan_file, plan_of
from softfloat.vectors.stream import PLANNED, candidates, planned
from softfloat.vectors.subject import Subject, all_subjects

_CHUNK = 1 << 15
_CANDIDATES = {1: 1 << 18, 2: 1 << 20, 3: 1 << 22}  # by the number of operands
# By a cross's rank. More witnesses give more chances that one case serves several tasks.
_WITNESSES = (4, 48, 2)
_WEIGHTS = (1 << 16, 1 << 8, 1)


class Search:
    """Gathers witnesses: cases that are among the first few to have some task."""

    def __init__(self, subject: Subject) -> None:
        self.subject, self.tasks = subject, tasks_of(subject)
        self.seen = np.zeros(self.tasks.count + 1, np.int64)
        self._found: list[tuple[Array, Array, Array]] = []

    def by_rank(self, values: tuple[int, ...]) -> Array:
        """For each task, and then for no task."""
        crosses = self.tasks.crosses
        sizes = [len(cross.tasks) for cross in crosses]
        return np.repeat([*(values[cross.rank] for cross in crosses), 0], [*sizes, 1])

    def consider(self, numbers: Array, operands: Array, wanted: Array) -> None:
        found = self.tasks.of(list(operands))
        cross, case = np.nonzero((self.seen < wanted)[found])
        order = np.argsort(found[cross, case], kind="stable")
        task, case = found[cross, case][order], case[order]
        earlier = self.seen[task] + np.arange(len(task)) - np.searchsorted(task, task)
        kept = np.unique(case[earlier < wanted[task]])
        self._found.append((numbers[kept], operands.T[kept], found.T[kept]))
        self.seen += np.bincount(found.ravel(), minlength=len(self.seen))

    def witnesses(self) -> tuple[Array, Array, Array]:
        """Their numbers as candidates, or -1 if edited, and a row each of operands and of tasks."""
        numbers, operands, tasks = map(np.concatenate, zip(*self._found, strict=True))
        return numbers, operands, tasks

    def recall(self) -> None:
        """Starts from the stored plan, if there is one, so that no task once found is lost."""
        with suppress(FileNotFoundError, KeyError):
            numbers = plan_of(self.subject).numbers
            operands = np.array(planned(self.subject, np.arange(len(numbers))))
            self.consider(np.maximum(numbers, -1), operands, self.by_rank(_WITNESSES))

    def construct(self, count: int) -> None:
        wanted = self.by_rank(_WITNESSES)
        for start in range(0, count, _CHUNK):
            numbers = np.arange(start, start + _CHUNK)
            self.consider(numbers, np.array(candidates(self.subject, numbers)), wanted)

    def edit(self) -> None:
        """Edits the witnesses of the rarest tasks, until that has long found nothing new."""
        generator, wanted = np.random.default_rng(0), self.by_rank((1, 1, 1))
        _, operands, tasks = self.witnesses()
        quiet = 0
        while quiet < 4 * self.subject.arity - 1:
            rarity = 1 / np.where(wanted > 0, self.seen, np.inf)[tasks].min(axis=1)
            rarest = np.argsort(-rarity, kind="stable")[: _CHUNK // 4]
            operands, tasks, rarity = operands[rarest], tasks[rarest], rarity[rarest]
            parents = generator.choice(operands, _CHUNK, p=rarity / rarity.sum())
            self.consider(np.full(_CHUNK, -1), edited(self.subject, parents.T, generator), wanted)
            _, new_operands, new_tasks = self._found[-1]
            operands, tasks = np.vstack([operands, new_operands]), np.vstack([tasks, new_tasks])
            quiet = 0 if len(new_tasks) else quiet + 1


def edited(subject: Subject, operands: Array, generator: np.random.Generator) -> Array:
    """Each case with one to three small changes: to a bit, a run of bits or an exponent."""
    fmt, size = subject.operand, operands.shape[1]
    binade = fmt.min_normal if isinstance(fmt, Float) else 1
    operands, cases = operands.astype(np.uint64), np.arange(size)
    step = generator.integers(-3, 4, size).astype(np.uint64) * np.uint64(binade)
    for turn in range(3):
        which = generator.integers(subject.arity, size=size)
        x, bit = (
            operands[which, cases],
            1 << generator.integers(fmt.bits, size=size, dtype=np.uint64),
        )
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
        changes += [x ^ fmt.sign_bit, (x & ~np.uint64(binade - 1)) | ((x & (binade - 1)) >> 1)]
        changes += [x] * (6 * turn)
        operands[which, cases] = np.choose(generator.integers(len(changes), size=size), changes)
    return operands.astype(fmt.bits_dtype)


def greedy_cover(rows: Array, weights: Array) -> list[int]:
    """Each row in turn that adds the most weight. A row's worth can only fall."""
    heap = [(-int(weights[row].sum()), i) for i, row in enumerate(rows)]
    heapq.heapify(heap)
    chosen = []
    while heap:
        bound, i = heapq.heappop(heap)
        worth = int(weights[rows[i]].sum())
        if worth == -bound:
            chosen.append(i)
            weights[rows[i]] = 0
        elif worth:
            heapq.heappush(heap, (-worth, i))
    return chosen


def plan(subject: Subject, count: int | None = None) -> Plan:
    search = Search(subject)
    search.recall()
    search.construct(count or _CANDIDATES[subject.arity])
    search.edit()
    numbers, operands, tasks = search.witnesses()
    chosen = greedy_cover(tasks, search.by_rank(_WEIGHTS))
    assert len(chosen) <= PLANNED, f"the model of {subject} has too many tasks"
    numbers, operands = numbers[chosen], operands[chosen]
    is_edited = numbers < 0
    return Plan(
        np.where(is_edited, 0 - np.cumsum(is_edited), numbers), operands[is_edited].T.copy()
    )


def write_plans(family: str, plans: dict[Subject, Plan]) -> None:
    arrays: dict[str, Any] = {}
    for subject, made in plans.items():
        arrays |= made.arrays(subject)
    np.savez_compressed(plan_file(family), **arrays)


def main() -> None:
    subjects = all_subjects()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="+", choices=sorted({s.family for s in subjects}))
    args = parser.parse_args()
    with ProcessPoolExecutor() as pool:
        for family in args.families:
            chosen = [subject for subject in subjects if subject.family == family]
            plans = pool.map(plan, chosen)
            write_plans(family, dict(zip(chosen, plans, strict=True)))


if __name__ == "__main__":
    main()
