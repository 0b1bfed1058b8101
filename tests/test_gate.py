"""`--junit` and `--baseline`."""

import json
from xml.etree import ElementTree

import pytest

from softfloat.checker.gate.baseline import changes
from softfloat.checker.gate.checks import Check
from softfloat.checker.gate.junit import junit


@pytest.fixture
def checking(cli, tmp_path):
    """Checks sums of which those in `wrong` are, and gives the status and the output."""

    def run(wrong, *options, cases=range(20)):
        path = tmp_path / "sums.txt"
        path.write_text("".join(f"{x:02x} 01 {x + 1 + 64 * (x in wrong):02x}\n" for x in cases))
        return cli("check", "add_sat.u8", path, *options)

    return run


@pytest.fixture
def baseline(checking, tmp_path):
    path = tmp_path / "baseline.json"
    path.write_text(checking({3, 4}, "--json")[1])
    return path


def verdicts(document):
    suite = ElementTree.fromstring(document).find("testsuite")
    found = [[child.tag for child in case] for case in suite.iter("testcase")]
    for count, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        assert int(suite.get(count)) == found.count([tag])
    assert int(suite.get("tests")) == len(found)
    return found


@pytest.mark.parametrize(("wrong", "expected"), [({}, []), ({3}, ["failure"])])
def test_junit(wrong, expected, checking, tmp_path):
    status, output, _ = checking(wrong, "--junit", tmp_path / "out.xml")
    assert (status, verdicts((tmp_path / "out.xml").read_text())) == (len(wrong), [expected])
    assert output.strip() in (tmp_path / "out.xml").read_text()


@pytest.mark.parametrize(
    ("wrong", "cases", "status", "said", "verdict"),
    [
        ({3, 4}, range(20), 0, "Nothing is worse", ["skipped"]),
        ({3, 4}, range(19, -1, -1), 0, "Nothing is worse", ["skipped"]),
        ({3}, range(20), 0, "Better than the baseline:\n  add_sat.u8 exact rte: 1 mismatch, from 2", ["skipped"]),
        ({}, range(20), 0, "unexplained: 0, from 2", []),
        ({3, 4, 5}, range(20), 1, "3 mismatches, from 2", ["failure"]),
        ({5}, range(20), 1, "1 case that did not fail before", ["failure"]),
        ({}, range(3), 1, "only 3 cases, from 20", ["failure"]),
    ],
)  # fmt: skip
def test_only_what_got_worse_fails(wrong, cases, status, said, verdict, checking, baseline):
    xml = baseline.with_suffix(".xml")
    found, output, _ = checking(wrong, "--baseline", baseline, "--junit", xml, cases=cases)
    assert (found, verdicts(xml.read_text())) == (status, [verdict])
    assert said in output


def test_a_gated_report_is_the_next_baseline(checking, baseline):
    output = checking({3}, "--baseline", baseline, "--json")[1]
    assert json.loads(output)["baseline"]["worse"] == []
    baseline.write_text(output, encoding="utf-16")  # as PowerShell redirects
    assert checking({3, 4}, "--baseline", baseline)[0] == 1


def test_a_report_with_no_fingerprints_is_compared_by_cause(checking, baseline):
    report = json.loads(baseline.read_text())
    del report["failing"], report["nan_bits"]
    baseline.write_text(json.dumps(report))
    assert checking({7, 8}, "--baseline", baseline)[0] == 0
    baseline.write_text(json.dumps(report | {"causes": {"wrapped": 2}}))
    assert checking({7}, "--baseline", baseline)[0] == 1


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda text: text[:40], "is not JSON"),
        (lambda text: "[]", "not what --json prints"),
        (lambda text: '{"error": "no device"}', "holds an error"),
        (lambda text: text.replace('"mismatches": 2', '"mismatches": NaN'), "not a whole number"),
        (lambda text: text.replace('"cases"', '"rows"'), "lacks 'cases'"),
        (lambda text: text.replace("add_sat", "sub_sat"), "another job"),
    ],
)
def test_bad_baselines(edit, message, checking, baseline):
    baseline.write_text(edit(baseline.read_text()))
    status, _, errors = checking({}, "--baseline", baseline)
    assert (status, message in errors) == (2, True)


def test_junit_never_replaces_an_input(checking, baseline):
    for path in (baseline, baseline.with_name("sums.txt")):
        assert checking({}, "--baseline", baseline, "--junit", path)[0] == 2
    assert json.loads(baseline.read_text())["mismatches"] == 2


def test_a_report_of_several_checks():
    before = [
        Check("lost", 9),
        Check("mended", 9, 1),
        Check("crashes", error="x"),
        Check("gone", 9),
    ]
    after = [
        Check("lost", skipped="no doubles"),
        Check("mended", 9),
        Check("crashes", error="x\x1b<"),
        Check("new", 9, 1),
    ]
    found = changes(before, after)
    assert [[change.check for change in side] for side in (found.worse, found.better)] == [
        ["lost", "new", "gone"],
        ["mended"],
    ]
    assert verdicts(junit("s", after, None, "\0")) == [["skipped"], [], ["error"], ["failure"]]
    gated = [["failure"], [], ["skipped"], ["failure"], ["failure"]]
    assert verdicts(junit("s", after, found, "")) == gated
