"""Puts one type in the place of another in LLVM's text, with its constants, however nested."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping

from softfloat.codegen.ir import constants, syntax
from softfloat.codegen.ir.metadata import Metadata
from softfloat.codegen.ir.module import Module, ParsedFunction
from softfloat.codegen.ir.statements import Statement
from softfloat.codegen.ir.types import Type, type_of
from softfloat.errors import SoftfloatError

_INTEGER = re.compile(r"[-+]?\d|[us]0x")
_COMPUTING = syntax.EXPRESSION_OPCODES - {"getelementptr", "bitcast", "addrspacecast"}
_EXPRESSION = re.compile(rf"(?<![\w.@%\"])({'|'.join(_COMPUTING)})(?: \w+)? ?\((?=(.*))")
_MOST_LISTED = 8


class StillNeeded(SoftfloatError):
    """This is raised for a module that cannot do without a type."""


class Retyping(ABC):
    """Respells each scalar, vector and constant of the type `element`."""

    def __init__(self, element: str) -> None:
        self.element = element
        # Strings and comments are matched too, so that a type's name in one is passed over.
        self._types = re.compile(
            rf'"[^"]*"|;.*|(<\s*\d+\s*x\s+{element}\s*>|(?<![-\w.$%@!#]){element}(?![-\w.$:]))'
        )

    @abstractmethod
    def new_type(self, kind: Type) -> Type:
        """Returns what stands for a scalar or a vector of the old type."""

    @abstractmethod
    def new_constant(self, kind: Type, item: str) -> str:
        """Returns what stands for a number, or for a vector that is written out."""

    @abstractmethod
    def is_invalid(self, word: str) -> bool:
        """Tells whether the new type cannot have a flag or an attribute that the old one can."""

    def is_in(self, text: str) -> bool:
        return self.element in text and any(self._types.findall(text))

    def computing_constant(self, statement: Statement) -> str | None:
        """Describes a constant expression that may compute with the type, if there is one."""
        for opcode, following in _EXPRESSION.findall(statement.rest):
            if self.is_in(syntax.items(f"({following}")[0]):
                return f"a constant expression computes {opcode} with {self.element}"
        return None

    def of_type(self, kind: Type) -> Type:
        """Returns any type, such as a struct or a typed pointer, with the new one inside it."""
        return type_of(self._with_new_types(str(kind)))

    def of_statement(self, statement: Statement) -> Statement:
        text = statement.opcode + statement.rest
        return statement.with_text(self._of_text(text)) if self.is_in(text) else statement

    def _with_new_types(self, text: str) -> str:
        return self._types.sub(lambda m: str(self.new_type(type_of(m[1]))) if m[1] else m[0], text)

    def _of_text(self, text: str, awaited: Type | None = None) -> str:
        """Respells a run of items. `awaited` is the type of a value that comes first in it."""
        spaced = syntax.spaced_items(text)
        items = [item for _, item in spaced]
        pairs = zip(spaced, self._of_items(items, awaited), strict=True)
        kept = [(gap, item) for (gap, _), item in pairs if item]
        return syntax.joined(kept) + text[len(syntax.joined(spaced)) :]

    def _of_items(self, items: list[str], awaited: Type | None) -> Iterator[str]:
        """Yields each item respelled, or "" for one that must go."""
        of_phi = None  # a phi names its type once, before all its values
        for at, item in enumerate(items):
            opening, inside, closing = syntax.opened(item)
            is_vector = opening == "<" and not inside.startswith("{")
            if self.is_invalid(syntax.keyword(item)) and self._is_of_old_type(items, at):
                yield ""
            elif self._is_old(item):
                awaited = type_of(item)
                of_phi = awaited if items[0] == "phi" else None
                yield str(self.new_type(awaited))
            elif awaited and (is_vector or _is_number(item) or opening.startswith("splat")):
                yield self.new_constant(awaited, item)
                awaited = None
            elif closing:
                yield opening + self._of_text(inside, of_phi) + closing
            else:
                awaited = None if item[0] in ",%@" else awaited
                yield self._with_new_types(item)

    def _is_old(self, item: str) -> bool:
        return self.element in item and type_of(item).element == self.element

    def _is_of_old_type(self, items: list[str], at: int) -> bool:
        """Tells whether the flag or attribute at that place belongs to a value of the old type.

        That of a parameter follows its type, and that of a result comes before it.
        """
        start = max((i + 1 for i, item in enumerate(items[:at]) if item == ","), default=0)
        if items[0] == "select":  # its first type is its condition's
            start = items.index(",")
        kind = next(item for item in items[start:] if syntax.is_type(item))
        return self.is_in(kind) and not kind.endswith("*")


def _is_number(item: str) -> bool:
    return bool(_INTEGER.match(item)) or constants.is_float_constant(item)


def require_none(module: Module, what: str, obstacles: Mapping[Statement, str]) -> None:
    """Raises `StillNeeded` if any statement has a reason to keep the type that `what` names."""
    if not obstacles:
        return
    metadata, listed = Metadata(module), []
    for function, statement in _with_functions(module):
        if reason := obstacles.get(statement):
            source = metadata.location(statement)
            place = f"{source.file}:{source.line}, in {function}" if source else f"in {function}"
            listed.append(f"{place}: {reason}")
    first, *others = dict.fromkeys(listed)
    lines = [first, *others[: _MOST_LISTED - 1]]
    if len(others) >= _MOST_LISTED:
        lines.append(f"and {len(others) - _MOST_LISTED + 1:,} more")
    raise StillNeeded("\n  ".join([f"the module cannot do without {what}:", *lines]))


def _with_functions(module: Module) -> Iterable[tuple[str, Statement]]:
    """Yields each statement, after the name of the function or variable that it is in."""
    for entity in module.entities:
        if isinstance(entity, ParsedFunction):
            yield from ((entity.name, s) for s in (entity.header, *entity.body))
        else:
            yield entity.name, entity


def without_unused(module: Module, declarations: Iterable[ParsedFunction]) -> Module:
    """Removes those of the declarations that nothing uses."""
    users = (s for s in module.statements if "@" in s.rest and s.opcode != "declare")
    used = {name[1:] for s in users for name in s.uses if name[0] == "@"}
    return module.replaced({f.header: [] for f in declarations if f.name not in used})


def with_symbols(module: Module, symbols: Mapping[str, str]) -> Module:
    """Renames declared functions. A name that is then declared twice keeps one declaration."""
    taken, repeated = set(module.functions), []
    for old, new in symbols.items():
        if new in taken:
            repeated.append(module.functions[old].header)
        taken.add(new)
    module = module.replaced({header: [] for header in repeated})
    return module.renamed({f"@{old}": f"@{new}" for old, new in symbols.items()})
