"""Finds how a device's trust has changed since an earlier survey.

A kernel that was rewritten with `--trust` stays right only while nothing of that trust is lost.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from softfloat.errors import SoftfloatError
from softfloat.jobs.vouching.voucher import Voucher
from softfloat.reports.baseline import Change, Changes
from softfloat.spec.trust import Trust


def changes_in_trust(baseline: Mapping[str, Any], report: Mapping[str, Any]) -> Changes:
    """Compares the JSON of two surveys. A baseline that has no trust gives no change."""
    found = Changes([], [])
    if "trust" in baseline:
        try:
            before = _trust_or_refusal(baseline["trust"])
        except SoftfloatError as error:
            raise SoftfloatError(f"the baseline's trust cannot be read: {error}") from None
        for is_worse, what in _changes(before, _trust_or_refusal(report["trust"])):
            (found.worse if is_worse else found.better).append(Change("trust", what))
    return found


def _trust_or_refusal(saved: object) -> Trust | str:
    if isinstance(saved, dict) and "refused" in saved:
        return str(saved["refused"])
    return Voucher.from_dict(saved).trust


def _changes(before: Trust | str, after: Trust | str) -> Iterator[tuple[bool, str]]:
    """Yields each change, after a flag that tells whether it is for the worse."""
    if isinstance(before, Trust) and isinstance(after, Trust):
        yield from _changes_in_what_holds(before, after)
    elif isinstance(before, Trust):
        yield True, f"none is left: {after}"
    elif isinstance(after, Trust):
        yield False, "the device can now be trusted"


def _changes_in_what_holds(before: Trust, after: Trust) -> Iterator[tuple[bool, str]]:
    for fmt in sorted(before.lacks ^ after.lacks, key=str):
        is_lost = fmt in after.lacks
        yield is_lost, f"the device now {'lacks' if is_lost else 'has'} {fmt}"
    if before.folds_constants != after.folds_constants:
        when = "now" if after.folds_constants else "no longer"
        yield after.folds_constants, f"the compiler {when} folds constants wrongly"
    # The operations of a type that came or went are not listed one by one.
    before, after = before.without(after.lacks), after.without(before.lacks)
    for name in sorted({name for name, _ in before.levels ^ after.levels}):
        old, now = before.level(name), after.level(name)
        yield now < old, f"the level of {name} is {now.name.lower()}, from {old.name.lower()}"
