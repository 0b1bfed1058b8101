"""What several test files share."""

import ctypes.util
import importlib.util
import os
import platform
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

from softfloat.checker.cts import same
from softfloat.model import all_models
from softfloat.operations import all_operations
from softfloat.vectors.stream import Stream, families

ROOT = Path(__file__).parents[1]
DATA = ROOT / "tests/data"
EXAMPLES = ROOT / "examples"
COMMAND = [sys.executable, "-m", "softfloat"]


def require(present, what):
    """Skips without it, except where everything is meant to be installed."""
    if not present:
        (pytest.fail if os.environ.get("SOFTFLOAT_REQUIRE_TOOLS") else pytest.skip)(f"needs {what}")


def require_tools(*names):
    for name in names:
        require(shutil.which(name), name)


def require_modules(*names):
    for name in names:
        require(importlib.util.find_spec(name), name)


def tool(*command, **options):
    done = subprocess.run([*map(str, command)], capture_output=True, **options)
    assert done.returncode == 0, done.stderr.decode(errors="replace")[-3000:]
    return done.stdout


def models_of(function):
    operations = [o for o in all_operations() if o.function.name == function]
    return [model for operation in operations for model in all_models(operation)]


def hard_cases(operation, count, seed=1):
    """At least that many, and no random fill."""
    quotas, stream = families(operation), Stream(operation, seed)
    scale = count / sum(quotas.values())
    parts = [stream.family(f, np.arange(int(quota * scale) + 1)) for f, quota in quotas.items()]
    return [np.concatenate(column) for column in zip(*parts, strict=True)]


def assert_same_bits(model, operands, got, expected, any_nan=False):
    agree = same(model.operation.result, got, expected) if any_nan else got == expected
    wrong = np.flatnonzero(~agree)
    rows = [" ".join(f"{column[i]:x}" for column in (*operands, got, expected)) for i in wrong[:5]]
    assert not len(wrong), f"{model}: {len(wrong)} differ (operands, got, expected): {rows}"


@contextmanager
def processor_state(rounding="rte", ftz=False):
    """Sets this thread's MXCSR, which sits at the end of glibc's fenv_t."""
    if (platform.machine(), platform.libc_ver()[0]) != ("x86_64", "glibc"):
        pytest.skip("needs x86-64 and glibc")
    libm = ctypes.CDLL(ctypes.util.find_library("m"))
    saved, changed = (ctypes.c_uint32 * 8)(), (ctypes.c_uint32 * 8)()
    libm.fegetenv(saved)
    changed[:] = saved
    changed[7] = 0x1F80 | ["rte", "rtn", "rtp", "rtz"].index(rounding) << 13 | 0x8040 * ftz
    libm.fesetenv(changed)
    try:
        yield
    finally:
        libm.fesetenv(saved)
