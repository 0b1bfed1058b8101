"""Makes zeros of the lanes that a kernel never sets, such as the fourth of a 3D coordinate.

A trace records whole vectors, and a replay takes a result only where all the operands agree. So
the device and the model must have the same bits even in lanes that nothing uses.
"""

from __future__ import annotations

import re
from dataclasses import replace

from softfloat.codegen.ir.module import Module, ParsedFunction
from softfloat.codegen.ir.statements import Statement

_UNSET = re.compile(r"(?<= )(undef|poison)\b")


def with_zeros_in_unset_lanes(module: Module) -> Module:
    """Returns the module in which each vector, and each variable that is one, starts as zeros."""
    changes: dict[Statement, list[Statement]] = {}
    for function in module.defined.values():
        for statement in function.body:
            if statement.opcode in ("insertelement", "shufflevector"):
                rest = _UNSET.sub("zeroinitializer", statement.rest)
                changes[statement] = [replace(statement, rest=rest)]
            elif statement.opcode == "call" and "@llvm.lifetime." in statement.rest:
                changes[statement] = []  # it would undo the clearing
        first = next(s for s in function.body if not (s.is_label or s.opcode == "alloca"))
        changes[first] = _clearings(function, first) + changes.get(first, [first])
    return module.replaced(changes)


def _clearings(function: ParsedFunction, first: Statement) -> list[Statement]:
    """Returns a store for each vector that is allocated before `first`, and loaded as such."""
    variables = function.body[: function.body.index(first)]
    kinds = {s.name: s.parse().type for s in variables if s.rest.startswith(" <")}
    stores = {}
    for load in (s.parse() for s in function.body if kinds and s.opcode == "load"):
        address = load.operands[0]
        if address.name in kinds and kinds[address.name] == load.type:
            stores[address.name] = f" {load.type} zeroinitializer, {address}, align 1"
    return [Statement("\n  ", opcode="store", rest=rest) for rest in stores.values()]
