"""The graph of one kernel.

A graph has one word size. Every node is a word or a truth value; operands are extended to the
word, by their sign if they are signed integers, and the result is cut from it.

    input const                 `value` is the operand's position, or the constant
    add sub mul and or xor      modulo 2**word
    shl lshr ashr               the amount counts modulo the word size, so no shift is undefined
    udiv                        the divisor is never zero
    mulhi                       the high word of the unsigned product
    clz                         leading zeros; the word size for 0
    smin smax umin
    eq slt ult                  truth values from words
    not both either differ      truth values from truth values
    select                      (condition, if true, if false)
    branch                      a select whose true side is rare or dear, and may be skipped
    shortcut                    a branch whose true side is right for every case

Graphs for a host's vector unit also have the IEEE 754 operations of `reals`.
"""

from __future__ import annotations

from typing import NamedTuple

from softfloat.formats import Format

TRUTH_OPS = frozenset({"eq", "slt", "ult", "not", "both", "either", "differ", "flt", "fle"})


class Node(NamedTuple):
    op: str
    args: tuple[int, ...] = ()
    value: int = 0


class Graph(NamedTuple):
    """Nodes in the order of evaluation; the last is the result. `args` are positions."""

    word: int
    operands: tuple[Format, ...]
    result: Format
    nodes: tuple[Node, ...]


class Trace:
    """A graph being recorded. `floats` says that the target has IEEE arithmetic with an fma."""

    def __init__(self, word: int, floats: bool = False) -> None:
        self.word = word
        self.floats = floats
        self._positions: dict[Node, int] = {}

    def add(self, node: Node) -> int:
        return self._positions.setdefault(node, len(self._positions))

    def finish(self, operands: tuple[Format, ...], result: Format, root: int) -> Graph:
        """The graph of the nodes that `root` depends on."""
        nodes = list(self._positions)
        live = {root}
        for position in range(root, -1, -1):
            if position in live:
                live.update(nodes[position].args)
        moved = {old: new for new, old in enumerate(sorted(live))}
        kept = (nodes[old]._replace(args=tuple(moved[a] for a in nodes[old].args)) for old in moved)
        return Graph(self.word, operands, result, tuple(kept))
