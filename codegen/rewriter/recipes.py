"""What LLVM and OpenCL have beyond the table of operations, made of its rows and of bits."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from softfloat.codegen.rewriter.lane import TRUTH, Lane, Value
from softfloat.codegen.rewriter.types import Type

Recipe = Callable[..., Value]
CLASS_MASK = Type("i32")


def fabs(lane: Lane, x: Value) -> Value:
    return lane.float(lane.magnitude(x))


def fneg(lane: Lane, x: Value) -> Value:
    return lane.float(lane.writer.binary("xor", lane.bits(x), lane.format.sign_bit))


def copysign(lane: Lane, x: Value, y: Value) -> Value:
    """LLVM would make its intrinsic of the bit operations. It cannot see that n(n + 1) is even."""
    binary, n = lane.writer.binary, lane.bits(y)
    zero = binary("and", binary("mul", n, binary("add", n, 1)), 1)
    joined = binary("or", lane.magnitude(x), binary("and", n, lane.format.sign_bit))
    return lane.float(binary("xor", joined, zero))


def signbit(lane: Lane, x: Value) -> Value:
    return lane.writer.binary("icmp slt", lane.bits(x), 0)


def isnan(lane: Lane, x: Value) -> Value:
    return lane.negated(lane.is_below(x, lane.format.infinity + 1))


def isfinite(lane: Lane, x: Value) -> Value:
    return lane.is_below(x, lane.format.infinity)


def isinf(lane: Lane, x: Value) -> Value:
    return lane.writer.binary("icmp eq", lane.magnitude(x), lane.format.infinity)


def isnormal(lane: Lane, x: Value) -> Value:
    return lane.both(isfinite(lane, x), lane.negated(lane.is_below(x, lane.format.min_normal)))


def is_in_class(lane: Lane, x: Value, mask: Value) -> Value:
    """The mask has a bit for each NaN, and then for each class from -infinity up."""
    fmt, writer = lane.format, lane.writer
    bounds = (fmt.quiet_nan, fmt.infinity + 1, fmt.infinity, fmt.min_normal, 1)
    bits_by_sign = ((0, 0), (9, 2), (8, 3), (7, 4), (6, 5))
    is_negative, found = signbit(lane, x), Value(CLASS_MASK, "2")
    for bound, bits in zip(bounds, bits_by_sign, strict=True):
        positive, negative = (Value(CLASS_MASK, str(1 << bit)) for bit in bits)
        signed = writer.select(is_negative, negative, positive)
        found = writer.select(lane.is_below(x, bound), signed, found)
    return writer.binary("icmp ne", lane.both(found, mask), 0)


def sign(lane: Lane, x: Value) -> Value:
    unit = copysign(lane, lane.float(lane.format.one), x)
    is_zero = lane("eq", x, lane.float(0))
    return lane.select(isnan(lane, x), lane.float(0), lane.select(is_zero, x, unit))


def unordered(lane: Lane, x: Value, y: Value) -> Value:
    return lane.either(isnan(lane, x), isnan(lane, y))


def opposite(recipe: Recipe) -> Recipe:
    return lambda lane, x, y: lane.negated(recipe(lane, x, y))


def propagating(function: str, lane: Lane, x: Value, y: Value) -> Value:
    return lane.select(
        unordered(lane, x, y), lane.float(lane.format.quiet_nan), lane(function, x, y)
    )


def by_magnitude(function: str, is_greater: bool, lane: Lane, x: Value, y: Value) -> Value:
    small, large = (x, y) if not is_greater else (y, x)
    a, b = fabs(lane, x), fabs(lane, y)
    otherwise = lane.select(lane("lt", b, a), large, lane(function, x, y))
    return lane.select(lane("lt", a, b), small, otherwise)


_ORDERED: dict[str, Recipe] = {
    "false": lambda lane, x, y: Value(TRUTH, "false"),
    "oeq": lambda lane, x, y: lane("eq", x, y),
    "olt": lambda lane, x, y: lane("lt", x, y),
    "ole": lambda lane, x, y: lane("le", x, y),
    "ogt": lambda lane, x, y: lane("lt", y, x),
    "oge": lambda lane, x, y: lane("le", y, x),
    "one": lambda lane, x, y: lane.negated(lane.either(lane("eq", x, y), unordered(lane, x, y))),
    "ord": opposite(unordered),
}
_OPPOSITES = ("true", "une", "uge", "ugt", "ule", "ult", "ueq", "uno")
_PREDICATES = _ORDERED | dict(zip(_OPPOSITES, map(opposite, _ORDERED.values()), strict=True))

RECIPES: dict[str, Recipe] = {
    **{f"fcmp {name}": recipe for name, recipe in _PREDICATES.items()},
    **{f.__name__: f for f in (fabs, fneg, copysign, sign, signbit)},
    **{f.__name__: f for f in (isnan, isinf, isfinite, isnormal)},
    "is.fpclass": is_in_class,
    "isequal": _PREDICATES["oeq"],
    "isless": _PREDICATES["olt"],
    "islessequal": _PREDICATES["ole"],
    "isnotequal": _PREDICATES["une"],
    "isgreater": _PREDICATES["ogt"],
    "isgreaterequal": _PREDICATES["oge"],
    "islessgreater": _PREDICATES["one"],
    "isordered": _PREDICATES["ord"],
    "isunordered": _PREDICATES["uno"],
    "minimum": partial(propagating, "fmin"),
    "maximum": partial(propagating, "fmax"),
    "minmag": partial(by_magnitude, "fmin", False),
    "maxmag": partial(by_magnitude, "fmax", True),
    "min": lambda lane, x, y: lane.select(lane("lt", y, x), y, x),
    "max": lambda lane, x, y: lane.select(lane("lt", x, y), y, x),
    "clamp": lambda lane, x, low, high: lane("fmin", lane("fmax", x, low), high),
    "step": lambda lane, edge, x: lane.select(
        lane("lt", x, edge), lane.float(0), lane.float(lane.format.one)
    ),
    "fdim": lambda lane, x, y: lane.select(lane("le", x, y), lane.float(0), lane("sub", x, y)),
    "recip": lambda lane, x: lane("div", lane.float(lane.format.one), x),
    "canonicalize": lambda lane, x: lane("mul", x, lane.float(lane.format.one)),
    "fused": lambda lane, x, y, z: lane("fma", x, y, z),
    "split": lambda lane, x, y, z: lane("add", lane("mul", x, y), z),
}
