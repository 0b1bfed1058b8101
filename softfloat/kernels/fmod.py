"""The truncated remainder, and SPIR-V's floored one."""

from __future__ import annotations

from dataclasses import replace

from softfloat.formats import Float
from softfloat.graph import Word, branch, select, shortcut
from softfloat.kernels.division import leftover, leftover_by_division, significand_leftover
from softfloat.kernels.floats import Fields
from softfloat.kernels.fma import fma
from softfloat.profiles import Fault, Rules

_OVERFLOWS = {Fault.FMOD_SCALE_OVERFLOW, Fault.FMOD_MAX_OVERFLOW}


def fmod(rules: Rules[Float, Float], dividend: Word, divisor: Word) -> Word:
    x, y = Fields(rules.operand, dividend), Fields(rules.operand, divisor)
    normal_divisor = rules.ftz or Fault.FMOD_SUBNORMAL_DIVISOR in rules
    size = leftover(x, y, normal_divisor)
    if Fault.FMOD_SUBNORMAL_DIVISOR in rules:
        size = select(y.is_small, 0, size)
    result = with_nans(rules, x, y, flushed_result(rules, x, size))
    if not dividend.trace.floats:
        return result
    quick, doubtful = leftover_by_division(x, y)
    return shortcut(doubtful, result, flushed_result(rules, x, quick))


def spirv_fmod(rules: Rules[Float, Float], dividend: Word, divisor: Word) -> Word:
    fmt = rules.operand
    rest, y = Fields(fmt, fmod(rules, dividend, divisor)), Fields(fmt, divisor)
    stays = (rest.sign == y.sign) | rest.is_nan | (rest.is_small if rules.ftz else rest.is_zero)
    total = fma(
        replace(rules, faults=frozenset()), rest.pattern, divisor.constant(fmt.one), divisor
    )
    return select(stays, y.sign | rest.magnitude, total)


def with_nans(rules: Rules[Float, Float], x: Fields, y: Fields, result: Word) -> Word:
    """`result`, except where dividing x by y gives a NaN."""
    fmt = rules.operand
    if rules.faults & _OVERFLOWS:
        result = branch(x.field == fmt.max_field - 1, _with_overflows(rules, x, y, result), result)
    flushes_divisor = rules.ftz and Fault.FMOD_SUBNORMAL_DIVISOR not in rules
    invalid = x.is_special | (y.is_small if flushes_divisor else y.is_zero)
    if Fault.FMOD_NAN_DIVISOR in rules:
        return select(invalid, fmt.quiet_nan, select(y.is_nan, y.pattern, result))
    return select(invalid | y.is_nan, fmt.quiet_nan, result)


def flushed_result(rules: Rules[Float, Float], x: Fields, magnitude: Word) -> Word:
    """The magnitude with the sign of x, as the device returns it."""
    if rules.ftz:
        flushed = magnitude < x.format.min_normal
        if Fault.FMOD_UNFLUSHED_DIVIDEND in rules:
            flushed &= ~x.is_small
        magnitude = select(flushed, 0, magnitude)
    return x.sign | magnitude


def _with_overflows(rules: Rules[Float, Float], x: Fields, y: Fields, result: Word) -> Word:
    """For an x in the top binade: libclc scales y up by 53 bits at a time, which can overflow."""
    fmt = rules.operand
    sig_y, exp_y = y.normalized()
    if Fault.FMOD_SCALE_OVERFLOW in rules:
        result = select(exp_y == fmt.bias - 1043, fmt.quiet_nan, result)
    if Fault.FMOD_MAX_OVERFLOW in rules:
        subnormal = y.is_small.as_word()
        distance = fmt.max_field - 1 - exp_y + subnormal
        gap = distance - distance // 53 * 53 - subnormal
        # The next multiple of the scaled divisor lies `excess` above x. The quotient must round
        # up to it, and the product must then round up to infinity.
        rest = significand_leftover(x.as_normal()[0], gap, fmt.fraction_bits, sig_y)
        excess, divisor = (v >> fmt.bits - fmt.precision for v in (sig_y - rest, sig_y))
        overflows = (excess <= divisor >> 53 - gap) & (excess << 1 >= 1 << gap) & (gap >= 0)
        is_largest = (x.magnitude == fmt.max_finite) & (y.magnitude < fmt.max_finite)
        result = select(is_largest & overflows, fmt.quiet_nan, result)
    return result
