"""Tells which values are too far off for any allowed error to account for them.

The model runs with each result moved by several times what OpenCL allows it. A value outside the
envelope is wrong. One inside it may be right or wrong, so a pass needs other evidence as well.
"""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum, auto
from functools import partial, reduce

import numpy as np

from softfloat.codegen.builtins.table import MULADD
from softfloat.errors import SoftfloatError
from softfloat.jobs.compare.instrument import Order
from softfloat.jobs.compare.oracle import Oracle
from softfloat.jobs.compare.store import Snapshot
from softfloat.jobs.compare.traces import Executions
from softfloat.spec.formats import Array, Float, Format
from softfloat.tolerance.bounds import Limits, error_bound, numbers
from softfloat.tolerance.computations import DeviceRules
from softfloat.tolerance.numbers import is_subnormal, same, same_number, ulps

# A few runs cannot find the worst combination of errors, so blame needs a wide margin.
_MARGIN, _MARGIN_FOR_A_PASS = 8, 2
# A run that leaves a value outside is one miss. So many with no value coming inside are no chance.
_TOO_MANY_MISSES = 160
_MOST_BYTES = 8 << 30  # of the logs of all the runs
_CLOSE_ULPS = 256  # a comparison of operands this close may go either way
_LINEAR_BITS = 8  # a value that keeps fewer of its bits may be chaotic, so the runs do not bound it
_UPWARD_SHARES = (0.0, 1.0, 0.5, 0.5, 0.5, 0.5)  # of the results that each run moves up, not down


class Width(Enum):
    """A width says which errors move a result."""

    FLUSHING = auto()  # only flushing and finite maths, which can act between the sites too
    BOUNDED = auto()  # only the errors that have a limit
    ANY = auto()


