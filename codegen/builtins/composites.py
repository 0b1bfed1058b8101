"""Defines the geometric functions, mix, smoothstep, degrees and radians by basic operations.

OpenCL bounds their errors and leaves their bits open, so these recipes are softfloat's own choice.
They use no fma, and so no profile changes them.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce, wraps

from softfloat.codegen.builtins.recipes import Arithmetic, Recipe, copysign, isinf
from softfloat.codegen.ir.types import Type, Value
from softfloat.spec.formats import F32

Vector = list[Value]
_DEGREES_IN_A_RADIAN = "57.295779513082320876798154814105"
_RADIANS_IN_A_DEGREE = "0.017453292519943295769236907684886"


def _widened(do: Arithmetic) -> Arithmetic:
    """Returns the arithmetic in which the steps are taken, which is binary32 for a narrow type."""
    if do.format.bits >= F32.bits:
        return do
    return do._replace(type=Type("float", do.type.lanes), format=F32)


def _on_lanes(formula: Recipe) -> Recipe:
    """Returns the recipe that computes a formula in the widened arithmetic, and rounds it back."""

    @wraps(formula)
    def recipe(do: Arithmetic, *operands: Value) -> Value:
        wide = _widened(do)
        return do.converted(formula(wide, *map(wide.converted, operands)))

    return recipe


def _on_vectors(formula: Callable[..., Vector]) -> Recipe:
    """Returns the same for a formula that takes each whole operand, as a list of its lanes."""

    @wraps(formula)
    def recipe(do: Arithmetic, *operands: Value) -> Value:
        own = do._replace(type=do.type.lane)
        wide = _widened(own)
        vectors = ([*map(wide.converted, do.builder.lanes(x))] for x in operands)
        lanes = [*map(own.converted, formula(wide, *vectors))]
        return do.builder.gathered(lanes, len(lanes) if len(lanes) > 1 else 0)

    return recipe


@_on_lanes
def degrees(do: Arithmetic, x: Value) -> Value:
    return do("mul", x, do.number(_DEGREES_IN_A_RADIAN))


@_on_lanes
def radians(do: Arithmetic, x: Value) -> Value:
    return do("mul", x, do.number(_RADIANS_IN_A_DEGREE))


@_on_lanes
def mix(do: Arithmetic, x: Value, y: Value, part: Value) -> Value:
    """Returns x + (y - x) * part."""
    return do("add", x, do("mul", do("sub", y, x), part))


@_on_lanes
def smoothstep(do: Arithmetic, low: Value, high: Value, x: Value) -> Value:
    """Returns t * t * (3 - 2 * t), where t is how far x is from `low` to `high`, from 0 to 1."""
    t = do("div", do("sub", x, low), do("sub", high, low))
    t = do("fmin", do("fmax", t, do.zero), do.one)
    return do("mul", do("mul", t, t), do("sub", do.number("3.0"), do("add", t, t)))


@_on_vectors
def dot(do: Arithmetic, p: Vector, q: Vector) -> Vector:
    """Returns the sum of the rounded products, which are added from the first lane to the last."""
    return [_sum_of_products(do, p, q)]


@_on_vectors
def cross(do: Arithmetic, p: Vector, q: Vector) -> Vector:
    """Returns the cross product of the first three lanes. Any fourth lane is zero."""
    pairs = ((1, 2), (2, 0), (0, 1))
    product = [do("sub", do("mul", p[i], q[j]), do("mul", p[j], q[i])) for i, j in pairs]
    return product + [do.zero for _ in p[3:]]


@_on_vectors
def length(do: Arithmetic, p: Vector) -> Vector:
    return [_length(do, p)]


@_on_vectors
def distance(do: Arithmetic, p: Vector, q: Vector) -> Vector:
    return [_length(do, [do("sub", x, y) for x, y in zip(p, q, strict=True)])]


@_on_vectors
def normalize(do: Arithmetic, p: Vector) -> Vector:
    """Returns p / length(p). Zeros stay, and infinite lanes count as 1 and the others as 0."""
    has_infinity = reduce(do.either, (isinf(do, x) for x in p))
    down, _ = _scales(do, p)
    factor = do.select(has_infinity, do.zero, down)
    scaled = [do.select(isinf(do, x), copysign(do, do.one, x), do("mul", x, factor)) for x in p]
    size = do("sqrt", _sum_of_products(do, scaled, scaled))
    divisor = do.select(do.is_below(size, 1), do.one, size)
    return [do("div", x, divisor) for x in scaled]


def _sum_of_products(do: Arithmetic, p: Vector, q: Vector) -> Value:
    products = (do("mul", x, y) for x, y in zip(p, q, strict=True))
    return reduce(lambda total, product: do("add", total, product), products)


def _length(do: Arithmetic, p: Vector) -> Value:
    down, up = _scales(do, p)
    scaled = [do("mul", x, down) for x in p]
    return do("mul", do("sqrt", _sum_of_products(do, scaled, scaled)), up)


def _scales(do: Arithmetic, p: Vector) -> tuple[Value, Value]:
    """Returns the power of two that takes the greatest lane to between 1 and 2, and its inverse.

    Both are kept normal, so that no device can flush them. At the ends of the range the lane then
    misses that interval, but its square still neither overflows nor underflows.
    """
    builder, fmt = do.builder, do.format

    def greater(x: Value, y: Value) -> Value:
        return builder.select(builder.binary("icmp ult", x, y), y, x)

    powers = [builder.binary("and", do.bits(x), fmt.infinity) for x in p]
    least, most = (builder.like(powers[0], fmt.power_of_two(x * (fmt.bias - 1))) for x in (-1, 1))
    up = reduce(greater, powers, least)
    up = builder.select(builder.binary("icmp ult", up, most), up, most)
    down = builder.binary("sub", builder.like(up, 2 * fmt.one), up)
    return do.float(down), do.float(up)
