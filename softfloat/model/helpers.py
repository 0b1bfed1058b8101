"""Holds the rows of the exact helpers, such as ldexp, frexp and floor."""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

from softfloat.kernels import helpers as kernels
from softfloat.model.rows import Function, Names, Output
from softfloat.reference import helpers as exact
from softfloat.reference.floats import exponent
from softfloat.spec.formats import FLOATS, I32
from softfloat.spec.profiles import ROUNDINGS


def _helper(
    name: str, arity: int, formula: Callable[..., Any], family: str = "helpers", **more: Any
) -> Function:
    """Returns the row of a function that OpenCL has under this name. C has all but fract."""
    definition = getattr(exact, name), getattr(kernels, name)
    names = Names(name, None if name == "fract" else name)
    return Function(name, arity, FLOATS, formula, *definition, family, names, **more)


def _to_integral(name: str, rounding: str) -> Function:
    definition = exact.to_integral(rounding), kernels.to_integral(rounding)
    names = Names(name, name, llvm=f"llvm.{name}")
    return Function(name, 1, FLOATS, lambda x: x, *definition, "rounding", names)


def _exponent(x: Fraction) -> int:
    if not x:
        raise ZeroDivisionError("zero has no exponent")
    return exponent(x)


def _positive_difference(x: Any, y: Any) -> Any:
    """Returns fdim's value, for two exact numbers or two arrays."""
    return np.where(x <= y, 0, x - y)[()]


def _no_value(*_: Fraction) -> Fraction:
    raise ZeroDivisionError("a neighbour depends on the format, so it has no exact formula")


_WHOLE = (Output("whole"),)
HELPER_ROWS = (
    _to_integral("floor", "rtn"),
    _to_integral("ceil", "rtp"),
    _to_integral("trunc", "rtz"),
    _to_integral("round", "rna"),
    _helper("fdim", 2, _positive_difference, "addition", roundings=ROUNDINGS),
    _helper("ldexp", 2, exact.scaled, roundings=ROUNDINGS, second_operand=I32),
    _helper("frexp", 1, exact.mantissa, more_outputs=(Output("exponent", I32),)),
    _helper("ilogb", 1, _exponent, result=I32),
    _helper("logb", 1, _exponent),
    _helper("modf", 1, lambda x: x - math.trunc(x), more_outputs=_WHOLE),
    _helper("fract", 1, lambda x: x - math.floor(x), roundings=ROUNDINGS, more_outputs=_WHOLE),
    _helper("nextafter", 2, _no_value),
)
