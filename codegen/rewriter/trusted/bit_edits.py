"""Keeps LLVM from making an instruction for floats of a kernel's own edit of a float's bits.

It would turn `as_uint(x) ^ 0x80000000` into a negation, and NVIDIA's does not keep a NaN's bits.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from softfloat.codegen.ir.flow import Flow, call, with_operands
from softfloat.codegen.ir.module import reachable
from softfloat.codegen.ir.statements import Statement
from softfloat.codegen.ir.syntax import BINARY_OPCODES
from softfloat.codegen.ir.types import Value, mentions_float
from softfloat.codegen.rewriter.trusted.library import StepLibrary
from softfloat.codegen.rewriter.trusted.values import is_float

_EDITS = (BINARY_OPCODES - {"icmp"}) | {
    "trunc"
}  # ptxas would convert a double to store its low half


def keep_in_integers(flow: Flow, library: StepLibrary) -> None:
    """Makes each float untraceable before the kernel takes its bits to change them."""
    users = flow.users()

    def rewritten(statement: Statement) -> Iterator[Statement]:
        if (
            statement.opcode == "bitcast"
            and is_float((x := statement.parse().operands[0]).type)
            and _is_edited(statement, users)
        ):
            yield call(name := f"{statement.name}.untraceable", library.untraceable(x.type), [x])
            statement = with_operands(statement, [Value(x.type, name)])
        yield statement

    for block in flow.blocks.values():
        block[:] = [new for statement in block for new in rewritten(statement)]


def _is_edited(cast: Statement, users: Mapping[str, set[Statement]]) -> bool:
    """Tells whether a value is made from a cast's bits, for more than a comparison."""

    def made_from(statement: Statement) -> set[Statement]:
        is_integer = statement.opcode not in ("icmp", "call") and not mentions_float(statement.rest)
        return users[statement.name] if is_integer else set()

    edits = (s for s in reachable(made_from, *users[cast.name]) if s.opcode in _EDITS)
    return any(user.opcode != "icmp" for edit in edits for user in users[edit.name])
