"""The stored choice of the cases that open each subject's stream."""

from __future__ import annotations

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from softfloat.spec.formats import Array
from softfloat.vectors.subject import Subject


class Plan(NamedTuple):
    """The numbers of candidates, in order. A negative one, ~n, stands for column n of `edited`."""

    numbers: Array
    edited: Array  # operands for tasks that the search found by editing

    def arrays(self, subject: Subject) -> dict[str, Array]:
        """As they are stored. Numbers mostly rise, so the bytes of their steps compress well."""
        steps = np.diff(self.numbers, prepend=0).astype("<i4").view(np.uint8).reshape(-1, 4)
        return {f"{subject} steps": steps.T.copy(), f"{subject} edited": self.edited}


def plan_file(family: str) -> Path:
    return Path(__file__).with_name("coverage") / "plans" / f"{family}.npz"


@cache
def plan_of(subject: Subject) -> Plan:
    with np.load(plan_file(subject.family)) as stored:
        steps = stored[f"{subject} steps"].T.copy().view("<i4")
        return Plan(np.cumsum(steps, dtype=np.int64), stored[f"{subject} edited"])
