"""Lists the error in ULPs that OpenCL allows each function."""

from __future__ import annotations

from math import inf

from softfloat.spec.formats import F16, F32, F64, Format

HALF_ULPS = 8192  # of half_exp and its kin


def _table(*rows: tuple[str, float, float, float]) -> dict[str, dict[Format, float]]:
    """Returns the allowances by name. A row has some names, then half's, float's and double's."""
    return {
        name: {F16: half, F32: single, F64: double}
        for names, half, single, double in rows
        for name in names.split()
    }


# A function or a format that is not listed must be correctly rounded. Infinity stands for
# "implementation-defined". The geometric functions, mix and smoothstep are in `bounds.py`.
ULPS = _table(
    ("div recip", 1, 2.5, 0),
    ("sqrt", 1.5, 3, 0),
    ("rsqrt", 1, 2, 2),
    ("cbrt degrees radians log1p", 2, 2, 2),
    ("exp exp2 exp10 expm1 log log2 log10", 2, 3, 3),
    ("acos acosh asin asinh cos cosh cospi hypot sin sincos sinh sinpi", 2, 4, 4),
    ("acospi asinpi atan atanh atanpi tanh", 2, 5, 5),
    ("tan", 2.5, 5, 5),
    ("atan2 atan2pi tanpi", 2, 6, 6),
    ("erf erfc pow pown powr rootn tgamma", 4, 16, 16),
    ("lgamma lgamma_r", inf, inf, inf),
    ("mad", inf, 0, inf),
)
EMBEDDED_ULPS = ULPS | _table(
    ("div recip", 1, 3, 0),
    ("sqrt", 1.5, 4, 0),
    ("rsqrt", 1, 4, 2),
    ("cbrt", 2, 4, 2),
    ("log1p", 3, 4, 2),
    ("exp exp2 exp10 expm1 log log2 log10", 3, 4, 3),
    ("acos acosh asin asinh cosh hypot sinh", 3, 4, 4),
    ("acospi asinpi atan atanh atanpi tan tanh", 3, 5, 5),
    ("atan2 atan2pi tanpi", 3, 6, 6),
    ("pow pown powr rootn", 5, 16, 16),
    ("mad", inf, inf, inf),
)
