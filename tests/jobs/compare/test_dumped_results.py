"""Results that were made elsewhere, here by NumPy, are judged without running anything again."""

import numpy as np
import pytest

from softfloat import SoftfloatError, clc_fmod, compare
from tests.jobs.compare.kernels import write_kernel

F = np.float32
X = np.random.default_rng(2).uniform(1, 100, 256).astype(F)
TRIPLE = "%r = fmul float %x, 3.0"


@pytest.fixture
def judged(tmp_path):
    def run(lines, results, x=X, after="", **options):
        kernel = write_kernel(tmp_path, *lines, after=after)
        return compare(kernel, [np.zeros_like(x), x], len(x), results=results.astype(F), **options)

    return run


def toward_zero(exact):
    nearest = exact.astype(F)
    return np.where(abs(nearest) > abs(exact), np.nextafter(nearest, F(0)), nearest)


@pytest.mark.parametrize(
    ("line", "exact", "verdict"),
    [
        (TRIPLE, X.astype(float) * 3, "wrong"),
        ("%r = fdiv float %x, 3.0", X.astype(float) / 3, "allowed"),
    ],
)
def test_another_rounding_mode_is_named_and_judged_at_its_site(line, exact, verdict, judged):
    report = judged([line], toward_zero(exact))
    assert (report.verdict, "toward zero" in report.cause) == (verdict, True)
    assert [(site.line, site.ulps) for site in report.sites] == [(7, 1)]


@pytest.mark.parametrize(("options", "verdict"), [({}, None), ({"ftz": True}, "identical")])
def test_flushing_is_named_but_only_the_user_knows_if_the_device_may(options, verdict, judged):
    x = X * F(2.0**-130)
    report = judged([TRIPLE], np.where(x < 2.0**-126, 0, x * F(3)), x, accept="cts", **options)
    assert (report.verdict, report.ok) == (verdict, bool(verdict))
    assert verdict or "flushed" in report.cause


def test_a_build_of_libclc_is_named(judged):
    x = X * F(2.0**-140)
    report = judged(["%r = frem float %x, 0x3770000000000000"], clc_fmod(x, F(2.0**-136)), x)
    assert (report.verdict, "the profile" in report.cause) == (None, True)  # it flushes
    assert [site.operation for site in report.sites] == ["fmod"]


def test_a_module_may_permit_flushing_itself(judged):
    x, after = X * F(2.0**-130), 'attributes #0 = { "denormal-fp-math-f32"="preserve-sign" }'
    report = judged([TRIPLE], np.where(x < 2.0**-126, 0, x * F(3)), x, after)
    assert report.verdict == "allowed"


def test_a_module_that_rounds_toward_zero_is_refused(judged):
    after = "!spirv.ExecutionMode = !{!0}\n!0 = !{ptr @k, i32 4463, i32 32}"
    with pytest.raises(SoftfloatError, match="RoundingModeRTZ"):
        judged([TRIPLE], X, after=after)


@pytest.mark.parametrize(("flag", "verdict"), [("", "wrong"), ("contract", "identical")])
def test_fusing_across_instructions_needs_permission(flag, verdict, judged):
    lines = f"%p = fmul {flag} float %x, %x", f"%r = fsub {flag} float 3.0, %p"
    report = judged(lines, 3 - X.astype(float) ** 2)
    assert (report.verdict, "line 7 is fused with line 8" in str(report).lower()) == (verdict, True)


@pytest.mark.parametrize(("error", "verdict"), [(1, None), (1000, "wrong")])
def test_an_unexplained_error_is_wrong_only_beyond_every_allowance(error, verdict, judged):
    results = X / F(3)
    results.view(np.uint32)[5] += error
    report = judged(["%r = fdiv float %x, 3.0"], results, accept="cts")
    assert (report.verdict, report.ok, report.mismatches) == (verdict, False, 1)


def test_each_execution_may_fuse_or_not_but_may_do_nothing_else(judged):
    call = "call float @llvm.fmuladd.f32"
    lines = (
        f"%a = {call}(float %x, float %x, float 1.0)",
        f"%r = {call}(float %a, float 3.0, float %x)",
    )
    mixed = (X.astype(float) ** 2 + 1).astype(F) * F(3) + X
    assert judged(lines, mixed).verdict == "identical"
    mixed.view(np.uint32)[9] += 64
    assert judged(lines, mixed).mismatches == 1


AS_FLOAT = "%r = bitcast i32 %m to float"
LOW_BYTE = "%low = and i32 %n, 255", "%m = or i32 %low, 1065353216", AS_FLOAT
CAST = "%n = fptosi float %x to i32"
NAN = "%p = fmul float %x, 0.0", "%n = bitcast float %p to i32"


