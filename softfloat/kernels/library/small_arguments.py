"""Handles the small operands of the functions that start as x does, such as sin and log1p.

There the value is x plus a small correction, which has few bits if x has. So it can lie far nearer
to a boundary than chance would put it, and only a sum that keeps x apart rounds it rightly.
"""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction

from softfloat.graph import branch, select
from softfloat.kernels.floats import Fields
from softfloat.kernels.library.evaluation import ABOVE, BELOW, ON, Evaluation
from softfloat.kernels.library.numbers import N
from softfloat.kernels.library.stored import Polynomial
from softfloat.spec.formats import F64

# Each function is x * (1 + u * (a + b * u + ...)), where u is this power of x.
_TAYLOR_SERIES = {
    "expm1": (1, "1/2 1/6 1/24 1/120"),
    "log1p": (1, "-1/2 1/3 -1/4 1/5"),
    "sin": (2, "-1/6 1/120 -1/5040 1/362880"),
    "sinh": (2, "1/6 1/120 1/5040 1/362880"),
    "tan": (2, "1/3 2/15 17/315 62/2835"),
    "tanh": (2, "-1/3 2/15 -17/315 62/2835"),
    "asin": (2, "1/6 3/40 5/112 35/1152"),
    "asinh": (2, "-1/6 3/40 -5/112 35/1152"),
    "atan": (2, "-1/3 1/5 -1/7 1/9"),
    "atanh": (2, "1/3 1/5 1/7 1/9"),
}
# Where u is below 2**-28, those terms leave a relative error below 2**-142, and likewise for 15.
_REACH_OF_DOUBLES, _REACH_OF_OTHERS = 28, 15


def vanishing_at_zero(of: Evaluation[N], x: Fields, name: str, usual: Callable[[], N]) -> N:
    """Returns the function's `usual` value, or a better one for a small x."""
    power, terms = _TAYLOR_SERIES[name]
    coefficients = [(Fraction(term),) for term in terms.split()]
    side = x.pattern.constant(ABOVE if coefficients[0][0] > 0 else BELOW)
    side = side if power == 2 else select(x.sign == 0, side, -side)
    of.exactly(of.is_tiny(x, power), x.pattern, select(x.is_zero, ON, side))
    # Trying all inputs shows that the odd functions need the series only in binary64.
    if of.in_doubles or (power == 2 and of.format is not F64):
        return usual()
    number, reach = of.number(x), _REACH_OF_DOUBLES if of.format is F64 else _REACH_OF_OTHERS
    u = number if power == 1 else number * number
    series = Polynomial(coefficients, Fraction(1, 2**reach), Fraction(1, 2**120))
    near_zero = number.corrected_by(number * u, u.polynomial(series, None))
    return usual().unless(branch, x.magnitude < of.format.power_of_two(-reach // power), near_zero)
