"""`--accept cts` and `cts-relaxed` on the maths library, beyond the recorded verdicts."""

import numpy as np
import pytest

from softfloat import SoftfloatError, check, run
from softfloat.model.models import Model
from softfloat.spec.formats import F16
from softfloat.tolerance.grading import Tolerance
from softfloat.tolerance.numbers import is_within_steps
from tests.support import require_device


def passes(word, x, got, accept="cts"):
    dtype = Model.of(word).operation.result.bits_dtype
    operands, results = np.array([[x], [got]], dtype)
    return not Tolerance(accept).grade(Model.of(word), [operands], [results]).wrong[0]


@pytest.mark.parametrize("word", ["tanh.f16", "sqrt.f16"])
def test_the_sure_steps_pass_over_the_whole_range(word):
    model, x = Model.of(word), np.arange(2**16).astype(np.uint16)[::17]
    test, expected = Tolerance("cts").cts_test(model), model(x)
    assert test.sure_steps == 1
    for got in (expected - 1, expected + 1):
        is_sure = is_within_steps(F16, expected, got, 1)
        assert is_sure.mean() > 0.4
        assert test.accepts([x], [got])[is_sure].all()


@pytest.mark.parametrize(
    ("word", "one", "tiny"), [("exp.f32", 0x3F800000, 1 << 23), ("exp.f64", 0x3FF << 52, 1 << 52)]
)
def test_a_real_value_just_above_a_power_of_two_has_the_ulp_above(word, one, tiny):
    """The CTS's reference is exactly 1 here, so it finds twice the error."""
    assert [passes(word, tiny, one + steps) for steps in (3, 4)] == [True, False]
    assert [passes(word, 0, one + steps) for steps in (1, 2)] == [True, False]


def test_a_finite_result_may_be_near_enough_to_a_value_that_overflows():
    assert passes("exp2.f32", 0x43000000, 0x7F7FFFFD)  # 2^128 overflows
    assert not passes("exp2.f32", 0x43000000, 0x7F7FFFFC)
    assert passes("exp2.f64", 0x409 << 52, (0x7FF << 52) - 3)
    assert not passes("exp2.f64", 0x409 << 52, (0x7FF << 52) - 4)


def test_an_edge_case_has_no_allowance():
    one, minus_zero = 0x3F800000, 0x80000000
    assert not passes("sinpi.f32", one, minus_zero)
    assert passes("sinpi.f32", 0x40400000, minus_zero)  # the CTS does not try 3
    assert not passes("cospi.f32", 0, one - 1)


def test_a_report_says_when_the_cts_hardly_looks():
    x = np.float32([2.5])
    assert "no limit" in str(check("lgamma_r.f32", [x], (x, np.int32([7])), accept="cts"))
    report = check("atan.f32", [x], x, accept="cts-relaxed")
    assert (report.ok, "accepts any result" in str(report)) == (True, True)


@pytest.mark.parametrize("word", ["tanh.f32", "exp.f64"])
def test_what_has_no_relaxed_test_is_refused(word):
    x = np.zeros(1, Model.of(word).operation.operand.storage)
    with pytest.raises(SoftfloatError, match=f"no relaxed test of {word}"):
        check(word, [x], x, accept="cts-relaxed")


def test_a_native_operation_is_built_with_relaxed_maths():
    """PoCL divides exactly unless it has the option."""
    require_device("opencl")
    reports = [
        run("div.f32", device="opencl", native=True, count=2000, accept=accept)
        for accept in ("cts", "cts-relaxed")
    ]
    assert [(x.ok, x.tolerated > 0) for x in reports] == [(True, False), (True, True)]
