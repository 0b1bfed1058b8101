"""Provides the maths library's functions. Each is correctly rounded, and behaves as a ufunc."""

from __future__ import annotations

from typing import TYPE_CHECKING

from softfloat.api.calls import exact

if TYPE_CHECKING:
    from softfloat.api import overloads as types

exp: types.Unary = exact("exp", "x", "Returns e**x.")
exp2: types.Unary = exact("exp2", "x", "Returns 2**x.")
exp10: types.Unary = exact("exp10", "x", "Returns 10**x.")
expm1: types.Unary = exact("expm1", "x", "Returns e**x - 1.")
log: types.Unary = exact("log", "x", "Returns the natural logarithm of x.")
log2: types.Unary = exact("log2", "x", "Returns the logarithm of x to base 2.")
log10: types.Unary = exact("log10", "x", "Returns the logarithm of x to base 10.")
log1p: types.Unary = exact("log1p", "x", "Returns log(1 + x).")
pow: types.Binary = exact("pow", "x, y", "Returns x**y.")
powr: types.Binary = exact("powr", "x, y", "Returns exp(y * log(x)), which is a NaN if x < 0.")
pown: types.ByInteger = exact("pown", "x, n", "Returns x**n, for an n that fits int32.")
rootn: types.ByInteger = exact(
    "rootn", "x, n", "Returns the nth root of x, for an n that fits int32."
)
cbrt: types.Unary = exact("cbrt", "x", "Returns the cube root of x.")
rsqrt: types.Unary = exact("rsqrt", "x", "Returns 1 / sqrt(x).")
hypot: types.Binary = exact("hypot", "x, y", "Returns sqrt(x*x + y*y).")
sin: types.Unary = exact("sin", "x", "Returns the sine of x.")
cos: types.Unary = exact("cos", "x", "Returns the cosine of x.")
tan: types.Unary = exact("tan", "x", "Returns the tangent of x.")
sincos: types.Pair = exact("sincos", "x", "Returns the sine and the cosine of x.")
sinpi: types.Unary = exact("sinpi", "x", "Returns sin(pi * x).")
cospi: types.Unary = exact("cospi", "x", "Returns cos(pi * x).")
tanpi: types.Unary = exact("tanpi", "x", "Returns tan(pi * x).")
asin: types.Unary = exact("asin", "x", "Returns the arcsine of x.")
acos: types.Unary = exact("acos", "x", "Returns the arccosine of x.")
atan: types.Unary = exact("atan", "x", "Returns the arctangent of x.")
atan2: types.Binary = exact("atan2", "y, x", "Returns the angle of the point (x, y).")
asinpi: types.Unary = exact("asinpi", "x", "Returns asin(x) / pi.")
acospi: types.Unary = exact("acospi", "x", "Returns acos(x) / pi.")
atanpi: types.Unary = exact("atanpi", "x", "Returns atan(x) / pi.")
atan2pi: types.Binary = exact("atan2pi", "y, x", "Returns atan2(y, x) / pi.")
sinh: types.Unary = exact("sinh", "x", "Returns the hyperbolic sine of x.")
cosh: types.Unary = exact("cosh", "x", "Returns the hyperbolic cosine of x.")
tanh: types.Unary = exact("tanh", "x", "Returns the hyperbolic tangent of x.")
asinh: types.Unary = exact("asinh", "x", "Returns the inverse of sinh at x.")
acosh: types.Unary = exact("acosh", "x", "Returns the inverse of cosh at x.")
atanh: types.Unary = exact("atanh", "x", "Returns the inverse of tanh at x.")
erf: types.Unary = exact("erf", "x", "Returns the error function of x.")
erfc: types.Unary = exact("erfc", "x", "Returns 1 - erf(x).")
tgamma: types.Unary = exact("tgamma", "x", "Returns the gamma function of x.")
lgamma: types.Unary = exact("lgamma", "x", "Returns log |tgamma(x)|.")
lgamma_r: types.WithInteger = exact(
    "lgamma_r", "x", "Returns lgamma(x), and the sign of tgamma(x) as an int32."
)
