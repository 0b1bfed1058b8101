"""Gives forms of the commonest small operations that are short on a device, and have no branch.

They serve only rules that want no flags, and have no fault and no FPU.
"""

from __future__ import annotations

from softfloat.graph import Word, select
from softfloat.kernels.convert import capped_in_hardware
from softfloat.kernels.floats import Fields, as_read
from softfloat.spec.formats import Float, Integer
from softfloat.spec.profiles import Rules


def extreme(rules: Rules[Float, Float], greater: bool, *patterns: Word) -> Word:
    """Returns fmax or fmin. As signed integers, floats are in order unless both are negative."""
    fmt, (x, y) = rules.operand, as_read(rules, *patterns)
    first, second = (v.pattern << (v.pattern.bits - fmt.bits) for v in (x, y))
    is_beyond = (second > first if greater else second < first) ^ ((first & second) < 0)
    # The test is unsigned, since LLVM may make a fabs here, and that may leave a NaN its sign.
    first_is_nan, second_is_nan = (v.magnitude.above(fmt.infinity) for v in (x, y))
    takes_second = first_is_nan | (is_beyond & ~second_is_nan)
    return select(takes_second, select(second_is_nan, fmt.quiet_nan, y.pattern), x.pattern)


def to_integer(rules: Rules[Float, Integer], avoids_subnormals: bool, pattern: Word) -> Word:
    """Converts a float to an integer, saturating, with the device's own instructions."""
    (x,) = as_read(rules, pattern)
    if avoids_subnormals:  # the least normal number rounds as they do
        is_subnormal = x.is_small & (~x.is_zero if rules.rounding in ("rtp", "rtn") else True)
        x = Fields(x.format, select(is_subnormal, x.sign | x.format.min_normal, x.pattern))
    # It chooses only between integers, since a driver may make a flushing minimum of floats.
    number, target = x.real(), rules.result
    below = select(number < target.min, target.min, 0)  # a NaN gives 0
    return select(number >= target.min, capped_in_hardware(number, target, rules.rounding), below)
