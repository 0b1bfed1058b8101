"""Finds bounds on each word, read as signed. Exponents and shift amounts have narrow bounds."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from softfloat.graph.nodes import BRANCHES, Graph, Node, Op


class Bounds(NamedTuple):
    """The least and the greatest value that a word can have."""

    least: int
    most: int

    def within(self, least: int, most: int) -> bool:
        return least <= self.least and self.most <= most


def bounds(graph: Graph) -> list[Bounds]:
    """Returns the bounds of each node of the graph."""
    found: list[Bounds] = []
    for node in graph.nodes:
        sign_bit = 1 << (node.bits - 1)
        widest = Bounds(-sign_bit, sign_bit - 1)
        known = _known(node, [found[arg] for arg in node.args])
        found.append(known if known and known.within(*widest) else widest)
    return found


def _known(node: Node, args: Sequence[Bounds]) -> Bounds | None:
    """Returns the bounds that the node has if it does not wrap, or None if none are known."""
    op = node.op
    if op is Op.CONST:
        sign = node.value >> (node.bits - 1)
        number = node.value - (sign << node.bits)
        return Bounds(number, number)
    if op is Op.CLZ:
        return Bounds(0, node.bits)
    if op is Op.TRUNC or (op is Op.ZEXT and args[0].least >= 0):
        return args[0]
    if len(args) < 2:
        return None
    x, y = args[-2:]
    if op in (Op.SELECT, *BRANCHES):
        return Bounds(min(x.least, y.least), max(x.most, y.most))
    if op is Op.ADD:
        return Bounds(x.least + y.least, x.most + y.most)
    if op is Op.SUB:
        return Bounds(x.least - y.most, x.most - y.least)
    if op in (Op.SMIN, Op.SMAX):
        return Bounds(*map(min if op is Op.SMIN else max, x, y))
    if op is Op.AND and max(x.least, y.least) >= 0:
        return Bounds(0, min(side.most for side in (x, y) if side.least >= 0))
    if op is Op.LSHR and y.within(1, node.bits - 1):
        return Bounds(0, (x.most if x.least >= 0 else (1 << node.bits) - 1) >> y.least)
    return None
