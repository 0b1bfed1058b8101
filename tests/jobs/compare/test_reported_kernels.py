"""Kernels from bug reports, on real devices: none may pass or fail for the wrong reason."""

import json

import numpy as np
import pytest

from oracles.tools import require_tools
from softfloat import compare
from softfloat.devices.base import Unsupported
from softfloat.jobs.compare import logs, traces
from softfloat.jobs.compare.remedy import RemedySearch
from softfloat.jobs.compare.session import CutShort
from tests.support import DATA, require_device, units

KERNELS = DATA / "faults" / "compare"
KNOWN = {"vulkan": "llvmpipe", "opencl": "Portable Computing Language"}


def require(*devices):
    require_tools("clang-15")
    for device in devices:
        require_device(device)
        if device in KNOWN and KNOWN[device] not in units(device)[0].name:
            pytest.skip(f"needs {KNOWN[device]}, whose faults are known")


def compared(name, arguments, size, device="host", **options):
    require(device, options.get("against", device))
    return compare(KERNELS / f"{name}.cl", arguments.split(), size, device=device, **options)


def open_lines(report):
    return {site.line for site, _ in report.open_sites}


@pytest.mark.parametrize(
    ("name", "arguments", "device", "lines"),
    [
        ("open", "zeros zeros hard hard", "host", {3, 4}),
        ("filter", "zeros uniform:4096:-1:1", "host", {5}),
        ("folded-once", "zeros everyday everyday", "vulkan", {1}),
        ("nan-bits", "zeros hard hard", "opencl", {3}),
        ("fence", "zeros everyday", "opencl", set()),
    ],
)
def test_what_the_language_leaves_open_is_identical(name, arguments, device, lines):
    report = compared(name, arguments, 1024, device)
    assert (report.verdict, report.ok, report.mismatches, report.sites) == (
        "identical",
        True,
        0,
        [],
    )
    assert open_lines(report) == lines


def test_flags_that_permit_fusing_across_lines():
    report = compared(
        "contract", "zeros everyday everyday everyday", 256, options="-ffp-contract=fast"
    )
    assert (report.verdict, open_lines(report)) == ("identical", {4})


@pytest.mark.usefixtures("no_remedy")
def test_a_division_within_its_allowance_passes_only_if_that_is_accepted(cli):
    require("vulkan")
    words = (
        "compare",
        KERNELS / "div.cl",
        "zeros",
        "hard",
        "hard",
        "--global=4096",
        "--device=vulkan",
    )
    status, output, _ = cli(*words)
    assert (status, "line 3: this division is 1 ULP off, and 2.5 are allowed" in output) == (
        1,
        True,
    )

    status, output, _ = cli(*words, "--accept=cts", "--json")
    report = json.loads(output)
    (site,) = report["sites"]
    assert (status, report["verdict"], site["allowed"], site["ulps"]) == (0, "allowed", True, 1)
    x, y = np.uint32([int(word, 16) for word in site["operands"]]).view(np.float32)
    assert int(site["expected"], 16) == (x / y).view(np.uint32) != int(site["got"], 16)
    assert (report["global_size"], report["operations"]) == ([4096], 4096)


@pytest.mark.usefixtures("no_remedy")
def test_a_large_error_that_the_kernel_shrinks_is_wrong_whatever_is_accepted():
    report = compared("wrap", "zeros everyday everyday", 8192, "vulkan", accept="cts")
    (site,) = report.sites
    assert (report.verdict, report.ok, site.allowed, site.cause) == (
        "wrong",
        False,
        False,
        "inexact quotient",
    )
    x, y = np.uint32([int(word, 16) for word in site.operands]).view(np.float32)
    assert int(site.expected, 16) == np.fmod(x, y).view(np.uint32) != int(site.got, 16)


@pytest.mark.usefixtures("no_remedy")
def test_the_model_takes_no_value_from_the_devices_library():
    report = compared(
        "self-compared", "zeros zeros uniform:1024:-200:200", 1024, "opencl", options="-D POWN"
    )
    assert (report.verdict, [x.operation for x in report.sites]) == ("allowed", ["tanh", "pown"])
    assert (report.sites[1].operand_values[1], report.sites[1].ulps) == ("-33", 1)


def test_errors_that_cancel_are_left_out_of_the_rewrite():
    report = compared("cancel", "zeros everyday everyday", 512, "vulkan")
    assert ([x.line for x in report.sites], report.rewrite_options[-1]) == ([2, 3, 4], "fmod@4")


@pytest.mark.usefixtures("no_remedy")
def test_a_site_that_never_runs_is_not_blamed_for_a_loop_that_is_cut_short():
    report = compared("dead-exp", "zeros zeros everyday 100000", 8, "vulkan")
    assert (report.verdict, report.sites, "65,535 turns" in str(report)) == ("wrong", [], True)


@pytest.mark.usefixtures("no_remedy")
def test_relaxed_maths_may_undo_a_compensated_sum():
    report = compared(
        "compensated-sum", "zeros everyday:4096 64", 64, "opencl", options="-cl-fast-relaxed-math"
    )
    assert (report.verdict, {x.line for x in report.sites}) == ("allowed", {7})


@pytest.mark.parametrize(
    ("term", "options"), [("((int)(a[i] * 1e30f) & 3)", ""), ("1", "-cl-fast-relaxed-math")]
)
@pytest.mark.usefixtures("no_remedy")
def test_neither_an_open_result_nor_fast_maths_hides_a_loop_cut_short(term, options, tmp_path):
    require("vulkan")
    (tmp_path / "k.cl").write_text(
        "kernel void k(global float *a, int n) { size_t i = get_global_id(0); float s = 0;\n"
        f"for (int j = 0; j < n; j++) s += a[(i + j) % 4 + 4];\n a[i] = s + {term}; }}"
    )
    report = compare(
        tmp_path / "k.cl", ["uniform:8:1:2", 70000], 4, device="vulkan", options=options
    )
    assert report.verdict == "wrong"


