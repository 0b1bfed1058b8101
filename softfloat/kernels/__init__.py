"""Writes each fixed-width algorithm once, as a function from rules and traced words to outputs.

Every kernel can compute with integers alone, and that is the form that devices and NumPy get. Some
steps also have a preferred form, which uses floating point or avoids a branch. The hot core takes
those forms.
"""
