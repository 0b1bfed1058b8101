"""Represents kernels as typed graphs, and traces, interprets and lowers those graphs.

A kernel is a Python function over words, which are traced integers of 8 to 256 bits, and bits,
which are traced truth values. A program is a kernel with its rules fixed, and has one graph. Each
node has a width, and `table` has its typing, its meaning and its expansion. Shift amounts count
modulo the width, so nothing is undefined. A kernel makes choices in these ways:

- `select` chooses between two values. With `branch(rare, a, b)`, printers skip `a` when no case
  needs it.
- In `shortcut(doubtful, general, quick)`, the general form is right for every case, so it may serve
  a whole vector, or all cases.
- With `prefer(preferred, in_integers)`, a target that uses floats takes all the first forms if it
  can compute them. Any other takes the second.
- A setting is a constant that a compiled loop is given at run time, so that every rounding mode and
  FPU shares one loop. Other targets fold it in.

A target is the nodes, widths and lanes that a printer has. Lowering picks the forms, splits words
that are too wide, widens narrow ones to a vector's lanes, and expands the nodes that the target
lacks. So a binary32 kernel may use 64-bit words, and still run on a device that has none.
"""

from softfloat.graph.nodes import Graph, Node, Op
from softfloat.graph.tracing import inline, trace
from softfloat.graph.values import Bit, Word, branch, prefer, select, shortcut

__all__ = [
    "Bit",
    "Graph",
    "Node",
    "Op",
    "Word",
    "branch",
    "inline",
    "prefer",
    "select",
    "shortcut",
    "trace",
]
