"""`explain`, on operands and on CTS logs."""

import contextlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from softfloat import SoftfloatError, explain, explain_log, generate
from softfloat.model.operations import all_operations
from softfloat.spec.formats import FLOATS, FORMATS
from softfloat.spec.literals import parse, show
from tests.support import DATA, sampled, thinned

# Each shape of line that the CTS prints: the operation, its operands, and who is at fault.
LINES = [
    ("ERROR: fmod4: -2.000000 ulp error at {0x1p+0 (0x3f800000), 0x1.8p-148 (0x3)}: *0x1p-148 vs. 0x0p+0 (0x00000000) at index: 7",
     "fmod.f32", (0x3F800000, 3), ["libclc"]),
    ("==> ERROR: fmod: nan ulp error at {-0x1.26e13p-128 (0x8024dc26), -0x1.2afc64p+16 (0xc7957e32)}: *-0x1.26e13p-128 vs. nan (0x7fc00000) at index: 0",
     "fmod.f32", (0x8024DC26, 0xC7957E32), ["device"]),
    ("ERROR: fmod16: nan ulp error at {0x1.fffffffffffffp+1023, 0x1.2000000000000p+17}: *0x1.4000000000000p+16 vs. -nan",
     "fmod.f64", (0x7FEFFFFFFFFFFFFF, 0x4102000000000000), ["libclc"]),
    ("ERROR: fmod2: 512.000000 ulp error at {0x1.6p+2 (0x4580), 0x1p+1 (0x4000)}\nExpected: 0x1.8p+0  (half 0x3e00) \nActual: 0x1p+1 (half 0x4000) at index: 3",
     "fmod.f16", (0x4580, 0x4000), ["device"]),
    ("ERROR: fma: -0.500000 ulp error at {0x1.002002p+0, 0x1.ffc004p+0, -0x1.000004p+25} ({0x3f801001, 0x3fffe002, 0xcc000002}): *-0x1.000002p+25 vs. -0x1.000004p+25",
     "fma.f32", (0x3F801001, 0x3FFFE002, 0xCC000002), ["libclc"]),
    ("ERROR: fma8: 1.000000 ulp error at {0x1.8p+0, 0x1.004p+0, -0x1p-24} ({0x3e00, 0x3c01, 0x8001}): *0x1.808p+0 vs. 0x1.804p+0",
     "fma.f16", (0x3E00, 0x3C01, 0x8001), ["CTS reference"]),
    ("ERROR: fmaD3: inf ulp error at {0x1.0000000000000p+0, 0x1.0000000000000p+1, 0x1.0000000000000p+0}: *0x1.0000000000000p+0 vs. inf",
     "fma.f64", (0x3FF << 52, 0x400 << 52, 0x3FF << 52), ["device", "CTS reference"]),
    ("FAIL: fmod(0x80000000, 0x7fc00000) - expected NaN, got 0x80000000",
     "fmod.f32", (0x80000000, 0x7FC00000), ["device"]),
    ("FAIL: fmod(0x80000000, 0x3f800000) - expected 0x80000000, got 0x00000000",
     "fmod.f32", (0x80000000, 0x3F800000), ["device"]),
    ("12) Failure for sub_sat( (char4) 0xffffff80, (char4) 0x01) = *0xffffff80 vs 0x00",
     "sub_sat.i8", (0x80, 1), ["device"]),
    ("0) Failure for sub_sat( (int) 0x00000000, (int) 0x80000000) = *0x7fffffff vs 0x80000000",
     "sub_sat.i32", (0, 0x80000000), ["libclc"]),
    ("ERROR: Data sample 3:1 does not validate! Expected (0x7fffffffffffffff), got (0x8000000000000000), sources (0x0000000000000001, 0x0000000000000001, 0x7fffffffffffffff)\n   Vector long4,long4,long4 FAILED",
     "mad_sat.i64", (1, 1, 2**63 - 1), ["libclc"]),
    ("ERROR: Data sample 0:0 does not validate! Expected (0xff), got (0x01), sources (0x10, 0x10, 0x01)",
     "mad_sat.u8", (16, 16, 1), ["device"]),
    ("Error for vector size 4 found at 0x00000012:  *0x00000002 vs 0x00000003\nInput value: 0x1.4p+1  (convert_int4_sat_rte( float4 ))",
     "convert_sat.i32.f32", (0x40200000,), ["device"]),
    ("Error for vector size 1 found at 0x00000001:  *0x7fffffff vs 0x80000000\nInput value: 0x1p+31  (convert_int_sat( float ))",
     "convert_sat.i32.f32", (0x4F000000,), ["device"]),
    ("Error for vector size 2 found at 0x00000000:  *0x00 vs 0xff\nInput value: 0xffff  (convert_uchar2_sat( short2 ))",
     "convert_sat.u8.i16", (0xFFFF,), ["device"]),
]  # fmt: skip
LOG = "\n".join(f"fmod...\n{line}\nfmod FAILED" for line, *_ in LINES)


