"""Sets this processor's rounding mode and decodes its exception flags, through C's fenv.h."""

from __future__ import annotations

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import NamedTuple

import numpy as np

from softfloat.errors import SoftfloatError
from softfloat.spec.formats import Array


class _Constants(NamedTuple):
    roundings: dict[str, int]
    flags: tuple[int, ...]  # inexact, underflow, overflow, divide by zero, invalid: our own order


_X86 = _Constants({"rte": 0, "rtn": 0x400, "rtp": 0x800, "rtz": 0xC00}, (32, 16, 8, 4, 1))
_ARM = _Constants({"rte": 0, "rtp": 1 << 22, "rtn": 2 << 22, "rtz": 3 << 22}, (16, 8, 4, 2, 1))
_RISCV = _Constants({"rte": 0, "rtz": 1, "rtn": 2, "rtp": 3}, (1, 2, 4, 8, 16))
_MACHINES = {"x86_64": _X86, "aarch64": _ARM, "arm64": _ARM, "riscv64": _RISCV}
ROUNDINGS = tuple(_X86.roundings)


def _constants() -> _Constants:
    if (machine := platform.machine()) not in _MACHINES:
        raise SoftfloatError(f"softfloat cannot set the rounding mode or read flags on {machine}")
    return _MACHINES[machine]


@cache
def _libm() -> ctypes.CDLL:
    return ctypes.CDLL(None)  # Python itself links it


def address_of(name: str) -> int:
    """Returns the address of a function of the C library."""
    return ctypes.cast(_libm()[name], ctypes.c_void_p).value or 0


def all_flags() -> int:
    """Returns this processor's FE_ALL_EXCEPT."""
    return sum(_constants().flags)


def as_flags(raised: Array) -> Array:
    """Returns softfloat's flags for the values that fetestexcept gave."""
    every = np.arange(256)
    table = sum(((every & mask) != 0) << bit for bit, mask in enumerate(_constants().flags))
    return np.asarray(table, np.uint8)[raised]


@contextmanager
def rounding(mode: str) -> Iterator[None]:
    """Sets the rounding mode for a block, and then puts all of the floating-point state back.

    For a mode that processors lack it sets rte, and the function must round by itself.
    """
    saved = ctypes.create_string_buffer(256)
    _libm().fegetenv(saved)
    try:
        if _libm().fesetround(_constants().roundings[mode] if mode in ROUNDINGS[1:] else 0):
            raise SoftfloatError(f"this processor refuses the rounding mode {mode}")
        yield
    finally:
        _libm().fesetenv(saved)
