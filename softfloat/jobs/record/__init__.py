"""Records the launches of any OpenCL program.

`job` runs the program with `layer.c` in it. The layer only makes the calls that `process` asks for,
over a `link`. `entries` has what a launch consists of, and `recording` the stored format.
"""
