"""The truncated remainder, and SPIR-V's floored one."""

from __future__ import annotations

from dataclasses import replace

from softfloat.formats import FLOAT_OF_WIDTH, Float
from softfloat.graph import Bit, Word, branch, select
from softfloat.graph.reals import Real
from softfloat.kernels.floats import Fields
from softfloat.kernels.fma import fma
from softfloat.kernels.modular import scaled_remainder
from softfloat.profiles import Fault, Rules


def fmod(rules: Rules[Float, Float], dividend: Word, divisor: Word) -> Word:
    fmt = rules.operand
    x, y = Fields(fmt, dividend), Fields(fmt, divisor)
    ignores_subnormals = rules.ftz or Fault.FMOD_SUBNORMAL_DIVISOR in rules
    sig_x, exp_x = x.as_normal() if ignores_subnormals else x.unnormalized()
    sig_y, exp_y = y.as_normal() if ignores_subnormals else y.normalized()
    rest = significand_remainder(sig_x, exp_x - exp_y, widest_gap(fmt), sig_y)
    result = select(x.magnitude < y.magnitude, dividend, x.sign | pack_exact(fmt, rest, exp_y))
    result = with_nans(rules, x, y, _flushed(rules, x, result))
    if Fault.FMOD_SUBNORMAL_DIVISOR in rules:
        result = select(y.is_subnormal & ~x.is_special, x.sign, result)

    if dividend.trace.floats and dividend.bits == fmt.bits:
        quick, settled = _by_division(x, y)
        return branch(~settled, result, _flushed(rules, x, quick))
    return result


def spirv_fmod(rules: Rules[Float, Float], dividend: Word, divisor: Word) -> Word:
    fmt = rules.operand
    rest, y = Fields(fmt, fmod(rules, dividend, divisor)), Fields(fmt, divisor)
    stays = (rest.sign == y.sign) | rest.is_nan | (rest.is_small if rules.ftz else rest.is_zero)
    total = fma(replace(rules, faults=frozenset()), rest.pattern, divisor.constant(fmt.one), divisor)
    return select(stays, y.sign | rest.magnitude, total)


def widest_gap(fmt: Float) -> int:
    """Between the exponents of the largest number and the least subnormal."""
    return fmt.max_field - 2 + fmt.fraction_bits


def significand_remainder(x: Word, gap: Word, max_gap: int, y: Word) -> Word:
    """x * 2**gap mod y, for significands at the top of the word. So is the result."""
    spare = x.bits - FLOAT_OF_WIDTH[x.bits].precision
    return scaled_remainder(x >> spare, gap, max_gap, y >> spare) << spare


def pack_exact(fmt: Float, significand: Word, exponent: Word) -> Word:
    """The magnitude of a number that needs no rounding. Its significand may have leading zeros."""
    shift = significand.leading_zeros()
    field = (exponent - shift).at_least(1)
    dropped = field - (exponent - shift) + (significand.bits - fmt.precision)
    magnitude = (field - 1 << fmt.fraction_bits) + (significand << shift >> dropped)
    return select(significand == 0, 0, magnitude)


def with_nans(rules: Rules[Float, Float], x: Fields, y: Fields, result: Word) -> Word:
    """`result`, except where dividing x by y gives a NaN."""
    fmt = rules.operand
    if rules.faults & {Fault.FMOD_SCALE_OVERFLOW, Fault.FMOD_MAX_OVERFLOW}:
        result = _with_overflows(rules, x, y, result)
    nan_divisor = y.pattern if Fault.FMOD_NAN_DIVISOR in rules else fmt.quiet_nan
    invalid = x.is_special | (y.is_small if rules.ftz else y.is_zero)
    return select(invalid, fmt.quiet_nan, select(y.is_nan, nan_divisor, result))


def _flushed(rules: Rules[Float, Float], x: Fields, result: Word) -> Word:
    if not rules.ftz:
        return result
    flushed = Fields(x.format, result).flushed().pattern
    return select(x.is_small, result, flushed) if Fault.FMOD_UNFLUSHED_DIVIDEND in rules else flushed


def _by_division(x: Fields, y: Fields) -> tuple[Word, Bit]:
    """The result for a quotient that fits the significand, and whether it does."""
    fmt = x.format
    dividend, divisor = Real(x.magnitude), Real(y.magnitude)
    quotient = dividend / divisor
    # Rounding the quotient can only make its integer part one too large.
    rest = (-quotient.rounded("rtz")).times_plus(divisor, dividend)
    rest += Real(select(rest < 0, y.magnitude, 0))
    return x.sign | rest.pattern, (quotient < 2**fmt.fraction_bits) & is_ordinary_divisor(y)


def is_ordinary_divisor(y: Fields) -> Bit:
    """Normal, and too small for libclc to overflow with a quotient that fits the significand."""
    fmt = y.format
    return ~y.is_small & (y.magnitude < fmt.power_of_two(fmt.bias - fmt.precision))


def _with_overflows(rules: Rules[Float, Float], x: Fields, y: Fields, result: Word) -> Word:
    """libclc scales a binary64 divisor up by 53 bits at a time, which can overflow."""
    fmt = rules.operand
    sig_y, exp_y = y.normalized()
    if Fault.FMOD_SCALE_OVERFLOW in rules:
        overflows = (x.field == fmt.max_field - 1) & (exp_y == fmt.bias - 1043)
        result = select(overflows, fmt.quiet_nan, result)
    if Fault.FMOD_MAX_OVERFLOW in rules:
        subnormal = y.is_small.as_word()
        distance = fmt.max_field - 1 - exp_y + subnormal
        gap = distance - distance // 53 * 53 - subnormal
        # The next multiple of the scaled divisor lies this far above x. The quotient must round
        # up to it, and the product must then round up to infinity.
        rest = significand_remainder(x.as_normal()[0], gap, fmt.fraction_bits, sig_y)
        excess, divisor = (v >> fmt.bits - fmt.precision for v in (sig_y - rest, sig_y))
        overflows = (excess <= divisor >> 53 - gap) & (excess << 1 >= 1 << gap) & (gap >= 0)
        is_largest = (x.magnitude == fmt.max_finite) & (y.magnitude < fmt.max_finite)
        result = branch(is_largest, select(overflows, fmt.quiet_nan, result), result)
    return result
