"""Rewrites a graph in terms of the words and nodes that a target has."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from softfloat.graph.nodes import SHIFTS, Graph, Node, Op
from softfloat.graph.ranges import bounds
from softfloat.graph.splitting import ON_PAIRS, split
from softfloat.graph.table import FLOAT_OPS, TABLE
from softfloat.graph.tracing import Trace
from softfloat.graph.widening import widen

_Rule = Callable[[Trace, Node, list[Any]], Any]  # gives None to keep the node


@dataclass(frozen=True)
class Target:
    ops: Collection[Op]  # the nodes that it prints or computes
    widest: int  # wider words are split in two
    lanes: int | None = None  # for a vector unit, whose words all have that one width
    is_host: bool = False  # then settings come at run time, and it takes what kernels prefer
    # These go before the table's. None says that a node is not worth expanding.
    expansions: Mapping[Op, Callable[..., Any] | None] = field(default_factory=dict)

    def expansion(self, op: Op) -> Callable[..., Any] | None:
        return self.expansions.get(op, None if op in self.ops else TABLE[op].expansion)

    def lacks(self, graph: Graph) -> list[bool]:
        """For each node, whether it needs floating point that this target cannot do or expand."""
        found: list[bool] = []
        for op, _, args, _ in graph.nodes:
            lacking = any(found[arg] for arg in (args[1:2] if op is Op.SHORTCUT else args))
            if op in FLOAT_OPS:
                bits = graph.nodes[args[0]].bits
                fits = bits == self.widest if self.lanes else bits <= self.widest
                lacking |= not (fits and (op in self.ops or self.expansion(op)))
            found.append(lacking)
        return found


def lower(graph: Graph, target: Target) -> Graph:
    """Also masks each shift's amount, since no target defines a shift by the width."""
    graph = chosen(graph, target)
    while (bits := max(graph.widths)) > target.widest:
        graph = split(_expanded(graph, partial(_before_split, bits)), bits)
    if target.lanes and graph.widths != {target.widest}:
        graph = widen(graph, target.widest)
    return _with_masked_shifts(_expanded(graph, lambda node: target.expansion(node.op)))


def chosen(graph: Graph, target: Target) -> Graph:
    """With one form of each step, and with fixed settings unless the target is a host."""
    if target.is_host:
        preferred = with_forms(graph, on_host=True)
        lacks = target.lacks(preferred)

        def without_shortcut(_recording: Trace, node: Node, args: list[Any]) -> Any:
            return args[1] if node.op is Op.SHORTCUT and any(lacks[a] for a in node.args) else None

        if not any(lacks[root] for root in preferred.roots):
            return rewritten(preferred, without_shortcut) if any(lacks) else preferred
    return with_forms(graph, on_host=False, fixed=not target.is_host)


def with_forms(graph: Graph, on_host: bool, fixed: bool = False) -> Graph:
    def rule(recording: Trace, node: Node, args: list[Any]) -> Any:
        if node.op is Op.SETTING and fixed:
            return recording.constant(graph.settings[node.value], node.bits)
        return args[0 if on_host else 1] if node.op is Op.PREFER else None

    return rewritten(graph, rule)


def without_shortcuts(graph: Graph) -> Graph:
    """For code that would go both ways: vectorised loops, or a GPU's lanes on hard cases."""
    return rewritten(graph, lambda _, node, args: args[1] if node.op is Op.SHORTCUT else None)


def rewritten(graph: Graph, rule: _Rule) -> Graph:
    recording, values = Trace(graph.settings), list[Any]()
    for node in graph.nodes:
        args = [values[arg] for arg in node.args]
        made = rule(recording, node, args)
        values.append(recording.copy(node, args) if made is None else made)
    return recording.finish(graph.signature, [values[root] for root in graph.roots])


def _expanded(graph: Graph, expansion: Callable[[Node], Callable[..., Any] | None]) -> Graph:
    """An expansion may use nodes that need expanding in turn."""

    def rule(_recording: Trace, node: Node, args: list[Any]) -> Any:
        expand = expansion(node) if args else None
        return expand(*args, **TABLE[node.op].options(node)) if expand else None

    while any(node.args and expansion(node) for node in graph.nodes):
        graph = rewritten(graph, rule)
    return graph


def _before_split(bits: int, node: Node) -> Callable[..., Any] | None:
    return TABLE[node.op].expansion if node.bits == bits and node.op not in ON_PAIRS else None


def _with_masked_shifts(graph: Graph) -> Graph:
    known = bounds(graph)

    def rule(recording: Trace, node: Node, args: list[Any]) -> Any:
        if node.op not in SHIFTS or known[node.args[1]].within(0, node.bits - 1):
            return None
        return recording.add(node.op, (args[0], args[1] & (node.bits - 1)))

    return rewritten(graph, rule)