def test_a_near_tie(cli):
    status, output, _ = cli(
        "explain", "fma.f32", "0x3f801001", "0x1.ffc004p0", "-33554440", "--json"
    )
    found = json.loads(output)
    assert (status, found["value"]) == (0, "-0x1.000002fffffffffffcp+25")
    right, wrong = found["outcomes"]
    assert (right["result"], right["profiles"], right["cts"]) == (
        "0xcc000001",
        ["exact", "exact ftz", "libclc23", "libclc23 ftz"],
        "passes",
    )
    assert (wrong["result"], wrong["cts"], len(wrong["profiles"])) == ("0xcc000002", "fails", 10)
    assert wrong["rules"][0].startswith("fma-near-tie")


def test_every_difference_has_a_rule():
    operations = sampled(all_operations())
    for operation in thinned(operations, 5):
        cases = generate(operation, 8)
        for row in zip(*cases.operands, strict=True):
            explanation = explain(operation, *row)
            assert all(
                outcome.rules or outcome.results in (explanation.results, None)
                for outcome in explanation.outcomes
            )
            assert str(operation) in str(explanation)


def test_negative_operands_are_not_options(cli):
    for words in (["-0x1.8p1", "-inf"], ["-.5e1", "-nan", "--json"], ["--", "-1", "-0"]):
        assert cli("explain", "fmod.f64", *words)[0] == 0


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("f32", "-0", 0x80000000),
        ("f32", "0.1", 0x3DCCCCCD),
        ("f32", "3F800000", 0x3F800000),
        ("f32", "1.00000005960464477539062500001", 0x3F800001),  # through a double it is a tie
        ("f16", "0x1p-24", 1),
        ("i8", "-128", 0x80),
        ("i8", "10", 10),
        ("u8", "0xff", 255),
        ("f32", "40000000", "bits or a decimal"),
        ("f32", "0x100000000", "too wide"),
        ("f32", "-0x3f800000", "bits take no sign"),
        ("f16", "1e5", "too large"),
        ("f64", "1e999999999", "is not"),
        ("i32", "80000000", "bits or a decimal"),
        ("u8", "-1", "does not fit"),
        ("i8", "1.5", "not an integer"),
    ],
)
def test_literals(name, text, expected):
    if isinstance(expected, int):
        assert parse(FORMATS[name], text) == expected
    else:
        with pytest.raises(SoftfloatError, match=expected):
            parse(FORMATS[name], text)


@given(fmt=st.sampled_from(FLOATS), bits=st.integers(0, 2**64 - 1))
def test_what_is_shown_reads_back(fmt, bits):
    pattern = bits & fmt.mask
    assert parse(fmt, show(fmt, pattern)) == pattern or fmt.is_nan(pattern)


@pytest.mark.parametrize(
    ("line", "word", "operands", "blamed"), LINES, ids=[row[1] for row in LINES]
)
def test_each_shape_of_line(line, word, operands, blamed):
    (verdict,) = explain_log(line).verdicts
    assert (str(verdict.failure.operation), verdict.failure.operands, list(verdict.blame)) == (
        word,
        operands,
        blamed,
    )


def test_a_whole_log_as_windows_saves_it(cli, tmp_path):
    path = tmp_path / "log"
    path.write_bytes(
        f"\ufeff{LOG}\nValues do not match at location 4\x1b[2J\n".replace("\n", "\r\n").encode()
    )
    found = json.loads(cli("explain", "--log", path, "--json")[1])
    assert [failure["operation"] for failure in found["failures"]] == [row[1] for row in LINES]
    assert [item["reason"] for item in found["skipped"]] == ["the line carries no operands"]
    assert cli("explain", "--log", path)[1].count("At fault") == len(LINES) + 1


def test_the_device_modes_change_the_verdict():
    rtz = "ERROR: fma: 1.0 ulp error at {-0x1p-14, 0x1p-24, 0x1.ffcp+15} ({0x8400, 0x0001, 0x7bff}): *0x1.ffcp+15 vs. 0x1.ff8p+15"
    assert "--rounding rtz" in explain_log(rtz).verdicts[0].blame["device"]
    assert list(explain_log(rtz, rounding="rtz").verdicts[0].blame) == ["CTS reference"]
    assert list(explain_log(LINES[0][0], ftz=True).verdicts[0].blame) == ["CTS reference"]


