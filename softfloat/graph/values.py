"""The values that kernels compute with. Using one records a node."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NoReturn, Self, TypeAlias, TypeVar, overload

from softfloat.graph.nodes import TRUTH, Op

if TYPE_CHECKING:
    from softfloat.graph.tracing import Trace

WordLike: TypeAlias = "Word | int"
Words = TypeVar("Words", bound="tuple[Word | int, ...]")


class Value:
    __slots__ = ("bits", "position", "trace", "word_bits")

    def __init__(self, trace: Trace, position: int, bits: int, word_bits: int = 0) -> None:
        self.trace, self.position, self.bits = trace, position, bits
        self.word_bits = word_bits or bits  # for a truth value, of the words that were compared

    def constant(self, number: int) -> Self:
        """Of the same width."""
        made: Self = self.trace.constant(number, self.bits)
        return made

    def apply(self, op: Op, *others: Value | int, value: int = 0) -> Any:
        rest = [self.constant(x) if isinstance(x, int) else x for x in others]
        return self._derived(self.trace.add(op, (self, *rest), value))

    def _derived(self, made: Any) -> Any:
        return Bit(self.trace, made.position, TRUTH, self.word_bits) if made.bits == TRUTH else made

    def __bool__(self) -> NoReturn:
        raise TypeError("data cannot decide a Python branch: use select")


class Bit(Value):
    """A truth value."""

    def __invert__(self) -> Bit:
        return self._bit(Op.NOT)

    def __and__(self, other: Bit | bool) -> Bit:
        return self._bit(Op.AND, other)

    def __or__(self, other: Bit | bool) -> Bit:
        return self._bit(Op.OR, other)

    def __xor__(self, other: Bit | bool) -> Bit:
        return self._bit(Op.XOR, other)

    def _bit(self, op: Op, *others: Bit | bool) -> Bit:
        made: Bit = self.apply(op, *others)
        return made

    def as_word(self, bits: int | None = None) -> Word:
        """1 or 0; by default as wide as the words that were compared."""
        return select(self, self.trace.constant(1, bits or self.word_bits), 0)


def _word(op: Op) -> Callable[[Word, WordLike], Word]:
    def method(self: Word, other: WordLike) -> Word:
        made: Word = self.apply(op, other)
        return made

    return method


def _shift(op: Op) -> Callable[[Word, WordLike], Word]:
    def method(self: Word, amount: WordLike) -> Word:
        fitted = amount % self.bits if isinstance(amount, int) else amount.resized(self.bits)
        made: Word = self.apply(op, fitted)
        return made

    return method


class Word(Value):
    """An integer of 8 to 128 bits. Comparisons are signed; `>>` shifts zeros in."""

    __add__ = __radd__ = _word(Op.ADD)
    __sub__ = _word(Op.SUB)
    __mul__ = __rmul__ = _word(Op.MUL)
    __floordiv__ = _word(Op.UDIV)
    __and__ = __rand__ = _word(Op.AND)
    __or__ = __ror__ = _word(Op.OR)
    __xor__ = __rxor__ = _word(Op.XOR)
    __lshift__ = _shift(Op.SHL)
    __rshift__ = _shift(Op.LSHR)
    shift_right_signed = _shift(Op.ASHR)
    shift_right_jam = _shift(Op.JAM)
    multiply_high = _word(Op.MUL_HIGH)
    multiply_halves = _word(Op.MUL_HALVES)
    at_most = _word(Op.SMIN)
    at_least = _word(Op.SMAX)
    at_most_unsigned = _word(Op.UMIN)

    def __rsub__(self, other: int) -> Word:
        return self.constant(other) - self

    def __rlshift__(self, other: int) -> Word:
        return self.constant(other) << self

    def __rrshift__(self, other: int) -> Word:
        return self.constant(other) >> self

    def __rfloordiv__(self, other: int) -> Word:
        return self.constant(other) // self

    def __neg__(self) -> Word:
        return 0 - self

    def __invert__(self) -> Word:
        return self ^ -1

    def setting(self, number: int) -> Word:
        """A constant of this width. Kernels that differ only in these share one compiled loop."""
        return self.trace.setting(number, self.bits)

    def switch(self, on: bool) -> Bit:
        """A setting that is a truth value."""
        return self.setting(on) > 0

    def resized(self, bits: int, signed: bool = False) -> Word:
        if bits == self.bits:
            return self
        op = Op.TRUNC if bits < self.bits else Op.SEXT if signed else Op.ZEXT
        made: Word = self.apply(op, value=bits)
        return made

    def leading_zeros(self) -> Word:
        made: Word = self.apply(Op.CLZ)
        return made

    def sign_mask(self) -> Word:
        """All ones if negative, else zero."""
        return self.shift_right_signed(self.bits - 1)

    def negated_if(self, mask: Word) -> Word:
        """`mask` is all ones or zero."""
        return (self ^ mask) - mask

    def shifted_out(self, amount: WordLike) -> Word:
        """The bits that `>> amount` drops, at the top of a word."""
        return (self << 1) << ~amount

    def _compare(self, op: Op, x: WordLike, y: WordLike) -> Bit:
        made: Bit = (self.constant(x) if isinstance(x, int) else x).apply(op, y)
        return made

    def _decided(self, holds: bool) -> Bit:
        made: Bit = self._derived(self.trace.constant(holds, TRUTH))
        return made

    def _fits(self, number: int) -> bool:
        return -1 <= (number >> (self.bits - 1)) <= 0

    def __eq__(self, other: WordLike) -> Bit:  # type: ignore[override]
        return self._compare(Op.EQ, self, other)

    def __ne__(self, other: WordLike) -> Bit:  # type: ignore[override]
        return ~(self == other)

    def __lt__(self, other: WordLike) -> Bit:
        if isinstance(other, int) and not self._fits(other):
            return self._decided(other > 0)
        return self._compare(Op.SLT, self, other)

    def __gt__(self, other: WordLike) -> Bit:
        if isinstance(other, int) and not self._fits(other):
            return self._decided(other < 0)
        return self._compare(Op.SLT, other, self)

    # Against a constant a strict comparison says the same, and vector units have no other.

    def __le__(self, other: WordLike) -> Bit:
        return self < other + 1 if isinstance(other, int) else ~(self > other)

    def __ge__(self, other: WordLike) -> Bit:
        return self > other - 1 if isinstance(other, int) else ~(self < other)

    def below(self, other: WordLike) -> Bit:
        """Unsigned less-than."""
        return self._compare(Op.ULT, self, other)

    def above(self, other: WordLike) -> Bit:
        """Unsigned greater-than."""
        return self._compare(Op.ULT, other, self)


def _choose(op: Op, condition: Bit, if_true: Any, if_false: Any) -> Any:
    """Between two words, or two tuples of them. Two numbers get the width that was compared."""
    trace = condition.trace

    def typed(x: Any, y: Any) -> list[Value]:
        bits = getattr(x, "bits", None) or getattr(y, "bits", None) or condition.word_bits
        return [trace.constant(v, bits) if isinstance(v, int) else v for v in (x, y)]

    if not isinstance(if_true, tuple):
        return trace.add(op, (condition, *typed(if_true, if_false)))
    # The choices follow one another in the graph, so that a printer can make one branch of them.
    sides = [typed(x, y) for x, y in zip(if_true, if_false, strict=True)]
    return _like(if_true, [trace.add(op, (condition, x, y)) for x, y in sides])


def _like(model: tuple[Any, ...], items: list[Any]) -> Any:
    return getattr(type(model), "_make", tuple)(items)


@overload
def select(condition: Bit, if_true: WordLike, if_false: WordLike) -> Word: ...
@overload
def select(condition: Bit, if_true: Words, if_false: Words) -> Words: ...
def select(condition: Bit, if_true: Any, if_false: Any) -> Any:
    return _choose(Op.SELECT, condition, if_true, if_false)


@overload
def branch(condition: Bit, rare: WordLike, usual: WordLike) -> Word: ...
@overload
def branch(condition: Bit, rare: Words, usual: Words) -> Words: ...
def branch(condition: Bit, rare: Any, usual: Any) -> Any:
    """A select that computes `rare` only if some case needs it."""
    return _choose(Op.BRANCH, condition, rare, usual)


@overload
def shortcut(doubtful: Bit, general: Word, quick: Word) -> Word: ...
@overload
def shortcut(doubtful: Bit, general: Words, quick: Words) -> Words: ...
def shortcut(doubtful: Bit, general: Any, quick: Any) -> Any:
    """A branch whose rare side is right for every case, so that it may serve a whole vector."""
    return _choose(Op.SHORTCUT, doubtful, general, quick)


@overload
def prefer(on_host: Word, in_integers: Word) -> Word: ...
@overload
def prefer(on_host: Words, in_integers: Words) -> Words: ...
def prefer(on_host: Any, in_integers: Any) -> Any:
    """Two forms of one step. A host takes all of a kernel's first forms, if it can compute them."""
    if isinstance(on_host, tuple):
        return _like(on_host, [prefer(x, y) for x, y in zip(on_host, in_integers, strict=True)])
    return on_host.apply(Op.PREFER, in_integers)


def lookup(index: Word, entries: Sequence[WordLike]) -> Word:
    """`entries[index]`, for an index that is in range."""
    if len(entries) == 1:
        return index.constant(entries[0]) if isinstance(entries[0], int) else entries[0]
    half = 1 << ((len(entries) - 1).bit_length() - 1)
    return select((index & half) == 0, lookup(index, entries[:half]), lookup(index, entries[half:]))
