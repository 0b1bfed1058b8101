"""Computes C's fmod, which truncates the quotient, and SPIR-V's OpFMod, which floors it."""

from __future__ import annotations

from softfloat.graph import Word, branch, select
from softfloat.kernels.arithmetic import add
from softfloat.kernels.floats import Fields, operands
from softfloat.kernels.leftover import leftover, normal_leftover, shortcuts
from softfloat.kernels.rounding import Result, unflagged
from softfloat.kernels.specials import nan
from softfloat.spec.formats import Float
from softfloat.spec.profiles import Fault, Rules

_OVERFLOWS = {Fault.FMOD_SCALE_OVERFLOW, Fault.FMOD_MAX_OVERFLOW}


def fmod(rules: Rules[Float, Float], dividend: Word, divisor: Word) -> Result:
    x, y = operands(rules, dividend, divisor)
    size = leftover(x, y, normal_divisor=rules.ftz or Fault.FMOD_SUBNORMAL_DIVISOR in rules)
    if Fault.FMOD_SUBNORMAL_DIVISOR in rules:
        size = select(y.is_small, 0, size)
    result = with_nans(rules, x, y, flushed_result(rules, x, size), rules.ftz)
    return shortcuts(x, y, result, lambda quick: unflagged(flushed_result(rules, x, quick)))


def spirv_fmod(rules: Rules[Float, Float], dividend: Word, divisor: Word) -> Word:
    rest, y = operands(rules, fmod(rules, dividend, divisor).pattern, divisor)
    stays = (rest.sign == y.sign) | rest.is_nan | (rest.is_small if rules.ftz else rest.is_zero)
    return select(stays, y.sign | rest.magnitude, add(rules, rest.pattern, y.pattern).pattern)


def with_nans(
    rules: Rules[Float, Float], x: Fields, y: Fields, result: Word, flushes: bool
) -> Result:
    """Returns `result`, or a NaN for operands that have no remainder or make libclc overflow."""
    if rules.faults & _OVERFLOWS:
        in_top_binade = x.field == rules.operand.max_field - 1
        result = branch(in_top_binade, _with_overflows(rules, x, y, result), result)
    flushes_divisor = flushes and Fault.FMOD_SUBNORMAL_DIVISOR not in rules
    invalid = x.is_special | (y.is_small if flushes_divisor else y.is_zero)
    if Fault.FMOD_NAN_DIVISOR in rules:
        return select(invalid, nan(rules, x, y), unflagged(select(y.is_nan, y.pattern, result)))
    return select(invalid | y.is_nan, nan(rules, x, y), unflagged(result))


def flushed_result(rules: Rules[Float, Float], x: Fields, magnitude: Word) -> Word:
    """Returns the magnitude with the sign of x, flushed if the device flushes it."""
    if rules.ftz:
        flushed = magnitude < x.format.min_normal
        if Fault.FMOD_UNFLUSHED_DIVIDEND in rules:
            flushed &= ~x.is_small
        magnitude = select(flushed, 0, magnitude)
    return x.sign | magnitude


def _with_overflows(rules: Rules[Float, Float], x: Fields, y: Fields, result: Word) -> Word:
    """Returns `result`, or a NaN where libclc overflows. x must be in the top binade.

    libclc scales y up by 53 bits at a time, and a multiple of the scaled y can overflow.

    Let w be y scaled as far as it goes, 2**gap times below x's binade, and count in its ULPs: then
    w = `divisor`, and x = (2**53 - 1) * 2**gap lies `excess` under a multiple n * w, with n near
    2**gap. Floats there are 2**(gap - 52) apart, so x / w rounds up to n if excess / divisor is at
    most half of that: excess <= divisor >> (53 - gap). The product n * w then rounds to infinity
    if it is half an ULP of x above x: 2 * excess >= 2**gap.
    """
    fmt = rules.operand
    sig_y, exp_y = y.normalized()
    if Fault.FMOD_SCALE_OVERFLOW in rules:
        result = select(exp_y == fmt.bias - 1043, fmt.quiet_nan, result)
    if Fault.FMOD_MAX_OVERFLOW in rules:
        subnormal = y.is_small.as_word()
        distance = fmt.max_field - 1 - exp_y + subnormal
        steps = distance.multiply_halves(1237) >> 16  # is distance // 53, up to 2,600
        gap = distance - steps.multiply_halves(53) - subnormal
        rest = normal_leftover(x.as_normal().significand, gap, fmt.fraction_bits, sig_y)
        excess, divisor = (v >> (fmt.bits - fmt.precision) for v in (sig_y - rest, sig_y))
        quotient_rounds_up = excess <= (divisor >> (53 - gap))
        product_rounds_up = (excess << 1) >= (1 << gap)
        overflows = quotient_rounds_up & product_rounds_up & (gap >= 0)
        is_largest = (x.magnitude == fmt.max_finite) & (y.magnitude < fmt.max_finite)
        result = select(is_largest & overflows, fmt.quiet_nan, result)
    return result
