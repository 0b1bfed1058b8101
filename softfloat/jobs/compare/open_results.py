"""Gives other results than the model's where the language leaves a result open.

Each function here steers a run of the model. What it gives is right by OpenCL's rules.
"""

from __future__ import annotations

from functools import reduce

import numpy as np

from softfloat.jobs.compare.instrument import Order
from softfloat.jobs.compare.traces import Executions
from softfloat.spec.formats import F16, F32, F64, Array, Float, Format
from softfloat.tolerance.bounds import numbers
from softfloat.tolerance.images import ImageAccess
from softfloat.tolerance.numbers import same, same_number
from softfloat.tolerance.open_cases import is_open_result, open_bits, undefined_cases

CONVENTIONS = range(6)  # each picks one of the results that processors are known to give
# Arbitrary bits and their complements. They are NaNs once an exponent's bits are set.
PATTERNS = [x ^ flip for x in (0x5B6DB36C9A5C5A93, 0xC3965E1D27B4A6C5) for flip in (0, 2**64 - 1)]
_USUAL_SIGNS = (1, -1, 0)  # that lgamma_r stores where it has none
_KEEP_NAN_BITS = ("fabs", "fneg", "copysign")  # these only change a sign


def by_convention(
    convention: int, nan_bits: bool, executions: Executions
) -> tuple[int, list[Array]]:
    """Gives NaNs, undefined results and other choices as some processor gives them."""
    results, formats = executions.results, executions.site.computation.results
    others = list(results)
    for position, fmt in enumerate(formats):
        if isinstance(fmt, Float) and not nan_bits:
            nans = _usual_nans(fmt, executions)
            is_open = _has_open_nan(fmt, executions, position)
            others[position] = np.where(is_open, nans[convention % len(nans)], results[position])
        elif position:
            sign = _USUAL_SIGNS[convention % len(_USUAL_SIGNS)]
            others[position] = _with_open_bits(sign, executions, position, results[position])
    others[0] = _with_usual_choices(convention, executions, others[0])
    return Order.SHIFT, list(map(np.subtract, others, results))


