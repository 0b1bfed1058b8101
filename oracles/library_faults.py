"""Plants small faults in the maths library's functions, to see which cases expose them.

A fault takes the format, the real value and the first operand, and gives the number that a faulty
implementation would round instead.
"""

from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

from softfloat.model.operations import Operation
from softfloat.reference.floats import TWO, encode, exponent, round_to_precision, value
from softfloat.reference.library import real_at


class PlantedFault(NamedTuple):
    """One fault, and the operations and the rounding mode in which it is planted."""

    name: str
    words: str
    instead: Callable
    rounding: str = "rte"

    @property
    def operations(self):
        return [Operation.parse(word) for word in self.words.split()]

    def wrong_rows(self, operation, operands):
        """Yields the position of each case whose result the fault changes."""
        fmt = operation.operand
        for row, case in enumerate(zip(*(x.tolist() for x in operands), strict=True)):
            real = real_at(operation.function.name, fmt, *case)
            if isinstance(real, Fraction):
                faulty = self.instead(fmt, real, value(fmt, case[0]))
                if encode(fmt, faulty, self.rounding) != encode(fmt, real, self.rounding):
                    yield row


def _short_reduction(fmt, real, x):
    """A reduced argument with a small absolute error spoils the sine and the cosine near zero."""
    return real + TWO ** -(fmt.precision + 16) if abs(x) > 1 else real


def _short_reduction_of_huge(fmt, real, x):
    return _short_reduction(fmt, real, x) if abs(x) > 2**100 else real


def _through(precision):
    return lambda fmt, real, x: round_to_precision(real, precision)


def _too_large_by(bits):
    """Returns a fault that makes an inexact value too large, in its bit that far past the last."""
    return lambda fmt, real, x: (
        real
        if round_to_precision(real, fmt.precision + 1) == real
        else real * (1 + TWO ** -(fmt.precision + bits))
    )


def _too_small_unless_trivial(fmt, real, x):
    is_trivial = not TWO**-4 < abs(x) < 4 or round_to_precision(real, fmt.precision) == real
    return real if is_trivial else real * (1 - TWO ** -(fmt.precision + 20))


def _early_overflow(fmt, real, x):
    return 2 * real if real > value(fmt, fmt.max_finite) * (1 - TWO**-14) else real


def _early_underflow(fmt, real, x):
    return Fraction(0) if abs(real) < value(fmt, 1) * Fraction(51, 100) else real


def _late_first_term(fmt, real, x):
    half_ulp = TWO ** (exponent(real) - fmt.precision)
    return x if abs(real - x) < half_ulp * Fraction(101, 100) else real


def _ties_away(fmt, real, x):
    is_tie = encode(fmt, real, "rna") != encode(fmt, real)
    return real * (1 + TWO**-100) if is_tie else real


FAULTS = [
    PlantedFault("The reduced argument has 16 spare bits", "sin.f32 cos.f32 sin.f64 cos.f64", _short_reduction),
    PlantedFault("The same, only above 2^100", "sin.f32 cos.f32 sin.f64 cos.f64", _short_reduction_of_huge),
    PlantedFault("lgamma's zeros have 16 spare bits", "lgamma.f32 lgamma.f64", _short_reduction),
    PlantedFault("Rounded to f64 first", "log.f32 log1p.f32 sin.f32 atan2.f32", _through(53)),
    PlantedFault("Rounded to f32 first", "exp.f16 log.f16 pow.f16", _through(24)),
    PlantedFault("A subnormal is rounded twice", "exp.f32 exp2.f64 pow.f64 erfc.f64", lambda fmt, real, x: round_to_precision(real, fmt.precision)),
    PlantedFault("20 spare bits", "exp.f32 tan.f32 erf.f32 pow.f32 hypot.f32", _too_large_by(20)),
    PlantedFault("36 spare bits", "exp.f64 log2.f64 tan.f64 cbrt.f64 tgamma.f64 pow.f64", _too_large_by(36)),
    PlantedFault("20 spare bits near 1, toward zero", "exp.f32 asinh.f32 log.f64 cospi.f64", _too_small_unless_trivial, "rtz"),
    PlantedFault("Overflows early", "exp.f32 cosh.f32 exp10.f64 tgamma.f64 pow.f64", _early_overflow),
    PlantedFault("Underflows early", "exp.f32 exp2.f64 erfc.f64 pow.f32", _early_underflow),
    PlantedFault("Returns x for too large an x", "sin.f32 tanh.f64 asin.f64 expm1.f32", _late_first_term),
    PlantedFault("Ties go away from zero", "pow.f32 pow.f64 pown.f64 exp10.f64 hypot.f64", _ties_away),
]  # fmt: skip
