"""`compare` on kernels of our own, with NumPy's arithmetic as the second opinion."""

import json
import shlex
from functools import partial

import numpy as np
import pytest

from oracles.tools import require_tools
from softfloat import Local, SoftfloatError, compare
from softfloat.codegen.ir.source import Source
from softfloat.devices.base import KINDS
from tests.jobs.compare.kernels import write_kernel
from tests.support import EXAMPLES, require_device

F = np.float32
X = np.random.default_rng(1).uniform(1, 100, 256).astype(F)


@pytest.fixture
def source(tmp_path):
    def write(text):
        require_tools("clang-15")
        (tmp_path / "k.cl").write_text(text)
        return tmp_path / "k.cl"

    return write


@pytest.fixture
def module(tmp_path):
    return partial(write_kernel, tmp_path)


def swung(state, torque, dt):
    """examples/pendulum.cl, with no fusing."""
    turn, (angle, speed) = F(6.28318531), state.T
    angle = np.fmod(angle + dt * speed, turn)
    angle = np.where(abs(angle) > turn / 2, angle - np.copysign(turn, angle), angle)
    arch = abs(angle) * (turn / 2 - abs(angle))
    sine = np.copysign(16 * arch / (F(1.25) * turn * turn - 4 * arch), angle)
    return np.stack([angle, speed + dt * (torque - F(9.81) * sine)], axis=1)


def test_the_founding_bug_is_blamed_on_its_line(cli, tmp_path):
    require_device("vulkan")
    state = np.stack([X * 10, X[::-1]], axis=1)
    arguments, path = [state, X, F(0.01)], EXAMPLES / "pendulum.ll"
    report = compare(path, arguments, 256, device="vulkan")
    assert (report.ok, report.mismatches) == (False, np.sum(report.got[0] != report.expected[0]))
    assert ("swing", 15, "frem") in [(s.function, s.line, s.what) for s in report.sites]
    if "llvmpipe" in report.device:
        assert (report.fmuladd, len(report.sites)) == ("unfused", 1)
        assert (report.expected[0] == swung(*arguments)).all()
    assert (state[:, 0] == X * 10).all()

    assert cli("rewrite", path, *report.rewrite_options, "-o", tmp_path / "mended.ll")[0] == 0
    mended = compare(tmp_path / "mended.ll", arguments, 256, device="vulkan")
    assert mended.ok
    assert (mended.got[0] == report.expected[0]).all()


def test_the_example_is_what_clang_writes():
    require_tools("clang-15")
    text = Source("cl", (EXAMPLES / "pendulum.cl").read_bytes(), "examples/pendulum.cl").as_ir()
    stored = (EXAMPLES / "pendulum.ll").read_text()
    assert [x for x in text.splitlines() if x[:1] == " "] == [
        x for x in stored.splitlines() if x[:1] == " "
    ]


TILES = """
typedef struct { float3 place; int count; float mass; } Body;
kernel void other(global double *unused) { unused[0] = exp(unused[0]); }
kernel void k(global float *out, global const Body *bodies, local float *tile, float2 scale)
{
    size_t x = get_global_id(0), y = get_global_id(1), i = y * get_global_size(0) + x;
    size_t own = get_local_id(1) * SIDE + get_local_id(0);
    tile[own] = bodies[i].mass / bodies[i].count;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = sqrt(tile[own ^ 1] * scale.y) - bodies[i].place.z;
}"""


@pytest.mark.parametrize("device", KINDS[1:])
def test_all_ops_with_structs_local_memory_and_two_dimensions(device, source):
    require_device(device)
    require_device("opencl")
    layout = {"names": ["place", "count", "mass"], "formats": ["3f4", "i4", "f4"]}
    bodies = np.zeros((16, 16), layout | {"offsets": [0, 16, 20], "itemsize": 32})
    bodies["mass"], bodies["count"], bodies["place"] = X.reshape(16, 16), 7, 0.3
    arguments = [np.zeros((16, 16), F), bodies, Local(64), (0, 3)]
    options = {"entry": "k", "options": "-D SIDE=4", "device": device, "all_ops": True}
    report = compare(source(TILES), arguments, (16, 16), (4, 4), **options)
    assert (report.ok, report.unmodelled, report.got[2]) == (True, [], None)
    assert (report.got[0].ravel() == np.sqrt((X / 7)[np.arange(256) ^ 1] * 3) - F(0.3)).all()


