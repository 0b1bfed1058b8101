"""Rewrites an LLVM module by editing its own text, with LLVM as the referee.

The scanner finds sites, the policy decides each by what `builtins` says that it means, `bodies`
supplies the functions, and `rewriting` puts the calls in.
"""

from softfloat.codegen.rewriter.policy import FMULADD_CHOICES
from softfloat.codegen.rewriter.rewriting import Rewriter, rewrite
from softfloat.codegen.rewriter.sites import Site
from softfloat.codegen.rewriter.summary import Rewritten

__all__ = ["FMULADD_CHOICES", "Rewriter", "Rewritten", "Site", "rewrite"]
