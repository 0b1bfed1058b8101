"""The causes that `check` names in the maths library, and how `explain` shows its functions."""

import json

import numpy as np
import pytest

from softfloat import check, explain, explain_log, generate
from softfloat.checker.logs.entries import entries
from softfloat.checker.logs.failure import Failure
from tests.support import DATA

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
APPROXIMATE = "not correctly rounded"


def flushed(x):
    return np.where(np.abs(x) < np.finfo(x.dtype).tiny, 0 * x, x)


def sine_with_a_short_pi(x):
    turn = np.float64(np.float32(2 * np.pi))
    return np.sin(x - np.rint(x / turn) * turn)


def causes(word, device):
    x = generate(word, 1500).operands[0].view(np.float32)
    return check(word, [x], device(x).astype(np.float32)).causes


@pytest.mark.parametrize(
    ("word", "device", "cause"),
    [
        ("exp.f32", lambda x: np.exp(x / np.float64(2)).astype(np.float32) ** 2, APPROXIMATE),
        ("exp.f32", lambda x: flushed(np.exp(flushed(x))), "subnormal flushed"),
        ("exp.f32", lambda x: np.exp2(x * np.float32(1.442695)), "coarse approximation"),
        ("exp.f32", np.exp2, "computes exp2 instead"),
        ("exp.f32", lambda x: np.where(np.isinf(x), np.nan, np.exp(x)), "special case mishandled"),
        ("sin.f32", sine_with_a_short_pi, "argument reduction"),
        ("expm1.f32", lambda x: np.exp(x) - 1, "cancellation"),
    ],
)
def test_a_faulty_function_has_its_cause(word, device, cause):
    found = causes(word, device)
    assert cause in found
    assert "unexplained" not in found


def test_noise_is_not_taken_for_a_poor_argument_reduction():
    noise = np.random.default_rng(0).integers(2**32, size=1500, dtype=np.uint32).view(np.float32)
    assert not {"argument reduction", "cancellation"} & set(causes("sin.f32", lambda _: noise))


@pytest.mark.parametrize(
    ("word", "operands", "right", "wrong"),
    [
        ("pown.f32", (0x7F800001, 0), [(0x3F800000,), (0x7FC00001,)], (0,)),
        ("ilogb.f32", (0,), [(0x80000000,), (0x80000001,)], (0x7FFFFFFF,)),
        ("ilogb.f32", (0x7FC00000,), [(0x80000000,), (0x7FFFFFFF,)], (0x80000001,)),
        ("lgamma_r.f32", (0xFF800000,), [(0x7F800000, 0), (0x7F800000, 1)], (0, 0)),
        ("modf.f32", (0x7FC00000,), [(0x7FC00000, 0xFFC00123)], (0x7FC00000, 0)),
    ],
)
def test_each_valid_choice_passes(word, operands, right, wrong):
    def passes(results):
        columns = tuple(np.uint32([x]) for x in results)
        got = columns if len(columns) > 1 else columns[0]
        return check(word, [np.uint32([x]) for x in operands], got).ok

    assert all(map(passes, right))
    assert not passes(wrong)


@pytest.mark.parametrize(
    ("case", "value", "shown"),
    [
        (("exp.f32", 1), None, "exact value  about 2.7182818284590452354"),
        (("exp.f32", 1e6), None, "above 2^2000 in size"),
        (("exp.f32", "-inf"), "0x0p+0", "within 3 ulp"),
        (("atan2.f32", "-0", -1), None, "about -3.14159265358979"),
        (("pown.f32", 1.5, 2), "0x1.2p+1", "within 16 ulp"),
        (("pown.f32", 0, 0), "0x1p+0", "only 0x3f800000, in its test of edge cases"),
        (("sin.f32", "inf"), None, "accepts any NaN"),
        (("lgamma_r.f32", 3), None, "accepts any number"),
        (("ilogb.f32", 0), None, "accepts 0x80000000 or 0x80000001"),
        (("nextafter.f16", 0, 1), None, "also either zero or 0x0400"),
        (("ldexp.f32", 3, -1), "0x1.8p+0", "b  0xffffffff (-1)"),
    ],
)
def test_real_values_and_allowances(case, value, shown):
    explanation = explain(*case)
    as_json = json.loads(json.dumps(explanation.to_dict(), allow_nan=False))
    assert (as_json["value"], shown in str(explanation)) == (value, True)


