"""A device that judges itself gives the host's report, and is found out when it judges wrongly."""

from functools import cache

import numpy as np
import pytest

import softfloat
from oracles.tools import require_tools
from softfloat import check_file, run
from softfloat.devices import host
from softfloat.devices.clspv import to_shader
from softfloat.devices.launcher import cached_device
from softfloat.devices.pool import InProcess
from softfloat.devices.retarget import optimise
from softfloat.jobs.run import shard, sweep, tally
from softfloat.jobs.run.on_device import buffers
from softfloat.jobs.run.on_device import kernels as judge_kernels
from softfloat.jobs.run.on_device.checker import DeviceChecker
from softfloat.jobs.run.own_kernels import emitted_kernel
from softfloat.model.models import Model
from softfloat.tolerance.errors import as_ulps
from softfloat.vectors.stream import BATCH
from tests.support import require_device, require_modules

# A launch that starts within a block and crosses 2^32, and a few cases that are left for the host.
SPAN = {"count": 2 * BATCH + 5, "start": 2**32 - BATCH - 77_777}


compiled_once = cache(host.HostKernel)


@pytest.fixture
def here(monkeypatch):
    """Runs the shards in this process, where a test can reach into them.

    Compiling the judge takes longer than running it, so it is optimised lightly, and shared.
    """
    monkeypatch.setattr(host, "optimise", lambda module, machine, _: optimise(module, machine, 1))
    monkeypatch.setattr(host.Host, "load", lambda _, kernel: compiled_once(kernel))
    cached_device.cache_clear()
    monkeypatch.setattr(sweep, "Pool", lambda width, timeout: InProcess(1, timeout))
    yield
    for cached in (shard._device_checker, shard._harness, cached_device):
        cached.cache_clear()


def kernel(tmp_path, body, result="uchar", operand="uchar"):
    require_tools("clang-15")
    (tmp_path / "k.cl").write_text(
        f"kernel void k(global {result} *o, global {operand} *a, global {operand} *b) {{"
        f"size_t i = get_global_id(0); {body} }}"
    )
    return {"kernel": tmp_path / "k.cl", "rewrite": True}


def same_report(word, **options):
    on_host, on_device = (
        run(word, judge=judge, workers=1, **SPAN | options) for judge in ("host", "device")
    )
    assert on_device.to_dict() == on_host.to_dict()
    return on_device


@pytest.mark.parametrize("device", ["opencl", "vulkan", "cuda"])
def test_each_kind_of_device(device):
    require_device(device)
    report = same_report("sub_sat.i32", device=device, native=True, profile="libclc19")
    assert report.mismatches
    assert report.profiles[0] == "exact"


@pytest.mark.parametrize(
    ("word", "options", "counted"),
    [
        ("frexp.f16", {}, "cases"),
        ("convert.v3u8.v3f32", {"native": True, "rounding": "rtz"}, "undefined"),
        ("fmin.f32", {"native": True, "ftz": True}, "mismatches"),  # it may give either zero
    ],
)
def test_outputs_lanes_and_undefined_cases(word, options, counted, here):
    assert getattr(same_report(word, **options), counted)


def test_the_rules_of_the_cts(tmp_path, here):
    body = "float x = a[i] + b[i]; o[i] = x == 0 ? -x : i == 999 ? 5 : x;"
    report = same_report("add.f32", accept="cts", **kernel(tmp_path, body, "float", "float"))
    assert (report.mismatches, report.tolerated > 0) == (2, True)


def test_a_kernel_that_skips_cases_and_covers_its_tracks(tmp_path, here):
    """A byte of noise is right once in 256 times, and zeros are a right case."""
    body = "if (i % 64) o[i] = add_sat(a[i], b[i]); if (i == 77 && o[i]) o[i] = a[i] = b[i] = 0;"
    report = same_report("add_sat.u8", **kernel(tmp_path, body))
    assert report.causes["never written"] == 2 * BATCH // 64 + 1
    assert report.mismatches > report.causes["never written"]


