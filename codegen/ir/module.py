"""A parsed LLVM module, which prints back byte for byte wherever it was not edited.

It knows no more of LLVM's grammar than it needs, so text of any version passes through. A module is
never changed: each edit gives a new one, which shares the statements that stay.
"""

from __future__ import annotations

import gc
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import starmap, takewhile
from typing import TypeVar

from softfloat.codegen.ir import syntax
from softfloat.codegen.ir.builder import Callee, definitions_of
from softfloat.codegen.ir.statements import HEADERS, Instruction, Statement
from softfloat.codegen.ir.types import Value

KERNEL_CONVENTIONS = frozenset({"spir_kernel", "ptx_kernel", "amdgpu_kernel"})
_BEFORE_ATTRIBUTES = ("unnamed_addr", "local_unnamed_addr", "addrspace")
T = TypeVar("T")
_NODE = re.compile(r"!\d+")  # of metadata


@dataclass(eq=False)
class ParsedFunction:
    header: Statement
    body: list[Statement]  # its labels and instructions, of which a declaration has none

    @cached_property
    def name(self) -> str:
        return next(name[1:] for name in self.header.uses if name[0] == "@")

    @cached_property
    def signature(self) -> Instruction:
        """Returns the parts of the header: its words, result, parameters and attributes."""
        return self.header.parse()

    @property
    def is_defined(self) -> bool:
        return self.header.opcode == "define"

    @property
    def blocks(self) -> list[list[Statement]]:
        """Returns the basic blocks. To clone one, rename each of its statements."""
        ends = [i + 1 for i, last in enumerate(self.body) if last.opcode in syntax.TERMINATORS]
        return [self.body[start:end] for start, end in zip([0, *ends], ends, strict=False)]

    def definition(self, value: Value) -> Statement | None:
        """Returns the instruction that makes a value, or None for a parameter or a constant."""
        return self._definitions.get(syntax.unquoted(value.name)) if value.name[0] == "%" else None

    @cached_property
    def _definitions(self) -> dict[str, Statement]:
        return {syntax.unquoted(statement.name): statement for statement in self.body}

    def with_attribute(self, attribute: str) -> Statement:
        """Returns the header with one more function attribute."""
        rest, tail = self.header.rest, self.signature.tail
        spaced = syntax.spaced_items(tail)
        before = takewhile(lambda pair: pair[1].startswith(_BEFORE_ATTRIBUTES), spaced)
        end = len(rest) - len(tail) + len(syntax.joined([*before]))
        return replace(self.header, rest=f"{rest[:end]} {attribute}{rest[end:]}")


