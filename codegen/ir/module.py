"""A parsed LLVM module, which prints back byte for byte wherever it was not edited.

It knows no more of LLVM's grammar than it needs, so text of any version passes through. A module is
never changed: each edit gives a new one, which shares the statements that stay.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import starmap
from typing import TypeVar

from softfloat.codegen.ir import syntax
from softfloat.codegen.ir.builder import Callee, definitions_of
from softfloat.codegen.ir.statements import HEADERS, Statement
from softfloat.codegen.ir.types import Value

KERNEL_CONVENTIONS = frozenset({"spir_kernel", "ptx_kernel", "amdgpu_kernel"})
T = TypeVar("T")


@dataclass(eq=False)
class Function:
    header: Statement
    body: list[Statement]  # its labels and instructions, of which a declaration has none

    @property
    def name(self) -> str:
        return self.header.parts.callee or ""

    @property
    def is_defined(self) -> bool:
        return self.header.opcode == "define"

    @property
    def parameters(self) -> Sequence[Value]:
        return self.header.parts.operands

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
        rest, tail, end = self.header.rest, self.header.parts.tail, 0
        for start, stop in syntax.spans(tail):
            if not tail.startswith(("unnamed_addr", "local_unnamed_addr", "addrspace"), start):
                break
            end = stop
        end += len(rest) - len(tail)
        return replace(self.header, rest=f"{rest[:end]} {attribute}{rest[end:]}")


@dataclass(eq=False)
class Module:
    statements: list[Statement]

    @classmethod
    def parse(cls, text: str) -> Module:
        """Accepts any text. Only LLVM can tell whether it is valid."""
        statements = []
        for statement in starmap(Statement, syntax.statements(text)):
            if statement.rest.endswith("}") and statement.items[-1] == "}":
                statements += _apart_from_brace(statement)
            else:
                statements.append(statement)
        return cls(statements)

    def __str__(self) -> str:
        return "".join(map(str, self.statements))

    @cached_property
    def functions(self) -> dict[str, Function]:
        """Returns the defined and the declared functions, by name."""
        return {function.name: function for function, _ in self.walk() if function}

    def walk(self) -> Iterator[tuple[Function | None, list[Statement]]]:
        """Yields each function with its statements, and each other statement alone."""
        statements = iter(self.statements)
        for first in statements:
            body = []
            while first.opcode == "define" and (statement := next(statements)).opcode != "}":
                body.append(statement)
            yield Function(first, body) if first.opcode in HEADERS else None, [first, *body]

    @cached_property
    def named(self) -> dict[str, Statement]:
        """Returns the variables, metadata nodes and attribute groups, by names such as !7 or #0."""
        found = {s.name: s for s in self.statements if s.name.startswith(("@", "!"))}
        return found | {s.items[1]: s for s in self.statements if s.opcode == "attributes"}

    @property
    def symbols(self) -> set[str]:
        variables = (syntax.unquoted(name) for name in self.named if name[0] == "@")
        return {*self.functions, *variables}

    @property
    def triple(self) -> str:
        targets = (s.items for s in self.statements if s.opcode == "target")
        return next((syntax.unquoted(items[-1]) for items in targets if "triple" in items), "")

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
            body = self.functions[name].body if name in self.functions else ()
            uses = (use for s in body if "@" in s.rest for use in s.uses)
            return (use[1:] for use in uses if use[0] == "@")

        return reachable(used_by, entry)

    def replaced(self, changes: Mapping[Statement, Iterable[Statement]]) -> Module:
        """Returns the module with any number of statements in the place of each key."""
        return Module([new for old in self.statements for new in changes.get(old, (old,))])

    def renamed(self, new_names: dict[str, str]) -> Module:
        """Returns the module with new names for some symbols, each spelled as @name."""
        return Module([s.renamed(new_names) if "@" in str(s) else s for s in self.statements])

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
        return Module([*self.statements, *Module.parse(text).statements])


def _apart_from_brace(last: Statement) -> list[Statement]:
    """Splits a function's closing brace from its last instruction."""
    end = ([0] + [end for _, end in syntax.spans(last.rest)])[-2]
    return [replace(last, rest=last.rest[:end]), Statement(last.rest[end:-1], opcode="}")]


def reachable(used_by: Callable[[T], Iterable[T]], entry: T) -> set[T]:
    """Returns the entry and all that it uses, directly or not."""
    reached, pending = {entry}, [entry]
    while pending:
        new = set(used_by(pending.pop())) - reached
        reached |= new
        pending += new
    return reached
