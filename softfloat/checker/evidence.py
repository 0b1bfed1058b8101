"""What the cases say of each suspect, and so which cause to name for each mismatch.

A suspect is cleared by a right result where it calls for a wrong one. It is also cleared by
strays: cases where it calls for one wrong result, the device gives another, and no other suspect
accounts for that. More cases never bring one back, so it is not tried again, and a device that
gives nonsense costs little more to judge than a sound one.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from softfloat.checker.causes import ABSENT, FLAGS, STUCK, TIE, UNEXPLAINED, ZERO_SIGN, suspects
from softfloat.checker.suspects import Kind, Reach, Trial
from softfloat.model.models import Model
from softfloat.spec.formats import Array, Float

# A suspect's number, or None for a cause that is evident; and the cause, or None for a miss.
Mark = tuple[int | None, str | None]
Marks = frozenset[Mark]

# A glitch does not clear a suspect that fits many times as often.
MAX_STRAYS = 64
FITS_PER_STRAY = 16
LEAST_STUCK = 8  # mismatches
FIRST_TRIAL = 1024  # cases: enough to clear most suspects
MAX_WITNESSES = MAX_WAITING = 1 << 15


@dataclass
class Evidence:
    model: Model
    tally: Counter[Marks] = field(default_factory=Counter)  # of the mismatches
    cleared: set[int] = field(default_factory=set)
    witnesses: list[Sequence[Array]] = field(default_factory=list)  # operands of right cases
    waiting: list[Trial] = field(default_factory=list)

    # Up to two of each, to tell a device that is stuck.
    results: set[int] = field(default_factory=set)
    right_results: set[int] = field(default_factory=set)

    def add(self, other: Evidence) -> None:
        for mine, theirs in (
            (self.results, other.results),
            (self.right_results, other.right_results),
        ):
            mine.update(theirs if len(mine) < 2 else ())
        other._record_waiting()
        self.tally += other.tally
        self.cleared |= other.cleared
        for operands in other.witnesses:
            self.keep_witnesses(operands)

    def note_results(self, got: Array, expected: Array) -> None:
        for seen, results in ((self.results, got), (self.right_results, expected)):
            if len(seen) < 2 and len(results):
                seen.update((int(results.min()), int(results.max())))

    def keep_witnesses(self, operands: Sequence[Array]) -> None:
        """Right cases, to be heard only if there turns out to be something to explain."""
        if sum(len(kept[0]) for kept in self.witnesses) < MAX_WITNESSES:
            self.witnesses.append(operands)

    def hear_right_cases(self, operands: Sequence[Array], results: Array) -> None:
        """Against the suspects that might be named so far."""
        self._record_waiting()
        trial = Trial(self.model, operands, results, results, np.zeros(len(results), bool))
        fitting = {number for marks in self.tally for number, cause in marks if cause}
        self._examine(
            trial,
            (
                number
                for number, suspect in enumerate(suspects(self.model))
                if number in fitting and suspect.kind in (Kind.MECHANISM, Kind.LIBCLC)
            ),
        )

    def record_evident(self, cause: str, count: int) -> Marks:
        marks: Marks = frozenset({(None, cause)})
        self.tally[marks] += count
        return marks

    def record(self, trial: Trial, shown: Sequence[int]) -> list[Marks]:
        """Tallies the wrong cases, and gives the marks of those that will be shown."""
        if not self.cleared and len(trial) > 2 * FIRST_TRIAL:
            sample = Evidence(self.model)
            sample._record(trial[:: len(trial) // FIRST_TRIAL], range(len(suspects(self.model))))
            self.cleared = sample.cleared
        everyone = suspects(self.model)
        if (
            shown
            or not isinstance(trial.format, Float)
            or 8 * np.count_nonzero(trial.is_near) > len(trial)
        ):
            marked = self._record(trial, range(len(everyone)))
            return [
                frozenset(mark for mark, cases in marked.items() if cases[row]) for row in shown
            ]
        # Trying a suspect on a few cases costs nearly as much as on many, so those few wait.
        self.waiting.append(trial[np.flatnonzero(trial.is_near)])
        numbers = (n for n, suspect in enumerate(everyone) if suspect.reach is Reach.ALL)
        self._record(trial, numbers, ~trial.is_near)
        if sum(map(len, self.waiting)) > MAX_WAITING:
            self._record_waiting()
        return []

    def _record_waiting(self) -> None:
        if self.waiting:
            trial, self.waiting = Trial.joined(self.waiting), []
            self._record(trial, range(len(suspects(self.model))))

    def _record(
        self, trial: Trial, numbers: Iterable[int], heard: Array | None = None
    ) -> dict[Mark, Array]:
        marked = self._examine(trial, numbers, heard)
        self.tally += _tallied(trial.wrong if heard is None else trial.wrong & heard, marked)
        if any(cause is None for _, cause in marked):
            self.cleared = set(range(len(suspects(self.model)))) - self._standing(final=False)
        return marked

    def _examine(
        self, trial: Trial, numbers: Iterable[int], heard: Array | None = None
    ) -> dict[Mark, Array]:
        marked: dict[Mark, Array] = {}
        everyone = suspects(self.model)
        for number in (number for number in numbers if number not in self.cleared):
            with np.errstate(all="ignore"):
                fits, misses = trial.examine(everyone[number])
            if misses is not None and heard is not None:
                misses = misses & heard
            if misses is not None and (misses > trial.wrong).any():
                self.cleared.add(number)
                continue
            marked |= {(number, cause): cases for cause, cases in fits.items() if cases.any()}
            if misses is not None and misses.any():
                marked[number, None] = misses
        return marked

    def _standing(self, final: bool) -> set[int]:
        """Until the evidence is final, a suspect with few fits may yet gain more."""
        everyone = suspects(self.model)
        standing = set(range(len(everyone))) - self.cleared

        def excuses(other: int | None, number: int) -> bool:
            if other is None or other not in standing:
                return False
            if everyone[other].kind is Kind.FACT:
                return everyone[number].kind is Kind.SYMPTOM
            both_round = everyone[other].rounds and everyone[number].rounds
            return everyone[other].cause != everyone[number].cause and not both_round

        while True:
            fits, strays = Counter[int](), Counter[int]()
            for marks, count in self.tally.items():
                fitting = {number for number, cause in marks if cause}
                for number in {number for number, _ in marks if number is not None}:
                    if number in fitting:
                        fits[number] += count
                    elif not any(excuses(other, number) for other in fitting):
                        strays[number] += count
            fallen = {
                number
                for number in standing
                if strays[number] > MAX_STRAYS
                or (final and strays[number] * FITS_PER_STRAY > fits[number])
            }
            if not fallen:
                return standing
            standing -= fallen

    def causes(self, rivals: Collection[Model]) -> dict[Marks, str]:
        """The cause to name for each set of marks, given the models that give every result."""
        self._record_waiting()
        while self.tally and self.witnesses:
            operands = self.witnesses.pop()
            self.hear_right_cases(operands, self.model(*operands))
        everyone, standing = suspects(self.model), self._standing(final=True)
        evident = {
            marks: cause for marks in self.tally for n, cause in marks if n is None and cause
        }
        fitting = {
            marks: [(n, cause) for n, cause in marks if cause and n is not None and n in standing]
            for marks in self.tally
            if marks not in evident
        }
        coverage = Counter[str]()
        for marks, fits in fitting.items():
            coverage.update(dict.fromkeys((cause for _, cause in fits), self.tally[marks]))
        total = sum(self.tally[marks] for marks in fitting)

        def rank(fit: tuple[int, str]) -> tuple[int, ...]:
            number, cause = fit
            suspect, covers_all = everyone[number], coverage[cause] == total
            is_rival = suspect.model in rivals
            explains = suspect.kind is not Kind.FACT or cause == ZERO_SIGN
            if covers_all and explains and (is_rival or suspect.kind is not Kind.LIBCLC):
                return 0, not (is_rival or cause in (TIE, ZERO_SIGN)), number
            if is_rival or covers_all:
                return 1, not is_rival, number
            if suspect.kind is Kind.LIBCLC:
                return 3, number
            return (2, -coverage[cause], number) if explains else (4, number)

        named = {m: min(fits, key=rank)[1] if fits else UNEXPLAINED for m, fits in fitting.items()}
        is_stuck = len(self.results) == 1 < len(self.right_results) and total >= LEAST_STUCK
        if is_stuck and not rivals and max(coverage.values(), default=0) < total:
            return {m: evident[m] if evident.get(m) in ABSENT else STUCK for m in self.tally}
        # A rival that gives every result gives every flag as well.
        rival = next((suspect.cause for suspect in everyone if suspect.model in rivals), FLAGS)
        of_flags = rival if rival in named.values() else FLAGS
        return named | {m: of_flags if cause == FLAGS else cause for m, cause in evident.items()}


def _tallied(wrong: Array, marked: Mapping[Mark, Array]) -> Counter[Marks]:
    """Splits the wrong cases by each mark in turn. A set of cases is the bits of an integer."""

    def as_set(cases: Array) -> int:
        return int.from_bytes(np.packbits(cases).tobytes(), "little")

    groups: list[tuple[Marks, int]] = [(frozenset(), as_set(wrong))]
    for mark, cases in marked.items():
        members, split = as_set(cases), []
        for marks, group in groups:
            inside = group & members
            if inside:
                split.append((marks | {mark}, inside))
            if inside != group:
                split.append((marks, group ^ inside))
        groups = split
    return Counter({marks: group.bit_count() for marks, group in groups if group})
