"""Each way in which `compare` explains a difference, or declines to, on real devices."""

import numpy as np
import pytest
from llvmlite.binding import get_host_cpu_features

from oracles.tools import require_tools
from softfloat import compare
from tests.jobs.compare.kernels import write_kernel
from tests.support import require_device, units

F = np.float32
X = np.random.default_rng(1).uniform(1, 100, 256).astype(F)
# With `arcp`, LLVM multiplies by the reciprocal, so the host differs from the model here.
ROUGH_THIRD = "fdiv arcp float %x, 3.0"
ROUGH_THIRDS = np.sum(X / F(3) != X * (1 / F(3)))
# %differs is false in the model, and true on the host for some values of %x.
ONLY_ON_THE_DEVICE = [
    f"%rough = {ROUGH_THIRD}",
    "%hidden = alloca float\nstore volatile float 3.0, ptr %hidden",
    "%three = load volatile float, ptr %hidden",
    "%exact = fdiv float %x, %three",
    "%differs = fcmp one float %rough, %exact",
]


@pytest.fixture
def on_host(tmp_path):
    """Compares a kernel that makes %r of %x, on lines from 7, and stores it in `out`."""

    def run(*lines, after="", **options):
        kernel = write_kernel(tmp_path, *lines, after=after)
        return compare(kernel, [np.zeros_like(X), X], len(X), **options)

    return run


@pytest.fixture
def from_source(tmp_path):
    """Compares a kernel in OpenCL C, whose statements are on lines from 2."""

    def run(device, *lines, **options):
        require_tools("clang-15")
        require_device(device)
        if device == "vulkan" and "llvmpipe" not in units("vulkan")[0].name:
            pytest.skip("needs llvmpipe, whose faults are known")
        head = "kernel void k(global float *a, global float *b) { size_t i = get_global_id(0);"
        (tmp_path / "k.cl").write_text("\n".join([head, *lines, "}"]))
        return compare(tmp_path / "k.cl", [X, X], len(X), device=device, **options)

    return run


@pytest.mark.parametrize("steady_runs", [1, 2])
def test_a_device_that_is_right_only_at_first_gets_no_verdict(steady_runs, on_host):
    report = on_host(
        *ONLY_ON_THE_DEVICE,
        "%earlier = atomicrmw add ptr @items, i32 1 monotonic",
        f"%is_late = icmp uge i32 %earlier, {steady_runs * len(X)}",
        "%slips = and i1 %is_late, %differs",
        "%r = select i1 %slips, float 0.0, float %x",
        after="@items = internal global i32 0",
    )
    assert (report.ok, report.mismatches, report.sites) == (False, 0, [])
    assert "vary between runs" in report.problem


def test_a_device_that_is_wrong_is_run_more_often_before_it_is_blamed(on_host):
    report = on_host(
        *ONLY_ON_THE_DEVICE,
        "%earlier = atomicrmw add ptr @items, i32 1 monotonic",
        f"%is_late = icmp uge i32 %earlier, {5 * len(X)}",
        "%r = select i1 %is_late, float %exact, float %rough",
        after="@items = internal global i32 0",
    )
    assert (report.ok, report.mismatches, report.sites) == (False, ROUGH_THIRDS, [])
    assert "vary between runs" in report.problem


def test_work_items_that_lose_updates_in_step_vary_with_the_local_size(from_source):
    """Only neighbours in one group share the sum, so each run loses the same updates."""
    report = from_source("vulkan", "if (i < 8) a[0] += 1;")
    assert (report.ok, report.sites) == (False, [])
    assert "vary with the local size" in report.problem


def test_a_site_is_blamed_unless_blame_is_turned_off(on_host):
    blamed, spared = (on_host(f"%r = {ROUGH_THIRD}", blame=blame) for blame in (True, False))
    assert ([site.line for site in blamed.sites], blamed.remainder) == ([7], 0)
    assert "makes this device match" in str(blamed)
    assert (spared.rewrite_options, spared.runs, spared.ok) == ([], 0, False)
    assert blamed.mismatches == spared.mismatches == ROUGH_THIRDS


def test_a_site_that_was_rewritten_first_stays_in_the_advised_rewrite(on_host):
    lines = f"%third = {ROUGH_THIRD}", "%r = fdiv arcp float %third, 7.0", "%idle = fdiv float %x, 2.0"  # fmt: skip
    report = on_host(*lines, all_ops=True, only="div@7")
    assert [site.line for site in report.sites] == [8]
    assert report.rewrite_options == ["--all-ops", "--only", "div@7,div@8"]


def test_the_model_takes_the_branch_that_the_devices_own_front_end_takes(from_source):
    lines = "#ifdef __SPIR__", "a[i] *= 3;", "#else", "a[i] *= 5;", "#endif"
    report = from_source("opencl", *lines)
    assert report.verdict == "identical"
    assert (report.expected[0] == X * 5).all()


