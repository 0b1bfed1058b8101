"""The cases in which IEEE 754 lets an implementation choose among several answers."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, reduce

import numpy as np

from softfloat.model.models import Model
from softfloat.spec.formats import I32, Array, Float
from softfloat.spec.fpus import FPUS
from softfloat.tolerance.numbers import flushed, model_of

_IGNORE_NANS = ("pow", "pown", "hypot")  # if the other operand settles the result


def is_valid_choice(model: Model, operands: Sequence[Array], got: Array) -> Array | None:
    """Marks the cases that have several right results, of which `got` is one.

    Returns None if the operation never has more than one.
    """
    operation, fmt = model.operation, model.operation.result
    if operation.function.conversion:  # a plain cast may give anything if the number does not fit
        return model_of(operation, model.rules.rounding).undefined(*operands)
    if operation.function.name == "ilogb":
        return _is_valid_ilogb(model, operands[0], got)
    if operation.function.name == "fract":
        return _is_valid_fract(model, operands[0], got)
    if operation.function.name == "nextafter" and model.rules.ftz:
        return _is_flushed_step(model, operands, got)
    if operation.function.name == "lgamma_r":  # its choices are in the sign alone
        return np.zeros(len(got), bool)
    is_selection = operation.function.family == "ordering"
    if not isinstance(fmt, Float) or not (is_selection or operation.function.name in _IGNORE_NANS):
        return None
    # A function that ignores a quiet NaN may give one for a signalling NaN.
    floats = operands[:1] if operation.function.second_operand else operands
    signals = [fmt.is_signalling(x) for x in floats]
    valid: Array = reduce(np.logical_or, signals) & (fmt.magnitude(got) >= fmt.quiet_nan)
    if is_selection:  # minNum and maxNum may give either of two zeros
        x, y = (flushed(fmt, v) if model.rules.ftz else v for v in operands)
        valid |= fmt.is_zero(x | y) & ((got == x) | (got == y))
    return valid


def _is_valid_ilogb(model: Model, x: Array, got: Array) -> Array:
    """Marks the values that FP_ILOGB0 may have for a zero, and FP_ILOGBNAN for a NaN."""
    fmt, least = model.rules.operand, I32.sign_bit
    is_zero = fmt.is_zero(flushed(fmt, x) if model.rules.ftz else x)
    for_zero = is_zero & ((got == least) | (got == least + 1))
    valid: Array = for_zero | (fmt.is_nan(x) & ((got == least) | (got == I32.max)))
    return valid


def _is_valid_fract(model: Model, x: Array, got: Array) -> Array:
    """Marks a zero for a whole number. OpenCL's formula and the CTS differ on its sign."""
    fmt = model.rules.operand
    is_normal = fmt.is_finite(x) & (fmt.magnitude(x) >= fmt.min_normal)
    valid: Array = is_normal & fmt.is_zero(got | model(x))
    return valid


def _is_flushed_step(model: Model, operands: Sequence[Array], got: Array) -> Array:
    """Marks a zero for nextafter's step from zero, which a flushing device need not lengthen."""
    fmt, (x, y) = model.rules.operand, operands
    leaves_zero = (fmt.magnitude(x) < fmt.min_normal) & (fmt.magnitude(y) >= fmt.min_normal)
    valid: Array = leaves_zero & ~fmt.is_nan(y) & fmt.is_zero(got)
    return valid


def has_open_sign(model: Model, operands: Sequence[Array]) -> Array | None:
    """Marks the cases of lgamma_r whose sign OpenCL does not give: a NaN, and minus infinity.

    Returns None for any other function.
    """
    if model.operation.function.name != "lgamma_r":
        return None
    fmt, x = model.rules.operand, operands[0]
    is_open: Array = fmt.is_nan(x) | (x == (fmt.sign_bit | fmt.infinity))
    return is_open


def are_valid_flags(model: Model, operands: Sequence[Array], flags: Array) -> Array:
    """Marks the flags that some FPU raises. Between them, the FPUs make every valid choice."""
    valid: Array = np.any([fpu.flags(*operands) == flags for fpu in fpu_models(model).values()], 0)
    return valid


def is_up_to_fpu(model: Model, operands: Sequence[Array], expected: Array) -> Array:
    """Marks the cases whose result can differ in its bits from one FPU to another."""
    fmt = model.operation.result
    if model.operation.function.family == "ordering":
        return reduce(np.logical_or, map(model.rules.operand.is_nan, operands))
    is_cast = model.operation.function.conversion
    if is_cast and (invalid_casts := is_valid_choice(model, operands, expected)) is not None:
        return invalid_casts
    return fmt.is_nan(expected) if isinstance(fmt, Float) else np.zeros(len(expected), bool)


@cache
def fpu_models(model: Model) -> dict[str, Model]:
    """Returns the model with the choices of each FPU, by the FPU's name."""
    return {name: model.with_fpu(name) for name in FPUS}
