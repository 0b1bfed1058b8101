"""Rewrites a module, after surveying any devices that it is to trust."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from softfloat.codegen.ir.module import collector_paused
from softfloat.codegen.rewriter import Rewriter, Rewritten
from softfloat.codegen.rewriter.rewriting import Given, Only
from softfloat.jobs.trust import Trusted, trust_in


@collector_paused()
def rewrite(
    module: Given,
    *,
    profile: str = "exact",
    ftz: bool = False,
    calls: bool = False,
    use_native_builtins: str | Iterable[str] = (),
    keep_fast: bool = False,
    fmuladd: str | None = None,
    vector_conversions: bool = False,
    all_ops: bool = False,
    trust: Trusted | Iterable[Trusted] = (),
    without: str | Iterable[str] = (),
    only: Only = None,
    options: str | Sequence[str] = (),
    name: str | None = None,
) -> Rewritten:
    """Replaces a module's arithmetic with calls of bodies that give the model's bits.

    `module` is LLVM text, bitcode or OpenCL's SPIR-V, or the Path of one or of a .cl file.
    `options` are those to build OpenCL C with, and `name` is what messages call the module.
    `trust` names devices or saved surveys, whose own instructions serve wherever they are right.
    `without` names the types that the module must no longer use, such as "f64,f16".
    """
    rewriter = Rewriter(
        module,
        profile=profile,
        ftz=ftz,
        calls=calls,
        use_native_builtins=use_native_builtins,
        keep_fast=keep_fast,
        vector_conversions=vector_conversions,
        all_ops=all_ops,
        trust=trust_in(trust),
        without=without,
        options=options,
        name=name,
    )
    return rewriter.rewrite(only, fmuladd)
