"""Defines sin, cos and tan, in radians and in half turns."""

from __future__ import annotations

from typing import Generic, NamedTuple

from softfloat.graph import Bit, Word, branch, select
from softfloat.kernels.floats import Fields, word_for
from softfloat.kernels.library import stored
from softfloat.kernels.library.evaluation import BELOW, ON, Evaluation, counted
from softfloat.kernels.library.fixed_point import top
from softfloat.kernels.library.numbers import N
from softfloat.kernels.library.small_arguments import vanishing_at_zero

_STEP_BITS = 5  # a turn has 32 steps
# Below these powers of two, multiplying by 16 / pi is accurate enough to reduce an operand.
_REACH_IN_DOUBLES, _REACH_IN_INTEGERS = 14, -4
_LEAST_LEFT = -17  # if less than this power of two is then left, too many bits have cancelled


class Angle(NamedTuple, Generic[N]):
    """An angle that is not negative, as whole steps and at most half a step more or less.

    Without tables, a step is a quarter of a turn.
    """

    steps: Word
    left: N

    def sine_and_cosine(self, of: Evaluation[N]) -> tuple[N, N]:
        steps, left = self
        square = left * left
        sine = left * of.polynomial("sin", square)
        of_cosine = of.polynomial("cos", square)
        if not of.has_tables:
            cosine, is_odd = left.like(1).corrected_by(square, of_cosine), (steps & 1) != 0
            return (
                sine.unless(select, is_odd, cosine).negated_if((steps & 2) != 0),
                cosine.unless(select, is_odd, sine).negated_if(((steps + 1) & 2) != 0),
            )
        across, along = (left.lookup(stored.table(name), steps) for name in ("sines", "cosines"))

        def turned(start: N, slope: N) -> N:
            value = start.corrected_by(slope, sine).corrected_by(start, square * of_cosine)
            return value.negated_if((steps & 16) != 0)

        return turned(across, along), turned(along, -across)


def _steps_in_half_turn(of: Evaluation[N]) -> int:
    return 1 << (_STEP_BITS - 1) if of.has_tables else 2


def _in_radians(of: Evaluation[N], x: Fields) -> tuple[N, N]:
    """Returns the sine and the cosine of |x|."""
    size = of.convert(x).size()
    reach = _REACH_IN_DOUBLES if of.in_doubles else _REACH_IN_INTEGERS
    is_far = x.magnitude >= x.format.power_of_two(reach)
    near = Angle(*size.reduced_closely(_steps_in_half_turn(of) / stored.constant("pi")))
    has_cancelled = (near.steps != 0) & (near.left.exponent < _LEAST_LEFT)
    if not of.has_tables:
        of.leave_to_integers(is_far | has_cancelled)
        return near.sine_and_cosine(of)
    far = _by_digits(of, x, size)
    of.leave_to_integers(~is_far & has_cancelled)
    steps = branch(is_far, far.steps, near.steps)
    return Angle(steps, near.left.unless(branch, is_far, far.left)).sine_and_cosine(of)


def _by_digits(of: Evaluation[N], x: Fields, like: N) -> Angle[N]:
    """Reduces any |x| from 1/16 up, as Payne and Hanek do.

    Of 1 / (2 pi), the first digits only add whole turns, and the last ones are negligible. Four
    words from between them are enough, since no float is within 2**-62 of a multiple of pi / 2.
    """
    fmt, bits = x.format, word_for(of.rules)
    significand, field = Fields(fmt, x.pattern.resized(bits)).normalized()
    spare = bits - fmt.precision
    # The least operands move down into their spare bits, so that sixteen places are enough.
    place = field - fmt.bias - _REACH_IN_INTEGERS
    shortfall = (spare - place).at_least(0)
    significand, place = significand >> shortfall, place + shortfall - spare
    digits = _digits(place, skipped=_REACH_IN_INTEGERS - fmt.fraction_bits, most=fmt.bias)

    upper, middle, lower, lowest = (
        significand.resized(2 * bits) * digit.resized(2 * bits) for digit in digits
    )
    lower += lowest >> bits
    turns = (upper << bits) + middle + (lower >> bits)
    fraction = (turns << _STEP_BITS) | ((lower << bits) >> (2 * bits - _STEP_BITS))
    goes_back = fraction.sign_mask()
    steps = top(turns, bits) >> (bits - _STEP_BITS)
    steps -= goes_back.resized(bits)

    size, beyond = fraction ^ goes_back, (lower << (bits + _STEP_BITS)) ^ goes_back
    zeros = size.leading_zeros()
    lined_up = (size << zeros) | ((beyond >> 1) >> ~zeros)
    exponent = -1 - zeros.resized(x.pattern.bits)
    left = like.of_significand(goes_back.resized(bits) != 0, lined_up, exponent)
    return Angle(steps.resized(x.pattern.bits), left)


