"""Prints a graph as statements of C, or of a language like it, from a table of templates."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from softfloat.codegen.schedule import BRANCHES, Step, schedule
from softfloat.graph import Graph
from softfloat.graph.nodes import TRUTH_OPS

# {0}, {1} and {2} are the node's arguments; {U} and {S} the word's types, unsigned and signed.
OPERATORS = {
    "add": "{0} + {1}",
    "sub": "{0} - {1}",
    "mul": "{0} * {1}",
    "udiv": "{0} / {1}",
    "and": "{0} & {1}",
    "or": "{0} | {1}",
    "xor": "{0} ^ {1}",
    "shl": "{0} << {1}",
    "lshr": "{0} >> {1}",
    "ashr": "({U})(({S}){0} >> ({S}){1})",
    "both": "{0} & {1}",
    "either": "{0} | {1}",
    "differ": "{0} ^ {1}",
}
SCALAR = OPERATORS | {
    "const": "{value:#x}u",
    "eq": "{0} == {1}",
    "slt": "({S}){0} < ({S}){1}",
    "ult": "{0} < {1}",
    "not": "!{0}",
    "select": "{0} ? {1} : {2}",
    "any": "{0}",
}


@dataclass(frozen=True)
class Printer:
    """`names` fills the templates' other fields; its "M" is the type of a truth value.

    With `copies` above one, that many cases or vectors go through the graph side by side, which
    keeps the processor busy during long chains of dependent steps.
    """

    graph: Graph
    templates: Mapping[str, str]
    names: Mapping[str, object]
    load: Callable[[str, int, int], str]  # from the node's op, the operand's position and the copy
    vectors: bool = False
    copies: int = 1

    def statements(self) -> list[str]:
        return list(self._block(schedule(self.graph, self.vectors)))

    def result(self, copy: int = 0) -> str:
        return self._variable(len(self.graph.nodes) - 1, copy)

    def _variable(self, position: int, copy: int) -> str:
        shared = self.copies == 1 or self.graph.nodes[position].op == "const"
        return f"v{position}" if shared else f"v{position}_{copy}"

    def _expression(self, op: str, position: int, copy: int) -> str:
        node = self.graph.nodes[position]
        source = self.graph.nodes[node.args[0]] if op == "extend" else node
        if source.op == "input":  # extending straight from memory is quicker
            return self.load(op, source.value, copy)
        args = (self._variable(arg, copy) for arg in node.args)
        return self.templates[op].format(*args, value=node.value, **self.names)

    def _block(self, steps: list[Step]) -> Iterator[str]:
        for step in steps:
            position = step.position
            op = self.graph.nodes[position].op
            if op in BRANCHES:
                yield from self._branch(step)
                continue
            declared = self.names["M" if op in TRUTH_OPS else "U"]
            for copy in range(1 if op == "const" else self.copies):
                expression = self._expression(op, position, copy)
                yield f"const {declared} {self._variable(position, copy)} = {expression};"

    def _branch(self, step: Step) -> Iterator[str]:
        position, copies = step.position, range(self.copies)
        op, (condition, rare, usual), _ = self.graph.nodes[position]
        targets = [self._variable(position, copy) for copy in copies]

        def side(steps: list[Step], values: list[str]) -> Iterator[str]:
            assignments = (f"{target} = {v};" for target, v in zip(targets, values, strict=True))
            return ("    " + line for line in (*self._block(steps), *assignments))

        # Where lanes disagree on a branch, each must keep its own side.
        blends = op == "branch" and self.vectors
        taken = " | ".join(self._variable(condition, copy) for copy in copies)
        yield f"{self.names['U']} {', '.join(targets)};"
        yield f"if ({self.templates['any'].format(taken, **self.names)}) {{"
        if op == "shortcut":
            yield '    __asm__ volatile("" ::: "memory"); /* load the operands again */'
        yield from side(
            step.rare,
            [
                self._expression("select", position, c) if blends else self._variable(rare, c)
                for c in copies
            ],
        )
        yield "} else {"
        yield from side(step.usual, [self._variable(usual, copy) for copy in copies])
        yield "}"
