"""The values that kernels compute with. Using one records a node."""

from __future__ import annotations

from collections.abc import Callable
from typing import NoReturn, TypeAlias

from softfloat.graph.nodes import Node, Trace

WordLike: TypeAlias = "Word | int"


class Value:
    def __init__(self, trace: Trace, node: Node) -> None:
        self.trace = trace
        self.position = trace.add(node)

    def constant(self, number: int) -> Word:
        return Word(self.trace, Node("const", value=number % (1 << self.trace.word)))

    def word(self, op: str, *args: Value | int) -> Word:
        return Word(self.trace, self._node(op, args))

    def bit(self, op: str, *args: Value | int) -> Bit:
        return Bit(self.trace, self._node(op, args))

    def _node(self, op: str, args: tuple[Value | int, ...]) -> Node:
        values = (self.constant(arg) if isinstance(arg, int) else arg for arg in args)
        return Node(op, tuple(value.position for value in values))

    def __bool__(self) -> NoReturn:
        raise TypeError("data cannot decide a Python branch: use select")


class Bit(Value):
    """A truth value."""

    opposite: Bit | None = None  # set on a negation, so that users of it can do without it

    def __invert__(self) -> Bit:
        if self.opposite is not None:
            return self.opposite
        negation = self.bit("not", self)
        negation.opposite = self
        return negation

    def __and__(self, other: Bit) -> Bit:
        return self.bit("both", self, other)

    def __or__(self, other: Bit) -> Bit:
        return self.bit("either", self, other)

    def __xor__(self, other: Bit) -> Bit:
        return self.bit("differ", self, other)

    def as_word(self) -> Word:
        return select(self, 1, 0)


def _binary(op: str, neutral: int | None = None) -> Callable[[Word, WordLike], Word]:
    def method(self: Word, other: WordLike) -> Word:
        return self if isinstance(other, int) and other == neutral else self.word(op, self, other)

    return method


class Word(Value):
    """An integer of the graph's word size. Comparisons are signed; `>>` shifts zeros in."""

    __add__ = _binary("add", 0)
    __sub__ = _binary("sub", 0)
    __mul__ = _binary("mul", 1)
    __floordiv__ = _binary("udiv", 1)
    __and__ = _binary("and")
    __or__ = _binary("or", 0)
    __xor__ = _binary("xor", 0)
    __lshift__ = _binary("shl", 0)
    __rshift__ = _binary("lshr", 0)
    shift_right_signed = _binary("ashr", 0)
    multiply_high = _binary("mulhi")
    at_most = _binary("smin")
    at_least = _binary("smax")
    at_most_unsigned = _binary("umin")

    @property
    def bits(self) -> int:
        return self.trace.word

    def __rsub__(self, other: int) -> Word:
        return self.constant(other) - self

    def __rlshift__(self, other: int) -> Word:
        return self.constant(other) << self

    def __rfloordiv__(self, other: int) -> Word:
        return self.constant(other) // self

    def __neg__(self) -> Word:
        return 0 - self

    def __invert__(self) -> Word:
        return self ^ -1

    def leading_zeros(self) -> Word:
        return self.word("clz", self)

    def sign_mask(self) -> Word:
        """All ones if negative, else zero."""
        return self.shift_right_signed(self.bits - 1)

    def __eq__(self, other: WordLike) -> Bit:  # type: ignore[override]
        return self.bit("eq", self, other)

    def __ne__(self, other: WordLike) -> Bit:  # type: ignore[override]
        return ~(self == other)

    def __lt__(self, other: WordLike) -> Bit:
        return self.bit("slt", self, other)

    def __gt__(self, other: WordLike) -> Bit:
        return self.bit("slt", other, self)

    # Against a constant a strict comparison says the same, and vector units have no other.

    def __le__(self, other: WordLike) -> Bit:
        return self < other + 1 if isinstance(other, int) else ~(self > other)

    def __ge__(self, other: WordLike) -> Bit:
        return self > other - 1 if isinstance(other, int) else ~(self < other)

    def below(self, other: WordLike) -> Bit:
        """Unsigned less-than."""
        return self.bit("ult", self, other)

    def above(self, other: WordLike) -> Bit:
        """Unsigned greater-than."""
        return self.bit("ult", other, self)


def select(condition: Bit, if_true: WordLike, if_false: WordLike) -> Word:
    if condition.opposite is not None:
        return select(condition.opposite, if_false, if_true)
    return condition.word("select", condition, if_true, if_false)


def branch(condition: Bit, rare: WordLike, usual: WordLike) -> Word:
    """A select that computes `rare` only if some case needs it."""
    return condition.word("branch", condition, rare, usual)


def shortcut(doubtful: Bit, general: Word, quick: Word) -> Word:
    """A branch whose rare side is right for every case, so that it may serve a whole vector."""
    return doubtful.word("shortcut", doubtful, general, quick)
