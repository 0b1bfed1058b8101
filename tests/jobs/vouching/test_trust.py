"""What --trust takes: saved surveys, whole or broken, and devices by way of the cache."""

import json

import pytest

import softfloat
from softfloat import SoftfloatError
from softfloat.codegen.rewriter import Rewriter
from softfloat.devices.pool import InProcess
from softfloat.jobs.trust import trust_in
from softfloat.jobs.vouching import cache, stages
from softfloat.jobs.vouching.voucher import Voucher
from softfloat.spec.formats import F64
from softfloat.spec.trust import Level, Trust
from tests.support import DATA, EXAMPLES

CUDA, VULKAN = (DATA / f"surveys/h200-{name}.json" for name in ("cuda", "vulkan"))
LEVELS = {("add.f32", Level.EXACT), ("div.f32", Level.CLOSE)}
VOUCHER = Voucher(Trust(frozenset(LEVELS), frozenset({F64})), {"div.f32": "a / b in f32"})


def saved_with(folder, **changes):
    """Saves the survey of CUDA with other entries under "trust". None removes one."""
    report = json.loads(CUDA.read_text())
    report["trust"] = {k: v for k, v in (report["trust"] | changes).items() if v is not None}
    (path := folder / "survey.json").write_text(json.dumps(report))
    return path


def test_several_surveys_give_what_holds_of_all():
    cuda, both = trust_in(CUDA), trust_in([str(CUDA), VULKAN])
    names = ("add.f32", "div.f32", "fabs.f64", "add.f64")
    assert {cuda.level(name) for name in names} == {Level.EXACT}
    assert [both.level(name).name for name in names] == ["NORMAL", "CLOSE", "NONE", "EXACT"]
    assert (cuda.folds_constants, both.folds_constants) == (False, True)
    options = Rewriter(EXAMPLES / "frem.ll", trust=both, without="f16").options()
    assert options == ["--trust", str(CUDA), "--trust", str(VULKAN), "--without", "f16"]
    assert trust_in(()) is None


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_survey_gives_the_same_trust_once_it_is_saved(tmp_path, encoding):
    found, path = softfloat.Survey("vulkan:1, A GPU", [], VOUCHER), tmp_path / "survey.json"
    path.write_text(json.dumps(found.to_dict(), indent=1), encoding, newline="\r\n")
    assert trust_in(path) == trust_in(found) == found.trust == VOUCHER.trust
    assert "softfloat rewrite --trust vulkan:1, which also does without f64" in str(found)


def test_an_unknown_or_missing_entry_is_not_trusted(tmp_path):
    changes = {
        "exact": "add.f32",
        "close": "add.f32",
        "perfect": "mul.f32",
        "folds_constants": None,
    }
    trust = trust_in(saved_with(tmp_path, **changes))
    assert (trust.levels, trust.folds_constants) == ({("add.f32", Level.CLOSE)}, True)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (DATA / "stored/baselines/0.2.0-survey.json", "an earlier release .*softfloat survey"),
        (DATA / "stored/baselines/0.2.0-run.json", "it is not a survey"),
        (EXAMPLES / "frem.ll", "frem.ll: it is not JSON"),
        ("vulcan", "no such file, and the devices are host, "),
        ("vulkan:x", "no device 'vulkan:x'"),
        (7, "takes a device's name"),
        ({"version": 2}, "a later release"),
        ({"version": "1"}, "no number for its version"),
        ({"lacks": None}, 'needs "lacks"'),
        ({"lacks": "f32"}, "unknown type .*'f32'"),
        ({"exact": [1]}, 'needs "exact"'),
        ({"refused": "it takes no IR"}, "it takes no IR"),
        (softfloat.Survey("opencl, A GPU", [], "it takes no IR"), "it takes no IR"),
    ],
)
def test_what_cannot_be_trusted_is_refused(tmp_path, given, message):
    with pytest.raises(SoftfloatError, match=message):
        trust_in(saved_with(tmp_path, **given) if isinstance(given, dict) else given)


def test_a_device_is_tried_again_only_if_something_has_changed(monkeypatch, tmp_path):
    tries = []
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(stages, "vouch", lambda *_: tries.append(1) or VOUCHER)

    def is_tried(**options):
        tries.clear()
        assert cache.voucher_of(InProcess(1, 60), "host", **options) == VOUCHER
        return bool(tries)

    assert [is_tried(), is_tried(), is_tried(afresh=True)] == [True, False, True]
    [file] = tmp_path.glob("softfloat/trust-*")
    file.write_text(file.read_text()[:-9])
    assert [is_tried(), is_tried()] == [True, False]
    monkeypatch.setenv("POCL_EXTRA_BUILD_FLAGS", "-cl-denorms-are-zero")
    assert is_tried()
    monkeypatch.setattr("softfloat.devices.host.Host.version", lambda _: "another driver")
    assert is_tried()
    monkeypatch.setattr(cache, "_own_version", lambda: "another release")
    assert is_tried()
    monkeypatch.setenv("XDG_CACHE_HOME", str(file))  # no folder can be made there
    assert [is_tried(), is_tried()] == [True, True]
