"""Provides the arithmetic functions, which behave as NumPy's ufuncs do."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, cast

import numpy as np

from softfloat.api.calls import define, exact
from softfloat.api.operands import format_of, numpy_name
from softfloat.errors import OperandTypeError
from softfloat.spec.formats import F32

if TYPE_CHECKING:
    from softfloat.api import overloads as types

_CLC = "profile='libclc', ftz=False, dtype=None, out=None, *, where=True"
_QUIET = "Only a signalling NaN is invalid."
_FMOD = "Returns x - trunc(x/y) * y, with the sign of x."
_REMAINDER = "Returns x - n*y, with n the integer nearest x/y."
_REMQUO = "Returns the remainder, and an int32 with the quotient's low 7 bits and its sign."


def _clc(function: str, operands: str, doc: str, more: str = "") -> Any:
    """Defines a public function that gives libclc's bits by default."""
    return define(f"clc_{function}", function, f"{operands}, {_CLC}{more}", doc)


add: types.Binary = exact("add", "x, y", "Returns x + y.")
sub: types.Binary = exact("sub", "x, y", "Returns x - y.")
mul: types.Binary = exact("mul", "x, y", "Returns x * y.")
div: types.Binary = exact("div", "x, y", "Returns x / y.")
fma: types.Ternary = exact("fma", "a, b, c", "Returns a*b + c, rounded once.")
sqrt: types.Unary = exact("sqrt", "x", "Returns the square root of x.")
rint: types.Unary = exact("rint", "x", "Returns x rounded to an integer, in its own type.")
fmin: types.Binary = exact(
    "fmin", "x, y", "Returns the lesser operand. A NaN is ignored, and -0 is below +0."
)
fmax: types.Binary = exact(
    "fmax", "x, y", "Returns the greater operand. A NaN is ignored, and +0 is above -0."
)
fmod: types.Binary = exact("fmod", "x, y", _FMOD)
remainder: types.Binary = exact("remainder", "x, y", _REMAINDER)
remquo: types.Remquo = exact("remquo", "x, y", _REMQUO)
eq: types.Comparison = exact("eq", "x, y", f"Tests x == y. {_QUIET}")
lt: types.Comparison = exact("lt", "x, y", "Tests x < y. Any NaN is invalid.")
le: types.Comparison = exact("le", "x, y", "Tests x <= y. Any NaN is invalid.")
eq_signaling: types.Comparison = exact("eq_signaling", "x, y", "Tests x == y. Any NaN is invalid.")
lt_quiet: types.Comparison = exact("lt_quiet", "x, y", f"Tests x < y. {_QUIET}")
le_quiet: types.Comparison = exact("le_quiet", "x, y", f"Tests x <= y. {_QUIET}")
convert: types.Convert = exact(
    "convert",
    "x, to",
    "Converts x to the type `to`. With `saturate`, it clamps x to that type's finite range. "
    "`dtype` is the type of x.",
    more=", saturate=False",
)

floor: types.Unary = exact("floor", "x", "Returns the greatest whole number that is not above x.")
ceil: types.Unary = exact("ceil", "x", "Returns the least whole number that is not below x.")
trunc: types.Unary = exact("trunc", "x", "Returns x rounded toward zero to a whole number.")
round: types.Unary = exact("round", "x", "Returns the nearest whole number, with ties away from 0.")
fdim: types.Binary = exact("fdim", "x, y", "Returns x - y if x is above y, and otherwise +0.")
ldexp: types.ByInteger = exact("ldexp", "x, n", "Returns x * 2**n, for an n that fits int32.")
frexp: types.WithInteger = exact(
    "frexp", "x", "Returns m and an int32 n, such that x = m * 2**n and 1/2 <= |m| < 1."
)
ilogb: types.ToInteger = exact("ilogb", "x", "Returns floor(log2 |x|), as an int32.")
logb: types.Unary = exact("logb", "x", "Returns floor(log2 |x|), in the type of x.")
modf: types.Pair = exact("modf", "x", "Returns x - trunc(x) with the sign of x, and trunc(x).")
fract: types.Pair = exact("fract", "x", "Returns x - floor(x), kept below 1, and floor(x).")
nextafter: types.Binary = exact("nextafter", "x, y", "Returns the next float from x toward y.")

clc_fmod: types.ClcBinary = _clc("fmod", "x, y", _FMOD)
clc_remainder: types.ClcBinary = _clc("remainder", "x, y", _REMAINDER)
clc_remquo: types.ClcRemquo = _clc("remquo", "x, y", _REMQUO)
clc_add_sat: types.ClcBinary = _clc(
    "add_sat", "x, y", "Returns x + y, clamped to the type's range."
)
clc_sub_sat: types.ClcBinary = _clc(
    "sub_sat", "x, y", "Returns x - y, clamped to the type's range."
)
clc_mad_sat: types.ClcMad = _clc(
    "mad_sat", "x, y, z", "Returns x*y + z, clamped to the type's range."
)
clc_fma: types.ClcFma = _clc(
    "fma",
    "a, b, c",
    "Returns a*b + c, rounded once. With `flags`, it also returns each case's exception flags.",
    more=", rounding='rte', flags=False",
)
clc_convert_sat: types.ClcConvert = _clc(
    "convert_sat",
    "x, to, rounding='rtz'",
    "Returns x rounded to an integer and clamped to the type `to`. `dtype` is the type of x.",
)
spirv_fmod: types.ClcBinary = define(
    "spirv_fmod",
    "spirv_fmod",
    f"x, y, {_CLC}",
    "Computes OpFMod as SPIRV-LLVM-Translator lowers it.",
)


def _as_typed(function: Any) -> types.ClcSoftwareFma:
    return cast("types.ClcSoftwareFma", function)


@_as_typed
def clc_sw_fma(
    a: Any,
    b: Any,
    c: Any,
    profile: str = "libclc",
    ftz: bool = False,
    dtype: Any = None,
    out: Any = None,
    *,
    where: Any = True,
) -> Any:
    """Computes libclc's `__clc_sw_fma`, which is `clc_fma` in binary32."""
    if dtype is not None and (fmt := format_of(dtype)) is not F32:
        raise OperandTypeError(f"clc_sw_fma is binary32 only, not {numpy_name(fmt)}")
    return clc_fma(a, b, c, profile, ftz, np.float32, out, where=where)
