"""Gives the inexact functions' results and flags by MPFR, which rounds them correctly."""

import math

import gmpy2
import numpy as np

from softfloat.spec.formats import BF16, I32
from softfloat.spec.profiles import Flag

MODES = {
    "rte": gmpy2.RoundToNearest,
    "rtz": gmpy2.RoundToZero,
    "rtp": gmpy2.RoundUp,
    "rtn": gmpy2.RoundDown,
}
_WIDE = 2400  # bits, which hold a half turn less the smallest angle of two doubles


def _from_wide(function):
    """Returns a function that gmpy2 lacks, rounded from a far wider value of a formula for it.

    The wide value loses its last bits first, so that an exact result comes out as exact.
    """

    def rounded(*operands):
        with gmpy2.context(precision=_WIDE + 100):
            wide = gmpy2.mpfr(function(*operands), _WIDE)
        return wide * 1

    return rounded


def _in_half_turns(function):
    return _from_wide(lambda *operands: function(*operands) / gmpy2.const_pi())


def _of_half_turns(function):
    return _from_wide(lambda x: function(gmpy2.fmod(x, 2) * gmpy2.const_pi()))


def _rootn(x, n):
    if n < 0:
        return _from_wide(lambda: 1 / gmpy2.rootn(x, int(-n)))()
    return gmpy2.rootn(x, int(n))


_FUNCTIONS = {
    **dict.fromkeys(("pow", "pown", "powr"), pow),
    **{f"{name}pi": _of_half_turns(getattr(gmpy2, name)) for name in ("sin", "cos", "tan")},
    **{
        f"{name}pi": _in_half_turns(getattr(gmpy2, name))
        for name in ("asin", "acos", "atan", "atan2")
    },
    "rootn": _rootn,
    "rsqrt": gmpy2.rec_sqrt,
    "tgamma": gmpy2.gamma,
    **dict.fromkeys(("lgamma", "lgamma_r"), lambda x: gmpy2.lgamma(x)[0]),
    "sincos": gmpy2.sin,
}


def function(name):
    """Returns the function that gives the first output, in the precision of the context."""
    return _FUNCTIONS.get(name) or getattr(gmpy2, name)


def as_float(fmt, pattern):
    """Returns the value of a float's bit pattern."""
    if fmt is BF16:
        return float(np.uint32(pattern << 16).view("f4"))
    return float(fmt.bits_dtype.type(pattern).view(fmt.storage))


def knows(name, operands):
    """Tells whether MPFR, as it is called here, has OpenCL's result for these operands."""
    x = operands[0]
    if name in ("sinpi", "cospi", "tanpi"):
        return math.isfinite(x) and x % 0.5 != 0
    if name == "powr":
        return 0 < x < math.inf and math.isfinite(operands[1])
    return not (name == "rsqrt" and x == 0)


def operands_of(name, fmt, patterns):
    """Returns the values of a case's operands."""
    if name in ("pown", "rootn"):
        return [as_float(fmt, patterns[0]), I32.value(patterns[1])]
    return [as_float(fmt, x) for x in patterns]


def result(name, fmt, rounding, operands):
    """Returns the rounded result as a Python float, and whether it is inexact or overflows."""
    numbers = [gmpy2.mpfr(x, 53) for x in operands]
    limits = {"emax": fmt.bias + 1, "emin": 3 - fmt.bias - fmt.precision, "subnormalize": True}
    with gmpy2.context(precision=fmt.precision, round=MODES[rounding], **limits) as context:
        value = function(name)(*numbers)
        return float(value), (Flag.INEXACT * context.inexact) | (Flag.OVERFLOW * context.overflow)
