"""Kernels that call the maths library: their verdicts as given, and their bits after --all-ops."""

import numpy as np
import pytest

from oracles.tools import require_tools
from softfloat import compare
from softfloat.codegen.rewriter import Rewriter
from softfloat.jobs.compare.records import traced_site
from softfloat.tolerance.closeness import by_lane
from softfloat.tolerance.sites import DeviceRules, grade_site
from tests.jobs.compare.kernels import write_kernel
from tests.support import EXAMPLES, require_device, thinned, units

X = np.random.default_rng(0).uniform(-30, 30, 2048).astype(np.float32)
OPTIONS = ["zeros", "uniform:256:5:30", "uniform:256:1:100", "uniform:256:0.25:10", 0.02, 0.3]


def black_scholes(device, **options):
    require_tools("clang-15")
    require_device(device)
    return compare(EXAMPLES / "black_scholes.cl", OPTIONS, 256, device=device, **options)


@pytest.mark.parametrize("device", [*thinned(["vulkan", "opencl"], 2), "cuda"])
def test_black_scholes_has_the_same_bits_everywhere_after_all_ops(device):
    report = black_scholes(device, all_ops=True)
    assert (report.verdict, report.mismatches, report.unmodelled) == ("identical", 0, [])
    spot, strike, years = (x.astype(float) for x in report.expected[1:4])
    call, put = report.expected[0].reshape(-1, 2).T
    assert np.allclose(call - put, spot - strike * np.exp(-0.02 * years), atol=1e-4)


def test_black_scholes_as_given_is_allowed_and_a_rewrite_mends_it():
    report = black_scholes("host")
    assert (report.verdict, report.remainder) == ("allowed", 0)
    assert "erfc" in report.rewrite_options[-1]


def on_vulkan(folder, kind, statement, **options):
    require_tools("clang-15")
    require_device("vulkan")
    head = f"kernel void k(global {kind} *a) {{ int i = get_global_id(0); {kind} x = a[i], y;"
    (folder / "k.cl").write_text(f"{head} {statement} }}")
    return compare(folder / "k.cl", [X], 128, device="vulkan", **options)


def test_lanes_that_take_turns_in_a_loop_come_through_clspv(tmp_path):
    statement = "a[i] = sincos(x, &y), a[i].even = y.even;"
    report = on_vulkan(tmp_path, "float16", statement, all_ops=True)
    assert report.verdict == "identical"
    wanted = np.where(np.arange(len(X)) % 2, np.sin(X.astype(float)), np.cos(X.astype(float)))
    assert (report.got[0] == wanted.astype(np.float32)).all()


@pytest.mark.usefixtures("no_remedy")
def test_one_approximation_is_wrong_only_under_the_name_that_promises_more(tmp_path):
    statement = "a[i] = (float3)(exp10(x.x), half_exp10(x.y), native_exp10(x.z));"
    require_device("vulkan")
    if "llvmpipe" not in units("vulkan")[0].name:
        pytest.skip("needs llvmpipe, whose faults are known")
    report = on_vulkan(tmp_path, "float3", statement)
    assert report.verdict == "wrong"
    allowed = {site.what: site.allowed for site in report.sites}
    assert allowed.pop("_Z5exp10f") is False and list(allowed.values()) == [True, True]


@pytest.mark.parametrize(("steps", "verdict"), [(2, None), (100, "wrong")])
def test_results_from_elsewhere_are_wrong_only_if_exp_is_broken(steps, verdict, tmp_path):
    kernel = write_kernel(tmp_path, "%r = call float @llvm.exp.f32(float %x)")
    results = (np.exp(X.astype(float)).astype(np.float32).view(np.uint32) + steps).view(np.float32)
    assert compare(kernel, [0 * X, X], len(X), results=results).verdict == verdict


TWO_OUTPUTS = {
    "struct": "%v = call {float, float} @llvm.sincos.f32(float %x)\n"
    "%r = extractvalue {float, float} %v, 1",
    "pointers": "%s = alloca float\n%c = alloca float\n"
    "call void @sincosf(float %x, ptr %s, ptr %c)\n%r = load float, ptr %c",
}


