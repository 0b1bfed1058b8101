"""Printers for the kernels, and the rewriter of LLVM modules."""
