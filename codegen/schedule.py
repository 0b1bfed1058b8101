"""Orders a graph's nodes, with those that only a rare side needs kept inside its branch."""

from __future__ import annotations

from typing import NamedTuple

from softfloat.graph import Graph


class Step(NamedTuple):
    position: int
    rare: list[Step]  # for a branch: what to compute only when it is taken


def schedule(graph: Graph) -> list[Step]:
    return _steps(graph, len(graph.nodes) - 1, frozenset())


def _steps(graph: Graph, root: int, computed: frozenset[int]) -> list[Step]:
    needed = {root} - computed
    for position in range(root, -1, -1):
        if position in needed:
            op, args, _ = graph.nodes[position]
            needed |= set(args[::2] if op == "branch" else args) - computed
    steps = []
    for position in sorted(needed):
        op, args, _ = graph.nodes[position]
        before = computed | {p for p in needed if p < position} if op == "branch" else None
        steps.append(Step(position, [] if before is None else _steps(graph, args[1], before)))
    return steps