def test_two_divisions_among_many_sites_and_nothing_else(module, cli):
    """With `arcp`, LLVM multiplies by the reciprocal."""
    steps = [f"%v{i + 1} = {'fmul' if i % 2 else 'fdiv'} float %v{i}, 1.25" for i in range(40)]
    for i in (10, 32):
        steps[i] = steps[i].replace("fdiv", "fdiv arcp")
    path = module("%v0 = fadd float %x, 1.0", *steps, "%r = fsub float %v40, 1.0")
    status, output, _ = cli("compare", path, "zeros", "everyday", "--global", "512", "--json")
    report = json.loads(output)
    assert (status, [site["line"] for site in report["sites"]]) == (1, [18, 40])
    assert shlex.join(report["rewrite_options"]) == "--all-ops --only div@18,div@40"
    assert report["runs"] < 25
    assert sum(report["buffers"][0]["spread"].values()) == report["mismatches"] > 0


MULADDS = [
    "%a = call float @llvm.fmuladd.f32(float %x, float %x, float 0x3FB99999A0000000)",
    "%r = call float @llvm.fmuladd.f32(float %a, float 3.0, float %x)",
]


@pytest.mark.parametrize(
    ("first", "second", "word"), [(float, float, "fused"), (F, F, "unfused"), (float, F, "mixed")]
)
def test_a_device_may_fuse_or_not(first, second, word, module):
    x = X.astype(float)  # in which these products and sums are exact
    a = ((x * x).astype(first).astype(float) + F(0.1)).astype(F).astype(float)
    result = ((a * 3).astype(second) + x).astype(F)
    report = compare(module(*MULADDS), [np.zeros_like(X), X], 256, results={"out": result})
    assert (report.ok, report.fmuladd) == (True, word)


@pytest.mark.usefixtures("no_remedy")
def test_a_library_function_is_held_to_its_allowance(source):
    require_device("vulkan")
    text = "kernel void k(global float *a) { size_t i = get_global_id(0);\n a[i] = 2 * exp(a[i] * 0.03125f); }"
    report = compare(source(text), [X], 256, device="vulkan")
    assert not report.ok
    assert [(site.line, site.operation, site.allowance) for site in report.sites] == [(2, "exp", 3)]
    allowed = compare(source(text), [X], 256, device="vulkan", ulp=16)
    assert (allowed.ok, allowed.buffers[0].difference.tolerated) == (True, report.mismatches)


@pytest.mark.parametrize(
    ("lines", "problem"),
    [
        (["%r = load float, ptr %to"], "changed no buffer"),
        (["%r = atomicrmw fadd ptr %in, float %x monotonic"], "vary with the order"),
        (["%r = fadd float %x, 1.0", "store float %r, ptr %in"], "vary with the order"),
    ],
)
def test_kernels_that_get_no_verdict(lines, problem, module, cli):
    status, output, _ = cli("compare", module(*lines), "zeros", "everyday", "--global=64", "--json")
    report = json.loads(output)
    assert (status, report["ok"], report["sites"]) == (2, False, [])
    assert problem in report["problem"]


@pytest.mark.parametrize(
    ("line", "sizes", "message"),
    [
        ("", (255, 256), "wrote past the end of out, which has 1,020 bytes"),
        ("", (256, 255), "reads outside its buffers"),
        ("store volatile i32 0, ptr null", (256, 256), "crashed"),
    ],
)
def test_kernels_that_are_errors(line, sizes, message, module):
    path = module(line, "%r = fmul float %x, 3.0")
    with pytest.raises(SoftfloatError, match=message):
        compare(path, [np.ones(size, F) for size in sizes], 256)


def test_a_race_that_loses_the_same_updates_every_time(source):
    require_device("vulkan")
    report = compare(
        source("kernel void k(global int *n) { *n += 1; }"), ["zeros:1"], 64, device="vulkan"
    )
    assert (report.ok, report.sites, "race" in report.problem) == (False, [], True)


@pytest.mark.parametrize(
    ("statement", "local", "message"),
    [
        ("o[i] += x[i + 1];", 64, "reads outside its buffers"),
        ("o[i] = fmin(-x[i], x[i + 1]);", 64, "reads outside its buffers"),
        ("t[get_local_id(0)] = 2; barrier(1); o[i] = t[0];", 16, "outside its local memory"),
        ("local float u[8]; u[i % 16] = x[i]; o[i] = u[i % 16];", 64, r"local size \(16,\)"),
    ],
)
def test_stray_accesses_that_change_little(statement, local, message, source):
    require_device("opencl")
    head = "kernel void k(global float *o, global float *x, local float *t)"
    path = source(f"{head} {{ int i = get_global_id(0); {statement} }}")
    with pytest.raises(SoftfloatError, match=message):
        compare(path, [X, X, Local(local)], 256, 16)


