"""Describes the usual faults of rounding to an integer in the same format."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np

from softfloat.checker.families.base import RoundingFamily
from softfloat.checker.hypotheses import Hypothesis, Region, Sample, computed
from softfloat.model.models import Model
from softfloat.spec.formats import Array, Float
from softfloat.tolerance.numbers import model_of


class ToIntegral(RoundingFamily):
    region = Region.ALL

    def hypotheses(self, model: Model) -> Iterator[Hypothesis]:
        for algorithm in (_floor_of_half_more, _truncation_of_half_more):
            yield computed(
                "rounded by adding a half", partial(algorithm, model.rules.operand), Region.ALL
            )

    def last_place(self, sample: Sample) -> int:
        return 0


def _floor_of_half_more(fmt: Float, x: Array) -> Array:
    more = model_of(f"add.{fmt}")(x, np.full_like(x, fmt.power_of_two(-1)))
    return model_of(f"rint.{fmt}", "rtn")(more)


def _truncation_of_half_more(fmt: Float, x: Array) -> Array:
    result: Array = _floor_of_half_more(fmt, fmt.magnitude(x)) | (x & fmt.sign_bit)
    return result
