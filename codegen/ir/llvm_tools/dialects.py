"""Prints llvmlite's modules as text that an older LLVM reads."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial
from typing import Any

import llvmlite.binding as llvm

from softfloat.codegen.ir import syntax
from softfloat.codegen.ir.module import Module
from softfloat.codegen.ir.syntax import FAST_MATH
from softfloat.codegen.ir.types import type_of

OLDEST = 15
# llvmlite prints these attributes, and a clspv with a slightly older LLVM refuses them.
_TOO_NEW = re.compile(r", target_mem\d: \w+| nocreateundeforpoison\b")
_WITH_NEW_FLAGS = ("getelementptr", "trunc", "fpext", "fptrunc")
_NEW_FLAGS = FAST_MATH | {"nusw", "nuw", "nsw"}


def without_newest_attributes(text: str) -> str:
    """Returns text that every build of llvmlite's own version of LLVM reads."""
    return re.sub(r"(?m)^attributes #.*", lambda line: _TOO_NEW.sub("", line[0]), text)


def run_passes(passes: Any, verified: Any) -> None:
    """Runs passes that need to know nothing of the module's target."""
    llvm.initialize_native_target()
    machine = llvm.Target.from_default_triple().create_target_machine()
    passes.run(verified, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()))


def strip(verified: Any, unused: bool = False) -> None:
    """Removes debug information and internal names, and on request all that nothing uses."""
    passes = llvm.create_new_module_pass_manager()
    if unused:
        passes.add_global_dead_code_eliminate_pass()
    passes.add_strip_symbols_pass()
    run_passes(passes, verified)


def strip_debug_information(module: Any) -> None:
    values = (*module.functions, *module.global_variables)
    names = [value.name for value in values]
    strip(module)
    for value, name in zip(values, names, strict=True):  # PoCL knows local arrays by their names
        value.name = name


def as_oldest(verified: Any) -> str:
    """Returns the module's text in the dialect of the oldest LLVM."""
    strip_debug_information(verified)
    module = Module.parse(str(verified)).without(syntax.HINTS)
    module = module.replaced({s: [] for s in module.statements if "@llvm.lifetime." in s.rest})
    module = module.respelled(_without_new_flags, _WITH_NEW_FLAGS)
    return str(module.respelled(_without_splats, ["splat ("]))


def _without_new_flags(items: list[str]) -> Iterator[str]:
    follows_opcode = False
    for item in items:
        word = syntax.keyword(item)  # in a constant expression, the last flag opens the bracket
        is_dropped = follows_opcode and word in _NEW_FLAGS
        yield item.removeprefix(word) if is_dropped else item
        follows_opcode = is_dropped or item in (*_WITH_NEW_FLAGS, "inbounds")


def _without_splats(items: list[str], lanes: int = 0) -> Iterator[str]:
    """Spells out each `splat (float 2.0)`, whose type is the last vector type before it."""
    for item in items:
        opening, inside, _ = syntax.opened(item)
        if opening == "<":
            lanes = type_of(item).lanes or lanes
        if lanes and opening == "splat (":
            item = f"<{', '.join([inside] * lanes)}>"
        elif lanes and opening == "[":  # a phi's values have their type outside the bracket
            item = f"[{syntax.respelled(inside, partial(_without_splats, lanes=lanes))}]"
        yield item
