"""The IEEE 754 remainder: fmod's, or that less the divisor if it is nearer to zero."""

from __future__ import annotations

from softfloat.formats import Float
from softfloat.graph import Word, select, shortcut
from softfloat.kernels.division import leftover, leftover_by_division, pack_exact
from softfloat.kernels.floats import Fields
from softfloat.kernels.fmod import flushed_result, with_nans
from softfloat.profiles import Fault, Flag, Rules


def remainder(rules: Rules[Float, Float], dividend: Word, divisor: Word) -> Word:
    fmt = rules.operand
    x, y = Fields(fmt, dividend), Fields(fmt, divisor)
    a = x.flushed() if rules.ftz else x
    if Fault.FMOD_SUBNORMAL_DIVISOR in rules:
        # Adding one to both exponent fields gives a subnormal the leading one that libclc sees.
        a = Fields(fmt, select(y.is_small, x.magnitude + fmt.min_normal, a.pattern))
        b = Fields(fmt, select(y.is_small, y.magnitude + fmt.min_normal, divisor))
        flip, size = _nearest(a, b, normal_divisor=True)
        size = select(y.is_small, 0, size)
    else:
        flip, size = _nearest(a, y, normal_divisor=rules.ftz)
    # Release 23 scales the result with integers if |x| > |y|, and else leaves it to the device.
    scaled = x.magnitude > y.magnitude
    if Fault.REMAINDER_FLUSHES_RESULT in rules:
        size = select(scaled & (size < fmt.min_normal), 0, size)
    result = flushed_result(rules, x, size)
    if Fault.REMAINDER_UNFLUSHED in rules and rules.ftz:
        result = select(x.is_small, dividend, select(scaled, x.sign | size, result))
    return with_nans(rules, x, y, result ^ flip)


def remainder_flags(rules: Rules[Float, Float], dividend: Word, divisor: Word) -> Word:
    x, y = Fields(rules.operand, dividend), Fields(rules.operand, divisor)
    makes_nan = ~(x.is_nan | y.is_nan) & (x.is_infinite | y.is_zero)
    return select(makes_nan | x.is_signalling | y.is_signalling, Flag.INVALID, 0)


def _nearest(x: Fields, y: Fields, normal_divisor: bool) -> tuple[Word, Word]:
    """The sign bit if the result's sign is not that of x, and the magnitude."""
    fmt = x.format
    size = leftover(x, y, normal_divisor)
    if size.trace.floats:
        quick, doubtful = leftover_by_division(x, y)
        size = shortcut(doubtful, size, quick)
    (sig_x, _), (sig_y, exp_y), (sig_rest, exp_rest) = (
        v.unnormalized() for v in (x, y, Fields(fmt, size))
    )

    # At a tie x is (2n + 1) * y/2, so n is odd just if their odd parts differ modulo 4.
    is_odd = ((sig_x & -sig_x) << 1 & sig_x == 0) ^ ((sig_y & -sig_y) << 1 & sig_y == 0)
    doubled = size + size.at_most(fmt.min_normal)
    goes_over = ((doubled > y.magnitude) | ((doubled == y.magnitude) & is_odd)) & ~y.is_special
    complement = pack_exact(fmt, sig_y - (sig_rest >> exp_y - exp_rest), exp_y)
    return select(goes_over, fmt.sign_bit, 0), select(goes_over, complement, size)