def outside_envelope(oracle: Oracle, expected: Snapshot, got: Snapshot, width: Width) -> int | None:
    """Counts the values that are too far from the model's, or returns None if it cannot tell.

    Errors can cancel, so a run may leave a value unmoved by chance. The runs go on until the values
    that are still outside have stayed there too often for that.
    """
    tracer, comparer, random = oracle.tracer, oracle.workload.comparer, np.random.default_rng(0)
    is_inexact = any(
        _reach(executions, 0, tracer.rules, width).any()
        for executions in tracer.executions(tracer.of_model)
    )

    def steering(share: float, executions: Executions) -> tuple[int, list[Array]]:
        shifts = []
        for position, own in enumerate(executions.results):
            reach = _reach(executions, position, tracer.rules, width)
            if width is not Width.FLUSHING:
                reach = (reach + _is_close_call(executions)) * random.uniform(0.5, 1, own.shape)
            fmt = executions.site.computation.results[position]
            shifts.append(_moved(fmt, own, reach, random.random(own.shape) < share) - own)
        return Order.SHIFT, shifts

    is_within = partial(_is_within, width, same_number if "nsz" in tracer.permissions else same)
    own, kept = tracer.of_model.snapshot, comparer.store.names()
    outside, misses = comparer.exact.count(expected, got), 0
    for _ in range(max(_MOST_BYTES // (tracer.log_bytes * len(_UPWARD_SHARES)), 2)):
        try:
            runs = [tracer.steered(partial(steering, x)) for x in _UPWARD_SHARES if is_inexact]
        except SoftfloatError:  # an error that moves an index has no known limit
            return None
        expected = comparer.adopted(expected, got, is_within, [own, *runs])
        comparer.store.keep_only({*kept, *expected.values()})
        before, outside = outside, comparer.exact.count(expected, got)
        misses = misses + outside * len(runs) if outside == before else 0
        if not (outside and is_inexact) or misses >= _TOO_MANY_MISSES:
            return outside
    return None


def _reach(executions: Executions, position: int, rules: DeviceRules, width: Width) -> Array:
    """Returns how many ULPs a site's result at that position may be off."""
    computation, own = executions.site.computation, executions.results[position]
    fmt, reach = computation.results[position], np.zeros(own.shape)
    if isinstance(fmt, Float) and width is not Width.FLUSHING:
        margin = _MARGIN_FOR_A_PASS if width is Width.BOUNDED else _MARGIN
        reach += margin * _rounding_reach(fmt, own, executions, rules)
    if width is Width.BOUNDED:
        return np.where(np.isinf(reach), 0, reach)
    for of, x in zip((*computation.operands, fmt), (*executions.operands, own), strict=True):
        if isinstance(of, Float):
            is_free = is_subnormal(of, x) & (of in computation.flushable(rules))
            if computation.permissions(rules) & {"nnan", "ninf"}:
                is_free |= ~of.is_finite(x)
            reach = np.where(is_free.any(axis=1, keepdims=True), np.inf, reach)
    if fmt in computation.flushable(rules):
        reach = np.where(_may_underflow(fmt, own, executions), np.inf, reach)
    return reach


def _may_underflow(fmt: Format, own: Array, executions: Executions) -> Array | bool:
    """Marks the results that may be tiny before rounding, and the muladds whose product is."""
    if not isinstance(fmt, Float):
        return False
    may_underflow: Array = fmt.magnitude(own) == fmt.min_normal
    if executions.site.computation.function == MULADD:
        with np.errstate(all="ignore"):
            product = np.abs(np.multiply(*(numbers(fmt, x) for x in executions.operands[:2])))
        may_underflow |= (product > 0) & (product <= Limits.of(fmt).least_normal)
    return may_underflow


def _rounding_reach(fmt: Float, own: Array, executions: Executions, rules: DeviceRules) -> Array:
    """Returns the ULPs by which an approximation, or another order of roundings, may be off."""
    computation, limits = executions.site.computation, Limits.of(fmt)
    with np.errstate(all="ignore"):
        operands = list(map(numbers, computation.operands, executions.operands))
        result = numbers(fmt, own)
        ulps, absolute, _ = error_bound(computation, rules, operands, result)
        if computation.function == MULADD:
            absolute = absolute + np.abs(operands[0] * operands[1]) * limits.epsilon
        if computation.permissions(rules) & {"reassoc", "arcp"}:
            ulps = np.maximum(ulps, 1)
        least_ulp = np.fmax(np.abs(result) * limits.epsilon / 2, limits.least)
        return np.asarray(np.fmax(ulps + absolute / least_ulp, ulps), float)


def _is_close_call(executions: Executions) -> Array | bool:
    """Marks the comparisons that a small error could turn, which the runs might miss."""
    computation = executions.site.computation
    if not computation.function.startswith(("fcmp", "isequal", "isnotequal")):
        return False
    return ulps(computation.operands[0], *executions.operands) <= _CLOSE_ULPS


def _moved(fmt: Format, own: Array, reach: Array, is_upward: Array) -> Array:
    """Returns the results moved by their reach. One that may be anything changes its sign too."""
    if not isinstance(fmt, Float):
        return np.where(is_upward & (reach > 0), own ^ 1, own)
    steps = np.ceil(np.minimum(reach, fmt.max_finite // 2)).astype(own.dtype)
    size = fmt.magnitude(own)
    upward, downward = np.minimum(size + steps, fmt.max_finite), size - np.minimum(size, steps)
    moved = np.where(is_upward, upward, downward) | (own & fmt.sign_bit)
    moved = np.where(np.isinf(reach) & is_upward, moved ^ fmt.sign_bit, moved)
    return np.where(np.isinf(reach) | (fmt.is_finite(own) & (reach > 0)), moved, own)


def _is_within(
    width: Width,
    are_equal: Callable[..., Array],
    fmt: Format,
    _: Array,
    got: Array,
    own: Array,
    *moved: Array,
) -> Array:
    """Marks the values that are no further from the model's than some run moved them."""
    furthest = reduce(np.maximum, (ulps(fmt, own, x) for x in moved), np.zeros(len(own)))
    if width is not Width.BOUNDED:
        # An integer that moves at all may be an index or a hash.
        linear = 2 ** max(fmt.fraction_bits - _LINEAR_BITS, 5) if isinstance(fmt, Float) else 0
        furthest[furthest > linear] = np.inf
    is_within: Array = (furthest > 0) & (ulps(fmt, own, got) <= furthest)
    return is_within | are_equal(fmt, own, got)
