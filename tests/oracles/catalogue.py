"""Wrong implementations that golden vectors must expose, written for this purpose.

Each is a function from operands to a result, on bit patterns, for one model. Most say only where
they go wrong, and give None elsewhere.
"""

import math
from fractions import Fraction
from typing import NamedTuple

from softfloat.checker.numbers import same
from softfloat.formats import F16, F32, F64, FLOATS, INTEGERS
from softfloat.model import Model, possible_faults
from softfloat.operations import all_operations
from softfloat.profiles import Fault
from softfloat.reference.conversions import undefined_bounds
from softfloat.reference.floats import TWO, encode, exponent, round_to_precision, value


class Bug(NamedTuple):
    kind: str
    model: Model
    wrong: object

    def first_exposure(self, operands):
        """The number of the first case on which the bug shows, or None."""
        right = self.model(*operands)
        if isinstance(self.wrong, Model):
            differs = self.wrong(*operands) != right
            undefined = self.wrong.undefined(*operands)
            differs = differs if undefined is None else undefined
            return int(differs.argmax()) if differs.any() else None
        for i, row in enumerate(zip(*(column.tolist() for column in operands), strict=True)):
            result = self.wrong(self.model, *row)
            if result is not None and not same(self.model.operation.result, result, int(right[i])):
                return i
        return None


def finite(bug):
    """For a bug in the arithmetic of finite values. It gives an exact value, or None."""

    def on_patterns(model, *patterns):
        fmt = model.operation.operand
        if not all(map(fmt.is_finite, patterns)) or any(map(fmt.is_zero, patterns[:2])):
            return None
        result = bug(fmt, *(value(fmt, x) for x in patterns))
        return encode(fmt, result) if result else None

    return on_patterns


def is_subnormal(fmt, number):
    return 0 < abs(number) < value(fmt, fmt.min_normal)


@finite
def unfused(fmt, a, b, c):
    return round_to_precision(a * b, fmt.precision) + c


@finite
def through_wider(fmt, a, b, c):
    wide = round_to_precision(a * b + c, {F16: 24, F32: 53, F64: 64}[fmt])
    return None if is_subnormal(fmt, wide) else wide


@finite
def subnormal_through_double(fmt, a, b, c):
    """Mends double rounding, but only for normal results."""
    return round_to_precision(a * b + c, 53) if is_subnormal(fmt, a * b + c) else None


@finite
def subnormal_subtraction(fmt, a, b, c):
    """Rounds a subnormal difference toward zero."""
    if a * b * c < 0 and is_subnormal(fmt, a * b + c):
        return value(fmt, encode(fmt, a * b + c, "rtz"))
    return None


@finite
def lost_borrow(fmt, a, b, c):
    """Subtracts c from the product in two 64-bit words, without the borrow between them."""
    unit = TWO ** (exponent(a) + exponent(b) - 2 * fmt.precision + 1)
    if a * b * c >= 0 or abs(c) < abs(a * b) or exponent(c) - exponent(a * b) > 8:
        return None
    borrows = abs(a * b) / unit % 2**64 < abs(c) / unit % 2**64
    return a * b + c + borrows * unit * 2**64 * (-1 if c > 0 else 1)


def rounding_ignored(model, *operands):
    return Model.of(model.operation).reference(*operands)


def zero_sum_takes_addend(model, a, b, c):
    fmt = model.operation.operand
    return c if fmt.is_zero(c) and fmt.is_zero(a) and fmt.is_finite(b) else None


def underflow_loses_sign(model, a, b, c):
    """Only where a product and an addend that are not zero cancel to nearly nothing."""
    fmt = model.operation.operand
    return 0 if not fmt.is_zero(c) and fmt.is_zero(model.reference(a, b, c)) else None


def infinite_addend_takes_product_sign(model, a, b, c):
    fmt = model.operation.operand
    ordinary = fmt.is_finite(a) and fmt.is_finite(b)
    return ~(a ^ b) & fmt.sign_bit | fmt.infinity if ordinary and fmt.is_infinite(c) else None


