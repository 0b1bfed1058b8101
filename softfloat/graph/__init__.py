"""Represents kernels as typed graphs, and traces, interprets and lowers those graphs."""

from softfloat.graph.nodes import Graph, Node, Op
from softfloat.graph.tracing import inline, trace
from softfloat.graph.values import Bit, Word, branch, prefer, select, shortcut

__all__ = [
    "Bit",
    "Graph",
    "Node",
    "Op",
    "Word",
    "branch",
    "inline",
    "prefer",
    "select",
    "shortcut",
    "trace",
]
