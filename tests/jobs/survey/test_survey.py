"""`survey` on the drivers that are here, on a few operations so that it is quick."""

import json
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import softfloat
from softfloat import SoftfloatError, run, survey
from softfloat.jobs.survey import probes
from softfloat.jobs.survey.measurements import Probe, Route, measured
from softfloat.model.operations import Operation
from softfloat.reports.baseline import changes
from softfloat.reports.checks import Check, checks_in
from tests.jobs.survey.narrowing import survey_only
from tests.support import require_device, units

FEW = "fma.f32 fmod.f32 remquo.f32 mul.f32 div.f32 sqrt.f32 lt.f32 mad_sat.i64 convert.e4m3.f32"


@pytest.fixture
def few(monkeypatch):
    """Surveys only those, and tries no instruction for trust."""
    survey_only(FEW, monkeypatch)
    monkeypatch.setattr(sys.modules[survey.__module__], "_voucher_or_refusal", lambda *_: "untried")


def test_lavapipe_through_clspv(few):
    require_device("vulkan")
    if any(unit.is_gpu for unit in units("vulkan")):
        pytest.skip("describes lavapipe")
    found = survey("vulkan")
    answers = found.floats["f32"]
    assert (answers["subnormals"], answers["fma"]) == ("kept", "unfused")
    assert found.libclc["fma.f32 builtin"] == ["clspv"]
    checks = {check["name"]: check for check in found.to_dict()["checks"]}
    assert (
        checks["fmod.f32"]["causes"] == run("fmod.f32", 4096, device="vulkan", native=True).causes
    )
    assert "convert.e4m3.f32" not in checks
    # Vulkan promises no subnormals, and fmod's builtin is wrong only on those.
    failures = found.to_dict()["cts_failures"]
    assert {"fma.f32", "fma.f32 builtin", "fmod.f32", "fmod.f32 builtin"} & {*failures} == {
        "fma.f32 builtin"
    }
    assert not (found.ok or found.errors)


def test_an_exact_device_passes_and_gates_ci(few, cli, tmp_path):
    require_device("opencl")
    status, output, _ = cli("survey", "--device", "opencl", "--json", "--junit", tmp_path / "x.xml")
    assert json.loads(output)["floats"]["f32"]["fma"] == "fused"
    assert (tmp_path / "x.xml").read_text().count("<testcase") == len(FEW.split()) - 1
    assert status == (json.loads(output)["rewrite_options"] is not None)


def altered(monkeypatch, edits):
    """The host, with other instructions for some operations."""
    native_function = probes.native_function

    def changed(model, *rest):
        native = native_function(model, *rest)
        old, new = edits.get(str(model.operation), ("", ""))
        texts = {name: text.replace(old, new) for name, text in native.callee.definitions.items()}
        return native._replace(callee=native.callee._replace(definitions=texts))

    monkeypatch.setattr(probes, "native_function", changed)


def test_a_device_that_flushes_and_divides_loosely(few, monkeypatch):
    flushed = """%p = fmul float %a, %b
      %bits = bitcast float %p to i32
      %exponent = and i32 %bits, 2139095040
      %tiny = icmp eq i32 %exponent, 0
      %zero = fmul float %p, 0.0
      %v0 = select i1 %tiny, float %zero, float %p"""
    reciprocal = "%r = fdiv float 1.0, %b\n%v0 = fmul float %a, %r"
    edits = {
        "mul.f32": ("%v0 = fmul float %a, %b", flushed),
        "div.f32": ("%v0 = fdiv float %a, %b", reciprocal),
    }
    altered(monkeypatch, edits)
    found = survey("host")
    answers = found.floats["f32"]
    assert (answers["subnormals"], answers["sqrt"]) == ("flushed", "correctly rounded")
    assert "% off, to " in answers["div"]
    assert "mul.f32" in found.to_dict()["cts_failures"]  # the host reports that it has subnormals
    assert "softfloat rewrite --all-ops" in str(found)


def test_an_operation_that_crashes_stands_alone(few, monkeypatch, cli):
    altered(monkeypatch, {"lt.f32": ("%v0 =", "store volatile i32 0, ptr null\n%v0 =")})
    status, output, errors = cli("survey")
    assert (status, "lt.f32 did not run" in errors) == (2, True)
    assert "5 operations ran: 5 exact" in output


def test_bad_options():
    for options in ({"device": "tpu"}, {"count": 10}, {"timeout": 0}):
        with pytest.raises(SoftfloatError):
            survey(**options)


