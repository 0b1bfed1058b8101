"""Defines cbrt, rsqrt and hypot.

Their values need little accuracy. Raising a boundary to the root's degree in integers tells
exactly on which side of it the value lies. That difference is small, so its low bits are enough.
"""

from __future__ import annotations

from fractions import Fraction

from softfloat.graph import Bit, Word, select
from softfloat.kernels.floats import Fields
from softfloat.kernels.library import exponentials, logarithms
from softfloat.kernels.library.evaluation import ABOVE, BELOW, ON, Evaluation
from softfloat.kernels.library.forms import ON_HOST
from softfloat.kernels.library.numbers import N
from softfloat.kernels.library.wide import Wide

_THIRD, _THIRD_BITS = 43691, 17  # multiplying by their quotient divides 16 bits by three
_LIFT = 400  # three times this makes every exponent positive


def _side(surplus: Word) -> tuple[Bit, Word]:
    """Returns that the side is known, and is that of a signed word."""
    side = select(surplus == 0, surplus.constant(ON), select(surplus < 0, BELOW, ABOVE))
    return surplus.decided(True), side.resized(32)


def _integer(x: Wide, precision: int) -> tuple[Word, Word]:
    """Returns a float or a midpoint as an integer, and the exponent of its unit."""
    return x.digits(precision + 1), x.power - precision


def cbrt(of: Evaluation[N], x: Fields) -> N:
    def find_side(boundary: Wide) -> tuple[Bit, Word]:
        cube, unit = _integer(Wide.of_operand(x, boundary.bits), of.format.precision)
        root, root_unit = _integer(boundary, of.format.precision)
        return _side((cube << (unit - 3 * root_unit)) - root * root * root)

    of.nan()
    of.exactly(x.is_zero | x.is_infinite, x.pattern)
    of.near_boundary(find_side)
    size = of.magnitude(x)
    thirds = (((size.exponent + 3 * _LIFT) * _THIRD) >> _THIRD_BITS) - _LIFT
    logarithm = logarithms.binary(of, size.scaled(-(thirds + thirds + thirds)))
    root = exponentials.power(of, logarithm, Fraction(1, 3))
    return root.scaled(thirds).negated_if(x.sign != 0)


def rsqrt(of: Evaluation[N], x: Fields) -> N:
    def find_side(boundary: Wide) -> tuple[Bit, Word]:
        square, unit = _integer(Wide.of_operand(x, boundary.bits), of.format.precision)
        root, root_unit = _integer(boundary, of.format.precision)
        places = -(unit + 2 * root_unit)
        one = select(places < root.bits, root.constant(1) << places, 0)
        return _side(one - square * root * root)

    of.nan(x.is_below_zero)
    of.pole(x.is_zero, x.sign)
    of.exactly(x.is_infinite, 0)
    of.near_boundary(find_side)
    number = of.number(x)
    return number.inverse_root() if of.form is ON_HOST else number.inverse_root_by_products()


def hypot(of: Evaluation[N], x: Fields, y: Fields) -> N:
    fmt = of.format
    sizes = x.magnitude.at_least(y.magnitude), x.magnitude.at_most(y.magnitude)
    larger, smaller = (Fields(fmt, size) for size in sizes)

    def find_side(boundary: Wide) -> tuple[Bit, Word]:
        legs = (Wide.of_operand(leg, boundary.bits) for leg in (larger, smaller))
        (a, unit), (b, b_unit) = (_integer(leg, fmt.precision) for leg in legs)
        c, c_unit = _integer(boundary, fmt.precision)
        c <<= c_unit - unit
        # The last bit of the doubled sum says whether the smaller square has any lower ones.
        b_squared = ((b * b) << 1).shift_right_jam((2 * (unit - b_unit)).at_most(b.bits - 1))
        return _side(((a * a - c * c) << 1) + b_squared)

    of.exactly(x.is_infinite | y.is_infinite, fmt.infinity)
    of.nan()
    of.exactly(smaller.is_zero, larger.pattern)
    is_far_apart = larger.field - smaller.field.at_least(1) > of.negligible // 2 + 1
    of.exactly(is_far_apart, larger.pattern, ABOVE)
    of.near_boundary(find_side)
    a, b = of.number(larger), of.number(smaller)
    binade = a.exponent
    a, b = a.scaled(-binade), b.scaled(-binade)
    return a.times_plus(a, b * b).sqrt().scaled(binade)
