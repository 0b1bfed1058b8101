"""Finds the cases that OpenCL leaves open at a site, and those whose results it prescribes."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

import numpy as np

from softfloat.spec.formats import Array, Float, Format
from softfloat.tolerance.bounds import LOG_GAMMAS, WITH_ABSOLUTE_ERROR, Limits, numbers
from softfloat.tolerance.choices import has_open_sign, is_valid_choice
from softfloat.tolerance.computations import GEOMETRIC, Computation, DeviceRules
from softfloat.tolerance.cts.others import QUOTIENT_MASK
from softfloat.tolerance.images import ImageAccess
from softfloat.tolerance.numbers import model_of

_SELECTING = ("fmin", "fmax", "minmag", "maxmag", "min", "max", "clamp")
# These are open at a zero or a NaN, at a negative whole number, and at a signalling NaN.
_WITH_CHOICES = ("ilogb", "fract", "pow", "pown", "hypot")
_HALF_ANGLE_LIMIT = 2**16
# These never underflow to zero or overflow, so a zero or an infinity is their real value.
_NEVER_OUT_OF_RANGE = "acos acosh acospi atanh cospi log log10 log1p log2 sinpi tanpi"


def can_be_open(operation: str) -> bool:
    """Tells whether `open_cases` can mark anything at a site with this operation."""
    undefined = ("convert", "mix", "smoothstep", "fast_normalize", "lgamma_r")
    return operation in (*_SELECTING, *_WITH_CHOICES, *undefined) or "read_image" in operation


def open_cases(
    computation: Computation,
    rules: DeviceRules,
    operands: Sequence[Array],
    expected: Sequence[Array] | Array,
) -> Array:
    """Marks the lanes that have several right results, apart from fusing and the bits of NaNs.

    `expected` is the model's first result, or the list of all its results.
    """
    first = expected if isinstance(expected, np.ndarray) else expected[0]
    found = undefined_cases(computation, operands, first) | _has_open_sign(computation, operands)
    for is_choice, _ in _choices(computation, operands, first, first):
        found = found | is_choice
    return found


def is_open_result(
    computation: Computation, operands: Sequence[Array], expected: Array, got: Array
) -> Array:
    """Marks the open cases for which `got` is one of the right results."""
    found = undefined_cases(computation, operands, expected)
    for is_choice, is_valid in _choices(computation, operands, expected, got):
        found = found | (is_choice & is_valid)
    return found


def open_bits(
    computation: Computation, operands: Sequence[Array], expected: Array, position: int
) -> Array:
    """Returns the bits that may be anything in each lane of the site's result at `position`."""
    fmt, nothing = computation.results[position], np.zeros_like(expected)
    if position == 0:
        return np.where(undefined_cases(computation, operands, expected), fmt.mask, nothing)
    if computation.function == "remquo":  # its quotient needs only its lowest bits and their sign
        upper = nothing | (fmt.mask ^ QUOTIENT_MASK)
        return np.where(expected & QUOTIENT_MASK, upper ^ fmt.sign_bit, upper)
    return np.where(_has_open_sign(computation, operands), fmt.mask, nothing)


def _has_open_sign(computation: Computation, operands: Sequence[Array]) -> Array | bool:
    is_open = has_open_sign(computation.model, operands) if computation.model else None
    return False if is_open is None else is_open


def undefined_cases(computation: Computation, operands: Sequence[Array], expected: Array) -> Array:
    """Marks the lanes for which any result will do."""
    if isinstance(computation, ImageAccess):
        return computation.each(operands, lambda accesses: accesses.undefined())
    fmt, model = computation.operands[0], computation.model
    found = np.zeros(expected.shape, bool)
    if model and (invalid_casts := model.undefined(*operands)) is not None:
        found |= invalid_casts
    elif isinstance(fmt, Float):
        with np.errstate(all="ignore"):
            found |= _is_undefined(computation, fmt, operands)
    return found


