"""Lowers a graph for an emitted body: to integers alone, of the widths that a device has."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from softfloat.graph import Graph, Op, Word, inline, trace
from softfloat.graph.lowering import Target, lower
from softfloat.spec.formats import Float, Format


class Switch(NamedTuple):
    """libclc's run-time test for a native operation.

    A body first calls `question`, and if that returns true, leaves the work to `function`.
    """

    question: str
    function: str


def for_device(graph: Graph, ops: Collection[Op], int64: bool = False, hides: bool = True) -> Graph:
    """Returns the graph lowered to these nodes, with its settings folded in.

    Without `int64`, no word has 64 bits unless a port has. If `hides`, the compiler is kept from
    seeing which words are the bits of floats.
    """
    target = Target(ops, max(64 if int64 else 32, *(fmt.bits for fmt in graph.signature.formats)))
    if not hides:
        return lower(graph, target)
    inputs, outputs = graph.signature

    def kernel(*words: Word) -> list[Word]:
        pairs = zip(words, inputs, strict=True)
        given = [hidden(x) if isinstance(fmt, Float) else x for x, (_, fmt) in pairs]
        pairs = zip(inline(lower(graph, target), *given), outputs, strict=True)
        return [hidden(x) if _is_emulated(fmt) else x for x, (_, fmt) in pairs]

    return trace(kernel, graph.signature)


def _is_emulated(fmt: Format) -> bool:
    """Tells whether the format is a float that LLVM computes in a wider one.

    To choose between two such floats, LLVM widens them, and narrowing again may flush.
    """
    return isinstance(fmt, Float) and not fmt.is_interchange


def hidden(word: Word) -> Word:
    """Returns the same bits, in a form that LLVM cannot trace back to a float.

    It adds the low bit of x*x + x, which is always zero. If LLVM saw that the bits come from a
    float, it would turn tests of them into fabs and fcmp, which a flushing device gets wrong.
    """
    bits, low = word.resized(max(word.bits, 32)), word.resized(32)
    zero = (low * low + low) & 1
    return (bits + zero.resized(bits.bits)).resized(word.bits)
