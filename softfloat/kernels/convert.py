"""Saturating conversions to an integer type."""

from __future__ import annotations

from softfloat.formats import Float, Integer
from softfloat.graph import Word, select
from softfloat.graph.reals import Real
from softfloat.kernels.floats import Fields, round_off
from softfloat.kernels.pairs import shifted_out
from softfloat.kernels.saturating import clamp
from softfloat.profiles import Rules


def convert_sat(rules: Rules[Float | Integer, Integer], pattern: Word) -> Word:
    source, target = rules.operand, rules.result
    if isinstance(source, Integer):
        contained = target.min <= source.min and source.max <= target.max
        return pattern if contained else clamp(pattern, source.signed, target)
    x = Fields(source, pattern)
    convert = _in_hardware if pattern.trace.floats else _in_integers
    result = convert(x, target, rules.rounding)
    # In the other modes a subnormal gives 0 anyway.
    return (
        select(x.is_small, 0, result) if rules.ftz and rules.rounding in ("rtp", "rtn") else result
    )


def _in_integers(x: Fields, target: Integer, rounding: str) -> Word:
    significand, field = x.as_normal()
    exponent = field - x.format.bias
    dropped = significand.bits - 1 - exponent
    kept = select(exponent < 0, 0, significand >> dropped)
    under_one = select(exponent == -1, significand, x.magnitude)  # any small word is under a half
    rest = select(exponent < 0, under_one, shifted_out(significand, dropped))
    size = round_off(kept, rest, x.sign, rounding)

    negative = x.sign != 0
    limit = select(negative, -target.min, target.max)
    too_large = (x.magnitude >= x.format.power_of_two(target.bits)) | size.above(limit)
    size = select(too_large, limit, size)
    return select(x.is_nan, 0, select(negative, -size, size))


def _in_hardware(x: Fields, target: Integer, rounding: str) -> Word:
    number = Real.of_operand(x.pattern, x.format)
    raised = number.at_least(target.min)
    if target.bits < number.format.precision:
        integral, clamped = number.format.rounding_addend, raised.at_most(target.max)
        result = ((clamped if rounding == "rte" else clamped.rounded(rounding)) + integral).pattern
    else:
        whole = raised if rounding == "rtz" else raised.rounded(rounding)
        result, top = whole.to_integer(), 1 << x.pattern.bits - 1
        if target.max > top:
            result = select(whole >= top, (whole - top).to_integer() ^ top, result)
        result = select(whole >= target.max + 1, target.max, result)
    return select(number >= number, result, 0) if target.signed else result  # a NaN gives 0
