"""Reads the checks in a JSON report, which are all that a gate needs of it.

A report of several things lists them under "checks". Any other report is one check.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from math import inf
from typing import Any

from softfloat.reports.failing import read_failing

VERDICTS = ("identical", "allowed", "wrong")  # from the best to the worst
AMONG_OTHERS = " among others"  # ends the name of a survey's check of a kernel of many operations


@dataclass(frozen=True)
class Check:
    """A check is one thing that passes or fails, such as an operation or a kernel's buffer."""

    name: str  # unique in its report, and the same in the next run
    cases: int = 0
    mismatches: int = 0
    causes: Mapping[str, int] = field(default_factory=dict)
    failing: str | None = None  # which cases mismatch and how, as `FailingCases` writes it
    operands: str | None = None  # identifies the cases, or the stream that they come from
    operands_vary: bool = False  # whether other cases are no mistake, as in an application
    code: str | None = None  # whose code ran, if the job has a choice
    flags: bool = False  # whether exception flags were judged
    # Figures come in groups, and a gate names one change for each group. More is worse, and an
    # absent figure is zero.
    measures: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    max_ulp: float | None = None  # the largest error from the real value, if that was measured
    tolerated: int | None = None  # the cases that differ, but that the CTS accepts
    verdict: str | None = None  # one of VERDICTS, from a job that gives one
    accepted: bool = False  # whether it passes in spite of its mismatches and its verdict
    transient: bool = False  # whether a report lists it only while it fails
    skipped: str | None = None  # why it was not run
    error: str | None = None  # why it has no verdict
    text: str | None = None  # what JUnit XML shows if the check fails

    def __post_init__(self) -> None:
        counts = [self.cases, self.mismatches, self.tolerated or 0, *self.causes.values()]
        counts += [count for group in self.measures.values() for count in group.values()]
        if not all(type(count) is int and count >= 0 for count in counts):
            raise ValueError("a count is not a whole number")
        if not all(isinstance(x, str) for x in (self.name, self.skipped or "", self.error or "")):
            raise ValueError("a name or a reason is not text")
        error = 0 if self.max_ulp is None else self.max_ulp
        if type(error) not in (int, float) or not 0 <= error < inf:
            raise ValueError("max_ulp is not a finite number from 0 up")
        if self.verdict not in (None, *VERDICTS):
            raise ValueError(f"a verdict is not one of {', '.join(VERDICTS)}")
        read_failing(self.failing or "")

    @classmethod
    def of(cls, report: Mapping[str, Any]) -> Check:
        """Returns the check in the JSON of `check` or `run`, named with its settings."""
        words = [report["operation"], report["profile"], report["rounding"], report.get("fpu")]
        words += [
            setting.replace("_", "-") for setting in ("ftz", "nan_bits") if report.get(setting)
        ]
        if report["accept"] != "exact":
            words.append(report["accept"])
        name = " ".join(filter(None, words))
        optional = ("failing", "operands", "code", "flags", "measures", "max_ulp")
        known = {key: report[key] for key in optional if key in report}
        known["tolerated"] = report.get("tolerated") or None
        return cls(name, report["cases"], report["mismatches"], report["causes"], **known)

    @property
    def ok(self) -> bool:
        """Tells whether the check passes, without regard to any baseline."""
        is_faulty = self.mismatches or self.verdict == "wrong"
        return not self.error and (self.accepted or not is_faulty)

    def to_dict(self) -> dict[str, Any]:
        """Returns the check as a report's JSON has it."""
        return {key: value for key, value in asdict(self).items() if value is not None}


def checks_in(report: Mapping[str, Any]) -> list[Check]:
    """Returns the checks in any command's JSON report."""
    if "checks" not in report:
        return [Check.of(report)]
    checks = [Check(**check) for check in report["checks"]]
    if "wrong_among_others" not in report:
        # A survey of release 0.2.0 names such operations, but has no figures for them.
        names = report.get("differs_among_others", ())
        checks += [Check(name + AMONG_OTHERS, transient=True) for name in names]
    return checks
