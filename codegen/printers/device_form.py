"""What every emitted body is printed from: integers alone, of the widths that a device has."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from softfloat.graph import Graph, Op, Word, inline, trace
from softfloat.graph.lowering import Target, lower
from softfloat.spec.formats import Float, Format


class Switch(NamedTuple):
    """A body first calls `question`, and if that is true leaves the work to `function`."""

    question: str
    function: str


def for_device(graph: Graph, ops: Collection[Op], int64: bool = False, hides: bool = True) -> Graph:
    """Without `int64`, no word has 64 bits unless a port has. It `hides` where floats are."""
    target = Target(ops, max(64 if int64 else 32, *(fmt.bits for fmt in graph.signature.formats)))
    if not hides:
        return lower(graph, target)
    inputs, outputs = graph.signature

    def kernel(*words: Word) -> list[Word]:
        pairs = zip(words, inputs, strict=True)
        given = [_hidden(x) if isinstance(fmt, Float) else x for x, (_, fmt) in pairs]
        pairs = zip(inline(lower(graph, target), *given), outputs, strict=True)
        return [_hidden(x) if _is_emulated(fmt) else x for x, (_, fmt) in pairs]

    return trace(kernel, graph.signature)


def _is_emulated(fmt: Format) -> bool:
    """To choose between two such floats, LLVM widens them, and narrowing again may flush."""
    return isinstance(fmt, Float) and not fmt.is_interchange


def _hidden(word: Word) -> Word:
    """The same bits, since x*x + x is even.

    LLVM does not see that. If it saw that they come from a float, it would turn tests of them into
    fabs and fcmp, which a flushing device gets wrong.
    """
    bits = word.resized(max(word.bits, 32))
    return (bits + ((bits * bits + bits) & 1)).resized(word.bits)
