"""Loads the plans, which are the stored choices of the cases that open each stream."""

from __future__ import annotations

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from softfloat.spec.formats import Array
from softfloat.vectors.stream_spec import StreamSpec


class Plan(NamedTuple):
    """The cases that open a stream, given by their numbers as candidates, in order.

    A negative number, ~n, stands for column n of `edited`.
    """

    numbers: Array
    edited: Array  # operands for tasks that the search found by editing

    def arrays(self, spec: StreamSpec) -> dict[str, Array]:
        """Returns the arrays that store the plan, by their names in its file.

        The numbers mostly rise, so the bytes of the steps between them compress well.
        """
        steps = np.diff(self.numbers, prepend=0).astype("<i4").view(np.uint8).reshape(-1, 4)
        return {f"{spec} steps": steps.T.copy(), f"{spec} edited": self.edited}


def plan_file(family: str) -> Path:
    return Path(__file__).with_name("coverage") / "plans" / f"{family}.npz"


@cache
def plan_of(spec: StreamSpec) -> Plan:
    with np.load(plan_file(spec.family)) as stored:
        steps = stored[f"{spec} steps"].T.copy().view("<i4")
        return Plan(np.cumsum(steps, dtype=np.int64), stored[f"{spec} edited"])
