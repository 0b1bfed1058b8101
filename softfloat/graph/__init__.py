"""Kernels as graphs: how they are traced, and what their nodes mean."""

from softfloat.graph.nodes import Graph, Node, Trace
from softfloat.graph.values import Bit, Word, branch, select, shortcut

__all__ = ["Bit", "Graph", "Node", "Trace", "Word", "branch", "select", "shortcut"]