@pytest.mark.parametrize(("lines", "special", "low"), [([CAST], 1e30, X), (NAN, np.inf, 0 * X)])
def test_an_open_result_excuses_only_the_bits_that_it_reaches(lines, special, low, judged):
    x, bits = X.copy(), low.astype(np.uint32) | F(1).view(np.uint32)
    x[3], bits[3] = special, 0x3F800077
    assert judged([*lines, *LOW_BYTE], bits.view(F), x).verdict == "identical"
    bits[3] = 0x3F800177
    report = judged([*lines, *LOW_BYTE], bits.view(F), x)
    assert (report.verdict, report.mismatches) == ("wrong", 1)


@pytest.mark.parametrize(("result", "verdict"), [(-(2.0**31), "identical"), (0.5, None)])
def test_a_value_that_no_usual_cast_would_give_is_not_passed(result, verdict, judged):
    x, results = X.copy(), np.trunc(X)
    x[3], results[3] = 1e30, result
    assert judged([CAST, "%r = sitofp i32 %n to float"], results, x).verdict == verdict


CHAOS = [
    "%z0 = fdiv float %x, 101.0",
    *(
        f"%y{n} = fsub float 1.0, %z{n}\n%p{n} = fmul float %y{n}, %z{n}\n%z{n + 1} = fdiv float %p{n}, 0.2578125"
        for n in range(60)
    ),
    "%r = fneg float %z60",
]


def test_errors_that_grow_without_bound_are_no_proof_of_a_fault(judged):
    z = X / F(101)
    for _ in range(60):
        z = (1 - z) * z * (1 / F(0.2578125))  # within 2.5 ULP of the quotient
    report = judged(CHAOS, -z)
    assert (report.verdict, report.mismatches > 200) == (None, True)


def test_allowed_errors_that_may_cancel_are_no_proof_of_a_fault(judged):
    lines = "%t = fmul float %x, 3.0", "%a = fdiv float %x, 7.0", "%b = fdiv float %t, 21.0"
    lines += (
        "%d = fsub float %a, %b",
        "%is = fcmp ogt float %d, 0.0",
        "%r = select i1 %is, float %d, float -1.0",
    )
    difference = X * (1 / F(7)) - X * F(3) * (1 / F(21))
    report = judged(lines, np.where(difference > 0, difference, -1))
    assert (report.verdict, report.mismatches > 20) == (None, True)


@pytest.mark.parametrize(("last", "verdict"), [("bitcast", None), ("fneg", "identical")])
def test_integers_that_read_as_nans_do_not_pass_with_other_bits(last, verdict, judged):
    ids = np.int32([*range(-2, -130, -1), *range(1, 129)])
    line = f"%r = {last} float %x" + " to float" * (last == "bitcast")
    results = np.where(ids < 0, ids - 1, ids ^ np.int32(-(2**31) * (last == "fneg")))
    assert judged([line], results.view(F), ids.view(F)).verdict == verdict


def test_a_gate_sees_the_verdict_on_values_that_pass_by_ulp(judged):
    report = judged([TRIPLE], np.nextafter(X * F(3), F(0)), ulp=1).to_dict()
    assert (report["ok"], report["verdict"], report["checks"][0]["verdict"]) == (
        True,
        "wrong",
        "wrong",
    )


def test_an_equality_that_an_allowed_error_can_turn_is_no_proof_of_a_fault(judged):
    lines = "%q = fdiv float %x, 3.0", "%p = fmul float %q, 3.0", "%is = fcmp oeq float %p, %x"
    results = np.where(X / F(3) * F(3) == X, 1, 2)
    results[np.argmax(results == 2) or 0] ^= 3
    assert judged([*lines, "%r = select i1 %is, float 1.0, float 2.0"], results).verdict is None


def test_a_product_that_was_changed_in_memory_is_not_fused(judged):
    lines = (
        "%t = alloca float\n%p = fmul contract float %x, %x\nstore float %p, ptr %t",
        "call void @clear(ptr %t)\n%q = load float, ptr %t\n%r = fadd contract float %q, 1.0",
    )
    clear = "define void @clear(ptr %t) {\nstore float 0.0, ptr %t\nret void\n}"
    assert judged(lines, X.astype(float) ** 2 + 1, after=clear).verdict == "wrong"


def test_the_other_fusing_than_the_one_asked_for_is_allowed(judged):
    line = "%r = call float @llvm.fmuladd.f32(float %x, float %x, float 1.0)"
    report = judged([line], X * X + 1, fmuladd="fma")
    assert (report.verdict, report.ok, report.sites[0].cause) == ("allowed", False, "not fused")


@pytest.mark.parametrize(
    ("least", "verdict"), [(0.0, "identical"), (-0.0, "identical"), (5.0, "wrong")]
)
def test_the_lesser_of_two_zeros_is_either_of_them(least, verdict, judged):
    x, results = -X, -X
    x[3], results[3] = -0.0, least
    lines = ["%r = call float @llvm.minnum.f32(float %x, float 0.0)"]
    assert (
        judged(lines, results, x, "declare float @llvm.minnum.f32(float, float)").verdict == verdict
    )
