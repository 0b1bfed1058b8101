"""Picks the CTS's test of an operation.

A function needs a case in `_test_class` only if the CTS does more than to measure its error.
"""

from __future__ import annotations

from softfloat.errors import SoftfloatError
from softfloat.model.models import Model
from softfloat.model.operations import Operation
from softfloat.spec.formats import F16, F32, F64, Float
from softfloat.tolerance.allowances import ULPS
from softfloat.tolerance.cts import arithmetic, conversions, fma, helpers, library, others, relaxed
from softfloat.tolerance.cts.base import CtsTest, MathTest


def cts_test(
    exact: Model, may_flush: bool = False, is_finite_only: bool = False, ulps: float | None = None
) -> CtsTest:
    """Returns the CTS's test of an exact model, for a device that may lack some numbers.

    It allows the error that the full profile does, unless `ulps` gives another. That then holds
    for edge cases too.
    """
    operation, has_edge_cases = exact.operation, ulps is None and exact.rules.rounding == "rte"
    if ulps is None:
        ulps = ULPS.get(operation.function.name, {}).get(operation.operand, 0)
    return _test_class(operation, ulps)(exact, ulps, may_flush, is_finite_only, has_edge_cases)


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
        case "library" if isinstance(operation.operand, Float):
            return library.class_for(operation.function.name, operation.operand, ulps)
        case "rounding":
            return others.ToIntegralTest
    if ulps:
        return arithmetic.MeasuringTest
    return MathTest if isinstance(operation.operand, Float) else CtsTest
