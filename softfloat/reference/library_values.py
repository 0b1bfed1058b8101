"""Computes the real values of the inexact functions, closely enough to round them in any mode.

A value is given as a fraction. If the real value has at most `BITS` significant bits, the fraction
is that value. Otherwise the two lie strictly between the same two numbers of `BITS` bits, so they
round alike. The operands are the values of floats, inside the function's domain and off its poles.
The base of pow is positive, and its exponent is any fraction. The y of atan2 is not negative.
"""

from __future__ import annotations

import math
import threading
from collections.abc import Callable
from fractions import Fraction
from functools import cache
from importlib import import_module
from typing import Any

from softfloat.reference.arithmetic import square_root
from softfloat.reference.floats import TWO

BITS = 120
_OUT_OF_RANGE = 2048  # 2 to this power stands for any larger value, and its inverse for any smaller
_FIRST_PRECISION = 256
# This many of mpmath's last bits are not trusted. Near the zeros of lgamma, and in acosh near 1,
# cancellation costs about as many bits as the operand has.
_DOUBTFUL_BITS = 96
_TINY = TWO**-200  # a relative change that takes no ratio of floats past a number of `BITS` bits
_HALF = Fraction(1, 2)
_MPMATH_LOCK = threading.Lock()  # mpmath's contexts and caches are not safe to share


def real_value(name: str, *operands: Fraction) -> Fraction:
    """Returns a function's real value, or a fraction that rounds as the real value does."""
    if len(operands) == 1:
        (x,) = operands
        if name in _NEAR_ZERO and abs(x) < _TINY:
            return _beside(*_NEAR_ZERO[name](x))
        if name in _LEVELS_OFF:
            low, high = _LEVELS_OFF[name]
            operands = (min(max(x, Fraction(low)), Fraction(high)),)
    known = _RATIONAL[name](*operands) if name in _RATIONAL else None
    return _approximated(name, operands) if known is None else Fraction(known)


def _sign(number: Fraction | int) -> int:
    return (number > 0) - (number < 0)


def _beside(number: Fraction | int, side: Fraction | int) -> Fraction:
    """Returns a fraction just above the number if `side` is positive, or just below if negative."""
    return number + _sign(side) * abs(number * _TINY)


# For a tiny operand, each row gives the first term of the series, and the sign of the rest.
_NEAR_ZERO: dict[str, Callable[[Fraction], tuple[Fraction | int, Fraction | int]]] = {
    **dict.fromkeys(("exp", "exp2", "exp10"), lambda x: (1, x)),
    **dict.fromkeys(("sin", "tanh", "asinh"), lambda x: (x, -x)),
    **dict.fromkeys(("tan", "sinh", "asin", "atanh"), lambda x: (x, x)),
    **dict.fromkeys(("cos", "cospi"), lambda x: (1, -abs(x))),
    "cosh": lambda x: (1, abs(x)),
    "expm1": lambda x: (x, 1),
    "log1p": lambda x: (x, -1),
    "acospi": lambda x: (_HALF, -x),
    "erfc": lambda x: (1, -x),
    "tgamma": lambda x: (1 / x, -1),
}
# Past these operands, the value is out of range or within 2^-130 of its limit.
_LEVELS_OFF: dict[str, tuple[float, float]] = {
    **dict.fromkeys(
        ("exp", "exp2", "exp10", "sinh", "cosh"), (-2 * _OUT_OF_RANGE, 2 * _OUT_OF_RANGE)
    ),
    "expm1": (-96, _OUT_OF_RANGE),
    "tanh": (-48, 48),
    "erf": (-9.5, 9.5),
    "erfc": (-9.5, 40),
    "tgamma": (-(2**53), 400),
}


