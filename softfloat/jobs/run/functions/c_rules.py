"""Holds a C function's second output to C's rule, where that asks for less than OpenCL's."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from softfloat.checker.families.fmod import C_QUOTIENT_MASK
from softfloat.jobs.run.functions.base import Computed, UserFunction
from softfloat.model.models import Model
from softfloat.spec.formats import Array, Float
from softfloat.tolerance.numbers import same


class CRule(NamedTuple):
    """This is what C asks of one function's second output."""

    note: str  # for the report
    # Takes the format, the operands, the model's outputs and the function's. Marks what C allows.
    allows: Callable[[Float, Sequence[Array], Sequence[Array], Sequence[Array]], Array]


def _allows_quotient(
    fmt: Float, operands: Sequence[Array], expected: Sequence[Array], outputs: Sequence[Array]
) -> Array:
    """Marks the right remainders whose quotient has the right sign and low bits, or needs none."""
    got, right = outputs[1].view(np.int32), expected[1].view(np.int32)
    is_negative = ((operands[0] ^ operands[1]) & fmt.sign_bit) != 0
    has_right_sign = (got == 0) | ((got < 0) == is_negative)
    agrees = has_right_sign & (((got ^ right) & C_QUOTIENT_MASK) == 0)
    allowed: Array = same(fmt, expected[0], outputs[0]) & (agrees | fmt.is_nan(expected[0]))
    return allowed


C_RULES = {
    "remquo": CRule(
        "The quotient is held to C's rule: its sign and its low three bits, and none beside a NaN",
        _allows_quotient,
    ),
    "frexp": CRule(
        "The exponent is held to C's rule: an infinity or a NaN may have any",
        lambda fmt, operands, _expected, _outputs: ~fmt.is_finite(operands[0]),
    ),
    "lgamma_r": CRule(
        "The sign is held to C's rule: it need not be 0 where the gamma function has none",
        lambda _fmt, _operands, expected, _outputs: expected[1] == 0,
    ),
}


@dataclass(frozen=True)
class UnderCRule(UserFunction):
    """This is a function whose second output is replaced by the model's wherever C allows it.

    So saved failures are just those that `check`, which knows only OpenCL's rule, fails too.
    """

    function: UserFunction

    def load(self, model: Model, flags: bool) -> Callable[..., Computed]:
        compute, rule = self.function.load(model, flags), C_RULES[model.operation.function.name]

        def call(*operands: Array) -> Computed:
            computed, expected = compute(*operands), model.results(*operands)
            result, second = computed.outputs
            is_allowed = rule.allows(model.rules.result, operands, expected, computed.outputs)
            return computed._replace(outputs=(result, np.where(is_allowed, expected[1], second)))

        return call
