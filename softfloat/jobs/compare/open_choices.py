"""Works out, in the model alone, which values a device may give because the language is open.

The model runs with other choices made. A value is right only if some choice is shown to give it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, cached_property, partial, reduce
from itertools import combinations, islice

import numpy as np

from softfloat.errors import SoftfloatError
from softfloat.jobs.compare.instrument import Order
from softfloat.jobs.compare.open_results import (
    CONVENTIONS,
    PATTERNS,
    by_convention,
    by_pattern,
    is_attainable,
    is_unknowable,
)
from softfloat.jobs.compare.oracle import Oracle
from softfloat.jobs.compare.traces import Executions, Steering
from softfloat.jobs.store import Snapshot
from softfloat.spec.formats import Array, Format

_EVERY_FUSING_UP_TO = 6  # muladds in a work-item
_MOST_FUSINGS, _SEARCH_BYTES = 96, 2 << 30  # runs, and bytes of log in all of them
_BRIEF_SEARCH_BYTES = 64 << 20


class OpenChoices:
    """Each method returns the `expected` buffers, changed to be nearer to those that were `got`."""

    def __init__(self, oracle: Oracle) -> None:
        self._oracle, self._workload = oracle, oracle.workload
        self._comparer = oracle.workload.comparer
        self._with_unfused = cache(self._run_with_unfused)

    def with_plain_fusings(self, got: Snapshot) -> Snapshot:
        """Lets each value come from a kernel that is wholly fused, or not at all."""
        oracle, expected = self._oracle, self._oracle.expected
        for fusing in oracle.plain_fusings():
            expected = self._comparer.nearest(expected, got, [fusing])
            if self._comparer.same(expected, got):
                break
        return expected

    def with_other_choices(
        self, expected: Snapshot, got: Snapshot, is_brief: bool = False
    ) -> Snapshot:
        """Allows for open results, and for mixed fusing. Both need steered runs of the model."""
        budget = _BRIEF_SEARCH_BYTES if is_brief else _SEARCH_BYTES
        return self._with_mixed_fusings(self.with_open_results(expected, got), got, budget)

    def with_open_results(self, expected: Snapshot, got: Snapshot) -> Snapshot:
        """Allows for NaNs' bits, for either zero, and for results that are undefined."""
        if not self._can_help(expected, got):
            return expected
        for other in self._by_conventions:
            expected = self._where_reached(expected, got, self._comparer.is_match, [other])
        if self._comparer.same(expected, got) or len(self._by_patterns) < len(PATTERNS):
            return expected
        return self._where_reached(expected, got, is_attainable, self._by_patterns)

    def _where_reached(
        self, expected: Snapshot, got: Snapshot, accepts: Callable[..., Array], runs: list[Snapshot]
    ) -> Snapshot:
        """Adopts the values that `accepts` marks, if an open result changes them in those runs.

        The runs' other values are the model's own, and `expected` may come from another model.
        """

        def is_adopted(
            fmt: Format, wanted: Array, given: Array, own: Array, *others: Array
        ) -> Array:
            is_reached = reduce(np.logical_or, (x != own for x in others))
            adopted: Array = is_reached & accepts(fmt, wanted, given, *others)
            return adopted

        own = self._oracle.tracer.of_model.snapshot
        return self._comparer.adopted(expected, got, is_adopted, [own, *runs])

    def without_unknowable(self, expected: Snapshot, got: Snapshot) -> Snapshot:
        """Passes over the values that open results reach, and that may be right or wrong."""
        if not self._has_open_results:
            return expected
        if len(self._by_patterns) < len(PATTERNS):  # an open result can send the kernel anywhere
            return got
        runs = [self._oracle.tracer.of_model.snapshot, *self._by_patterns, *self._by_conventions]
        return self._comparer.adopted(expected, got, is_unknowable, runs)

    def _with_mixed_fusings(self, expected: Snapshot, got: Snapshot, budget: int) -> Snapshot:
        """Lets each value come from a work-item that fuses some of its muladds, and not others."""
        if not self._can_help(expected, got) or not self._oracle.tracer.fusable:
            return expected
        affordable = budget // self._oracle.tracer.log_bytes
        for fusing in islice(self._mixed_fusings(), min(_MOST_FUSINGS, affordable)):
            expected = self._comparer.matching(expected, got, self._with_unfused(*fusing))
            if self._comparer.same(expected, got):
                break
        return expected

    def _can_help(self, expected: Snapshot, got: Snapshot) -> bool:
        """Tells whether a value differs, and a steered run would cover the whole launch."""
        return not self._comparer.same(expected, got) and self._oracle.tracer.can_steer

    def _mixed_fusings(self) -> Iterator[tuple[tuple[int, ...], tuple[int, ...], bool]]:
        """Yields some sites, some turns, and whether those are the unfused ones or the others."""
        tracer = self._oracle.tracer
        fusable = [x for x in tracer.executions(tracer.of_model) if x.number in tracer.fusable]
        turns = sorted({turn for each in fusable for turn in np.unique(each.turns).tolist()})
        if len(turns) <= _EVERY_FUSING_UP_TO:
            for count in range(1, len(turns)):
                yield from (((), chosen, True) for chosen in combinations(turns, count))
        for number in sorted(tracer.fusable):
            yield from (((number,), (), is_unfused) for is_unfused in (True, False))
        for turn in turns if len(turns) > _EVERY_FUSING_UP_TO else ():
            yield from (((), (turn,), is_unfused) for is_unfused in (True, False))

    def _run_with_unfused(
        self, sites: tuple[int, ...], turns: tuple[int, ...], is_unfused: bool
    ) -> Snapshot:
        def steering(executions: Executions) -> tuple[Array, list[Array]]:
            is_chosen = np.isin(executions.turns, turns) | (executions.number in sites)
            return np.where(is_chosen == is_unfused, Order.SPLIT, 0), []

        return self._oracle.tracer.steered(steering)

    @cached_property
    def _by_conventions(self) -> list[Snapshot]:
        nan_bits = self._workload.matching.nan_bits
        return self._runs([partial(by_convention, x, nan_bits) for x in CONVENTIONS])

    @cached_property
    def _by_patterns(self) -> list[Snapshot]:
        nan_bits = self._workload.matching.nan_bits
        return self._runs([partial(by_pattern, x, nan_bits) for x in PATTERNS])

    @cached_property
    def _has_open_results(self) -> bool:
        tracer, nan_bits = self._oracle.tracer, self._workload.matching.nan_bits
        return any(
            shifts.any()
            for executions in tracer.executions(tracer.of_model)
            for convention in CONVENTIONS
            for shifts in by_convention(convention, nan_bits, executions)[1]
        )

    def _runs(self, steerings: list[Steering]) -> list[Snapshot]:
        """Returns the buffers of each steered run. There are none if no result is open."""
        tracer, snapshots = self._oracle.tracer, []
        for steering in steerings if self._has_open_results else ():
            with suppress(SoftfloatError):  # an arbitrary index can send the kernel astray
                snapshots.append(tracer.steered(steering))
        return snapshots
