"""Gives each value of a float type the integer type of its width, which has the same layout."""

from __future__ import annotations

import re

from softfloat.codegen.builtins import spellings
from softfloat.codegen.ir import constants, syntax
from softfloat.codegen.ir.module import Module, ParsedFunction
from softfloat.codegen.ir.statements import CALLS, Statement
from softfloat.codegen.ir.types import Type
from softfloat.codegen.rewriter.without import symbols
from softfloat.codegen.rewriter.without.layouts import require_same_layout
from softfloat.codegen.rewriter.without.retyping import (
    Retyping,
    require_none,
    with_symbols,
    without_unused,
)
from softfloat.spec.formats import F16, F64, UNSIGNED_OF_WIDTH, Float

_COPIES = re.compile(r"async_work_group_\w*copy|__spirv_GroupAsyncCopy")
_ONLY_FOR_FLOATS = re.compile(r"\w*printf|llvm\.arithmetic\.fence")
_FEATURES = {F64: ("cl_doubles", "cl_khr_fp64"), F16: ("cl_khr_fp16",)}


class _ToIntegers(Retyping):
    def __init__(self, fmt: Float) -> None:
        super().__init__(fmt.spelling.llvm)
        self._format = fmt

    def new_type(self, kind: Type) -> Type:
        return kind.of_integers(self._format.bits)

    def new_constant(self, kind: Type, item: str) -> str:
        opening, inside, closing = syntax.opened(item)
        if closing:
            return opening + self._of_text(inside) + closing
        pattern, bits = constants.pattern_of(item, self._format), self._format.bits
        return str(pattern - ((pattern >> (bits - 1)) << bits))

    def is_invalid(self, word: str) -> bool:
        return word in syntax.FAST_MATH or word == "nofpclass"

    def of_statement(self, statement: Statement) -> Statement:
        new = super().of_statement(statement)
        is_changed = new is not statement and "!fpmath" in new.rest
        return new.without_attachment("!fpmath") if is_changed else new


def with_integers_for(fmt: Float, module: Module) -> Module:
    """Returns the module without the float, or raises `StillNeeded` if it computes with it."""
    retyping = _ToIntegers(fmt)

    def needs_type(function: ParsedFunction) -> bool:
        return retyping.is_in(function.header.rest) or symbols.names_type(function.name, fmt)

    declared = [f for f in module.functions.values() if not f.is_defined and needs_type(f)]
    users = [s for s in module.statements if retyping.is_in(s.opcode + s.rest)]
    if not (declared or users):
        return module
    require_same_layout(module, Type(retyping.element), Type(f"i{fmt.bits}"))
    foreign = {f.name for f in declared if not _only_moves(f.name)}
    obstacles = {s: reason for s in users if (reason := _obstacle(s, module, retyping))}
    for statement in (s for s in module.statements if "@" in s.rest and s.opcode != "declare"):
        for name in foreign.intersection(use[1:] for use in statement.uses if use[0] == "@"):
            obstacles[statement] = _unknown(name, retyping)
    require_none(module, retyping.element, obstacles)

    module = without_unused(module, declared)
    renamed = {f.name: symbols.for_integers(f.name, fmt) for f in declared}
    renamed = {old: new for old, new in renamed.items() if old != new and old in module.functions}
    module = Module([_recorded(retyping.of_statement(s), fmt) for s in module.statements])
    return with_symbols(module, renamed)


def _only_moves(symbol: str) -> bool:
    """Tells whether a builtin has an overload for integers that does the same to their bits."""
    name = spellings.plain_name(symbol)
    if _ONLY_FOR_FLOATS.fullmatch(name):
        return False
    return bool(_COPIES.fullmatch(name)) or not spellings.may_compute(symbol)


def _obstacle(statement: Statement, module: Module, retyping: Retyping) -> str | None:
    """Returns the reason why a statement that has the type cannot have integers in its place."""
    opcode = statement.opcode
    if opcode in spellings.FLOAT_OPCODES or statement.is_unknown:
        return f"the model cannot replace this {opcode}"
    if opcode == "atomicrmw" and (operation := statement.parse().words[-1]).startswith("f"):
        return f"the model has no atomicrmw {operation}"
    callee = statement.parse().callee if opcode in CALLS else None
    if callee and callee not in module.defined and not _only_moves(callee):
        return _unknown(callee, retyping)
    return retyping.computing_constant(statement)


def _unknown(symbol: str, retyping: Retyping) -> str:
    name = spellings.plain_name(symbol)
    if name.endswith("printf"):
        return f"printf takes a {retyping.element}; print its bits as integers, or leave it out"
    if spellings.meaning_of(symbol):
        return f"the model cannot replace this use of {name}"
    return f"{name} has a {retyping.element} in its type, and the model does not define it"


def _recorded(statement: Statement, fmt: Float) -> Statement:
    """Returns a node of metadata that no longer names the type, as an argument's or a feature."""
    if not (statement.name.startswith("!") and statement.items[-1].startswith("!{")):
        return statement
    integer = UNSIGNED_OF_WIDTH[fmt.bits].opencl
    text = re.sub(rf'(?<=!"){fmt.opencl}(?=\d*[*" ])', integer, statement.opcode + statement.rest)
    for feature in _FEATURES[fmt]:
        text = re.sub(rf', !"{feature}"|!"{feature}"(, )?', "", text)
    return statement.with_text(text)
