"""Gathers the evidence for each hypothesis, and chooses the cause to name for each mismatch.

A hypothesis is ruled out by a right result where it predicts a wrong one. It is also ruled out by
contradictions: cases where it predicts one wrong result, the device gives another, and no other
hypothesis accounts for that. More cases never bring a hypothesis back, so it is not tested again,
and a device that gives nonsense costs little more to check than a sound one.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum, auto
from typing import NamedTuple

import numpy as np

from softfloat.checker.causes import ABSENT, FLAGS, STUCK, TIE, UNEXPLAINED, ZERO_SIGN, hypotheses
from softfloat.checker.hypotheses import Kind, Region, Sample
from softfloat.model.models import Model
from softfloat.spec.formats import Array, Float

# What testing one hypothesis showed about a mismatch: the hypothesis's number and the cause that
# fits. The cause is None for a miss, and the number is None for a cause that needed no test.
Observation = tuple[int | None, str | None]
Observations = frozenset[Observation]

# A rare glitch does not rule out a hypothesis that fits many times as often.
MAX_CONTRADICTIONS = 64
FITS_PER_CONTRADICTION = 16
LEAST_STUCK = 8  # fewer mismatches do not show that a device always gives one value
FIRST_SAMPLE = 1024  # this many cases are enough to rule out most hypotheses
MAX_CORRECT = MAX_WAITING = 1 << 15  # how many cases are kept for later tests


class Rank(IntEnum):
    """A rank says how good a cause is. Of those that fit a mismatch, the highest is named."""

    DESCRIBES_SOME = auto()  # it is a mere fact, such as "result became zero"
    LIBCLC_IN_PART = auto()  # it is a fault of a libclc that does not give every result
    EXPLAINS_SOME = auto()
    FITS_EVERYTHING = auto()  # it covers every mismatch, or its model gives every result
    EXPLAINS_EVERYTHING = auto()


class _Priority(NamedTuple):
    """A priority is a rank with its tie-breakers. More is better in each field."""

    rank: Rank
    is_specific: bool = False  # it names a whole model, a tie or the sign of a zero
    coverage: int = 0  # the mismatches that the cause fits
    order: int = 0  # highest for the hypothesis that is listed first


@dataclass
class Evidence:
    """Evidence is what the cases so far show. A hypothesis goes by its index in `hypotheses`."""

    model: Model
    tally: Counter[Observations] = field(default_factory=Counter)  # counts the mismatches
    ruled_out: set[int] = field(default_factory=set)
    correct: list[Sequence[Array]] = field(default_factory=list)  # operands of correct cases
    waiting: list[Sample] = field(default_factory=list)  # cases that are yet to be tested

    # A few distinct results of the device and of the model show whether the device is stuck.
    results: set[int] = field(default_factory=set)
    right_results: set[int] = field(default_factory=set)

    def add(self, other: Evidence) -> None:
        """Adds the evidence from another part of the same job."""
        for mine, theirs in (
            (self.results, other.results),
            (self.right_results, other.right_results),
        ):
            mine.update(theirs if len(mine) < 2 else ())
        other._record_waiting()
        self.tally += other.tally
        self.ruled_out |= other.ruled_out
        for operands in other.correct:
            self.keep_correct(operands)

    def note_results(self, got: Array, expected: Array) -> None:
        """Notes whether the device, and the model, ever give more than one value."""
        for seen, results in ((self.results, got), (self.right_results, expected)):
            if len(seen) < 2 and len(results):
                seen.update((int(results.min()), int(results.max())))

    def keep_correct(self, operands: Sequence[Array]) -> None:
        """Keeps correct cases, to test hypotheses on if a mismatch comes later."""
        if sum(len(kept[0]) for kept in self.correct) < MAX_CORRECT:
            self.correct.append(operands)

    def test_on_correct(self, operands: Sequence[Array], results: Array) -> None:
        """Tests on correct cases the hypotheses that fit some mismatch so far."""
        self._record_waiting()
        sample = Sample(self.model, operands, results, results, np.zeros(len(results), bool))
        fitting = {number for seen in self.tally for number, cause in seen if cause}
        self._examine(
            sample,
            (
                number
                for number, hypothesis in enumerate(hypotheses(self.model))
                if number in fitting and hypothesis.kind in (Kind.MECHANISM, Kind.LIBCLC)
            ),
        )

    def record_evident(self, cause: str, count: int) -> Observations:
        """Counts mismatches whose cause needs no test, and returns their observations."""
        seen: Observations = frozenset({(None, cause)})
        self.tally[seen] += count
        return seen

    def record(self, sample: Sample, shown: Sequence[int]) -> list[Observations]:
        """Tests and counts the mismatches, and returns the observations of the `shown` rows."""
        if not self.ruled_out and len(sample) > 2 * FIRST_SAMPLE:
            preview = Evidence(self.model)
            preview._record(
                sample[:: len(sample) // FIRST_SAMPLE], range(len(hypotheses(self.model)))
            )
            self.ruled_out = preview.ruled_out
        all_hypotheses = hypotheses(self.model)
        if (
            shown
            or not isinstance(sample.format, Float)
            or 8 * np.count_nonzero(sample.is_near) > len(sample)
        ):
            observed = self._record(sample, range(len(all_hypotheses)))
            return [
                frozenset(observation for observation, cases in observed.items() if cases[row])
                for row in shown
            ]
        # Testing a hypothesis on a few cases costs nearly as much as on many, so those few wait.
        self.waiting.append(sample[np.flatnonzero(sample.is_near)])
        numbers = (
            n for n, hypothesis in enumerate(all_hypotheses) if hypothesis.region is Region.ALL
        )
        self._record(sample, numbers, ~sample.is_near)
        if sum(map(len, self.waiting)) > MAX_WAITING:
            self._record_waiting()
        return []

    def _record_waiting(self) -> None:
        if self.waiting:
            sample, self.waiting = Sample.joined(self.waiting), []
            self._record(sample, range(len(hypotheses(self.model))))

    def _record(
        self, sample: Sample, numbers: Iterable[int], included: Array | None = None
    ) -> dict[Observation, Array]:
        """Tests these hypotheses, and counts the `included` mismatches by what was observed."""
        observed = self._examine(sample, numbers, included)
        self.tally += _tallied(
            sample.wrong if included is None else sample.wrong & included, observed
        )
        if any(cause is None for _, cause in observed):
            self.ruled_out = set(range(len(hypotheses(self.model)))) - self._plausible(final=False)
        return observed

    def _examine(
        self, sample: Sample, numbers: Iterable[int], included: Array | None = None
    ) -> dict[Observation, Array]:
        """Returns the cases of each observation, and rules out what a correct case refutes."""
        observed: dict[Observation, Array] = {}
        all_hypotheses = hypotheses(self.model)
        for number in (number for number in numbers if number not in self.ruled_out):
            with np.errstate(all="ignore"):
                fits, misses = sample.examine(all_hypotheses[number])
            if misses is not None and included is not None:
                misses = misses & included
            if misses is not None and (misses > sample.wrong).any():
                self.ruled_out.add(number)
                continue
            observed |= {(number, cause): cases for cause, cases in fits.items() if cases.any()}
            if misses is not None and misses.any():
                observed[number, None] = misses
        return observed

    def _plausible(self, final: bool) -> set[int]:
        """Returns the hypotheses that are neither ruled out nor contradicted too often.

        Until the evidence is `final`, a hypothesis with few fits may yet gain more.
        """
        all_hypotheses = hypotheses(self.model)
        plausible = set(range(len(all_hypotheses))) - self.ruled_out

        def excuses(other: int | None, number: int) -> bool:
            """Tells whether a fit of `other` accounts for a miss of the hypothesis `number`."""
            if other is None or other not in plausible:
                return False
            if all_hypotheses[other].kind is Kind.FACT:
                return all_hypotheses[number].kind is Kind.SYMPTOM
            both_round = all_hypotheses[other].rounds and all_hypotheses[number].rounds
            return all_hypotheses[other].cause != all_hypotheses[number].cause and not both_round

        while True:
            fits, contradictions = Counter[int](), Counter[int]()
            for seen, count in self.tally.items():
                fitting = {number for number, cause in seen if cause}
                for number in {number for number, _ in seen if number is not None}:
                    if number in fitting:
                        fits[number] += count
                    elif not any(excuses(other, number) for other in fitting):
                        contradictions[number] += count
            refuted = {
                number
                for number in plausible
                if contradictions[number] > MAX_CONTRADICTIONS
                or (final and contradictions[number] * FITS_PER_CONTRADICTION > fits[number])
            }
            if not refuted:
                return plausible
            plausible -= refuted

    def _fitting(self) -> dict[Observations, list[tuple[int, str]]]:
        """Finishes the tests, and returns the plausible hypotheses that fit each set of mismatches.

        Each comes as its number and its cause. Mismatches whose cause is evident are left out.
        """
        self._record_waiting()
        while self.tally and self.correct:
            operands = self.correct.pop()
            self.test_on_correct(operands, self.model(*operands))
        plausible = self._plausible(final=True)
        return {
            seen: [(n, cause) for n, cause in seen if cause and n is not None and n in plausible]
            for seen in self.tally
            if all(n is not None for n, _ in seen)
        }

    def mechanisms_that_fit_all(self) -> list[str]:
        """Returns the causes, other than libclc's faults, that each explain every mismatch."""
        all_hypotheses, fitting = hypotheses(self.model), self._fitting()
        if not fitting or len(fitting) < len(self.tally):
            return []
        common = set.intersection(*({cause for _, cause in fits} for fits in fitting.values()))
        mechanisms = (h for h in all_hypotheses if h.kind in (Kind.MECHANISM, Kind.SYMPTOM))
        return list(dict.fromkeys(h.cause for h in mechanisms if h.cause in common))

    def causes(self, candidates: Collection[Model]) -> dict[Observations, str]:
        """Returns the cause to name for each set of observations.

        `candidates` are the models that give every result.
        """
        all_hypotheses, fitting = hypotheses(self.model), self._fitting()
        evident = {seen: cause for seen in self.tally for n, cause in seen if n is None and cause}
        coverage = Counter[str]()
        for seen, fits in fitting.items():
            coverage.update(dict.fromkeys((cause for _, cause in fits), self.tally[seen]))
        total = sum(self.tally[seen] for seen in fitting)

        def priority(fit: tuple[int, str]) -> _Priority:
            number, cause = fit
            hypothesis, covers_all = all_hypotheses[number], coverage[cause] == total
            is_candidate, is_libclc = hypothesis.model in candidates, hypothesis.kind is Kind.LIBCLC
            explains = hypothesis.kind is not Kind.FACT or cause == ZERO_SIGN
            if covers_all and explains and (is_candidate or not is_libclc):
                is_specific = is_candidate or cause in (TIE, ZERO_SIGN)
                return _Priority(Rank.EXPLAINS_EVERYTHING, is_specific, order=-number)
            if is_candidate or covers_all:
                return _Priority(Rank.FITS_EVERYTHING, is_candidate, order=-number)
            if is_libclc:
                return _Priority(Rank.LIBCLC_IN_PART, order=-number)
            if explains:
                return _Priority(Rank.EXPLAINS_SOME, coverage=coverage[cause], order=-number)
            return _Priority(Rank.DESCRIBES_SOME, order=-number)

        named = {
            seen: max(fits, key=priority)[1] if fits else UNEXPLAINED
            for seen, fits in fitting.items()
        }
        is_stuck = len(self.results) == 1 < len(self.right_results) and total >= LEAST_STUCK
        if is_stuck and not candidates and max(coverage.values(), default=0) < total:
            return {
                seen: evident[seen] if evident.get(seen) in ABSENT else STUCK for seen in self.tally
            }
        # A candidate that gives every result gives every flag as well.
        of_candidate = next((h.cause for h in all_hypotheses if h.model in candidates), FLAGS)
        of_flags = of_candidate if of_candidate in named.values() else FLAGS
        return named | {
            seen: of_flags if cause == FLAGS else cause for seen, cause in evident.items()
        }


def _tallied(wrong: Array, observed: Mapping[Observation, Array]) -> Counter[Observations]:
    """Counts the wrong cases by their sets of observations.

    It splits them by each observation in turn, holding a set of cases as the bits of an integer.
    """

    def as_set(cases: Array) -> int:
        return int.from_bytes(np.packbits(cases).tobytes(), "little")

    groups: list[tuple[Observations, int]] = [(frozenset(), as_set(wrong))]
    for observation, cases in observed.items():
        members, split = as_set(cases), []
        for seen, group in groups:
            inside = group & members
            if inside:
                split.append((seen | {observation}, inside))
            if inside != group:
                split.append((seen, group ^ inside))
        groups = split
    return Counter({seen: group.bit_count() for seen, group in groups if group})
