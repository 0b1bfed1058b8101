"""Holds what a function of the library is given besides its operands, and collects its cases."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import or_
from typing import Any, Generic, NamedTuple

from softfloat.graph import Bit, Word, select
from softfloat.graph.values import WordLike
from softfloat.kernels import specials
from softfloat.kernels.floats import Fields
from softfloat.kernels.library import stored
from softfloat.kernels.library.forms import TABLE_BITS, QuickForm
from softfloat.kernels.library.numbers import N
from softfloat.kernels.library.wide import Wide
from softfloat.spec.formats import Float
from softfloat.spec.profiles import Flag, Rules

# A term that is this many bits below a result's last one only decides on which side the value is.
NEGLIGIBLE = 13
BELOW, ON, ABOVE = -1, 0, 1
# Given the float or midpoint that a value is very near to, it tells whether the value's side of it
# is known, and gives that side.
SideFinder = Callable[[Wide], tuple[Bit, WordLike]]


class Special(NamedTuple):
    """A result that needs no approximating. It is a pattern, or lies just to one side of it."""

    pattern: Word
    side: Word  # where the magnitude lies: BELOW, ON or ABOVE
    flags: Word  # those that rounding does not raise


@dataclass
class Remarks:
    """What a function says about its cases while it is traced."""

    is_special: Bit
    is_unsure: Bit  # whether the value may be less accurate than is stated
    specials: list[tuple[Bit, Special]] = field(default_factory=list)  # the first that holds wins
    find_side: SideFinder | None = None
    may_be_special: Bit | None = None

    def doubts(self, is_close: Bit) -> Bit:
        """Tells whether a result is in doubt, given whether its value is close to a boundary."""
        return self.is_unsure | (is_close & ~self.is_special)


@dataclass(frozen=True)
class Evaluation(Generic[N]):
    """One tracing of a function, in one kind of number.

    The function first names its special cases, and then returns its value for all the others.
    """

    rules: Rules[Float, Float]
    operands: Sequence[Fields]  # those that are floats
    convert: Callable[[Fields], N]
    accuracy: int  # how many bits of a polynomial's value are right
    form: QuickForm | None  # None for the form in integers
    remarks: Remarks

    @property
    def format(self) -> Float:
        return self.rules.result

    @property
    def in_doubles(self) -> bool:
        """Tells whether this is a quick form, in a processor's floats."""
        return self.form is not None

    @property
    def in_pairs(self) -> bool:
        """Tells whether this is a quick form whose floats have no more range than the result."""
        return self.form is not None and self.form.is_paired(self.format)

    @property
    def has_tables(self) -> bool:
        return self.form is None or self.form.has_tables

    @property
    def table_bits(self) -> int:
        """Returns how many bits of an operand a table takes care of."""
        return TABLE_BITS if self.has_tables else 0

    @property
    def mid_range(self) -> int:
        """Returns the n for which this form takes operands from 2**-n up to 2**n."""
        return self.form.mid_range if self.form else self.format.bias

    @property
    def negligible(self) -> int:
        """Returns the n for which a relative change of 2**-n is negligible."""
        return self.format.precision + NEGLIGIBLE

    def is_tiny(self, x: Fields, power: int = 1) -> Bit:
        """Tells whether x**power is negligible beside 1."""
        return x.magnitude < self.format.power_of_two(-self.negligible // power)

    def is_extreme(self, pattern: Word, least_exponent: int | None = None) -> Bit:
        """Tells whether a pattern is anything but that of a positive number in mid-range."""
        exponents = least_exponent or -self.mid_range, self.mid_range
        least, most = map(self.format.power_of_two, exponents)
        return ~(pattern - max(least, 1)).below(most - max(least, 1))

    def number(self, x: Fields) -> N:
        """Returns an operand as a number, and leaves an extreme one to the form in integers.

        Call it after naming the special cases, or their operands would be left to integers too.
        """
        if self.format.bias > self.mid_range:
            self.leave_to_integers(self.is_extreme(x.magnitude) & ~x.is_zero)
        return self.convert(x)

    def magnitude(self, x: Fields) -> N:
        return self.number(x).size()

    def integer(self, n: Word) -> N:
        """Returns an operand that is an integer as a number, as `number` does a float."""
        if self.form and (most := 1 << (self.form.carrier.fraction_bits - 1)) < 1 << 31:
            self.leave_to_integers(~(n + most).below(2 * most))
        return self.convert(self.operands[0]).of_integer(n)

    def polynomial(self, series: str, x: N, piece: Word | None = None) -> N:
        """Returns a stored series at x. Without tables, one that has no pieces reaches further."""
        if not self.has_tables and piece is None:
            whole = stored.polynomial(f"{series} without tables", self.accuracy, shortens=True)
            return x.polynomial(whole, None)
        return x.polynomial(stored.polynomial(series, self.accuracy), piece)

    def sharper(self, bits: int) -> Evaluation[N]:
        """Returns this evaluation with more accurate polynomials, for a step that loses bits."""
        return replace(self, accuracy=self.accuracy + bits) if self.in_doubles else self

    def with_tables_for_pairs(self) -> Evaluation[N]:
        """Returns the evaluation for a series that converges too slowly to be summed in pairs."""
        if self.form and self.in_pairs:
            return replace(self, form=self.form._replace(has_tables=True))
        return self

    def nan(self, is_invalid: Bit | None = None) -> None:
        """Gives a NaN if an operand is one, or if the operation is invalid."""
        is_nan = specials.any_nan(self.operands)
        pattern, flags = specials.nan(self.rules, *self.operands)
        self._add(is_nan if is_invalid is None else is_nan | is_invalid, pattern, ON, flags)

    def exactly(self, condition: Bit, pattern: WordLike, side: WordLike = ON) -> None:
        """Gives the pattern or, with a `side`, a magnitude that is negligibly far from it."""
        flags = select(specials.any_signalling(self.operands), Flag.INVALID, 0)
        self._add(condition, pattern, side, flags)

    def pole(self, condition: Bit, sign: WordLike) -> None:
        self._add(condition, sign | self.format.infinity, ON, Flag.INFINITE)

    def out_of_range(self, condition: Bit, overflows: Bit | bool, sign: WordLike = 0) -> None:
        """Gives a result that is far too large if it `overflows`, and else one far too small."""
        word = self.operands[0].pattern
        is_over = word.decided(overflows) if isinstance(overflows, bool) else overflows
        size, side = select(is_over, (self.format.infinity, BELOW), (0, ABOVE))
        self._add(condition, sign | size, side, 0)

    def special_only_if(self, condition: Bit) -> None:
        """Gives one quick test that covers every special case and every distrusted operand."""
        self.remarks.may_be_special = condition

    def near_boundary(self, find_side: SideFinder) -> None:
        """Says how to round a value that is too near to a float or a midpoint to tell its side."""
        self.remarks.find_side = find_side

    def leave_to_integers(self, condition: Bit) -> None:
        """Says where a value in doubles cannot be trusted."""
        if self.in_doubles:
            self._distrust(condition)

    def leave_to_reference(self, condition: Bit) -> None:
        """Says where a value in integers may have more than its stated error."""
        if not self.in_doubles:
            self._distrust(condition)

    def _distrust(self, condition: Bit) -> None:
        self.remarks.is_unsure |= condition & ~self.remarks.is_special

    def _add(self, condition: Bit, *fields: WordLike) -> None:
        word = self.operands[0].pattern
        special = Special(*(word.constant(x) if isinstance(x, int) else x for x in fields))
        self.remarks.specials.append((condition, special))
        self.remarks.is_special |= condition


def any_of(*conditions: Bit) -> Bit:
    return reduce(or_, conditions)


def counted(x: Fields, places: int = 0) -> tuple[Bit, Word]:
    """Tells whether |x| * 2**places is an integer, and gives the low bits of its integer part."""
    fmt, most = x.format, x.pattern.bits - 1
    significand, field = x.unnormalized(x.pattern.bits - fmt.precision)
    after_point = (fmt.bias + fmt.fraction_bits - places) - field
    down, up = (shift.at_least(0).at_most(most) for shift in (after_point, -after_point))
    return ((significand >> down) << down) == significand, (significand >> down) << up


Definition = Callable[..., Any]  # takes an Evaluation and the operands, and returns a Number
