"""`compare` with --trust, and its advice to use that."""

from dataclasses import replace

import numpy as np
import pytest

from softfloat import SoftfloatError, compare
from softfloat.jobs.compare import remedy
from softfloat.jobs.compare.runner import KernelRunner
from softfloat.jobs.trust import trust_in
from softfloat.spec.trust import Level
from tests.jobs.compare.kernels import write_kernel
from tests.support import DATA, require_device, units

EXACT = str(DATA / "surveys/h200-cuda.json")
LOOSE = ("%q = fdiv arcp float %x, 3.0", "%r = fmul float %q, %x")
MULADD = (
    "%p = call float @llvm.fmuladd.f32(float %x, float %x, float 0.5)",
    "%r = fadd float %p, %x",
)


@pytest.fixture
def weighing(monkeypatch):
    """Gives the device a trust, and the rewrites their times beside the kernel's 1.

    The seconds are those in integers, with both sites trusted, and with only one.
    """

    def arrange(seconds=(9, 2, 5), trust=lambda _: trust_in(EXACT)):
        def times(_, rewrites):
            return [1, *(seconds[3 - len(x.sites) if x.trust else 0] for x in rewrites)]

        monkeypatch.setattr(remedy, "_CLEAR_SECONDS", 0)
        monkeypatch.setattr(remedy, "_WORTH_TIMING", 0)
        monkeypatch.setattr(remedy.RemedySearch, "_times", times)
        monkeypatch.setattr(KernelRunner, "trust", trust)

    return arrange


@pytest.fixture
def unfused(tmp_path):
    """Returns a kernel that lavapipe gets wrong if it is trusted to fuse."""
    require_device("vulkan")
    if any(unit.is_gpu for unit in units("vulkan")):
        pytest.skip("needs lavapipe, whose fma is not fused")
    (path := tmp_path / "k.cl").write_text(
        "kernel void k(global float *a) { int i = get_global_id(0);\n"
        "a[i] = __builtin_fmaf(a[i], a[i], 0.3f) * 3; }"
    )
    return path


@pytest.mark.parametrize(
    ("seconds", "options"),
    [
        ((9, 2, 5), ["--trust", EXACT]),
        ((9, 5, 2), ["--trust", EXACT, "--only", "div@7"]),
        ((9, 8, 9), ["--all-ops", "--only", "div@7"]),
    ],
)
def test_the_cheapest_rewrite_is_recommended(seconds, options, weighing, tmp_path, cli):
    weighing(seconds)
    report = compare(path := write_kernel(tmp_path, *LOOSE), ["zeros", "everyday"], 256)
    assert (report.rewrite_options, report.remainder) == (options, 0)
    assert report.slowdown == (2 if "--trust" in options else 9)
    assert cli("rewrite", path, *options, "-o", tmp_path / "mended.ll")[0] == 0
    assert "arcp" not in (tmp_path / "mended.ll").read_text()


@pytest.mark.parametrize(("lost", "more"), [("fma.f64", []), ("fma.f32", ["--fmuladd", "split"])])
def test_a_device_that_matches_gets_the_cheapest_pinning(lost, more, weighing, tmp_path):
    trust = trust_in(EXACT)
    weighing(trust=lambda _: replace(trust, levels=trust.levels - {(lost, Level.EXACT)}))
    report = compare(write_kernel(tmp_path, *MULADD), ["zeros", "everyday"], 256)
    assert (report.verdict, report.pin_options) == ("identical", ["--trust", EXACT, *more])
    assert "2.00 times as long; with no --trust, at best 9.00\n  Each further device" in str(report)


def test_the_pinning_keeps_the_callers_trust(tmp_path):
    path = write_kernel(tmp_path, *MULADD)
    report = compare(path, ["zeros", "everyday"], 256, trust=EXACT, only="add")
    assert (report.pin_options, report.pin_slowdown) == (["--trust", EXACT], None)


def test_a_failure_to_trust_is_told_and_leaves_the_integers(weighing, tmp_path):
    def crash(_):
        raise SoftfloatError("the driver crashed")

    weighing(trust=crash)
    report = compare(write_kernel(tmp_path, *LOOSE), ["zeros", "everyday"], 256)
    assert (report.rewrite_options[0], report.slowdown) == ("--all-ops", 9)
    assert "trying one failed: the driver crashed" in str(report)


def test_a_wholly_trusted_kernel_must_give_the_models_nans(tmp_path):
    path = write_kernel(tmp_path, "%r = fmul float %x, %x")
    arguments = ["zeros", np.float32([2, np.nan])]
    negative_nan = np.uint32([0x40800000, 0xFFC00000]).view(np.float32)
    assert compare(path, arguments, 2, all_ops=True, results=negative_nan).ok
    assert compare(path, arguments, 2, trust=EXACT, results=negative_nan).verdict == "wrong"


@pytest.mark.parametrize("only", [None, "fma"])
def test_another_devices_survey_is_blamed_and_never_passes(only, unfused):
    report = compare(
        unfused, ["everyday"], 256, device="vulkan", trust=EXACT, only=only, accept="cts"
    )
    assert (report.ok, report.cause, report.sites) == (False, "the trust does not hold here", [])
    assert (report.rewrite_options[0], report.remainder) == ("--all-ops", 0)
    assert f"of 2 sites, trusting {EXACT}" in str(report)
    assert "another device" in report.reason
    assert "costs less" not in str(report)


def test_two_devices_that_part_by_a_misplaced_trust_break_no_rule(unfused):
    trust = replace(trust_in(EXACT), origins=("vulkan",))
    report = compare(unfused, ["everyday"], 256, against="vulkan", trust=trust)
    assert (report.ok, report.reason) == (
        False,
        "they differ, and the trust does not hold on vulkan",
    )
    assert "has missed something; --all-ops is safe" in str(report)
    assert "--trust" not in report.pin_options
