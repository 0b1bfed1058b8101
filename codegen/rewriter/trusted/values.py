"""Tells which floats an instruction only moves, and which numbers a constant holds."""

from __future__ import annotations

import struct
from functools import lru_cache

from softfloat.codegen.ir import syntax
from softfloat.codegen.ir.statements import Statement
from softfloat.codegen.ir.types import Type, Value, mentions_float

_MOVES = ("phi", "select", "freeze", "extractelement", "insertelement", "shufflevector")
_FLOATS = ("half", "float", "double")


def is_float(kind: Type) -> bool:
    """Tells whether a type is one that steps compute with, alone or in a vector."""
    return kind.element in _FLOATS


def is_remark(statement: Statement) -> bool:
    """Tells whether a statement is only there for a debugger."""
    return statement.opcode.startswith("#dbg_") or "@llvm.dbg." in statement.rest


def moved(statement: Statement) -> list[Value]:
    """Returns the floats among which an instruction chooses, or none if it does anything else."""
    if statement.opcode not in _MOVES or not mentions_float(statement.rest):
        return []
    return [x for x in statement.parse().operands if is_float(x.type)]


def type_made_by(statement: Statement) -> Type | None:
    """Returns the type of an instruction's result, or None if its text does not tell."""
    _, kind, operands, *_ = statement.parse()
    if statement.opcode == "extractelement":
        return operands[0].type.lane if operands[0].type.lanes else None
    if statement.opcode == "shufflevector":
        lanes = operands[2].type.lanes
        return Type(operands[0].type.element, lanes) if operands[0].type.lanes and lanes else None
    return kind


@lru_cache(maxsize=4096)
def literals(value: Value) -> list[float] | None:
    """Returns the numbers in a constant, as LLVM prints it, or None for any other value."""
    if value.name in ("zeroinitializer", "undef", "poison"):
        return [0.0]
    try:
        lanes = syntax.fields(value.name) or [[value.name]]
        return [_number(lane[-1]) for lane in lanes] if value.name[:1] in "<s-0123456789" else None
    except (ValueError, struct.error):
        return None


def _number(text: str) -> float:
    if text in ("undef", "poison"):
        return 0.0
    if text.startswith("0x"):
        code, digits = (">e", text[3:]) if text[2] == "H" else (">d", text[2:].zfill(16))
        return float(struct.unpack(code, bytes.fromhex(digits))[0])
    return float(text)
