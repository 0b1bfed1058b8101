"""What a module's metadata and attributes say about its instructions and functions."""

from __future__ import annotations

from functools import lru_cache, reduce
from typing import NamedTuple

from softfloat.codegen.ir import syntax
from softfloat.codegen.ir.module import Module, ParsedFunction
from softfloat.codegen.ir.statements import Statement

DECORATIONS = "!spirv.Decorations"
_DEBUG_ATTACHMENTS = ("!dbg", "!DIAssignID")
_SATURATED_CONVERSION, _FP_ROUNDING_MODE = "28", "39"
_SPIRV_ROUNDINGS = {"0": "rte", "1": "rtz", "2": "rtp", "3": "rtn"}


class Location(NamedTuple):
    file: str
    line: int  # 0 where the compiler has merged several
    column: int


class Decorations(NamedTuple):
    """What SPIR-V says of a conversion, beyond its opcode."""

    saturates: bool = False
    rounding: str | None = None


_UNDECORATED = Decorations()


class Metadata:
    def __init__(self, module: Module) -> None:
        self._named = module.named

    def members(self, node: str | None) -> list[list[str]]:
        """Returns the fields of a node, which is named or written out. A missing one has none."""
        definition = self._named.get(node or "")
        return _fields(definition.opcode + definition.rest if definition else node or "")

    def values(self, node: str | None) -> list[str]:
        """Returns the members of a list: strings without their quotes, numbers without a type."""
        members = (field[-1] for field in self.members(node))
        return [syntax.unquoted(member) if member[-1] == '"' else member for member in members]

    def decorations(self, instruction: Statement) -> Decorations:
        if DECORATIONS not in instruction.rest:
            return _UNDECORATED
        listed = map(self.values, self.values(instruction.attachment(DECORATIONS)))
        found = {values[0]: values[-1] for values in listed if values}
        rounding = _SPIRV_ROUNDINGS.get(found.get(_FP_ROUNDING_MODE, ""))
        return Decorations(_SATURATED_CONVERSION in found, rounding)

    def location(self, statement: Statement) -> Location | None:
        """Returns its place in the source, if there is debug information."""
        if "!dbg" not in statement.rest or not (node := statement.attachment("!dbg")):
            return None
        file = self._field(self._field(node, "scope"), "file")
        line, column = (int(self._field(node, name) or "0") for name in ("line", "column"))
        return Location(syntax.unquoted(self._field(file, "filename")), line, column)

    def attributes(self, function: ParsedFunction) -> list[str]:
        """Returns a function's attributes, with those of the groups that it names."""
        own = syntax.items(function.signature.tail)
        groups = (self.members(x) if x[0] == "#" else [[x]] for x in own)
        return [word for group in groups for field in group for word in field]

    def _field(self, node: str, name: str) -> str:
        return next((field[-1] for field in self.members(node) if field[0] == name), "")


@lru_cache(maxsize=1024)  # many instructions share a scope, and many functions a group
def _fields(text: str) -> list[list[str]]:
    return syntax.fields(syntax.items(text)[-1]) if text else []


def without_debug_information(module: Module) -> Module:
    """Removes the nodes of debug information, and all that refers to them."""
    nodes = {
        name
        for name, node in module.named.items()
        if name[:1] == "!" and "!DI" in node.items[-1][:3]
    }
    changes: dict[Statement, list[Statement]] = {}
    for statement in module.statements:
        is_record = statement.opcode.startswith("#dbg_")
        if is_record or statement.name in nodes or statement.name == "!llvm.dbg.cu":
            changes[statement] = []
        elif statement.name.startswith("!"):  # a loop's list of properties may hold its lines
            *words, listed = statement.items
            kept = (" ".join(field) for field in syntax.fields(listed) if field[0] not in nodes)
            changes[statement] = [
                statement.with_text(" ".join([*words, f"!{{{', '.join(kept)}}}"]))
            ]
        elif kinds := [kind for kind in _DEBUG_ATTACHMENTS if kind in statement.rest]:
            changes[statement] = [reduce(Statement.without_attachment, kinds, statement)]
    return module.replaced(changes)
