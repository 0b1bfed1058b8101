"""A suspect is one way in which a device might be wrong. A trial holds it against some cases."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np

from softfloat.checker.numbers import Classes
from softfloat.model.models import Model
from softfloat.spec.formats import Array, Float, Format
from softfloat.tolerance.numbers import flushed, is_subnormal, same, same_number

Way = Callable[..., Array]  # from operands to the result


class Reach(Enum):
    """The cases that a suspect can bear on, if the result is a float. It is tried on no others."""

    SPECIAL = auto()  # those with a subnormal operand or a tiny result
    NEAR = auto()  # those, and any that is within one ULP
    ALL = auto()


@dataclass(frozen=True, eq=False)
class Trial:
    """Cases with their first output. Those that are not wrong are right."""

    model: Model
    operands: Sequence[Array]
    expected: Array
    got: Array
    wrong: Array
    _parts: dict[Reach, tuple[Array, Trial | None]] = field(default_factory=dict)
    _results: dict[Way, Array] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.got)

    def __getitem__(self, rows: Array | slice) -> Trial:
        operands = [x[rows] for x in self.operands]
        return Trial(self.model, operands, self.expected[rows], self.got[rows], self.wrong[rows])

    @classmethod
    def joined(cls, trials: Sequence[Trial]) -> Trial:
        columns = ((*t.operands, t.expected, t.got, t.wrong) for t in trials)
        *operands, expected, got, wrong = map(np.concatenate, zip(*columns, strict=True))
        return cls(trials[0].model, operands, expected, got, wrong)

    @property
    def format(self) -> Format:
        return self.model.operation.result

    def nowhere(self) -> Array:
        return np.zeros(len(self), bool)

    @cached_property
    def subnormal_operands(self) -> list[Array]:
        return [is_subnormal(self.model.operation.operand, x) for x in self.operands]

    @cached_property
    def has_subnormal_operand(self) -> Array:
        return reduce(np.logical_or, self.subnormal_operands)

    @cached_property
    def expected_is(self) -> Classes:
        return Classes.of(self.format, self.expected)

    @cached_property
    def got_is(self) -> Classes:
        return Classes.of(self.format, self.got)

    @cached_property
    def is_special(self) -> Array:
        special: Array = self.has_subnormal_operand | self.expected_is.tiny
        return special

    @cached_property
    def is_adjacent(self) -> Array:
        adjacent: Array = self.got - self.expected + 1 <= 2
        return adjacent

    @cached_property
    def is_near(self) -> Array:
        near: Array = self.is_special | self.is_adjacent
        return near

    def results_of(self, way: Way) -> Array:
        if way not in self._results:
            self._results[way] = way(*self.operands)
        return self._results[way]

    def held_against(self, results: Array) -> tuple[Array, Array]:
        """Where these results are wrong: the cases that have them, and those that do not."""
        differs = results != self.expected
        if not differs.any():
            return differs, differs
        given = results == self.got
        if isinstance(self.format, Float) and (nans := self.format.is_nan(results)).any():
            differs &= ~(nans & self.expected_is.nan)
            given |= nans & self.got_is.nan
        return differs & given, differs & ~given

    def examine(self, suspect: Suspect) -> Finding:
        if suspect.reach is Reach.ALL or not isinstance(self.format, Float):
            return suspect.test(self)
        if suspect.reach not in self._parts:
            cases = self.is_near if suspect.reach is Reach.NEAR else self.is_special
            self._parts[suspect.reach] = self._part(cases)
        where, part = self._parts[suspect.reach]
        if not len(where):
            return Finding({})
        fits, misses = suspect.test(part or self)
        fits = {cause: self._spread(cases, where) for cause, cases in fits.items()}
        return Finding(fits, None if misses is None else self._spread(misses, where))

    def among(self, cases: Array, test: Callable[[Trial], Array]) -> Array:
        """Those of the cases that pass the test."""
        if not cases.any():
            return self.nowhere()
        where, part = self._part(cases)
        return self._spread(test(part or self), where)

    def _part(self, cases: Array) -> tuple[Array, Trial | None]:
        """Their rows and a trial of them alone; or, if they are too many to copy, their mask."""
        if 2 * np.count_nonzero(cases) > len(self):
            return cases, None
        rows = np.flatnonzero(cases)
        return rows, self[rows]

    def _spread(self, found: Array, where: Array) -> Array:
        if where.dtype == bool:
            masked: Array = found & where
            return masked
        spread = self.nowhere()
        spread[where] = found
        return spread

    def is_given_by(
        self, ways: Iterable[Way], match: Callable[[Format, Array, Array], Array] = same
    ) -> Array:
        """Each way runs on the cases that the earlier ones leave, so put the likeliest first."""
        ways, given = iter(ways), self.nowhere()
        for way in ways:
            given |= match(self.format, self.results_of(way), self.got)
            if 2 * np.count_nonzero(given) >= len(self):
                return given | self.among(~given, lambda rest: rest.is_given_by(ways, match))
        return given


class Finding(NamedTuple):
    fits: Mapping[str, Array]  # the cases that each cause would account for
    misses: Array | None = None  # where the suspect calls for a wrong result, and this is not it


class Kind(Enum):
    MECHANISM = auto()  # says which cases go wrong, and what they give
    LIBCLC = auto()  # such a mechanism, but one that is named only on good evidence
    SYMPTOM = auto()  # says nothing of the right cases; every other mismatch counts against it
    FACT = auto()  # only describes a case, so no other can contradict it


class Suspect(NamedTuple):
    cause: str
    test: Callable[[Trial], Finding]
    kind: Kind = Kind.MECHANISM
    reach: Reach = Reach.ALL
    model: Model | None = None  # the rival that is wrong in this way
    rounds: bool = False  # whether it is a way to round, of which a device has only one


def observed(cause: str, test: Callable[[Trial], Array], kind: Kind = Kind.FACT) -> Suspect:
    def find(trial: Trial) -> Finding:
        fits = test(trial)
        return Finding({cause: fits}, trial.wrong & ~fits if kind is Kind.SYMPTOM else None)

    return Suspect(cause, find, kind)


def computed(cause: str, way: Way, reach: Reach, flushing_way: Way | None = None) -> Suspect:
    """A device that rounds its result that way, and may flush as well.

    `flushing_way` is needed if there are intermediates to flush.
    """

    def also_flushes(trial: Trial) -> Array:
        results = flushing(trial.model, flushing_way or way)(*trial.operands)
        return same_number(trial.format, results, trial.got)

    def only_flushes(trial: Trial) -> Array:
        return trial.is_given_by([flushing(trial.model, trial.model)], same_number)

    def find(trial: Trial) -> Finding:
        fits, misses = trial.held_against(trial.results_of(way))
        if reach is Reach.NEAR:  # it must account for every slip in the last place
            misses = misses | (trial.wrong & ~fits & trial.is_adjacent)
        may_flush = misses | (trial.wrong & ~fits)
        if not flushing_way:
            may_flush &= trial.is_special
        flushes = trial.among(may_flush, also_flushes)
        fits |= flushes & ~trial.among(flushes, only_flushes)
        return Finding({cause: fits}, misses & ~flushes)

    return Suspect(
        cause, find, reach=reach, model=way if isinstance(way, Model) else None, rounds=True
    )


def flushing(model: Model, way: Way) -> Way:
    """That way to do the model's operation, with subnormal operands and results made zeros."""
    operand, result = model.operation.operand, model.operation.result
    return lambda *operands: flushed(result, way(*(flushed(operand, x) for x in operands)))


def peers(model: Model) -> list[Model]:
    """An FPU runs no libclc."""
    return [peer for peer in model.peers() if peer.rules.fpu == model.rules.fpu]