def _digits(place: Word, skipped: int, most: int) -> list[Word]:
    """Returns four words of 1 / (2 pi), which start `skipped + place` bits after the point."""
    bits, turn = place.bits, stored.turns_in_a_radian()
    count = 1 << (most // bits).bit_length()
    words = [turn >> (stored.TURN_BITS - skipped - bits * (n + 1)) for n in range(count + 4)]
    index = place >> (bits.bit_length() - 1)
    found = [index.lookup(words[n : n + count]) for n in range(5)]
    return [(found[n] << place) | ((found[n + 1] >> 1) >> ~place) for n in range(4)]


def in_half_turns(of: Evaluation[N], x: Fields) -> tuple[N, N]:
    """Returns the sine and the cosine of pi * |x|, where x is no integer."""
    if of.in_pairs:  # one float could not count the steps
        most = x.format.power_of_two(x.format.fraction_bits - 1 - _STEP_BITS)
        of.leave_to_integers(x.magnitude >= most)
    return Angle(*of.magnitude(x).reduced(_steps_in_half_turn(of))).sine_and_cosine(of)


def _odd(x: Fields, value: N) -> N:
    return value.negated_if(x.sign != 0)


def _tangent(x: Fields, sine: N, cosine: N) -> N:
    return _odd(x, sine / cosine)


def sin(of: Evaluation[N], x: Fields) -> N:
    of.nan(x.is_infinite)
    return vanishing_at_zero(of, x, "sin", lambda: _odd(x, _in_radians(of, x)[0]))


def cos(of: Evaluation[N], x: Fields) -> N:
    of.nan(x.is_infinite)
    of.exactly(of.is_tiny(x, power=2), of.format.one, select(x.is_zero, ON, BELOW))
    return _in_radians(of, x)[1]


def tan(of: Evaluation[N], x: Fields) -> N:
    of.nan(x.is_infinite)
    return vanishing_at_zero(of, x, "tan", lambda: _tangent(x, *_in_radians(of, x)))


def _sign_if(condition: Bit, x: Fields) -> Word:
    return select(condition, x.format.sign_bit, 0)


def sinpi(of: Evaluation[N], x: Fields) -> N:
    is_whole, halves = counted(x, places=1)
    peak = _sign_if((halves & 2) != 0, x) | of.format.one
    of.nan(x.is_infinite)
    of.exactly(is_whole, x.sign ^ select((halves & 1) != 0, peak, 0))
    return _odd(x, in_half_turns(of, x)[0])


def cospi(of: Evaluation[N], x: Fields) -> N:
    is_whole, halves = counted(x, places=1)
    peak = _sign_if((halves & 2) != 0, x) | of.format.one
    of.nan(x.is_infinite)
    of.exactly(is_whole, select((halves & 1) != 0, 0, peak))
    of.exactly(x.magnitude < of.format.power_of_two(-of.negligible // 2 - 1), of.format.one, BELOW)
    return in_half_turns(of, x)[1]


def tanpi(of: Evaluation[N], x: Fields) -> N:
    is_whole, quarters = counted(x, places=2)
    of.nan(x.is_infinite)
    is_diagonal, is_upright = (quarters & 1) != 0, (quarters & 2) != 0
    sign = x.sign ^ _sign_if((quarters & 4) != 0, x)
    of.exactly(is_whole & is_diagonal, (x.sign ^ _sign_if(is_upright, x)) | of.format.one)
    of.pole(is_whole & is_upright, sign)
    of.exactly(is_whole, sign)
    return _tangent(x, *in_half_turns(of, x))
