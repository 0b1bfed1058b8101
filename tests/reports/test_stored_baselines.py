"""Baselines that release 0.2.0 wrote still open and gate. Never make them again."""

import json

import numpy as np
import pytest

from oracles.tools import require_tools
from softfloat import Survey
from softfloat.jobs.survey import probes
from softfloat.model.operations import Operation
from softfloat.reports.baseline import changes, read_baseline
from softfloat.reports.checks import Check, checks_in
from tests.support import DATA, EXAMPLES

STORED = DATA / "stored/baselines"


@pytest.mark.parametrize(
    ("errors", "status"),
    [([300, 20, 0], 0), ([300, 0, 0], 0), ([300, 0, 20], 1), ([300, 21, 0], 1)],
)
def test_check(errors, status, cli, tmp_path):
    path = tmp_path / "sums.txt"
    path.write_text("".join(f"{x:04x} 0001 {x + 1 + e:04x}\n" for x, e in enumerate(errors)))
    assert cli("check", "add_sat.u16", path, "--baseline", STORED / "0.2.0-check.json")[0] == status


def test_run_takes_the_cases_that_the_baseline_has(cli):
    require_tools("cc")
    command = "run", "fma.f32", "--function", f"{EXAMPLES}/fmaf.c:my_fmaf"
    status, output, _ = cli(*command, "--baseline", STORED / "0.2.0-run.json")
    assert (status, "Only the baseline's 4,096 cases ran" in output) == (0, True)
    assert "does not say whose code ran" in output
    assert cli(*command, "-n", "65536", "--baseline", STORED / "0.2.0-run.json")[0] == 1


@pytest.mark.parametrize(("wrong", "status"), [(1, 0), (4, 1)])
def test_compare(wrong, status, cli, tmp_path):
    a, b = np.arange(8, dtype="f4"), np.full(8, 3, "f4")
    results = np.fmod(a, b)
    results[wrong] = 2
    paths = [tmp_path / f"{name}.npy" for name in "abr"]
    for path, array in zip(paths, (a, b, results), strict=True):
        np.save(path, array)
    command = "compare", EXAMPLES / "frem.ll", "zeros:8", *paths[:2], "zeros:8", "--global", "8"
    assert (
        cli(*command, "--results", paths[2], "--baseline", STORED / "0.2.0-compare.json")[0]
        == status
    )


def test_survey(monkeypatch):
    operations = map(Operation.parse, ["lt.f32", "add.f32"])
    monkeypatch.setattr(probes, "all_operations", lambda: operations)
    found = Survey("host", probes.measure("host", 4096, probes.plan("host")[1]))
    baseline, checks = (
        read_baseline(STORED / "0.2.0-survey.json").checks,
        checks_in(found.to_dict()),
    )
    assert changes(baseline, checks).worse == []

    garbled = [*checks, Check("add.f32 among others", 4096, 7, transient=True)]
    assert [change.check for change in changes(baseline, garbled).worse] == [garbled[-1].name]
    known = json.loads((STORED / "0.2.0-survey.json").read_text()) | {
        "differs_among_others": ["add.f32"]
    }
    assert changes(checks_in(known), garbled).worse == []
