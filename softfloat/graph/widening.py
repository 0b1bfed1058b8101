"""Computes narrow words in wider ones, for a vector unit whose lanes all have one width."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from softfloat.graph.nodes import SHIFTS, TRUTH, Graph, Node, Op, entries
from softfloat.graph.tracing import Trace, rewritten
from softfloat.graph.values import Word

_NEED_SIGNS = {Op.ASHR, Op.SMIN, Op.SMAX, Op.SLT, Op.SEXT}
_NEED_ZEROS = {Op.LSHR, Op.JAM, Op.UDIV, Op.UMIN, Op.ULT, Op.EQ, Op.ZEXT, Op.CLZ, Op.MUL_HIGH}


class Narrow(NamedTuple):
    """A word in the low bits of a wider one.

    The bits above it are known to be `zeros`, or copies of its sign (`signs`), or are arbitrary.
    """

    word: Word
    bits: int
    zeros: bool = False
    signs: bool = False

    def extended(self, signed: bool) -> Word:
        spare = self.word.bits - self.bits
        if signed:
            return self.word if self.signs else (self.word << spare).shift_right_signed(spare)
        return self.word if self.zeros else self.word & ((1 << self.bits) - 1)


def widen(graph: Graph, lane: int) -> Graph:
    """Returns the graph with every word as wide as a lane. No word may be wider than that."""

    def rule(recording: Trace, node: Node, args: list[Any]) -> Any:
        if node.bits in (TRUTH, lane) and not any(isinstance(arg, Narrow) for arg in args):
            return None
        if args:
            return _widened(recording, node, args, lane)
        signed = node.op is Op.INPUT and graph.signature.inputs[node.value].format.is_signed_integer
        word = recording.record(node._replace(bits=lane))
        return Narrow(word, node.bits, zeros=not signed, signs=signed)

    return rewritten(graph, rule, as_root=lambda value: getattr(value, "word", value))


def _widened(recording: Trace, node: Node, args: Sequence[Any], lane: int) -> Any:
    op, signs, zeros = node.op, node.op in _NEED_SIGNS, node.op in _NEED_ZEROS
    words = [
        (arg.extended(signs) if signs or zeros else arg.word) if isinstance(arg, Narrow) else arg
        for arg in args
    ]
    if op in (*SHIFTS, Op.JAM):
        words[1] = args[1].word & (node.bits - 1)
    if op in (Op.ZEXT, Op.SEXT, Op.TRUNC):
        made = words[0]
    elif op is Op.CLZ:
        made = words[0].leading_zeros() - (lane - node.bits)
    elif op is Op.LOOKUP:
        made = words[0].lookup(entries(node.value, node.bits))
    elif op is Op.MUL_HIGH:
        made = (words[0] * words[1]) >> node.bits
    elif op is Op.MUL_HALVES:
        x, y = (word & ((1 << (node.bits // 2)) - 1) for word in words)
        made = x * y
    else:
        made = recording.add(op, words, node.value)
    return made if node.bits in (TRUTH, lane) else Narrow(made, node.bits, zeros, signs)
