"""Prints a graph as statements of C, or of a language like it, from a table of templates."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from softfloat.codegen.printers.schedule import Fork, Step, schedule
from softfloat.graph import Graph, Node, Op
from softfloat.graph.nodes import SHIFTS, TRUTH

# {0}, {1} and {2} are the node's arguments and {value} its value. {w} is the width of the words
# that it takes, {U} and {S} are their types, unsigned and signed, and {M} is a truth value's.
Templates = Mapping[Op, str]

OPERATORS = {
    Op.ADD: "{0} + {1}",
    Op.SUB: "{0} - {1}",
    Op.MUL: "{0} * {1}",
    Op.UDIV: "{0} / {1}",
    Op.AND: "{0} & {1}",
    Op.OR: "{0} | {1}",
    Op.XOR: "{0} ^ {1}",
    Op.SHL: "{0} << {1}",
    Op.LSHR: "{0} >> {1}",
    Op.ASHR: "({U})(({S}){0} >> {1})",
}
SCALAR = OPERATORS | {
    Op.CONST: "({U}){value:#x}u",
    Op.MUL: "1u * {0} * {1}",  # or narrow words would overflow as signed ints
    Op.EQ: "{0} == {1}",
    Op.SLT: "({S}){0} < ({S}){1}",
    Op.ULT: "{0} < {1}",
    Op.NOT: "!{0}",
    Op.ZEXT: "{0}",
    Op.SEXT: "({S}){0}",
    Op.TRUNC: "{0}",
    Op.SELECT: "{0} ? {1} : {2}",
}
_INVARIANT = (Op.CONST, Op.SETTING)  # these are written where they are used


@dataclass(frozen=True)
class Printer:
    """Prints one graph as statements.

    With `copies` above one, that many cases or vectors go through the graph side by side, which
    keeps the processor busy during long chains of dependent steps.
    """

    graph: Graph
    templates: Templates
    names: Callable[[int], Mapping[str, object]]  # the templates' other fields, for a width
    # Prints inputs, and whatever else no template does, from the node, the copy and the arguments.
    special: Callable[[Node, int, list[str]], str | None]
    any_lane: str | None = None  # for vectors: the template that tests a condition
    copies: int = 1
    forget: str = ""  # for vectors: a statement after which the operands are loaded again

    def statements(self) -> list[str]:
        return list(self._block(schedule(self.graph, vectors=self.any_lane is not None)))

    def results(self, copy: int = 0) -> list[str]:
        """Returns the expression that holds each output once the statements have run."""
        return [self._variable(root, copy) for root in self.graph.roots]

    def _variable(self, position: int, copy: int) -> str:
        node = self.graph.nodes[position]
        if node.op in _INVARIANT:
            return self._expression(node, copy)
        return f"v{position}" if self.copies == 1 else f"v{position}_{copy}"

    def _names(self, node: Node) -> Mapping[str, object]:
        bits = self.graph.nodes[node.args[-1]].bits if node.args else node.bits
        return self.names(self.graph.nodes[self.graph.roots[0]].bits if bits == TRUTH else bits)

    def _type(self, node: Node) -> object:
        return self._names(node)["M"] if node.bits == TRUTH else self.names(node.bits)["U"]

    def _expression(self, node: Node, copy: int) -> str:
        args = [self._variable(arg, copy) for arg in node.args]
        if node.op in (*SHIFTS, Op.UDIV) and self.graph.nodes[node.args[1]].op is Op.CONST:
            args[1] = f"{self.graph.nodes[node.args[1]].value}u"
        return self.special(node, copy, args) or self.templates[node.op].format(
            *args, value=node.value, **self._names(node)
        )

    def _block(self, steps: list[Step]) -> Iterator[str]:
        for step in steps:
            if isinstance(step, Fork):
                yield from self._fork(step)
                continue
            node = self.graph.nodes[step]
            for copy in range(0 if node.op in _INVARIANT else self.copies):
                variable, expression = self._variable(step, copy), self._expression(node, copy)
                yield f"const {self._type(node)} {variable} = {expression};"

    def _fork(self, fork: Fork) -> Iterator[str]:
        first, copies = self.graph.nodes[fork.positions[0]], range(self.copies)
        choices = [
            (self._variable(position, copy), self.graph.nodes[position], copy)
            for position in fork.positions
            for copy in copies
        ]

        def side(steps: list[Step], value: Callable[[Node, int], str]) -> Iterator[str]:
            assignments = (f"{name} = {value(node, copy)};" for name, node, copy in choices)
            return ("    " + line for line in (*self._block(steps), *assignments))

        def rare(node: Node, copy: int) -> str:
            if self.any_lane and node.op is Op.BRANCH:  # each lane keeps its own side
                return self._expression(node._replace(op=Op.SELECT), copy)
            return self._variable(node.args[1], copy)

        taken = " | ".join(self._variable(first.args[0], copy) for copy in copies)
        yield from (f"{self._type(node)} {name};" for name, node, _ in choices)
        yield f"if ({(self.any_lane or '{0}').format(taken, **self._names(first))}) {{"
        if self.any_lane and first.op is Op.SHORTCUT:
            yield f"    {self.forget}"
        yield from side(fork.rare, rare)
        yield "} else {"
        yield from side(fork.usual, lambda node, copy: self._variable(node.args[2], copy))
        yield "}"
