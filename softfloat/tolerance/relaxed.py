"""Holds OpenCL's table of accuracy under -cl-unsafe-math-optimizations, for binary32 alone.

Where the table lets a function be derived from others, the absolute error here is what the errors
of those others can come to. Outside a function's domain, the absolute error is infinite.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from softfloat.spec.formats import Array

_LOOSE = """acosh acospi asinh asinpi atan2 atan2pi atanh atanpi cbrt cosh exp10 expm1 log1p pow
pown powr rootn sinh tan tanh tanpi"""
RELAXED_ULPS = dict.fromkeys(_LOOSE.split(), 8192) | dict.fromkeys(("acos", "asin", "atan"), 4096)
RELAXED_OPTION = "-cl-fast-relaxed-math"
_EPSILON = 2.0**-23
SINE_ERROR, LOG_ERROR = 2.0**-11, 2.0**-21
_GREATEST_SQUARED = 2.0**63  # the square of a greater number may overflow


def relaxed_bound(
    name: str, ulps: float, operands: Sequence[Array], result: Array
) -> tuple[Array | float, Array | float]:
    """Returns the error that is allowed in ULPs, and the absolute error that may be added to it."""
    x, size = operands[0], np.abs(operands[0])
    match name:
        case "exp" | "exp2":
            return exponential_ulps(ulps, np.minimum(size, 256)), 0
        case "log" | "log2" | "log10":
            return ulps * ~is_near_one(x), LOG_ERROR * is_near_one(x)
        case "sin" | "cos" | "sincos" | "sinpi" | "cospi":
            return 0, _where_defined(size <= _half_turn(name), SINE_ERROR)
    return ulps, _absolute_error(name, operands, np.abs(result))


def exponential_ulps(ulps: float, x: Array) -> Array:
    """Returns the error that exp and exp2 may have at x, given their usual one."""
    allowed: Array = ulps + np.floor(2 * np.abs(x))
    return allowed


def is_near_one(x: Array) -> Array:
    """Marks the numbers whose logarithms may have an absolute error."""
    near: Array = (x >= 0.5) & (x <= 2)
    return near


def _absolute_error(name: str, operands: Sequence[Array], result: Array) -> Array | float:
    x, size = operands[0], np.abs(operands[0])
    match name:
        case "recip":
            return _where_defined(is_moderate(x, 126))
        case "div" | "atan2" | "atan2pi":
            return _where_defined(((x == 0) | is_moderate(x, 62)) & is_moderate(operands[1], 62))
        case "tan" | "tanpi":  # sin(x) / cos(x)
            least_cosine = 1 / np.hypot(1, result) - 2 * SINE_ERROR
            is_defined = (size <= _half_turn(name)) & (least_cosine > 0)
            return _where_defined(is_defined, SINE_ERROR * (1 + result) / least_cosine)
        case "cosh" | "sinh":
            return _where_defined(size <= 88)
        case "tanh":  # it may divide by exp(x), which must be in the domain of division
            return _where_defined(np.exp(size) <= 2.0**62)
        case "expm1" | "log1p":
            return 2 * LOG_ERROR
        case "atanh":
            return _where_defined(size < 1, 2 * LOG_ERROR * (size > 2.0**-10))
        case "acosh":  # log(x + sqrt(x * x - 1)), whose difference cancels near 1
            cancelled = _EPSILON / np.maximum(result, _EPSILON**0.5)
            return _where_defined(size <= _GREATEST_SQUARED, 2 * LOG_ERROR + cancelled)
        case "asinh":  # log(x + sqrt(x * x + 1)), whose sum cancels below zero
            cancelled = 16 * _EPSILON * np.minimum(x, 0) ** 2
            is_defined = (size <= _GREATEST_SQUARED) & (cancelled < 1)
            return _where_defined(is_defined, 4 * LOG_ERROR + cancelled)
        case "pow" | "pown" | "powr":  # exp2(y * log2(x)), where y magnifies the error of log2
            y = operands[1]
            magnified = np.abs(y) * LOG_ERROR * is_near_one(size)
            has_sign = (name != "powr") & (y == np.rint(y)) & (np.abs(y) <= 2**24)
            is_defined = ((x > 0) | ((x < 0) & has_sign) | ((x == 0) & (y > 0))) & (magnified < 1)
            return _where_defined(is_defined, np.minimum(result, 2.0**128) * magnified)
        case "rootn":
            n = operands[1]
            is_odd = n % 2 == 1
            return _where_defined(np.where(x == 0, n > 0, np.where(x > 0, n != 0, is_odd)))
    return 0


def _half_turn(name: str) -> float:
    return 1 if name.endswith("pi") else float(np.float32(np.pi))


def is_moderate(x: Array, exponent: int) -> Array:
    """Marks the numbers whose size is from 2 to the minus `exponent` up to 2 to the `exponent`."""
    moderate: Array = (np.abs(x) >= 2.0**-exponent) & (np.abs(x) <= 2.0**exponent)
    return moderate


def _where_defined(is_defined: Array, error: Array | float = 0) -> Array:
    return np.where(is_defined, error, np.inf)
