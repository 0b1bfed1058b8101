"""Errors from the real value, held against MPFR and the CTS's definition of a ULP."""

import json

import numpy as np
import pytest

from softfloat import SoftfloatError, check
from softfloat.model.models import Model
from softfloat.reports import plot
from softfloat.reports.accuracy import KEPT, SAMPLED, largest_rows, shown_error
from softfloat.tolerance.errors import NO_ERROR, ErrorMeter, as_ulps
from softfloat.tolerance.numbers import values
from softfloat.vectors.stream import Stream
from tests.support import require_modules

F32_MAX = np.finfo(np.float32).max


def errors_by_mpfr(operation, operands, outputs):
    """Returns each case's largest error. Toward zero, a real value stays in its own binade."""
    require_modules("gmpy2")
    import gmpy2

    fmt, name = operation.result, operation.function.name
    formats = operation.signature.input_formats
    numbers = [values(f, x).tolist() for f, x in zip(formats, operands, strict=True)]
    functions = {"sincos": ["sin", "cos"], "pown": ["pow"]}.get(name, [name])
    errors = np.zeros(len(operands[0]))
    with gmpy2.context(precision=300, round=gmpy2.RoundToZero) as context:
        for function, column in zip(functions, outputs, strict=True):
            for row, got in enumerate(values(fmt, column).tolist()):
                real = getattr(context, function)(*(gmpy2.mpfr(x[row]) for x in numbers))
                exponent, fraction = gmpy2.frexp(real)
                binade = exponent - 1 - (abs(fraction) == 0.5 and real.rc == 0) if real else -2000
                ulp = gmpy2.exp2(max(binade, 1 - fmt.bias) - fmt.fraction_bits)
                errors[row] = max(errors[row], min(abs(got - real) / ulp, 1.797693e308))
    return errors


@pytest.mark.parametrize(
    ("word", "rounding"),
    [
        *(("add.f16", "rte"), ("sub.f64", "rtp"), ("mul.f32", "rtn"), ("fma.f64", "rte")),
        *(("div.f32", "rte"), ("div.f64", "rtz"), ("sqrt.bf16", "rte"), ("sqrt.f64", "rtp")),
        *(("exp.f32", "rte"), ("exp.f32", "rtp"), ("log.f64", "rte"), ("tanh.f16", "rte")),
        *(("cbrt.bf16", "rte"), ("atan2.f32", "rte"), ("pown.f32", "rte"), ("sincos.f64", "rte")),
    ],
)
def test_every_estimate_and_the_largest_error_are_mpfrs(word, rounding):
    model, random = Model.of(word, rounding=rounding), np.random.default_rng(1)
    operands = Stream(model.operation).operands(range(600))
    near, far = random.integers(-2, 3, 600), random.integers(2**62, size=600) >> np.arange(600) % 62
    steps = np.where(np.arange(600) < 500, near, far)
    got = [column + steps.astype(column.dtype) for column in model.results(*operands)]
    estimates = ErrorMeter.of(model).estimates(operands, got)
    rows = np.flatnonzero(estimates >= NO_ERROR)
    operands, got = ([x[rows] for x in part] for part in (operands, got))
    expected = errors_by_mpfr(model.operation, operands, got)
    assert len(rows) > 100
    np.testing.assert_allclose(as_ulps(estimates[rows]), expected, rtol=2**-19, atol=2**-11)

    is_near = rows < 500
    operands, got = ([x[is_near] for x in part] for part in (operands, got))
    report = check(word, operands, got if len(got) > 1 else got[0], rounding=rounding)
    assert report.max_ulp == pytest.approx(expected[is_near].max(), rel=1e-12)
    assert report.max_ulp_operands in zip(*operands, strict=True)


@pytest.mark.parametrize(
    ("word", "x", "got", "error"),
    [
        ("exp.f32", 2.0**-80, 1 + 2.0**-23, 1),  # just above 1, where the ULP is the larger
        ("exp.f32", -(2.0**-80), 1 + 2.0**-23, 2),
        ("exp.f32", 0, 1 + 2.0**-23, 2),  # a power of two has the ULP below it
        ("sqrt.f32", 4, 2 - 2.0**-23, 1),
    ],
)
def test_the_ulp_beside_a_power_of_two(word, x, got, error):
    many = np.full(2 * KEPT, x, np.float32)
    assert check(word, [many], np.full_like(many, got)).max_ulp == pytest.approx(error)
    meter = ErrorMeter.of(Model.of(word))
    columns = ([np.float32([number]).view(np.uint32)] for number in (x, got))
    assert as_ulps(meter.estimates(*columns)) == pytest.approx(error, abs=2**-11)


