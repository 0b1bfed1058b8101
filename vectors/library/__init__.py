"""Derives the cases that are stored for the maths library. Only the planner runs this.

A case is as hard as the number of identical bits that follow the guard bit of its real value. The
search takes every input for one operand of up to 32 bits, about 2**30 inputs for two in f32, and
about 4,000 stretches of 2**31 inputs in f64, by segments as in Lefevre's method. The planner takes
about 20 minutes of one core for the whole library.
"""
