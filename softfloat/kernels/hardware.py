"""The processor's own arithmetic, for a host that is asked for nothing but the nearest result."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from softfloat.formats import Float
from softfloat.fpus import NO_FPU
from softfloat.graph import Word, prefer, select
from softfloat.graph.reals import Real
from softfloat.kernels.floats import Fields
from softfloat.kernels.rounding import Result
from softfloat.profiles import Rules


def is_plain(rules: Rules[Any, Any]) -> bool:
    return rules.rounding == "rte" and rules.fpu == NO_FPU and not rules.flags


def or_in_hardware(
    rules: Rules[Any, Any], general: Result, function: Callable[..., Real], *operands: Fields
) -> Result:
    """A narrower format is rounded twice, which a basic operation bears if the first rounding
    keeps two bits more than twice as many."""
    if not is_plain(rules) or rules.ftz or not Real.holds(rules.operand):
        return general
    real = function(*(Real.of_operand(x.pattern, x.format) for x in operands))
    return general._replace(pattern=prefer(_nearest(rules.result, real), general.pattern))


def _nearest(fmt: Float, real: Real) -> Word:
    wide = Fields(real.format, real.pattern)
    carrier, dropped = real.format, real.format.precision - fmt.precision
    if fmt is carrier:
        pattern = real.pattern
    elif fmt.bias == carrier.bias:
        pattern = real.pattern + (1 << dropped - 1) - 1 + (real.pattern >> dropped & 1) >> dropped
    else:
        # Added to a power of two that has the result's ULP, the number is rounded to that ULP.
        size = real.size().at_most(2.0 ** (fmt.max_field + 1 - fmt.bias))
        least = carrier.power_of_two(1 - fmt.bias)
        binade = Real(size.pattern & carrier.infinity).at_least(2.0 ** (1 - fmt.bias)).pattern
        addend = binade + (dropped << carrier.fraction_bits)
        magnitude = (binade - least >> dropped) + ((size + Real(addend)).pattern - addend)
        pattern = wide.sign_in(fmt) | magnitude.at_most(fmt.infinity)
    return select(real >= real, pattern, fmt.quiet_nan)
