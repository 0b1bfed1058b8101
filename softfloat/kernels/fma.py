"""Fused multiply-add: an exact sum in two words, then one rounding."""

from __future__ import annotations

from dataclasses import replace

from softfloat.formats import F16, F32, Float
from softfloat.graph import Bit, Word, branch, select, shortcut
from softfloat.graph.reals import Real
from softfloat.kernels.floats import Fields, Unrounded
from softfloat.kernels.pairs import Pair
from softfloat.profiles import Fault, Flag, Rules


def fma(rules: Rules[Float, Float], *patterns: Word) -> Word:
    a, b, c = (Fields(rules.operand, pattern) for pattern in patterns)
    result = _in_integers(rules, a, b, c)
    word = patterns[0]
    if word.trace.floats and word.bits == rules.operand.bits and rules.rounding == "rte":
        return _in_hardware(rules, a, b, c, result)
    return result


def fma_flags(rules: Rules[Float, Float], *patterns: Word) -> Word:
    a, b, c = (Fields(rules.operand, pattern) for pattern in patterns)
    total, is_zero = _sum(rules, a, b, c)
    inexact = select(total.is_tiny, Flag.UNDERFLOW | Flag.INEXACT, Flag.INEXACT)
    flags = select(total.is_inexact, inexact, 0)
    flags = select(total.overflows, Flag.OVERFLOW | Flag.INEXACT, flags)
    signals = a.is_signalling | b.is_signalling | c.is_signalling
    invalid = signals | (~(a.is_nan | b.is_nan) & _makes_nan(rules, a, b, c))
    special = a.is_special | b.is_special | c.is_special
    return select(special, select(invalid, Flag.INVALID, 0), select(is_zero, 0, flags))


def _flushes_operands(rules: Rules[Float, Float]) -> bool:
    return rules.ftz or Fault.FMA_FLUSHES_OPERANDS in rules


def _lifts(rules: Rules[Float, Float]) -> bool:
    return Fault.FMA_LIFTS_SUBNORMALS in rules and not _flushes_operands(rules)


def _has_one_term(rules: Rules[Float, Float], a: Fields, b: Fields, c: Fields) -> Bit:
    """Then libclc adds nothing: it returns c, or the device's own product."""
    return _reads_as_zero(rules, a) | _reads_as_zero(rules, b) | _reads_as_zero(rules, c)


def _reads_as_zero(rules: Rules[Float, Float], x: Fields) -> Bit:
    return x.is_small if _flushes_operands(rules) else x.is_zero


def _in_hardware(rules: Rules[Float, Float], a: Fields, b: Fields, c: Fields, slow: Word) -> Word:
    """The processor's own fma, except in the cases that a rule might touch."""
    fmt = rules.operand
    x, y, z = (Real((v.flushed() if _flushes_operands(rules) else v).pattern) for v in (a, b, c))
    fused = Fields(fmt, x.times_plus(y, z).pattern)
    result = select(fused.is_nan, fmt.quiet_nan, fused.pattern)
    if not (rules.faults or rules.ftz):
        return result
    doubtful = (fused.magnitude <= fmt.min_normal) | a.is_infinite | b.is_infinite
    if _lifts(rules):
        doubtful |= a.is_small | b.is_small | c.is_small
    if Fault.FMA_NEAR_TIE in rules:
        # A near-tie's product has 35 zeros or more, and below them a number under 2**13.
        first, second = (v.as_normal()[0] >> fmt.bits - fmt.precision for v in (a, b))
        doubtful |= (first * second - 1) >> 13 == 0
    return shortcut(doubtful, slow, result)


def _in_integers(rules: Rules[Float, Float], a: Fields, b: Fields, c: Fields) -> Word:
    total, is_zero = _sum(rules, a, b, c)
    if Fault.FMA_VIA_F32 in rules:
        total = _rounded_to_f32(total)
    if rules.ftz:
        result = total.flushed()
    elif Fault.FMA_FLUSHES_RESULT in rules:
        # Where operands are flushed, c alone is normal and needs no care.
        alone = (
            _reads_as_zero(rules, c) if _flushes_operands(rules) else _has_one_term(rules, a, b, c)
        )
        result = branch(alone, total.rounded(), total.flushed())
    else:
        result = total.rounded()
    special = a.magnitude.at_least(b.magnitude).at_least(c.magnitude) >= rules.operand.infinity
    irregular = select(special, _not_finite(rules, a, b, c), _zero_sum(rules, a, b, c))
    return branch(special | is_zero, irregular, result)


