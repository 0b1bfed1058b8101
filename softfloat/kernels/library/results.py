"""Rounds a function's value, and says whether its error leaves that rounding in doubt."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from softfloat.graph import Bit, Word, branch, select
from softfloat.kernels.floats import Fields
from softfloat.kernels.library.doubles import Double, InDoubles
from softfloat.kernels.library.evaluation import Remarks, Special
from softfloat.kernels.library.fixed_point import top
from softfloat.kernels.library.wide import Wide
from softfloat.kernels.offsets import OFFSET_BITS
from softfloat.kernels.rounding import SPARE, Rounder, Unrounded
from softfloat.spec.formats import F16, Float
from softfloat.spec.profiles import Flag, Rules


class Rounded(NamedTuple):
    """A result, and how far the real value's magnitude is above its own."""

    pattern: Word
    flags: Word
    offset: Word


def of_special(rules: Rules[Float, Float], remarks: Remarks) -> Rounded:
    """Returns the result of the first special case that holds."""
    *others, (_, chosen) = remarks.specials
    for condition, special in reversed(others):
        chosen = select(condition, special, chosen)
    return _rounded_special(rules, chosen)


def _rounded_special(rules: Rules[Float, Float], special: Special) -> Rounded:
    fmt, (pattern, side, flags) = rules.result, special
    x, is_inexact = Fields(fmt, pattern), side != 0
    kept = x.magnitude + side.sign_mask()
    size = Rounder(rules.rounding, x.sign).rounded(kept, side)  # as a rest, -1 is nearly a ULP
    size = select(is_inexact, size, x.magnitude)
    deciding = select(pattern.switch(rules.fpu.tiny_before_rounding), kept, size)
    is_tiny = x.is_small | (deciding < fmt.min_normal)
    overflows = x.is_special | (size == fmt.infinity)
    lost = select(is_tiny, Flag.UNDERFLOW, 0) | select(overflows, Flag.OVERFLOW, 0) | Flag.INEXACT
    offset = select(overflows, 0, (x.magnitude - size) << OFFSET_BITS)
    if rules.ftz and fmt.may_flush:
        size, offset = select(is_tiny, 0, size), select(is_tiny, 0, offset)
    return Rounded(x.sign | size, select(is_inexact, lost, flags), offset)


def of_doubles(
    rules: Rules[Float, Float], value: InDoubles, sure_bits: int, subnormals: bool = False
) -> tuple[Rounded, Bit]:
    """Rounds a value that is right to 2**-sure_bits of a ULP, and tells whether that is in doubt.

    Unless `subnormals` are wanted they are doubted, but for those of halves, which are common.
    """
    fmt, bits = rules.result, value.word_bits
    is_gradual = not (rules.flags or (rules.ftz and fmt.may_flush))
    if isinstance(value, Double) and (subnormals or fmt is F16) and is_gradual:
        kept, rest, is_extreme = value.truncated(fmt, subnormals=True)
    else:
        kept, rest, is_extreme = value.truncated(fmt)
    sign = Fields(value.high.format, value.high.pattern).sign_in(fmt).resized(bits)
    is_nearest = rules.rounding in ("rte", "rna")  # they differ only on ties, which are doubted
    directed = Rounder(rules.rounding, sign).rounded(kept, rest)
    size = branch(rest.switch(not is_nearest), directed, kept + (rest >> (bits - 1)))
    window = 1 << (bits - sure_bits)
    if rules.flags:  # an exact result has other flags, so floats and midpoints both count
        is_close = ((rest + window) << 1).below(4 * window)
    else:
        is_close = (rest + rest.setting((is_nearest << (bits - 1)) + window)).below(2 * window)
    offset = (rest >> (bits - OFFSET_BITS)) - ((size - kept) << OFFSET_BITS)
    return Rounded(sign | size, size.constant(Flag.INEXACT), offset), is_close | is_extreme


def of_wide(
    rules: Rules[Float, Float], value: Wide, remarks: Remarks, sure_bits: int
) -> tuple[Rounded, Bit]:
    """Rounds a value whose relative error is below 2**-sure_bits, and tells if that is a guess."""
    spacing = 1 << (value.bits - 2 - rules.result.precision)  # from a float to a midpoint
    window = 1 << (value.bits - 1 - sure_bits)
    is_close = ((value.significand + window) & (spacing - 1)).below(2 * window)
    if remarks.find_side is None:
        return _rounded_wide(rules, value), is_close

    nearest = (value.significand + spacing // 2) & -spacing
    boundary = Wide.normalized(value.sign, nearest, value.power)
    is_known, side = remarks.find_side(boundary)
    step = side if isinstance(side, int) else side.resized(value.bits, signed=True)
    placed = Wide.normalized(value.sign, boundary.significand + step, boundary.power)
    zero = value.power.constant(0)
    placed = value.unless(select, is_known, placed)
    significand, power, is_guess = branch(
        is_close,
        (placed.significand, placed.power, select(is_known, zero, 1)),
        (value.significand, value.power, zero),
    )
    return _rounded_wide(rules, replace(value, significand=significand, power=power)), is_guess != 0


def _rounded_wide(rules: Rules[Float, Float], value: Wide) -> Rounded:
    fmt, bits = rules.result, value.power.bits
    significand = value.significand.shift_right_jam(value.bits - bits + SPARE - 1).resized(bits)
    exponent = value.power + fmt.bias
    bounded = exponent.at_most(fmt.max_field)
    pattern, flags = Unrounded(value.sign & fmt.sign_bit, significand, bounded).rounded(rules)

    # Moved up like this, the significand starts with the last bit that the result keeps.
    kept_bits = fmt.precision - (1 - exponent).at_least(0)
    lined_up = top(value.significand << kept_bits.at_least(0), bits)
    lined_up >>= (-kept_bits).at_least(0).at_most(bits - 1)
    place = lined_up >> (bits - 1 - OFFSET_BITS)
    went_up = (pattern ^ (place >> OFFSET_BITS)) & 1
    offset = (place & ((1 << OFFSET_BITS) - 1)) - (went_up << OFFSET_BITS)
    unmeasured = Flag.OVERFLOW | (Flag.UNDERFLOW if rules.ftz and fmt.may_flush else 0)
    return Rounded(pattern, flags, select((flags & unmeasured) == 0, offset, 0))
