"""What OpenCL allows each function: its error in ULPs, and the test that the CTS gives it.

A new function with an allowance needs a row in `ULPS`. It needs a case in `_test_class` only if
the CTS does more than to measure its error from the same function in binary64.
"""

from __future__ import annotations

from softfloat.model.models import Model
from softfloat.model.operations import Operation
from softfloat.spec.formats import F16, F32, F64, Float, Format
from softfloat.tolerance.cts import arithmetic, conversions, fma, others
from softfloat.tolerance.cts.base import CtsTest, MathTest

# A function or a format that is not listed must be correctly rounded.
ULPS: dict[str, dict[Format, float]] = {
    "div": {F16: 1, F32: 2.5},
    "sqrt": {F16: 1.5, F32: 3},
}


def cts_test(exact: Model, may_flush: bool = False, is_finite_only: bool = False) -> CtsTest:
    """Returns the CTS's test of an exact model, for a device that may lack some numbers."""
    operation = exact.operation
    ulps = ULPS.get(operation.function.name, {}).get(operation.operand, 0)
    return _test_class(operation, ulps)(exact, ulps, may_flush, is_finite_only)


def _test_class(operation: Operation, ulps: float) -> type[CtsTest]:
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