@pytest.mark.usefixtures("no_remedy")
def test_fast_maths_that_differs_with_the_local_size_is_no_race():
    report = compared(
        "div", "zeros everyday everyday", 1024, "opencl", options="-cl-fast-relaxed-math"
    )
    assert report.verdict in ("identical", "allowed")


@pytest.mark.usefixtures("no_remedy")
def test_generated_values_are_tamed_until_the_results_are_numbers():
    report = compared("all-nan", "zeros hard:8192 everyday", 256, "vulkan")
    assert (report.verdict, report.nans, report.sites[0].operation) == ("wrong", 0, "fmod")


def test_results_that_are_all_nans_have_no_verdict():
    report = compared("all-nan", "zeros uniform:2048:-2:-1 everyday", 64)
    assert (report.verdict, report.ok, report.nans) == (None, False, 64)
    assert "every result is a NaN" in report.problem


@pytest.mark.parametrize(("size", "advice"), [("8,192", "write 8192"), ("4,096", "write 4096")])
def test_a_range_that_can_be_misread_is_refused(size, advice, cli):
    require()
    status, _, error = cli("compare", KERNELS / "div.cl", *["zeros"] * 3, "--global", size)
    assert (status, advice in error) == (2, True)


def test_two_devices_that_part_at_a_muladd_agree_once_it_is_pinned():
    arguments = "both-pass", "zeros everyday everyday", 256, "opencl"
    report = compared(*arguments, against="vulkan")
    (site,) = report.sites
    assert (report.verdict, report.ok, site.line, site.cause) == ("allowed", False, 3, "not fused")
    assert int(site.got, 16) in report.got[0].view(np.uint32)
    assert int(site.expected, 16) in report.expected[0].view(np.uint32)
    assert compared(*arguments, against="vulkan", all_ops=True, only=report.pin_options[-1]).ok


def test_of_two_devices_the_wrong_one_is_named():
    report = compared("wrap", "zeros everyday everyday", 2048, against="vulkan", accept="cts")
    assert (report.verdict, report.ok) == ("wrong", False)
    assert "line 3: on vulkan, fmod is wrong" in str(report)


def test_twelve_culprits_take_no_more_runs_than_one(tmp_path):
    require("vulkan")
    reports = []
    for count in (1, 12):
        lines = [f"s += __builtin_fmodf(a[i], {n + 1}.3f);" for n in range(count)]
        head = "kernel void k(global float *a) { size_t i = get_global_id(0); float s = 0;"
        (tmp_path / "k.cl").write_text("\n".join([head, *lines, "a[i] = s; }"]))
        reports.append(compare(tmp_path / "k.cl", ["uniform:256:100:9000"], 256, device="vulkan"))
    assert [len(report.sites) for report in reports] == [1, 12]
    assert (reports[1].runs, reports[1].remainder) == (reports[0].runs, 0)


@pytest.mark.usefixtures("no_remedy")
def test_a_magnified_error_is_traced_to_its_site_a_window_at_a_time_up_to_a_limit(monkeypatch):
    arguments = "activation", "zeros uniform:1024:-20:20", 1024, "opencl"
    monkeypatch.setattr(logs, "WINDOW_BYTES", 1 << 17)
    whole = compared(*arguments)
    monkeypatch.setattr(logs, "TRACE_BYTES", 1 << 16)
    part = compared(*arguments, accept="cts")
    assert (whole.verdict, whole.operations) == ("allowed", 8 * 1024)
    assert [(site.line, site.operation) for site in whole.sites] == [(5, "tanh")]
    assert whole.buffers[0].difference.largest > 10**6 > whole.sites[0].ulps
    assert (part.verdict, part.ok, 0 < part.operations < whole.operations) == (None, False, True)


@pytest.mark.usefixtures("no_remedy")
def test_a_device_that_takes_no_ir_computes_the_sites_in_a_kernel_of_their_own(
    monkeypatch, tmp_path
):
    def refuse(*_):
        raise Unsupported("it takes only source")

    require("opencl")
    monkeypatch.setattr(traces.Tracer, "of_device", refuse)
    (tmp_path / "k.cl").write_text(
        "kernel void k(global float2 *a, global double *b) { size_t i = get_global_id(0);\n"
        "for (int j = 0; j < 3; j++) a[i] = exp(tanh(a[i]) / 3) * a[i] + 0.1f;\n b[i] = sin(b[i]); }"
    )
    report = compare(tmp_path / "k.cl", ["uniform:256:-2:2"] * 2, 256, device="opencl")
    assert (report.verdict, {x.operation for x in report.sites}) == (
        "allowed",
        {"exp", "tanh", "sin"},
    )


def test_ctrl_c_keeps_the_verdict_and_the_saved_files(monkeypatch, tmp_path):
    def interrupt(_):
        raise KeyboardInterrupt

    monkeypatch.setattr(RemedySearch, "run", interrupt)
    steps = []
    with pytest.raises(CutShort) as stop:
        compared(
            "wrap",
            "zeros everyday everyday",
            2048,
            "vulkan",
            save=tmp_path / "a.npz",
            progress=steps.append,
        )
    assert (stop.value.report.verdict, len(stop.value.report.sites)) == ("wrong", 1)
    assert "expected_o" in np.load(tmp_path / "a.npz")
    assert "Tracing" in steps[0]
