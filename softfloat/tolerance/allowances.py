"""Lists what OpenCL allows each function: its error in ULPs, and the CTS's test of it.

A new function with an allowance needs a row in `ULPS`. It needs a case in `_test_class` only if
the CTS does more than to measure its error from the same function in binary64.
"""

from __future__ import annotations

from math import inf

from softfloat.errors import SoftfloatError
from softfloat.model.models import Model
from softfloat.model.operations import Operation
from softfloat.spec.formats import F16, F32, F64, Float, Format
from softfloat.tolerance.cts import arithmetic, conversions, fma, helpers, others, relaxed
from softfloat.tolerance.cts.base import CtsTest, MathTest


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


def cts_test(
    exact: Model, may_flush: bool = False, is_finite_only: bool = False, ulps: float | None = None
) -> CtsTest:
    """Returns the CTS's test of an exact model, for a device that may lack some numbers.

    It allows the error that the full profile does, unless `ulps` gives another.
    """
    operation = exact.operation
    if ulps is None:
        ulps = ULPS.get(operation.function.name, {}).get(operation.operand, 0)
    return _test_class(operation, ulps)(exact, ulps, may_flush, is_finite_only)


def relaxed_cts_test(exact: Model) -> CtsTest:
    """Returns the CTS's test of an exact model under relaxed maths, where any device may flush."""
    operation, name = exact.operation, exact.operation.function.name
    if operation.operand is not F32 or name not in relaxed.TESTS:
        tested = ", ".join(sorted(relaxed.TESTS))
        raise SoftfloatError(f"the CTS has no relaxed test of {operation}, only of {tested} in f32")
    return relaxed.TESTS[name](exact, ULPS[name][F32], may_flush=True, is_finite_only=False)


def _test_class(operation: Operation, ulps: float) -> type[CtsTest]:
    of_helpers = helpers.HALF_TESTS if operation.operand is F16 else helpers.TESTS
    if operation.function.name in of_helpers:
        return of_helpers[operation.function.name]
    match operation.function.family:
        case "addition" | "multiplication" | "quotient":
            return arithmetic.TESTS.get(operation.operand.opencl, MathTest)
        case "fma":
            return fma.TESTS.get(operation.operand.opencl, MathTest)
        case "conversions":
            is_to_double = operation.result is F64
            return conversions.ToDoubleTest if is_to_double else conversions.ConversionTest
        case "fmod" if len(operation.signature.outputs) > 1:
            return others.RemquoTest
        case "ordering" if not isinstance(operation.result, Float):
            return others.ComparisonTest
        case "rounding":
            return others.ToIntegralTest
    if ulps:
        return arithmetic.MeasuringTest
    return MathTest if isinstance(operation.operand, Float) else CtsTest
