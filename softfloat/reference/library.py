"""Defines the inexact functions of the maths library, correctly rounded in every mode.

The special cases are those of OpenCL C, and of C99's Annex F beneath it. They are written on
Python's floats, which hold every value of every format. `library_values` gives all other values.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import partial
from math import copysign, inf, isinf, nan

from softfloat.reference.floats import value
from softfloat.reference.library_values import real_value
from softfloat.reference.results import (
    Flagged,
    as_read,
    infinity,
    invalid,
    propagated,
    rounded,
    signals,
)
from softfloat.spec.formats import I32, Float
from softfloat.spec.profiles import Flag, Rules

# A float is an exact result, which may be a signed zero, an infinity, or NaN if there is no result.
# A fraction rounds as the real value does.
Real = float | Fraction


def _ordinary(name: str, *operands: float | Fraction) -> Fraction:
    return real_value(name, *(Fraction(x) for x in operands))


def _unary(
    name: str, points: dict[float, Real], low: float = -inf, high: float = inf
) -> Callable[[float], Real]:
    """Returns the definition of a function from its special points and the ends of its domain.

    A zero result of a zero operand has the operand's sign.
    """

    def definition(x: float) -> Real:
        if x in points:
            return points[x]
        if isinf(x) or not low <= x <= high:
            return nan
        return _ordinary(name, x) or (x if x == 0 else 0.0)

    return definition


def _is_whole(x: float) -> bool:
    return x % 1 == 0


def _is_odd(x: float) -> bool:
    return abs(x) % 2 == 1


def _power_of_size(x: float, y: float | Fraction) -> Real:
    """Returns |x|^y."""
    size = abs(x)
    if y == 0 or size == 1:
        return 1.0
    if size == 0 or isinf(size) or isinf(y):
        return inf if (size > 1) == (y > 0) else 0.0
    return _ordinary("pow", size, y)


def _with_sign_of(x: float, size: Real) -> Real:
    return -size if copysign(1, x) < 0 else size


def _pow(x: float, y: float) -> Real:
    if -inf < x < 0 and not isinf(y) and not _is_whole(y):
        return nan
    size = _power_of_size(x, y)
    return _with_sign_of(x, size) if _is_odd(y) else size


def _powr(x: float, y: float) -> Real:
    is_indeterminate = (x in (0, inf) and y == 0) or (x == 1 and isinf(y))
    return nan if x < 0 or is_indeterminate else _power_of_size(x, y)


def _rootn(x: float, n: float) -> Real:
    if n == 0 or (x < 0 and not _is_odd(n)):
        return nan
    size = _power_of_size(x, 1 / Fraction(n))
    return _with_sign_of(x, size) if _is_odd(n) else size


def _rsqrt(x: float) -> Real:
    if x == 0 or x == inf:
        return copysign(inf, x) if x == 0 else 0.0
    return nan if x < 0 else _ordinary("rsqrt", x)


def _hypot(x: float, y: float) -> Real:
    if isinf(x) or isinf(y):
        return inf
    return _ordinary("hypot", x, y) if x or y else 0.0


def _sinpi(x: float) -> Real:
    return nan if isinf(x) else _ordinary("sinpi", x) or copysign(0, x)


def _tanpi(x: float) -> Real:
    if isinf(x):
        return nan
    if abs(x) % 1 == 0.5:
        return -inf if _is_odd(math.floor(x)) else inf
    return _ordinary("tanpi", x) or copysign(0, -x if _is_odd(x) else x)


def _angle(name: str, y: float, x: float) -> Real:
    """Returns atan2 or atan2pi. A point at infinity or zero stands for one in its direction."""
    height = abs(y)
    if isinf(x) or isinf(y):
        height, x = isinf(y), copysign(isinf(x), x)
    elif y == 0:
        x = copysign(1, x)
    return _with_sign_of(y, _ordinary(name, height, x) or 0.0)


def _is_pole_of_gamma(x: float) -> bool:
    return x <= 0 and _is_whole(x)


def _tgamma(x: float) -> Real:
    if x == 0 or x == inf:
        return copysign(inf, x)
    return nan if x == -inf or _is_pole_of_gamma(x) else _ordinary("tgamma", x)


def _lgamma(x: float) -> Real:
    return inf if isinf(x) or _is_pole_of_gamma(x) else _ordinary("lgamma", x) or 0.0


def _sign_of_gamma(x: float) -> int:
    """Returns the sign of the gamma function, or 0 where it has none."""
    if x > 0:
        return 1
    if not math.isfinite(x) or _is_pole_of_gamma(x):
        return 0
    return -1 if _is_odd(math.floor(x)) else 1


_DEFINITIONS: dict[str, Callable[..., Real]] = {
    **{name: _unary(name, {-inf: 0.0, inf: inf}) for name in ("exp", "exp2", "exp10")},
    "expm1": _unary("expm1", {-inf: -1.0, inf: inf}),
    **{name: _unary(name, {0: -inf, inf: inf}, low=0) for name in ("log", "log2", "log10")},
    "log1p": _unary("log1p", {-1: -inf, inf: inf}, low=-1),
    "pow": _pow,
    "pown": _pow,
    "powr": _powr,
    "rootn": _rootn,
    "cbrt": lambda x: _rootn(x, 3),
    "rsqrt": _rsqrt,
    "hypot": _hypot,
    **{name: _unary(name, {}) for name in ("sin", "cos", "tan", "cospi")},
    "sinpi": _sinpi,
    "tanpi": _tanpi,
    **{name: _unary(name, {}, low=-1, high=1) for name in ("asin", "acos", "asinpi", "acospi")},
    "atan": lambda x: _angle("atan2", x, 1),
    "atanpi": lambda x: _angle("atan2pi", x, 1),
    "atan2": partial(_angle, "atan2"),
    "atan2pi": partial(_angle, "atan2pi"),
    **{name: _unary(name, {-inf: -inf, inf: inf}) for name in ("sinh", "asinh")},
    "cosh": _unary("cosh", {-inf: inf, inf: inf}),
    "acosh": _unary("acosh", {inf: inf}, low=1),
    **{name: _unary(name, {-inf: -1.0, inf: 1.0}) for name in ("tanh", "erf")},
    "atanh": _unary("atanh", {-1: -inf, 1: inf}, low=-1, high=1),
    "erfc": _unary("erfc", {-inf: 2.0, inf: 0.0}),
    "tgamma": _tgamma,
    "lgamma": _lgamma,
}
_FIRST_OUTPUT = {"sincos": "sin", "lgamma_r": "lgamma"}
NAMES = (*_DEFINITIONS, *_FIRST_OUTPUT)
_TAKE_AN_INTEGER = ("pown", "rootn")
# These tell whether one operand settles the result, even if the other is a NaN.
_IGNORES_NAN: dict[str, Callable[[float, float], bool]] = {
    "pow": lambda x, y: x == 1 or y == 0,
    "pown": lambda x, n: n == 0,
    "hypot": lambda x, y: isinf(x) or isinf(y),
}


def real(name: str, *operands: float) -> Real:
    """Returns the value of a function's first output, with its special cases, before rounding."""
    if any(map(math.isnan, operands)) and not _ignores_nan(name, *operands):
        return nan
    return _DEFINITIONS[_FIRST_OUTPUT.get(name, name)](*operands)


