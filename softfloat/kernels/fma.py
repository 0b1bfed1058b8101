"""Computes the fused multiply-add: an exact sum, and then one rounding."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from softfloat.graph import Bit, Word, branch, prefer, select, shortcut
from softfloat.graph.reals import Real
from softfloat.kernels.floats import Fields, Parts, operands
from softfloat.kernels.hardware import is_plain
from softfloat.kernels.rounding import SPARE, Result, Rounder, Unrounded, unflagged
from softfloat.kernels.specials import nan, zero_sum
from softfloat.spec.formats import F32, Float
from softfloat.spec.profiles import Fault, Rules


class _Sum(NamedTuple):
    """The fields of an `Unrounded`, and a word that is zero just if the sum is."""

    sign: Word
    significand: Word
    exponent: Word
    size: Word


def fma(rules: Rules[Float, Float], *patterns: Word) -> Result:
    a, b, c = operands(rules, *patterns)
    result = _general(rules, a, b, c)
    preferred = result
    if rules.operand is a.carrier and is_plain(rules):
        preferred = result._replace(pattern=_in_hardware(rules, a, b, c, result.pattern))
    if not a.is_narrow:
        quick, doubtful = _in_mid_range(rules, a, b, c)
        result = shortcut(doubtful | _may_misround(rules, a, b), result, quick)
    return prefer(preferred, result)


def _flushes_operands(rules: Rules[Float, Float]) -> bool:
    return rules.ftz or Fault.FMA_FLUSHES_OPERANDS in rules


def _lifts(rules: Rules[Float, Float]) -> bool:
    """Tells whether a subnormal operand is misread as having a leading one."""
    return Fault.FMA_LIFTS_SUBNORMALS in rules and not _flushes_operands(rules)


def _as_read(rules: Rules[Float, Float], x: Fields) -> Fields:
    return x.flushed() if _flushes_operands(rules) else x


def _reads_as_zero(rules: Rules[Float, Float], x: Fields) -> Bit:
    return x.is_small if _flushes_operands(rules) else x.is_zero


def _has_one_term(rules: Rules[Float, Float], a: Fields, b: Fields, c: Fields) -> Bit:
    """Tells whether the product or c reads as zero.

    Then libclc adds nothing: it returns c, or the device's own product.
    """
    return _reads_as_zero(rules, a) | _reads_as_zero(rules, b) | _reads_as_zero(rules, c)


def _in_hardware(rules: Rules[Float, Float], a: Fields, b: Fields, c: Fields, slow: Word) -> Word:
    """Returns the processor's own fma, or `slow` where a fault or flushing might change it."""
    fmt = rules.operand
    if not (rules.faults or rules.ftz):
        return _fused(a, b, c).pattern
    # Intel's processors stall on a subnormal. Such a case is in doubt anyway, so zeros stand in.
    is_skipped = _is_likely_tiny(a, b, c) | ((a.is_small | b.is_small | c.is_small) & _lifts(rules))
    given = (select(is_skipped, 0, _as_read(rules, x).pattern) for x in (a, b, c))
    fused = _fused(*(Fields(fmt, pattern) for pattern in given))
    doubtful = (fused.magnitude <= fmt.min_normal) | a.is_infinite | b.is_infinite
    return shortcut(doubtful | _may_misround(rules, a, b), slow, fused.pattern)


def _fused(a: Fields, b: Fields, c: Fields) -> Fields:
    """Returns the processor's own fma, with the default NaN for any other."""
    fused = Fields(a.format, a.real().times_plus(b.real(), c.real()).pattern)
    return Fields(a.format, select(fused.is_nan, a.format.quiet_nan, fused.pattern))


def _is_likely_tiny(a: Fields, b: Fields, c: Fields) -> Bit:
    """Guesses whether the sum is subnormal: c is small, and the product is tiny or cancels it."""
    fmt, binade = a.format, a.format.min_normal
    product = (a.magnitude + b.magnitude - fmt.one).at_least(0)  # a pattern is nearly a logarithm
    is_close = (product - c.magnitude + 2 * binade).below(4 * binade)
    return is_close & (c.magnitude < 2 * fmt.precision * binade)


def _may_misround(rules: Rules[Float, Float], a: Fields, b: Fields) -> Bit:
    """Tells whether the product is one that the fault FMA_NEAR_TIE could misround.

    Such a product has a run of 35 zeros or more, and below them a number under 2**13.
    """
    low_word = a.significand * b.significand
    has_small_tail = ((low_word - 1) >> 13) == 0
    return has_small_tail & (Fault.FMA_NEAR_TIE in rules)


