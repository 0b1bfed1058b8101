"""Runs a graph with NumPy, by the meanings in the node table."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from softfloat.graph.lowering import Target
from softfloat.graph.meanings import filled, signed
from softfloat.graph.nodes import Graph, Node, Op
from softfloat.graph.table import TABLE
from softfloat.spec.formats import Array

BLOCK = 8192  # so few cases at a time keep the intermediate arrays in cache
# The interpreter takes the forms in integers, which ignore the processor's floating-point state.
# It computes both sides of every branch, so a shortcut would only add work.
NUMPY = Target(TABLE, widest=64, keeps_shortcuts=False)


def interpret(graph: Graph, *patterns: Array) -> tuple[Array, ...]:
    """Returns the outputs' bit patterns, given a flat array of patterns for each input.

    The graph must have no word of more than 64 bits. It is quickest on a BLOCK of cases at a time.
    """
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
    outputs = zip(graph.roots, graph.signature.output_formats, strict=True)
    return tuple(np.full(len(patterns[0]), values[root], fmt.bits_dtype) for root, fmt in outputs)


def load(graph: Graph, node: Node, patterns: Sequence[Array]) -> Array:
    """Returns the words of an input, a constant or a setting."""
    if node.op is not Op.INPUT:
        return filled(node.value if node.op is Op.CONST else graph.settings[node.value], node.bits)
    pattern, port = patterns[node.value], graph.signature.inputs[node.value]
    given = signed(pattern) if port.format.is_signed_integer else pattern
    return given.astype(f"u{node.bits // 8}")
