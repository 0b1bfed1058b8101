"""Tells which values are too far off for any allowed error to account for them.

The model runs with each result moved by several times what OpenCL allows it. This can only show
that a device is wrong. A value inside the envelope may be right or wrong.
"""

from __future__ import annotations

from functools import partial, reduce

import numpy as np

from softfloat.jobs.compare.instrument import Order
from softfloat.jobs.compare.oracle import Oracle
from softfloat.jobs.compare.store import Snapshot
from softfloat.jobs.compare.traces import Executions
from softfloat.spec.formats import Array, Float, Format
from softfloat.tolerance.bounds import Limits, error_bound, numbers
from softfloat.tolerance.computations import DeviceRules
from softfloat.tolerance.numbers import is_subnormal, same, ulps

_MARGIN = 8  # since a few runs cannot find the worst combination of errors
_UPWARD_SHARES = (0.0, 1.0, 0.5, 0.5, 0.5, 0.5)  # of the results that each run moves up, not down
_MAY_CHANGE_ANYTHING = frozenset({"nnan", "ninf", "nsz"})


def outside_envelope(oracle: Oracle, expected: Snapshot, got: Snapshot, is_exact: bool) -> int:
    """Counts the values that are too far off. If `is_exact`, only flushing can move a result."""
    tracer, comparer, random = oracle.tracer, oracle.workload.comparer, np.random.default_rng(0)

    def steering(share: float, executions: Executions) -> tuple[int, Array]:
        fmt, own = executions.site.computation.results[0], executions.results[0]
        reach = _reach(oracle, executions, is_exact)
        return Order.SHIFT, _moved(fmt, own, reach, random.random(own.shape) < share) - own

    runs = [tracer.steered(partial(steering, share)) for share in _UPWARD_SHARES]
    within = comparer.adopted(expected, got, _is_within, [tracer.of_model.snapshot, *runs])
    return comparer.count(within, got)


def _reach(oracle: Oracle, executions: Executions, is_exact: bool) -> Array:
    """Returns how many ULPs each of a site's results may be off."""
    computation, rules = executions.site.computation, oracle.workload.rules
    fmt, own, permissions = (
        computation.results[0],
        executions.results[0],
        computation.permissions(rules),
    )
    reach = np.zeros(own.shape)
    if isinstance(fmt, Float) and not is_exact:
        reach += _rounding_reach(fmt, executions, rules, executions.number in oracle.tracer.fusable)
    flushable = computation.flushable(rules)
    for of, x in zip((*computation.operands, fmt), (*executions.operands, own), strict=True):
        if isinstance(of, Float):
            is_free = is_subnormal(of, x) & (of in flushable)
            if permissions & _MAY_CHANGE_ANYTHING:
                is_free |= ~of.is_finite(x)
            reach = np.where(is_free.any(axis=1, keepdims=True), np.inf, reach)
    return _MARGIN * reach


def _rounding_reach(
    fmt: Float, executions: Executions, rules: DeviceRules, is_fusable: bool
) -> Array:
    """Returns the ULPs by which an approximation, or another order of roundings, may be off."""
    computation, limits = executions.site.computation, Limits.of(fmt)
    with np.errstate(all="ignore"):
        operands = list(map(numbers, computation.operands, executions.operands))
        result = numbers(fmt, executions.results[0])
        ulps, absolute, _ = error_bound(computation, rules, operands, result)
        if is_fusable:
            absolute = absolute + np.abs(operands[0] * operands[1]) * limits.epsilon
        if computation.permissions(rules) & {"reassoc", "arcp"}:
            ulps = np.maximum(ulps, 1)
        least_ulp = np.fmax(np.abs(result) * limits.epsilon / 2, limits.least)
        return np.asarray(np.fmax(ulps + absolute / least_ulp, ulps), float)


def _moved(fmt: Format, own: Array, reach: Array, is_upward: Array) -> Array:
    """Returns the results moved by their reach. One that may be anything changes its sign too."""
    if not isinstance(fmt, Float):
        return np.where(reach > 0, own ^ 1, own)
    steps = np.ceil(np.minimum(reach, fmt.max_finite // 2)).astype(own.dtype)
    size = fmt.magnitude(own)
    upward, downward = np.minimum(size + steps, fmt.max_finite), size - np.minimum(size, steps)
    moved = np.where(is_upward, upward, downward) | (own & fmt.sign_bit)
    moved = np.where(np.isinf(reach) & is_upward, moved ^ fmt.sign_bit, moved)
    return np.where(np.isinf(reach) | (fmt.is_finite(own) & (reach > 0)), moved, own)


def _is_within(fmt: Format, _: Array, got: Array, own: Array, *moved: Array) -> Array:
    """Marks the values that are no further from the model's than some run moved them."""
    has_moved = reduce(np.logical_or, (~same(fmt, own, x) for x in moved))
    if not isinstance(fmt, Float):
        return has_moved
    furthest = reduce(np.maximum, (ulps(fmt, own, x) for x in moved))
    is_within: Array = has_moved & (ulps(fmt, own, got) <= furthest)
    return is_within
