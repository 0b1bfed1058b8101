"""One row of the table serves the rewriter and the devices that have no OpenCL library."""

import numpy as np
import pytest

from oracles.tools import require_tools
from softfloat import compare
from softfloat.codegen.builtins.table import BUILTINS, IN_SEVERAL_STEPS, OPENCL
from tests.support import require_device

RECIPES = [row for row in BUILTINS.values() if callable(row.meaning) and row.known & OPENCL]
RECIPES = [row for row in RECIPES if row.name not in IN_SEVERAL_STEPS]  # see test_composites.py
RECIPES += [BUILTINS["fmin"], BUILTINS["fmax"]]
SPECIALS = np.float32([0, -0.0, 1, -1, 2.5, 1e-40, -1e-40, np.inf, -np.inf, np.nan, 3e38, -2.5])
ARGUMENTS = dict.fromkeys(
    ["fabs", "sign", "signbit", "isnan", "isinf", "isfinite", "isnormal", "recip"], "x"
)
ARGUMENTS["clamp"] = "x, y, y + 1"
ARGUMENTS["nan"] = "abs(signbit(x))"


@pytest.mark.parametrize("device", ["host", "cuda"])
@pytest.mark.parametrize("lanes", ["", "4"])
def test_each_native_form_has_the_bits_of_its_meaning(device, lanes, tmp_path):
    require_device(device)
    require_tools("clang-15")
    calls = (
        f"{'native_recip' if row.name == 'recip' else row.name}({ARGUMENTS.get(row.name, 'x, y')})"
        for row in RECIPES
    )
    stores = (f"out[{len(RECIPES)} * i + {n}] = as_float{lanes}({c});" for n, c in enumerate(calls))
    (tmp_path / "k.cl").write_text(
        f"kernel void k(global float{lanes} *out, global float{lanes} *xs, global float{lanes} *ys) {{"
        f"size_t i = get_global_id(0); float{lanes} x = xs[i], y = ys[i]; {' '.join(stores)} }}"
    )
    x, y = (grid.ravel() for grid in np.meshgrid(SPECIALS, SPECIALS))
    out = np.zeros(len(x) * len(RECIPES), np.float32)
    report = compare(tmp_path / "k.cl", [out, x, y], len(x) // int(lanes or 1), device=device)
    assert report.ok, report
    assert report.device.startswith(device) and not report.unmodelled
