"""Computes narrow words in wider ones, for a vector unit whose lanes all have one width."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from softfloat.graph.nodes import SHIFTS, TRUTH, Graph, Node, Op
from softfloat.graph.tracing import Trace
from softfloat.graph.values import Word

_NEED_SIGNS = {Op.ASHR, Op.SMIN, Op.SMAX, Op.SLT, Op.SEXT}
_NEED_ZEROS = {Op.LSHR, Op.JAM, Op.UDIV, Op.UMIN, Op.ULT, Op.EQ, Op.ZEXT, Op.CLZ, Op.MUL_HIGH}


class Narrow(NamedTuple):
    """A word in the low bits of a wider one, with zeros above it, or its sign, or neither."""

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
    """With every word as wide as a lane. None is wider."""
    recording, values = Trace(graph.settings), list[Any]()
    for node in graph.nodes:
        args = [values[arg] for arg in node.args]
        if node.bits in (TRUTH, lane) and not any(isinstance(arg, Narrow) for arg in args):
            values.append(recording.copy(node, args))
        elif args:
            values.append(_widened(recording, node, args, lane))
        else:
            signed = node.op is Op.INPUT and graph.signature.inputs[node.value][1].is_signed_integer
            word = recording.copy(node._replace(bits=lane), [])
            values.append(Narrow(word, node.bits, not signed, signed))
    roots = (values[root] for root in graph.roots)
    return recording.finish(graph.signature, [getattr(root, "word", root) for root in roots])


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
    elif op is Op.MUL_HIGH:
        made = (words[0] * words[1]) >> node.bits
    elif op is Op.MUL_HALVES:
        x, y = (word & ((1 << (node.bits // 2)) - 1) for word in words)
        made = x * y
    else:
        made = recording.add(op, words, node.value)
    return made if node.bits in (TRUTH, lane) else Narrow(made, node.bits, zeros, signs)
