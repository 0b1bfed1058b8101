"""Finds what got worse, and what got better, since an earlier report."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from softfloat.errors import SoftfloatError
from softfloat.model.operations import FUNCTIONS
from softfloat.reports.accuracy import shown_error
from softfloat.reports.checks import VERDICTS, Check, checks_in
from softfloat.reports.failing import MAX_LISTED, Digests, read_failing
from softfloat.reports.wording import Printed, counted, counted_mismatches, flag_names, listed
from softfloat.spec.formats import Array
from softfloat.system.files import PathLike, display_name, read_whole
from softfloat.tolerance.errors import uncertainty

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
    notes: list[str] = field(default_factory=list)  # what the baseline cannot tell

    def __add__(self, other: Changes) -> Changes:
        return Changes(
            self.worse + other.worse, self.better + other.better, self.notes + other.notes
        )

    def to_dict(self) -> dict[str, Any]:
        """Returns what `--json` prints under "baseline"."""
        return {
            "worse": [change._asdict() for change in self.worse],
            "better": [change._asdict() for change in self.better],
            "notes": self.notes,
        }

    def __str__(self) -> str:
        lines = [] if self.worse else ["Nothing is worse than the baseline."]
        for verdict, changes in (("Worse", self.worse), ("Better", self.better)):
            if changes:
                lines.append(f"{verdict} than the baseline:")
                lines += [f"  {check}: {what}" for check, what in changes]
        return "\n".join(lines + self.notes)


class Baseline(NamedTuple):
    """A baseline is an earlier report's JSON, with the checks in it."""

    report: dict[str, Any]
    checks: list[Check]


def read_baseline(path: PathLike) -> Baseline:
    """Reads a file that `--json` wrote."""
    name = display_name(path)
    try:
        report = json.loads(read_whole(path, MAX_BASELINE))
    except (ValueError, RecursionError) as error:
        raise SoftfloatError(f"the baseline {name} is not JSON: {error}") from None
    if isinstance(report, dict) and "error" in report:
        raise SoftfloatError(f"the baseline {name} holds an error, not a whole report")
    try:
        return Baseline(report, checks_in(report))
    except KeyError as error:
        fault = f"it lacks {error}"
    except (TypeError, AttributeError):
        fault = "a key is unknown, or its value has the wrong type"
    except ValueError as error:
        fault = str(error)
    raise SoftfloatError(f"the baseline {name} is not what --json prints: {fault}")


def changes(baseline: Sequence[Check], checks: Sequence[Check]) -> Changes:
    """Compares each check with the baseline's check of the same name."""
    before, after = ({check.name: check for check in side} for side in (baseline, checks))
    if before and after and not before.keys() & after.keys():
        raise SoftfloatError(
            f"the baseline is of another job: it has {baseline[0].name}, not {checks[0].name}"
        )
    found = Changes([], [])
    pairs = [(before[name], check) for name, check in after.items() if name in before]
    for old, new in pairs:
        if old.code and old.code != new.code:
            raise SoftfloatError(
                f"the baseline is of other code: it ran {old.code}, "
                f"not {new.code or 'the code behind these results'}"
            )
        found.notes.extend(_gaps_in_baseline(old, new))
    if unknown := _functions_unknown_to(before, after):
        after = {name: check for name, check in after.items() if _function(name) not in unknown}
        found.notes.append(
            f"The baseline's survey lacks {listed(unknown)}: record a new one to have them checked."
        )
    for name in after | before:
        absent = Check(name, skipped="it is not in the report")
        for is_worse, what in _changes(before.get(name, absent), after.get(name, absent)):
            (found.worse if is_worse else found.better).append(Change(name, what))
    if not found.worse:
        for old, new in pairs:
            if not (new.operands_vary and new.operands != old.operands):
                _require_known_failures(old, new)
    return found


def _function(name: str) -> str:
    """Returns the function in the name of a survey's check. It is empty for a name with no type."""
    return name.partition(".")[0] if "." in name else ""


def _functions_unknown_to(before: Iterable[str], after: Iterable[str]) -> list[str]:
    """Returns the functions that a survey has in no type, as an earlier release lacked them."""
    known = set(map(_function, before))
    if len(known & FUNCTIONS.keys()) < 2:  # only a survey has several
        return []
    return [x for x in dict.fromkeys(map(_function, after)) if x in FUNCTIONS and x not in known]


def _gaps_in_baseline(before: Check, after: Check) -> Iterator[str]:
    """Yields a note for each thing that a gate needs and the baseline does not say."""
    if after.code and not before.code:
        yield "The baseline does not say whose code ran: record a new one to have that checked."
    if after.mismatches and (before.transient or before.mismatches) and before.failing is None:
        yield f"The baseline does not say which cases of {after.name} failed: record a new one."


