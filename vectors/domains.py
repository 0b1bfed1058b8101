"""Says where each function of one operand in the maths library has results that are not trivial."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import NamedTuple

from softfloat.reference.library_values import context
from softfloat.spec.formats import Float
from softfloat.vectors.stream_spec import Range

STEP_BITS = 1300  # enough to reduce the largest double
ANY_EXPONENT = 1 << 12  # an exponent above those of every format
_LN_2 = 0.6931471805599453
_LOG10_2 = 0.3010299956639812


class Domain(NamedTuple):
    """The operands that test a function of one operand, by their least and greatest exponents."""

    usual: tuple[int, int]  # where most of the work of an implementation is
    wide: tuple[int, int]  # all that have a result which is not trivial
    negative_below: int = ANY_EXPONENT  # operands with a lower exponent are drawn with either sign
    step: float = 1.0  # a usual argument reduction subtracts multiples of this

    @property
    def exact_step(self) -> Fraction:
        """Returns the constant that `step` approximates, to far more bits."""
        mp = context(STEP_BITS)
        constants = (mp.one, mp.pi / 2, +mp.ln2, mp.ln2 / mp.ln10)
        constant = min(constants, key=lambda x: abs(x - self.step))
        return Fraction(int(mp.ldexp(constant, STEP_BITS)), 1 << STEP_BITS)


def domain(function: str, fmt: Float) -> Domain:
    """Returns the operands that test a function of one operand."""
    p, tiniest, highest = Range.of(fmt)
    tiny = -p - 2  # below this, x is lost beside 1
    small = -(p // 2) - 2  # below this, its square is
    top = fmt.bias.bit_length()  # exp2 overflows at this exponent
    level = p.bit_length() - 2  # tanh reaches 1 at this one
    vanishing, overflowing = (top - 1) // 2, (2 * top + 1) // 3  # for erfc, and for tgamma
    every = (tiniest, highest)
    domains = {
        "exp expm1": Domain((-4, top - 1), (tiny, top), step=_LN_2),
        "exp2": Domain((-4, top - 1), (tiny, top)),
        "exp10": Domain((-5, top - 3), (tiny - 1, top - 2), step=_LOG10_2),
        "sinh cosh": Domain((-4, top - 1), (small, top - 1), step=_LN_2),
        "tanh": Domain((-4, level - 1), (small, level), step=_LN_2),
        "log log2 log10 rsqrt": Domain((-2, 1), every, negative_below=-ANY_EXPONENT),
        "log1p": Domain((-4, 1), (tiny, highest), negative_below=0),
        "cbrt": Domain((-3, 2), every),
        "sin cos tan sincos": Domain((-3, 6), (small, highest), step=math.pi / 2),
        "sinpi tanpi": Domain((-4, 2), (tiniest, p - 1)),
        "cospi": Domain((-4, 2), (small - 2, p - 1)),
        "asin atanh": Domain((-4, -1), (small, -1)),
        "acos acospi": Domain((-4, -1), (tiny, -1)),
        "asinpi": Domain((-4, -1), (tiniest, -1)),
        "atan": Domain((-4, 3), (small, p + 1)),
        "atanpi": Domain((-4, 3), (tiniest, p + 1)),
        "asinh": Domain((-4, 3), (small, highest)),
        "acosh": Domain((0, 2), (0, highest), negative_below=-ANY_EXPONENT),
        "erf": Domain((-4, level - 3), (tiniest, level - 2 + (p < 16))),
        "erfc": Domain((-3, vanishing - 1), (tiny, vanishing), negative_below=3),
        "tgamma": Domain((-2, overflowing - 1), (tiny, overflowing)),
        "lgamma": Domain((-2, 4), (tiny, highest), negative_below=p - 1),
    }
    return next(found for names, found in domains.items() if function in names.split())
