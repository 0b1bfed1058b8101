"""What `explain --log` takes from the lines around a failure, and causes that it shares with `check`."""

import numpy as np
import pytest

from softfloat import SoftfloatError, check, explain, explain_log, generate
from tests.support import DATA

STORE = "Failure at [4] with 0x1.800000p-24: *0x0001 vs 0x0002,  vector_size = 1, address_space = global"
FLUSHED = "ERROR: sqrt: -9.0 ulp error at 0x1p-140 (0x00000200): *0x1p-70 vs. 0x0p+0"


def stored(name):
    return (DATA / f"faults/logs/{name}.log").read_text()


def blamed(text):
    log = explain_log(text)
    assert not log.skipped
    return [(str(x.explanation.exact), *x.blame) for x in log.verdicts]


def test_lines_that_sum_up_a_failure_are_not_more_failures():
    assert blamed(stored("one-failure")) == [("convert.f16.f64 exact rtn", "CTS reference")]
    other = "*** convert_intn_sat( floatn ) FAILED **"
    assert len(explain_log(stored("one-failure") + other).skipped) == 1


def test_a_test_that_passes_has_no_failures():
    for text in (stored("passing-run"), "fma...\nError: trying a smaller buffer\nfma passed"):
        with pytest.raises(SoftfloatError, match=r"can be explained$"):
            explain_log(text)
    crashed = "fma...\nSegmentation fault\nfma...\nfma passed"
    assert len(explain_log(f"{FLUSHED}\n{crashed}").skipped) == 1


@pytest.mark.parametrize(
    ("text", "model", "party"),
    [
        (stored("vstore-half"), "convert.f16.f32 exact rte", "CTS reference"),
        (f"vstore_half_rtz...\n{STORE}\nvstore_half_rtz FAILED", "convert.f16.f32 exact rtz", "device"),
        (f"{STORE} (double precision)\nvstorea_half_rtn FAILED", "convert.f16.f64 exact rtn", "device"),
        (STORE, "convert.f16.f32 exact rte", "CTS reference"),
        ("3)  (of 64) Failure at 0x3c00:  0x0p+0 vs *0x1p+0  (0x00000000 vs *0x3f800000)  vector_size = 1", "convert.f32.f16 exact", "device"),
    ],
)  # fmt: skip
def test_stores_and_loads_of_halves(text, model, party):
    ((found, *parties),) = blamed(text)
    assert (found.startswith(model), parties) == (True, [party])


def test_testfloats_names_give_the_rounding_mode():
    assert blamed(stored("testfloat-rx")) == [("convert.u32.f32 exact rtz", "device")] * 2


@pytest.mark.parametrize(
    ("name", "results", "party"),
    [
        ("f32_to_i32_rx_max", "00000002 .....  expected 00000002 ....x", "device"),
        ("f32_to_i32_r_minMag", "00000001 ....x  expected 00000001 .....", "device"),
        ("f32_to_i32_rx_min", "00000001 ....x  expected 00000001 .....", "TestFloat reference"),
        ("f32_roundToInt_x", "+80.000000 .....  expected +80.000000 ....x", "device"),
        ("f32_roundToInt_r_near_maxMag", "+7F.000000 .....  expected +80.000000 .....", "device"),
    ],
)
def test_testfloats_names_say_whether_inexact_is_raised(name, results, party):
    ((_, *parties),) = blamed(f"Errors found in {name}:\n+7F.400000  => {results}")
    assert parties == [party]


def test_the_logs_own_lines_give_the_devices_modes():
    assert blamed(FLUSHED)[0][1:] == ("device",)
    assert blamed(f"Testing with FTZ mode ON for floats? YES\n{FLUSHED}")[0][1:] == (
        "CTS reference",
    )
    assert blamed(f"Testing with FTZ mode ON for halfs? YES\n{FLUSHED}")[0][1:] == ("device",)
    assert blamed(f"Running in RTZ mode? YES\n{FLUSHED}")[0][0].endswith("rtz")


def test_a_returned_dividend_has_one_cause_in_a_log_and_in_a_check():
    cause = "subnormal dividend returned"
    assert all(cause in x.blame["device"] for x in explain_log(stored("remainder")).verdicts)
    cases = generate("remainder.f32", 2000, profile="clspv", ftz=True)
    x, y = cases.operands
    passes_through = ((x & 0x7F800000) == 0) & ((cases.result & 0x7FFFFFFF) == 0)
    got = np.where(passes_through & ((y & 0x7F800000) != 0), x, cases.result)
    report = check("remainder.f32", [x, y], got, profile="clspv", ftz=True)
    assert set(report.causes) == {cause, "subnormal kept"}


def test_a_report_names_every_mechanism_that_fits():
    x, y, got = np.uint32([[0x3E800001], [0x00800001], [0x00200000]])
    report = check("mul.f32", [x, y], got)
    assert (list(report.causes), report.also_fit) == (["other rounding mode"], ["sticky bit lost"])
    assert "fit as well: sticky bit lost" in str(report)


@pytest.mark.parametrize("fpu", ["x86", "arm", "riscv"])
def test_an_fpu_does_not_change_what_the_cts_accepts(fpu):
    for case in (("fmin.f32", "0x7f800001", 1.0), ("convert.i32.f32", 2.0**40)):
        plain, chosen = explain(*case), explain(*case, fpu=fpu)
        assert str(chosen).splitlines()[-1] == str(plain).splitlines()[-1]
