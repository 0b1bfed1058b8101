"""Holds a function's control flow as labelled blocks that a pass can edit, and finds its loops."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import and_
from typing import NamedTuple

from softfloat.codegen.ir import syntax
from softfloat.codegen.ir.builder import Callee
from softfloat.codegen.ir.module import ParsedFunction, reachable
from softfloat.codegen.ir.statements import Statement
from softfloat.codegen.ir.types import Type, Value

Incoming = list[tuple[str, str]]  # of a phi: each value, with the label of the block it comes from
_INDENT = "\n  "


class NaturalLoop(NamedTuple):
    in_order: list[str]  # its blocks in reverse postorder, those of inner loops included
    before: str  # the block that jumps into it, of which LLVM's simple form has only one

    @property
    def header(self) -> str:
        return self.in_order[0]

    @property
    def labels(self) -> frozenset[str]:
        return frozenset(self.in_order)


@dataclass
class Flow:
    """A function's blocks in order, by labels such as %b3. Each is its list of instructions."""

    blocks: dict[str, list[Statement]]

    @classmethod
    def of(cls, function: ParsedFunction) -> Flow:
        """Reads a function whose blocks all have labels.

        Its values and blocks get plain new names, to which a pass can add any suffix.
        """
        own = (f"%{s.opcode[:-1]}" if s.is_label else s.name for s in function.body)
        names = {f"%{syntax.unquoted(x)}": f"%t.{n}" for n, x in enumerate(own) if x}
        blocks = ([s.renamed(names) for s in block] for block in function.blocks)
        return cls({f"%{label.opcode[:-1]}": instructions for label, *instructions in blocks})

    @property
    def body(self) -> list[Statement]:
        """Returns the statements of the function, with the labels."""
        return [
            statement
            for label, block in self.blocks.items()
            for statement in (Statement(opcode=f"{label[1:]}:"), *block)
        ]

    def instructions(self, labels: Iterable[str] | None = None) -> Iterator[Statement]:
        """Yields the instructions of those blocks, or of all."""
        return (
            s for label in (self.blocks if labels is None else labels) for s in self.blocks[label]
        )

    def users(self) -> defaultdict[str, set[Statement]]:
        """Returns the instructions that use each value."""
        found = defaultdict(set)
        for statement in self.instructions():
            for name in statement.uses:
                found[name].add(statement)
        return found

    def successors(self, label: str) -> list[str]:
        """Returns the blocks to which one can jump, once for each edge."""
        return [name for name in self.blocks[label][-1].uses if name in self.blocks]

    def predecessors(self) -> defaultdict[str, list[str]]:
        found = defaultdict(list)
        for label in self.blocks:
            for successor in self.successors(label):
                found[successor].append(label)
        return found

    def in_order(self) -> list[str]:
        """Returns the labels in reverse postorder, where only a loop's edge leads backward."""
        entry = next(iter(self.blocks))
        seen, finished, path = {entry}, [], [(entry, iter(self.successors(entry)))]
        while path:
            if following := next((x for x in path[-1][1] if x not in seen), None):
                seen.add(following)
                path.append((following, iter(self.successors(following))))
            else:
                finished.append(path.pop()[0])
        return finished[::-1]

    def loops(self) -> list[NaturalLoop]:
        """Returns the natural loops. An outer one comes before those inside it."""
        order, before = self.in_order(), self.predecessors()
        bit = {label: 1 << position for position, label in enumerate(order)}
        dominators = dict.fromkeys(self.blocks, -1) | {order[0]: 1}
        settled: dict[str, int] = {}
        while settled != dominators:
            settled = dict(dominators)
            for label in order[1:]:
                dominators[label] = bit[label] | reduce(
                    and_, (dominators[x] for x in before[label])
                )

        def loop_at(header: str) -> NaturalLoop | None:
            latches = [x for x in before[header] if dominators[x] & bit[header]]
            if not latches:
                return None
            inside = reachable(lambda x: latches if x == header else before[x], header)
            entry = next(x for x in before[header] if x not in inside)
            return NaturalLoop(sorted(inside, key=bit.__getitem__), entry)

        return list(filter(None, map(loop_at, order)))

    def add_after(self, label: str, blocks: Mapping[str, list[Statement]]) -> None:
        """Puts new blocks after that one."""
        items = list(self.blocks.items())
        at = list(self.blocks).index(label) + 1
        self.blocks = dict([*items[:at], *blocks.items(), *items[at:]])


def instruction(text: str, name: str = "") -> Statement:
    """Returns the instruction of that text, whose result has that name."""
    opcode, space, rest = text.partition(" ")
    return Statement(_INDENT, f"{name} = " if name else "", name, opcode, space + rest)


def call(name: str, callee: Callee, arguments: Iterable[Value]) -> Statement:
    """Returns a call, whose result has that name."""
    head = " ".join(filter(None, ["call", callee.convention, str(callee.result)]))
    return instruction(f'{head} @"{callee.name}"({", ".join(map(str, arguments))})', name)


def phi(name: str, kind: Type | None, incoming: Incoming) -> Statement:
    return instruction(f"phi {kind} {', '.join(f'[{x}, {label}]' for x, label in incoming)}", name)


def incoming(statement: Statement) -> Incoming:
    """Returns what a phi chooses from."""
    pairs = (syntax.fields(item) for item in statement.items if item[0] == "[")
    return [(" ".join(pair[0]), pair[1][0]) for pair in pairs if len(pair) == 2]


def split_phis(block: Sequence[Statement]) -> tuple[list[Statement], list[Statement]]:
    """Returns a block's phis, and its other instructions."""
    count = sum(statement.opcode == "phi" for statement in block)
    return list(block[:count]), list(block[count:])


def phis_first(block: Iterable[Statement]) -> list[Statement]:
    """Returns a block in which instructions were put among the phis, with those moved below."""
    return sorted(block, key=lambda statement: statement.opcode != "phi")


def with_operands(statement: Statement, values: Sequence[Value]) -> Statement:
    """Returns a phi, a call, a cast, or any that types each operand, with other operands."""
    words, kind, _, tail, callee = statement.parse()
    if statement.opcode == "phi":
        pairs = zip(values, incoming(statement), strict=True)
        return phi(statement.name, kind, [(x.name, label) for x, (_, label) in pairs])
    listed = ", ".join(map(str, values))
    if statement.opcode in syntax.CAST_OPCODES:
        listed += f" to {kind}"
    listed = f'{kind} @"{callee}"({listed})' if callee else listed
    return statement.with_text(" ".join([statement.opcode, *words, listed]) + tail)


def with_loop_properties(jump: Statement, node: str) -> Statement:
    """Returns the jump that closes a loop, with that node of metadata in the place of any other."""
    bare = jump.without_attachment("!llvm.loop")
    return replace(bare, rest=f"{bare.rest}, !llvm.loop {node}")