def _in_mid_range(
    rules: Rules[Float, Float], a: Fields, b: Fields, c: Fields
) -> tuple[Result, Bit]:
    """Returns a quick fma in integers, and whether that result is in doubt.

    It is right if the exponents are in the middle quarter of their range and the terms are within a
    word of each other. Everyday operands are such. Random bits so seldom are that a GPU's lanes
    rarely diverge here.
    """
    fmt, bits, wide = rules.operand, a.pattern.bits, 2 * a.pattern.bits
    # The product has `spare` bits below it, so that c needs no shift to the right.
    spare = bits - fmt.precision
    exp_product = a.field + b.field - fmt.bias
    place = c.field - exp_product + fmt.fraction_bits + spare
    # Past the highest place that c can take, the product moves down instead.
    highest = wide - SPARE - 1 - fmt.precision
    quarter = (fmt.max_field + 1) // 4
    x, y, z = (v.field - 3 * quarter // 2 for v in (a, b, c))
    doubtful = (x | y | z | (place * (quarter // wide))).above(quarter - 1)

    sig_a, sig_b, sig_c = a.significand, b.significand, c.significand
    product = (sig_a << spare).resized(wide) * sig_b.resized(wide)
    down = (place - highest).at_least(0) & (bits - 1)
    lost = product.resized(bits).shifted_out(down)
    product = (product >> down) | (lost != 0).as_word(wide)
    product_sign = a.pattern ^ b.pattern
    addend = sig_c.negated_if((product_sign ^ c.pattern).sign_mask()).resized(wide, signed=True)
    total = product + (addend << (place - down))

    negative_mask = total.sign_mask()
    sign = (product_sign ^ negative_mask.resized(bits)) & fmt.sign_bit
    top = exp_product + down + (wide - 1 - 2 * fmt.fraction_bits - spare)
    size = total.negated_if(negative_mask)
    zero = unflagged(zero_sum(rules, sign.constant(0), sign.constant(fmt.sign_bit)))
    cancelled = select(
        size == 0, zero, Unrounded.of_integer(sign, size, top).rounded_in_range(rules)
    )

    high = (size >> bits).resized(bits)
    zeros = high.leading_zeros()
    lined_up = size << ((zeros - SPARE) & (bits - 1))
    significand = (lined_up >> bits).resized(bits) | (lined_up.resized(bits) != 0).as_word()
    usual = Unrounded(sign, significand, top - zeros).rounded_in_range(rules)
    return branch(high == 0, cancelled, usual), doubtful


def _general(rules: Rules[Float, Float], a: Fields, b: Fields, c: Fields) -> Result:
    """Returns the fma of any operands, under any rules."""
    found = _sum_in_integers(rules, a, b, c)
    if not (Fault.FMA_NEAR_TIE in rules or _lifts(rules)):
        found = prefer(_sum_in_floats(rules, a, b, c), found)
    total = Unrounded(*found[:-1])
    if Fault.FMA_VIA_F32 in rules:
        total = _rounded_to_f32(total)
    result = total.rounded_anywhere(rules)
    if Fault.FMA_FLUSHES_RESULT in rules and not rules.ftz:
        # Where operands are flushed, c alone is normal and needs no care.
        flushes = _flushes_operands(rules)
        alone = _reads_as_zero(rules, c) if flushes else _has_one_term(rules, a, b, c)
        result = branch(alone, result, total.rounded_anywhere(replace(rules, ftz=True)))
    special = a.is_special | b.is_special | c.is_special
    irregular = select(special, _not_finite(rules, a, b, c), unflagged(_zero_sum(rules, a, b, c)))
    return branch(special | (found.size == 0), irregular, result)


def _unpacked(rules: Rules[Float, Float], x: Fields, alone: Bit) -> Parts:
    """Returns the significand and the exponent of an operand, as the rules read it.

    A zero gets so low an exponent that the other term leads. `alone` is true where the sum has only
    one term.
    """
    parts = x.as_normal() if _flushes_operands(rules) else x.normalized()
    if _lifts(rules):
        parts = select(alone, parts, x.as_normal())
    significand = parts.significand
    if _flushes_operands(rules):
        significand = select(x.is_small, 0, significand)
    return Parts(
        significand, select(_reads_as_zero(rules, x), -4 * x.format.max_field, parts.exponent)
    )


def _sum_in_integers(rules: Rules[Float, Float], a: Fields, b: Fields, c: Fields) -> _Sum:
    """Returns the unrounded a*b + c, for finite operands."""
    fmt, bits = rules.operand, a.pattern.bits
    (sig_a, exp_a), (sig_b, exp_b), (sig_c, exp_c) = (
        _unpacked(rules, x, _has_one_term(rules, a, b, c)) for x in (a, b, c)
    )

    # Both terms start two bits below the top: one for a carry, and one for the sign.
    wide = bits if a.is_narrow else 2 * bits
    first, second = ((sig >> (bits - wide // 2 + 1)).resized(wide) for sig in (sig_a, sig_b))
    product, addend = first * second, (sig_c >> 2).resized(wide) << (wide - bits)
    exp_product = exp_a + exp_b - (fmt.bias - 1)

    addend_leads = exp_c > exp_product
    exponent = exp_product.at_least(exp_c)
    gap = (exponent - exp_product.at_most(exp_c)).at_most(wide - 1)
    leader, follower = select(addend_leads, (addend, product), (product, addend))
    follower = follower.shift_right_jam(gap)

    product_sign = a.pattern ^ b.pattern
    signs_differ = (product_sign ^ c.pattern) << (bits - fmt.bits)
    opposed = signs_differ.sign_mask().resized(wide, signed=True)
    total = leader + follower.negated_if(opposed)
    negative_mask = total.sign_mask()
    total = total.negated_if(negative_mask)
    if Fault.FMA_NEAR_TIE in rules:
        # libclc adds the product's sticky bit where it should subtract it.
        total += select(addend_leads, follower & opposed & 1, 0) << 1

    sign = (
        select(addend_leads, c.pattern, product_sign) ^ negative_mask.resized(bits)
    ) & fmt.sign_bit
    number = Unrounded.of_integer(sign, total, exponent + 2)
    return _Sum(sign, number.significand, number.exponent, number.significand)


def _sum_in_floats(rules: Rules[Float, Float], a: Fields, b: Fields, c: Fields) -> _Sum:
    """Returns the unrounded a*b + c, from the nearest float to it and that float's error.

    The sum is taken with a positive product, and the product's sign is applied afterwards.
    """
    fmt, carrier = rules.operand, a.carrier
    (x, exp_x), (y, exp_y), (z, exp_z) = (_as_read(rules, v).scaled() for v in (a, b, c))
    product, exponent = x * y, exp_x + exp_y - fmt.bias
    if a.needs_scaling:
        # A term that is further below the other than this is only a sticky bit, wherever it lies.
        above, below = 2 * carrier.precision + 3, 3 * carrier.precision + 1
        exponent = select(product.pattern == 0, exp_z, exponent).at_least(exp_z - above)
        scale = (exp_z - exponent).at_least(-below)
        z *= Real((scale + carrier.bias) << carrier.fraction_bits)
    product_sign, up = a.sign ^ b.sign, carrier.bits - fmt.bits
    z = Real(z.pattern | ((product_sign ^ c.sign) << up))

    may_tie: Bit | bool = False
    if a.is_narrow:
        nearest, error = product.sum_and_error(z)
    else:
        # Boldo and Muller's error of a fused multiply-add, as the sum of two floats.
        nearest = x.times_plus(y, z)
        low, lowest = z.sum_and_error(x.times_less(y, product))
        high, middle = product.sum_and_error(low)
        most = high - nearest + middle
        error = most + lowest
        may_tie = (lowest - (error - most)).size().pattern == 0
    sign = product_sign ^ ((nearest.pattern >> up) & fmt.sign_bit)
    number = Unrounded.of_nearest(sign, nearest, error, exponent, may_tie)
    if Fault.FMA_VIA_F32 in rules:
        number = Unrounded.of_nearest(sign, nearest, error.constant(0), exponent)
    return _Sum(sign, number.significand, number.exponent, nearest.size().pattern)


def _rounded_to_f32(total: Unrounded) -> Unrounded:
    """Rounds the sum to binary32's precision.

    Sums of binary16 terms are well inside binary32's range, so the range needs no care.
    """
    significand = total.significand
    below = significand.bits - SPARE - F32.precision
    kept = Rounder("rte", total.sign).rounded(significand >> below, significand << -below)
    carry = kept >> F32.precision
    return total._replace(significand=(kept >> carry) << below, exponent=total.exponent + carry)


def _zero_sum(rules: Rules[Float, Float], a: Fields, b: Fields, c: Fields) -> Word:
    product_sign = a.sign ^ b.sign
    exact = zero_sum(rules, product_sign, c.sign)
    if Fault.FMA_ZERO_SIGN_OF_PRODUCT in rules:
        return select(_reads_as_zero(rules, c), product_sign, exact)
    if Fault.FMA_ZERO_SIGN_OF_ADDEND in rules:
        return select(_reads_as_zero(rules, c), c.sign, exact)
    return exact


def _not_finite(rules: Rules[Float, Float], a: Fields, b: Fields, c: Fields) -> Result:
    """Returns the fma of operands of which one is infinite or a NaN.

    Only the device's flushing applies here, and not libclc's.
    """
    fmt, fpu, word = rules.operand, rules.fpu, a.pattern
    smaller, larger = a.magnitude.at_most(b.magnitude), a.magnitude.at_least(b.magnitude)
    is_infinite, product = larger == fmt.infinity, (a.sign ^ b.sign) | fmt.infinity
    zero_times_infinity = is_infinite & (smaller < (fmt.min_normal if rules.ftz else 1))
    cancels = is_infinite & ((c.pattern ^ fmt.sign_bit) == product)
    is_nan = zero_times_infinity | cancels | (larger > fmt.infinity) | c.is_nan

    # Some FPUs find infinity times zero invalid even if c is a quiet NaN, and so ignore that c.
    ignored = zero_times_infinity & ~c.is_signalling & word.switch(fpu.invalid_with_nan_addend)
    addend = Fields(fmt, select(ignored, 0, c.pattern))
    made = nan(rules, a, b, addend)
    pattern = branch(word.switch(fpu.addend_first), nan(rules, addend, a, b).pattern, made.pattern)
    infinity = unflagged(select(is_infinite, product, c.pattern))
    return select(is_nan, Result(pattern, made.flags), infinity)
