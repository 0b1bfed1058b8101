"""Defines pow, powr, pown and rootn, as 2**(y * log2 |x|), and tells their exact results."""

from __future__ import annotations

from softfloat.graph import Bit, Word, select
from softfloat.graph.values import WordLike
from softfloat.kernels.floats import Fields
from softfloat.kernels.library import exponentials, logarithms
from softfloat.kernels.library.evaluation import ABOVE, BELOW, ON, Evaluation, counted
from softfloat.kernels.library.fixed_point import trailing_zeros
from softfloat.kernels.library.numbers import N
from softfloat.kernels.library.wide import Wide

# Unless x is a power of two, x**(a / b) is a float or a midpoint only if a and b are this short.
_DEGREE_BITS = 6


def _raised(of: Evaluation[N], x: Fields, exponent: N, sign: WordLike, inverts: bool = False) -> N:
    """Returns |x| ** exponent with that sign, or that root if it `inverts` the exponent."""
    fmt = of.format
    range_bits = (fmt.bias + of.negligible).bit_length()
    logarithm = logarithms.binary(of.sharper(range_bits - 1), of.magnitude(x))
    scaled = logarithm / exponent if inverts else logarithm * exponent
    grows = ~scaled.is_negative
    of.out_of_range(scaled.exponent >= range_bits, grows, sign)
    of.exactly(scaled.exponent < -of.negligible, sign | fmt.one, select(grows, ABOVE, BELOW))
    if len(of.operands) > 1:
        is_ordinary = (scaled.exponent + of.negligible).below(of.negligible + range_bits)
        is_extreme = of.is_extreme(x.pattern) | of.is_extreme(of.operands[1].magnitude)
        of.special_only_if(is_extreme | ~is_ordinary)
    if isinstance(exponent, Wide):
        base, is_exact = Wide.of_operand(x, exponent.bits), _exact_root if inverts else _exact_power
        of.near_boundary(lambda boundary: (is_exact(base, exponent, boundary), ON))
    return exponentials.power(of, scaled, 1).negated_if(x.pattern.constant(0) != sign)


def _ends(
    of: Evaluation[N], x: Fields, is_reciprocal: Bit, sign: WordLike, y: Fields | None = None
) -> None:
    """Names the cases in which |x| is 0, 1 or infinite, or the float y is infinite."""
    fmt = of.format
    is_endless = x.pattern.decided(False) if y is None else y.is_infinite
    of.exactly(x.magnitude == fmt.one, sign | fmt.one)
    of.pole(x.is_zero & is_reciprocal & ~is_endless, sign)
    size = select((x.magnitude > fmt.one) ^ is_reciprocal, fmt.infinity, 0)
    of.exactly(x.is_zero | x.is_infinite | is_endless, sign | size)


def pow(of: Evaluation[N], x: Fields, y: Fields) -> N:
    is_integer, count = counted(y)
    sign = select(is_integer & ((count & 1) != 0), x.sign, 0)
    of.exactly(y.is_zero | (x.pattern == of.format.one), of.format.one)
    of.nan(x.is_below_zero & ~x.is_infinite & ~is_integer)
    _ends(of, x, y.sign != 0, sign, y)
    return _raised(of, x, of.number(y), sign)


def powr(of: Evaluation[N], x: Fields, y: Fields) -> N:
    fmt = of.format
    is_indefinite = (y.is_zero & (x.is_zero | x.is_infinite)) | (
        y.is_infinite & (x.pattern == fmt.one)
    )
    of.nan(x.is_below_zero | is_indefinite)
    of.exactly(y.is_zero, fmt.one)
    _ends(of, x, y.sign != 0, 0, y)
    return _raised(of, x, of.number(y), 0)


def pown(of: Evaluation[N], x: Fields, n: Word) -> N:
    sign = select((n & 1) != 0, x.sign, 0)
    of.exactly(n == 0, of.format.one)
    of.nan()
    _ends(of, x, n < 0, sign)
    return _raised(of, x, of.integer(n), sign)


def rootn(of: Evaluation[N], x: Fields, n: Word) -> N:
    is_odd = (n & 1) != 0
    sign = select(is_odd, x.sign, 0)
    of.nan((n == 0) | (x.is_below_zero & ~is_odd))
    _ends(of, x, n < 0, sign)
    return _raised(of, x, of.integer(n), sign, inverts=True)


def _exact_power(x: Wide, y: Wide, result: Wide) -> Bit:
    """Tells whether x**y is the result, which it is known to be very near to."""
    (base, binade), (odd, twos) = x.odd_part(), y.odd_part()
    of_power_of_two = (base == 1) & (trailing_zeros(binade) + twos >= 0)
    is_simple = ~y.is_negative & (y.power < _DEGREE_BITS) & (twos > -_DEGREE_BITS)
    numerator, denominator = odd << twos.at_least(0), 1 << (-twos).at_least(0)
    is_simple &= numerator < (1 << _DEGREE_BITS)
    return of_power_of_two | (is_simple & _powers_agree(x, numerator, result, denominator))


def _exact_root(x: Wide, n: Wide, result: Wide) -> Bit:
    """Tells whether the nth root of x is the result, which it is known to be very near to."""
    (base, binade), (odd, twos) = x.odd_part(), n.odd_part()
    degree = (odd << twos).negated_if(n.sign)
    root, binade_of_root = result.odd_part()
    of_power_of_two = (base == 1) & (root == 1) & (binade_of_root * degree == binade)
    is_simple = degree.below(1 << _DEGREE_BITS)
    return of_power_of_two | (is_simple & _powers_agree(x, degree.constant(1), result, degree))


def _powers_agree(x: Wide, n: Word, z: Wide, m: Word) -> Bit:
    """Tells whether x**n and z**m have the same power of two, and odd parts with equal low bits."""
    (odd_x, twos_x), (odd_z, twos_z) = x.odd_part(), z.odd_part()
    return (twos_x * n == twos_z * m) & (_wrapping_power(odd_x, n) == _wrapping_power(odd_z, m))


def _wrapping_power(base: Word, degree: Word) -> Word:
    total = base.constant(1)
    for bit in range(_DEGREE_BITS):
        total, base = select((degree & (1 << bit)) != 0, total * base, total), base * base
    return total
