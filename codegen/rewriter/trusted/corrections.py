"""Builds correctly rounded operations from those that a device does get right.

A quotient or a root is checked by exact arithmetic, so a poor estimate costs only time. `methods`
keeps the operands far enough from the subnormals for that arithmetic to be exact.
"""

from __future__ import annotations

from typing import NamedTuple

from softfloat.codegen.builtins.recipes import Arithmetic, isfinite
from softfloat.codegen.ir.builder import declared
from softfloat.codegen.ir.mangling import mangle
from softfloat.codegen.ir.types import Value
from softfloat.model.operations import VECTOR_LANES
from softfloat.spec.formats import F32


def _sum_and_error(do: Arithmetic, x: Value, y: Value) -> tuple[Value, Value]:
    """Returns the rounded sum, and the exact amount by which it falls short (Knuth's 2Sum)."""
    total = do("add", x, y)
    share = do("sub", total, x)
    return total, do("add", do("sub", x, do("sub", total, share)), do("sub", y, share))


def _product_and_error(do: Arithmetic, x: Value, y: Value) -> tuple[Value, Value]:
    """Returns the same of a product, by Dekker's method. An overflow spoils the error."""
    splitter = do.number(str(2 ** ((do.format.precision + 1) // 2) + 1))

    def halves(number: Value) -> tuple[Value, Value]:
        scaled = do("mul", number, splitter)
        high = do("sub", scaled, do("sub", scaled, number))
        return high, do("sub", number, high)

    (x_high, x_low), (y_high, y_low), product = halves(x), halves(y), do("mul", x, y)
    error = do("sub", do("mul", x_high, y_high), product)
    for factors in ((x_high, y_low), (x_low, y_high), (x_low, y_low)):
        error = do("add", error, do("mul", *factors))
    return product, error


def sum_to_odd(do: Arithmetic, x: Value, y: Value) -> Value:
    """Returns x + y, rounded to odd. Rounding that to two bits fewer equals one rounding."""
    builder, (total, error) = do.builder, _sum_and_error(do, x, y)
    bits = do.bits(total)
    went_outward = builder.binary(
        "lshr", builder.binary("xor", bits, do.bits(error)), bits.type.bits - 1
    )
    odd = builder.binary("or", builder.binary("sub", bits, went_outward), 1)
    is_inexact = do.both(isfinite(do, error), do.negated(do.is_below(error, 1)))
    return do.select(is_inexact, do.float(odd), total)


def built_fma(do: Arithmetic, x: Value, y: Value, z: Value) -> Value:
    """Computes x * y + z with one rounding, from sums and products, as Boldo and Melquiond do.

    If any of its steps overflows, the result is not finite.
    """
    product, product_error = _product_and_error(do, x, y)
    total, sum_error = _sum_and_error(do, z, product)
    rest = sum_to_odd(do, sum_error, product_error)
    return do.select(do.is_below(rest, 1), total, do("add", total, rest))  # -0 + 0 would be 0


class Corrector(NamedTuple):
    """Corrects a device's quotients and roots, with its fused multiply-add if it has one."""

    do: Arithmetic
    is_fused: bool
    has_builtins: bool  # whether it has OpenCL's library

    def _estimate(self, function: str, x: Value) -> Value:
        """Estimates recip or rsqrt. clspv would wrap a plain division in six more instructions."""
        do = self.do
        if self.has_builtins and do.format is F32 and x.type.lanes in (0, *VECTOR_LANES):
            symbol = mangle(f"native_{function}", F32, x.type.lanes, 1)
            builtin = declared(symbol, x.type, [x.type], "spir_func", "nounwind readnone")
            return do.builder.call(builtin, [x])
        return do("div", do.one, x if function == "recip" else do("sqrt", x))

    def _times_plus(self, x: Value, y: Value, z: Value) -> Value:
        do = self.do
        return do("fma", x, y, z) if self.is_fused else do("add", do("mul", x, y), z)

    def _residual(self, z: Value, x: Value, y: Value) -> Value:
        """Returns z - x * y. It has been rounded only once wherever the two nearly cancel."""
        do = self.do
        if self.is_fused:
            return do("fma", do("fneg", x), y, z)
        product, error = _product_and_error(do, x, y)
        return do("sub", do("sub", z, product), error)

    def quotient(self, x: Value, y: Value) -> Value:
        do, estimate = self.do, self._estimate("recip", y)
        reciprocal = self._times_plus(self._residual(do.one, y, estimate), estimate, estimate)
        rough = do("mul", x, reciprocal)
        refined = self._times_plus(self._residual(x, y, rough), reciprocal, rough)
        return do.select(do("eq", x, do.zero), rough, refined)  # a sum may lose a zero's sign

    def doubts_quotient(self, q: Value, x: Value, y: Value) -> Value:
        """Tells unless x - y * q is less than y times half the ULP of q, which makes q right.

        Just below a power of two the ULP is smaller, but no quotient lies within that half ULP.
        """
        do, binary, fmt = self.do, self.do.builder.binary, self.do.format
        binade = do.float(binary("and", do.bits(q), fmt.infinity))
        just_below_half_ulp = do.float(fmt.power_of_two(-fmt.precision) - 1)
        excess = do("fneg", do("fabs", self._residual(x, y, q)))
        room = self._times_plus(do("mul", do("fabs", y), binade), just_below_half_ulp, excess)
        return binary("icmp uge", do.bits(room), fmt.infinity)  # negative, infinite or a NaN

    def root(self, x: Value) -> Value:
        do = self.do
        positive = do("add", do("fabs", x), do.float(do.format.min_normal))  # so 0 gives 0
        inverse = self._estimate("rsqrt", positive)
        rough, slope = do("mul", x, inverse), do("mul", inverse, do.number("0.5"))
        return self._times_plus(self._residual(x, rough, rough), slope, rough)

    def doubts_root(self, s: Value, x: Value) -> Value:
        """Tells unless s * pred(s) < x <= s * succ(s), which makes s right by Tuckerman's test."""
        do, binary = self.do, self.do.builder.binary
        neighbours = (do.float(binary("add", do.bits(s), step)) for step in (-1, 1))
        below, above = (self._residual(x, s, neighbour) for neighbour in neighbours)
        # A zero has a NaN for its predecessor, and so passes the first half of the test.
        is_too_large, is_large_enough = (do("le", side, do.zero) for side in (below, above))
        return do.either(is_too_large, do.negated(is_large_enough))
