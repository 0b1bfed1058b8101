"""Each operation in exact arithmetic, from bit patterns to a bit pattern.

This is the specification that the kernels are held against. It is never tuned.
"""
