"""`--junit` and `--baseline`."""

import json
from xml.etree import ElementTree

import numpy as np
import pytest

from softfloat import SoftfloatError, check
from softfloat.jobs.survey import Survey
from softfloat.jobs.survey.probes import Measurement, Route
from softfloat.model.operations import Operation
from softfloat.reports.baseline import changes
from softfloat.reports.checks import Check, checks_in
from softfloat.reports.failing import MAX_LISTED
from softfloat.reports.junit import junit
from tests.support import EXAMPLES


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


def test_only_accepted_mismatches_and_verdicts_pass_in_the_xml():
    checks = [
        Check("accepted", 9, 2, verdict="allowed", accepted=True),
        Check("not accepted", 9, 2, verdict="allowed"),
        Check("wrong in another buffer", 9, verdict="wrong"),
    ]
    assert verdicts(junit("s", checks, None, "")) == [[], ["failure"], ["failure"]]


def sums(path, errors):
    """Of 16 bits, each too large by its error."""
    path.write_text("".join(f"{x:04x} 0001 {x + 1 + e:04x}\n" for x, e in enumerate(errors)))
    return "check", "add_sat.u16", path


@pytest.mark.parametrize(
    ("before", "after", "status", "said"),
    [
        ([300, 20, 0], [300, 21, 0], 1, "1 case with a larger error"),
        ([300, 20, 0], [290, 20, 0], 0, "largest error in ulp: 290, from 300"),
        ([300] * 5000, [301] * 5000, 1, "largest error in ulp: 301, from 300"),
        ([300] + [3] * 5000, [300] + [9] * 5000, 1, "errors of 4 ulp or more: 5,001, from 1"),
        ([300] + [9] * 5000, [300] + [3] * 5000, 0, "errors of 4 ulp or more: 1, from 5,001"),
    ],
)
def test_an_error_that_grows_is_worse(before, after, status, said, cli, tmp_path):
    known, path = tmp_path / "known.json", tmp_path / "sums.txt"
    known.write_text(cli(*sums(path, before), "--json")[1])
    found, output, _ = cli(*sums(path, after), "--baseline", known)
    assert (found, said in output) == (status, True)


@pytest.mark.parametrize(
    ("before", "after", "said"),
    [
        ("4000 01", "4000", "flags are no longer judged"),
        ("4000 00", "4000", "flags are no longer judged"),
        ("4100 00", "4100 01", "wrong flags: 1, from 0"),
        ("4100", "7e00", "errors with no size, such as NaNs: 1, from 0"),
    ],
)
def test_flags_and_nans(before, after, said, cli, tmp_path):
    known, path = tmp_path / "known.json", tmp_path / "sums.txt"

    def checked(result, *options):
        path.write_text(f"3c00 3c00 {result}\n")
        kind = "testfloat" if " " in result else "hex"
        return cli("check", "add.f16", path, "--format", kind, *options)

    known.write_text(checked(before, "--json")[1])
    status, output, _ = checked(after, "--baseline", known)
    assert (status, said in output) == (1, True)
    assert "exception flags: 0" not in output


def checks_failing(rows, cases=MAX_LISTED + 10):
    """Returns the checks of some sums, of which those in `rows` are one too large."""
    a = np.arange(cases, dtype=np.uint32)
    results = a + a
    results[rows] += 1
    return checks_in(check("add_sat.u32", [a, a], results).to_dict())


@pytest.mark.parametrize("count", [5000, MAX_LISTED, MAX_LISTED + 1])
def test_one_other_failing_case_is_worse_at_any_count(count):
    before = checks_failing(slice(count))
    assert len(before[0].failing) < 5 * count
    assert changes(before, before).worse == []
    [change] = changes(before, checks_failing(slice(1, count + 1))).worse
    assert "did not fail before" in change.what


def test_a_new_failing_case_cannot_hide_behind_mended_ones():
    before = checks_failing(slice(70_000))
    assert changes(before, checks_failing(slice(60_000))).worse == []
    assert changes(before, checks_failing(slice(10_000, 70_001))).worse
    too_many_to_list = checks_failing(slice(MAX_LISTED + 5))
    with pytest.raises(SoftfloatError, match="cannot tell whether some case got worse"):
        changes(too_many_to_list, checks_failing(slice(9, None)))
    assert changes(too_many_to_list, checks_failing(slice(0))).worse == []