def _require_known_failures(before: Check, after: Check) -> None:
    """Refuses to pass failures that differ from a baseline's, if that has only their digests."""
    is_same = before.failing == after.failing
    if after.mismatches and not is_same and isinstance(read_failing(before.failing or ""), Digests):
        raise SoftfloatError(
            f"cannot tell whether some case got worse: the failures of {after.name} have changed, "
            f"and a baseline lists no more than {MAX_LISTED:,}. "
            "No count is worse; if the change is expected, record a new baseline"
        )


def _changes(before: Check, after: Check) -> Iterator[tuple[bool, str]]:
    """Yields each change in one check, after a flag that tells whether it is for the worse."""
    was_judged = not (before.skipped or before.error)
    if before.transient and after.skipped:
        yield False, "no longer fails"
    elif before.transient and not (before.cases or before.error):
        return  # it is known to fail, but not how
    elif after.skipped:
        if was_judged:
            yield True, f"no longer checked: {after.skipped}"
    elif after.error:
        if not before.error:
            yield True, after.error
    elif not was_judged:
        yield not after.ok, f"now checked, with {counted_mismatches(after.mismatches)}"
    elif after.cases < before.cases:
        yield True, f"only {counted(after.cases, 'case')}, from {before.cases:,}"
    elif after.operands_vary and after.operands != before.operands:
        yield from _changes_in_verdict(before.verdict, after.verdict)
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
        yield from _changes_in_largest_error(before, after)


def _changes_in_verdict(before: str | None, after: str | None) -> Iterator[tuple[bool, str]]:
    """Yields the change in the verdict, if the baseline has one. To lose it is worse."""
    if before and before != after:
        is_worse = after is None or VERDICTS.index(after) > VERDICTS.index(before)
        yield is_worse, f"the verdict is {after or 'missing'}, from {before}"


def _changes_in_largest_error(before: Check, after: Check) -> Iterator[tuple[bool, str]]:
    """Yields the change in `max_ulp`, where the list of mismatches cannot show it.

    That is so if the mismatches are too many to list, or if the CTS accepts some errors. A run of
    more cases may find a larger one among those, in code that has not changed.
    """
    has_accepted_errors = (before.tolerated or after.tolerated) and after.cases == before.cases
    is_unlisted = has_accepted_errors or before.mismatches > MAX_LISTED
    if before.max_ulp is None or after.max_ulp is None or not is_unlisted:
        return
    if abs(after.max_ulp - before.max_ulp) > uncertainty(before.max_ulp):
        old, now = (shown_error(check.max_ulp or 0) for check in (before, after))
        yield after.max_ulp > before.max_ulp, f"a largest error of {now} ulp, from {old}"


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
        was, failing = (read_failing(check.failing or "") for check in (before, after))
        yield from ((True, what) for what in _worse_cases(was, failing, growth))
    if before.mismatches and not before.causes:
        return  # the baseline names no causes to compare with
    for cause in {**after.causes, **before.causes}:
        old, now = before.causes.get(cause, 0), after.causes.get(cause, 0)
        # Once one fault is mended, the cases that it shared go to another.
        if now < old or (now > old and not (by_case and growth < 0)):
            yield now > old, f"{cause}: {now:,}, from {old:,}"


def _worse_cases(before: Array | Digests, after: Array | Digests, growth: int) -> Iterator[str]:
    """Yields the ways in which single cases got worse. `growth` is that of the mismatches."""
    if isinstance(before, Digests) or isinstance(after, Digests):
        old_digest, new_digest = (getattr(side, "cases", None) for side in (before, after))
        if not growth and old_digest != new_digest:
            yield "cases that did not fail before, in place of others"
        return
    _, old_rows, new_rows = np.intersect1d(
        before["fingerprint"], after["fingerprint"], return_indices=True
    )
    old, now = before[old_rows], after[new_rows]
    if growth <= 0 and (new := len(after) - len(now)):
        yield f"{counted(new, 'case')} that did not fail before"
    if grown := int(np.count_nonzero(now["error"] > old["error"])):
        yield f"{counted(grown, 'case')} with a larger error than before"
    newly_wrong = now["wrong_flags"] & ~old["wrong_flags"]
    if count := int(np.count_nonzero(newly_wrong)):
        names = flag_names(int(np.bitwise_or.reduce(newly_wrong)))
        yield f"{counted(count, 'case')} with a wrong flag that was right before ({names})"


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
