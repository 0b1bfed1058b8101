"""Tells which values are too far off for any allowed error to account for them.

The model runs with each result moved by several times what OpenCL allows it. A value outside the
envelope is wrong. One inside it may be right or wrong, so a pass needs other evidence as well.
"""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum, auto
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from softfloat.codegen.builtins.table import MULADD
from softfloat.errors import SoftfloatError
from softfloat.jobs.compare.instrument import Order
from softfloat.jobs.compare.oracle import Oracle
from softfloat.jobs.compare.traces import Executions
from softfloat.jobs.store import Snapshot
from softfloat.spec.formats import Array, Float, Format
from softfloat.tolerance.bounds import Limits, numbers
from softfloat.tolerance.computations import DeviceRules
from softfloat.tolerance.images import ImageAccess
from softfloat.tolerance.leeway import Leeway
from softfloat.tolerance.numbers import is_subnormal, same, same_number, ulps

# A few runs cannot find the worst combination of errors, so blame needs a wide margin.
_MARGIN, _MARGIN_FOR_A_PASS = 8, 2
# A run that leaves a value outside is one miss. So many with no value coming inside are no chance.
_TOO_MANY_MISSES = 160
_MOST_BYTES = 8 << 30  # of the logs of all the runs
_CLOSE_ULPS = 256  # a small error may take a number this close across a comparison, or a flush
_LINEAR_BITS = 8  # a value that keeps fewer of its bits may be chaotic, so the runs do not bound it
_UPWARD_SHARES = (0.0, 1.0, 0.5, 0.5, 0.5, 0.5)  # of the results that each run moves up, not down
_LOST_SHARE = 0.25  # of the results that a run makes infinite or NaNs, among those that may be
_NEIGHBOUR_SHARE = 0.75  # of the reads of images that a run gives another allowed colour


class Width(Enum):
    """A width says which errors move a result."""

    FLUSHING = auto()  # only flushing and finite maths, which can act between the sites too
    BOUNDED = auto()  # only the errors that have a limit
    ANY = auto()


class _Reach(NamedTuple):
    """A reach says where the errors of one width may take each result."""

    steps: Array  # in ULPs
    may_be_lost: Array | bool = False  # whether it may be any infinity or NaN


def outside_envelope(oracle: Oracle, expected: Snapshot, got: Snapshot, width: Width) -> int | None:
    """Counts the values that are too far from the model's, or returns None if it cannot tell.

    Errors can cancel, so a run may leave a value unmoved by chance. The runs go on until the values
    that are still outside have stayed there too often for that.
    """
    tracer, comparer, random = oracle.tracer, oracle.workload.comparer, np.random.default_rng(0)
    is_inexact = any(
        _reach(executions, 0, tracer.rules, width).steps.any()
        for executions in tracer.executions(tracer.of_model)
    )

    def steering(share: float, executions: Executions) -> tuple[int, list[Array]]:
        shifts = []
        for position, own in enumerate(executions.results):
            steps, may_be_lost = _reach(executions, position, tracer.rules, width)
            if width is not Width.FLUSHING:
                steps = (steps + _is_close_call(executions)) * random.uniform(0.5, 1, own.shape)
            fmt = executions.site.computation.results[position]
            moved = _moved(fmt, own, steps, random.random(own.shape) < share, width)
            if isinstance(fmt, Float) and np.any(may_be_lost):
                lost = np.array(
                    [fmt.infinity, fmt.infinity | fmt.sign_bit, fmt.quiet_nan], own.dtype
                )
                is_lost = may_be_lost & (random.random(own.shape) < _LOST_SHARE)
                moved = np.where(is_lost, random.choice(lost, own.shape), moved)
            access = executions.site.computation
            if isinstance(access, ImageAccess) and width is Width.ANY and not access.writes:
                # Another texel or blend lies on either side, and may turn a comparison.
                other = access.each(executions.operands, lambda x: x.neighbour(random), dtype="u4")
                is_taken = (other != own) & (random.random((len(own), 1)) < _NEIGHBOUR_SHARE)
                moved = np.where(is_taken, other, moved if isinstance(fmt, Float) else own)
            shifts.append(moved - own)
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


def _reach(executions: Executions, position: int, rules: DeviceRules, width: Width) -> _Reach:
    """Returns how far a site's result at that position may be off."""
    computation, own = executions.site.computation, executions.results[position]
    fmt, reach = computation.results[position], _Reach(np.zeros(own.shape))
    if isinstance(computation, ImageAccess):
        return _Reach(_image_reach(computation, executions, rules, width))
    if isinstance(fmt, Float) and width is not Width.FLUSHING:
        leeway = Leeway(computation, rules, executions.operands, own, position=position)
        with np.errstate(all="ignore"):
            reach = _rounding_reach(leeway, width)
    if width is Width.BOUNDED:
        return reach
    steps = reach.steps
    if isinstance(fmt, Float) and fmt in computation.flushable(rules):
        room = steps + _CLOSE_ULPS * (width is Width.ANY)
        steps = np.where(_may_underflow(fmt, own, room, executions), np.inf, steps)
    for of, x in zip((*computation.operands, fmt), (*executions.operands, own), strict=True):
        if isinstance(of, Float):
            is_free = is_subnormal(of, x) & (of in computation.flushable(rules))
            if computation.permissions(rules) & {"nnan", "ninf"}:
                is_free |= ~of.is_finite(x)
            steps = np.where(is_free.any(axis=1, keepdims=True), np.inf, steps)
    return reach._replace(steps=steps)