@pytest.mark.parametrize("way", TWO_OUTPUTS)
def test_each_way_to_give_two_outputs_is_traced(way, tmp_path):
    """glibc's cosf is not always the nearest float, and an untraced site would be blamed for it."""
    declaration = "declare void @sincosf(float, ptr, ptr)"
    kernel = write_kernel(tmp_path, TWO_OUTPUTS[way], after=declaration)
    report = compare(kernel, [0 * X, X], len(X))
    if report.mismatches:
        assert (report.verdict, report.remainder) == ("allowed", 0)
        assert [site.operation for site in report.sites] == ["sincos"]
    assert (report.expected[0] == np.cos(X.astype(float)).astype(np.float32)).all()


@pytest.mark.usefixtures("no_remedy")
def test_the_model_has_its_own_function_even_at_a_site_that_is_unhandled(tmp_path):
    modes = 'metadata !"round.dynamic", metadata !"fpexcept.ignore"'
    line = f"%r = call float @llvm.experimental.constrained.cos.f32(float %x, {modes})"
    report = compare(write_kernel(tmp_path, line), [0 * X, X], len(X))
    assert len(report.unmodelled) == 1 and report.verdict != "wrong"
    assert (report.expected[0] == np.cos(X.astype(float)).astype(np.float32)).all()


def graded(symbol, parameters, operands, changed):
    """Returns the grade of a site's results, once `changed` has been applied to the right ones."""
    arguments = ", ".join(f"{kind} poison" for kind in parameters.split(", "))
    declaration = "" if symbol.startswith("llvm.") else f"declare float @{symbol}({parameters})"
    text = (
        f"{declaration}\ndefine void @k() {{\n%r = call float @{symbol}({arguments})\nret void\n}}"
    )
    rewriter = Rewriter(text, all_ops=True)
    computation = traced_site(rewriter, *rewriter.found[0]).computation

    def evaluate(columns):
        return by_lane(computation.model.results, *columns)

    given = [
        np.array([[x]], fmt.storage).view(fmt.bits_dtype)
        for fmt, x in zip(computation.operands, operands, strict=True)
    ]
    got = changed(*evaluate(given))
    grades = grade_site(computation, DeviceRules(frozenset()), given, got, evaluate)
    return next(x for x in ("exact", "left_open", "allowed", "wrong") if getattr(grades, x).all())


@pytest.mark.parametrize(
    ("symbol", "steps", "grade"),
    [
        *(("_Z3expf", 2, "allowed"), ("_Z3expf", 4, "wrong"), ("__nv_expf", 4, "wrong")),
        *(("_Z8half_expf", 8000, "allowed"), ("_Z8half_expf", 8200, "wrong")),
        *(("_Z20__spirv_ocl_half_expf", 8000, "allowed"), ("_Z15__spirv_ocl_expf", 4, "wrong")),
        *(("_Z10native_expf", 10**6, "allowed"), ("_Z22__spirv_ocl_native_expf", 10**6, "allowed")),
        *(("__nv_fast_expf", 10**6, "allowed"), ("__ocml_native_exp_f32", 10**6, "allowed")),
        ("llvm.nvvm.sin.approx.f", 10**6, "allowed"),
    ],
)
def test_each_spelling_has_its_own_allowance(symbol, steps, grade):
    assert graded(symbol, "float", [3.0], lambda result: [result + steps]) == grade


@pytest.mark.parametrize(
    ("symbol", "x", "changed", "grade"),
    [
        ("_Z8lgamma_rfPi", -0.5, lambda value, sign: [value + 1000, sign], "allowed"),
        ("_Z8lgamma_rfPi", -0.5, lambda value, sign: [value, -sign], "wrong"),
        ("_Z8lgamma_rfPi", np.nan, lambda value, sign: [value, sign + 1], "left_open"),
        ("_Z5fractfPf", -3.0, lambda part, whole: [part ^ (1 << 31), whole], "left_open"),
        ("_Z5fractfPf", -3.0, lambda part, whole: [part, whole * 0], "wrong"),
        ("_Z5fractfPf", -0.0, lambda part, whole: [part * 0, whole], "wrong"),
        ("_Z5frexpfPi", 3.0, lambda part, exponent: [part, exponent + 1], "wrong"),
    ],
)
def test_a_second_output_is_graded_too(symbol, x, changed, grade):
    assert graded(symbol, "float, ptr", [x], changed) == grade


def test_llvms_powi_has_no_limit_and_opencls_pown_has():
    for symbol, grade in (("llvm.powi.f32.i32", "allowed"), ("_Z4pownfi", "wrong")):
        assert graded(symbol, "float, i32", [1.1, 300], lambda x: [x + 100]) == grade
