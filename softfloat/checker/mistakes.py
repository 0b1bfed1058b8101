"""The usual wrong ways to compute each operation. A device's result may match one."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from softfloat.formats import F16, F32, FLOAT_OF_WIDTH, Array, Float
from softfloat.model import Model

DIVISION_ERROR = 3  # in ULPs: Vulkan and OpenCL allow 2.5
_TO_INTEGER = {"rtz": np.trunc, "rtn": np.floor, "rtp": np.ceil, "rte": np.rint}


def mistakes(model: Model, operands: Sequence[Array]) -> Iterator[tuple[str, Array]]:
    """Pairs of a cause and the results that it gives. A cause may come several times."""
    operation = model.operation
    fmt = operation.operand
    with np.errstate(all="ignore"):
        if not isinstance(operation.result, Float):
            yield "wrapped", wrapped(model, operands)
        elif operation.function.quotient:
            assert isinstance(fmt, Float)
            for results in _remainders(fmt, operation.function.quotient, *operands):
                yield "inexact quotient", results
                yield "inexact quotient", results ^ fmt.sign_bit  # some work on |x| and |y|
        elif operation.function.name == "fma":
            assert isinstance(fmt, Float)
            for fma in _devices(fmt, model.rules.rounding):
                yield "unfused", unfused(fma, *operands)
            if fmt.bits < 64:
                yield "double rounding", through_wider(fmt, *operands)


def wrapped(model: Model, operands: Sequence[Array]) -> Array:
    operation = model.operation
    values = [x.view(operation.operand.dtype) for x in operands]
    if isinstance(operation.operand, Float):
        rest = np.fmod(_TO_INTEGER[model.rules.rounding](values[0].astype(np.float64)), 2.0**64)
        size = np.nan_to_num(np.abs(rest)).astype(np.uint64)
        values = [np.where(rest < 0, -size, size)]
    result: Array = operation.function.formula(*values).astype(operation.result.bits_dtype)
    return result


def unfused(fma: Model, a: Array, b: Array, c: Array) -> Array:
    fmt = fma.rules.operand
    neutral = 0 if fma.rules.rounding == "rtn" else fmt.sign_bit
    return fma(fma(a, b, np.full_like(a, neutral)), np.full_like(a, fmt.one), c)


def through_wider(fmt: Float, a: Array, b: Array, c: Array) -> Array:
    """The product is exact in the next wider format, so only the sum is rounded there."""
    x, y, z = (v.view(fmt.dtype).astype(FLOAT_OF_WIDTH[2 * fmt.bits].dtype) for v in (a, b, c))
    result: Array = (x * y + z).astype(fmt.dtype).view(fmt.bits_dtype)
    return result


def from_inexact_quotients(fmt: Float, rounding: str, x: Array, y: Array) -> Iterator[Array]:
    """x - y*n, with n from a division that may be a little off, fused or not."""
    for fma in _devices(fmt, "rte"):
        flushed = (
            np.where(fmt.is_subnormal(v) & fma.rules.ftz, v & fmt.sign_bit, v) for v in (x, y)
        )
        dividend, divisor = (v.view(fmt.dtype) for v in flushed)
        quotient = (dividend / divisor).view(fmt.bits_dtype)
        # Division as a product with the reciprocal, which a flushing device can lose.
        lost = np.where(fmt.magnitude(y) > fmt.power_of_two(fmt.bias - 1), 0, quotient)
        errors = np.arange(-DIVISION_ERROR, DIVISION_ERROR + 1).astype(fmt.bits_dtype)
        size = fmt.magnitude(quotient)
        ordinary = (size > DIVISION_ERROR) & (size < fmt.infinity - DIVISION_ERROR)
        estimates = [lost, *(quotient + error * ordinary for error in errors)]
        for estimate, fused in product(estimates, (True, False)):
            times = (-_TO_INTEGER[rounding](estimate.view(fmt.dtype))).view(fmt.bits_dtype)
            yield fma(times, y, x) if fused else unfused(fma, times, y, x)


def _remainders(fmt: Float, rounding: str, x: Array, y: Array) -> Iterator[Array]:
    yield from from_inexact_quotients(fmt, rounding, x, y)
    if fmt is F16:  # a device may work in binary32
        wide = (v.view(fmt.dtype).astype(F32.dtype).view(F32.bits_dtype) for v in (x, y))
        for rest in _remainders(F32, rounding, *wide):
            yield rest.view(F32.dtype).astype(fmt.dtype).view(fmt.bits_dtype)
    if rounding == "rtn":  # the translator adds y to a truncated remainder
        for rest in from_inexact_quotients(fmt, "rtz", x, y):
            yield rest
            yield Model.of(f"fma.{fmt}")(rest, np.full_like(y, fmt.one), y)


def _devices(fmt: Float, rounding: str) -> list[Model]:
    """The exact fma of a keeping device, and of a flushing one."""
    return [Model.of(f"fma.{fmt}", "exact", ftz, rounding) for ftz in {False, fmt is F32}]
