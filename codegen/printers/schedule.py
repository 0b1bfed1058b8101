"""Orders a graph's nodes, with those that only one side of a branch needs kept on that side."""

from __future__ import annotations

from collections.abc import Iterable
from functools import reduce
from operator import or_
from typing import NamedTuple

from softfloat.graph import Graph, Op
from softfloat.graph.nodes import BRANCHES


class Fork(NamedTuple):
    """A group of branch nodes that share one condition, and are printed as one `if`."""

    positions: list[int]
    rare: list[Step]  # what to compute only if the condition holds
    usual: list[Step]  # what to compute only if it does not


Step = int | Fork


def schedule(graph: Graph, vectors: bool = False) -> list[Step]:
    """Returns the steps that compute the graph. Each is a node's position, or a fork."""
    nodes = graph.nodes
    # For each node, what it needs whichever way its branches go. Each set is the bits of an
    # integer, since the sets of a large graph would take far too much room and time otherwise.
    needs: list[int] = []
    for position, node in enumerate(nodes):
        parts = [needs[arg] for arg in node.args]
        if node.op in BRANCHES:
            condition, rare, usual = parts
            parts = [condition]
            if node.op is Op.BRANCH:  # lanes may disagree, and then need the usual side anyway
                parts.append(usual if vectors else rare & usual)
        needs.append(reduce(or_, parts, 1 << position))

    def share_fork(first: int, second: int) -> bool:
        x, y = nodes[first], nodes[second]
        return (x.op, x.args[0]) == (y.op, *y.args[:1]) and max(y.args) < first

    def steps(roots: Iterable[int], computed: set[int]) -> list[Step]:
        digits = reversed(f"{reduce(or_, (needs[root] for root in roots)):b}")
        wanted = [position for position, digit in enumerate(digits) if digit == "1"]
        ordered, computed = list[Step](), set(computed)
        for position in wanted:
            if position in computed:
                continue
            if nodes[position].op not in BRANCHES:
                ordered.append(position)
                computed.add(position)
                continue
            group = [other for other in wanted if share_fork(position, other)]
            group = [other for other in group if other not in computed]
            # In vectors, a shortcut's rare side recomputes all that it needs, so that the usual
            # side keeps no values alive for it.
            afresh = vectors and nodes[position].op is Op.SHORTCUT
            rare = steps((nodes[member].args[1] for member in group), set() if afresh else computed)
            usual = steps((nodes[member].args[2] for member in group), computed)
            ordered.append(Fork(group, rare, usual))
            computed.update(group)
        return ordered

    return steps(graph.roots, set())
