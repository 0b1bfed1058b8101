"""Berkeley SoftFloat's C functions, as the softfloatpy wheel exports them."""

import ctypes
from dataclasses import replace

import numpy as np
from softfloatpy import _core

from softfloat.spec.formats import BF16, Integer
from softfloat.spec.profiles import Flag

LIBRARY = ctypes.CDLL(_core.__file__)
MODES = {"rte": 0, "rtz": 1, "rtn": 2, "rtp": 3, "rna": 4}
RENAMED = {"fma": "mulAdd", "remainder": "rem", "rint": "roundToInt"}


def _variable(name):
    return ctypes.c_uint8.in_dll(LIBRARY, f"softfloat_{name}")


def _name(fmt):
    return "bf16" if fmt is BF16 else fmt.spelling.testfloat


def symbol(name, result, operand):
    """None if SoftFloat lacks the operation."""
    action = f"to_{_name(result)}" if name == "convert" else RENAMED.get(name, name)
    found = f"{_name(operand)}_{action}"
    return found if hasattr(LIBRARY, found) else None


def _gives_integers(name, rules):
    return name == "rint" or (name == "convert" and isinstance(rules.result, Integer))


def _to_odd(name, rules, operands):
    """The wheel lacks this mode. Its result is the odd one of the two neighbours."""
    (low, low_flags), (high, high_flags), (_, inward_flags) = (
        berkeley(name, replace(rules, rounding=mode), operands) for mode in ("rtn", "rtp", "rtz")
    )
    parity = low.view(rules.result.storage) if name == "rint" else low
    with np.errstate(invalid="ignore"):
        goes_low = parity % 2 == 1
    if not _gives_integers(name, rules):
        return np.where(goes_low, low, high), inward_flags
    # Just below the least integer, which is even, the odd neighbour is out of range.
    goes_low |= (low_flags & Flag.INVALID.value) != 0
    return np.where(goes_low, low, high), np.where(goes_low, low_flags, high_flags)


def berkeley(name, rules, operands):
    """The results and the flags. The wheel is built with the NaNs and invalid integers of RISC-V."""
    if rules.rounding == "rto":
        return _to_odd(name, rules, operands)
    function = LIBRARY[symbol(name, rules.result, rules.operand)]
    function.restype = ctypes.c_uint64
    mode, more = MODES[rules.rounding], []
    if _gives_integers(name, rules):
        more = [mode, rules.fpu.inexact_integers]
    function.argtypes = [ctypes.c_uint64] * (len(operands) + len(more))
    _variable("roundingMode").value = mode
    _variable("detectTininess").value = not rules.fpu.tiny_before_rounding
    flags, rows = _variable("exceptionFlags"), []
    for row in zip(*(column.tolist() for column in operands), strict=True):
        flags.value = 0
        rows.append((function(*row, *more) & rules.result.mask, flags.value))
    return tuple(np.array(rows, rules.result.bits_dtype).T)
