"""Describes the usual faults of fused multiply-add."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np

from softfloat.checker.families.base import DOUBLE_ROUNDING, RoundingFamily, rounding_mistakes
from softfloat.checker.hypotheses import Hypothesis, Region, Sample, computed
from softfloat.checker.numbers import Dyadic
from softfloat.model.models import Model
from softfloat.spec.formats import FLOAT_OF_WIDTH, Array
from softfloat.spec.profiles import Fault
from softfloat.tolerance.numbers import flushed, model_of, same_number, through


class Fma(RoundingFamily):
    def hypotheses(self, model: Model) -> Iterator[Hypothesis]:
        exact = Model.of(model.operation, rounding=model.rules.rounding)
        yield computed(
            "unfused", partial(unfused, exact), Region.ALL, partial(unfused, exact, flushes=True)
        )
        fmt = exact.rules.operand
        for wider in FLOAT_OF_WIDTH.values():
            if wider.bits > fmt.bits and model.rules.rounding == "rte":
                yield computed(
                    DOUBLE_ROUNDING,
                    partial(through, wider, fmt, model_of(f"fma.{wider}")),
                    Region.NEAR,
                )
        yield from rounding_mistakes(model)

    def shows(self, fault: Fault, sample: Sample) -> Array | None:
        fmt, got, expected = sample.format, sample.got_is, sample.expected_is
        lost: Array = got.tiny & expected.tiny & (got.zero != expected.zero)
        match fault:
            case Fault.FMA_FLUSHES_OPERANDS:
                exact = model_of(f"fma.{fmt}")
                as_read = exact(*(flushed(fmt, x) for x in sample.operands))
                return ~same_number(fmt, as_read, sample.results_of(exact))
            case Fault.FMA_LIFTS_SUBNORMALS:
                return sample.has_subnormal_operand > lost
            case Fault.FMA_FLUSHES_RESULT:
                return lost
            case Fault.FMA_ZERO_SIGN_OF_PRODUCT | Fault.FMA_ZERO_SIGN_OF_ADDEND:
                return np.logical_and(got.zero, expected.zero)
            case Fault.FMA_NEAR_TIE:
                return ~sample.is_special
        return None

    def exact_value(self, model: Model, *operands: Dyadic) -> Dyadic:
        a, b, c = operands
        return a.times(b).plus(c)


def unfused(fma: Model, a: Array, b: Array, c: Array, flushes: bool = False) -> Array:
    """Returns a*b + c with the product rounded first, and flushed too if `flushes` is set."""
    fmt = fma.rules.operand
    neutral = 0 if fma.rules.rounding == "rtn" else fmt.sign_bit
    product = fma(a, b, np.full_like(a, neutral))
    return fma(flushed(fmt, product) if flushes else product, np.full_like(a, fmt.one), c)
