"""Prepares the indices of addresses and of lanes for a module's 64-bit integers to be split.

An index of 64 bits is cut to 32, as the target itself would cut it. An address that leads into a
vector of 64-bit lanes takes its last step apart, since the vector's lanes will be half as wide.
"""

from __future__ import annotations

from itertools import count

from softfloat.codegen.ir import flow, syntax
from softfloat.codegen.ir.module import Module
from softfloat.codegen.ir.statements import Statement
from softfloat.codegen.ir.types import LONG, Type, type_of

Fields = list[list[str]]  # the items between the commas of an instruction or an expression
_FIRST_INDEX = {"getelementptr": 2, "extractelement": 1, "insertelement": 2, "alloca": 1}
# The last of these words opens the bracket of a constant address.
_OF_AN_ADDRESS = ("getelementptr", "inbounds", "nuw", "nusw")
# Only a statement with one of these can hold such an address. "w (" ends both nuw and nusw.
_OPENINGS = ("getelementptr (", "inbounds (", "w (")


def with_plain_indices(module: Module) -> Module:
    """Returns the module with only 32-bit indices, none of which counts a vector's 64-bit lanes."""
    indices = _Indices(module)
    module = module.respelled(indices.in_constants, _OPENINGS)
    indexing = (s for s in module.statements if s.opcode in _FIRST_INDEX)
    return module.replaced({s: indices.in_instruction(s) for s in indexing})


class _Indices:
    def __init__(self, module: Module) -> None:
        self._named, self._numbers = module.named, count()

    def in_constants(self, items: list[str]) -> list[str]:
        return [
            self._constant(item) if item.startswith(_OF_AN_ADDRESS) and item[-1] == ")" else item
            for item in items
        ]

    def _constant(self, address: str) -> str:
        given = syntax.fields(address)
        fields = given[:2] + [["i32", *x[1:]] if x[0] == "i64" else x for x in given[2:]]
        opening = syntax.opened(address)[0]
        if pointers := self._pointers_into_vector(fields):
            vector, lane = pointers
            start = f"bitcast ({vector} getelementptr ({_text(fields[:-1])}) to {lane})"
            return f"{opening}i64, {lane} {start}, {_text(fields[-1:])})"
        return address if fields == given else f"{opening}{_text(fields)})"

    def in_instruction(self, statement: Statement) -> list[Statement]:
        before: list[Statement] = []

        def computed(text: str) -> str:
            before.append(flow.instruction(text, f"%softfloat.index.{next(self._numbers)}"))
            return before[-1].name

        def narrow(index: str) -> str:
            return computed(f"trunc i64 {index} to i32") if index[0] == "%" else index

        given, first = syntax.fields(f"({statement.rest})"), _FIRST_INDEX[statement.opcode]
        tail = [field for field in given if field[0].startswith("!")]
        fields = given[:first] + [
            ["i32", narrow(" ".join(field[1:]))] if field[0] == "i64" else field
            for field in given[first : len(given) - len(tail)]
        ]
        if statement.opcode == "getelementptr" and (pointers := self._pointers_into_vector(fields)):
            vector, lane = pointers
            start = computed(f"getelementptr {_text(fields[:-1])}")
            fields = [["i64"], [lane, computed(f"bitcast {vector} {start} to {lane}")], fields[-1]]
        if fields + tail == given:
            return [statement]
        return [*before, statement.with_text(f"{statement.opcode} {_text(fields + tail)}")]

    def _pointers_into_vector(self, fields: Fields) -> tuple[str, str] | None:
        """Returns the types of pointers to a vector and to its lane, if an address ends in one."""
        kind = fields[0][-1]
        for index in fields[3:-1]:
            kind = self._member(kind, index[-1])
        if len(fields) < 4 or (vector := type_of(kind)).lane != LONG:
            return None
        base = type_of(fields[1][0])
        return _pointer_like(base, vector), _pointer_like(base, LONG)

    def _member(self, kind: str, index: str) -> str:
        """Returns the type of an array's elements, or of a struct's member."""
        if kind[0] == "%":
            kind = self._named[kind].items[-1]
        if kind[0] == "[":
            return syntax.fields(kind)[0][-1]
        members = syntax.fields(syntax.fields(kind)[0][0] if kind[0] == "<" else kind)
        return members[int(index) if index.isdecimal() else 0][0]


def _pointer_like(base: Type, pointee: Type) -> str:
    is_typed = base.element.endswith("*")
    return f"{pointee} addrspace({base.address_space})*" if is_typed else str(base)


def _text(fields: Fields) -> str:
    return ", ".join(map(" ".join, fields))
