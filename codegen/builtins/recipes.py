"""Recipes define the builtins that the model has no operation for, by operations that it has.

The rewriter follows a recipe with the model's bodies, and `host` and `cuda` follow the same recipe
with their own instructions.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from softfloat.codegen.ir.builder import Builder, constant
from softfloat.codegen.ir.types import INT, Type, Value
from softfloat.spec import literals
from softfloat.spec.formats import Float

Recipe = Callable[..., Value]  # takes the arithmetic, and then the builtin's operands


class Arithmetic(NamedTuple):
    """The operations that a recipe computes with. Call it with one's name, and the operands."""

    builder: Builder
    type: Type  # of the floats
    format: Float
    apply: Callable[[str, Sequence[Value], Type], Value]  # takes the type of the floats last

    def __call__(self, function: str, *operands: Value) -> Value:
        return self.apply(function, operands, self.type)

    def converted(self, x: Value) -> Value:
        """Returns a float of any type, converted to this arithmetic's."""
        return x if x.type == self.type else self("convert", x)

    def bits(self, x: Value) -> Value:
        return self.builder.cast("bitcast", x, self.type.of_integers(self.format.bits))

    def float(self, bits: Value | int) -> Value:
        if isinstance(bits, int):
            bits = constant(self.type.of_integers(self.format.bits), bits)
        return self.builder.cast("bitcast", bits, self.type)

    def number(self, text: str) -> Value:
        """Returns the float that is nearest to a number, such as "0.5" or "0x1p-3"."""
        return self.float(literals.parse(self.format, text))

    @property
    def zero(self) -> Value:
        return self.float(0)

    @property
    def one(self) -> Value:
        return self.number("1.0")

    def magnitude(self, x: Value) -> Value:
        """Returns the bits of a float, without its sign."""
        return self.builder.binary("and", self.bits(x), self.format.sign_bit - 1)

    def hidden(self, x: Value) -> Value:
        """Returns the same float, with bits that LLVM cannot trace back to it.

        LLVM would turn a change of those bits into an instruction for floats, which may flush a
        subnormal or change a NaN. It cannot see that n(n + 1) is even.
        """
        binary, n = self.builder.binary, self.bits(x)
        return self.float(binary("add", n, binary("and", binary("mul", n, binary("add", n, 1)), 1)))

    def is_below(self, x: Value, magnitude: int) -> Value:
        """Tells whether the bits of a float, without its sign, are less than those given."""
        return self.builder.binary("icmp ult", self.magnitude(x), magnitude)

    def either(self, x: Value, y: Value) -> Value:
        return self.builder.binary("or", x, y)

    def both(self, x: Value, y: Value) -> Value:
        return self.builder.binary("and", x, y)

    def negated(self, truth: Value) -> Value:
        return self.builder.binary("xor", truth, 1)

    def select(self, condition: Value, x: Value, y: Value) -> Value:
        """Chooses between the bits of two floats, so that no device can flush either."""
        return self.float(self.builder.select(condition, self.bits(x), self.bits(y)))


def fabs(do: Arithmetic, x: Value) -> Value:
    return do.float(do.magnitude(x))


def fneg(do: Arithmetic, x: Value) -> Value:
    return do.float(do.builder.binary("xor", do.bits(x), do.format.sign_bit))


def copysign(do: Arithmetic, x: Value, y: Value) -> Value:
    sign = do.builder.binary("and", do.bits(do.hidden(y)), do.format.sign_bit)
    return do.float(do.builder.binary("or", do.magnitude(do.hidden(x)), sign))


def nan(do: Arithmetic, code: Value) -> Value:
    """Returns a positive quiet NaN, with as much of an integer code as fits in its payload."""
    builder, fmt = do.builder, do.format
    bits = builder.resized(code, do.type.of_integers(fmt.bits))
    magnitude = builder.binary("and", bits, fmt.sign_bit - 1)
    return do.float(builder.binary("or", magnitude, fmt.quiet_nan))


def signbit(do: Arithmetic, x: Value) -> Value:
    return do.builder.binary("icmp slt", do.bits(x), 0)


def isnan(do: Arithmetic, x: Value) -> Value:
    return do.negated(do.is_below(x, do.format.infinity + 1))


def isfinite(do: Arithmetic, x: Value) -> Value:
    return do.is_below(x, do.format.infinity)


def isinf(do: Arithmetic, x: Value) -> Value:
    return do.builder.binary("icmp eq", do.magnitude(x), do.format.infinity)


def isnormal(do: Arithmetic, x: Value) -> Value:
    return do.both(isfinite(do, x), do.negated(do.is_below(x, do.format.min_normal)))


def is_in_class(do: Arithmetic, x: Value, mask: Value) -> Value:
    """Defines llvm.is.fpclass. The mask has a bit for each NaN, then each class from -inf up."""
    fmt, builder = do.format, do.builder
    bounds = (fmt.quiet_nan, fmt.infinity + 1, fmt.infinity, fmt.min_normal, 1)
    bits_by_sign = ((0, 0), (9, 2), (8, 3), (7, 4), (6, 5))
    is_negative, found = signbit(do, x), constant(INT, 2)
    for bound, bits in zip(bounds, bits_by_sign, strict=True):
        positive, negative = (constant(INT, 1 << bit) for bit in bits)
        signed = builder.select(is_negative, negative, positive)
        found = builder.select(do.is_below(x, bound), signed, found)
    return builder.binary("icmp ne", do.both(found, mask), 0)


def sign(do: Arithmetic, x: Value) -> Value:
    unit, is_zero = copysign(do, do.one, x), do("eq", x, do.zero)
    return do.select(isnan(do, x), do.zero, do.select(is_zero, x, unit))


def unordered(do: Arithmetic, x: Value, y: Value) -> Value:
    return do.either(isnan(do, x), isnan(do, y))


def opposite(predicate: Recipe) -> Recipe:
    """Returns the recipe of the comparison that holds wherever this one does not."""
    return lambda do, x, y: do.negated(predicate(do, x, y))


def propagating_nans(function: str, do: Arithmetic, x: Value, y: Value) -> Value:
    """Gives what fmin or fmax gives, but a NaN if either operand is one."""
    return do.select(unordered(do, x, y), do.float(do.format.quiet_nan), do(function, x, y))


def by_magnitude(function: str, do: Arithmetic, x: Value, y: Value) -> Value:
    """Applies fmin or fmax to the magnitudes, or to the values where the magnitudes are equal."""
    if_x_is_smaller, if_y_is_smaller = (x, y) if function == "fmin" else (y, x)
    a, b = fabs(do, x), fabs(do, y)
    otherwise = do.select(do("lt", b, a), if_y_is_smaller, do(function, x, y))
    return do.select(do("lt", a, b), if_x_is_smaller, otherwise)


_ORDERED: dict[str, Recipe] = {
    "false": lambda do, x, y: constant(do.type.of_integers(1), "false"),
    "oeq": lambda do, x, y: do("eq", x, y),
    "olt": lambda do, x, y: do("lt", x, y),
    "ole": lambda do, x, y: do("le", x, y),
    "ogt": lambda do, x, y: do("lt", y, x),
    "oge": lambda do, x, y: do("le", y, x),
    "one": lambda do, x, y: do.negated(do.either(do("eq", x, y), unordered(do, x, y))),
    "ord": opposite(unordered),
}
_OPPOSITES = ("true", "une", "uge", "ugt", "ule", "ult", "ueq", "uno")
# Each predicate of LLVM's fcmp.
PREDICATES = _ORDERED | dict(zip(_OPPOSITES, map(opposite, _ORDERED.values()), strict=True))
