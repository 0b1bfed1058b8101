"""Each fixed-width algorithm once, as a function from rules and traced words to its outputs.

Every kernel can compute with integers alone, and that is the form that devices and NumPy get. Some
steps also have a form that a host prefers, with floating point or without a branch.
"""
