"""Keeps wide vectors away from the builtins of PoCL's SPIR library.

In PoCL 3.1, many of those lose an argument that is wider than the processor's registers. Its
OpenCL C builtins do not, and compute such a vector by halves.
"""

from __future__ import annotations

import re

from softfloat.codegen.ir.builder import Builder, Callee, declared
from softfloat.codegen.ir.module import Module
from softfloat.codegen.ir.statements import Statement
from softfloat.codegen.ir.types import VOID, Type, Value

_WIDEST = 256  # bits, as in AVX
_OF_WIDE_FLOATS = re.compile(r"_Z\d+(?!\d|convert|shuffle)[a-z0-9_]+Dv(16_[fd]|8_d)")


def with_narrow_builtins(text: str) -> str:
    """Returns LLVM text in which each builtin of wide floats calls its form for fewer lanes."""
    if not _OF_WIDE_FLOATS.search(text):
        return text
    module, changes, callees = Module.parse(text), dict[Statement, list[Statement]](), []
    for symbol, function in module.functions.items():
        signature = function.signature
        result, parameters = signature.type or VOID, [x.type for x in signature.operands]
        is_builtin = symbol not in module.defined and _OF_WIDE_FLOATS.match(symbol)
        if is_builtin and result.lanes == parameters[0].lanes:  # it works lane by lane
            convention = "spir_func" if "spir_func" in signature.words else ""
            changes[function.header] = []
            callees.append(_builtin(symbol, result, parameters, convention))
    return str(module.replaced(changes).extended(callees))


def _builtin(symbol: str, result: Type, parameters: list[Type], convention: str) -> Callee:
    """Declares a builtin that is narrow enough, and defines any other by its halves."""
    if result.lanes * parameters[0].bits <= _WIDEST:
        return declared(symbol, result, parameters, convention)
    builder, lanes = Builder(), result.lanes // 2
    given, half_result = list(map(builder.parameter, parameters)), Type(result.element, lanes)
    stored = half_result.of_integers(32) if symbol.endswith("i") else half_result  # as by remquo

    def shuffled(x: Value, y: Value, chosen: range) -> Value:
        mask = f"<{len(chosen)} x i32> <{', '.join(f'i32 {lane}' for lane in chosen)}>"
        return builder.emit(Type(x.type.element, len(chosen)), f"shufflevector {x}, {y}, {mask}")

    def half_of(x: Value, half: int) -> Value:
        if x.type.address_space is not None:
            narrower = Type(x.type.element.replace(f"<{result.lanes} x", f"<{lanes} x"))
            return builder.address(stored, builder.cast("bitcast", x, narrower), half)
        return shuffled(x, x, range(half * lanes, (half + 1) * lanes)) if x.type.lanes else x

    low, high = ([half_of(x, half) for x in given] for half in (0, 1))
    half_symbol = symbol.replace(f"Dv{result.lanes}_", f"Dv{lanes}_")
    narrow = _builtin(half_symbol, half_result, [x.type for x in low], convention)
    whole = shuffled(builder.call(narrow, low), builder.call(narrow, high), range(result.lanes))
    return builder.define(symbol, whole, convention, "internal")
