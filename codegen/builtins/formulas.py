"""Formulas for the builtins that C's library lacks, or gives other special cases than OpenCL."""

from __future__ import annotations

import math

from softfloat.codegen.builtins.terms import Term
from softfloat.codegen.ir.types import Value

_BELOW_ONE = {"half": 1 - 2.0**-11, "float": 1 - 2.0**-24, "double": 1 - 2.0**-53}


def from_library(name: str, x: Term, *others: Term | Value) -> Term:
    """Returns the value of the C function of that name."""
    return x.library(name, *others)


def with_quiet_nans(name: str, x: Term, y: Term) -> Term:
    """Returns C's pow or hypot, which may ignore a NaN, but only a quiet one."""
    x, y = (operand.unless(operand.is_nan(), math.nan) for operand in (x, y))
    return x.library(name, y)


def in_half_turns(name: str, x: Term, *others: Term) -> Term:
    """Returns the angle that a C function such as asin gives, divided by pi."""
    return x.library(name, *others) / x.pi


def _is_odd(whole: Term) -> Term:
    half = whole * 0.5
    return half > half.intrinsic("floor")


def _signed_sine(angle: Term, half_turns: Term) -> Term:
    """Returns sin(pi * (angle + half_turns)), where `half_turns` is a whole number."""
    sine = (angle * angle.pi).library("sin")
    return sine.unless(_is_odd(half_turns), -sine)


def sinpi(x: Term) -> Term:
    """Returns sin(pi * x). At a whole number, that is the zero with x's sign."""
    whole = x.intrinsic("rint")
    rest = x - whole
    return _signed_sine(rest, whole).unless(rest.equals(0), x * 0)


def cospi(x: Term) -> Term:
    """Returns cos(pi * x). Its zeros are positive."""
    whole = x.intrinsic("rint")
    complement = 0.5 - abs(x - whole)
    return _signed_sine(complement, whole).unless(complement.equals(0), 0)


def tanpi(x: Term) -> Term:
    """Returns tan(pi * x). The quotient gives its zeros and infinities the signs of OpenCL."""
    return sinpi(x) / cospi(x)


def sincos(x: Term) -> tuple[Term, Term]:
    return x.library("sin"), x.library("cos")


def fdim(x: Term, y: Term) -> Term:
    """Returns x - y if x is the greater or either is a NaN, and else zero."""
    return (x - y).unless((x < y) | x.equals(y), 0)


def rsqrt(x: Term) -> Term:
    return 1 / x.intrinsic("sqrt")


def pown(x: Term, n: Value) -> Term:
    return with_quiet_nans("pow", x, x.like(n))


def powr(x: Term, y: Term) -> Term:
    """Returns exp(y * log(x)), which is a NaN in several cases where C's pow is a number."""
    has_infinite_log = x.equals(0) | x.is_infinite()
    is_zero_times_infinity = (has_infinite_log & y.equals(0)) | (x.equals(1) & y.is_infinite())
    is_invalid = (x < 0) | x.is_nan() | y.is_nan() | is_zero_times_infinity
    return abs(x).library("pow", y).unless(is_invalid, math.nan)


def rootn(x: Term, degree: Value) -> Term:
    """Returns the root of that degree. A step of Newton's method undoes the rounding of 1 / n."""
    n = x.like(degree)
    root = abs(x).library("pow", 1 / n)
    excess = (root.library("pow", n) / abs(x) - 1) / n
    root = root.unless(abs(excess) < 2.0**-40, root - root * excess)
    is_invalid = n.equals(0) | ((x < 0) & ~_is_odd(n))
    return root.unless(_is_odd(n), root.with_sign_of(x)).unless(is_invalid, math.nan)


def lgamma_r(x: Term) -> tuple[Term, Value]:
    """Returns lgamma(x) and the sign of gamma(x), which OpenCL makes 0 at a pole."""
    below = x.intrinsic("floor")
    sign = x.like(1).unless((x < 0) & _is_odd(below), -1).unless((x < 1) & x.equals(below), 0)
    return x.library("lgamma"), sign.as_integer()


def ilogb(x: Term) -> Value:
    """Returns the exponent. As in clang's header, FP_ILOGB0 is INT_MIN and FP_ILOGBNAN INT_MAX."""
    return x.library("logb").unless(x.is_nan(), math.inf).as_integer()


def frexp(x: Term) -> tuple[Term, Value]:
    """Returns the fraction and the exponent, which is 0 for a zero, an infinity or a NaN."""
    exponent = x.library("logb") + 1
    exponent = exponent.unless(~(abs(exponent) < math.inf), 0)
    return x.library("ldexp", (-exponent).as_integer()), exponent.as_integer()


def modf(x: Term) -> tuple[Term, Term]:
    """Returns the fractional and the whole part, each with x's sign."""
    whole = x.intrinsic("trunc")
    return (x - whole).unless(x.is_infinite(), 0).with_sign_of(x), whole


def fract(x: Term) -> tuple[Term, Term]:
    """Returns x - floor(x), kept below 1 in the result's type, and floor(x)."""
    whole, most = x.intrinsic("floor"), _BELOW_ONE[x.body.result.element]
    part = x - whole
    signed_zero = x.like(0).with_sign_of(x)
    return part.unless(part > most, most).unless(x.equals(0) | x.is_infinite(), signed_zero), whole
