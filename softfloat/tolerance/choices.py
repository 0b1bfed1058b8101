"""The cases in which IEEE 754 lets an implementation choose among several answers."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, reduce

import numpy as np

from softfloat.model.models import Model
from softfloat.spec.formats import Array, Float
from softfloat.spec.fpus import FPUS
from softfloat.tolerance.numbers import flushed, model_of


def is_valid_choice(model: Model, operands: Sequence[Array], got: Array) -> Array | None:
    """Marks the cases that have several right results, of which `got` is one.

    Returns None if the operation never has more than one.
    """
    operation, fmt = model.operation, model.operation.result
    if operation.function.conversion:  # a plain cast may give anything if the number does not fit
        return model_of(operation, model.rules.rounding).undefined(*operands)
    if operation.function.family != "ordering" or not isinstance(fmt, Float):
        return None
    # minNum and maxNum may give either of two zeros, and a quiet NaN for a signalling one.
    x, y = (flushed(fmt, v) if model.rules.ftz else v for v in operands)
    signals = [fmt.is_nan(v) & (fmt.magnitude(v) < fmt.quiet_nan) for v in (x, y)]
    valid: Array = fmt.is_zero(x | y) & ((got == x) | (got == y))
    valid |= (signals[0] | signals[1]) & (fmt.magnitude(got) >= fmt.quiet_nan)
    return valid


def are_valid_flags(model: Model, operands: Sequence[Array], flags: Array) -> Array:
    """Marks the flags that some FPU raises. Between them, the FPUs make every valid choice."""
    valid: Array = np.any([fpu.flags(*operands) == flags for fpu in fpu_models(model).values()], 0)
    return valid


def is_up_to_fpu(model: Model, operands: Sequence[Array], expected: Array) -> Array:
    """Marks the cases whose result can differ in its bits from one FPU to another."""
    fmt = model.operation.result
    if model.operation.function.family == "ordering":
        return reduce(np.logical_or, map(model.rules.operand.is_nan, operands))
    if (invalid_casts := is_valid_choice(model, operands, expected)) is not None:
        return invalid_casts
    return fmt.is_nan(expected) if isinstance(fmt, Float) else np.zeros(len(expected), bool)


@cache
def fpu_models(model: Model) -> dict[str, Model]:
    """Returns the model with the choices of each FPU, by the FPU's name."""
    return {name: model.with_fpu(name) for name in FPUS}