@pytest.mark.parametrize("fault", ["garbles", "crashes"])
def test_an_operation_that_fails_only_among_others_is_worse(fault, monkeypatch):
    launched = probes._launched

    def faulty(device, group, operands):
        results = launched(device, group, operands)
        if len(group) > 1 and fault == "crashes":
            raise SoftfloatError("the compiler crashed")
        if len(group) > 1:
            results[0][0][0][7] ^= 1
        return results

    def surveyed():
        return softfloat.Survey("host", probes.measure("host", 4096, probes.plan("host")[1]))

    monkeypatch.setattr(
        probes, "all_operations", lambda: map(Operation.parse, ["lt.f32", "mul.f32"])
    )
    sound = checks_in(surveyed().to_dict())
    monkeypatch.setattr(probes, "_launched", faulty)
    found = surveyed()
    report, checks = found.to_dict(), checks_in(found.to_dict())
    garbled = ["lt.f32"] if fault == "garbles" else []
    assert report["differs_among_others"] == report["wrong_among_others"] == garbled
    assert (found.ok, bool(found.errors)) == (False, fault == "crashes")
    assert changes(sound, checks).worse[0].check == "lt.f32 among others"
    assert changes(checks, checks).worse == changes(checks, sound).worse == []


def test_a_driver_that_flushes_but_reports_subnormals_fails_the_cts(few, monkeypatch):
    require_device("opencl")
    monkeypatch.setenv("POCL_EXTRA_BUILD_FLAGS", "-cl-denorms-are-zero")
    found = survey("opencl")
    if found.floats["f32"]["subnormals"] != "flushed":
        pytest.skip("needs PoCL")
    assert "mul.f32" in found.to_dict()["cts_failures"]


def test_a_result_that_was_never_written_is_a_mismatch(few, monkeypatch):
    """A byte of noise is sometimes the right answer, and zero often is."""
    monkeypatch.setattr(probes.LLVMScript, "store", lambda *_: None)
    for measurement in probes.measure("host", 4096, probes.plan("host")[1]):
        assert measurement.check.causes == {"never written": 4096}


def test_a_write_outside_the_buffers_is_an_error(few, monkeypatch):
    launch = probes.Launcher.run
    monkeypatch.setattr(probes.Launcher, "run", lambda self, *_: launch(self, (4097,)))
    [measurement] = probes.measure("host", 4096, probes.plan("host")[1][:1])
    assert "wrote past the end of the buffer of 32-bit values" in measurement.check.error


def test_the_librarys_accuracy_and_a_baseline_from_before_it(monkeypatch):
    require_device("opencl")
    words = ["mul.f32", "lt.f32", "exp.f32", "log.f32"]
    monkeypatch.setattr(probes, "all_operations", lambda: map(Operation.parse, words))
    found = softfloat.Survey("opencl", probes.measure("opencl", 4096, probes.plan("opencl")[1]))
    exp, alone = found.accuracy["exp.f32"], run("exp.f32", 4096, device="opencl", native=True)
    assert (exp["max_ulp"], exp["allowance"]) == (alone.max_ulp, 3)
    assert ["exp", f"{alone.max_ulp:.3f}", "3"] in map(str.split, str(found).splitlines())
    assert (alone.ok, found.ok, found.rewrite_options) == (False, True, None)
    checks = checks_in(found.to_dict())
    since = changes(checks[:2], [replace(check, accepted=False) for check in checks])
    assert (since.worse, "lacks exp, log" in since.notes[0]) == ([], True)


def test_a_wrong_zero_in_an_edge_case_fails_the_cts():
    operation, x = Operation.parse("sinpi.f32"), np.float32([1, 0.5]).view(np.uint32)
    got = np.float32([-0.0, 1]).view(np.uint32)
    probe, traits = Probe(0, operation, Route.NATIVE, None), SimpleNamespace(flushes=())
    found = measured(probe, traits, (x,), (got,), np.zeros(2, bool))
    assert (found.cts_failures, found.cts_failures_flushing, found.check.ok) == (1, 1, False)


def test_an_inexact_function_that_does_not_compile_fails_the_cts(monkeypatch, cli):
    probe = Probe(0, Operation.parse("atan2.f64"), Route.NATIVE, None)
    found = softfloat.Survey("vulkan", [probe.measurement(Check("", error="clspv crashed"))])
    monkeypatch.setattr("softfloat.cli.survey.survey", lambda *arguments, **options: found)
    status, output, _ = cli("survey")
    assert (status, found.to_dict()["cts_failures"]) == (1, ["atan2.f64"])
    assert "leaves out 1 operation of the maths library" in output
