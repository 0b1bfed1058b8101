"""Tells which floats an instruction only moves, and which numbers a constant holds."""

from __future__ import annotations

from functools import lru_cache

from softfloat.codegen.ir import constants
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
    """Returns the numbers in a constant, or None for any other value."""
    fmt, numbers = constants.FORMATS.get(value.type.element), []
    for lane in constants.lanes_of(value):
        if lane in ("zeroinitializer", "undef", "poison"):
            numbers.append(0.0)
        elif fmt and constants.is_float_constant(lane):
            numbers.append(constants.number_of(lane, fmt))
        elif lane.removeprefix("-").isdecimal():
            numbers.append(float(lane))
        else:
            return None
    return numbers