def test_a_log_of_the_library():
    text = (DATA / "faults/logs/maths.log").read_text()
    log = explain_log(text)
    assert not log.skipped
    assert [(str(x.failure.operation), *x.blame) for x in log.verdicts] == [
        ("ldexp.f32", "device"),
        ("ldexp.f32", "CTS reference"),
        ("erfc.f32", "device"),
        ("tgamma.f32", "device"),
        ("sin.f32", "device"),
        ("sin.f32", "device"),
        ("sincos.f16", "device"),
        ("tgamma.f32", "device"),
    ]
    assert "only without subnormal support" in log.verdicts[2].blame["device"]
    assert "6.182 ulp from the real value, where the CTS allows 4 ulp" in str(log.verdicts[4])
    for verdict in log.verdicts[2:]:  # the CTS measured these itself
        error = verdict.to_dict()["error_ulps"]
        assert error == pytest.approx(verdict.failure.reported_ulps, abs=1e-4)


def test_a_real_log_of_pocl():
    """PoCL 3.1 has wrong signs of zeros, which only the CTS's test of edge cases finds."""
    log = explain_log((DATA / "cts/pocl-edge-cases.log").read_text())
    assert (len(log.verdicts), log.skipped) == (3, [])
    for verdict in log.verdicts:
        assert "sign of zero" in verdict.blame["device"]
        assert not verdict.explanation.accepts(verdict.failure.got_results, may_flush=False)


# The CTS printed all these lines, but for the vector sizes and the half_ in their names.
LINES = [
    ("ERROR: exp: 6.000000 ulp error at 0x1p-126 (0x00800000): *0x1p+0 vs. 0x1.000006p+0", "exp.f32"),
    ("ERROR: sincosD: {4.250488, -0.580078} ulp error at 0x1.bffffffffffffp-1: *{0x1.88fb7640b8da1p-1, 0x1.4830bd7d4ceb5p-1} vs. {0x1.88fb7640b8da5p-1, 0x1.4830bd7d4ceb4p-1}", "sincos.f64"),
    ("ERROR: frexpD16: {inf, 748875516} ulp error at -0x1.73866777e8c88p-194: *{-0x1.73866777e8c88p-1, -193} vs. {0x1.7cccfdf5bb207p+116, 748875323}", "frexp.f64"),
    ("ERROR: frexp3: {1163.523438, -1396924551} ulp error at -0x1.24p+5: *{-0x1.24p-1, 6} vs. {-0x1.1e8p-9, -1396924545}", "frexp.f16"),
    ("ERROR: exp2: 4.144730 ulp error at 0x1.4c7746p-5 (0x3d263ba3): *0x1.0a9a7p+0 vs. 0x1.0a9a78p+0", "exp.f32"),
    ("ERROR: exp216: 6.000000 ulp error at -0x1.4p+3 (0xc1200000): *0x1p-10 vs. 0x1.000006p-10", "exp2.f32"),
    ("ERROR: half_exp4: -8388616.000000 ulp error at -0x1.62e42ep+3 (0xc1317217): *0x1.00001p-16 vs. 0x0p+0", "exp.f32"),
    ("ERROR: atan22: -7.150007 ulp error at {-0x1.ffffdep+0 (0xbfffffef), -0x1.fffffcp+0 (0xbffffffe)}: *-0x1.2d97ccp+1 vs. -0x1.2d97dap+1 (0xc016cbed) at index: 3001", "atan2.f32"),
    ("ERROR: pown: -9.001951 ulp error at {0x1.004p+3 (0x4801), -1}\nExpected: 0x1.ff8p-4 (half 0x2ffe) \nActual: 0x1.fd4p-4 (half 0x2ff5) at index: 3003", "pown.f16"),
    ("ERROR: pown: -17.070866 ulp error at {0x1.86e9bcp-1 (0x3f4374de), -1}: *0x1.4f4c0ep+0 (0x3fa7a607) vs. 0x1.4f4becp+0 (0x3fa7a5f6) at index: 3006", "pown.f32"),
    ("ERROR: ldexp8: -0.562500 ulp error at {-0x1.ffffffffffdc0p-189, -843}: *-0x0.007ffffffffffp-1022 vs. -0x0.0080000000000p-1022", "ldexp.f64"),
    ("ERROR: ilogb: 1 ulp error at -0x1.ffcp-13 (0x8bff): *-13 vs. -12", "ilogb.f16"),
    ("ERROR: ilogb: 1 ulp error at -0x1.f1739ap+96 (0xeff8b9cd): *96 vs. 97", "ilogb.f32"),
    ("ERROR: ilogbD: 1 ulp error at -0x1.ae8be6c233777p+383: *383 vs. 382", "ilogb.f64"),
    ("ERROR: tanh: 2.370069 ulp error at 0x1.3d8p+0 (half 0x3cf6)\nExpected: 0x1.b1p-1 (half 0x3ac4) \nActual: 0x1.b18p-1 (half 0x3ac6)", "tanh.f16"),
    ("ERROR: log: -3.078613 ulp error at 0x1.34aea61337226p-133 (0x37a34aea61337226): *-0x1.70017984d5fa1p+6 vs. -0x1.70017984d5fa4p+6", "log.f64"),
    ("ERROR: modf: {1.000000, -1.000000} ulp error at -0x1.6b127ap-121: *{-0x1.6b127ap-121, -0x0p+0} vs. {-0x1.6b1278p-121, -0x1p-149}", "modf.f32"),
    ("ERROR: reciprocal2: -nan ulp error at -0x0p+0 (0x80000000): *-inf vs. -nan", "div.f32"),
]  # fmt: skip


