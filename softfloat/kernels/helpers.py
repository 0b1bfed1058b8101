"""Computes the functions that take a float apart, scale it, or step to its neighbour."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from softfloat.graph import Bit, Word, branch, select, shortcut
from softfloat.graph.nodes import INTEGRAL_ROUNDINGS
from softfloat.kernels.arithmetic import sub
from softfloat.kernels.comparisons import le_quiet
from softfloat.kernels.convert import rint
from softfloat.kernels.floats import Fields, as_read
from softfloat.kernels.hardware import or_in_hardware
from softfloat.kernels.rounding import SPARE, Result, Unrounded, unflagged
from softfloat.kernels.specials import any_nan, nan
from softfloat.spec.formats import I32, Float, Integer
from softfloat.spec.profiles import Flag, Rules


class Split(NamedTuple):
    """The two outputs of a kernel that takes a number apart, and its exception flags."""

    pattern: Word
    other: Word
    flags: Word


def to_integral(rounding: str) -> Callable[[Rules[Float, Float], Word], Result]:
    """Returns floor, ceil, trunc or round: rint in a fixed mode, which is never inexact."""

    def rounded_so(rules: Rules[Float, Float], pattern: Word) -> Result:
        general = rint(rules.for_integral(rounding), pattern)
        if rounding not in INTEGRAL_ROUNDINGS:
            return general
        (x,) = as_read(rules, pattern)
        return or_in_hardware(rules, general, lambda real: real.rounded(rounding), x)

    return rounded_so


def ldexp(rules: Rules[Float, Float], pattern: Word, n: Word) -> Result:
    fmt, (x,) = rules.operand, as_read(rules, pattern)
    reach = 2 * fmt.max_field  # takes any number out of the range, and cannot overflow a sum
    scale = n.resized(x.pattern.bits, signed=True)
    significand, exponent = x.normalized()
    exponent += scale.at_least(-reach).at_most(reach)
    number = Unrounded(x.sign, significand >> SPARE, exponent.at_most(fmt.max_field))
    general = select(x.is_zero | x.is_special, _unchanged(rules, x), number.rounded_anywhere(rules))
    quick = unflagged(x.pattern + (scale << fmt.fraction_bits))
    is_extreme = _is_abnormal(fmt, x.field) | _is_abnormal(fmt, x.field + scale)
    return shortcut(is_extreme, general, quick)


def frexp(rules: Rules[Float, Float], pattern: Word) -> Split:
    fmt, (x,) = rules.operand, as_read(rules, pattern)
    none = x.pattern.constant(0)
    significand, exponent = x.normalized()
    half = fmt.bias - 1  # the exponent field of every mantissa
    mantissa = Unrounded(x.sign, significand >> SPARE, none + half).exactly(fmt)
    unchanged, flags = _unchanged(rules, x)
    regular = Split(mantissa, exponent - half, none)
    general = select(x.is_zero | x.is_special, Split(unchanged, none, flags), regular)
    quick = Split(x.sign | fmt.power_of_two(-1) | x.fraction, x.field - half, none)
    return shortcut(_is_abnormal(fmt, x.field), general, quick)


def ilogb(rules: Rules[Float, Integer], pattern: Word) -> Result:
    (x,) = as_read(rules, pattern)
    stand_in = Result(select(x.is_zero, I32.min, I32.max), x.pattern.constant(Flag.INVALID))
    return select(x.is_zero | x.is_special, stand_in, unflagged(_exponent(x)))


def logb(rules: Rules[Float, Float], pattern: Word) -> Result:
    fmt, (x,) = rules.operand, as_read(rules, pattern)
    exponent = _exponent(x)
    negative = exponent.sign_mask()
    number = _from_integer(fmt, negative & fmt.sign_bit, exponent.negated_if(negative), 0)
    infinite = Result(
        select(x.is_zero, fmt.sign_bit | fmt.infinity, fmt.infinity),
        select(x.is_zero, Flag.INFINITE, 0),
    )
    irregular = select(x.is_nan, nan(rules, x), infinite)
    return branch(x.is_zero | x.is_special, irregular, unflagged(number))


def modf(rules: Rules[Float, Float], pattern: Word) -> Split:
    fmt, (x,) = rules.operand, as_read(rules, pattern)
    exponent = x.field - fmt.bias
    places = (fmt.fraction_bits - exponent).at_least(0)  # how many bits lie below the point
    rest = x.pattern & ((1 << places) - 1)
    part = _from_integer(fmt, x.sign, rest, -places)
    parts = select(exponent < 0, (x.pattern, x.sign), (part, x.pattern - rest))
    return _unless_nan(rules, x, Split(*parts, x.pattern.constant(0)))


def fract(rules: Rules[Float, Float], pattern: Word) -> Split:
    fmt, (x,) = rules.operand, as_read(rules, pattern)
    whole = to_integral("rtn")(rules, pattern).pattern
    part, flags = sub(rules, pattern, whole)
    below_one = Result(select(part == fmt.one, fmt.one - 1, part), flags)
    part, flags = select(x.is_zero | x.is_special, unflagged(x.sign), below_one)
    return _unless_nan(rules, x, Split(part, whole, flags))


def fdim(rules: Rules[Float, Float], x: Word, y: Word) -> Result:
    is_at_most = le_quiet(rules, x, y).pattern
    return select(is_at_most == 0, sub(rules, x, y), unflagged(is_at_most.constant(0)))


def nextafter(rules: Rules[Float, Float], *patterns: Word) -> Result:
    fmt, (x, y) = rules.operand, as_read(rules, *patterns)
    flushes = rules.ftz and fmt.may_flush
    grows = (x.sign == y.sign) & (y.magnitude > x.magnitude)
    stepped = Fields(fmt, x.pattern + select(grows, 1, -1))
    least = y.sign | (fmt.min_normal if flushes else 1)
    stepped = stepped.flushed() if flushes else stepped
    result = Fields(fmt, select(x.is_zero, least, stepped.pattern))
    lost = select(result.is_small, Flag.UNDERFLOW | Flag.INEXACT, 0)
    flags = select(result.is_special, Flag.OVERFLOW | Flag.INEXACT, lost)
    is_equal = (x.pattern == y.pattern) | (x.is_zero & y.is_zero)
    ordinary = select(is_equal, unflagged(y.pattern), Result(result.pattern, flags))
    return branch(any_nan([x, y]), nan(rules, x, y), ordinary)


def _is_abnormal(fmt: Float, field: Word) -> Bit:
    """Tells whether no normal number has this exponent field."""
    return (field - 1).above(fmt.max_field - 2)


def _exponent(x: Fields) -> Word:
    """Returns the unbiased exponent of the leading bit of a finite number other than zero."""
    return shortcut(x.is_small, x.normalized().exponent, x.field) - x.format.bias


def _from_integer(fmt: Float, sign: Word, size: Word, scale: Word | int) -> Word:
    """Returns the float size * 2**scale, which must be zero or exactly a normal number."""
    top = size.constant(fmt.bias + size.bits - 1) + scale
    return select(size == 0, sign, Unrounded.of_integer(sign, size, top, bounded=True).exactly(fmt))


def _unchanged(rules: Rules[Any, Any], x: Fields) -> Result:
    """Returns x, or the NaN that it gives if it is one."""
    return select(x.is_nan, nan(rules, x), unflagged(x.pattern))


def _unless_nan(rules: Rules[Any, Any], x: Fields, parts: Split) -> Split:
    """Returns two float parts of x, or a NaN for each if x is one."""
    pattern, flags = nan(rules, x)
    return branch(x.is_nan, Split(pattern, pattern, flags), parts)
