"""Kernels that `compare` must be able to trace, and on which it must not blame a sound device."""

import platform
import subprocess

import numpy as np
import pytest

from oracles.tools import require_tools
from softfloat import compare
from tests.support import require_device

F = np.float32
HEAD = """kernel void k(global float *o, global float *a, global float *b) {
size_t i = get_global_id(0); float x = a[i], y = b[i];"""
X, Y = np.random.default_rng(1).uniform(1, 9, (2, 64)).astype(F)


@pytest.fixture
def compared(tmp_path):
    """Compares a kernel whose statements make o[i] of x and y."""

    def run(statements, x=X, y=Y, device="host", **options):
        require_tools("clang-15")
        require_device(device)
        (tmp_path / "k.cl").write_text(f"{HEAD}\n{statements}\n}}")
        return compare(tmp_path / "k.cl", [0 * x, x, y], len(x), device=device, **options)

    return run


def test_a_device_may_keep_the_subnormals_that_the_model_flushes(compared):
    report = compared("o[i] = min(x, y);", X * F(1e-40), Y * F(1e-40), ftz=True)
    assert report.verdict == "allowed"
    assert [(site.operation, site.status) for site in report.sites] == [("min", "allowed")]


def test_builtins_that_store_through_generic_pointers_are_traced(compared):
    statements = """float c; int2 e; float2 whole;
        o[i] = sincos(x, &c) + frexp((float2)(x, y), &e).y + modf((float2)(x, y), &whole).x;
        o[i] += c + e.y + whole.y + tan(x);"""
    report = compared(statements, device="opencl", options="-cl-std=CL2.0")
    assert report.verdict == "allowed" and report.operations


def test_each_workgroup_of_a_traced_kernel_has_its_own_local_array(tmp_path, monkeypatch):
    """PoCL makes one global variable of a local array that only another function names."""
    require_tools("clang-15", "nm")
    require_device("opencl")
    monkeypatch.setenv("POCL_CACHE_DIR", str(tmp_path))
    statements = "local float t[2]; t[i & 1] = y; t[~i & 1] = x; o[i] = native_exp(t[0]) + t[1];"
    (tmp_path / "k.cl").write_text(f"{HEAD}\n{statements}\n}}")
    report = compare(tmp_path / "k.cl", [0 * X, X, Y], len(X), 1, device="opencl")
    assert report.verdict == "allowed" and report.operations
    symbols = subprocess.check_output(["nm", *tmp_path.rglob("k.so")], text=True)
    assert "_pocl_kernel_k" in symbols and " k.t\n" not in symbols


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the conditions ask about x86")
@pytest.mark.parametrize("condition", ["__has_builtin(__builtin_ia32_rcpps)", "JOIN(__x86, _64__)"])
def test_a_source_that_the_driver_may_read_otherwise_is_not_blamed(compared, condition):
    statements = f"#define JOIN(a, b) a##b\n#if {condition}\no[i] = x;\n#else\no[i] = -y;\n#endif"
    report = compared(statements, device="opencl")
    assert report.verdict is None and "may have compiled other code" in report.reason


@pytest.mark.parametrize(
    ("statements", "reason"),
    [
        (
            "local float t[64]; if (i & 1) t[i] = x; barrier(1); o[i] = t[63 - i];",
            "reads local memory that it has not written",
        ),
        ("atomic_xchg(o + i, x);", "atomic exchanges in another order"),
    ],
)
def test_other_results_are_not_wrong_if_the_kernel_does_not_fix_them(compared, statements, reason):
    report = compared(statements, results={"o": X + 1000})
    assert report.verdict is None and reason in report.reason
