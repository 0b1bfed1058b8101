"""Defines each operation in exact arithmetic, from bit patterns to bit patterns.

This is the specification that the kernels are tested against. It is never tuned. A reference takes
`Rules` and the operands. It returns its outputs with the exception flags last, or the result alone
if it has no flags.
"""
