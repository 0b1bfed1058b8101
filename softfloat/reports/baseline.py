"""Finds what got worse, and what got better, since an earlier report."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from softfloat.errors import SoftfloatError
from softfloat.reports.checks import VERDICTS, Check, checks_in, unpacked
from softfloat.reports.wording import Printed, counted, counted_mismatches
from softfloat.system.files import PathLike, display_name, read_whole

MAX_BASELINE = 64 << 20


class Change(NamedTuple):
    """A change is one difference from the baseline, in words, with the name of its check."""

    check: str
    what: str


@dataclass(frozen=True, repr=False)
class Changes(Printed):
    """These are all the differences between a report and its baseline."""

    worse: list[Change]
    better: list[Change]

    def to_dict(self) -> dict[str, Any]:
        return {
            "worse": [change._asdict() for change in self.worse],
            "better": [change._asdict() for change in self.better],
        }

    def __str__(self) -> str:
        lines = [] if self.worse else ["Nothing is worse than the baseline."]
        for verdict, changes in (("Worse", self.worse), ("Better", self.better)):
            if changes:
                lines.append(f"{verdict} than the baseline:")
                lines += [f"  {check}: {what}" for check, what in changes]
        return "\n".join(lines)


def read_baseline(path: PathLike) -> list[Check]:
    """Returns the checks in a file that `--json` wrote."""
    name = display_name(path)
    try:
        report = json.loads(read_whole(path, MAX_BASELINE))
    except (ValueError, RecursionError) as error:
        raise SoftfloatError(f"the baseline {name} is not JSON: {error}") from None
    if isinstance(report, dict) and "error" in report:
        raise SoftfloatError(f"the baseline {name} holds an error, not a whole report")
    try:
        return checks_in(report)
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        fault = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise SoftfloatError(f"the baseline {name} is not what --json prints: {fault}") from None


def changes(baseline: Sequence[Check], checks: Sequence[Check]) -> Changes:
    """Compares each check with the baseline's check of the same name."""
    before, after = ({check.name: check for check in side} for side in (baseline, checks))
    if before and after and not before.keys() & after.keys():
        raise SoftfloatError(
            f"the baseline is of another job: it has {baseline[0].name}, not {checks[0].name}"
        )
    found = Changes([], [])
    for name in after | before:
        absent = Check(name, skipped="it is not in the report")
        for is_worse, what in _changes(before.get(name, absent), after.get(name, absent)):
            (found.worse if is_worse else found.better).append(Change(name, what))
    return found


def _changes(before: Check, after: Check) -> Iterator[tuple[bool, str]]:
    """Yields each change in one check, after a flag that tells whether it is for the worse."""
    was_judged = not (before.skipped or before.error)
    if after.skipped:
        if was_judged:
            yield True, f"no longer checked: {after.skipped}"
    elif after.error:
        if not before.error:
            yield True, after.error
    elif not was_judged:
        yield not after.ok, f"now checked, with {counted_mismatches(after.mismatches)}"
    elif after.cases < before.cases:
        yield True, f"only {counted(after.cases, 'case')}, from {before.cases:,}"
    elif before.operands and after.operands != before.operands:
        raise SoftfloatError(
            f"the baseline is of other operands: {after.name} has {after.operands}, "
            f"where the baseline has {before.operands}"
        )
    elif before.flags and not after.flags:
        yield True, "exception flags are no longer judged"
    else:
        yield from _changes_in_verdict(before.verdict, after.verdict)
        yield from _changes_in_counts(before, after)
        if before.measures:
            yield from _changes_in_measures(before, after)


def _changes_in_verdict(before: str | None, after: str | None) -> Iterator[tuple[bool, str]]:
    """Yields the change in the verdict, if the baseline has one. To lose it is worse."""
    if before and before != after:
        is_worse = after is None or VERDICTS.index(after) > VERDICTS.index(before)
        yield is_worse, f"the verdict is {after or 'missing'}, from {before}"


def _changes_in_counts(before: Check, after: Check) -> Iterator[tuple[bool, str]]:
    """Yields the changes in the number of mismatches, in the failing cases and in the causes."""
    growth = after.mismatches - before.mismatches
    if growth:
        yield (
            growth > 0,
            f"{counted_mismatches(after.mismatches)}, from {before.mismatches:,}",
        )
    by_case = before.failing is not None and after.failing is not None
    if by_case:
        was, errors = unpacked(before.failing or ""), unpacked(after.failing or "")
        if growth <= 0 and (new := errors.keys() - was.keys()):
            yield True, f"{counted(len(new), 'case')} that did not fail before"
        if grown := sum(errors[case] > was[case] for case in errors.keys() & was.keys()):
            yield True, f"{counted(grown, 'case')} with a larger error than before"
    for cause in {**after.causes, **before.causes}:
        old, now = before.causes.get(cause, 0), after.causes.get(cause, 0)
        # Once one fault is mended, the cases that it shared go to another.
        if now < old or (now > old and not (by_case and growth < 0)):
            yield now > old, f"{cause}: {now:,}, from {old:,}"


def _changes_in_measures(before: Check, after: Check) -> Iterator[tuple[bool, str]]:
    """Yields, for each group of measures, the first that grew, or else the first that fell."""
    for group in {**after.measures, **before.measures}:
        old, now = before.measures.get(group, {}), after.measures.get(group, {})
        found = [
            (count > was, f"{name}: {count:,}, from {was:,}")
            for name in {**now, **old}
            if (count := now.get(name, 0)) != (was := old.get(name, 0))
        ]
        if found:
            yield max(found, key=lambda change: change[0])
