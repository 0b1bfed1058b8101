"""What is left of |x| after taking whole multiples of |y| from it. That is always exact."""

from __future__ import annotations

from collections.abc import Callable

from softfloat.graph import Bit, Word, prefer, select, shortcut
from softfloat.graph.reals import Real
from softfloat.graph.values import Words
from softfloat.kernels.floats import Fields
from softfloat.kernels.modular import FloatModulus, IntegerModulus, modular_step
from softfloat.spec.formats import FLOAT_OF_WIDTH, Float


def leftover(x: Fields, y: Fields, normal_divisor: bool = False) -> Word:
    """The magnitude, for a finite x and a y that is neither zero nor a NaN."""
    rest = prefer(_in_floats(x, y, normal_divisor), _in_integers(x, y, normal_divisor))
    return select(x.magnitude < y.magnitude, x.magnitude, rest)


def leftover_by_division(x: Fields, y: Fields) -> tuple[Word, Bit]:
    """The same on a host, for a normal y and a quotient well short of the significand.

    Also says which cases are not such, or are near enough to overflow for libclc to meet it.
    """
    dividend, divisor = (Real.of_operand(v.pattern, v.format).size() for v in (x, y))
    # The estimate's integer part is right, or one too large.
    rest = (-dividend.overestimated_quotient(divisor).rounded("rtz")).times_plus(divisor, dividend)
    rest += Real(select(rest < 0, divisor.pattern, 0))
    fmt = divisor.format
    far = dividend.pattern - divisor.pattern > ((fmt.precision - 3) << fmt.fraction_bits)
    # One signed comparison tests both ends of the range, once its low end is the least integer.
    offset, huge = fmt.sign_bit - fmt.min_normal, fmt.power_of_two(fmt.bias - fmt.precision)
    return _in_format(rest, x.format), far | (
        divisor.pattern + offset >= huge - fmt.min_normal - fmt.sign_bit
    )


def near_leftover(x: Fields, y: Fields) -> tuple[Word, Bit]:
    """The same in integers, for a small quotient and a result that cannot be subnormal."""
    fmt, bits = x.format, x.pattern.bits
    (sig_x, exp_x), (sig_y, exp_y), near = x.as_normal(), y.as_normal(), 2 * modular_step(bits)
    rest = significand_leftover(sig_x, exp_x - exp_y, near, sig_y)
    shift = rest.leading_zeros()
    size = ((exp_y - shift - 1) << fmt.fraction_bits) + ((rest << shift) >> (bits - fmt.precision))
    size = select(x.magnitude < y.magnitude, x.magnitude, select(rest == 0, 0, size))
    extreme = (exp_y < fmt.precision) | (exp_x.at_least(exp_y) >= fmt.max_field - 1)
    return size, extreme | (exp_x - exp_y > near)


def shortcuts(x: Fields, y: Fields, general: Words, finish: Callable[[Word], Words]) -> Words:
    """`general`, unless a quick way gives the magnitude that is left, for `finish` to make it."""
    forms = (leftover_by_division(x, y), near_leftover(x, y))
    return prefer(*(shortcut(doubtful, general, finish(quick)) for quick, doubtful in forms))


def significand_leftover(x: Word, gap: Word, max_gap: int, y: Word) -> Word:
    """x * 2**gap mod y, for significands at the top of the word. So is the result."""
    spare = x.bits - FLOAT_OF_WIDTH[x.bits].precision
    return IntegerModulus(y >> spare).scale(x >> spare, gap, max_gap) << spare


def pack_exact(fmt: Float, significand: Word, exponent: Word) -> Word:
    """The magnitude of a number that needs no rounding. Its significand may have leading zeros."""
    shift = significand.leading_zeros()
    field = (exponent - shift).at_least(1)
    dropped = field - (exponent - shift) + (significand.bits - fmt.precision)
    magnitude = ((field - 1) << fmt.fraction_bits) + ((significand << shift) >> dropped)
    return select(significand == 0, 0, magnitude)


def _widest_gap(fmt: Float) -> int:
    """Between the exponents of the largest number and the least subnormal."""
    return fmt.max_field - 2 + fmt.fraction_bits


def _in_integers(x: Fields, y: Fields, normal_divisor: bool) -> Word:
    sig_x, exp_x = x.as_normal() if normal_divisor else x.unnormalized()
    sig_y, exp_y = y.as_normal() if normal_divisor else y.normalized()
    rest = significand_leftover(sig_x, exp_x - exp_y, _widest_gap(x.format), sig_y)
    return pack_exact(x.format, rest, exp_y)


def _in_floats(x: Fields, y: Fields, normal_divisor: bool) -> Word:
    dividend, divisor = (Real.of_operand(v.pattern, v.format).size() for v in (x, y))
    fmt = divisor.format
    gap = dividend.field - divisor.field
    lifts = not normal_divisor and fmt.bias == x.format.bias
    if lifts:
        # Subnormals become normal, 2**(bias - 1) times as large.
        dividend, divisor = (_lifted(Fields(fmt, v.pattern)) for v in (dividend, divisor))
        lift = select(y.is_small, fmt.bias - 1, 0) - select(x.is_small, fmt.bias - 1, 0)
        gap = dividend.field - divisor.field + lift

    integral = fmt.power_of_two(fmt.fraction_bits)
    sig_x, sig_y = ((v.pattern & (fmt.min_normal - 1)) | integral for v in (dividend, divisor))
    rest = Real(FloatModulus(sig_y).scale(sig_x, gap.at_least(0), _widest_gap(x.format)))
    rest = rest * 2.0**-fmt.fraction_bits * Real(divisor.pattern & fmt.infinity)
    if lifts:
        rest *= Real(select(y.is_small, fmt.min_normal, fmt.one))
    return _in_format(rest, x.format)


def _lifted(x: Fields) -> Real:
    fraction = Real(x.magnitude | x.format.one) - 1
    return Real(select(x.is_small, fraction.pattern, x.magnitude))


def _in_format(size: Real, fmt: Float) -> Word:
    """The bit pattern of a number that `fmt` holds exactly."""
    wide = size.format
    if wide.bias == fmt.bias:
        return size.pattern >> (wide.bits - fmt.bits)
    normal = (size.pattern - ((wide.bias - fmt.bias) << wide.fraction_bits)) >> (
        wide.precision - fmt.precision
    )
    subnormal = (size * 2.0 ** (fmt.bias - 1 + fmt.fraction_bits)).to_integer()
    return select(size < 2.0 ** (1 - fmt.bias), subnormal, normal)
