"""Removes the types that a device lacks from a module whose arithmetic is in bodies already.

`floats` gives each double and half the integer type of its width. For a device that may have no
64-bit integers, `pairs` then gives each of those two 32-bit lanes, with the arithmetic of `words`.
Both respell types and constants through `retyping`, and builtins' names through `symbols`.
"""

from __future__ import annotations

import re
from dataclasses import replace

from softfloat.codegen.ir.module import Module
from softfloat.codegen.ir.source import Source
from softfloat.codegen.rewriter.options import Options
from softfloat.codegen.rewriter.without.floats import with_integers_for
from softfloat.codegen.rewriter.without.pairs import has_wide_pointers, with_pairs
from softfloat.codegen.rewriter.without.retyping import StillNeeded
from softfloat.spec.formats import F16, F64, I64

__all__ = ["for_lacking", "has_wide_pointers", "without_types"]
_DOUBLED_TO_EIGHT = re.compile("<[34] x i64>")


def for_lacking(source: Source, options: Options) -> Source:
    """Returns OpenCL C set to be compiled with a size_t of 32 bits, if Int64 may be lacking.

    A target among the source's own options comes later, and so overrides this one.
    """
    may_lack_int64 = I64 in options.lacks or (options.lacks and not options.trust)
    if source.form == "cl" and may_lack_int64:
        return replace(source, options=("--target=spir", *source.options))
    return source


def without_types(module: Module, options: Options) -> tuple[Module, list[str]]:
    """Returns the module without the types that the options name, and notes for the user.

    A module that never had them is returned as it is.
    """
    if F16 in options.lacks:
        module = with_integers_for(F16, module)
    before = module
    if F64 in options.lacks:
        module = with_integers_for(F64, module)
    # Only a survey can tell that a device without doubles has 64-bit integers.
    may_lack_int64 = module is not before and not options.trust and module.triple.startswith("spir")
    if not (I64 in options.lacks or may_lack_int64):
        return module, []
    try:
        split = with_pairs(module)
    except StillNeeded as error:
        if I64 in options.lacks:
            raise
        return module, [f"doubles became i64, so a shader needs Int64; {error}"]
    is_longer = any(_DOUBLED_TO_EIGHT.search(s.rest) for s in module.statements)
    return split, ["some vectors now have eight lanes: give clspv -long-vector"] * is_longer
