"""Computes IEEE 754's addition, subtraction, multiplication, division and square root."""

from __future__ import annotations

import operator

from softfloat.graph import Word, branch, prefer, select
from softfloat.graph.reals import Real
from softfloat.kernels.floats import Fields, as_read
from softfloat.kernels.hardware import or_in_hardware
from softfloat.kernels.modular import IntegerModulus
from softfloat.kernels.rounding import SPARE, Result, Unrounded, unflagged
from softfloat.kernels.specials import nan, zero_sum
from softfloat.spec.formats import Float
from softfloat.spec.profiles import Flag, Rules


def add(rules: Rules[Float, Float], *patterns: Word) -> Result:
    x, y = as_read(rules, *patterns)
    return or_in_hardware(rules, plus(rules, x, y), operator.add, x, y)


def sub(rules: Rules[Float, Float], *patterns: Word) -> Result:
    x, y = as_read(rules, *patterns)
    return or_in_hardware(rules, plus(rules, x, y, negated=True), operator.sub, x, y)


def plus(rules: Rules[Float, Float], x: Fields, y: Fields, negated: bool = False) -> Result:
    """Returns x + y, or x - y if `negated`, computed in integers."""
    fmt = rules.operand
    addend = Fields(fmt, y.pattern ^ y.pattern.setting(fmt.sign_bit if negated else 0))
    patterns = select(
        y.magnitude > x.magnitude, (addend.pattern, x.pattern), (x.pattern, addend.pattern)
    )
    larger, smaller = (Fields(fmt, pattern) for pattern in patterns)
    (first, exponent), (second, lesser) = (v.unnormalized(SPARE + 1) for v in (larger, smaller))
    second = second.shift_right_jam((exponent - lesser).at_most(first.bits - 1))
    agree = ((x.pattern ^ addend.pattern) & fmt.sign_bit) == 0
    total = select(agree, first + second, first - second)
    result = Unrounded.of_integer(larger.sign, total, exponent + SPARE + 1, bounded=True)

    is_nan = larger.is_nan | (smaller.is_special & ~agree)
    other = select(larger.is_special, larger.pattern, zero_sum(rules, x.sign, addend.sign))
    irregular = select(is_nan, nan(rules, x, y), unflagged(other))
    return branch(larger.is_special | (total == 0), irregular, result.rounded(rules))


