"""Defines a verdict with its reason, and the causes that lie in no one operation."""

from __future__ import annotations

from typing import NamedTuple

from softfloat.reports.checks import VERDICTS

IDENTICAL, ALLOWED, WRONG = VERDICTS
CHANGED_BY_COMPILER = "the device's compiler changed what the kernel computes"
MISPLACED_TRUST = "the trust does not hold here"


class Ruling(NamedTuple):
    """A ruling is a verdict with its reason, or the reason why there is none."""

    verdict: str | None
    reason: str
    cause: str | None = None  # if one cause accounts for all the buffers
