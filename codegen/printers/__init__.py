"""Printers: a traced graph goes in, and C, LLVM IR or SMT-LIB comes out."""