@pytest.mark.parametrize(
    ("before", "after", "status"),
    [
        (("01", "00"), ("1f", "00"), 1),
        (("01", "00"), ("10", "00"), 1),
        (("01", "01"), ("11", "00"), 1),
        (("11", "01"), ("01", "01"), 0),
    ],
)
def test_more_or_other_wrong_flags_are_worse(before, after, status, cli, tmp_path):
    known, path = tmp_path / "known.json", tmp_path / "sums.txt"

    def checked(flags, *options):
        path.write_text("3c00 3c00 4000 {}\n4000 4000 4400 {}\n".format(*flags))
        return cli("check", "add.f16", path, "--format", "testfloat", *options)

    known.write_text(checked(before, "--json")[1])
    found, output, _ = checked(after, "--baseline", known)
    assert (found, "wrong flag that was right before" in output) == (status, bool(status))


def test_a_baseline_of_other_code_is_refused(cli, tmp_path):
    known, command = tmp_path / "known.json", ("run", "fmod.f32", "-n", "64", "--workers", "1")
    known.write_text(cli(*command, "--native", "--json")[1])
    assert json.loads(known.read_text())["code"] == "the device's native operation"
    for options, code in [
        ((), "softfloat's own body"),
        (("--kernel", EXAMPLES / "frem.ll", "--rewrite"), "the kernel frem.ll, rewritten"),
    ]:
        status, output, errors = cli(*command, *options, "--baseline", known)
        assert (status, f"Code: {code}\n" in output, "other code" in errors) == (2, True, True)


@pytest.mark.parametrize("cases", [[7] * 20, [7] * 30, range(1, 21)])
def test_other_operands_are_refused(cases, checking, baseline):
    status, _, errors = checking({}, "--baseline", baseline, cases=cases)
    assert (status, "other operands" in errors) == (2, True)


def test_a_run_needs_the_same_seed(cli, tmp_path):
    known, command = tmp_path / "known.json", ("run", "add_sat.u8", "--workers", "1", "-n")
    known.write_text(cli(*command, "64", "--json")[1])
    assert cli(*command, "128", "--baseline", known)[0] == 0
    assert "has seed 1 from" in cli(*command, "64", "--seed", "1", "--baseline", known)[2]


@pytest.mark.parametrize("options", [("--expect", "21"), ("--expect", "x"), ("--baseline", "no")])
@pytest.mark.parametrize("is_stale", [True, False])
def test_an_error_is_in_the_xml(options, is_stale, checking, tmp_path):
    xml = tmp_path / "out.xml"
    if is_stale:
        assert checking({}, "--junit", xml)[0] == 0
    status, _, errors = checking({}, *options, f"--junit={xml}")
    assert (status, verdicts(xml.read_text())) == (2, [["error"]])
    assert ElementTree.parse(xml).find(".//error").get("message") in errors


def test_a_file_with_no_judged_result_is_an_error(cli, tmp_path):
    path = tmp_path / "casts.txt"
    for text, expected in (("7f800000 00\n", 2), ("7f800000 00\n3f800000 01\n", 0)):
        path.write_text(text)
        status, _, errors = cli("check", "convert.u8.f32", path)
        assert (status, "no result was judged" in errors) == (expected, bool(expected))
    path.write_text("7f800000 00000000 10\n")
    assert cli("check", "convert.u32.f32", path, "--format", "testfloat")[0] == 0
    nans = "--exhaustive", "--start", "0x7f800000", "-n", "64", "--workers", "1"
    assert "no result was judged" in cli("run", "convert.i32.f32", *nans)[2]


def test_a_survey_is_held_to_its_cts_failures_and_its_ulps():
    def checks(**found):
        measurement = Measurement(
            0, Operation.parse("div.f32"), Route.NATIVE, Check("div", 9, 5), **found
        )
        return checks_in(Survey("host", [measurement]).to_dict())

    for name in ("cts_failures", "cts_failures_flushing", "ulps"):
        [change] = changes(checks(**{name: 2}), checks(**{name: 3})).worse
        assert change.what.endswith(": 3, from 2")
