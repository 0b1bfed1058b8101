"""Keeps the largest errors from the real value, in memory that does not grow with the count."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from softfloat.model.models import Model
from softfloat.spec.formats import Array
from softfloat.spec.literals import show_with_bits
from softfloat.tolerance.errors import NO_ERROR, ErrorMeter, Unmeasured, as_ulps, uncertainty
from softfloat.vectors.cases import Cases

KEPT = 32  # the cases with the largest estimates, among which the reference decides
SAMPLED = 4096  # the first cases of an IEEE 754 operation, which are measured even if they match
BIN_BITS = 12  # a plot has a bin for each value of this many top bits of the first operand
_REASONS = {
    Unmeasured.NOT_FINITE: "NaN, infinity or overflow",
    Unmeasured.FLUSHED: "flushed",
    Unmeasured.ABSENT: "no result",
}
_error = lru_cache(maxsize=4 * KEPT)(ErrorMeter.error)


class MeasuredCase(NamedTuple):
    """This is one case with the estimate of its error. Its operands and outputs are patterns."""

    estimate: int
    number: int
    operands: tuple[int, ...]
    got: tuple[int, ...]


@dataclass
class Accuracy:
    """This sums up the errors of some cases. Those of several parts of a job add up."""

    meter: ErrorMeter
    bins: Array | None = field(default=None, compare=False)  # the largest estimates, for a plot
    worst: list[MeasuredCase] = field(default_factory=list)  # the largest first, then the earliest
    left_out: Counter[Unmeasured] = field(default_factory=Counter)
    least: int = field(default=NO_ERROR, compare=False)  # the least estimate that is worth keeping

    @classmethod
    def empty(cls, meter: ErrorMeter, plots: bool) -> Accuracy:
        """Returns the accuracy of no cases, with room for a plot if `plots` is true."""
        return cls(meter, np.zeros(1 << BIN_BITS, np.uint32) if plots else None)

    @property
    def covers_every_case(self) -> bool:
        """Tells whether all the cases that match the model are measured, and not only a sample."""
        return self.meter.is_of_library or self.bins is not None

    def needs_every_case(self, model: Model, number: int) -> bool:
        """Tells whether the cases from that number on must be measured even if they match."""
        if self.bins is not None or not self.meter.is_of_library:
            return self.covers_every_case
        # Once enough errors exceed any correctly rounded result's, such results cannot count.
        is_outdone = as_ulps([self.least_from(number)])[0] > self.meter.rounding_error * 1.001
        return not (is_outdone and model == self.meter.exact and len(model.signature.outputs) == 1)

    def least_from(self, number: int) -> int:
        """Returns the least estimate with which a case from that number on would be kept."""
        if len(self.worst) < KEPT:
            return self.least
        return self.worst[-1].estimate + (number > self.worst[-1].number)

    def measure_differing(
        self, cases: Cases, is_absent: Array | None, is_same: Array, sampled: int
    ) -> None:
        """Measures the first `sampled` cases, and all whose result is not the model's."""
        chosen = ~is_same if is_absent is None else ~is_same | is_absent
        chosen[:sampled] = True
        if not chosen.any():
            return
        rows = np.flatnonzero(chosen)
        columns = [column[rows] for column in cases.columns]
        offsets = rows if cases.offsets is None else cases.offsets[rows]
        some = Cases.of(self.meter.operation, columns, cases.start, offsets=offsets)
        self.measure(some, None if is_absent is None else is_absent[rows])

    def measure(
        self, cases: Cases, is_absent: Array | None, located: Sequence[Array] | None = None
    ) -> None:
        """Adds the errors of some cases. `located` is as for `ErrorMeter.estimates`."""
        estimates = self.meter.estimates(cases.operands, cases.outputs, located)
        if is_absent is not None:
            estimates[is_absent] = Unmeasured.ABSENT
        if estimates.min() < NO_ERROR:
            for reason in _REASONS:
                self.left_out[reason] += int(np.count_nonzero(estimates == reason.value))
        if self.bins is not None:
            shift = self.meter.operation.operand.bits - BIN_BITS
            np.maximum.at(self.bins, cases.operands[0] >> shift, estimates)
        self.rank(cases, estimates)

    def rank(self, cases: Cases, estimates: Array) -> None:
        """Keeps those of the cases that are among the worst, and counts nothing."""

        def at(row: int) -> MeasuredCase:
            parts = (tuple(int(x[row]) for x in part) for part in (cases.operands, cases.outputs))
            return MeasuredCase(int(estimates[row]), cases.number(row), *parts)

        self._keep(list(map(at, largest_rows(estimates, self.least_from(cases.start)).tolist())))

    def add(self, other: Accuracy) -> None:
        """Adds the accuracy of another part of the same job."""
        self._keep(other.worst)
        self.left_out += other.left_out
        if self.bins is not None and other.bins is not None:
            np.maximum(self.bins, other.bins, out=self.bins)

    def _keep(self, cases: list[MeasuredCase]) -> None:
        if cases:
            self.worst = sorted({*self.worst, *cases}, key=lambda x: (-x.estimate, x.number))[:KEPT]

    @property
    def largest(self) -> tuple[float, MeasuredCase] | tuple[None, None]:
        """Returns the largest error by the reference, and its case, if any case was measured."""
        settled: list[tuple[float, MeasuredCase]] = []
        estimates = as_ulps([case.estimate for case in self.worst])
        for case, estimate in zip(self.worst, estimates.tolist(), strict=True):
            if any(error - uncertainty(error) > estimate for error, _ in settled):
                break
            settled.append((_error(self.meter, case.operands, case.got), case))
        return max(settled, key=lambda x: (x[0], -x[1].number)) if settled else (None, None)

    @property
    def unmeasured(self) -> dict[str, int]:
        """Returns how many results are left out of the largest error, by the reason."""
        return {name: self.left_out[why] for why, name in _REASONS.items() if self.left_out[why]}

    def lines(self, cases: int) -> Iterator[str]:
        """Yields the lines of a report on that many cases."""
        error, case = self.largest
        if error is not None and case is not None:
            formats = self.meter.operation.signature.input_formats
            operands = "  ".join(map(show_with_bits, formats, case.operands))
            yield f"Largest error: {shown_error(error)} ulp from the real value, at {operands}"
            if cases > SAMPLED and not self.covers_every_case:
                yield f"  Of the results that are the model's, the first {SAMPLED:,} were measured"
        if counts := [f"{reason}: {count:,}" for reason, count in self.unmeasured.items()]:
            yield f"Left out of the largest error: {'; '.join(counts)}"


def shown_error(ulps: float, briefly: bool = False) -> str:
    """Returns an error as text, to three decimals or five digits.

    If that rounds it to a bound such as 0.5 or 3, the text says from which side, unless `briefly`.
    """
    if ulps >= 100:
        return f"{ulps:.5g}"
    rounded = round(ulps, 3)
    if briefly or rounded % 0.5:
        return f"{rounded:.3f}"
    side = "" if ulps == rounded else "just under " if ulps < rounded else "just over "
    return f"{side}{rounded:g}"


def largest_rows(estimates: Array, least: int) -> Array:
    """Returns the rows of the KEPT largest estimates from `least` up. The earlier wins a tie."""
    if estimates.max() < least:
        return np.zeros(0, np.intp)
    if whole := len(estimates) - len(estimates) % KEPT:
        # Each of KEPT slices has an estimate of at least this, which rules most rows out quickly.
        least = max(least, estimates[:whole].reshape(KEPT, -1).max(axis=1).min())
    rows = np.flatnonzero(estimates >= least)
    if len(rows) > KEPT:
        values = estimates[rows]
        last = np.partition(values, -KEPT)[-KEPT]
        rows = np.concatenate([rows[values > last], rows[values == last][:KEPT]])[:KEPT]
    return rows
