"""Works out, in the model alone, which values a device may give because the language is open.

The model runs with other choices made. Where one of those runs gives the device's value, that value
is right. Where a result has too many choices to try, a value that depends on it may be anything.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property, partial, reduce
from itertools import combinations, islice

import numpy as np

from softfloat.errors import SoftfloatError
from softfloat.jobs.compare.instrument import Order
from softfloat.jobs.compare.oracle import Oracle
from softfloat.jobs.compare.store import Snapshot
from softfloat.jobs.compare.traces import Executions, Steering
from softfloat.spec.formats import F16, F32, F64, Array, Float, Format
from softfloat.tolerance.numbers import same
from softfloat.tolerance.open_cases import is_open_result, open_cases, undefined_cases

_KEEP_NAN_BITS = ("fabs", "fneg", "copysign")  # these only change a sign
_RANDOM_RUNS = 3
_EVERY_FUSING_UP_TO = 6  # muladds in a work-item
_MOST_FUSINGS, _SEARCH_BYTES = 96, 2 << 30  # runs, and bytes of log in all of them


class OpenChoices:
    """Each method returns the `expected` buffers, changed to be nearer to those that were `got`."""

    def __init__(self, oracle: Oracle) -> None:
        self._oracle, self._workload = oracle, oracle.workload
        self._comparer = oracle.workload.comparer
        self._random = np.random.default_rng(0)
        self._with_unfused = cache(self._run_with_unfused)

    def with_plain_fusings(self, got: Snapshot) -> Snapshot:
        """Lets each value come from a kernel that is wholly fused, or not at all."""
        oracle, expected = self._oracle, self._oracle.expected
        for module in (self._workload.module, *(form.module for form in oracle.contractions)):
            expected = self._comparer.nearest(expected, got, oracle.fusings(module))
            if self._comparer.same(expected, got):
                break
        return expected

    def with_other_choices(self, expected: Snapshot, got: Snapshot) -> Snapshot:
        """Allows for open results, and for mixed fusing. Both need steered runs of the model."""
        return self._with_mixed_fusings(self.with_open_results(expected, got), got)

    def with_open_results(self, expected: Snapshot, got: Snapshot) -> Snapshot:
        """Allows for NaNs' bits, for either zero, and for results that are undefined."""
        if not self._can_help(expected, got):
            return expected
        expected = self._comparer.nearest(expected, got, self._with_other_results)
        return self._comparer.adopted(expected, got, _may_be_anything, self._with_arbitrary_results)

    def _with_mixed_fusings(self, expected: Snapshot, got: Snapshot) -> Snapshot:
        """Lets each value come from a work-item that fuses some of its muladds, and not others."""
        if not self._can_help(expected, got) or not self._oracle.tracer.fusable:
            return expected
        affordable = _SEARCH_BYTES // self._oracle.tracer.log_bytes
        for fusing in islice(self._mixed_fusings(), min(_MOST_FUSINGS, affordable)):
            candidate = self._comparer.matching(expected, got, self._with_unfused(*fusing))
            if self._comparer.same(expected := candidate, got):
                break
        return expected

    def _can_help(self, expected: Snapshot, got: Snapshot) -> bool:
        """Tells whether a value differs, and a steered run would cover the whole launch."""
        return not self._comparer.same(expected, got) and self._oracle.tracer.of_model.is_complete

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
        def steering(executions: Executions) -> tuple[Array, None]:
            is_chosen = np.isin(executions.turns, turns) | (executions.number in sites)
            return np.where(is_chosen == is_unfused, Order.SPLIT, 0), None

        return self._oracle.tracer.steered(steering)

    @cached_property
    def _with_other_results(self) -> list[Snapshot]:
        """Returns the buffers with other right results: everywhere, and then here and there."""
        shares = [1.0] + [0.5] * _RANDOM_RUNS
        return self._runs([partial(self._other_results, share) for share in shares])

    @cached_property
    def _with_arbitrary_results(self) -> list[Snapshot]:
        """Returns the model's own buffers, and some with arbitrary bits where any will do."""
        runs = self._runs([self._arbitrary_results] * _RANDOM_RUNS)
        return [self._oracle.tracer.of_model.snapshot, *runs]

    def _runs(self, steerings: list[Steering]) -> list[Snapshot]:
        """Returns the buffers of each steered run. There are none if it would change nothing."""
        tracer, snapshots = self._oracle.tracer, []
        shifts = (steerings[0](each)[1] for each in tracer.executions(tracer.of_model))
        for steering in steerings if any(map(np.any, shifts)) else ():
            with suppress(SoftfloatError):  # an arbitrary index can send the kernel astray
                snapshots.append(tracer.steered(steering))
        return snapshots

    def _other_results(self, share: float, executions: Executions) -> tuple[int, Array]:
        """Gives that share of the NaNs another sign, and of the open cases another result."""
        site, operands, own = executions.site, executions.operands, executions.results[0]
        computation, fmt = site.computation, site.computation.results[0]
        other = np.where(self._has_open_nan(executions), own ^ fmt.sign_bit, own)
        is_open = open_cases(computation, self._workload.rules, operands, own)
        if is_open.any():
            candidates = [own ^ fmt.sign_bit, own + 1, own - 1]
            candidates += [x for x in operands if x.dtype == own.dtype]
            for candidate in (np.broadcast_to(x, own.shape) for x in candidates):
                is_right = is_open & is_open_result(computation, operands, own, candidate)
                other = np.where(is_right & ~same(fmt, own, candidate), candidate, other)
            other = np.where(undefined_cases(computation, operands, own), own, other)
        return Order.SHIFT, (other - own) * (self._random.random(own.shape) < share)

    def _arbitrary_results(self, executions: Executions) -> tuple[int, Array]:
        """Gives NaNs arbitrary payloads, and undefined results arbitrary bits."""
        computation, own = executions.site.computation, executions.results[0]
        fmt, noise = computation.results[0], self._random.integers(0, 1 << 64, own.shape, "u8")
        noise, shifts = noise.astype(own.dtype), np.zeros_like(own)
        if isinstance(fmt, Float):
            payload = noise & (fmt.quiet_nan - fmt.infinity - 1) | 1
            shifts = np.where(self._has_open_nan(executions), (own ^ payload) - own, shifts)
        is_undefined = undefined_cases(computation, executions.operands, own)
        return Order.SHIFT, np.where(is_undefined, noise, shifts)

    def _has_open_nan(self, executions: Executions) -> Array | bool:
        computation, fmt = executions.site.computation, executions.site.computation.results[0]
        is_pinned = self._workload.matching.nan_bits or computation.function in _KEEP_NAN_BITS
        return not is_pinned and isinstance(fmt, Float) and fmt.is_nan(executions.results[0])


def _may_be_anything(fmt: Format, _: Array, got: Array, own: Array, *others: Array) -> Array:
    """Marks the values that arbitrary results change. A NaN's bits must still be those of a NaN."""
    changes = reduce(np.logical_or, (~same(fmt, own, x) for x in others), np.zeros(len(own), bool))
    for as_float in (x for x in (F16, F32, F64) if x.bits == fmt.bits):
        is_always_nan = reduce(np.logical_and, map(as_float.is_nan, (own, *others)))
        changes &= ~is_always_nan | as_float.is_nan(got)
    return changes
