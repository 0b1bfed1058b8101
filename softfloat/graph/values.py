"""Defines the values that kernels compute with. Each operation on one records a node."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import cycle, islice
from typing import Any, NoReturn, Protocol, Self, TypeAlias, TypeVar, overload

from softfloat.graph.nodes import TABLE_SIZE, TRUTH, Node, Op

WordLike: TypeAlias = "Word | int"
Words = TypeVar("Words", bound="tuple[Word | int, ...]")


class Recorder(Protocol):
    """The part of `tracing.Trace` that can be reached from a traced value."""

    nodes: list[Node]
    values: list[Any]

    def constant(self, number: int, bits: int) -> Any: ...
    def setting(self, number: int, bits: int) -> Word: ...
    def copy(self, node: Node, args: Sequence[Traced]) -> Any: ...
    def add(self, op: Op, args: Sequence[Traced], value: int = 0) -> Any: ...


class Traced:
    """A handle on one node of a graph that is being recorded."""

    __slots__ = ("bits", "position", "trace", "word_bits")

    def __init__(self, trace: Recorder, position: int, bits: int, word_bits: int = 0) -> None:
        self.trace, self.position, self.bits = trace, position, bits
        # A truth value remembers the width of the words that were compared.
        self.word_bits = word_bits or bits

    def constant(self, number: int) -> Self:
        """Returns a constant that is as wide as this value."""
        made: Self = self.trace.constant(number, self.bits)
        return made

    def apply(self, op: Op, *others: Traced | int, value: int = 0) -> Any:
        """Records a node whose first argument is this value, and returns the node's value."""
        rest = [self.constant(x) if isinstance(x, int) else x for x in others]
        return self._derived(self.trace.add(op, (self, *rest), value))

    def _derived(self, made: Any) -> Any:
        return Bit(self.trace, made.position, TRUTH, self.word_bits) if made.bits == TRUTH else made

    def __bool__(self) -> NoReturn:
        raise TypeError("data cannot decide a Python branch: use select")


_Kind = TypeVar("_Kind", bound=Traced)


def _operator(op: Op) -> Callable[[_Kind, _Kind | int], _Kind]:
    """Returns a method that records `op` on two words, or on two truth values."""

    def method(self: _Kind, other: _Kind | int) -> _Kind:
        made: _Kind = self.apply(op, other)
        return made

    return method


class Bit(Traced):
    """A traced truth value."""

    __and__ = _operator(Op.AND)
    __or__ = _operator(Op.OR)
    __xor__ = _operator(Op.XOR)

    def __invert__(self) -> Bit:
        made: Bit = self.apply(Op.NOT)
        return made

    def as_word(self, bits: int | None = None) -> Word:
        """Returns 1 or 0, in a word that is by default as wide as those that were compared."""
        return select(self, self.trace.constant(1, bits or self.word_bits), 0)


def _shift(op: Op) -> Callable[[Word, WordLike], Word]:
    def method(self: Word, amount: WordLike) -> Word:
        fitted = amount % self.bits if isinstance(amount, int) else amount.resized(self.bits)
        made: Word = self.apply(op, fitted)
        return made

    return method


