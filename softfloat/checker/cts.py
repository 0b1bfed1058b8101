"""What the OpenCL Conformance Test Suite accepts."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np

from softfloat.formats import Array, Float, Format
from softfloat.model import Model
from softfloat.profiles import Flag


def same(fmt: Format, x: Any, y: Any) -> Array:
    """Equal bits, or two NaNs."""
    equal: Array = x == y
    return equal | (fmt.is_nan(x) & fmt.is_nan(y)) if isinstance(fmt, Float) else equal


def accepts(exact: Model, operands: Sequence[Array], got: Array, may_flush: bool) -> Array:
    accepted = _numerically_equal(exact.operation.result, got, exact(*operands))
    source = exact.operation.operand
    if isinstance(source, Float) and not isinstance(exact.operation.result, Float):
        accepted |= source.is_nan(operands[0])  # the conversion tests pass over NaNs
    return accepted | is_flushed(exact, operands, got) if may_flush else accepted


def skipped_without_infinities(exact: Model, operands: Sequence[Array]) -> Array:
    """The cases that are not judged on a device with no infinities and NaNs."""
    fmt = exact.operation.result
    if not isinstance(fmt, Float):
        return np.zeros(len(operands[0]), bool)
    finite = np.logical_and.reduce([fmt.is_finite(x) for x in (*operands, exact(*operands))])
    overflows = exact.flags(*operands) & Flag.OVERFLOW.value != 0 if exact.has_flags else False
    skipped: Array = ~finite | overflows
    return skipped


def is_flushed(exact: Model, operands: Sequence[Array], got: Array) -> Array:
    """Whether flushing some subnormal operands, or a tiny result, or both, gives `got`."""
    flushed = np.zeros(len(got), bool)
    for rows, results in flushed_results(exact, operands):
        flushed[rows] |= _numerically_equal(exact.operation.result, got[rows], results)
    return flushed


def flushed_results(exact: Model, operands: Sequence[Array]) -> Iterator[tuple[Array, Array]]:
    """Each way to flush: the rows where it applies, and their results."""
    source, target = exact.operation.operand, exact.operation.result
    if not isinstance(source, Float):
        return
    # Tininess is judged before rounding, which is as rounding toward zero judges it.
    rounding = "rtz" if "rtz" in exact.operation.function.roundings else None
    truncated = Model.of(exact.operation, rounding=rounding)
    subnormal = [source.is_subnormal(x) for x in operands]
    for zeros in product((None, 0, source.sign_bit), repeat=len(operands)):
        replaced = [s for s, zero in zip(subnormal, zeros, strict=True) if zero is not None]
        rows = np.flatnonzero(np.logical_and.reduce([np.ones_like(subnormal[0]), *replaced]))
        if not len(rows):
            continue
        inputs = [
            x[rows] if zero is None else np.full(len(rows), zero, x.dtype)
            for x, zero in zip(operands, zeros, strict=True)
        ]
        if replaced:
            yield rows, exact(*inputs)
        if isinstance(target, Float):
            tiny = rows[target.magnitude(truncated(*inputs)) < target.min_normal]
            yield tiny, np.zeros(len(tiny), target.bits_dtype)


def _numerically_equal(fmt: Format, x: Array, y: Array) -> Array:
    return same(fmt, x, y) | fmt.is_zero(x | y) if isinstance(fmt, Float) else same(fmt, x, y)
