"""The processor's own arithmetic, for a host that is asked for nothing but the nearest result."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from operator import or_
from typing import Any

from softfloat.graph import Bit, Word, prefer, select, shortcut
from softfloat.graph.reals import Real
from softfloat.kernels.floats import Fields
from softfloat.kernels.rounding import Result
from softfloat.spec.formats import Float
from softfloat.spec.fpus import NO_FPU
from softfloat.spec.profiles import Rules


def is_plain(rules: Rules[Any, Any]) -> bool:
    return rules.rounding == "rte" and rules.fpu == NO_FPU and not rules.flags


def or_in_hardware(
    rules: Rules[Any, Any],
    general: Result,
    function: Callable[..., Real],
    *operands: Fields,
    may_stall: bool = False,
) -> Result:
    """A narrower format is rounded twice, which a basic operation bears if the first rounding
    keeps two bits more than twice as many.

    A function `may_stall` if Intel's processors take many times as long on a subnormal number.
    """
    if not is_plain(rules) or rules.ftz or not Real.holds(rules.operand):
        return general
    real = function(*(Real.of_operand(x.pattern, x.format) for x in operands))
    quick = _nearest(rules.result, real)
    if may_stall and operands[0].needs_scaling:
        quick = shortcut(reduce(or_, map(_is_extreme, operands)), general.pattern, quick)
    return general._replace(pattern=prefer(quick, general.pattern))


def _is_extreme(x: Fields) -> Bit:
    """Whether a product or a quotient of two such could be subnormal."""
    least, most = (x.format.power_of_two(sign * (x.format.bias // 2)) for sign in (-1, 1))
    return ((x.magnitude < least) & ~x.is_zero) | (x.magnitude >= most)


def _nearest(fmt: Float, real: Real) -> Word:
    wide = Fields(real.format, real.pattern)
    carrier, dropped = real.format, real.format.precision - fmt.precision
    if fmt is carrier:
        pattern = real.pattern
    elif fmt.bias == carrier.bias:
        pattern = (
            real.pattern + (1 << (dropped - 1)) - 1 + ((real.pattern >> dropped) & 1)
        ) >> dropped
    else:
        # Added to a power of two that has the result's ULP, the number is rounded to that ULP.
        size = real.size().at_most(2.0 ** (fmt.max_field + 1 - fmt.bias))
        least = carrier.power_of_two(1 - fmt.bias)
        binade = Real(size.pattern & carrier.infinity).at_least(2.0 ** (1 - fmt.bias)).pattern
        addend = binade + (dropped << carrier.fraction_bits)
        magnitude = ((binade - least) >> dropped) + ((size + Real(addend)).pattern - addend)
        pattern = wide.sign_in(fmt) | magnitude.at_most(fmt.infinity)
    return select(real >= real, pattern, fmt.quiet_nan)
