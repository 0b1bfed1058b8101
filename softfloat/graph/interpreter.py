"""Runs a graph with NumPy. This defines what the integer nodes mean."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from softfloat.formats import Array
from softfloat.graph.nodes import Graph, Node

BLOCK = 8192  # cases at a time: the intermediate arrays stay in cache


def _signed(x: Array) -> Array:
    return x.view(f"i{x.itemsize}")


def _amount(x: Array) -> Array:
    return x & x.itemsize * 8 - 1


def _leading_zeros(x: Array) -> Array:
    for step in range((x.itemsize * 4).bit_length()):
        x = x | x >> (1 << step)
    return np.bitwise_count(~x).astype(x.dtype)


def _multiply_high(x: Array, y: Array) -> Array:
    if x.itemsize < 8:
        return (x.astype(np.uint64) * y >> x.itemsize * 8).astype(x.dtype)
    (x1, x0), (y1, y0) = ((v >> 32, v & 0xFFFFFFFF) for v in (x, y))
    inner = x1 * y0 + (x0 * y0 >> 32)
    high: Array = x1 * y1 + (inner >> 32) + (x0 * y1 + (inner & 0xFFFFFFFF) >> 32)
    return high


def _select(condition: Array, if_true: Array, if_false: Array) -> Array:
    # np.where branches on each case, and is several times slower on unpredictable conditions.
    chosen: Array = if_false ^ (if_true ^ if_false) * condition
    return chosen


MEANINGS: dict[str, Callable[..., Any]] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "udiv": lambda x, y: x // np.maximum(y, 1),
    "mulhi": _multiply_high,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "shl": lambda x, n: x << _amount(n),
    "lshr": lambda x, n: x >> _amount(n),
    "ashr": lambda x, n: (_signed(x) >> _signed(_amount(n))).view(x.dtype),
    "clz": _leading_zeros,
    "smin": lambda x, y: np.minimum(_signed(x), _signed(y)).view(x.dtype),
    "smax": lambda x, y: np.maximum(_signed(x), _signed(y)).view(x.dtype),
    "umin": np.minimum,
    "eq": np.equal,
    "slt": lambda x, y: _signed(x) < _signed(y),
    "ult": np.less,
    "not": np.logical_not,
    "both": np.logical_and,
    "either": np.logical_or,
    "differ": np.logical_xor,
    "select": _select,
    "branch": _select,
    "shortcut": _select,
}


def interpret(graph: Graph, *patterns: Array) -> Array:
    """The result's bit patterns, from one-dimensional arrays of the operands'."""
    result = np.empty(len(patterns[0]), graph.result.bits_dtype)
    for start in range(0, len(result), BLOCK):
        block = slice(start, start + BLOCK)
        result[block] = _evaluate(graph, [pattern[block] for pattern in patterns])
    return result


def load(graph: Graph, node: Node, patterns: Sequence[Array]) -> Array:
    """The words of an input or a constant."""
    word = np.dtype(f"u{graph.word // 8}")
    if node.op == "const":
        return np.array([node.value], word)
    signed = graph.operands[node.value].dtype.kind == "i"
    return (_signed(patterns[node.value]) if signed else patterns[node.value]).astype(word)


def _evaluate(graph: Graph, patterns: Sequence[Array]) -> Array:
    last_use = {arg: position for position, node in enumerate(graph.nodes) for arg in node.args}
    values: dict[int, Array] = {}
    for position, node in enumerate(graph.nodes):
        args = [values[arg] for arg in node.args]
        values[position] = MEANINGS[node.op](*args) if args else load(graph, node, patterns)
        for arg in node.args:
            if last_use[arg] == position:
                values.pop(arg, None)
    return values[len(graph.nodes) - 1]