@pytest.mark.parametrize(("text", "word"), LINES, ids=[row[1] for row in LINES])
def test_each_form_of_line(text, word):
    (failure,) = entries(text)
    assert str(failure.operation) == word


@pytest.mark.parametrize("text", [text for text, _ in LINES[:2]])
def test_the_reference_is_blamed_for_failing_a_result_within_the_allowance(text):
    assert list(explain_log(text).verdicts[0].blame) == ["CTS reference"]


def test_a_half_function_has_its_own_allowance():
    text = next(text for text, _ in LINES if "half_exp" in text)
    assert "where the CTS allows 8192 ulp.\n  At fault: device" in str(explain_log(text))


def test_a_heading_settles_what_a_line_leaves_in_doubt():
    def operation(text):
        return str(next(entries(text)).operation)

    line = "ERROR: exp2: 9.0 ulp error at 0x0p+0 (0x00000000): *0x1p+0 vs. 0x1p+1"
    assert operation(line) == "exp2.f32"
    assert operation(f"  2:  exp fp32  ....\n{line}") == "exp.f32"
    assert operation(f"  2:  exp fp32  ....passed\n{line}") == "exp2.f32"

    line = "ERROR: frexp: {0.000000, 1} ulp error at 0x1p+0: *{0x1p-1, 1} vs. {0x1p-1, 2}"
    assert "fits halves too" in next(entries(line)).caveat
    assert operation(f"  3:  frexp fp16  ....\n{line}") == "frexp.f16"


def test_a_relaxed_test_has_its_own_allowance():
    line = "ERROR: sin: 16385.0 ulp error at 0x1p+0 (0x3f800000): *0x1.aed548p-1 vs. 0x1.af554ap-1"
    relaxed = str(explain_log(f"  1:  sin fp32  rlx....\n{line}"))
    assert "where the CTS allows 2^-11" in relaxed
    assert "At fault: device" in relaxed


def test_no_line_that_is_cut_short_is_explained_wrongly():
    for text, _ in LINES[1:4]:
        for end in range(text.index("{"), len(text)):
            assert not any(isinstance(entry, Failure) for entry in entries(text[:end]))


def bits(*patterns):
    return np.array(patterns, np.uint32)


def test_a_nan_for_a_signalling_one_is_valid_but_fails_the_cts():
    case = "pow.f32", [bits(0x7F800001), bits(0)], bits(0x7FC00001)
    assert check(*case).ok
    assert check(*case, accept="cts").causes == {"signalling NaN not ignored": 1}
    assert "A NaN is valid too" in str(explain("pow.f32", "0x7f800001", "0"))
    assert "A NaN is valid too" not in str(explain("pow.f32", "0x7fc00001", "0"))


def test_explain_says_that_a_number_passes_just_past_overflow():
    assert "0x7f800000, or any number within 3 ulp" in str(explain("exp.f32", "0x42b17218"))
    assert "accepts 0x7f800000." in str(explain("exp.f32", "100"))


def test_only_what_a_zero_operand_would_give_counts_as_flushed():
    got = bits(0xFF800000, 0x7F7FFFFF, 0x7FC00000)
    report = check("log.f32", [bits(1, 1, 1)], got, ftz=True, accept="cts")
    assert report.unmeasured == {"flushed": 1, "NaN, infinity or overflow": 1}
    assert (report.mismatches, report.max_ulp > 1e40) == (2, True)


@pytest.mark.parametrize(
    ("word", "accept", "x", "got"),
    [
        ("log.f32", "cts-relaxed", [0.25, 1 - 2**-24], [0, 0]),
        ("exp10.f32", "cts-relaxed", [1, 1], [11, 10.001]),
        ("sin.f32", "cts", [-0.0, 2**-20], [0, 2**-20 + 2**-43]),
    ],
)
def test_a_note_counts_the_results_that_only_the_cts_passes(word, accept, x, got):
    report = check(word, [np.float32(x)], np.float32(got), accept=accept)
    assert (report.ok, report.tolerated, report.overlooked) == (True, 2, 1)
    assert "1 result broke the OpenCL specification" in report.to_dict()["notes"][-1]