def test_later_mismatches_are_counted_and_saved(tmp_path, here, monkeypatch):
    monkeypatch.setattr(tally, "MAX_DIAGNOSED", 1000)
    monkeypatch.setattr(tally, "MAX_SAVED", BATCH // 64 + 3000)
    options = kernel(tmp_path, "o[i] = add_sat(a[i], b[i]) ^ (i % 64 == 9);")
    report = same_report("add_sat.u8", save_failures=tmp_path / "saved.npz", **options)
    assert report.mismatches == 2 * BATCH // 64
    assert report.causes["not diagnosed"] == BATCH // 64 - 1000
    assert check_file("add_sat.u8", tmp_path / "saved.npz").mismatches == tally.MAX_SAVED


@pytest.fixture
def gpu(here, monkeypatch):
    """Has the host taken for a GPU, whose launches grow to several batches."""
    unit = softfloat.devices.base.Unit("a GPU", True)
    monkeypatch.setattr("softfloat.devices.host.Host.units", staticmethod(lambda: [unit]))
    monkeypatch.setattr(buffers, "LONG_ENOUGH", 1e9)
    monkeypatch.setattr(buffers, "LARGEST_BUFFER", 4 * BATCH)
    monkeypatch.setattr(sweep, "LEAST_FOR_GPU", BATCH)


def test_a_gpus_long_launches(gpu):
    counts = []
    report = run("mad_sat.u8", 7 * BATCH + 1, exhaustive=True, progress=counts.append)
    assert (counts, report.ok, report.notes) == ([BATCH, 6 * BATCH, 1], True, [])


def test_more_than_a_batch_of_mismatches_in_one_launch(gpu, tmp_path):
    options = kernel(tmp_path, "o[i] = add_sat(a[i], b[i]) ^ (i % 8 < 5);")
    report = run("add_sat.u8", 3 * BATCH, judge="device", workers=1, **options)
    assert (report.mismatches, "on the host" in str(report)) == (3 * BATCH // 8 * 5, False)


def test_a_mismatch_that_the_device_finds_has_its_own_case_number(tmp_path, here):
    """In an exhaustive run, a case's number is its two operands side by side."""
    body = "o[i] = add_sat(a[i], b[i]) ^ (a[i] == 20 && b[i] == 20);"
    options = kernel(tmp_path, body, "ushort", "ushort")
    report = run("add_sat.u16", 2 * BATCH, exhaustive=True, judge="device", workers=1, **options)
    assert [mismatch.index for mismatch in report.first] == [0x0014_0014]
    assert "on the host" not in str(report)


def test_an_undefined_case_that_is_never_written_counts_only_as_a_mismatch(tmp_path, here):
    require_tools("clang-15")
    (tmp_path / "k.cl").write_text(
        "kernel void k(global int *o, global float *a) { size_t i = get_global_id(0);"
        "if (i % 64) o[i] = a[i]; }"
    )
    report = same_report("convert.i32.f32", kernel=tmp_path / "k.cl", rounding="rtz")
    assert (report.mismatches, report.undefined > 0) == (2 * BATCH // 64 + 1, True)


def sees_nothing(monkeypatch):
    monkeypatch.setattr(judge_kernels, "is_same", lambda fmt, nan_bits, x, y: (x ^ y) & 0 == 0)


def counts_nothing(monkeypatch):
    monkeypatch.setattr(judge_kernels, "_population", lambda word: word & 0)


def makes_other_cases(monkeypatch):
    generating = judge_kernels.generating

    def shifted(script, stream, *rest):
        generating(script, type(stream)(stream.operation, seed=1), *rest)

    monkeypatch.setattr(judge_kernels, "generating", shifted)


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        (sees_nothing, "missed a wrong result planted"),
        (counts_nothing, "did not count"),
        (makes_other_cases, "case 42"),
    ],
)
def test_a_broken_judge_cannot_pass_a_kernel(fault, reason, tmp_path, here, monkeypatch):
    fault(monkeypatch)
    options, counts = kernel(tmp_path, "o[i] = add_sat(a[i], b[i]) ^ (i == 9);"), []
    report = run("add_sat.u8", judge="device", progress=counts.append, **SPAN, **options)
    assert (report.cases, sum(counts), report.mismatches) == (SPAN["count"], SPAN["count"], 2)
    assert report.notes[-1].startswith("Judged on the host, because")
    assert reason in report.notes[-1]


def test_a_device_that_cannot_compile_the_judge(tmp_path, monkeypatch):
    require_device("vulkan")
    shader = to_shader(emitted_kernel(Model.of("add_sat.u32"), as_ir=True))
    (tmp_path / "k.spv").write_bytes(shader.without_reflection())
    monkeypatch.setenv("SOFTFLOAT_CLSPV", "false")
    options = {"device": "vulkan", "kernel": tmp_path / "k.spv", "workers": 1}
    report = run("add_sat.u32", judge="device", **SPAN, **options)
    assert (report.ok, report.cases) == (True, SPAN["count"])
    assert "false cannot compile" in report.notes[-1]


def float_kernel(tmp_path, body):
    return kernel(tmp_path, body, "float", "float") | {"rewrite": False}


# It is a step or two off in many cases, and now and then far off, a NaN, or never written.
LOOSE_DIVISION = """float x = a[i] / b[i]; uint n = as_uint(x);
if (isnormal(x)) x = i == 777 ? NAN : as_float(n + (i == 999 ? 9 : n % 3));
if (i != 555) o[i] = x;"""


def test_the_device_measures_errors_and_passes_those_within_the_allowance(
    tmp_path, here, monkeypatch
):
    fetched, cases_at = [], DeviceChecker._checked_on_host

    def counted(self, numbers, positions, report):
        fetched.append(len(positions))
        return cases_at(self, numbers, positions, report)

    monkeypatch.setattr(DeviceChecker, "_checked_on_host", counted)
    report = same_report("div.f32", accept="cts", **float_kernel(tmp_path, LOOSE_DIVISION))
    assert report.unmeasured["no result"] == 2
    assert (report.max_ulp > 8, report.notes) == (True, [])
    assert 0 < sum(fetched) < report.tolerated // 8


def test_a_function_of_the_library_and_its_plot(tmp_path, gpu):
    require_modules("matplotlib")
    span = {"count": 2 * BATCH, "start": 0x3F7F_0123, "exhaustive": True, "accept": "cts"}
    on_host, on_device = (
        run("exp.f32", native=True, judge=judge, plot=tmp_path / "x.svg", **span)
        for judge in ("host", "device")
    )
    assert (on_device.to_dict(), on_device.notes) == (on_host.to_dict(), [])
    errors = (as_ulps(report.accuracy.bins) for report in (on_host, on_device))
    np.testing.assert_allclose(*errors, rtol=2**-7)


def test_the_host_settles_what_the_devices_kernel_only_guesses(here, monkeypatch):
    outputs_of = judge_kernels.outputs_of

    def guessing(script, program, inputs):
        """Gets a few cases wrong, and marks them as unsure."""
        made = outputs_of(script, program, inputs)
        if program.name.startswith("measuring"):
            is_guess = script.word(lambda item: ((item & 0xFFFF) == 5).as_word(), script.item)
            return [script.word(lambda x, y: x ^ (y << 9), made[0], is_guess), made[1], is_guess]
        return made

    monkeypatch.setattr(judge_kernels, "outputs_of", guessing)
    report = run("exp.f32", 2 * BATCH, start=0x3F80_0000, exhaustive=True, judge="device")
    assert (report.ok, report.notes, report.max_ulp < 0.5) == (True, [], True)


def test_a_device_that_measures_wrongly_is_relieved(tmp_path, here, monkeypatch):
    outputs_of = judge_kernels.outputs_of

    def halving(script, program, inputs):
        made = outputs_of(script, program, inputs)
        return [script.word(lambda x: x >> 1, *made)] if "errors" in program.name else made

    monkeypatch.setattr(judge_kernels, "outputs_of", halving)
    options = float_kernel(tmp_path, LOOSE_DIVISION)
    report = run("div.f32", 2 * BATCH, accept="cts", judge="device", **options)
    assert "measure of the error" in report.notes[-1]
