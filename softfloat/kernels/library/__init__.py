"""Computes the maths library: exp, log, sin and the other functions whose values are irrational.

Each function is written once, over the `Number` of `numbers.py`. `kernel.py` traces it twice: in
the processor's doubles, which is quick and nearly always decides the rounding, and in integers,
which serves the remaining cases and every device.
"""