def _ignores_nan(name: str, *operands: float) -> bool:
    return name in _IGNORES_NAN and _IGNORES_NAN[name](*operands)


def _as_float(fmt: Float, pattern: int) -> float:
    if fmt.is_nan(pattern):
        return nan
    size = inf if fmt.is_infinite(pattern) else float(value(fmt, fmt.magnitude(pattern)))
    return -size if fmt.is_negative(pattern) else size


def _operands(name: str, fmt: Float, patterns: Sequence[int]) -> list[float]:
    if name in _TAKE_AN_INTEGER:
        return [_as_float(fmt, patterns[0]), I32.value(patterns[1])]
    return [_as_float(fmt, x) for x in patterns]


def real_at(name: str, fmt: Float, *patterns: int) -> Real:
    """Returns what `real` does for the operands that have these bit patterns."""
    return real(name, *_operands(name, fmt, patterns))


def _correctly_rounded(name: str, rules: Rules[Float, Float], *patterns: int) -> Flagged:
    """Returns the result and the flags of a function that has one output."""
    fmt = rules.operand
    float_count = 1 if name in _TAKE_AN_INTEGER else len(patterns)
    floats = as_read(rules, *patterns[:float_count])
    operands = _operands(name, fmt, [*floats, *patterns[float_count:]])
    if not _ignores_nan(name, *operands) and (result := propagated(rules, *floats)):
        return result
    number = real(name, *operands)
    if isinstance(number, Fraction):
        return rounded(rules, number)
    if math.isnan(number):
        return invalid(rules)
    if isinf(number):
        is_pole = all(map(math.isfinite, operands))
        return infinity(fmt, number < 0), Flag.INFINITE if is_pole else signals(fmt, *floats)
    pattern, _ = rounded(rules, Fraction(number), negative_zero=copysign(1, number) < 0)
    return pattern, signals(fmt, *floats)


def _sincos(rules: Rules[Float, Float], x: int) -> tuple[int, int, int]:
    sine, sine_flags = _correctly_rounded("sin", rules, x)
    cosine, cosine_flags = _correctly_rounded("cos", rules, x)
    return sine, cosine, sine_flags | cosine_flags


def _lgamma_r(rules: Rules[Float, Float], x: int) -> tuple[int, int, int]:
    result, flags = _correctly_rounded("lgamma", rules, x)
    sign = _sign_of_gamma(_as_float(rules.operand, *as_read(rules, x)))
    return result, sign & I32.mask, flags


def reference(name: str) -> Callable[..., tuple[int, ...]]:
    """Returns a function's reference: from rules and bit patterns to the outputs and the flags."""
    if name in _DEFINITIONS:
        return partial(_correctly_rounded, name)
    return {"sincos": _sincos, "lgamma_r": _lgamma_r}[name]


def _on_exact_numbers(name: str, *operands: Fraction | float) -> Fraction:
    number = real(name, *map(float, operands))
    if isinstance(number, float) and not math.isfinite(number):
        raise (ZeroDivisionError if isinf(number) else ValueError)(f"{name} has no value there")
    return Fraction(number)


def formula(name: str) -> Callable[..., Fraction]:
    """Returns a function on the exact values of floats, whose result rounds as the real value does.

    It raises ZeroDivisionError at a pole, and ValueError outside the domain.
    """
    return partial(_on_exact_numbers, name)
