"""Replaces a module's arithmetic with calls of the model's bodies, and has LLVM verify the result.

The `scanner` finds the sites, the `policy` decides each by the table of builtins, `bodies` supplies
the functions, and `rewriting` puts the calls in.
"""

from softfloat.codegen.rewriter.options import FMULADD_CHOICES
from softfloat.codegen.rewriter.rewriting import Rewriter
from softfloat.codegen.rewriter.sites import Site
from softfloat.codegen.rewriter.summary import Rewritten

__all__ = ["FMULADD_CHOICES", "Rewriter", "Rewritten", "Site"]
