"""Rewrites a graph in terms of the words and nodes that a target has."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from softfloat.graph.nodes import SHIFTS, Graph, Node, Op
from softfloat.graph.ranges import bounds
from softfloat.graph.splitting import ON_HALVES, split
from softfloat.graph.table import FLOAT_OPS, TABLE
from softfloat.graph.tracing import Trace, replayed, rewritten
from softfloat.graph.values import Bit
from softfloat.graph.widening import widen


@dataclass(frozen=True)
class Target:
    """What a printer or the interpreter can compute, and so what a graph is lowered to."""

    ops: Collection[Op]  # the nodes that it prints or computes
    widest: int  # wider words are split in two
    lanes: int | None = None  # for a vector unit, whose words all have that one width
    uses_floats: bool = False  # whether it takes the preferred forms, which may use floats
    runtime_settings: bool = False  # whether settings come at run time, or are folded in
    keeps_shortcuts: bool = True  # if not, the general side of each shortcut serves every case
    # These override the table's expansions. None says that a node is not worth expanding.
    expansions: Mapping[Op, Callable[..., Any] | None] = field(default_factory=dict)

    def expansion(self, op: Op) -> Callable[..., Any] | None:
        """Returns the function that expands this kind of node here, or None to keep the node."""
        return self.expansions.get(op, None if op in self.ops else TABLE[op].expansion)

    def lacks(self, graph: Graph) -> list[bool]:
        """Tells, for each node, whether it depends on a float operation that the target lacks.

        Only the general side of a shortcut counts, since the quick side can be dropped.
        """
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
    """Returns an equivalent graph that has only the target's nodes and widths.

    It also masks each shift's amount, since no target defines a shift by the whole width.
    """
    graph = chosen(graph, target)
    if not target.keeps_shortcuts:
        graph = without_shortcuts(graph)
    while (bits := max(graph.widths)) > target.widest:
        graph = split(_expanded(graph, partial(_before_split, bits)), bits)
    if target.lanes and graph.widths != {target.widest}:
        graph = widen(graph, target.widest)
    return _with_masked_shifts(_expanded(graph, lambda node: target.expansion(node.op)))


def chosen(graph: Graph, target: Target) -> Graph:
    """Returns the graph with the target's form of each step, and its settings as it takes them."""
    fixed = not target.runtime_settings
    if target.uses_floats:
        preferred = with_forms(graph, preferred=True, fixed=fixed)
        lacks = target.lacks(preferred)

        def is_unusable(shortcut: Node) -> bool:
            return any(lacks[arg] for arg in shortcut.args)

        if not any(lacks[root] for root in preferred.roots):
            return without_shortcuts(preferred, is_unusable) if any(lacks) else preferred
    return with_forms(graph, preferred=False, fixed=fixed)


def with_forms(graph: Graph, preferred: bool, fixed: bool = False) -> Graph:
    """Returns the graph with the preferred form of every step, or else the form in integers.

    If `fixed`, its settings become constants.
    """

    def rule(recording: Trace, node: Node, args: list[Any]) -> Any:
        if node.op is Op.SETTING and fixed:
            return recording.constant(graph.settings[node.value], node.bits)
        return args[0 if preferred else 1] if node.op is Op.PREFER else None

    return rewritten(graph, rule)


def without_shortcuts(graph: Graph, drops: Callable[[Node], bool] = lambda _: True) -> Graph:
    """Replaces each shortcut, or each that `drops` picks, by its general side.

    That suits code which would compute both sides anyway: the interpreter, a vectorised loop, or a
    GPU's lanes on hard cases.
    """

    def rule(_recording: Trace, node: Node, args: list[Any]) -> Any:
        return args[1] if node.op is Op.SHORTCUT and drops(node) else None

    return rewritten(graph, rule) if any(node.op is Op.SHORTCUT for node in graph.nodes) else graph


def quick_stage(graph: Graph) -> Graph:
    """Returns the quick side of a staged graph, with its last output marking the doubtful cases."""
    doubts: list[Bit] = []

    def rule(_recording: Trace, node: Node, args: list[Any]) -> Any:
        if node.op is Op.SHORTCUT:
            doubts.append(args[0])
            return args[2]
        return args[0] if node.op is Op.PREFER else None

    recording, roots = replayed(graph, rule)
    return recording.finish(graph.signature, [*roots[:-1], doubts[0].as_word(roots[-1].bits)])


def _expanded(graph: Graph, expansion: Callable[[Node], Callable[..., Any] | None]) -> Graph:
    """Expands nodes until none is left to expand, since an expansion may itself need one."""

    def rule(_recording: Trace, node: Node, args: list[Any]) -> Any:
        expand = expansion(node) if args else None
        return expand(*args, **TABLE[node.op].options(node)) if expand else None

    while any(node.args and expansion(node) for node in graph.nodes):
        graph = rewritten(graph, rule)
    return graph


def _before_split(bits: int, node: Node) -> Callable[..., Any] | None:
    return TABLE[node.op].expansion if node.bits == bits and node.op not in ON_HALVES else None


def _with_masked_shifts(graph: Graph) -> Graph:
    known = bounds(graph)

    def rule(recording: Trace, node: Node, args: list[Any]) -> Any:
        if node.op not in SHIFTS or known[node.args[1]].within(0, node.bits - 1):
            return None
        return recording.add(node.op, (args[0], args[1] & (node.bits - 1)))

    return rewritten(graph, rule)
