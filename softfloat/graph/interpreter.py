"""Runs a graph with NumPy, by the meanings in the node table."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from softfloat.graph.lowering import Target
from softfloat.graph.meanings import filled, signed
from softfloat.graph.nodes import Graph, Node, Op
from softfloat.graph.table import TABLE
from softfloat.spec.formats import Array

BLOCK = 8192  # cases at a time: the intermediate arrays stay in cache
# It takes the forms in integers, which do not depend on the processor's floating-point state.
# It computes both sides of every branch, so a shortcut would be a detour.
NUMPY = Target(TABLE, widest=64, expansions={Op.SHORTCUT: lambda _, general, _quick: general})


def interpret(graph: Graph, *patterns: Array) -> tuple[Array, ...]:
    """The outputs' bit patterns, from flat arrays of the inputs'. No word has over 64 bits."""
    count = len(patterns[0])
    outputs = tuple(np.empty(count, port.format.bits_dtype) for port in graph.signature.outputs)
    for start in range(0, count, BLOCK):
        block = slice(start, start + BLOCK)
        roots = _evaluate(graph, [pattern[block] for pattern in patterns])
        for output, root in zip(outputs, roots, strict=True):
            output[block] = root
    return outputs


def load(graph: Graph, node: Node, patterns: Sequence[Array]) -> Array:
    """The words of a node that has no arguments."""
    if node.op is not Op.INPUT:
        return filled(node.value if node.op is Op.CONST else graph.settings[node.value], node.bits)
    pattern, port = patterns[node.value], graph.signature.inputs[node.value]
    given = signed(pattern) if port.format.is_signed_integer else pattern
    return given.astype(f"u{node.bits // 8}")


def _evaluate(graph: Graph, patterns: Sequence[Array]) -> list[Array]:
    last_use = {arg: position for position, node in enumerate(graph.nodes) for arg in node.args}
    values: dict[int, Array] = {}
    for position, node in enumerate(graph.nodes):
        args = [values[arg] for arg in node.args]
        values[position] = (
            TABLE[node.op].evaluate(node, *args) if args else load(graph, node, patterns)
        )
        for arg in node.args:
            if last_use[arg] == position and arg not in graph.roots:
                values.pop(arg, None)
    return [values[root] for root in graph.roots]
