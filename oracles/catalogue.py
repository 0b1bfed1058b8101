"""Wrong implementations that golden vectors must expose, written for this purpose.

Each is a function from operands to a result, on bit patterns, for one model. Most say only where
they go wrong, and give None elsewhere. A rendering of a public bug is its mechanism where that is
known, and otherwise goes wrong only on operands of the same classes as the report's.
"""

import math
from fractions import Fraction
from typing import NamedTuple

from softfloat.model.models import Model, possible_faults
from softfloat.model.operations import all_operations
from softfloat.reference.conversions import undefined_bounds
from softfloat.reference.floats import (
    TWO,
    encode,
    exponent,
    is_signalling,
    round_to_precision,
    value,
)
from softfloat.spec.formats import BF16, F16, F32, F64, FLOATS, INTEGERS
from softfloat.spec.profiles import Fault
from softfloat.tolerance.numbers import same


class Bug(NamedTuple):
    kind: str
    model: Model
    wrong: object
    output: int = 0

    def first_exposure(self, operands):
        """The number of the first case on which the bug shows, or None."""
        right = self.model.results(*operands)[self.output]
        fmt = self.model.operation.signature.outputs[self.output].format
        if isinstance(self.wrong, Model):
            differs = self.wrong(*operands) != right
            undefined = self.wrong.undefined(*operands)
            differs = differs if undefined is None else undefined
            return int(differs.argmax()) if differs.any() else None
        for i, row in enumerate(zip(*(column.tolist() for column in operands), strict=True)):
            result = self.wrong(self.model, *row)
            if result is not None and not same(fmt, result, int(right[i])):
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
    wide = round_to_precision(a * b + c, {F16: 24, BF16: 24, F32: 53, F64: 64}[fmt])
    return None if is_subnormal(fmt, wide) else wide


@finite
def subnormal_through_double(fmt, a, b, c):
    """Mends double rounding, but only for normal results."""
    return round_to_precision(a * b + c, 53) if is_subnormal(fmt, a * b + c) else None


@finite
def subnormal_subtraction(fmt, a, b, c):
    """Subtracts the bits that a tiny product loses in alignment, as if they were c's."""
    if a * b * c < 0 and is_subnormal(fmt, c) and abs(a * b) > abs(c):
        lost = abs(a * b) % (value(fmt, fmt.min_normal) / 4**fmt.precision)
        if abs(a * b) < value(fmt, fmt.min_normal) / 2 and abs(a * b + c) > 2 * lost:
            return a * b + c + 2 * lost * (1 if c > 0 else -1)
    return None


@finite
def lost_borrow(fmt, a, b, c):
    """Subtracts c from the product in two 64-bit words, without the borrow between them."""
    unit = TWO ** (exponent(a) + exponent(b) - 2 * fmt.precision + 1)
    if a * b * c >= 0 or abs(c) < abs(a * b) or exponent(c) - exponent(a * b) > 8:
        return None
    borrows = abs(a * b) / unit % 2**64 < abs(c) / unit % 2**64
    return a * b + c + borrows * unit * 2**64 * (-1 if c > 0 else 1)


def nearest_first(model, *patterns):
    """Rounds to nearest in double or x87's format, and only then in the mode asked for."""
    fmt = model.operation.operand
    if not all(map(fmt.is_finite, patterns)):
        return None
    exact = model.operation.function.formula(*(value(fmt, x) for x in patterns))
    wide = exact and round_to_precision(exact, 64 if fmt is F64 else 53)
    return encode(fmt, wide, model.rules.rounding) if wide else None


def zero_sum_takes_addend(model, *patterns):
    return patterns[2] if all(map(model.operation.operand.is_zero, patterns)) else None


def is_normal(fmt, *patterns):
    return all(fmt.min_normal <= fmt.magnitude(x) < fmt.infinity for x in patterns)


def underflow_loses_sign(model, *patterns):
    """Only where normal numbers cancel to nearly nothing."""
    fmt = model.operation.operand
    return 0 if is_normal(fmt, *patterns) and fmt.is_zero(model.reference(*patterns)) else None


def infinite_addend_takes_product_sign(model, a, b, c):
    fmt = model.operation.operand
    ordinary = is_normal(fmt, a, b)
    return ~(a ^ b) & fmt.sign_bit | fmt.infinity if ordinary and fmt.is_infinite(c) else None


def zero_addend_loses_sign(model, a, b, c):
    fmt = model.operation.operand
    return fmt.magnitude(model.reference(a, b, c)) if c == 0 and is_normal(fmt, a, b) else None