@pytest.mark.parametrize(
    ("log", "message"),
    [
        ("PASSED test.", "no CTS failure"),
        (LINES[0][0][:60], "line 1: the line is cut short"),
        (LINES[0][0].split("0000) at")[0], "line 1: the line is cut short"),
        (LINES[0][0].replace("(0x3f800000)", "(0x3f80000)"), "disagree"),
        (LINES[3][0].split("\nActual")[0], "do not follow"),
        (LINES[-4][0].replace("(0xff)", "(0x42)"), "some other test"),
    ],
)
def test_logs_with_nothing_to_explain(log, message):
    with pytest.raises(SoftfloatError, match=message):
        explain_log(log)


@given(
    line=st.sampled_from([row[0] for row in LINES]),
    edits=st.lists(
        st.tuples(
            st.integers(0, 300),
            st.integers(0, 12),
            st.sampled_from(
                ["", "0x", "0xfffffffff", "}", "({", "nan", ",", "p+99999", "\n", "0x.p1", "-", "٣"]
            ),
        ),
        max_size=3,
    ),
)
def test_a_damaged_log_never_crashes_the_parser(line, edits):
    for position, removed, piece in edits:
        line = line[: position % len(line)] + piece + line[position % len(line) + removed :]
    with contextlib.suppress(SoftfloatError):
        assert "At fault" in str(explain_log(line))


def blamed(log):
    return [(v.failure.line, str(v.failure.operation), *v.blame) for v in log.verdicts]


def stored_log(name):
    return explain_log((DATA / f"faults/logs/{name}.log").read_text())


def test_testfloats_report():
    log = stored_log("testfloat-errors")
    assert blamed(log) == [(2, "fma.f32", "device"), (4, "fma.f32", "device")]
    assert log.verdicts[0].blame["device"].endswith("flags lack underflow")


def test_pocls_report():
    log = stored_log("pocl-convert")
    assert blamed(log) == [(line, "convert_sat.i32.f32", "PoCL reference") for line in (1, 2)]


def test_a_failure_of_another_test_does_not_vanish():
    log = stored_log("divide-beside-mad_sat")
    assert blamed(log) == [(2, "mad_sat.u16", "device"), (5, "div.f16", "device")]
    assert "tie broken wrongly" in log.verdicts[1].blame["device"]


def test_a_conversion_whose_reference_is_wrong():
    log = stored_log("uint-to-float")
    assert blamed(log) == [(line, "convert.f32.u32", "CTS reference") for line in (3, 5)]


@pytest.mark.parametrize(
    ("lines", "reason"),
    [
        ("ERROR: fabs4: 9.0 ulp error at 0x1p+0 (0x3f800000): *0x1p+0 vs. 0x1p+1", "no model of fabs"),
        ("FAIL: maxmag(0x00000000, 0x00000000) - expected 0x00000000, got 0x80000000", "no model of maxmag"),
        ("3) Failure for hadd( (int) 0x1, (int) 0x1) = *0x1 vs 0x0", "no model of hadd"),
        ("ERROR: clBuildProgram failed! (CL_BUILD_PROGRAM_FAILURE)", "finds no case"),
        ("FAIL: hadd type=int2", "finds no case"),
        ("fmod FAILED\nadd_sat FAILED", "add_sat FAILED"),
        ("Segmentation fault (core dumped)", "finds no case"),
        ("=> +00.000001 ....x  expected +00.000002 ....x", "names the function"),
        ("Errors found in f128_rem:\n=> +0000.1 ....x  expected +0000.2 ....x", "no model of f128_rem"),
        ("Errors found in f32_mulAdd:\n+00.000001  +00.000001  +00.000001", "do not follow"),
        ("FAIL: convert_int_sat(float) - sample#: 9 element#: 0 original: 4", "cut short"),
    ],
)  # fmt: skip
def test_every_failure_line_is_accounted_for(lines, reason):
    (skipped,) = explain_log(f"{LINES[0][0]}\n{lines}\nFAILED 2 of 9 tests.").skipped
    assert reason in skipped.reason


