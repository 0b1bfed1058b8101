"""Computes the IEEE 754 remainder: fmod's result, less the divisor if that is nearer to zero."""

from __future__ import annotations

from typing import NamedTuple

from softfloat.graph import Bit, Word, branch, prefer, select
from softfloat.graph.reals import Real
from softfloat.kernels.floats import Fields, operands
from softfloat.kernels.fmod import flushed_result, with_nans
from softfloat.kernels.leftover import in_format, leftover, pack_exact, shortcuts
from softfloat.kernels.rounding import Result
from softfloat.reference.remainder import QUOTIENT_BITS
from softfloat.spec.formats import Float
from softfloat.spec.profiles import Fault, Rules


class _Nearest(NamedTuple):
    flip: Word  # the sign bit, if the result's sign is not that of x
    size: Word
    quotient: Word  # right in its low bits


def remainder(rules: Rules[Float, Float], dividend: Word, divisor: Word) -> Result:
    result, _, flags = remquo(rules, dividend, divisor)
    return Result(result, flags)


def remquo(rules: Rules[Float, Float], dividend: Word, divisor: Word) -> tuple[Word, Word, Word]:
    fmt, (given, y) = rules.operand, operands(rules, dividend, divisor)
    flushes = rules.ftz or Fault.REMQUO_FLUSHES_OPERANDS in rules
    x = given.flushed() if flushes else given
    if Fault.FMOD_SUBNORMAL_DIVISOR in rules:
        # Adding one to both exponent fields gives a subnormal the leading one that libclc sees.
        lifted = (given.magnitude + fmt.min_normal, y.magnitude + fmt.min_normal)
        a, b = (Fields(fmt, v) for v in select(y.is_small, lifted, (x.pattern, y.pattern)))
        flip, size, quotient = _nearest(a, b, normal_divisor=True)
        size = select(y.is_small, 0, size)
    else:
        flip, size, quotient = _nearest(x, y, normal_divisor=flushes)
    # Release 23 scales the result with integers if |x| > |y|, and else leaves it to the device.
    scaled = x.magnitude > y.magnitude
    if Fault.REMAINDER_FLUSHES_RESULT in rules:
        size = select(scaled & (size < fmt.min_normal), 0, size)
    result = flushed_result(rules, x, size)
    if Fault.REMAINDER_UNFLUSHED in rules and rules.ftz:
        result = select(given.is_small, given.pattern, select(scaled, x.sign | size, result))
    result, flags = with_nans(rules, given, y, result ^ flip, flushes)
    lost = Fields(fmt, result).is_nan
    if Fault.FMOD_MAX_OVERFLOW in rules:
        # With so large a y, libclc has the whole quotient before its product overflows.
        lost &= x.is_special | y.is_special | (y.magnitude < fmt.power_of_two(971))
    quotient = select(lost, 0, quotient & ((1 << QUOTIENT_BITS) - 1))
    return result, select(x.sign == y.sign, quotient, -quotient), flags


def _nearest(x: Fields, y: Fields, normal_divisor: bool) -> _Nearest:
    """Returns the remainder and the quotient of |x| / |y|, with the quotient rounded to nearest."""
    fmt = x.format
    (size,) = shortcuts(x, y, (leftover(x, y, normal_divisor),), lambda quick: (quick,))
    (sig_x, exp_x), (sig_y, exp_y), (sig_rest, exp_rest) = (
        v.unnormalized() for v in (x, y, Fields(fmt, size))
    )
    sig_rest >>= exp_y - exp_rest

    # At a tie x is (2n + 1) * y/2, so n is odd just if their odd parts differ modulo 4.
    is_odd = _odd_part_is_1_mod_4(sig_x) ^ _odd_part_is_1_mod_4(sig_y)
    doubled = size + size.at_most(fmt.min_normal)
    goes_over = ((doubled > y.magnitude) | ((doubled == y.magnitude) & is_odd)) & ~y.is_special
    complement = pack_exact(fmt, sig_y - sig_rest, exp_y)

    spare, gap = size.bits - fmt.precision, exp_x - exp_y
    multiple = select(gap < size.bits, (sig_x >> spare) << gap, 0) - (sig_rest >> spare)
    times = select(x.magnitude < y.magnitude, 0, _exact_quotient(multiple, sig_y >> spare))
    in_integers = select(
        goes_over,
        _Nearest(size.constant(fmt.sign_bit), complement, times + 1),
        _Nearest(size.constant(0), size, times),
    )
    return prefer(_by_subtraction(Fields(fmt, size), y, is_odd, times), in_integers)


def _by_subtraction(rest: Fields, y: Fields, is_odd: Bit, times: Word) -> _Nearest:
    """Chooses between fmod's result and its distance from |y|, which a float subtraction gives.

    The difference is exact if it is not the larger, and otherwise rounding leaves it the larger.
    """
    fmt, below = y.format, rest.real()
    above = y.real().size() - below
    goes_over, at_tie = (
        select(x, fmt.sign_bit, 0) for x in (above.pattern < below.pattern, is_odd)
    )
    flip = branch(above.pattern == below.pattern, at_tie, goes_over)
    size = in_format(Real(above.pattern.at_most(below.pattern)), fmt)
    return _Nearest(flip, size, times + (flip >> (fmt.bits - 1)))


def _odd_part_is_1_mod_4(x: Word) -> Bit:
    lowest_one = x & -x
    return ((lowest_one << 1) & x) == 0


def _exact_quotient(multiple: Word, divisor: Word) -> Word:
    """Returns a word whose low 8 bits are those of multiple / divisor.

    The division must be exact. Only the low word of the multiple is needed.
    """
    twos = divisor.bits - 1 - (divisor & -divisor).leading_zeros()
    odd = divisor >> twos
    inverse = ((odd << 1) + odd) ^ 2  # right modulo 32; Newton's step then squares the modulus
    inverse = inverse.multiply_halves(2 - odd.multiply_halves(inverse))
    return (multiple >> twos).multiply_halves(inverse)
