"""`compare` runs a kernel without its doubles or halves, also where the device has none."""

import os

import pytest

from oracles.tools import require_tools
from softfloat import SoftfloatError, compare, rewrite
from tests.support import require_device

# Python runs this in each device's process. The features are then neither seen nor enabled, so
# Vulkan's validation layer refuses a shader that needs one.
HIDING = """
import sys
if "softfloat.devices.isolation" in sys.orig_argv:
    from softfloat.devices.vulkan_context import Context
    read = Context._read_features

    def read_fewer(self):
        read(self)
        core = self._features[-1].features
        core.shaderFloat64 = core.shaderInt64 = self._features[1].shaderFloat16 = 0
        self._features[1].shaderBufferInt64Atomics = self._features[1].shaderSharedInt64Atomics = 0

    Context._read_features = read_fewer
"""
KERNEL = """#pragma OPENCL EXTENSION cl_khr_fp16 : enable
kernel void k(global double *o, global const double *a, global half *h, global float *f, double s) {
    size_t i = get_global_id(0);
    o[i] = a[i] / s + h[i], h[i] *= h[i], f[i] += 1;
}"""


@pytest.fixture
def compared(tmp_path):
    (path := tmp_path / "k.cl").write_text(KERNEL)
    arguments = ["zeros", "hard", "hard", "everyday", "3.0"]
    return lambda device, **options: compare(path, arguments, 256, device=device, **options)


def test_a_driver_without_halves_runs_a_kernel_without_them(compared):
    require_tools("clang-15", "llvm-as-15")
    require_device("opencl")
    report = compared("opencl", without="f64,f16,i64", nan_bits=True)
    assert report.verdict == "identical"
    assert "Rewritten first: 4 of 5 sites" in str(report)


def test_the_advised_rewrite_keeps_the_devices_size_t(tmp_path, cli):
    require_tools("clang-15", "llvm-as-15")
    require_device("opencl")
    (path := tmp_path / "k.cl").write_text(
        "kernel void k(global float *a) { size_t i = get_global_id(0); a[i] = a[i] * a[i] + 1; }"
    )
    options = compare(path, ["everyday"], 256, device="opencl", without="f64").pin_options
    assert cli("rewrite", path, *options, "-o", tmp_path / "k.ll")[0] == 0
    assert 'target triple = "spir64' in (tmp_path / "k.ll").read_text()


def test_a_vulkan_device_without_doubles_halves_or_int64(compared, tmp_path, monkeypatch):
    require_device("vulkan")
    (tmp_path / "sitecustomize.py").write_text(HIDING)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    with pytest.raises(SoftfloatError, match=r"(?s)shaderFloat64.*give --without f16,f64"):
        compared("vulkan")
    assert compared("vulkan", all_ops=True, nan_bits=True).verdict == "identical"


def test_a_rewritten_module_still_takes_floats_and_gives_the_same(compared, tmp_path):
    require_tools("clang-15")
    (shipped := tmp_path / "k.ll").write_text(
        rewrite(tmp_path / "k.cl", without="f64,f16", all_ops=True).text
    )
    report = compare(shipped, ["zeros", "hard", "hard", "everyday", "3.0"], 256)
    assert report.nans and [x.dtype.name for x in report.got[:3]] == [*["float64"] * 2, "float16"]
    assert report.got[0].tobytes() == compared("host").expected[0].tobytes()


def test_doubles_that_an_option_hides_from_clspv_can_be_removed(compared):
    require_device("vulkan")
    assert compared("vulkan", options="-fp64=0", without="f64,f16", blame=False).ok
