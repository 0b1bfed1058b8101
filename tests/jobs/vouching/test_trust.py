"""What --trust takes: saved surveys, whole or broken, and devices by way of the cache."""

import json
from dataclasses import replace

import pytest

import softfloat
from softfloat import SoftfloatError
from softfloat.codegen.rewriter import Rewriter
from softfloat.devices.pool import InProcess
from softfloat.jobs.trust import trust_in
from softfloat.jobs.vouching import asking, cache, stages
from softfloat.jobs.vouching.voucher import Voucher
from softfloat.spec.formats import F16, F64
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
    assert trust_in(found.to_dict()) == trust_in([found.to_dict()]) == found.trust
    assert "which also does without f64" in " ".join(str(found).split())


@pytest.mark.parametrize(
    ("fma", "more"), [(Level.NORMAL, []), (Level.CLOSE, ["--fmuladd", "split"])]
)
def test_the_quick_option_splits_fmuladd_only_where_fma_is_not_fused(fma, more):
    found = softfloat.Survey("vulkan:1, A GPU", [], Voucher(Trust(frozenset({("fma.f32", fma)}))))
    report, text = found.to_dict(), " ".join(str(found).split())
    assert report["trust_options"] == ["--trust", "vulkan:1", *more]
    assert report["rewrite_options"] is None
    assert " ".join(["softfloat rewrite", *report["trust_options"]]) in text
    assert ("changes what fmuladd means" in text) == bool(more)


@pytest.mark.parametrize(
    ("worse", "message"),
    [
        (VOUCHER.lowered(["add.f32"], Level.NORMAL, ""), "add.f32 is normal, from exact"),
        (VOUCHER.lowered(["div.f32"], Level.NONE, ""), "div.f32 is none, from close"),
        (Voucher(replace(VOUCHER.trust, folds_constants=True)), "now folds constants"),
        (Voucher(VOUCHER.trust.without(frozenset({F16}))), "now lacks f16"),
        ("it takes no IR", "none is left: it takes no IR"),
    ],
)
def test_lost_trust_is_worse_than_the_baseline(worse, message, cli, monkeypatch, tmp_path):
    def gated(before, after, without_key=None):
        saved, found = (softfloat.Survey("host", [], voucher) for voucher in (before, after))
        report = {key: value for key, value in saved.to_dict().items() if key != without_key}
        (path := tmp_path / "known.json").write_text(json.dumps(report))
        monkeypatch.setattr("softfloat.cli.survey.survey", lambda *_, **__: found)
        status, output, _ = cli("survey", "--baseline", path, "--json")
        changes = json.loads(output)["baseline"]
        return status, [x["what"] for x in changes["worse"]], len(changes["better"])

    status, [what], better = gated(VOUCHER, worse)
    assert (status, message in what, better) == (1, True, 0)
    assert gated(worse, VOUCHER) == (0, [], 1)
    assert gated(worse, worse) == gated(VOUCHER, worse, without_key="trust") == (0, [], 0)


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
        ([{"cases": 1}], "the dictionary: it is not a survey"),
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
        assert asking.voucher_of(InProcess(1, 60), "host", **options) == VOUCHER
        return bool(tries)

    assert [is_tried(), is_tried(), is_tried(afresh=True)] == [True, False, True]
    [file] = tmp_path.glob("softfloat/trust-*")
    file.write_bytes(file.read_bytes()[:-9])
    assert [is_tried(), is_tried()] == [True, False]
    monkeypatch.setenv("POCL_EXTRA_BUILD_FLAGS", "-cl-denorms-are-zero")
    assert is_tried()
    monkeypatch.setattr("softfloat.devices.host.Host.version", lambda _: "another driver")
    assert is_tried()
    monkeypatch.setattr(cache, "code_digest", lambda *_: "another release")
    assert is_tried()
    monkeypatch.setenv("XDG_CACHE_HOME", str(file))  # no folder can be made there
    assert [is_tried(), is_tried()] == [True, True]