def subnormal_dividend_is_nan(model, x, y):
    fmt = model.operation.operand
    return fmt.quiet_nan if fmt.is_subnormal(x) and is_normal(fmt, y) else None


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
    fmt = model.operation.operand
    return fmt.quiet_nan if is_normal(fmt, x) and fmt.is_infinite(y) else None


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
    return model.operation.result.max if is_signalling(model.operation.operand, x) else None


@finite
def subnormal_tie_truncated(fmt, x, y):
    halves = 2 * x / y / value(fmt, 1)
    return (
        value(fmt, encode(fmt, x / y, "rtz"))
        if is_subnormal(fmt, x / y) and halves % 2 == 1
        else None
    )


def carry_lost_at_least_normal(model, x, y):
    fmt, right = model.operation.operand, model.reference(x, y)
    rounded_up = fmt.magnitude(right) == fmt.min_normal and is_subnormal(
        fmt, value(fmt, x) / value(fmt, y)
    )
    return right & fmt.sign_bit if rounded_up else None


def always_nearest(model, *patterns):
    return Model.of(model.operation).reference(*patterns)


def cancellation_keeps_sign(model, x, y):
    fmt = model.operation.operand
    return x & fmt.sign_bit if x ^ y == fmt.sign_bit and is_normal(fmt, x) else None


def zero_is_negative(model, *patterns):
    """As if -0 were added, or +0 subtracted, while rounding down."""
    return (
        model.operation.result.sign_bit
        if 0 in patterns and model.reference(*patterns) == 0
        else None
    )


def equal_sizes_give_one(model, x, y):
    fmt = model.operation.operand
    return 1 if is_normal(fmt, x) and fmt.magnitude(x) == fmt.magnitude(y) else None


def low_word_dropped(model, x):
    return model.reference(x >> 32 << 32) if F64.is_finite(x) else None


def converted_through(middle):
    def wrong(model, x):
        result, operand = model.operation.types
        first, second = (
            Model.of(f"convert.{middle}.{operand}"),
            Model.of(f"convert.{result}.{middle}"),
        )
        return second.reference(first.reference(x))

    return wrong


@finite
def floor_of_half_more(fmt, x):
    """Only below one, as reported."""
    return (
        Fraction(math.floor(round_to_precision(x + Fraction(1, 2), fmt.precision)))
        if 0 < x < 1
        else None
    )


SIGNED = [fmt for fmt in INTEGERS if fmt.signed]
UNSIGNED = [fmt for fmt in INTEGERS if not fmt.signed]

# The kinds of the public reports.
REPORTED = {
    "double-rounding-subnormal": ("fma", [F32], subnormal_through_double),
    "double-rounding-via-wider": ("fma", FLOATS, through_wider),
    "misrounded-subnormal-subtraction": ("fma", FLOATS, subnormal_subtraction),
    "lost-borrow": ("fma", [F64], lost_borrow),
    "rounding-mode-ignored": ("fma", FLOATS, nearest_first, "rtz"),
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
REPORTED_IEEE = {
    "subnormal-tie-misrounded": ("div", FLOATS, subnormal_tie_truncated),
    "rounding-carry-lost-at-min-normal": ("div", FLOATS, carry_lost_at_least_normal),
    "directed-rounding-wrong": ("sqrt", FLOATS, always_nearest, "rtn"),
    "rounding-mode-ignored": ("sub", [BF16, F32, F64], nearest_first, "rtp"),
    "zero-sign-cancellation": ("add", FLOATS, cancellation_keeps_sign),
    "zero-sign-mul-done-as-fma": ("mul", FLOATS, zero_is_negative, "rtn"),
    "quotient-sign-when-magnitudes-equal": ("remquo", FLOATS, equal_sizes_give_one, None, 1),
    "low-word-dropped-before-rounding": ("convert.f16", [F64], low_word_dropped),
    "rounded-down-just-above-tie": ("convert.e4m3", [F32, F64], converted_through(F16)),
    "zero-sign-in-cts-reference": ("convert.f32", INTEGERS, zero_is_negative, "rtn"),
    "double-rounding-via-f64": ("convert.f32", INTEGERS[-2:], converted_through(F64)),
    "floor-of-x-plus-half": ("rint", FLOATS, floor_of_half_more, "rna"),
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


def renderings(kind, function, formats, wrong, rounding=None, output=0):
    return [
        Bug(kind, Model.of(f"{function}.{f}", rounding=rounding), wrong, output) for f in formats
    ]


def reported():
    for kind, row in [*REPORTED.items(), *REPORTED_IEEE.items()]:
        yield from renderings(kind, *row)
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
