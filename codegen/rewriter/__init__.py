"""Rewrites an LLVM module by editing its own text, with LLVM as the referee."""

from softfloat.codegen.rewriter.splicing import FMULADD_CHOICES, Rewritten, rewrite

__all__ = ["FMULADD_CHOICES", "Rewritten", "rewrite"]