def mul(rules: Rules[Float, Float], *patterns: Word) -> Result:
    fmt, (x, y) = rules.operand, as_read(rules, *patterns)
    sign = x.sign ^ y.sign

    (first, exp_x), (second, exp_y) = x.scaled(), y.scaled()
    nearest = first * second
    error = nearest.constant(0) if x.is_narrow else first.times_less(second, nearest)
    in_floats = Unrounded.of_nearest(sign, nearest, error, exp_x + exp_y - fmt.bias, tie=True)

    (sig_x, exp_x), (sig_y, exp_y) = x.seldom_normalized(), y.seldom_normalized()
    bits = sign.bits
    wide = bits if x.is_narrow else 2 * bits
    sig_x, sig_y = ((sig >> (bits - wide // 2)).resized(wide) for sig in (sig_x, sig_y))
    product = (sig_x * sig_y).shift_right_jam(wide - bits + SPARE).resized(bits)
    short = 1 - (product >> (bits - SPARE - 1))
    in_integers = Unrounded(sign, product << short, exp_x + exp_y - fmt.bias + 1 - short)

    special, zero = x.is_special | y.is_special, x.is_zero | y.is_zero
    is_nan = x.is_nan | y.is_nan | (special & zero)
    irregular = select(is_nan, nan(rules, x, y), unflagged(sign | select(special, fmt.infinity, 0)))
    general = branch(special | zero, irregular, prefer(in_floats, in_integers).rounded(rules))
    return or_in_hardware(rules, general, operator.mul, x, y, may_stall=True)


def div(rules: Rules[Float, Float], *patterns: Word) -> Result:
    fmt, (x, y) = rules.operand, as_read(rules, *patterns)
    sign = x.sign ^ y.sign

    (dividend, exp_x), (divisor, exp_y) = x.scaled(), y.scaled()
    nearest = dividend / divisor
    error = _error(x, nearest, divisor, dividend)
    in_floats = Unrounded.of_nearest(sign, nearest, error, exp_x - exp_y + fmt.bias)

    (sig_x, exp_x), (sig_y, exp_y) = x.seldom_normalized(), y.seldom_normalized()
    short = sig_x.below(sig_y).as_word()
    sig_x, sig_y = (sig >> (sign.bits - fmt.precision) for sig in (sig_x, sig_y))
    sig_x, sig_y = sig_x << short, sig_y | fmt.min_normal  # even a zero must be safe to divide by
    if x.is_narrow:
        quotient = (sig_x << fmt.precision) // sig_y
        rest = (sig_x << fmt.precision) - quotient * sig_y
    else:
        quotient, rest = IntegerModulus(sig_y).divide(sig_x, fmt.precision)
    in_integers = _with_rest(
        sign, quotient, fmt.precision + 1, rest, exp_x - exp_y + fmt.bias - short
    )

    large, small = x.is_special | y.is_zero, x.is_zero | y.is_special
    by_zero = select(y.is_zero & ~x.is_special, Flag.INFINITE, 0)
    extreme = Result(sign | select(large, fmt.infinity, 0), by_zero)
    irregular = select(x.is_nan | y.is_nan | (large & small), nan(rules, x, y), extreme)
    general = branch(large | small, irregular, prefer(in_floats, in_integers).rounded(rules))
    return or_in_hardware(rules, general, operator.truediv, x, y, may_stall=True)


def sqrt(rules: Rules[Float, Float], pattern: Word) -> Result:
    fmt, (x,) = rules.operand, as_read(rules, pattern)
    sign = x.pattern.constant(0)

    square, exponent = x.scaled()
    is_even = ((exponent + fmt.bias) & 1) == 0
    square = Real(select(is_even, square.pattern, (square + square).pattern))
    nearest = square.sqrt()
    error = _error(x, nearest, nearest, square)
    in_floats = Unrounded.of_nearest(sign, nearest, error, (exponent + fmt.bias) >> 1)

    significand, exponent = x.seldom_normalized()
    nonzero = significand | (1 << (sign.bits - 1))  # even a zero must be safe to divide by
    odd = (exponent + fmt.bias) & 1
    radicand = nonzero >> (3 - odd)
    root, bits, rest = _integer_root(radicand, fmt.precision + 1)
    in_integers = _with_rest(sign, root, bits, rest, (exponent + fmt.bias) >> 1)

    # Half of all patterns are negative, so a branch on that would be no help.
    is_nan = x.is_nan | ((x.sign != 0) & ~x.is_zero)
    irregular = select(is_nan, nan(rules, x), unflagged(x.pattern))
    rounded = prefer(in_floats, in_integers).rounded_in_range(rules)
    general = select((x.pattern - 1).below(fmt.max_finite), rounded, irregular)
    return or_in_hardware(rules, general, Real.sqrt, x, may_stall=True)


def _error(x: Fields, nearest: Real, factor: Real, product: Real) -> Real:
    """Returns a float with the sign of the error in `nearest`, the rounded `product / factor`.

    An inexact quotient or root of narrow numbers is more than half the carrier's ULP from every
    number that matters to their rounding, so `nearest` rounds as the exact value does. Their error
    is given as zero.
    """
    return nearest.constant(0) if x.is_narrow else -nearest.times_less(factor, product)


def _with_rest(sign: Word, digits: Word, count: int, rest: Word, exponent: Word) -> Unrounded:
    """Returns the number that has these `count` leading bits, and more if `rest` is not zero."""
    lined_up = digits << (digits.bits - SPARE - count)
    return Unrounded(sign, lined_up | (rest != 0).as_word(), exponent)


def _integer_root(radicand: Word, wanted: int) -> tuple[Word, int, Word]:
    """Returns at least `wanted` leading bits of the square root, their count, and the remainder.

    The radicand must have two or three leading zeros.
    """
    bits = radicand.bits // 2 - 1
    # A tangent lies above the root by at most 1/16 of it, and Newton's step squares that error.
    root = (radicand >> (bits + 1)) + (radicand >> (bits + 3)) + (radicand >> (bits + 4))
    root += (3 << (bits - 3)) + 3
    for _ in range((bits // 4).bit_length()):
        root = (root + radicand // root) >> 1
    root -= (root * root > radicand).as_word()
    if (more := wanted - bits) <= 0:
        return root, bits, radicand - root * root
    # One step of long division is at most one too large, and what it leaves fits the low word.
    known_bits = root << more
    root = known_bits + ((radicand - root * root) << (more - 1)) // root
    rest = (radicand << (2 * more)) - root * root
    return root - (rest < 0).as_word(), wanted, rest