def _with_usual_choices(convention: int, executions: Executions, other: Array) -> Array:
    """Returns `other`, with a convention's choices and undefined values for the first result."""
    computation, operands = executions.site.computation, executions.operands
    fmt, own = computation.results[0], executions.results[0]
    if isinstance(computation, ImageAccess):
        return computation.each(
            operands, lambda x, colours: x.usual_choice(convention, colours), other, dtype=own.dtype
        )
    alike = [
        np.broadcast_to(x, own.shape)
        for x in operands
        if x.dtype == own.dtype and x.shape[1] <= own.shape[1]
    ]

    # The later conventions make the other choice only at every second or third turn.
    is_chosen = (executions.turns % (1 + convention // 2) == convention % 2)[:, None]
    for candidate in (own ^ fmt.sign_bit, own + 1, own - 1, *alike):
        is_right = is_open_result(computation, operands, own, candidate) & ~same(
            fmt, own, candidate
        )
        other = np.where(is_chosen & is_right, candidate, other)

    if (is_undefined := undefined_cases(computation, operands, own)).any():
        usual = [*alike, own] if isinstance(fmt, Float) else _usual_casts(fmt, executions)
        other = np.where(is_undefined, usual[convention % len(usual)], other)
    return other


def by_pattern(pattern: int, nan_bits: bool, executions: Executions) -> tuple[int, list[Array]]:
    """Gives every open bit of a result the pattern's, and every NaN as many as it can take."""
    shifts = []
    for position, own in enumerate(executions.results):
        fmt, other = executions.site.computation.results[position], own
        if isinstance(fmt, Float) and not nan_bits:
            is_open = _has_open_nan(fmt, executions, position)
            other = np.where(is_open, (pattern & fmt.mask) | fmt.infinity, own)
        shifts.append(_with_open_bits(pattern, executions, position, other) - own)
    return Order.SHIFT, shifts


def _with_open_bits(pattern: int, executions: Executions, position: int, result: Array) -> Array:
    """Returns the result at that position, with the pattern's bits wherever any will do."""
    computation = executions.site.computation
    free = open_bits(computation, executions.operands, executions.results[position], position)
    changed: Array = (result & ~free) | (free & (pattern & computation.results[position].mask))
    return changed


def is_attainable(fmt: Format, _: Array, got: Array, *by_patterns: Array) -> Array:
    """Marks the values that some open result would give, from the runs with each of `PATTERNS`.

    Where a run's bits are copies of the pattern's and the other bits stay, those may be anything.
    """
    free, attainable = by_patterns[0] ^ by_patterns[1], np.ones(len(got), bool)
    for pattern, value in zip(PATTERNS, by_patterns, strict=True):
        attainable &= value == (free & (pattern & fmt.mask)) | (got & ~free)
    for as_float in (x for x in (F16, F32, F64) if x.bits == fmt.bits):
        is_always_nan = reduce(np.logical_and, map(as_float.is_nan, by_patterns))
        attainable &= ~is_always_nan | as_float.is_nan(got)
        fraction = as_float.min_normal - 1
        is_payload = (free & (as_float.sign_bit - 1)) == fraction
        attainable &= ~is_payload | ((got & fraction) != 0)  # which would be an infinity's
    return attainable


def is_unknowable(fmt: Format, _: Array, __: Array, own: Array, *others: Array) -> Array:
    """Marks the values that open results change in a way that `is_attainable` cannot follow.

    The other runs are those with each of `PATTERNS`, and then any more.
    """
    is_changed = reduce(np.logical_or, (~same_number(fmt, own, x) for x in others))
    by_patterns = others[: len(PATTERNS)]
    is_copy = is_attainable(fmt, own, by_patterns[0], *by_patterns)
    unknowable: Array = is_changed & ~(is_copy & (by_patterns[0] != by_patterns[1]))
    return unknowable


def _has_open_nan(fmt: Float, executions: Executions, position: int) -> Array:
    may_change = executions.site.computation.function not in _KEEP_NAN_BITS
    is_open: Array = fmt.is_nan(executions.results[position]) & may_change
    return is_open


def _usual_nans(fmt: Float, executions: Executions) -> list[Array]:
    """Returns the NaNs of x86, Arm and NVIDIA, where an operand's may be passed on or not."""
    own, formats = executions.results[0], executions.site.computation.operands
    negative, positive, ones = (
        np.full_like(own, x)
        for x in (fmt.quiet_nan | fmt.sign_bit, fmt.quiet_nan, fmt.sign_bit - 1)
    )
    operands = [
        x
        for of, x in zip(formats, executions.operands, strict=True)
        if of is fmt and x.shape == own.shape
    ]

    def passed_on(in_order: list[Array], default: Array) -> Array:
        for x in reversed(in_order):
            default = np.where(fmt.is_nan(x), x | fmt.quiet_nan, default)
        return default

    passed = [
        passed_on(x, default)
        for x in (operands, operands[::-1])
        for default in (negative, positive)
    ]
    return [negative, ones, *passed]


def _usual_casts(fmt: Format, executions: Executions) -> list[Array]:
    """Returns what processors make of a float that is out of an integer's range."""
    own, value = (
        executions.results[0],
        numbers(executions.site.computation.operands[0], executions.operands[0]),
    )
    with np.errstate(all="ignore"):
        wrapped = np.where(np.abs(value) < 2.0**63, value, 0).astype(np.int64).astype(own.dtype)
        by_int = np.clip(np.nan_to_num(value), -(2**31), 2**31 - 1).astype(np.int32)
    constants = (np.full_like(own, x) for x in (fmt.sign_bit, 0, fmt.mask))
    in_int = np.where(np.abs(value) < 2.0**31, wrapped, 0)
    return [*constants, wrapped, by_int.astype(own.dtype), in_int]
