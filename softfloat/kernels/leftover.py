"""Computes |x| mod |y|, which fmod, remainder and remquo share. The result is always exact."""

from __future__ import annotations

from collections.abc import Callable

from softfloat.graph import Bit, Word, prefer, select, shortcut
from softfloat.graph.reals import Real
from softfloat.graph.values import Words
from softfloat.kernels.floats import Fields
from softfloat.kernels.modular import FloatModulus, IntegerModulus, modular_step
from softfloat.spec.formats import FLOAT_OF_WIDTH, Float


def leftover(x: Fields, y: Fields, normal_divisor: bool = False) -> Word:
    """Returns the pattern of |x| mod |y|, for a finite x and a y that is neither zero nor a NaN."""
    rest = prefer(_in_floats(x, y, normal_divisor), _in_integers(x, y, normal_divisor))
    return select(x.magnitude < y.magnitude, x.magnitude, rest)


def leftover_by_division(x: Fields, y: Fields) -> tuple[Word, Bit]:
    """Returns |x| mod |y| by one float division, and whether that result is in doubt.

    It is right if y is normal and the quotient is well short of a whole significand. Cases that are
    near enough to overflow for libclc to meet it are also in doubt.
    """
    dividend, divisor = x.real().size(), y.real().size()
    # The estimate's integer part is right, or one too large.
    rest = (-dividend.overestimated_quotient(divisor).rounded("rtz")).times_plus(divisor, dividend)
    rest += Real(select(rest < 0, divisor.pattern, 0))
    fmt = divisor.format
    far = dividend.pattern - divisor.pattern > ((fmt.precision - 3) << fmt.fraction_bits)
    # One signed comparison tests both ends of the range, once its low end is the least integer.
    offset, huge = fmt.sign_bit - fmt.min_normal, fmt.power_of_two(fmt.bias - fmt.precision)
    size = in_format(rest, x.format)
    is_extreme = divisor.pattern + offset >= huge - fmt.min_normal - fmt.sign_bit
    return size, far | is_extreme


def near_leftover(x: Fields, y: Fields) -> tuple[Word, Bit]:
    """Returns |x| mod |y| by a short reduction in integers, and whether that result is in doubt.

    It is right if the quotient is small and the result cannot be subnormal.
    """
    fmt, bits = x.format, x.pattern.bits
    (sig_x, exp_x), (sig_y, exp_y), near = x.as_normal(), y.as_normal(), 2 * modular_step(bits)
    rest = significand_leftover(sig_x, exp_x - exp_y, near, sig_y)
    shift = rest.leading_zeros()
    exponent_part = (exp_y - shift - 1) << fmt.fraction_bits
    significand = (rest << shift) >> (bits - fmt.precision)
    size = exponent_part + significand
    size = select(x.magnitude < y.magnitude, x.magnitude, select(rest == 0, 0, size))
    extreme = (exp_y < fmt.precision) | (exp_x.at_least(exp_y) >= fmt.max_field - 1)
    return size, extreme | (exp_x - exp_y > near)


def shortcuts(x: Fields, y: Fields, general: Words, finish: Callable[[Word], Words]) -> Words:
    """Returns `finish(|x| mod |y|)` where a quick method is right, and `general` elsewhere."""
    forms = (leftover_by_division(x, y), near_leftover(x, y))
    return prefer(*(shortcut(doubtful, general, finish(quick)) for quick, doubtful in forms))


def significand_leftover(x: Word, gap: Word, max_gap: int, y: Word) -> Word:
    """Returns x * 2**gap mod y. All three significands are at the top of their words."""
    spare = x.bits - FLOAT_OF_WIDTH[x.bits].precision
    return IntegerModulus(y >> spare).scale(x >> spare, gap, max_gap) << spare


def normal_leftover(x: Word, gap: Word, max_gap: int, y: Word) -> Word:
    """Returns what `significand_leftover` does, for a normalized x, and prefers floats."""
    fmt = FLOAT_OF_WIDTH[x.bits]
    spare = fmt.bits - fmt.precision
    sig_x, sig_y = (_integral(Fields(fmt, v >> spare)) for v in (x, y))
    in_floats = Real(FloatModulus(sig_y).scale(sig_x, gap, max_gap)).to_integer() << spare
    return prefer(in_floats, significand_leftover(x, gap, max_gap, y))


