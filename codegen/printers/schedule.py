"""Orders a graph's nodes, with those that only one side of a branch needs kept on that side."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from softfloat.graph import Graph, Op
from softfloat.graph.nodes import BRANCHES


class Fork(NamedTuple):
    """Branches on one condition."""

    positions: list[int]
    rare: list[Step]  # what to compute only if it holds
    usual: list[Step]  # and only if it does not


Step = int | Fork


def schedule(graph: Graph, vectors: bool = False) -> list[Step]:
    nodes = graph.nodes
    needs: list[set[int]] = []  # for each node, what it needs whichever way its branches go
    for position, node in enumerate(nodes):
        parts = [needs[arg] for arg in node.args]
        if node.op in BRANCHES:
            condition, rare, usual = parts
            parts = [condition]
            if node.op is Op.BRANCH:  # lanes may disagree, and then need the usual side anyway
                parts.append(usual if vectors else rare & usual)
        needs.append({position}.union(*parts))

    def are_twins(first: int, second: int) -> bool:
        x, y = nodes[first], nodes[second]
        return (x.op, x.args[0]) == (y.op, *y.args[:1]) and max(y.args) < first

    def steps(roots: Iterable[int], computed: set[int]) -> list[Step]:
        wanted = sorted(set().union(*(needs[root] for root in roots)) - computed)
        ordered, computed = list[Step](), set(computed)
        for position in wanted:
            if position in computed:
                continue
            if nodes[position].op not in BRANCHES:
                ordered.append(position)
                computed.add(position)
                continue
            twins = [other for other in wanted if are_twins(position, other)]
            twins = [other for other in twins if other not in computed]
            # A vector's shortcut starts afresh, so that its usual side keeps nothing for the rare.
            afresh = vectors and nodes[position].op is Op.SHORTCUT
            rare = steps((nodes[twin].args[1] for twin in twins), set() if afresh else computed)
            usual = steps((nodes[twin].args[2] for twin in twins), computed)
            ordered.append(Fork(twins, rare, usual))
            computed.update(twins)
        return ordered

    return steps(graph.roots, set())