def _image_reach(
    access: ImageAccess, executions: Executions, rules: DeviceRules, width: Width
) -> Array:
    """Returns how far a read or a write may be off. Any device may flush an image's floats."""
    own, fmt = executions.results[0], access.results[0]
    steps = access.each(executions.operands, lambda accesses: accesses.reach(), dtype=float)
    if width is Width.BOUNDED:
        return np.where(
            np.isinf(steps) | access.writes, 0, np.minimum(steps, 1) * _MARGIN_FOR_A_PASS
        )
    is_free = np.zeros(own.shape, bool)
    if isinstance(fmt, Float):
        is_free = fmt.is_subnormal(own)
        is_free |= ~fmt.is_finite(own) & bool(access.permissions(rules) & {"nnan", "ninf"})
    return np.where(is_free, np.inf, steps if width is Width.ANY else 0)


def _may_underflow(fmt: Float, own: Array, room: Array, executions: Executions) -> Array:
    """Marks the results that `room` ULPs can make tiny, and the muladds whose product is tiny."""
    size = fmt.magnitude(own)
    may_underflow: Array = (size >= fmt.min_normal) & (size - fmt.min_normal <= room)
    if executions.site.computation.function == MULADD:
        with np.errstate(all="ignore"):
            product = np.abs(np.multiply(*(numbers(fmt, x) for x in executions.operands[:2])))
        may_underflow |= (product > 0) & (product <= Limits.of(fmt).least_normal)
    return may_underflow


def _rounding_reach(leeway: Leeway, width: Width) -> _Reach:
    """Returns how far an approximation, or another order of roundings, may take each result."""
    computation, limits = leeway.computation, Limits.of(leeway.format)
    margin = _MARGIN_FOR_A_PASS if width is Width.BOUNDED else _MARGIN
    steps, is_finite = leeway.steps(margin), leeway.format.is_finite(leeway.expected)
    if computation.permissions(leeway.rules) & {"reassoc", "arcp"}:
        steps = np.maximum(steps, margin * is_finite)
    if computation.function == MULADD:
        rounding = np.abs(leeway.inputs[0] * leeway.inputs[1]) * limits.epsilon
        least_ulp = np.fmax(np.abs(leeway.expected_values) * limits.epsilon / 2, limits.least)
        steps = steps + np.where(is_finite, margin * rounding / least_ulp, 0).astype(float)
    if width is Width.BOUNDED:
        return _Reach(np.where(np.isinf(steps) | ~is_finite, 0, steps))
    may_be_lost = leeway.may_be_lost
    if leeway.rearranging_error is not None:
        may_be_lost = may_be_lost | np.isinf(leeway.rearranging_error)
    # Where a step may overflow, the model's own may have done so when the device's did not.
    return _Reach(np.where(may_be_lost, np.inf, steps), may_be_lost)


def _is_close_call(executions: Executions) -> Array | bool:
    """Marks the comparisons that a small error could turn, which the runs might miss."""
    computation = executions.site.computation
    if not computation.function.startswith(("fcmp", "isequal", "isnotequal")):
        return False
    return ulps(computation.operands[0], *executions.operands) <= _CLOSE_ULPS


def _moved(fmt: Format, own: Array, reach: Array, is_upward: Array, width: Width) -> Array:
    """Returns the results moved by their reach. One that may be anything changes its sign too.

    A move may overflow or cross zero, except where that would let far values pass.
    """
    if not isinstance(fmt, Float):
        return np.where(is_upward & (reach > 0), own ^ 1, own)
    steps = np.ceil(np.minimum(reach, fmt.max_finite // 2)).astype(own.dtype)
    size, sign = fmt.magnitude(own), own & fmt.sign_bit
    upward = np.minimum(size + steps, fmt.infinity if width is Width.ANY else fmt.max_finite) | sign
    upward = np.where(np.isinf(reach), upward ^ fmt.sign_bit, upward)
    downward = (size - np.minimum(size, steps)) | sign
    if width is Width.ANY:
        crosses_zero = (steps > size) & np.isfinite(reach)
        downward = np.where(crosses_zero, (steps - size) | (sign ^ fmt.sign_bit), downward)
    return np.where(reach > 0, np.where(is_upward, upward, downward), own)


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
