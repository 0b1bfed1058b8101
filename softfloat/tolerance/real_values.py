"""Computes the real values of OpenCL's inexact functions closely, to settle cases near a limit.

NumPy's long double is quick and settles most of them. mpmath settles the rest.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from softfloat.reference import library
from softfloat.reference.library_values import context
from softfloat.spec.formats import Array, Float

_PRECISION = 192  # in bits, which is far more than any allowance needs
Formula = Callable[..., Any]  # takes mpmath's context, and then the operands

_PI = 4 * np.arctan(np.longdouble(1))
ESTIMATE_ERROR = 8 * np.finfo(np.longdouble).eps  # relative, for each of the `ESTIMATES`
_IN_NUMPY = """acos acosh asin asinh atan atan2 atanh cbrt cos cosh exp exp2 expm1 hypot log log10
log1p log2 pow sin sinh tan tanh"""
ESTIMATES: dict[str, Callable[..., Array]] = {
    **{name: getattr(np, name) for name in _IN_NUMPY.split()},
    "acospi": lambda x: np.acos(x) / _PI,
    "asinpi": lambda x: np.asin(x) / _PI,
    "atanpi": lambda x: np.atan(x) / _PI,
    "atan2pi": lambda y, x: np.atan2(y, x) / _PI,
    "degrees": lambda x: x * 180 / _PI,
    "div": np.divide,
    "exp10": lambda x: np.pow(10, x),
    "pown": np.pow,
    "powr": np.pow,
    "radians": lambda x: x * _PI / 180,
    "recip": np.reciprocal,
    "rsqrt": lambda x: 1 / np.sqrt(x),
}


def _smoothstep(mp: Any, low: float, high: float, x: float) -> Any:
    t = min(max(mp.fsub(x, low) / mp.fsub(high, low), 0), 1)
    return t * t * (3 - 2 * t)


def _cross(mp: Any, p: Sequence[float], q: Sequence[float]) -> list[Any]:
    pairs = ((1, 2), (2, 0), (0, 1))
    return [*(mp.fmul(p[i], q[j]) - mp.fmul(p[j], q[i]) for i, j in pairs), mp.zero]


def _normalize(mp: Any, p: Sequence[float]) -> list[Any]:
    if any(map(math.isinf, p)):
        p = [math.copysign(math.isinf(x), x) for x in p]
    return [x / (mp.norm(p) or 1) for x in p]


# The reference has the maths library, and mpmath has the other functions under OpenCL's names.
_FORMULAS: dict[str, Formula] = {
    "div": lambda mp, x, y: mp.fdiv(x, y),
    "ldexp": lambda mp, x, n: mp.ldexp(x, int(n)),
    "mix": lambda mp, x, y, a: x + mp.fsub(y, x) * a,
    "recip": lambda mp, x: mp.fdiv(1, x),
    "smoothstep": _smoothstep,
}
# These take whole vectors, and give every lane of the result.
_VECTOR_FORMULAS: dict[str, Formula] = {
    "cross": _cross,
    "distance": lambda mp, p, q: [mp.norm(list(map(mp.fsub, p, q)))],
    "dot": lambda mp, p, q: [mp.fdot(p, q)],
    "length": lambda mp, p: [mp.norm(p)],
    "normalize": _normalize,
}


def real_value(name: str, operands: Sequence[Sequence[float]], lane: int) -> Any:
    """Returns one lane of a function's real value. Each operand has its lanes, or only one."""
    mp = context(_PRECISION)
    if name in _VECTOR_FORMULAS:
        return _VECTOR_FORMULAS[name](mp, *operands)[lane]
    scalars = [x[lane % len(x)] for x in operands]
    if name in library.NAMES:
        return mp.convert(library.real(name, *scalars))
    return _FORMULAS[name](mp, *scalars) if name in _FORMULAS else getattr(mp, name)(*scalars)


def ulp_of(fmt: Float, real: Any) -> Any:
    """Returns the ULP of a real value as the CTS counts it: a power of two has the ULP below."""
    mp = context(_PRECISION)
    fraction, exponent = mp.frexp(real)
    binade = exponent - 1 - (abs(fraction) == 0.5) if real else -fmt.bias
    return mp.ldexp(1, max(binade, 1 - fmt.bias) - fmt.fraction_bits)


def distance(fmt: Float, real: Any, got: float) -> Any:
    """Returns how far a result is from a real value. An infinity is the next power of two."""
    mp = context(_PRECISION)
    return abs((mp.ldexp(mp.sign(got), fmt.bias + 1) if math.isinf(got) else got) - real)
