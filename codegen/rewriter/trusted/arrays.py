"""Finds the private arrays that do nothing but hold floats for their own function."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from softfloat.codegen.ir.flow import Flow
from softfloat.codegen.ir.module import reachable
from softfloat.codegen.ir.statements import Statement
from softfloat.codegen.ir.types import Type
from softfloat.codegen.rewriter.trusted.values import is_float, is_remark

ADDRESSING = ("getelementptr", "bitcast", "addrspacecast")


class Array(NamedTuple):
    """A private variable whose address goes nowhere, and which holds floats of one format."""

    name: str
    places: set[str]  # its own name, and the addresses that are computed from it
    loads: list[Statement]
    writes: list[Statement]  # its stores, and the calls that clear it or mark its lifetime


def private_arrays(flow: Flow) -> Iterator[Array]:
    users = flow.users()

    def derived(name: str) -> list[str]:
        return [user.name for user in users[name] if user.opcode in ADDRESSING]

    for alloca in (s for s in flow.instructions() if s.opcode == "alloca"):
        places = reachable(derived, alloca.name)
        uses = [user for place in places for user in users[place] if not is_remark(user)]
        accessed = [_accessed(user) for user in uses if not _is_harmless(user)]
        if len({kind.element for kind in accessed}) == 1 and is_float(accessed[0]):
            loads = [user for user in uses if user.opcode == "load"]
            yield Array(alloca.name, places, loads, [user for user in uses if not user.name])


def _is_harmless(user: Statement) -> bool:
    """Tells whether an instruction only computes an address, or at most fills the array with 0."""
    if user.opcode == "call" and "@llvm.memset." in user.rest:
        return user.parse().operands[1].name == "0"
    return user.opcode in ADDRESSING or "@llvm.lifetime." in user.rest


def _accessed(user: Statement) -> Type:
    """Returns the type that a plain load or store moves. Any other use counts as one of bytes."""
    if user.opcode not in ("load", "store") or (parts := user.parse()).words:
        return Type("i8")
    return parts.operands[0].type if user.opcode == "store" else parts.type or Type("i8")
