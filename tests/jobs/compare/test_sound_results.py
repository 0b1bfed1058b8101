"""Results that OpenCL allows are never wrong, though nothing can be traced to show why."""

import ctypes
from math import inf, nan

import numpy as np
import pytest

import softfloat
from oracles.tools import require_tools
from softfloat import compare
from softfloat.jobs.compare import evidence
from tests.jobs.compare.kernels import write_kernel
from tests.support import require_device

F = np.float32
GREATEST = float(np.finfo(F).max)
EXP2 = "%e = call float @llvm.exp2.f32(float %x)"
DECLARATIONS = """declare float @_Z4coshf(float)
declare float @_Z8half_expf(float)
declare float @_Z10native_expf(float)
declare float @_Z3mixfff(float, float, float)
declare float @_Z8lgamma_rfPi(float, ptr)
declare float @_Z6remquoffPi(float, float, ptr)"""


@pytest.fixture
def judged(tmp_path):
    def run(lines, x, results=None):
        kernel, x = write_kernel(tmp_path, *lines, after=DECLARATIONS), F(x)
        given = None if results is None else F(results)
        return compare(kernel, [np.full_like(x, 7), x], len(x), results=given)

    return run


def toward_zero(x):
    return softfloat.exp2(F(x), rounding="rtz")


def test_a_nan_does_not_let_two_rounding_modes_pass_for_one(judged):
    x = np.random.default_rng(0).uniform(1, 100, 64).astype(F)
    x[0] = nan
    results = softfloat.mul(x, F(3), rounding="rtz")
    results[32:] = x[32:] * F(3)
    assert judged(["%r = fmul float %x, 3.0"], x, results).cause is None


def test_copies_of_one_value_do_not_prove_a_rounding_mode(judged):
    x = np.linspace(1, 2, 64, dtype=F)
    results = softfloat.mul(toward_zero(x), F(3), rounding="rtz")
    lines = EXP2, "%r = fmul float %e, 3.0"
    assert judged(lines, x, results).verdict == "wrong"
    needs_both = (results != toward_zero(x) * F(3)) & (results != softfloat.exp2(x) * F(3))
    copies = np.full(64, needs_both.argmax())
    assert judged(lines, x[copies], results[copies]).verdict is None


def test_a_cause_is_not_blamed_for_a_result_that_no_buffer_shows(judged):
    """To round toward zero is wrong only where exp2 overflows, and the kernel drops that result."""
    x = F([*np.linspace(1, 2, 63), 200])
    lines = EXP2, "%is = fcmp olt float %x, 100.0", "%r = select i1 %is, float %e, float 0.0"
    assert judged(lines, x, np.where(x < 100, toward_zero(x), 0)).verdict is None


def in_turn(*names):
    """Returns the lines that make %r the first of those values in work-item 0, and so on."""
    lines = [f"%r0 = select i1 true, float %{names[0]}, float 0.0"]
    for n, name in enumerate(names[1:], 1):
        lines += [f"%is{n} = icmp eq i64 %i, {n}"]
        lines += [f"%r{n} = select i1 %is{n}, float %{name}, float %r{n - 1}"]
    return [*lines, f"%r = bitcast float %r{len(names) - 1} to float"]


def test_an_allowance_reaches_across_each_end_of_the_range_and_no_further(judged):
    lines = [
        EXP2,
        "%half = call float @_Z8half_expf(float %x)",
        "%zero = fmul float %half, 0.0",
        "%native = call float @_Z10native_expf(float %x)",
        "%mix = call float @_Z3mixfff(float %x, float 0.0, float 0.5)",
        "%quotient = fdiv float 1.0, %x",
    ]
    sound = [
        ("e", 128, GREATEST),
        ("half", 88.7229, 3.402e38),
        ("zero", 88.7228, nan),
        ("half", -87.3365, 0),
        ("native", 100, 1),
        ("mix", inf, inf),
    ]
    faulty = [("e", 129, GREATEST), ("e", -125, 0), ("quotient", 0, GREATEST)]
    names, x, results = zip(*sound, *faulty, strict=True)
    report = judged([*lines, *in_turn(*names)], x, results)
    assert (report.verdict, report.mismatches) == ("wrong", len(x))
    assert report.reason.endswith(f"could give {len(faulty)} values")


def second_result(call):
    """Returns the lines of a kernel that stores the integer of a call as a float's bits."""
    lines = "%p = alloca i32", f"%v = call float {call}, ptr %p)", "%n = load i32, ptr %p"
    return *lines, "%r = bitcast i32 %n to float"


def test_only_the_lowest_bits_of_a_quotient_are_fixed(judged):
    lines = second_result("@_Z6remquoffPi(float %x, float 1.0")
    report = judged(lines, [1001, 300, 300], np.int32([1001, 44, 301]).view(F))
    assert (report.verdict, report.mismatches) == ("wrong", 1)


def test_an_open_sign_is_identical_in_a_file_and_beside_an_inexact_value_that_is_unused(judged):
    lines = second_result("@_Z8lgamma_rfPi(float %x")
    assert judged(lines, [nan, -inf], np.int32([1, 77]).view(F)).verdict == "identical"
    assert judged(lines, [nan, -inf, *np.linspace(-9.9, -0.1, 62)]).verdict == "identical"


def test_a_device_is_not_blamed_where_the_reference_corrects_the_models_body(judged, monkeypatch):
    """No operand is known that a body guesses wrongly, so glibc's coshf plays the reference."""
    coshf = ctypes.CDLL("libm.so.6").coshf
    coshf.restype, coshf.argtypes = ctypes.c_float, [ctypes.c_float]

    def reference(operands):
        return [np.vectorize(coshf, [F])(operands[0].view(F)).view(np.uint32)]

    monkeypatch.setattr(evidence, "evaluation", lambda *_: reference)
    report = judged(["%r = call float @_Z4coshf(float %x)"], np.linspace(1, 9, 128))
    assert report.verdict == "identical"


@pytest.mark.usefixtures("no_remedy")
def test_what_a_device_may_give_is_not_wrong_when_it_comes_from_a_file(tmp_path):
    require_tools("clang-15")
    require_device("vulkan")
    (kernel := tmp_path / "k.cl").write_text(
        "kernel void k(global float *out, global const float *in) {"
        " size_t i = get_global_id(0); float x = in[i];"
        " out[i] = cosh(x); out[16 + i] = mix(x, 0.f, 0.5f); }"
    )
    x = F(
        [0, -0.0, 1, 10, 100, 128, 89.41599, 89.415985, -150, 1e-45, GREATEST, inf, -inf, nan, 2, 3]
    )
    arguments = [np.zeros(32, F), x]
    live = compare(kernel, arguments, 16, device="vulkan")
    dumped = compare(kernel, arguments, 16, results=np.array(live.got[0]))
    assert dumped.verdict != "wrong" or live.verdict == "wrong"
