"""Saturating integer arithmetic."""

from __future__ import annotations

from softfloat.formats import Integer
from softfloat.graph import Word, select
from softfloat.kernels.pairs import Pair
from softfloat.profiles import Fault, Rules


def add_sat(rules: Rules[Integer, Integer], x: Word, y: Word) -> Word:
    fmt, total = rules.operand, x + y
    if not fmt.signed:
        return select(total.below(x), fmt.max, total)
    return select((total ^ x) & (total ^ y) < 0, _bound(fmt, x), total)


def sub_sat(rules: Rules[Integer, Integer], x: Word, y: Word) -> Word:
    fmt, difference = rules.operand, x - y
    if not fmt.signed:
        return select(x.below(y), 0, difference)
    overflows = (x ^ y) & (x ^ difference) < 0
    if Fault.SUB_SAT_ZERO_MINUS_MIN in rules:
        overflows &= x != 0
    return select(overflows, _bound(fmt, x), difference)


def mad_sat(rules: Rules[Integer, Integer], x: Word, y: Word, z: Word) -> Word:
    fmt = rules.operand
    if x.bits > fmt.bits:
        return clamp(x * y + z, fmt.signed, fmt)
    if not fmt.signed:
        total = Pair.product(x, y) + Pair(z.constant(0), z)
        return select(total.high == 0, total.low, fmt.max)

    product = Pair.signed_product(x, y)
    total = product + Pair(z.sign_mask(), z)
    result = select(total.fits_signed_word(), total.low, _bound(fmt, total.high))
    fits = product.fits_signed_word()
    is_min, is_max = fits & (product.low == fmt.min), fits & (product.low == fmt.max)
    just_below_min = ~fits & (product.high < 0) & (total.high == -1) & (total.low == fmt.max)
    zero_times_negative = ((x == 0) | (y == 0)) & (x | y < 0)
    departures = (  # the last that applies decides
        (Fault.MAD_SAT_MAX_PLUS_MIN, is_max & (z == fmt.min), fmt.max),
        (Fault.MAD_SAT_JUST_BELOW_MIN, just_below_min, fmt.max),
        (Fault.MAD_SAT_PRODUCT_MIN, is_min, fmt.min),
        (Fault.MAD_SAT_SUM_WRAPS, fits & ~(is_min | is_max), total.low),
        (Fault.MAD_SAT_ZERO_TIMES_NEGATIVE, zero_times_negative, fmt.min),
    )
    for fault, applies, faulty in departures:
        if fault in rules:
            result = select(applies, faulty, result)
    return result


def clamp(x: Word, signed: bool, target: Integer) -> Word:
    """Clamps a word, read as signed or not, to a type no wider than it."""
    if not signed:
        return x.at_most_unsigned(target.max)
    if target.bits == x.bits:
        return x if target.signed else x.at_least(0)
    return x.at_least(target.min).at_most(target.max)


def _bound(fmt: Integer, x: Word) -> Word:
    """The bound on the side of x."""
    return select(x < 0, fmt.min, fmt.max)
