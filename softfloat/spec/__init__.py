"""Describes formats, profiles, FPUs and signatures as data, and reads and prints numbers.

A format is a scalar type, and a pattern is a value's bits as an unsigned integer. A signature lists
an operation's inputs and outputs, each of which is a port. A fault is one way in which libclc
departs from the exact result. The rules are the formats, faults, flushing, rounding and FPU under
which something is computed.
"""
