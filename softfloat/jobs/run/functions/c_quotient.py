"""Holds a C function's remquo to the three bits of the quotient that C asks for."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from softfloat.checker.families.fmod import C_QUOTIENT_MASK
from softfloat.jobs.run.functions.base import Computed, UserFunction
from softfloat.model.models import Model
from softfloat.spec.formats import Array
from softfloat.tolerance.numbers import same

NOTE = "The quotient is held to C's rule: its sign and its low three bits, and none beside a NaN"


@dataclass(frozen=True)
class WithCQuotient(UserFunction):
    """This is a remquo whose quotient is replaced by the model's wherever C allows it.

    So saved failures are just those that `check`, which knows only OpenCL's rule, fails too.
    """

    function: UserFunction

    def load(self, model: Model, flags: bool) -> Callable[..., Computed]:
        compute, fmt = self.function.load(model, flags), model.rules.result

        def call(*operands: Array) -> Computed:
            computed = compute(*operands)
            rest, quotient = computed.outputs
            right_rest, right_quotient = model.results(*operands)
            got, right = quotient.view(np.int32), right_quotient.view(np.int32)
            is_negative = ((operands[0] ^ operands[1]) & fmt.sign_bit) != 0
            has_right_sign = (got == 0) | ((got < 0) == is_negative)
            agrees = has_right_sign & (((got ^ right) & C_QUOTIENT_MASK) == 0)
            is_allowed = same(fmt, right_rest, rest) & (agrees | fmt.is_nan(right_rest))
            return computed._replace(outputs=(rest, np.where(is_allowed, right_quotient, quotient)))

        return call