def zero_addend_loses_sign(model, a, b, c):
    fmt = model.operation.operand
    return fmt.magnitude(model.reference(a, b, c)) if c == 0 else None


def subnormal_dividend_is_nan(model, x, y):
    fmt = model.operation.operand
    return fmt.quiet_nan if fmt.is_subnormal(x) else None


@finite
def inexact_quotient(fmt, x, y):
    return x - math.trunc(round_to_precision(x / y, fmt.precision)) * y


def quotient_overflows(model, x, y):
    fmt = model.operation.operand
    if fmt.is_finite(x) and fmt.is_finite(y) and not fmt.is_zero(y):
        return fmt.infinity if fmt.is_infinite(encode(fmt, value(fmt, x) / value(fmt, y))) else None
    return None


@finite
def floored(fmt, x, y):
    return x % y


def infinite_divisor_is_nan(model, x, y):
    return model.operation.operand.quiet_nan if model.operation.operand.is_infinite(y) else None


@finite
def subnormal_divisor_one_off(fmt, x, y):
    """Normalises a subnormal divisor one place too few."""
    return x - math.trunc(x / (2 * y)) * 2 * y if is_subnormal(fmt, y) else None


def on_integers(bug):
    def on_patterns(model, *patterns):
        result = bug(model.operation.result, *map(model.operation.operand.value, patterns))
        return None if result is None else result & model.operation.result.mask

    return on_patterns


def wrap(fmt, number):
    return fmt.value(number & fmt.mask)


def clamp(fmt, number):
    return min(max(number, fmt.min), fmt.max)


def limit_rounds_up(model, x):
    """Compares with MAX converted to a float, and lets what is equal through to the cast."""
    source, target = model.operation.operand, model.operation.result
    return target.sign_bit if x == encode(source, Fraction(target.max)) else None


def nan_is_max(model, x):
    return model.operation.result.max if model.operation.operand.is_nan(x) else None


SIGNED = [fmt for fmt in INTEGERS if fmt.signed]
UNSIGNED = [fmt for fmt in INTEGERS if not fmt.signed]

