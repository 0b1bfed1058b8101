"""Defines the builtins that a module calls on 64-bit integers, so that those can be split too."""

from __future__ import annotations

import re
from typing import NoReturn

from softfloat.codegen.builtins import native
from softfloat.codegen.builtins.spellings import plain_name
from softfloat.codegen.builtins.stand_ins import NoNativeForm, Platform
from softfloat.codegen.ir.builder import Builder, Callee
from softfloat.codegen.ir.module import Module, ParsedFunction
from softfloat.codegen.ir.types import LONG, NOTHING, VOID
from softfloat.codegen.rewriter.without import symbols
from softfloat.codegen.rewriter.without.retyping import with_symbols

COPIES = ("async_work_group_copy", "async_work_group_strided_copy", "prefetch")
_VECTOR_ACCESS = re.compile(r"(__spirv_ocl_)?v(load|store)(\d+|n)(_R\w+)?")


def _no_answer(*_: object) -> NoReturn:
    raise NoNativeForm("only the module's consumer knows its work-items")


def with_own_builtins(module: Module) -> Module:
    """Returns the module with those builtins defined. Copies are renamed, to copy pairs."""
    declared = [f for f in module.functions.values() if not f.is_defined]
    copies = (f.name for f in declared if plain_name(f.name) in COPIES)
    renamed = {old: new for old in copies if (new := symbols.for_pairs(old)) != old}
    own: dict[ParsedFunction, Callee] = {}
    for function in declared:
        if function.name.startswith("_Z") and (callee := _definition(function)):
            own[function] = callee
    module = module.replaced({function.header: [] for function in own}).extended(own.values())
    module = module.renamed({f"@{old.name}": f"@{new.name}" for old, new in own.items()})
    return with_symbols(module, renamed)


def _definition(builtin: ParsedFunction) -> Callee | None:
    """Returns a function that does a builtin's work, if that has 64-bit integers and can be."""
    words, result, parameters, *_ = builtin.signature
    plain, name = plain_name(builtin.name), f"softfloat{builtin.name}"
    if all(kind and kind.lane != LONG for kind in (result, *(x.type for x in parameters))):
        return None
    convention = "spir_func" if "spir_func" in words else ""
    if _VECTOR_ACCESS.fullmatch(plain):
        return _vector_access(builtin, name, convention)
    if plain.startswith("atom"):  # it is better named by itself than by its instruction
        return None
    return native.stand_in(builtin, name, Platform(_no_answer, _no_answer), convention)


def _vector_access(builtin: ParsedFunction, name: str, convention: str) -> Callee:
    """Writes vload or vstore lane by lane, since the address is aligned only for one lane."""
    builder, result = Builder(), builtin.signature.type or VOID
    operands = [builder.parameter(x.type) for x in builtin.signature.operands]
    stored = operands.pop(0) if result == VOID else None
    (offset, base), lanes = operands[:2], (stored.type if stored else result).lanes
    first = builder.binary("mul", offset, lanes)
    places = [builder.address(LONG, base, builder.binary("add", first, i)) for i in range(lanes)]
    returned = NOTHING
    if stored:
        for lane, place in zip(builder.lanes(stored), places, strict=True):
            builder.store(lane, place, ", align 8")
    else:
        returned = builder.gathered([builder.load(LONG, x, ", align 8") for x in places], lanes)
    return builder.define(name, returned, convention, "internal", "alwaysinline")