MORE_LINES = [
    ("ERROR: divide4: 3.000000 ulp error at {0x1p+0, 0x1.8p+1}: *0x1.555556p-2 vs. 0x1.55555cp-2 (0x3eaaaaae) at index: 0", "div.f32", "device"),
    ("ERROR: divide_cr: -0.7 ulp error at {0x1p+0, 0x1.8p+1}: *0x1.555556p-2 vs. 0x1.555554p-2 (0x3eaaaaaa) at index: 0", "div.f32", "device"),
    ("ERROR: add: 1.000000 ulp error at {0x1p+0, 0x1p+0}: *0x1.0000000000001p+1 vs. 0x1p+1", "add.f64", "CTS reference"),
    ("ERROR: sqrt2: inf ulp error at 0x1p+2 (0x40800000): *0x1p+1 vs. 0x1p+2", "sqrt.f32", "device"),
    ("ERROR: sqrt: 1.0 ulp error at 0x1.0000000000000p+2 (0x4010000000000000): *0x1.0000000000000p+1 vs. 0x1.0000000000001p+1", "sqrt.f64", "device"),
    ("ERROR: rint: 9.0 ulp error at 0x1.4p+1 (half 0x4100)\nExpected: 0x1p+1 (half 0x4000) \nActual: 0x1.8p+1 (half 0x4200)", "rint.f16", "device"),
    ("ERROR: isless4: 1 ulp error at {0x1p+0, 0x1p+1}: *0xffffffff vs. 0x00000000 (index: 3)", "lt.f32", "device"),
    ("ERROR: isequalD2: 1 ulp error at {0x1.0000000000000p+0, 0x1.0000000000000p+1}: *0 vs. -1  (index: 3)", "eq.f64", "device"),
    ("ERROR: remquo: {0.000000, 2} ulp error at {-0x1.8p+1, 0x1.8p+1} ({0xc0400000, 0x40400000}): *{-0x0p+0, -1} ({0x80000000, 0xffffffff}) vs. {-0x0p+0, 1} ({0x80000000, 0x00000001})", "remquo.f32", "device"),
    ("Error for vector size 1 found at 0x00000001:  *0x00000001 vs 0x00000002\nInput value: 0x1.cp+0  (convert_int( float ))", "convert.i32.f32", "device"),
    ("Error for vector size 1 found at 0x00000001:  *0x1p+0 vs 0x1.004p+0\nInput value: 0x1.003p+0  (convert_half_rtz( double ))", "convert.f16.f64", "device"),
    ("Errors found in ui32_to_f32, rounding odd:\n01000001  => +97.000000 ....x  expected +97.000001 ....x", "convert.f32.u32", "device"),
    ("\rErrors found in i64_to_f64, rounding max:\n07FFFDFFFFFFFF7F\n\t=> +439.FFFF7FFFFFFFD ....x  expected +439.FFFF7FFFFFFFE ....x", "convert.f64.i64", "device"),
    ("Errors found in f16_lt_quiet:\n+1F.200  +00.000  => 0 v....  expected 0 .....", "lt_quiet.f16", "device"),
]  # fmt: skip


@pytest.mark.parametrize(("line", "word", "party"), MORE_LINES, ids=[row[1] for row in MORE_LINES])
def test_lines_of_the_other_operations(line, word, party):
    log = explain_log(line)
    assert ([found[1:] for found in blamed(log)], log.skipped) == ([(word, party)], [])
    assert json.loads(json.dumps(log.to_dict()))["failures"][0]["operation"] == word


@pytest.mark.parametrize(
    ("case", "value", "accepted"),
    [
        (("div.f32", 1, 3), "0x1p+0 / 3", "within 2.5 ulp"),
        (("sqrt.f16", 2), None, "within 1.5 ulp"),
        (("sqrt.bf16", 2), None, "irrational, about 1.41421356"),
        (("convert.i32.f32", 2**40), "0x1p+40", "x86   gives 0x80000000"),
        (("remquo.f32", 7, 2), "-0x1p+0", "right modulo 128"),
        (("sqrt.f64", 0.25), "0x1p-1", "accepts 0x3fe0000000000000"),
        (("convert.i8.f32", 1000), "0x1.f4p+9", "accepts anything"),
        (("fma.bf16", 0, 0, 0), "0x0p+0", "has no such test"),
    ],
)
def test_exact_values_and_allowances(case, value, accepted):
    explanation = explain(*case)
    assert (explanation.to_dict()["value"], accepted in str(explanation)) == (value, True)


def test_explanations_print_as_text():
    log = explain_log(LOG)
    for printed in (log, log.verdicts[0], explain("fmod.f32", 1, 3)):
        assert repr(printed) == str(printed)


def test_a_log_ends_with_a_tally(cli, tmp_path):
    log = tmp_path / "cts.log"
    root = "ERROR: sqrt: 4.0 ulp error at 0x1p+1 (0x40000000): *0x1.6a09e6p+0 vs. 0x1.6a09eep+0\n"
    log.write_text(f"{root}{root}ERROR: fabs: 5.0 ulp error at 0x1p+0: *0x1p+0 vs. 0x1p-1\n")
    output = cli("explain", "--log", log)[1]
    assert "no model of fabs\n" in output
    assert output.endswith("at fault:\n      2  device, in sqrt.f32\n      1  not explained\n")
    assert "put --log before it" in cli("explain", log)[2]
