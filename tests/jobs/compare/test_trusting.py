"""`compare` with --trust, and its advice to use that."""

import pytest

from softfloat import compare
from softfloat.jobs.compare import remedy
from softfloat.jobs.compare.runner import KernelRunner
from softfloat.jobs.trust import trust_in
from tests.jobs.compare.kernels import write_kernel
from tests.support import DATA, require_device, units

EXACT = str(DATA / "surveys/h200-cuda.json")
LOOSE = ("%q = fdiv arcp float %x, 3.0", "%r = fmul float %q, %x")


@pytest.mark.parametrize(
    ("seconds", "options"),
    [
        ((9, 2, 5), ["--trust", EXACT]),
        ((9, 5, 2), ["--trust", EXACT, "--only", "div@7"]),
        ((9, 8, 9), ["--all-ops", "--only", "div@7"]),
    ],
)
def test_the_cheapest_rewrite_is_recommended(seconds, options, monkeypatch, tmp_path, cli):
    """The seconds are those in integers, with all sites trusted, and with only the division."""

    def timed(_, rewrite):
        return seconds[3 - len(rewrite.sites) if rewrite.trust else 0]

    monkeypatch.setattr(remedy, "_CLEAR_SECONDS", 0)
    monkeypatch.setattr(remedy.RemedySearch, "_time", timed)
    monkeypatch.setattr(KernelRunner, "trust", lambda _: trust_in(EXACT))
    report = compare(path := write_kernel(tmp_path, *LOOSE), ["zeros", "everyday"], 256)
    assert (report.rewrite_options, report.remainder) == (options, 0)
    assert report.slowdown * report.seconds == pytest.approx(2 if "--trust" in options else 9)
    assert cli("rewrite", path, *options, "-o", tmp_path / "mended.ll")[0] == 0
    assert "arcp" not in (tmp_path / "mended.ll").read_text()


@pytest.mark.parametrize("only", [None, "fma"])
def test_another_devices_survey_is_blamed_and_never_passes(only, tmp_path):
    require_device("vulkan")
    if any(unit.is_gpu for unit in units("vulkan")):
        pytest.skip("needs lavapipe, whose fma is not fused")
    (path := tmp_path / "k.cl").write_text(
        "kernel void k(global float *a) { int i = get_global_id(0);\n"
        "a[i] = __builtin_fmaf(a[i], a[i], 0.3f) * 3; }"
    )
    report = compare(path, ["everyday"], 256, device="vulkan", trust=EXACT, only=only, accept="cts")
    assert (report.ok, report.cause, report.sites) == (False, "the trust does not hold here", [])
    assert (report.rewrite_options[0], report.remainder) == ("--all-ops", 0)
    assert f"of 2 sites, trusting {EXACT}" in str(report)
