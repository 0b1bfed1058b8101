"""Works out how far a site's result may be from the real value, for each set of operands."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from math import inf
from typing import NamedTuple

import numpy as np

from softfloat.spec.formats import F16, F32, F64, Array, Float, Format
from softfloat.tolerance.allowances import EMBEDDED_ULPS, HALF_ULPS, ULPS
from softfloat.tolerance.computations import (
    GEOMETRIC,
    NATIVE_MATH,
    REARRANGING,
    ROUNDED_DIVIDE_SQRT,
    Computation,
    DeviceRules,
)
from softfloat.tolerance.numbers import values
from softfloat.tolerance.relaxed import RELAXED_ULPS, relaxed_bound

_REARRANGED_ULPS = 4  # of a product or a quotient whose factors a compiler may regroup
# The flags that let a compiler rearrange each function.
_REARRANGED_BY = {
    **dict.fromkeys(("add", "sub", "mul", "fmuladd"), REARRANGING),
    **dict.fromkeys(("div", "recip"), REARRANGING | {"arcp"}),
    "fma": frozenset({"reassoc"}),
}
# The ULPs that a geometric function has: some to begin with, and some more for each lane.
_GEOMETRIC_ULPS: dict[str, dict[Format, tuple[float, float]]] = {
    "length": {F16: (0.25, 0.5), F32: (2.75, 0.5), F64: (5.5, 1)},
    "distance": {F16: (0, 2), F32: (2.5, 2), F64: (5.5, 2)},
    "normalize": {F16: (1, 1), F32: (2, 1), F64: (4.5, 1)},
    "fast_length": {F32: (8191.5, 1)},
    "fast_distance": {F32: (8191.5, 2)},
    "fast_normalize": {F32: (8192, 1)},
}
_BLENDS = ("mix", "smoothstep")
LOG_GAMMAS = ("lgamma", "lgamma_r")
WITH_ABSOLUTE_ERROR = ("dot", "cross", *_BLENDS)


class Bound(NamedTuple):
    """A result may be off by some ULPs plus an absolute error. `Leeway` says what that permits.

    Infinite ULPs pass any number, except for a special value. An infinite absolute error passes
    anything at all.
    """

    ulps: Array | float
    absolute: Array | float = 0
    may_overflow: Array | bool = False  # whether a step may overflow, and give an infinity or a NaN


def numbers(fmt: Format, x: Array) -> Array:
    """Returns the values of bit patterns, in a type whose range holds the product of any two."""
    if not isinstance(fmt, Float):
        return x.view(fmt.storage).astype(np.float64)
    doubles = values(fmt, x.ravel()).reshape(x.shape)
    return doubles.astype(np.longdouble) if fmt is F64 else doubles


class Limits(NamedTuple):
    """These are the constants of a format as values, in the type that `numbers` gives."""

    epsilon: float
    least: float
    least_normal: float
    greatest: float

    @classmethod
    def of(cls, fmt: Float) -> Limits:
        patterns = [fmt.power_of_two(-fmt.fraction_bits), 1, fmt.min_normal, fmt.max_finite]
        return cls(*numbers(fmt, np.array(patterns, fmt.bits_dtype)))


def is_approximated(computation: Computation, rules: DeviceRules) -> bool:
    """Tells whether the table of relaxed accuracy applies to the site."""
    return computation.results[0] is F32 and "afn" in computation.permissions(rules)


def allowance(computation: Computation, rules: DeviceRules, lanes: int = 4) -> float:
    """Returns the ULPs allowed: 0 if correctly rounded, and infinity if there is no such limit.

    There is none where the accuracy is implementation-defined, and where only the absolute error is
    bounded, as for dot. `lanes` is the width of a geometric function's operands.
    """
    is_absolute = computation.name in WITH_ABSOLUTE_ERROR
    return inf if is_absolute else listed_ulps(computation, rules, lanes)


def listed_ulps(computation: Computation, rules: DeviceRules, lanes: int = 4) -> float:
    """Returns the ULPs in OpenCL's tables, to which `error_bound` may add an absolute error."""
    name, fmt = computation.name, computation.results[0]
    if computation.variant == "native" or computation.builtin == "powi":  # LLVM sets that no limit
        return inf
    if computation.variant == "half":
        return inf if NATIVE_MATH in rules.options else HALF_ULPS
    if name in GEOMETRIC or name in _BLENDS:
        is_unspecified = rules.is_embedded and fmt is not F64
        is_unspecified |= name in _BLENDS and fmt is not F32
        is_unspecified |= name in _GEOMETRIC_ULPS and NATIVE_MATH in rules.options
        if is_unspecified:
            return inf
        first, for_each_lane = _GEOMETRIC_ULPS.get(computation.function, {}).get(fmt, (0, 0))
        return first + for_each_lane * lanes

    table = EMBEDDED_ULPS if rules.is_embedded else ULPS
    ulps = table.get("mad" if computation.builtin == "mad" else name, {}).get(fmt, 0)
    is_library = name in ("fmod", "remainder", "remquo", "ldexp") or (ulps and name != "div")
    if NATIVE_MATH in rules.options and is_library:
        return inf
    if is_approximated(computation, rules):
        return RELAXED_ULPS.get(name, ulps)
    if ROUNDED_DIVIDE_SQRT in rules.options and fmt is F32 and name in ("div", "sqrt"):
        return 0
    return ulps