@dataclass(eq=False)
class Module:
    statements: list[Statement]

    @classmethod
    def parse(cls, text: str) -> Module:
        """Accepts any text. Only LLVM can tell whether it is valid."""
        with collector_paused():
            statements = list(starmap(Statement, syntax.statements(text)))
        lasts = (s for s in statements if "}" in s.rest and not s.name.startswith("!"))
        return cls(statements).replaced({last: _apart_from_brace(last) for last in lasts})

    def __str__(self) -> str:
        return "".join([f"{s.gap}{s.prefix}{s.opcode}{s.rest}" for s in self.statements])

    @cached_property
    def entities(self) -> list[ParsedFunction | Statement]:
        """Returns the functions and the other top-level statements, in order."""
        entities: list[ParsedFunction | Statement] = []
        statements = iter(self.statements)
        for first in statements:
            is_defined = first.opcode == "define"
            body = [*takewhile(lambda s: s.opcode != "}", statements)] if is_defined else []
            entities.append(ParsedFunction(first, body) if first.opcode in HEADERS else first)
        return entities

    @cached_property
    def functions(self) -> dict[str, ParsedFunction]:
        """Returns the defined and the declared functions, by name."""
        return {
            entity.name: entity for entity in self.entities if isinstance(entity, ParsedFunction)
        }

    @cached_property
    def defined(self) -> dict[str, ParsedFunction]:
        return {name: function for name, function in self.functions.items() if function.is_defined}

    @cached_property
    def named(self) -> dict[str, Statement]:
        """Returns the other entities by name, such as @table, !7, #0 or the target's `triple`."""
        others = (entity for entity in self.entities if isinstance(entity, Statement))
        return {s.name or s.items[1]: s for s in others if s.rest or s.name}

    @property
    def symbols(self) -> set[str]:
        variables = (syntax.unquoted(name) for name in self.named if name[0] == "@")
        return {*self.functions, *variables}

    @property
    def triple(self) -> str:
        return syntax.unquoted(self.named["triple"].items[-1]) if "triple" in self.named else ""

    def lines(self) -> dict[Statement, int]:
        """Returns the line of each statement's opcode, counted from 1."""
        lines, line = {}, 1
        for statement in self.statements:
            lines[statement] = line = line + (statement.gap + statement.prefix).count("\n")
            line += statement.rest.count("\n")
        return lines

    def reached(self, entry: str) -> set[str]:
        """Returns the names of a function and of all the symbols that it can reach."""

        def used_by(name: str) -> Iterator[str]:
            return _symbols_in(self.functions[name].body if name in self.functions else ())

        return reachable(used_by, entry)

    def reduced_to(self, entry: str) -> Module:
        """Returns the module without the symbols and the metadata that only other entries use."""
        variables = {syntax.unquoted(name): s for name, s in self.named.items() if name[0] == "@"}
        parts = {name: [s] for name, s in variables.items()}
        parts |= {name: [f.header, *f.body] for name, f in self.functions.items()}
        kept = reachable(
            lambda name: _symbols_in(parts.get(name, ())),
            entry,
            *(name for name in variables if name.startswith("llvm.")),
            *_symbols_in(s for name, s in self.named.items() if name[0] == "!"),
        )
        unused = {own[0] for name, own in parts.items() if name not in kept}
        statements, rest = [], iter(self.statements)
        for statement in rest:
            if statement not in unused:
                statements.append(statement)
            elif statement.opcode == "define":
                next(s for s in rest if s.opcode == "}")
        nodes = {s.name: s.rest for s in statements if _NODE.fullmatch(s.name)}
        attached = _NODE.findall(" ".join(s.rest for s in statements if s.name not in nodes))
        used = reachable(lambda node: _NODE.findall(nodes.get(node, "")), *attached)
        return Module([s for s in statements if s.name in used or s.name not in nodes])

    def replaced(self, changes: Mapping[Statement, Iterable[Statement]]) -> Module:
        """Returns the module with any number of statements in the place of each key."""
        statements: list[Statement] = []
        for old in self.statements:
            if old in changes:
                statements += changes[old]
            else:
                statements.append(old)
        return Module(statements)

    def with_bodies(self, bodies: Mapping[ParsedFunction, Iterable[Statement]]) -> Module:
        """Returns the module with new labels and instructions in some functions."""
        changes: dict[Statement, Iterable[Statement]] = {s: [] for f in bodies for s in f.body}
        return self.replaced(changes | {f.body[0]: body for f, body in bodies.items()})

    def unused_node(self) -> str:
        """Returns a name for a new node of metadata."""
        numbers = (int(name[1:]) for name in self.named if name[0] == "!" and name[1:].isdecimal())
        return f"!{max(numbers, default=0) + 1}"

    def with_loop_node(self, node: str, wish: str) -> Module:
        """Defines a node that gives the loops which name it one property."""
        definition = Module.parse(f"\n{node} = distinct !{{{node}, {wish}}}\n")
        return Module([*self.statements, *definition.statements])

    def renamed(self, new_names: dict[str, str]) -> Module:
        """Returns the module with new names for some symbols, each spelled as @name."""
        return Module(
            [s.renamed(new_names) if "@" in s.name + s.rest else s for s in self.statements]
        )

    def respelled(self, rule: syntax.Respelling, words: Iterable[str]) -> Module:
        """Applies `syntax.respelled` to each statement whose text has one of the words.

        This is how types, flags and attributes change, wherever they are nested.
        """
        mentions = syntax.searcher(words)
        return Module(
            [
                s.with_text(syntax.respelled(text, rule))
                if mentions(text := s.opcode + s.rest)
                else s
                for s in self.statements
            ]
        )

    def without(self, words: Iterable[str]) -> Module:
        """Returns the module without these flags and attributes, whatever their arguments."""
        unwanted = set(words)

        def rule(items: list[str]) -> list[str]:
            kept = ["" if syntax.keyword(item) in unwanted else item for item in items]
            is_emptied = items[:1] == ["attributes"] and not syntax.fields(items[-1])
            return [*kept[:-1], "{ nounwind }"] if is_emptied else kept  # LLVM has no empty group

        return self.respelled(rule, unwanted)

    def extended(self, callees: Iterable[Callee]) -> Module:
        """Adds what the module lacks of these functions, with the module's own line ends."""
        text = definitions_of(callees, self.symbols)
        if any("\r\n" in statement.gap for statement in self.statements[:16]):
            text = text.replace("\n", "\r\n")
        return Module([*self.statements, *_parsed_once(text).statements])


_parsed_once = lru_cache(maxsize=16)(Module.parse)  # the same bodies join many modules


def _symbols_in(statements: Iterable[Statement]) -> Iterator[str]:
    uses = (use for s in statements if "@" in s.rest for use in s.uses)
    return (use[1:] for use in uses if use[0] == "@")


def _apart_from_brace(statement: Statement) -> list[Statement]:
    """Splits a function's closing brace from its last instruction. Other statements stay whole."""
    *others, (gap, last) = syntax.spaced_items(statement.rest)
    if last != "}":
        return [statement]
    return [replace(statement, rest=syntax.joined(others)), Statement(gap, opcode="}")]


@contextmanager
def collector_paused() -> Iterator[None]:
    """Stops Python's garbage collector from going through a large module again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def reachable(used_by: Callable[[T], Iterable[T]], *entries: T) -> set[T]:
    """Returns the entries and all that they use, directly or not."""
    reached, pending = set(entries), list(entries)
    while pending:
        new = set(used_by(pending.pop())) - reached
        reached |= new
        pending += new
    return reached
