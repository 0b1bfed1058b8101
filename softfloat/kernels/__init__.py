"""Each fixed-width algorithm once, as a function over traced values.

Every kernel can compute with integers of one word size alone, and that is the form that devices
and NumPy get. On a host's vector unit, some settle the easy cases with floating point first.
"""