def is_unspecified(computation: Computation, rules: DeviceRules) -> bool:
    """Tells whether OpenCL asks nothing of a site's floats, not even their special values."""
    has_special_values = computation.name in LOG_GAMMAS and NATIVE_MATH not in rules.options
    return listed_ulps(computation, rules) == inf and not has_special_values


def error_bound(
    computation: Computation, rules: DeviceRules, operands: Sequence[Array], result: Array
) -> Bound:
    """Returns OpenCL's bound on each error. The operands and the expected result are values."""
    name, fmt = computation.name, computation.results[0]
    ulps = listed_ulps(computation, rules, operands[0].shape[1])
    if is_unspecified(computation, rules):
        return Bound(0, inf)
    if isinstance(fmt, Float) and (name in GEOMETRIC or name in _BLENDS):
        underflow = _underflow_error(computation, rules, fmt)
        return _composite_bound(computation, ulps, operands, Limits.of(fmt), underflow)
    if is_approximated(computation, rules):
        relaxed_ulps, absolute = relaxed_bound(name, ulps, operands, result)
        return Bound(np.maximum(relaxed_ulps, ulps if computation.variant else 0), absolute)
    return Bound(ulps)


def _underflow_error(computation: Computation, rules: DeviceRules, fmt: Float) -> float:
    """Returns the most that one step can lose by underflow."""
    limits = Limits.of(fmt)
    return limits.least_normal if fmt in computation.flushable(rules) else limits.least


def _composite_bound(
    computation: Computation,
    ulps: float,
    operands: Sequence[Array],
    limits: Limits,
    underflow: float,
) -> Bound:
    """Returns the bound of a function of several steps, each of which may lose `underflow`."""
    name, lanes = computation.name, operands[0].shape[1]
    sizes = [np.where(np.isfinite(x), np.abs(x), 0) for x in operands]
    if name in _BLENDS:
        may_overflow = reduce(np.add, sizes) >= limits.greatest
        if name == "mix":  # the formula that defines it is off by more than 1e-3 for large numbers
            rounding = 3 * limits.epsilon * np.maximum(sizes[0], sizes[1])
            is_infinite = np.isinf(operands[0]) | np.isinf(operands[1])
            return Bound(0, np.maximum(1e-3, rounding), may_overflow | is_infinite)
        # The formula divides by the distance between the edges, which may be lost or infinite.
        width = operands[1] - operands[0]
        is_lost = may_overflow | np.isinf(width) | (width < underflow * 2.0**20)
        return Bound(0, np.where(is_lost, inf, 1e-5))
    if name in ("dot", "cross"):
        steps = 2 * lanes - 1 if name == "dot" else 3
        first, second = (x.max(axis=1, keepdims=True) for x in sizes)
        absolute = steps * (np.maximum(first, second) ** 2 * limits.epsilon + underflow)
        return Bound(0, absolute, lanes * first * second >= limits.greatest)
    vector = operands[0] - operands[1] if name == "distance" else operands[0]
    if computation.variant == "fast":  # its sum of squares is not scaled
        squares = (vector**2).sum(axis=1, keepdims=True)
        is_lost = (squares >= limits.greatest) | ((squares > 0) & (squares < underflow * 2.0**13))
        # A device that flushes may drop a lane whose square is subnormal, before it normalizes.
        is_dropped = (vector != 0) & (vector**2 < limits.least_normal)
        dropped = np.where(is_dropped, np.abs(vector) / np.sqrt(squares), 0)
        return Bound(ulps, np.where(is_lost, inf, dropped if name == "normalize" else 0))
    is_flushed = (name == "distance") & (vector != 0) & (np.abs(vector) < underflow)
    return Bound(ulps, underflow * is_flushed.sum(axis=1, keepdims=True))


def rearranging_error(
    computation: Computation, rules: DeviceRules, operands: Sequence[Array], result: Array
) -> Array | None:
    """Returns how far from the expected value a compiler that rearranges may take each result.

    Such a compiler may look through an operand to the unrounded value that it came from. Returns
    None if the site's flags permit nothing of the kind.
    """
    name, fmt, flags = computation.name, computation.results[0], computation.permissions(rules)
    if not isinstance(fmt, Float) or not flags & _REARRANGED_BY.get(name, set()):
        return None
    limits = Limits.of(fmt)
    ulp = np.clip(np.abs(result), limits.least_normal, limits.greatest) * limits.epsilon
    if name in ("div", "recip"):
        # x * (1 / y) has the reciprocal's error, and the reciprocal may leave the normal range.
        size = np.abs(operands[-1])
        is_extreme = (size < limits.least_normal) | (size > 1 / limits.least_normal)
        is_lost = ("arcp" in flags) & is_extreme & (size > 0) & np.isfinite(size)
        return np.where(is_lost, inf, _REARRANGED_ULPS * ulp)
    if name == "mul":
        return np.asarray(_REARRANGED_ULPS * ulp)
    terms = np.abs(reduce(np.multiply, operands[:-1])), np.abs(operands[-1])
    larger, smaller = np.maximum(*terms), np.minimum(*terms)
    # An infinite term may be a product that overflowed, which a large term can cancel.
    is_lost = (larger > limits.greatest) & (smaller >= limits.greatest * limits.epsilon)
    rounding = np.minimum(larger, limits.greatest) * limits.epsilon
    return np.where(is_lost, inf, rounding + _underflow_error(computation, rules, fmt) + ulp)
