"""Orders a graph's nodes, with those that only one side of a branch needs kept on that side."""

from __future__ import annotations

from typing import NamedTuple

from softfloat.graph import Graph

BRANCHES = ("branch", "shortcut")


class Step(NamedTuple):
    position: int
    rare: list[Step]  # for a branch: what to compute only if it is taken
    usual: list[Step]  # and only if it is not


def schedule(graph: Graph, vectors: bool = False) -> list[Step]:
    needs: list[set[int]] = []  # for each node, what it needs whichever way its branches go
    for position, (op, args, _) in enumerate(graph.nodes):
        parts = [needs[arg] for arg in args]
        if op in BRANCHES:
            condition, rare, usual = parts
            # Lanes may disagree on a plain branch, which then needs its usual side anyway.
            shared = usual if vectors else rare & usual
            parts = [condition, shared if op == "branch" else set()]
        needs.append({position}.union(*parts))

    def steps(root: int, computed: set[int]) -> list[Step]:
        ordered, computed = [], set(computed)
        for position in sorted(needs[root] - computed):
            op, args, _ = graph.nodes[position]
            sides: list[list[Step]] = [[], []]
            if op in BRANCHES:
                # A shortcut's rare side starts afresh, so that the usual one keeps nothing for it.
                sides = [
                    steps(args[1], computed if op == "branch" else set()),
                    steps(args[2], computed),
                ]
            ordered.append(Step(position, *sides))
            computed.add(position)
        return ordered

    return steps(len(graph.nodes) - 1, set())
