"""Asks a module's data layout whether two types can take each other's place in memory."""

from __future__ import annotations

import llvmlite.binding as llvm

from softfloat.codegen.ir import llvm_tools, syntax
from softfloat.codegen.ir.module import Module
from softfloat.codegen.ir.types import Type
from softfloat.codegen.rewriter.without.retyping import StillNeeded


def data_layout(module: Module) -> str:
    stated = module.named.get("datalayout")
    return syntax.unquoted(stated.items[-1]) if stated else ""


def require_same_layout(module: Module, old: Type, new: Type) -> None:
    """Refuses a target on which a struct's members would move. No GPU is such a target.

    A module that states no layout gets its consumer's.
    """
    if not (layout := data_layout(module)):
        return
    probe = llvm_tools.parse(f"@old = external global {old}\n@new = external global {new}", "")
    target = llvm.create_target_data(layout)
    first, second = (target.get_abi_alignment(x.global_value_type) for x in probe.global_variables)
    if first != second:
        raise StillNeeded(
            f"the module cannot do without {old}: its target aligns that to {first} bytes, "
            f"and {new} to {second}"
        )