# The kinds of the public reports.
REPORTED = {
    "double-rounding-subnormal": ("fma", [F32], subnormal_through_double),
    "double-rounding-via-wider": ("fma", FLOATS, through_wider),
    "misrounded-subnormal-subtraction": ("fma", FLOATS, subnormal_subtraction),
    "lost-borrow": ("fma", [F64], lost_borrow),
    "rounding-mode-ignored": ("fma", FLOATS, rounding_ignored),
    "zero-sign-zero-sum": ("fma", FLOATS, zero_sum_takes_addend),
    "zero-sign-underflow": ("fma", FLOATS, underflow_loses_sign),
    "infinite-addend-sign": ("fma", FLOATS, infinite_addend_takes_product_sign),
    "zero-addend-sign": ("fma", FLOATS, zero_addend_loses_sign),
    "subnormal-misclassified": ("fmod", FLOATS, subnormal_dividend_is_nan),
    "quotient-inexact": ("fmod", FLOATS, inexact_quotient),
    "quotient-overflow": ("fmod", FLOATS, quotient_overflows),
    "floored-not-truncated": ("fmod", FLOATS, floored),
    "infinite-divisor": ("fmod", FLOATS, infinite_divisor_is_nan),
    "subnormal-divisor-normalisation": ("fmod", FLOATS, subnormal_divisor_one_off),
    "unsigned-formula-for-signed": (
        "sub_sat",
        SIGNED,
        on_integers(lambda t, x, y: 0 if x < y else x - y),
    ),
    "negating-minimum": ("sub_sat", SIGNED, on_integers(lambda t, x, y: clamp(t, x + wrap(t, -y)))),
    "limit-rounds-up-in-float": ("convert_sat.i32", [F32], limit_rounds_up),
    "nan-not-zero": ("convert_sat.u32", FLOATS, nan_is_max),
}
# A strict comparison for an inclusive one, or the reverse, in the usual saturating sequences.
SLIPS = {
    "sum <= x means overflow": ("add_sat", UNSIGNED, lambda t, x, y: t.max if wrap(t, x + y) <= x else x + y),
    "x > MAX - y + 1": ("add_sat", INTEGERS, lambda t, x, y: x + y if x + y == t.max + 1 else None),
    "x >= MAX - y - 1": ("add_sat", INTEGERS, lambda t, x, y: t.max if x + y == t.max - 1 else None),
    "x < MIN - y - 1": ("add_sat", SIGNED, lambda t, x, y: x + y if x + y == t.min - 1 else None),
    "y > 0 against sum > x": ("add_sat", SIGNED, lambda t, x, y: (t.min if y < 0 else t.max) if (y >= 0) != (wrap(t, x + y) > x) else x + y),
    "a sum of zero is not negative": ("add_sat", SIGNED, lambda t, x, y: 0 if x == y == t.min else None),
    "x > 0 picks the bound": ("sub_sat", SIGNED, lambda t, x, y: t.min if x - y > t.max and x <= 0 else None),
    "y >= 0 against difference < x": ("sub_sat", SIGNED, lambda t, x, y: t.min if y == 0 else None),
    "x + 1 < y": ("sub_sat", INTEGERS, lambda t, x, y: x - y if x - y == t.min - 1 else None),
    "x <= y + 1": ("sub_sat", INTEGERS, lambda t, x, y: t.min if x - y == t.min + 1 else None),
    "the product is clamped first": ("mad_sat", SIGNED, lambda t, x, y, z: clamp(t, clamp(t, x * y) + z)),
    "the carry is dropped": ("mad_sat", UNSIGNED, lambda t, x, y, z: x * y + z if x * y <= t.max else None),
    "high word > 1": ("mad_sat", UNSIGNED, lambda t, x, y, z: x * y + z if x * y + z >> t.bits == 1 else None),
    "sum > MAX + 1": ("mad_sat", INTEGERS, lambda t, x, y, z: t.max + 1 if x * y + z == t.max + 1 and abs(x * y) > 4 else None),
    "sum < MIN - 1": ("mad_sat", SIGNED, lambda t, x, y, z: t.min - 1 if x * y + z == t.min - 1 and abs(x * y) > 4 else None),
    "x > MAX + 1": ("convert_sat.i16", INTEGERS[3:], lambda t, x: x if x == t.max + 1 else None),
}  # fmt: skip


def reported():
    for kind, (function, formats, wrong) in REPORTED.items():
        rounding = "rtz" if wrong is rounding_ignored else None
        yield from (
            Bug(kind, Model.of(f"{function}.{f}", rounding=rounding), wrong) for f in formats
        )
    yield from (Bug("unfused", Model.of(f"fma.{fmt}"), unfused) for fmt in FLOATS)


def slips():
    for kind, (function, formats, wrong) in SLIPS.items():
        yield from (Bug(kind, Model.of(f"{function}.{f}"), on_integers(wrong)) for f in formats)


def libclc_faults():
    """Each on its own, in every operation that has it."""
    for operation in all_operations():
        for fault in possible_faults(operation, ftz=True):
            model = Model.of(operation, ftz=fault.needs_ftz)
            if fault is not Fault.CONVERT_BOUND_UNDEFINED:
                yield Bug(fault.label, model, model.with_faults([fault]))
            elif bounds := undefined_bounds(model.with_faults([fault]).rules):
                yield Bug(
                    fault.label,
                    model,
                    lambda m, x, at=bounds: m.reference(x) ^ 1 if x in at else None,
                )


def bugs():
    return [*reported(), *libclc_faults(), *slips()]
