"""One statement of a module, and its operands, which are parsed only when they are asked for."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

from softfloat.codegen.ir import syntax
from softfloat.codegen.ir.syntax import BINARY_OPCODES, CAST_OPCODES, EXPRESSION_OPCODES
from softfloat.codegen.ir.types import VOID, Type, Value, type_of

CALLS, HEADERS = ("call", "invoke", "callbr"), ("define", "declare")
_LIKE_CALLS = frozenset(CALLS + HEADERS)
INLINE_ASSEMBLY = "inline assembly"


class Instruction(NamedTuple):
    """The parts of an instruction, or of a function's header, which is shaped like a call."""

    words: tuple[str, ...]  # before the first type: flags, a predicate, a convention or attributes
    type: Type | None  # of the result; None where that takes more than the instruction to tell
    operands: Sequence[Value] = ()  # or arguments, or parameters
    tail: str = ""  # all that follows them, as it is spelled
    callee: str | None = None  # or the header's own function; None for an indirect call


@dataclass(eq=False, slots=True)
class Statement:
    """An instruction, a label, a function's header or closing brace, or a top-level entity.

    Its text is `gap + prefix + opcode + rest`. It is never changed: edits make new statements.
    """

    gap: str = "\n"  # the space and comments before it
    prefix: str = ""  # such as `%x = tail `
    name: str = ""  # what the prefix defines, such as %x, @table or !7
    opcode: str = ""  # or the first word of another statement, or a label with its colon
    rest: str = ""

    @property
    def is_label(self) -> bool:
        return self.opcode.endswith(":")

    @property
    def is_unknown(self) -> bool:
        """Tells whether it is an instruction that a later LLVM has added."""
        return self.name[:1] == "%" and self.opcode != "type" and self.opcode not in syntax.OPCODES

    @property
    def uses(self) -> list[str]:
        """Returns the values, labels, symbols and named types that it mentions."""
        return syntax.names(self.rest)

    @property
    def items(self) -> list[str]:
        return syntax.items(self.opcode + self.rest)

    def parse(self) -> Instruction:
        """Parses an instruction or a function's header."""
        spaced = syntax.spaced_items(self.rest)
        items = [item for _, item in spaced]
        for first, item in enumerate(items):
            if syntax.is_type(item):
                parse = _call if self.opcode in _LIKE_CALLS else _instruction
                kind, operands, callee, end = parse(self.opcode, items, first)
                return Instruction(
                    tuple(items[:first]), kind, operands, syntax.joined(spaced[end:]), callee
                )
        return Instruction((), VOID, tail=self.rest)

    def attachment(self, kind: str) -> str | None:
        """Returns the metadata node that is attached under a name such as !dbg."""
        pairs = pairwise(item for item in self.items if item != "distinct")
        return next((node for name, node in pairs if name == kind), None)

    def without_attachment(self, kind: str) -> Statement:
        spaced = syntax.spaced_items(self.rest)
        for at in (at for at, (_, item) in enumerate(spaced) if item == kind):
            start = at - 1 if spaced[at - 1][1] == "," else at
            return replace(self, rest=syntax.joined(spaced[:start] + spaced[at + 2 :]))
        return self

    def with_more_operands(self, operands: Sequence[Value]) -> Statement:
        """Returns a direct call with more arguments, or a header with more parameters."""
        spaced = syntax.spaced_items(self.rest)
        at = next(i for i, (_, item) in enumerate(spaced) if item.startswith("@")) + 1
        space, listed = spaced[at]
        extended = ", ".join(filter(None, [listed[1:-1].strip(), *map(str, operands)]))
        spaced = [*spaced[:at], (space, f"({extended})"), *spaced[at + 1 :]]
        return replace(self, rest=syntax.joined(spaced))

    def with_text(self, text: str) -> Statement:
        """Returns it with other text after its prefix."""
        _, _, _, opcode, rest = syntax.statements(f"%x = {text}")[0]
        return replace(self, opcode=opcode, rest=rest)

    def renamed(self, new_names: dict[str, str]) -> Statement:
        """Returns it with new names for what it defines and uses. A label is named as %label."""
        prefix, name, rest = (
            syntax.renamed(text, new_names) for text in (self.prefix, self.name, self.rest)
        )
        opcode = syntax.renamed(f"%{self.opcode}", new_names)[1:] if self.is_label else self.opcode
        return Statement(self.gap, prefix, name, opcode, rest)


_Parsed = tuple[Type | None, list[Value], str | None, int]  # and how many items they took


def _call(opcode: str, items: list[str], first: int) -> _Parsed:
    # The callee may come after its whole type, whose parameters are in brackets too.
    at = first + (2 if items[first + 1].startswith("(") else 1)
    at += items[at] in ("dso_local_equivalent", "no_cfi")
    callee = syntax.unquoted(items[at]) if items[at][0] == "@" else None
    if items[at] == "asm":
        callee = INLINE_ASSEMBLY
    while items[at][0] != "(" and at + 1 < len(items):
        at += 1
    arguments = [_argument(field, opcode in HEADERS) for field in syntax.fields(items[at])]
    return type_of(items[first]), arguments, callee, at + 1


def _argument(items: list[str], is_parameter: bool) -> Value:
    kind, *others = items
    start = len(others) - 1
    if is_parameter and not items[-1].startswith("%"):  # it has no name
        start += 1
    elif start > 0:
        start = next((i for i, item in enumerate(others) if item in EXPRESSION_OPCODES), start)
    return Value(type_of(kind), " ".join(others[start:]), tuple(others[:start]))


def _instruction(opcode: str, items: list[str], first: int) -> _Parsed:
    """Reads the operands up to the first field that is none, such as `align 4`."""
    items, operands, at = [*items, "", ""], [], first
    kind = first_type = type_of(items[first])
    while True:
        if at == first or not (opcode in BINARY_OPCODES or opcode == "phi"):
            kind, at = type_of(items[at]), at + 1
        if items[at] not in (",", ""):  # or it is a bare type, as of `load float, ptr %p`
            end = _end_of_value(items, at)
            value = syntax.fields(items[at])[0] if opcode == "phi" else items[at:end]
            operands.append(Value(kind, " ".join(value)))
            at = end
        is_second = opcode in BINARY_OPCODES and len(operands) == 1
        if items[at] != "," or not (is_second or syntax.is_type(items[at + 1])):
            break
        at += 1
    if opcode in CAST_OPCODES:
        return type_of(items[at + 1]), operands, None, at + 2
    return _result(opcode, first_type, operands), operands, None, at


def _end_of_value(items: list[str], at: int) -> int:
    """Returns where a value ends. One such as `getelementptr inbounds (...)` has several items."""
    if items[at] in EXPRESSION_OPCODES:
        while items[at] and (items[at][-1] != ")" or items[at].startswith("inrange")):
            at += 1
    return at + 1


def _result(opcode: str, first_type: Type, operands: list[Value]) -> Type | None:
    if opcode in ("icmp", "fcmp"):
        return first_type.of_integers(1)
    if opcode in BINARY_OPCODES or opcode in ("fneg", "load", "phi", "freeze", "insertelement"):
        return first_type
    return operands[1].type if opcode in ("select", "atomicrmw") else None
