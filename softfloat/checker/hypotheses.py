"""Defines hypotheses about how a device is wrong, and the samples that they are tested on."""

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

Algorithm = Callable[..., Array]  # computes a result from the operands


class Region(Enum):
    """A region is the cases that a hypothesis is tested on. It applies only to float results."""

    SPECIAL = auto()  # the cases with a subnormal operand or a tiny result
    NEAR = auto()  # the special cases, and any that is within one ULP
    ALL = auto()


@dataclass(frozen=True, eq=False)
class Sample:
    """A sample is some cases with their first output. Each is either wrong or exactly right."""

    model: Model
    operands: Sequence[Array]
    expected: Array
    got: Array
    wrong: Array
    _parts: dict[Region, tuple[Array, Sample | None]] = field(default_factory=dict)
    _results: dict[Algorithm, Array] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.got)

    def __getitem__(self, rows: Array | slice) -> Sample:
        operands = [x[rows] for x in self.operands]
        return Sample(self.model, operands, self.expected[rows], self.got[rows], self.wrong[rows])

    @classmethod
    def joined(cls, samples: Sequence[Sample]) -> Sample:
        """Returns one sample with the cases of all."""
        columns = ((*s.operands, s.expected, s.got, s.wrong) for s in samples)
        *operands, expected, got, wrong = map(np.concatenate, zip(*columns, strict=True))
        return cls(samples[0].model, operands, expected, got, wrong)

    @property
    def format(self) -> Format:
        return self.model.operation.result

    @property
    def operand_formats(self) -> Sequence[Format]:
        return self.model.operation.signature.input_formats

    def nowhere(self) -> Array:
        """Returns a mask with no case marked."""
        return np.zeros(len(self), bool)

    @cached_property
    def subnormal_operands(self) -> list[Array]:
        """Returns, for each operand, the mask of cases where it is subnormal."""
        return list(map(is_subnormal, self.operand_formats, self.operands))

    @cached_property
    def has_subnormal_operand(self) -> Array:
        return reduce(np.logical_or, self.subnormal_operands)

    @property
    def has_nan_operand(self) -> Array:
        """Marks the cases with a NaN among their operands, which must be floats."""
        return reduce(np.logical_or, map(self.model.rules.operand.is_nan, self.operands))

    @cached_property
    def expected_is(self) -> Classes:
        return Classes.of(self.format, self.expected)

    @cached_property
    def got_is(self) -> Classes:
        return Classes.of(self.format, self.got)

    @cached_property
    def is_special(self) -> Array:
        """Marks the cases with a subnormal operand or a tiny expected result."""
        return self.has_subnormal_operand | self.expected_is.tiny

    @cached_property
    def is_adjacent(self) -> Array:
        """Marks the cases whose bit pattern is within one of the expected pattern."""
        adjacent: Array = self.got - self.expected + 1 <= 2  # unsigned, so -1 wraps to 0
        return adjacent

    @cached_property
    def is_near(self) -> Array:
        """Marks the cases in `Region.NEAR`."""
        return self.is_special | self.is_adjacent

    def results_of(self, algorithm: Algorithm) -> Array:
        """Returns what an algorithm gives for these operands, computing it only once."""
        if algorithm not in self._results:
            self._results[algorithm] = algorithm(*self.operands)
        return self._results[algorithm]

    def fits_and_misses(self, results: Array) -> tuple[Array, Array]:
        """Splits the cases that are predicted to be wrong, by whether the device gave `results`."""
        differs = results != self.expected
        if not differs.any():
            return differs, differs
        given = results == self.got
        if isinstance(self.format, Float) and (nans := self.format.is_nan(results)).any():
            differs &= ~(nans & self.expected_is.nan)
            given |= nans & self.got_is.nan
        return differs & given, differs & ~given

    def examine(self, hypothesis: Hypothesis) -> Fits:
        """Tests a hypothesis on the cases in its region."""
        if hypothesis.region is Region.ALL or not isinstance(self.format, Float):
            return hypothesis.test(self)
        if hypothesis.region not in self._parts:
            cases = self.is_near if hypothesis.region is Region.NEAR else self.is_special
            self._parts[hypothesis.region] = self._part(cases)
        where, part = self._parts[hypothesis.region]
        if not len(where):
            return Fits({})
        fits, misses = hypothesis.test(part or self)
        fits = {cause: self._spread(cases, where) for cause, cases in fits.items()}
        return Fits(fits, None if misses is None else self._spread(misses, where))

    def among(self, cases: Array, test: Callable[[Sample], Array]) -> Array:
        """Marks those of `cases` that pass the test, without running it on most of the others."""
        if not cases.any():
            return self.nowhere()
        where, part = self._part(cases)
        return self._spread(test(part or self), where)

    def _part(self, cases: Array) -> tuple[Array, Sample | None]:
        """Returns the rows of the cases and a sample of them alone.

        If they are too many to be worth copying, it returns their mask and None.
        """
        if 2 * np.count_nonzero(cases) > len(self):
            return cases, None
        rows = np.flatnonzero(cases)
        return rows, self[rows]

    def _spread(self, found: Array, where: Array) -> Array:
        """Turns a mask that was found for a `_part` into a mask of the whole sample."""
        if where.dtype == bool:
            return found & where
        spread = self.nowhere()
        spread[where] = found
        return spread

    def is_given_by(
        self, algorithms: Iterable[Algorithm], match: Callable[[Format, Array, Array], Array] = same
    ) -> Array:
        """Marks the cases where the device's result is that of one of the algorithms.

        Each runs on the cases that the earlier ones leave, so the likeliest should come first.
        """
        algorithms, given = iter(algorithms), self.nowhere()
        for algorithm in algorithms:
            given |= match(self.format, self.results_of(algorithm), self.got)
            if 2 * np.count_nonzero(given) >= len(self):
                return given | self.among(~given, lambda rest: rest.is_given_by(algorithms, match))
        return given


