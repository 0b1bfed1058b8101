"""Gives forms of the commonest small operations that are short on a device, and have no branch.

They serve only rules that want no flags, and have no fault and no FPU.
"""

from __future__ import annotations

from softfloat.graph import Word, select
from softfloat.kernels.convert import clamped_in_hardware
from softfloat.kernels.floats import Fields, as_read
from softfloat.spec.formats import Float, Integer
from softfloat.spec.profiles import Rules


def extreme(rules: Rules[Float, Float], greater: bool, *patterns: Word) -> Word:
    """Returns fmax or fmin. As signed integers, floats are in order unless both are negative."""
    fmt, (x, y) = rules.operand, as_read(rules, *patterns)
    first, second = (v.pattern << (v.pattern.bits - fmt.bits) for v in (x, y))
    is_beyond = (second > first if greater else second < first) ^ ((first & second) < 0)
    # Masking the signs off would let LLVM make a fabs, which may leave a NaN its sign.
    infinity = fmt.infinity << (first.bits - fmt.bits + 1)
    first_is_nan, second_is_nan = ((v << 1).above(infinity) for v in (first, second))
    takes_second = first_is_nan | (is_beyond & ~second_is_nan)
    return select(takes_second, select(second_is_nan, fmt.quiet_nan, y.pattern), x.pattern)


def to_integer(rules: Rules[Float, Integer], avoids_subnormals: bool, pattern: Word) -> Word:
    """Converts a float to an integer, saturating, with the device's own instructions."""
    (x,) = as_read(rules, pattern)
    if avoids_subnormals:  # the least normal number rounds as they do
        is_subnormal = x.is_small & (~x.is_zero if rules.rounding in ("rtp", "rtn") else True)
        x = Fields(x.format, select(is_subnormal, x.sign | x.format.min_normal, x.pattern))
    return clamped_in_hardware(x, rules.result, rules.rounding)
