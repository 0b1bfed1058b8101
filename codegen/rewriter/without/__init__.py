"""Removes the types that a device lacks from a module whose arithmetic is in bodies already.

`floats` gives each double and half the integer type of its width. For a device that may have no
64-bit integers, `pairs` then gives each of those two 32-bit lanes, with the arithmetic of `words`.
Both respell types and constants through `retyping`, and builtins' names through `symbols`.
"""

from __future__ import annotations

import re
from dataclasses import replace
from typing import NamedTuple

from softfloat.codegen.ir.module import Module
from softfloat.codegen.ir.original_types import with_original_types
from softfloat.codegen.ir.source import Source
from softfloat.codegen.rewriter.options import Options
from softfloat.codegen.rewriter.without.floats import with_integers_for
from softfloat.codegen.rewriter.without.pairs import has_wide_pointers, with_pairs
from softfloat.codegen.rewriter.without.retyping import StillNeeded
from softfloat.spec.formats import F16, F64, I64

__all__ = ["for_lacking", "has_wide_pointers", "notes_on_target", "without_types"]
_DOUBLED_TO_EIGHT = re.compile("<[34] x i64>")


class Removal(NamedTuple):
    """This is a module from which types were removed, and what its user should know."""

    module: Module
    warnings: tuple[str, ...] = ()  # that a device may still be unable to run it
    advice: tuple[str, ...] = ()  # on how to compile it


def for_lacking(source: Source, options: Options) -> Source:
    """Returns OpenCL C set to be compiled with a size_t of 32 bits, if Int64 may be lacking.

    A target among the source's own options comes later, and so overrides this one.
    """
    may_lack_int64 = I64 in options.lacks or (options.lacks and not options.trust)
    if source.form == "cl" and may_lack_int64:
        return replace(source, options=("--target=spir", *source.options))
    return source


def notes_on_target(source: Source, module: Module) -> list[str]:
    """Returns a note if OpenCL C was compiled for spir, and the user did not ask for that."""
    is_chosen = any(option.startswith(("--target", "-target")) for option in source.options)
    if source.form != "cl" or is_chosen or has_wide_pointers(module):
        return []
    return [
        "the module is for spir, whose size_t has 32 bits: give clspv -arch=spir. "
        "For an OpenCL driver with 64-bit addresses, such as PoCL, "
        "rewrite with --options=--target=spir64"
    ]


def without_types(module: Module, options: Options) -> Removal:
    """Returns the module without the types that the options name, and notes for the user.

    A module that never had them is returned as it is.
    """
    removal = _removal(module, options)
    if removal.module is module:
        return removal
    return removal._replace(module=with_original_types(module, removal.module))


def _removal(module: Module, options: Options) -> Removal:
    if F16 in options.lacks:
        module = with_integers_for(F16, module)
    before = module
    if F64 in options.lacks:
        module = with_integers_for(F64, module)
    # Only a survey can tell that a device without doubles has 64-bit integers.
    may_lack_int64 = module is not before and not options.trust and module.triple.startswith("spir")
    if not (I64 in options.lacks or may_lack_int64):
        return Removal(module)
    try:
        split = with_pairs(module)
    except StillNeeded as error:
        if I64 in options.lacks:
            raise
        return Removal(module, warnings=(_needs_int64(module, options, error),))
    if any(_DOUBLED_TO_EIGHT.search(s.rest) for s in module.statements):
        advice = "some vectors now have eight lanes: give clspv -long-vector"
        return Removal(split, advice=(advice,))
    return Removal(split)


def _needs_int64(module: Module, options: Options, cause: StillNeeded) -> str:
    """Returns the warning that doubles became i64, with the option that may avoid it."""
    warning = f"doubles became i64, so a shader needs Int64; {cause}"
    if has_wide_pointers(module):
        return warning
    types = ",".join(sorted(fmt.name for fmt in options.lacks | {I64}))
    return f"{warning}\n  Try --without {types}, which also replaces conversions of 64-bit integers"