def pack_exact(fmt: Float, significand: Word, exponent: Word) -> Word:
    """Returns the magnitude's pattern, for a number that needs no rounding.

    Its significand may have leading zeros.
    """
    shift = significand.leading_zeros()
    field = (exponent - shift).at_least(1)
    dropped = field - (exponent - shift) + (significand.bits - fmt.precision)
    magnitude = ((field - 1) << fmt.fraction_bits) + ((significand << shift) >> dropped)
    return select(significand == 0, 0, magnitude)


def _widest_gap(fmt: Float) -> int:
    """Returns the gap between the exponents of the largest number and the least subnormal."""
    return fmt.max_field - 2 + fmt.fraction_bits


def _in_integers(x: Fields, y: Fields, normal_divisor: bool) -> Word:
    sig_x, exp_x = x.as_normal() if normal_divisor else x.unnormalized()
    sig_y, exp_y = y.as_normal() if normal_divisor else y.normalized()
    rest = significand_leftover(sig_x, exp_x - exp_y, _widest_gap(x.format), sig_y)
    return pack_exact(x.format, rest, exp_y)


def _in_floats(x: Fields, y: Fields, normal_divisor: bool) -> Word:
    dividend, divisor = x.real().size(), y.real().size()
    fmt = divisor.format
    exp_x, exp_y = dividend.field, divisor.field
    may_be_subnormal = fmt.bias == x.format.bias  # in the floats that hold the operands
    if may_be_subnormal and not normal_divisor:
        # Subnormals become normal, 2**(bias - 1) times as large.
        dividend, divisor = (_lifted(Fields(fmt, v.pattern)) for v in (dividend, divisor))
        exp_x = dividend.field - select(x.is_small, fmt.bias - 1, 0)
        exp_y = divisor.field - select(y.is_small, fmt.bias - 1, 0)

    sig_x, sig_y = (_integral(Fields(fmt, v.pattern)) for v in (dividend, divisor))
    gap = (exp_x - exp_y).at_least(0)
    rest = Real(FloatModulus(sig_y).scale(sig_x, gap, _widest_gap(x.format)))
    if may_be_subnormal:
        return in_format(_in_last_places(rest, exp_y), x.format)
    return in_format(
        rest * 2.0**-fmt.fraction_bits * Real(divisor.pattern & fmt.infinity), x.format
    )


def _integral(x: Fields) -> Word:
    """Returns the pattern of the float whose value is the significand of a normal x."""
    return x.fraction | x.format.power_of_two(x.format.fraction_bits)


def _in_last_places(count: Real, exponent: Word) -> Real:
    """Returns that whole number of ULPs of a float with this biased exponent. It must be exact.

    Intel's processors would stall on a product that is subnormal, so this makes none.
    """
    fmt, places = count.format, count.format.fraction_bits
    normal = count.pattern + ((exponent - (fmt.bias + places)) << places)
    # This counts the least subnormal instead, where that can matter.
    least = count * Real((exponent.at_most(fmt.precision) + (fmt.bias - 1)) << places)
    subnormal = (least + 2.0**places).pattern - fmt.power_of_two(places)
    return Real(select(least < 2.0**places, subnormal, normal))


def _lifted(x: Fields) -> Real:
    """Returns |x|, multiplied by 2**(bias - 1) if x is subnormal."""
    fraction = Real(x.magnitude | x.format.one) - 1
    return Real(select(x.is_small, fraction.pattern, x.magnitude))


def in_format(size: Real, fmt: Float) -> Word:
    """Returns the bit pattern of a number that `fmt` holds exactly."""
    wide = size.format
    if wide.bias == fmt.bias:
        return size.pattern >> (wide.bits - fmt.bits)
    rebiased = size.pattern - ((wide.bias - fmt.bias) << wide.fraction_bits)
    normal = rebiased >> (wide.precision - fmt.precision)
    subnormal = (size * 2.0 ** (fmt.bias - 1 + fmt.fraction_bits)).to_integer()
    return select(size < 2.0 ** (1 - fmt.bias), subnormal, normal)