def test_a_difference_that_no_site_explains(from_source):
    """llvmpipe ends this loop early."""
    loop = "uint n = as_uint(a[i]); for (int j = 0; j < 70000; j++) n = n * n + j;"
    report = from_source("vulkan", loop, "a[i] = as_float(n >> 2);", "b[i] *= 3;")
    assert (report.ok, report.sites, report.remainder) == (False, [], report.mismatches)
    assert "compiler changed what the kernel computes" in str(report)
    assert "65,535 turns" in str(report)
    assert not report.rewrite_options


def test_a_site_is_blamed_beside_a_builtin_that_is_only_inexact(from_source):
    lines = "a[i] = 2 * exp(a[i] * 0.03125f);", "b[i] = __builtin_fmodf(b[i] * 1000, 0.7f);"
    report = from_source("vulkan", *lines)
    from_exp, from_frem = (buffer.difference.mismatches for buffer in report.buffers)
    assert [(x.operation, x.allowed) for x in report.sites] == [("exp", True), ("fmod", False)]
    assert (report.remainder, from_exp > 0, from_frem > 0) == (0, True, True)
    assert report.rewrite_options == ["--all-ops", "--only", "exp@2,fmod@3"]


MIXED = [
    "%a = call float @llvm.fmuladd.f32(float %x, float %x, float 0x3FB99999A0000000)",
    "%narrow = fptrunc float %x to half",
    "%b = call half @llvm.fmuladd.f16(half %narrow, half 0.75, half %narrow)",
    "%wide = fpext half %b to float",
    "%sum = fadd float %a, %wide",
]


@pytest.fixture
def fusing_host():
    """Skips unless the host fuses floats and not halves."""
    features = get_host_cpu_features()
    if not features.get("fma") or features.get("avx512fp16"):
        pytest.skip("needs x86-64 with FMA, and without arithmetic on halves")


def test_a_device_that_fuses_at_only_one_site_is_not_blamed(on_host, fusing_host):
    report = on_host(*MIXED, "%r = fneg float %sum")
    assert (report.ok, report.fmuladd, report.sites) == (True, "mixed", [])
    fused = (X.astype(float) ** 2 + F(0.1)).astype(F)  # the double is exact
    unfused = X.astype(np.float16) * np.float16(0.75) + X.astype(np.float16)
    assert (report.expected[0] == -(fused + unfused)).all()


def test_mixed_fusing_is_excused_beside_a_site_that_is_blamed(on_host, fusing_host):
    report = on_host(*MIXED, "%r = fdiv arcp float %sum, 3.0")
    assert (report.ok, report.fmuladd) == (False, "mixed")
    assert [(site.line, site.operation) for site in report.sites] == [(12, "div")]


def test_fusing_is_blamed_once_the_user_forbids_it(on_host, fusing_host):
    report = on_host(*MIXED, "%r = fneg float %sum", fmuladd="split")
    assert (report.ok, [site.line for site in report.sites]) == (False, [7])


EXACT_MULADD = "%r = call float @llvm.fmuladd.f32(float %x, float 2.0, float 1.0)"


def test_inputs_that_cannot_tell_fused_from_unfused(on_host):
    report = on_host(EXACT_MULADD)
    assert (report.ok, report.fmuladd) == (True, "either")


def test_results_that_match_neither_fused_nor_unfused(on_host):
    report = on_host(EXACT_MULADD, results={"out": X})
    assert (report.mismatches, report.fmuladd, report.sites) == (256, None, [])
    assert report.verdict == "wrong"


def test_a_rewritten_kernel_that_crashes_leaves_the_mismatches_standing(on_host):
    """It stores to address zero if one of two equal divisions is replaced without the other."""
    report = on_host(
        f"%r = {ROUGH_THIRD}",
        f"%again = {ROUGH_THIRD}",
        "%bits = bitcast float %r to i32",
        "%bits.again = bitcast float %again to i32",
        "%agree = icmp eq i32 %bits, %bits.again",
        "%where = select i1 %agree, ptr %to, ptr null",
        "store volatile float %again, ptr %where",
    )
    assert (report.ok, report.mismatches, len(report.sites)) == (False, ROUGH_THIRDS, 2)
    assert "No rewrite is offered" in str(report)


def test_relaxed_build_options_are_named_and_kept_in_the_advised_rewrite(from_source):
    report = from_source("opencl", "a[i] /= 3;", options="-cl-fast-relaxed-math")
    assert [site.operation for site in report.sites] == ["div"]
    assert report.rewrite_options[-1] == "--options=-cl-fast-relaxed-math"
    assert report.verdict == "allowed"
