"""Makes this processor round or flush as another device does."""

import ctypes
import platform
from contextlib import contextmanager

import pytest


@contextmanager
def processor_state(rounding="rte", ftz=False):
    """Sets this thread's MXCSR, which sits at the end of glibc's fenv_t."""
    if (platform.machine(), platform.libc_ver()[0]) != ("x86_64", "glibc"):
        pytest.skip("needs x86-64 and glibc")
    libm = ctypes.CDLL("libm.so.6")
    saved, changed = (ctypes.c_uint32 * 8)(), (ctypes.c_uint32 * 8)()
    libm.fegetenv(saved)
    changed[:] = saved
    changed[7] = (
        0x1F80 | ["rte", "rtn", "rtp", "rtz"].index(rounding) << 13 | (0x8040 if ftz else 0)
    )
    libm.fesetenv(changed)
    try:
        yield
    finally:
        libm.fesetenv(saved)
