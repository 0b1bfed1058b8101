"""Converts between any two formats, and rounds to an integral value."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from softfloat.graph import Bit, Word, branch, prefer, select
from softfloat.graph.nodes import INTEGRAL_ROUNDINGS
from softfloat.graph.reals import Real
from softfloat.kernels.floats import Fields, as_read, word_for
from softfloat.kernels.hardware import or_in_hardware
from softfloat.kernels.rounding import SPARE, Result, Rounder, Unrounded, unflagged
from softfloat.kernels.saturating import clamp
from softfloat.kernels.specials import nan
from softfloat.spec.formats import FLOAT_OF_WIDTH, Float, Integer
from softfloat.spec.fpus import NO_FPU
from softfloat.spec.profiles import Flag, Rules


def convert(rules: Rules[Any, Any], pattern: Word) -> Result:
    if isinstance(rules.operand, Integer):
        return _integer_to_float(rules, pattern, saturates=False)
    (x,) = as_read(rules, pattern)
    if isinstance(rules.result, Integer):
        return _float_to_integer(rules, x)
    return or_in_hardware(rules, _float_to_float(rules, x, saturates=False), lambda real: real, x)


def convert_sat(rules: Rules[Any, Any], pattern: Word) -> Result:
    source, target = rules.operand, rules.result
    if isinstance(source, Integer):
        if isinstance(target, Float):
            return _integer_to_float(rules, pattern, saturates=True)
        number = pattern.resized(max(source.bits, target.bits), source.signed)
        contained = target.min <= source.min and source.max <= target.max
        return unflagged(number if contained else clamp(number, source.signed, target))
    if isinstance(target, Float):
        return _float_to_float(rules, as_read(rules, pattern)[0], saturates=True)

    # In the other modes a subnormal gives 0 anyway.
    flushes = rules.ftz and rules.rounding in ("rtp", "rtn", "rto")
    saturating = replace(rules.fpu, invalid_integers=NO_FPU.invalid_integers)
    (x,) = as_read(rules := replace(rules, ftz=flushes, fpu=saturating), pattern)
    general = _float_to_integer(rules, x)
    if rules.flags or rules.rounding not in INTEGRAL_ROUNDINGS or not Real.holds(source):
        return general
    return unflagged(prefer(_clamped_in_hardware(x, target, rules.rounding), general.pattern))


def rint(rules: Rules[Float, Float], pattern: Word) -> Result:
    fmt, (x,) = rules.operand, as_read(rules, pattern)
    exponent = x.field - fmt.bias
    dropped = fmt.fraction_bits - exponent
    # The bias is odd, so from 1 to 2 the exponent field has the parity of the integer.
    whole, rest = _rounded(rules, x, x.magnitude >> dropped, x.magnitude << -dropped)
    size = select(exponent < 0, -whole & fmt.one, whole << dropped)
    rounded = Result(x.sign | size, _inexact_integer(rules, rest))
    general = branch(x.is_nan, nan(rules, x), select(dropped > 0, rounded, unflagged(x.pattern)))
    return or_in_hardware(rules, general, lambda real: real.rounded("rte"), x)


def _rounded(rules: Rules[Any, Any], x: Fields, kept: Word, rest: Word) -> tuple[Word, Word]:
    """Returns x's magnitude rounded to an integer, and the bits that were dropped.

    `kept` and `rest` are its integer and fractional parts. They need only be right if |x| >= 1.
    """
    significand, field = x.as_normal()
    is_fraction = field < x.format.bias
    under_one = select(field == x.format.bias - 1, significand, x.magnitude)  # else under a half
    rest = select(is_fraction, under_one, rest)
    return Rounder(rules.rounding, x.sign).rounded(select(is_fraction, 0, kept), rest), rest


def _inexact_integer(rules: Rules[Any, Any], rest: Word) -> Word:
    return select(rest == 0, 0, rest.setting(Flag.INEXACT if rules.fpu.inexact_integers else 0))


def _float_to_integer(rules: Rules[Float, Integer], x: Fields) -> Result:
    target, word, positive = rules.result, x.pattern, x.sign == 0
    significand, field = x.as_normal()
    dropped = word.bits - 1 + x.format.bias - field
    size, rest = _rounded(rules, x, significand >> dropped, significand.shifted_out(dropped))
    limit = select(positive, word.setting(target.max), word.setting(-target.min))
    invalid = (x.magnitude >= x.format.power_of_two(target.bits)) | size.above(limit)
    for_nan, too_low, too_high = map(word.setting, rules.fpu.invalid_patterns(target))
    stand_in = select(x.is_nan, for_nan, select(positive, too_high, too_low))
    valid = Result(select(positive, size, -size), _inexact_integer(rules, rest))
    return select(invalid, Result(stand_in, word.constant(Flag.INVALID)), valid)


def _clamped_in_hardware(x: Fields, target: Integer, rounding: str) -> Word:
    """Converts x to the integer type, saturating, with float instructions."""
    number = x.real()
    raised = number.at_least(target.min)
    if target.bits < number.format.precision:
        integral, clamped = number.format.rounding_addend, raised.at_most(target.max)
        result = ((clamped if rounding == "rte" else clamped.rounded(rounding)) + integral).pattern
    else:
        result = capped_in_hardware(raised, target, rounding)
    return select(number >= number, result, 0) if target.signed else result  # a NaN gives 0


def capped_in_hardware(number: Real, target: Integer, rounding: str) -> Word:
    """Converts a number that is not below the integer type's range, saturating above it."""
    whole = number if rounding == "rtz" else number.rounded(rounding)
    result, top = whole.to_integer(), 1 << (number.pattern.bits - 1)
    if target.max > top:
        result = select(whole >= top, (whole - top).to_integer() ^ top, result)
    return select(whole >= target.max + 1, target.max, result)