def test_an_allowance_hides_no_race(module):
    path = module("%r = fadd float %x, 0.0", "store float %r, ptr %out")
    close = (F(1).view("u4") + np.arange(4, dtype="u4")).view(F)
    assert compare(path, [np.zeros(4, F), close], 4, ulp=9).varies


def test_the_device_may_still_choose_at_a_muladd_that_is_not_replaced(module):
    x = X.astype(float)
    result = (x * x + F(0.1)).astype(F) * 3 + X
    options = {"all_ops": True, "only": "fmuladd@7", "results": {"out": result}}
    report = compare(module(*MULADDS), [np.zeros_like(X), X], 256, **options)
    assert (report.ok, report.fmuladd) == (True, "unfused")


def test_saved_for_a_phone_and_judged_on_return(module, cli, tmp_path):
    path, folder = module("%r = fdiv float %x, 3.0"), tmp_path / "phone"
    words = ["compare", path, "in=hard", "zeros", "--global", "300"]
    assert cli(*words, "--save", folder)[0] == 0
    with np.errstate(all="ignore"):
        result = np.fromfile(folder / "in_in.bin", F) / 3
    assert np.array_equal(np.fromfile(folder / "expected_out.bin", F), result, equal_nan=True)
    assert json.loads((folder / "launch.json").read_text())["global_size"] == [300]

    status, _, errors = cli(*words, "--results", folder)
    assert (status, "the results lack out" in errors) == (2, True)
    wrong = np.flatnonzero(np.isfinite(result))[5]
    result.view(np.uint32)[wrong] ^= 1
    result.tofile(folder / "out.bin")
    status, output, _ = cli(*words, "--results", folder)
    assert (status, "300 values, 1 mismatch " in output, f"out[{wrong}]: " in output) == (
        1,
        True,
        True,
    )


def test_a_baseline_holds_the_inputs_the_allowance_and_the_errors(module, cli, tmp_path):
    command = "compare", module("%r = fadd float %x, 0.0"), "zeros", "--global", "256"
    given, got, known = (tmp_path / name for name in ("in.npy", "out.npy", "known.json"))

    def judged(inputs, error, *options):
        np.save(given, inputs)
        np.save(got, (inputs.view(np.uint32) + error).view(F))
        return cli(*command, given, "--results", got, *options)

    known.write_text(judged(X, 2, "--json")[1])
    assert [judged(X, error, "--baseline", known)[0] for error in (1, 3)] == [0, 1]
    assert "other operands" in judged(X + 1, 0, "--baseline", known)[2]
    assert "another job" in judged(X, 3, "--baseline", known, "--ulp", "4")[2]


def test_a_pass_on_everyday_values_suggests_hard_ones(module):
    report = compare(module("%r = fadd float %x, 1.0"), ["zeros", "everyday"], 64)
    assert "try hard" in str(report)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ulp": -1}, "cannot be negative"),
        ({"ulp": np.inf}, "cannot be negative"),
        ({"ulp": np.nan}, "cannot be negative"),
        ({"show": -1}, "cannot be negative"),
        ({"seed": -1}, "cannot be negative"),
        ({"timeout": 0}, "timeout must be positive"),
        ({"device": "vulcan", "results": {"out": X}}, "no device 'vulcan': choose from"),
        ({"device": "vulkan", "results": {"out": X}}, "no device is run"),
    ],
)
def test_options_that_are_refused(options, message, module):
    with pytest.raises(SoftfloatError, match=message):
        compare(module("%r = fneg float %x"), [np.zeros_like(X), X], 256, **options)


def test_saving_replaces_no_input_and_nothing_in_a_folder(module, tmp_path):
    path, archive = module("%r = fneg float %x"), tmp_path / "in.npz"
    np.savez(archive, x=X)
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    for save, message in ((archive, "in.npz"), (tmp_path, "that folder is not empty")):
        with pytest.raises(SoftfloatError, match=message):
            compare(path, [np.zeros_like(X), archive], 256, save=save)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_the_model_keeps_a_subnormal_bfloat(tmp_path):
    """LLVM's unoptimised code for x86 would flush it as it enters a body."""
    kernel = write_kernel(
        tmp_path,
        "%tiny = load bfloat, ptr %from",
        "%sum = fadd bfloat %tiny, %tiny",
        "%bits = bitcast bfloat %sum to i16",
        "%r = uitofp i16 %bits to float",
    )
    report = compare(kernel, [np.zeros(1, np.float32), np.uint32([3]).view(np.float32)], 1)
    assert report.expected[0].tolist() == [6]