def _whole_root(number: int, degree: int) -> int | None:
    """Returns the root of a positive integer if that is an integer too, and otherwise None."""
    if degree >= number.bit_length():
        return 1 if number == 1 else None
    root = 1 << math.ceil(number.bit_length() / degree)
    while (power := root**degree) > number:  # Newton's steps come down to the root's floor
        root = ((degree - 1) * root + number * root // power) // degree
    return root if power == number else None


def _rational_power(x: Fraction, y: Fraction) -> Fraction | None:
    """Returns x^y for a positive x, if it is rational and not very long, or if it is next to 1."""
    if abs(y) < _TINY:
        return _beside(1, y * (x - 1))
    above = _whole_root(x.numerator, y.denominator)
    below = above and _whole_root(x.denominator, y.denominator)
    if not above or not below:
        return None
    least_length = (max(above, below).bit_length() - 1) * abs(y.numerator)
    return Fraction(above, below) ** y.numerator if least_length < 2 * _OUT_OF_RANGE else None


def _whole_logarithm(x: Fraction, base: int) -> int | None:
    """Returns the logarithm if it is an integer, and otherwise None."""
    guess = round(math.log(x, base))
    return guess if Fraction(base) ** guess == x else None


def _rational_atan2(y: Fraction, x: Fraction) -> Fraction | None:
    """Returns the angle if it is so small as to be next to its tangent."""
    return _beside(y / x, -y) if y < x * _TINY else None


def _rational_atan2pi(y: Fraction, x: Fraction) -> Fraction | None:
    """Returns the angle in half turns if it is a multiple of 1/4, or next to 1/2 or 1."""
    if y == abs(x):
        return Fraction(1 if x > 0 else 3, 4)
    if abs(x) < y * _TINY:
        return _beside(_HALF, -x)
    if y < -x * _TINY:
        return _beside(1, -y)
    return None if y else Fraction(0)


def _at(points: dict[Any, Any], period: int | None = None) -> Callable[[Fraction], Any]:
    """Returns a function that looks its operand up among the points, modulo any period."""
    return lambda x: points.get(x % period if period else x)


# These give the value where rational arithmetic can, and None elsewhere. With `_NEAR_ZERO`, they
# give every value that has at most `BITS` bits, which no precision in mpmath could settle.
_RATIONAL: dict[str, Callable[..., Fraction | int | None]] = {
    "exp2": lambda x: _rational_power(TWO, x),
    "exp10": lambda x: _rational_power(Fraction(10), x),
    "log2": lambda x: _whole_logarithm(x, 2),
    "log10": lambda x: _whole_logarithm(x, 10),
    "pow": _rational_power,
    "rsqrt": lambda x: square_root(1 / x, BITS),
    "hypot": lambda x, y: square_root(x * x + y * y, BITS),
    "sinpi": _at({0: 0, _HALF: 1, 1: 0, 3 * _HALF: -1}, period=2),
    "cospi": _at({0: 1, _HALF: 0, 1: -1, 3 * _HALF: 0}, period=2),
    "tanpi": _at({0: 0, _HALF / 2: 1, 3 * _HALF / 2: -1}, period=1),
    "asinpi": _at({-1: -_HALF, 0: 0, 1: _HALF}),
    "acospi": _at({-1: 1, 1: 0}),
    "atan2": _rational_atan2,
    "atan2pi": _rational_atan2pi,
    **dict.fromkeys(("log", "acos", "acosh"), _at({1: 0})),
    "erf": _at({0: 0}),
    "tgamma": lambda x: math.factorial(int(x) - 1) if x.denominator == 1 else None,
    "lgamma": _at({1: 0, 2: 0}),
}
# These take mpmath's context and the operands. It has the other functions under OpenCL's names.
_IN_MPMATH: dict[str, Callable[..., Any]] = {
    "exp2": lambda mp, x: mp.exp(x * mp.ln2),
    "exp10": lambda mp, x: mp.exp(x * mp.ln10),
    "log2": lambda mp, x: mp.ln(x) / mp.ln2,
    "log10": lambda mp, x: mp.ln(x) / mp.ln10,
    "pow": lambda mp, x, y: mp.exp(y * mp.ln(x)),
    "tanpi": lambda mp, x: mp.sinpi(x) / mp.cospi(x),
    "asinpi": lambda mp, x: mp.asin(x) / mp.pi,
    "acospi": lambda mp, x: mp.acos(x) / mp.pi,
    "atan2pi": lambda mp, y, x: mp.atan2(y, x) / mp.pi,
    "tgamma": lambda mp, x: mp.gamma(x),
    "lgamma": lambda mp, x: mp.loggamma(x) if x > 0 else mp.ln(abs(mp.gamma(x))),
}


@cache
def context(precision: int) -> Any:
    """Returns an mpmath context of our own. Few commands need mpmath, so it is imported here."""
    mp = import_module("mpmath").mp.clone()
    mp.prec = precision
    return mp


def _in_mpmath(name: str, operands: tuple[Fraction, ...], precision: int) -> tuple[int, int]:
    """Returns a function's value as a signed integer of that many bits, and its power of two."""
    with _MPMATH_LOCK:
        mp = context(precision)
        numbers = [mp.fdiv(x.numerator, x.denominator) for x in operands]
        value = (
            _IN_MPMATH[name](mp, *numbers) if name in _IN_MPMATH else getattr(mp, name)(*numbers)
        )
        fraction, power = mp.frexp(value)
        return int(mp.ldexp(fraction, precision)), int(power) - precision


def _approximated(name: str, operands: tuple[Fraction, ...]) -> Fraction:
    """Returns mpmath's value, at a precision that is raised until the first `BITS` are certain."""
    precision = _FIRST_PRECISION
    while True:
        digits, power = _in_mpmath(name, operands, precision)
        if abs(power + precision) > _OUT_OF_RANGE:
            return _sign(digits) * TWO ** (_sign(power) * _OUT_OF_RANGE)
        step, error = 1 << (precision - BITS), 1 << _DOUBTFUL_BITS
        if error < digits % step < step - error:
            return digits * TWO**power
        precision *= 2