def _is_undefined(computation: Computation, fmt: Float, operands: Sequence[Array]) -> Array | bool:
    def value(position: int) -> Array:
        return numbers(fmt, operands[position])

    found: Array | bool = False
    match computation.function:
        case "min" | "max":
            found = ~(fmt.is_finite(operands[0]) & fmt.is_finite(operands[1]))
        case "clamp":
            found = value(1) > value(2)
        case "mix":
            found = ~((value(2) >= 0) & (value(2) <= 1))
        case "smoothstep":
            found = ~(value(0) < value(1)) | fmt.is_nan(operands[2])
        case "sin" | "cos" | "tan" if computation.variant == "half":
            found = fmt.is_finite(operands[0]) & (np.abs(value(0)) > _HALF_ANGLE_LIMIT)
        case "fast_normalize":
            found = (value(0) ** 2).sum(axis=1, keepdims=True) > Limits.of(fmt).greatest
    return found


def _choices(
    computation: Computation, operands: Sequence[Array], expected: Array, got: Array
) -> list[tuple[Array, Array]]:
    """Returns each kind of case that has a few right results, and where `got` is one of them."""
    fmt, name = computation.operands[0], computation.function
    if not isinstance(fmt, Float):
        return []
    if name in _WITH_CHOICES:
        model = model_of(f"{name}.{fmt}")

        def is_valid(result: Array) -> Array:
            return np.asarray(is_valid_choice(model, operands, result))

        if name == "ilogb":
            is_choice = is_valid(expected)
        elif name == "fract":
            is_choice = is_valid(expected) & (operands[0] >= fmt.sign_bit)
        else:
            is_choice = is_valid(np.full_like(expected, fmt.quiet_nan)) & ~fmt.is_nan(expected)
        return [(is_choice, is_valid(got))]
    if name not in _SELECTING:
        return []
    has_other_zero = _any([x == expected ^ fmt.sign_bit for x in operands])
    zeros = (fmt.is_zero(expected) & has_other_zero, fmt.is_zero(got))
    if name == "clamp":
        is_operand = _any([x == got for x in operands])
        return [zeros, (_any([fmt.is_nan(x) for x in operands]), is_operand | fmt.is_nan(got))]
    signals = _any([fmt.is_signalling(x) for x in operands])
    return [zeros, (signals, fmt.is_nan(got))]


def prescribed_cases(computation: Computation, operands: Sequence[Array], expected: Array) -> Array:
    """Marks the special values of an inexact function, to which no allowance applies."""
    name, fmt = computation.name, computation.results[0]
    assert isinstance(fmt, Float)
    kinds = [fmt.is_nan(expected)]
    if name in GEOMETRIC:
        has_infinity = _any([fmt.is_infinite(x).any(axis=1, keepdims=True) for x in operands])
        is_origin = fmt.is_zero(operands[0]).all(axis=1, keepdims=True)
        kinds.append(has_infinity & fmt.is_infinite(expected))
        kinds.append(is_origin & (name in ("length", "normalize")))
    elif name in WITH_ABSOLUTE_ERROR:
        kinds.append(fmt.is_infinite(expected))
    else:
        is_extreme = fmt.is_zero(expected) | fmt.is_infinite(expected)
        is_special = _any(list(map(_is_special, computation.operands, operands)))
        if name in ("acos", "atan", "atan2"):  # a multiple of pi must be rounded
            is_special = is_special & is_extreme
        elif name in ("acospi", "erfc"):  # nothing is prescribed at zero
            is_special = ~fmt.is_finite(operands[0])
        elif name in ("pow", "powr"):
            is_special = is_special | (operands[0] == fmt.one)
        elif name in LOG_GAMMAS:  # each integer up to 2 is a pole or a zero
            x = numbers(fmt, operands[0])
            is_special = is_special | ((x <= 2) & (x == np.rint(x)))
        kinds += [is_special, is_extreme & (name in _NEVER_OUT_OF_RANGE.split())]
    return _any(kinds)


def _is_special(fmt: Format, x: Array) -> Array:
    """Marks the zeros, the infinities and the NaNs."""
    special: Array = fmt.is_zero(x) | ~fmt.is_finite(x) if isinstance(fmt, Float) else x == 0
    return special


def _any(masks: Sequence[Array]) -> Array:
    return reduce(np.logical_or, masks)
