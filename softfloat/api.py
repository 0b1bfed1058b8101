"""The arithmetic functions. They behave as NumPy's ufuncs do."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, cast

import numpy as np

from softfloat.calls import define
from softfloat.errors import OperandTypeError
from softfloat.formats import F32
from softfloat.operands import format_of, numpy_name

if TYPE_CHECKING:
    from softfloat import api_types as types

_CLC = "profile='libclc', ftz=False, dtype=None, out=None, *, where=True"


def _clc(function: str, operands: str, doc: str, more: str = "") -> Any:
    """These give libclc's bits by default."""
    return define(f"clc_{function}", function, f"{operands}, {_CLC}{more}", doc)


clc_fmod: types.ClcBinary = _clc("fmod", "x, y", "x - trunc(x/y) * y, with the sign of x.")
clc_remainder: types.ClcBinary = _clc("remainder", "x, y", "x - n*y, n the integer nearest x/y.")
clc_add_sat: types.ClcBinary = _clc("add_sat", "x, y", "x + y, clamped to the type's range.")
clc_sub_sat: types.ClcBinary = _clc("sub_sat", "x, y", "x - y, clamped to the type's range.")
clc_mad_sat: types.ClcMad = _clc("mad_sat", "x, y, z", "x*y + z, clamped to the type's range.")
clc_fma: types.ClcFma = _clc(
    "fma",
    "a, b, c",
    "a*b + c with one rounding. With `flags`, also the IEEE exception flags of each case.",
    more=", rounding='rte', flags=False",
)
clc_convert_sat: types.ClcConvert = _clc(
    "convert_sat",
    "x, to, rounding='rtz'",
    "x rounded to an integer and clamped to the type `to`. `dtype` is the type of x.",
)
spirv_fmod: types.ClcBinary = define(
    "spirv_fmod", "spirv_fmod", f"x, y, {_CLC}", "OpFMod as SPIRV-LLVM-Translator lowers it."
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
    """libclc's `__clc_sw_fma`: `clc_fma` in binary32."""
    if dtype is not None and (fmt := format_of(dtype)) is not F32:
        raise OperandTypeError(f"clc_sw_fma is binary32 only, not {numpy_name(fmt)}")
    return clc_fma(a, b, c, profile, ftz, np.float32, out, where=where)
