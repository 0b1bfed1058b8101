"""What a user's type checker makes of the arithmetic functions."""

import subprocess
import sys

from oracles.tools import ROOT
from tests.support import require_modules

PROGRAM = """
from typing import assert_type
import numpy as np
from numpy.typing import ArrayLike, NDArray
import softfloat as sf

Floats = NDArray[np.float32]

def use(x: Floats, anything: ArrayLike) -> None:
    assert_type(sf.clc_fmod(x, x), Floats)
    assert_type(sf.clc_fmod(2.0, x, "exact", out=x, where=x > 0), Floats)
    assert_type(sf.clc_fmod(np.float32(1), 2), np.float32)
    assert_type(sf.clc_fmod(1.0, 2.0), np.float64)
    assert_type(sf.clc_add_sat(1, 2, dtype=np.int8), np.int8)
    assert_type(sf.clc_sw_fma(1.0, 1.0, [1.0]), Floats)
    assert_type(sf.clc_fma(x, x, 1.0, flags=True), tuple[Floats, NDArray[np.uint8]])
    assert_type(sf.clc_convert_sat(x, np.uint8), NDArray[np.uint8])
    assert_type(sf.clc_remquo(x, 2.0), tuple[Floats, NDArray[np.int32]])
    assert_type(sf.add(x, 1.0, "rtz", fpu="arm"), Floats)
    assert_type(sf.sqrt(np.float32(2), flags=True), tuple[np.float32, np.uint8])
    assert_type(sf.lt(x, x), NDArray[np.bool])
    assert_type(sf.convert(x, np.int8, saturate=True), NDArray[np.int8])
    assert_type(sf.ldexp(x, sf.ilogb(x)), Floats)
    assert_type(sf.ldexp(np.float32(1), 3), np.float32)
    assert_type(sf.frexp(x), tuple[Floats, NDArray[np.int32]])
    assert_type(sf.modf(x), tuple[Floats, Floats])
    sf.clc_fmod(anything, anything).reshape(-1)
    sf.clc_fmod(x, x, profil="exact")  # type: ignore[call-overload]
"""


def test_results_have_their_operands_types(tmp_path):
    """The project's own settings are strict, and let mypy reuse its cache."""
    require_modules("mypy")
    (tmp_path / "user.py").write_text(PROGRAM)
    command = [sys.executable, "-m", "mypy", tmp_path / "user.py"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
