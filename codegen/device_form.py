"""What every emitted body is printed from: integers alone, of the widths that a device has."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from softfloat.formats import Float
from softfloat.graph import Graph, Node, Op, Word
from softfloat.graph.lowering import Target, lower, rewritten
from softfloat.graph.tracing import Trace

HW_FMA_SWITCH = "__clc_runtime_has_hw_fma32"


def for_device(graph: Graph, ops: Collection[Op], int64: bool = False) -> Graph:
    """Without `int64`, no word has 64 bits unless a port has."""
    widest = max(64 if int64 else 32, *(fmt.bits for fmt in graph.signature.formats))

    def hide_floats(recording: Trace, node: Node, _args: list[Any]) -> Word | None:
        if node.op is Op.INPUT and isinstance(graph.signature.inputs[node.value].format, Float):
            bits = recording.record(node._replace(bits=max(node.bits, 32)))
            return _hidden(bits).resized(node.bits)
        return None

    return rewritten(lower(graph, Target(ops, widest)), hide_floats)


def _hidden(bits: Word) -> Word:
    """The same bits, since x*x + x is even.

    LLVM does not see that. If it saw that they come from a float, it would turn tests of them into
    fabs and fcmp, which a flushing device gets wrong.
    """
    return bits ^ bits * bits + bits & 1
