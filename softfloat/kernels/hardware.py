"""Uses the processor's own arithmetic where only the nearest result is wanted."""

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
    """Tells whether the rules round to nearest even, name no FPU and want no flags."""
    return rules.rounding == "rte" and rules.fpu == NO_FPU and not rules.flags


def or_in_hardware(
    rules: Rules[Any, Any],
    general: Result,
    function: Callable[..., Real],
    *operands: Fields,
    may_stall: bool = False,
) -> Result:
    """Returns `general`, with the processor's `function` as its preferred form if rules allow.

    A narrow format is then rounded twice. That is harmless for a basic operation if the first
    rounding keeps at least 2p + 2 bits, where p is the format's precision.

    A function `may_stall` if Intel's processors take many times as long on a subnormal number.
    """
    if not is_plain(rules) or rules.ftz or not Real.holds(rules.operand):
        return general
    real = function(*(x.real() for x in operands))
    quick = _nearest(rules.result, real)
    if may_stall and operands[0].needs_scaling:
        quick = shortcut(reduce(or_, map(_is_extreme, operands)), general.pattern, quick)
    return general._replace(pattern=prefer(quick, general.pattern))


def _is_extreme(x: Fields) -> Bit:
    """Tells whether x is so large or small that a product or a quotient could be subnormal."""
    least, most = (x.format.power_of_two(sign * (x.format.bias // 2)) for sign in (-1, 1))
    return ((x.magnitude < least) & ~x.is_zero) | (x.magnitude >= most)


def _nearest(fmt: Float, real: Real) -> Word:
    """Returns the pattern of the float rounded to nearest in `fmt`. A NaN becomes the default."""
    wide = Fields(real.format, real.pattern)
    carrier, dropped = real.format, real.format.precision - fmt.precision
    if fmt is carrier:
        pattern = real.pattern
    elif fmt.bias == carrier.bias:
        half = 1 << (dropped - 1)
        raised = real.pattern + half - 1
        odd = (real.pattern >> dropped) & 1
        pattern = (raised + odd) >> dropped
    else:
        # Added to a power of two that has the result's ULP, the number is rounded to that ULP.
        size = real.size().at_most(2.0 ** (fmt.max_field + 1 - fmt.bias))
        least = carrier.power_of_two(1 - fmt.bias)
        binade = Real(size.pattern & carrier.infinity).at_least(2.0 ** (1 - fmt.bias)).pattern
        addend = binade + (dropped << carrier.fraction_bits)
        exponent_part = (binade - least) >> dropped
        significand = (size + Real(addend)).pattern - addend
        magnitude = exponent_part + significand
        pattern = wide.sign_in(fmt) | magnitude.at_most(fmt.infinity)
    return select(real >= real, pattern, fmt.quiet_nan)