class Fits(NamedTuple):
    """These masks say which cases of a sample a hypothesis fits, and which it misses."""

    fits: Mapping[str, Array]  # the cases that each cause would account for
    misses: Array | None = None  # the cases where it predicts a wrong result that was not given


class Kind(Enum):
    """The kind of a hypothesis decides what counts against it, and how readily it is named."""

    MECHANISM = auto()  # predicts which cases go wrong, and what they give
    LIBCLC = auto()  # a mechanism of libclc's, which is named only on good evidence
    SYMPTOM = auto()  # predicts nothing, but each mismatch without it counts against it
    FACT = auto()  # only describes a case, so no other case can contradict it


class Hypothesis(NamedTuple):
    """A hypothesis is one way in which a device might be wrong, with a test for it."""

    cause: str
    test: Callable[[Sample], Fits]
    kind: Kind = Kind.MECHANISM
    region: Region = Region.ALL
    model: Model | None = None  # the candidate model that has this fault, if there is one
    rounds: bool = False  # whether it is a way to round, of which a device has only one


def observed(cause: str, test: Callable[[Sample], Array], kind: Kind = Kind.FACT) -> Hypothesis:
    """Returns a hypothesis that only describes the wrong cases that pass a test."""

    def find(sample: Sample) -> Fits:
        fits = test(sample)
        return Fits({cause: fits}, sample.wrong & ~fits if kind is Kind.SYMPTOM else None)

    return Hypothesis(cause, find, kind)


def computed(
    cause: str, algorithm: Algorithm, region: Region, with_flushing: Algorithm | None = None
) -> Hypothesis:
    """Returns the hypothesis that the device uses an algorithm, and perhaps flushes as well.

    An algorithm with intermediate values to flush needs `with_flushing`, its variant that does so.
    """

    def also_flushes(sample: Sample) -> Array:
        results = flushing(sample.model, with_flushing or algorithm)(*sample.operands)
        return same_number(sample.format, results, sample.got)

    def only_flushes(sample: Sample) -> Array:
        return sample.is_given_by([flushing(sample.model, sample.model)], same_number)

    def find(sample: Sample) -> Fits:
        fits, misses = sample.fits_and_misses(sample.results_of(algorithm))
        if region is Region.NEAR:  # it must account for every error of one ULP
            misses = misses | (sample.wrong & ~fits & sample.is_adjacent)
        may_flush = misses | (sample.wrong & ~fits)
        if not with_flushing:
            may_flush &= sample.is_special
        flushes = sample.among(may_flush, also_flushes)
        fits |= flushes & ~sample.among(flushes, only_flushes)
        return Fits({cause: fits}, misses & ~flushes)

    return Hypothesis(
        cause,
        find,
        region=region,
        model=algorithm if isinstance(algorithm, Model) else None,
        rounds=True,
    )


def flushing(model: Model, algorithm: Algorithm) -> Algorithm:
    """Returns the algorithm with its subnormal operands and results flushed to zero."""
    formats, result = model.operation.signature.input_formats, model.operation.result
    return lambda *operands: flushed(result, algorithm(*map(flushed, formats, operands)))


def peers(model: Model) -> list[Model]:
    """Returns the model under each profile. A model of an FPU has no libclc profiles."""
    return [peer for peer in model.peers() if peer.rules.fpu == model.rules.fpu]
