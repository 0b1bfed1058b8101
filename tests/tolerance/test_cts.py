"""`--accept cts`, against recordings of the CTS's own comparison code."""

import re

import numpy as np
import pytest

import softfloat
from softfloat import check, check_file
from softfloat.model.models import Model
from softfloat.model.operations import Operation
from softfloat.tolerance.grading import Tolerance
from tests.support import DATA, sampled

RECORDED = {
    f"{path.stem} {heading}": (heading.split(), [row.split() for row in rows.splitlines()])
    for path in sorted((DATA / "cts").glob("*.txt"))
    for heading, rows in re.findall(r"^\[(.*)\]\n([^\[]*)", path.read_text(), re.MULTILINE)
    if "relaxed" in heading
    or heading.startswith("convert")
    or sampled([Operation.parse(heading.split()[0])])
}


@pytest.mark.parametrize("name", RECORDED)
def test_the_verdict_is_the_ctss(name):
    (word, *device), rows = RECORDED[name]
    operation = Operation.parse(word)
    *fields, verdicts = zip(*rows, strict=True)
    columns = [
        np.array([int(x, 16) for x in column], port.format.bits_dtype)
        for column, port in zip(fields, operation.signature.ports, strict=True)
    ]
    results = columns[operation.arity :]
    accept = next((f"cts-{word}" for word in device if word in ("finite", "relaxed")), "cts")
    failing = [row for row, verdict in enumerate(verdicts) if verdict == "fail"]
    if name.startswith("library"):  # a check would trace many more kernels, to name the causes
        tolerance, operands = Tolerance(accept, "ftz" in device), columns[: operation.arity]
        wrong = tolerance.grade(Model.of(word), operands, results).wrong
        assert np.flatnonzero(wrong).tolist() == failing
        return
    report = check(
        word,
        columns[: operation.arity],
        tuple(results) if len(results) > 1 else results[0],
        accept=accept,
        ftz="ftz" in device,
        rounding=next((mode for mode in device if mode.startswith("rt")), None),
        show=len(rows),
    )
    assert [mismatch.index for mismatch in report.first] == failing


def test_the_recordings_are_read_whole():
    assert sum(len(rows) for name, (_, rows) in RECORDED.items() if "verdicts" in name) == 7209


def test_only_the_option_lets_the_cts_accept_flushing(tmp_path):
    softfloat.write_vectors("fmod.f32", tmp_path / "v", profile="clspv", ftz=True)
    assert not check_file("fmod.f32", tmp_path / "v", accept="cts")
    lenient = check_file("fmod.f32", tmp_path / "v", accept="cts", ftz=True)
    assert (lenient.ok, lenient.to_dict()["ftz"], "may flush" in str(lenient)) == (True, True, True)


def test_a_nan_may_become_any_integer_but_only_a_nan_among_floats():
    """OpenCL leaves a cast of a NaN, or of a number out of range, to the device."""
    x = np.float32([np.nan, 1e20, 7])
    to_integers = check("convert.i32.f32", [x], np.int32([5, 5, 5]), accept="cts")
    to_halves = check("convert.f16.f32", [x], np.float16([5, np.inf, 7]), accept="cts")
    assert [mismatch.index for mismatch in to_integers.first] == [2]
    assert [mismatch.index for mismatch in to_halves.first] == [0]


def test_a_flushing_device_may_not_give_a_zero_quotient_for_a_normal_dividend():
    """The least normal number holds the greatest subnormal once."""
    x, y = np.uint32([[0x00800000], [0x007FFFFF]])
    for quotient, passes in ((1, True), (0, False)):
        results = np.float32([0]), np.int32([quotient])
        assert check("remquo.f32", [x, y], results, accept="cts", ftz=True).ok == passes


def test_explain_blames_the_device_for_a_flush_that_the_cts_rejects():
    line = (
        "ERROR: fma: 1.0 ulp error at {0x1p-149, 0x1p+0, -0x1p-149} "
        "({0x00000001, 0x3f800000, 0x80000001}): *0x0p+0 vs. 0x1p-149"
    )
    assert list(softfloat.explain_log(line, ftz=True).verdicts[0].blame) == ["device"]
