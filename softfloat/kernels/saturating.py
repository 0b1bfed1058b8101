"""Computes saturating integer arithmetic."""

from __future__ import annotations

from softfloat.graph import Bit, Word, prefer, select
from softfloat.spec.formats import Integer
from softfloat.spec.profiles import Fault, Rules


def add_sat(rules: Rules[Integer, Integer], x: Word, y: Word) -> Word:
    fmt, total = rules.operand, x + y
    if not fmt.signed:
        return select(total.below(x), fmt.max, total)
    return select(((total ^ x) & (total ^ y)) < 0, _bound(fmt, x), total)


def sub_sat(rules: Rules[Integer, Integer], x: Word, y: Word) -> Word:
    fmt, difference = rules.operand, x - y
    if not fmt.signed:
        return select(x.below(y), 0, difference)
    overflows = ((x ^ y) & (x ^ difference)) < 0
    if Fault.SUB_SAT_ZERO_MINUS_MIN in rules:
        overflows &= x != 0
    return select(overflows, _bound(fmt, x), difference)


def mad_sat(rules: Rules[Integer, Integer], x: Word, y: Word, z: Word) -> Word:
    fmt = rules.operand

    def exactly(bits: int) -> tuple[Word, Word]:
        product = x.resized(bits, fmt.signed) * y.resized(bits, fmt.signed)
        return product, product + z.resized(bits, fmt.signed)

    if fmt.bits < 32:  # a device may have bytes and lack 16-bit words
        sums = (clamp(exactly(bits)[1], fmt.signed, fmt) for bits in (2 * fmt.bits, 32))
        return prefer(*(total.resized(fmt.bits) for total in sums))

    def halves(wide: Word) -> tuple[Word, Word, Bit]:
        """Returns the high half, the low half, and whether the low half holds the whole number."""
        high, low = (wide >> fmt.bits).resized(fmt.bits), wide.resized(fmt.bits)
        return high, low, high == (low.sign_mask() if fmt.signed else 0)

    (product_high, product, product_fits), (high, total, fits) = map(halves, exactly(2 * fmt.bits))
    result = select(fits, total, _bound(fmt, high) if fmt.signed else fmt.max)
    is_min, is_max = product_fits & (product == fmt.min), product_fits & (product == fmt.max)
    just_below_min = ~product_fits & (product_high < 0) & (high == -1) & (total == fmt.max)
    zero_times_negative = ((x == 0) | (y == 0)) & ((x | y) < 0)
    departures = (  # the last that applies decides
        (Fault.MAD_SAT_MAX_PLUS_MIN, is_max & (z == fmt.min), fmt.max),
        (Fault.MAD_SAT_JUST_BELOW_MIN, just_below_min, fmt.max),
        (Fault.MAD_SAT_PRODUCT_MIN, is_min, fmt.min),
        (Fault.MAD_SAT_SUM_WRAPS, product_fits & ~(is_min | is_max), total),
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
    """Returns the type's least value if x is negative, and its greatest otherwise."""
    return select(x < 0, fmt.min, fmt.max)