def _sum(rules: Rules[Float, Float], a: Fields, b: Fields, c: Fields) -> tuple[Unrounded, Bit]:
    """a*b + c for finite operands, and whether it is zero."""
    fmt, bits = rules.operand, a.pattern.bits
    if a.pattern.trace.floats and fmt is F16:
        return _sum_in_f32(rules, a, b, c)
    unpack = Fields.as_normal if _flushes_operands(rules) else Fields.normalized
    parts = [unpack(x) for x in (a, b, c)]
    if _lifts(rules):
        alone = _has_one_term(rules, a, b, c)
        parts = [
            (select(alone, significand, x.as_normal()[0]), select(alone, exponent, x.field))
            for x, (significand, exponent) in zip((a, b, c), parts, strict=True)
        ]
    (sig_a, exp_a), (sig_b, exp_b), (sig_c, exp_c) = parts
    no_product = _reads_as_zero(rules, a) | _reads_as_zero(rules, b)
    no_addend = _reads_as_zero(rules, c)

    # Both terms start two bits below the top: one for a carry, and one for the sign.
    product = Pair.product(select(no_product, 0, sig_a >> 1), sig_b >> 1)
    addend = Pair(select(no_addend, 0, sig_c >> 2), sig_c.constant(0))
    out_of_reach = -4 * fmt.max_field
    exp_product = select(no_product, out_of_reach, exp_a + exp_b - (fmt.bias - 1))
    exp_addend = select(no_addend, out_of_reach, exp_c)

    addend_leads = exp_addend > exp_product
    exponent = exp_product.at_least(exp_addend)
    gap = (exponent - exp_product.at_most(exp_addend)).at_most(2 * bits - 1)
    leader = Pair.select(addend_leads, addend, product)
    follower = Pair.select(addend_leads, product, addend).shift_right_jam(gap)

    product_sign = a.pattern ^ b.pattern
    opposed = ((product_sign ^ c.pattern) << bits - fmt.bits).sign_mask()
    total = leader + follower.negated_if(opposed)
    overtaken = total.high.sign_mask()
    total = total.negated_if(overtaken)
    if Fault.FMA_NEAR_TIE in rules:
        # What the product lost in the shift counts for the sum, not against it.
        lost = select(addend_leads, follower.low & opposed & 1, 0)
        total += Pair(lost.constant(0), lost << 1)

    sign = (select(addend_leads, c.pattern, product_sign) ^ overtaken) & fmt.sign_bit
    significand, shift = total.normalize()
    return Unrounded(fmt, rules.rounding, sign, significand, exponent + 2 - shift), significand == 0


def _sum_in_f32(rules: Rules[Float, Float], *operands: Fields) -> tuple[Unrounded, Bit]:
    """There a binary16 product is exact, and the sum's rounding error can be recovered."""
    a, b, c = (Real.of_operand(x.pattern, F16) for x in operands)
    product = a * b
    rounded = product + c
    share = rounded - product
    error = Fields(F32, ((product - (rounded - share)) + (c - share)).pattern)
    total = Fields(F32, rounded.pattern)
    significand, exponent = total.as_normal()
    if Fault.FMA_VIA_F32 not in rules:
        sticky = (~error.is_zero).as_word()
        truncated = total.pattern - ((error.pattern ^ total.pattern) >> F32.bits - 1 & sticky)
        significand, exponent = Fields(F32, truncated).as_normal()
        significand |= sticky
    sign, exponent = total.sign >> F32.bits - F16.bits, exponent - (F32.bias - F16.bias)
    return Unrounded(F16, rules.rounding, sign, significand, exponent), total.is_zero


def _rounded_to_f32(total: Unrounded) -> Unrounded:
    """Sums of binary16 terms are well inside binary32's range, so only the precision counts."""
    kept = total.to_precision(F32.precision, total.significand)
    carry = kept >> F32.precision
    significand = kept >> carry << kept.bits - F32.precision
    return replace(total, significand=significand, exponent=total.exponent + carry)


def _zero_sum(rules: Rules[Float, Float], a: Fields, b: Fields, c: Fields) -> Word:
    product_sign = a.sign ^ b.sign
    exact = product_sign | c.sign if rules.rounding == "rtn" else product_sign & c.sign
    if Fault.FMA_ZERO_SIGN_OF_PRODUCT in rules:
        return select(_reads_as_zero(rules, c), product_sign, exact)
    if Fault.FMA_ZERO_SIGN_OF_ADDEND in rules:
        return select(_reads_as_zero(rules, c), c.sign, exact)
    return exact


def _infinite_product(a: Fields, b: Fields) -> Word:
    return a.sign ^ b.sign | a.format.infinity


def _makes_nan(rules: Rules[Float, Float], a: Fields, b: Fields, c: Fields) -> Bit:
    """Infinity times zero, or infinity less infinity. Here only the device flushes."""
    smaller = a.magnitude.at_most(b.magnitude)
    zero_factor = smaller < rules.operand.min_normal if rules.ftz else smaller == 0
    cancels = c.pattern ^ rules.operand.sign_bit == _infinite_product(a, b)
    return (a.magnitude.at_least(b.magnitude) == rules.operand.infinity) & (zero_factor | cancels)


def _not_finite(rules: Rules[Float, Float], a: Fields, b: Fields, c: Fields) -> Word:
    fmt = rules.operand
    larger = a.magnitude.at_least(b.magnitude)
    is_nan = (larger.at_least(c.magnitude) > fmt.infinity) | _makes_nan(rules, a, b, c)
    infinity = select(larger == fmt.infinity, _infinite_product(a, b), c.pattern)
    return select(is_nan, fmt.quiet_nan, infinity)