@pytest.mark.parametrize("word", ["sqrt.f32", "exp.f32"])
def test_a_correctly_rounded_function_is_just_under_a_half(word):
    x = np.linspace(1, 9, 3 * SAMPLED, dtype=np.float32)
    report = check(word, [x], getattr(np, word[:-4])(x.astype(float)).astype(np.float32))
    assert (report.ok, 0.499 < report.max_ulp < 0.5) == (True, True)
    assert ("the first 4,096 were measured" in str(report)) == (word == "sqrt.f32")


def test_a_late_error_in_a_basic_operation_is_found():
    x = np.full(100_000, 9, np.float32)
    x[-1], got = 2.25, np.full_like(x, 3)
    got[-1] = 1.5 + 3 * 2.0**-23
    for accept in ("exact", "cts"):
        found = check("sqrt.f32", [x], got, accept=accept).to_dict()
        assert (found["max_ulp"], found["max_ulp_operands"]) == (3, ["0x40100000"])


def test_nans_infinities_and_overflow_are_counted_apart():
    x = np.float32([0, 1, 1, 100, 100, np.nan, np.nan])
    report = check("exp.f32", [x], np.float32([1, np.nan, np.inf, F32_MAX, np.inf, 0, -np.nan]))
    assert (report.max_ulp, report.unmeasured) == (0, {"NaN, infinity or overflow": 4})
    assert "NaN, infinity or overflow: 4" in str(report)
    truncated = check("exp.f32", [x[3:5]], np.float32([F32_MAX, 7]), rounding="rtz")
    assert (truncated.max_ulp, truncated.unmeasured) == (None, {"NaN, infinity or overflow": 1})


def test_a_flushed_result_is_an_error_unless_the_device_may_flush():
    x, got = np.float32([0, -90]), np.float32([1, 0])
    assert check("exp.f32", [x], got).max_ulp == pytest.approx(np.exp(-90.0) * 2.0**149)
    for accept in ("exact", "cts"):
        report = check("exp.f32", [x], got, ftz=True, accept=accept)
        assert (report.ok, report.max_ulp, report.unmeasured) == (True, 0, {"flushed": 1})


def test_unknown_bits_are_no_error_and_exact_operations_have_none(cli, tmp_path):
    (tmp_path / "r.txt").write_text("40800000 40000000\n40800000 xxxxxxxx\n")
    found = json.loads(cli("check", "sqrt.f32", tmp_path / "r.txt", "--json")[1])
    assert (found["max_ulp"], found["unmeasured"]) == (0, {"no result": 1})
    assert check("fmod.f64", [[5.0], [3.0]], [2.0]).max_ulp is None


def test_the_largest_rows_are_the_earliest_of_their_size():
    random = np.random.default_rng(2)
    for count, most in ((7, 9), (1000, 12), (1001, 10**6)):
        estimates = random.integers(most, size=count).astype(np.uint32)
        best = [i for i in np.argsort(~estimates, kind="stable")[:KEPT] if estimates[i] >= 5]
        assert sorted(largest_rows(estimates, 5)) == sorted(best)


def test_an_error_never_seems_to_be_on_a_bound():
    shown = list(map(shown_error, (0.49999, 0.5, 0.8637, 3.0001, 8388608.0)))
    assert shown == ["just under 0.5", "0.5", "0.864", "just over 3", "8.3886e+06"]


def test_a_plot_has_the_largest_error_of_each_bin(tmp_path):
    require_modules("matplotlib")
    x = np.float32([4, 4, 9, 2.0**100])
    got = np.float32([2, 2 + 2.0**-22, 3, 2.0**51])
    report = check("sqrt.f32", [x], got, plot=tmp_path / "errors.svg")
    bins = report.accuracy.bins
    assert np.flatnonzero(bins).tolist() == (x[1:].view(np.uint32) >> 20).tolist()
    assert as_ulps(bins[bins > 0]).round(3).tolist() == [2, 0, 2**24]
    assert "the CTS's allowance: 3" in (tmp_path / "errors.svg").read_text()


def test_a_plot_is_refused_before_the_work(cli, tmp_path, monkeypatch):
    missing = tmp_path / "missing.txt"
    assert "cannot plot fmod.f32" in cli("check", "fmod.f32", missing, "--plot", "x.png")[2]
    assert ".png, .svg or .pdf" in cli("run", "sqrt.f32", "--plot", tmp_path / "x.txt")[2]
    monkeypatch.setattr(plot, "find_spec", lambda name: name)
    assert "cannot write" in cli("run", "sqrt.f32", "--plot", missing / "x.png")[2]
    monkeypatch.setattr(plot, "find_spec", lambda name: None)
    with pytest.raises(SoftfloatError, match="needs matplotlib"):
        check("sqrt.f64", [[4.0]], [2.0], plot=tmp_path / "x.png")