class Word(Traced):
    """A traced integer of 8 to 256 bits. Comparisons are signed, and `>>` shifts zeros in."""

    __add__ = __radd__ = _operator(Op.ADD)
    __sub__ = _operator(Op.SUB)
    __mul__ = __rmul__ = _operator(Op.MUL)
    __floordiv__ = _operator(Op.UDIV)
    __and__ = __rand__ = _operator(Op.AND)
    __or__ = __ror__ = _operator(Op.OR)
    __xor__ = __rxor__ = _operator(Op.XOR)
    __lshift__ = _shift(Op.SHL)
    __rshift__ = _shift(Op.LSHR)
    shift_right_signed = _shift(Op.ASHR)
    shift_right_jam = _shift(Op.JAM)
    multiply_high = _operator(Op.MUL_HIGH)
    multiply_halves = _operator(Op.MUL_HALVES)
    at_most = _operator(Op.SMIN)
    at_least = _operator(Op.SMAX)
    at_most_unsigned = _operator(Op.UMIN)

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
        """Returns a constant of this width that a compiled loop can be given at run time.

        Kernels that differ only in their settings share one compiled loop.
        """
        return self.trace.setting(number, self.bits)

    def switch(self, on: bool) -> Bit:
        """Returns a truth value that is held in a setting."""
        return self.setting(on) > 0

    def resized(self, bits: int, signed: bool = False) -> Word:
        """Returns this word truncated or extended to `bits`."""
        if bits == self.bits:
            return self
        op = Op.TRUNC if bits < self.bits else Op.SEXT if signed else Op.ZEXT
        made: Word = self.apply(op, value=bits)
        return made

    def lookup(self, entries: Sequence[int]) -> Word:
        """Returns the entry at this index, modulo 16. A shorter table repeats itself."""
        table = [entry % (1 << self.bits) for entry in islice(cycle(entries), TABLE_SIZE)]
        if len(set(table)) == 1:
            return self.constant(table[0])
        packed = sum(entry << (slot * self.bits) for slot, entry in enumerate(table))
        made: Word = self.apply(Op.LOOKUP, value=packed)
        return made

    def leading_zeros(self) -> Word:
        made: Word = self.apply(Op.CLZ)
        return made

    def sign_mask(self) -> Word:
        """Returns all ones if this word is negative, and zero otherwise."""
        return self.shift_right_signed(self.bits - 1)

    def negated_if(self, mask: Word) -> Word:
        """Returns this word negated if `mask` is all ones, and unchanged if `mask` is zero."""
        return (self ^ mask) - mask

    def shifted_out(self, amount: WordLike) -> Word:
        """Returns the bits that `>> amount` drops, at the top of a word."""
        return (self << 1) << ~amount

    def _compare(self, op: Op, x: WordLike, y: WordLike) -> Bit:
        made: Bit = (self.constant(x) if isinstance(x, int) else x).apply(op, y)
        return made

    def decided(self, holds: bool) -> Bit:
        """Returns a constant truth value."""
        made: Bit = self._derived(self.trace.constant(holds, TRUTH))
        return made

    def _fits(self, number: int) -> bool:
        """Tells whether a signed word of this width can hold the number."""
        return -1 <= (number >> (self.bits - 1)) <= 0

    def __eq__(self, other: WordLike) -> Bit:  # type: ignore[override]
        return self._compare(Op.EQ, self, other)

    def __ne__(self, other: WordLike) -> Bit:  # type: ignore[override]
        return ~(self == other)

    def __lt__(self, other: WordLike) -> Bit:
        if isinstance(other, int) and not self._fits(other):
            return self.decided(other > 0)
        return self._compare(Op.SLT, self, other)

    def __gt__(self, other: WordLike) -> Bit:
        if isinstance(other, int) and not self._fits(other):
            return self.decided(other < 0)
        return self._compare(Op.SLT, other, self)

    # Vector units have only strict comparisons, so `x <= 5` is recorded as `x < 6`.

    def __le__(self, other: WordLike) -> Bit:
        return self < other + 1 if isinstance(other, int) else ~(self > other)

    def __ge__(self, other: WordLike) -> Bit:
        return self > other - 1 if isinstance(other, int) else ~(self < other)

    def below(self, other: WordLike) -> Bit:
        """Tells whether this word is less than the other, when both are read as unsigned."""
        return self._compare(Op.ULT, self, other)

    def above(self, other: WordLike) -> Bit:
        """Tells whether this word is greater than the other, when both are read as unsigned."""
        return self._compare(Op.ULT, other, self)


def _choose(op: Op, condition: Bit, if_true: Any, if_false: Any) -> Any:
    """Records a choice between two words, or between two tuples of words.

    If both sides are Python integers, they get the width of the words that the condition compared.
    """
    trace = condition.trace

    def typed(x: Any, y: Any) -> list[Traced]:
        bits = getattr(x, "bits", None) or getattr(y, "bits", None) or condition.word_bits
        return [trace.constant(v, bits) if isinstance(v, int) else v for v in (x, y)]

    if not isinstance(if_true, tuple):
        return trace.add(op, (condition, *typed(if_true, if_false)))
    # The choices follow one another in the graph, so that a printer can make one branch of them.
    sides = [typed(x, y) for x, y in zip(if_true, if_false, strict=True)]
    return _like(if_true, [trace.add(op, (condition, x, y)) for x, y in sides])


def _like(model: tuple[Any, ...], items: list[Any]) -> Any:
    """Returns the items as a tuple of the same type as `model`, which may be a named tuple."""
    return getattr(type(model), "_make", tuple)(items)


@overload
def select(condition: Bit, if_true: WordLike, if_false: WordLike) -> Word: ...
@overload
def select(condition: Bit, if_true: Words, if_false: Words) -> Words: ...
def select(condition: Bit, if_true: Any, if_false: Any) -> Any:
    """Returns `if_true` where the condition holds, and `if_false` elsewhere."""
    return _choose(Op.SELECT, condition, if_true, if_false)


@overload
def branch(condition: Bit, rare: WordLike, usual: WordLike) -> Word: ...
@overload
def branch(condition: Bit, rare: Words, usual: Words) -> Words: ...
def branch(condition: Bit, rare: Any, usual: Any) -> Any:
    """Chooses as `select` does, but lets a printer skip `rare` when no case needs it."""
    return _choose(Op.BRANCH, condition, rare, usual)


@overload
def shortcut(doubtful: Bit, general: Word, quick: Word) -> Word: ...
@overload
def shortcut(doubtful: Bit, general: Words, quick: Words) -> Words: ...
def shortcut(doubtful: Bit, general: Any, quick: Any) -> Any:
    """Returns `general` where the case is `doubtful`, and `quick` elsewhere.

    `general` must be right for every case, so that a whole vector, or a whole target, may use it.
    """
    return _choose(Op.SHORTCUT, doubtful, general, quick)


@overload
def prefer(preferred: Word, in_integers: Word) -> Word: ...
@overload
def prefer(preferred: Words, in_integers: Words) -> Words: ...
def prefer(preferred: Any, in_integers: Any) -> Any:
    """Offers two forms of one step, and leaves the choice between them to lowering.

    A target that uses floats takes all of a kernel's preferred forms, if it can compute them all.
    Any other target takes the forms in integers.
    """
    if isinstance(preferred, tuple):
        return _like(preferred, [prefer(x, y) for x, y in zip(preferred, in_integers, strict=True)])
    return preferred.apply(Op.PREFER, in_integers)
