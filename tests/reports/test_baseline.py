"""Each way of being worse that docs/ci.md lists, on reports as `--json` prints them."""

import json
import struct
from base64 import b64encode
from dataclasses import replace

import pytest

from softfloat import SoftfloatError
from softfloat.reports.baseline import changes, read_baseline
from softfloat.reports.checks import Check

PASSES, FAILS = {"cases": 9}, {"cases": 9, "mismatches": 2}
CRASHES, SKIPPED = {"error": "it crashed"}, {"skipped": "no doubles"}


def failing(errors, **causes):
    """Returns a check that fails the cases with those fingerprints, by those errors."""
    packed = b"".join(struct.pack("<Id", *pair) for pair in sorted(errors.items()))
    fingerprints = b64encode(packed).decode()
    return {"cases": 9, "mismatches": len(errors), "failing": fingerprints, "causes": causes}


def measuring(**groups):
    return FAILS | {"measures": groups}


@pytest.fixture
def compared(tmp_path):
    """Gives the changes in one check, beside another that stays the same. None leaves it out."""

    def read(check):
        checks = [{"name": "steady"} | PASSES] + ([{"name": "add"} | check] if check else [])
        (tmp_path / "report.json").write_text(json.dumps({"checks": checks}))
        return read_baseline(tmp_path / "report.json").checks

    return lambda before, after: changes(read(before), read(after))


def graded(verdict):
    return FAILS | {"verdict": verdict}


# The check before and after, then a phrase of each change for the worse and for the better.
ROWS = {
    "a new error": (PASSES, CRASHES, ["it crashed"], []),
    "an error in place of mismatches": (FAILS, CRASHES, ["it crashed"], []),
    "an error after all its cases": (PASSES, PASSES | CRASHES, ["it crashed"], []),
    "an error in place of a skip": (SKIPPED, CRASHES, ["it crashed"], []),
    "an error in a new check": (None, CRASHES, ["it crashed"], []),
    "a known error": (CRASHES, {"error": "it hung"}, [], []),
    "an error that is mended": (CRASHES, PASSES, [], ["0 mismatches"]),
    "mismatches in place of an error": (CRASHES, FAILS, ["2 mismatches"], []),
    "a new skip": (FAILS, SKIPPED, ["no doubles"], []),
    "a known skip": (SKIPPED, SKIPPED, [], []),
    "a skip in place of an error": (CRASHES, SKIPPED, [], []),
    "a skipped check that is gone": (SKIPPED, None, [], []),
    "a pass in place of a skip": (SKIPPED, PASSES, [], ["0 mismatches"]),
    "a new check that passes": (None, PASSES, [], ["0 mismatches"]),
    "a worse verdict": (graded("allowed"), graded("wrong"), ["wrong, from allowed"], []),
    "a better verdict": (graded("allowed"), graded("identical"), [], ["identical, from allowed"]),
    "a lost verdict": (graded("wrong"), FAILS, ["missing, from wrong"], []),
    "a verdict that the baseline lacks": (FAILS, graded("wrong"), [], []),
    "a new check that is accepted": (None, FAILS | {"accepted": True}, [], ["2 mismatches"]),
    "one case fewer": (PASSES, {"cases": 8}, ["8 cases"], []),
    "one case more": (PASSES, {"cases": 10}, [], []),
    "operands that the baseline does not name": (PASSES, PASSES | {"operands": "a"}, [], []),
    "flags that are checked at last": (PASSES, PASSES | {"flags": True}, [], []),
    "flags that are still checked": (PASSES | {"flags": True}, PASSES | {"flags": True}, [], []),
    "one mismatch more": (FAILS, FAILS | {"mismatches": 3}, ["3 mismatches, from 2"], []),
    "one more case fails": (failing({1: 1}), failing({1: 1, 2: 1}), ["2 mismatches"], []),
    "another case fails": (failing({1: 1}), failing({2: 1}), ["1 case that did not fail"], []),
    "fingerprints on one side only": (failing({1: 1, 2: 1}), FAILS, [], []),
    "errors that change places": (
        failing({1: 1, 2: 5}), failing({1: 5, 2: 1}), ["1 case with a larger error"], [],
    ),
    "a cause takes over the cases of a mended one": (
        failing({1: 1, 2: 1}, tie=2), failing({1: 1}, sign=1), [], ["1 mismatch", "tie: 0"],
    ),
    "the same, but with no fewer mismatches": (
        failing({1: 1}, tie=1), failing({1: 1}, sign=1), ["sign: 1"], ["tie: 0"],
    ),
    "a measure that grows hides one that falls": (
        measuring(size={"a": 2, "b": 1}), measuring(size={"a": 1, "b": 2}), ["b: 2, from 1"], [],
    ),
    "each group of measures has its say": (
        measuring(size={"a": 1}), measuring(flags={"b": 1}), ["b: 1, from 0"], ["a: 0, from 1"],
    ),
    "a baseline that has no causes": (FAILS, FAILS | {"causes": {"tie": 2}}, [], []),
    "a baseline that has no measures": (FAILS, measuring(size={"a": 1}), [], []),
}  # fmt: skip


@pytest.mark.parametrize(("before", "after", "worse", "better"), ROWS.values(), ids=ROWS)
def test_what_is_worse_and_what_is_better(before, after, worse, better, compared):
    found = compared(before, after)
    for side, phrases in (("worse", worse), ("better", better)):
        listed = found.to_dict()[side]
        assert [change["check"] for change in listed] == ["add"] * len(phrases)
        for change, phrase in zip(listed, phrases, strict=True):
            assert phrase in change["what"]
            assert change["what"] in str(found)
    assert ("Nothing is worse" in str(found)) == (not worse)


def test_a_report_that_no_longer_names_its_operands_is_refused(compared):
    with pytest.raises(SoftfloatError, match="other operands"):
        compared(PASSES | {"operands": "a"}, PASSES)


@pytest.mark.parametrize(
    "check",
    [
        {"cases": -1},
        {"causes": [1]},
        {"failing": "?"},
        {"failing": "list:AAAA"},
        {"verdict": "fine"},
        {"error": 3},
        {"measures": {"a": 1}},
    ],
)
def test_a_malformed_check_is_refused(check, compared):
    with pytest.raises(SoftfloatError, match="not what --json prints"):
        compared(check, PASSES)


def test_the_largest_error_counts_where_cases_are_too_many_to_list():
    old = Check("exp.f32", 2**32, 2**30, max_ulp=0.95)
    [change] = changes([old], [replace(old, max_ulp=1.25)]).worse
    assert change.what == "a largest error of 1.250 ulp, from 0.950"
    assert not changes([replace(old, max_ulp=None)], [old]).worse


def test_the_largest_error_counts_where_the_cts_accepts_it():
    old = Check("exp.f32 cts", 4096, max_ulp=0.5)
    new = replace(old, max_ulp=2.5, tolerated=9)
    assert [c.what for c in changes([old], [new]).worse] == ["a largest error of 2.5 ulp, from 0.5"]
    assert changes([new], [old]).better
    assert not changes([old], [replace(new, cases=8192)]).worse
    with pytest.raises(ValueError, match="max_ulp is not a finite number"):
        replace(old, max_ulp="x")