def _integer_to_float(rules: Rules[Integer, Float], pattern: Word, saturates: bool) -> Result:
    source, target = rules.operand, rules.result
    number = pattern.resized(word_for(rules), source.signed)
    negative = number.sign_mask() if source.signed else number.constant(0)
    size, top = number.negated_if(negative), number.constant(target.bias + number.bits - 1)
    unrounded = Unrounded.of_integer(negative & target.sign_bit, size, top, source.bits < size.bits)
    if target.holds(source):
        exact = select(number == 0, 0, unrounded.exactly(target))
        if target is FLOAT_OF_WIDTH[size.bits]:
            exact = prefer(unrounded.sign | Real.of_integer(size).pattern, exact)
        return unflagged(exact)
    if source.bits <= target.bias:
        result = unrounded.rounded_in_range(rules)
    else:
        result = unrounded.rounded(rules, saturates=saturates)
    return _unless(number == 0, number, result)


def _float_to_float(rules: Rules[Float, Float], x: Fields, saturates: bool) -> Result:
    source, target, sign = rules.operand, rules.result, x.sign_in(rules.result)
    # A subnormal that is far below the result's least is only a sticky bit, normalized or not.
    is_far = source.bias > target.bias + target.precision + 1
    significand, exponent = x.as_normal() if is_far else x.seldom_normalized()
    number = Unrounded(sign, significand >> SPARE, exponent + (target.bias - source.bias))
    if target.holds(source) and target.bias >= source.bias + source.precision:
        result = unflagged(number.exactly(target))
    else:
        result = number.rounded(rules, saturates=saturates)
    lacks = 0 if target.has_infinity else Flag.INVALID
    size, flags = (target.max_finite, Flag.INEXACT) if saturates else (target.infinity, lacks)
    infinite = Result(sign | sign.setting(size), sign.setting(flags))
    special = select(x.is_nan, nan(rules, x), infinite)
    result = _unless(x.is_zero, sign, result)
    if target is x.carrier and Real.holds(source) and not rules.ftz:
        widened = x.real().pattern
        quick = branch(x.is_nan, nan(rules, x), unflagged(widened))
        return prefer(quick, branch(x.is_special, special, result))
    return branch(x.is_special, special, result)


def _unless(is_zero: Bit, zero: Word, result: Result) -> Result:
    """Returns `zero`, without flags, where `is_zero` holds, and `result` elsewhere."""
    return select(is_zero, unflagged(zero), result)
