"""Hard cases, constructed for any format.

Each module serves the operations whose row names it. Its `families(operation)` lists the ways to
construct cases, each with the number of cases that it gets in the default set.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from softfloat.formats import Array
from softfloat.operations import Operation
from softfloat.vectors.draw import Draw

Family = Callable[[Draw, Operation], Sequence[Array]]
Quotas = dict[Family, int]
