"""Chooses the loops to unroll, so that a small private array can become separate values."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator

from softfloat.codegen.ir.flow import Flow, NaturalLoop
from softfloat.codegen.ir.module import reachable
from softfloat.codegen.ir.statements import CALLS, Statement
from softfloat.codegen.ir.types import mentions_float
from softfloat.codegen.rewriter.trusted.arrays import ADDRESSING

_LARGEST_ARRAY = 256  # elements; a device keeps no more than this in registers
_LARGEST_UNROLLED = 20_000  # instructions, with those of the loops inside


def is_small_array(statement: Statement) -> bool:
    """Tells whether an instruction makes a small variable that has floats, or is of a struct."""
    may_have_floats = "%" in statement.rest or mentions_float(statement.rest)
    if statement.opcode != "alloca" or not may_have_floats:
        return False
    return math.prod(map(int, re.findall(r"(\d+) x ", statement.rest))) <= _LARGEST_ARRAY


def latches_to_unroll(flow: Flow) -> Iterator[str]:
    """Yields the last block of each short loop whose counter indexes a small array."""
    indices, before = _indices(flow), flow.predecessors()
    sizes = {label: len(block) for label, block in flow.blocks.items()}
    for loop in reversed(flow.loops()):
        counters = [s for s in flow.blocks[loop.header] if s.opcode == "phi" and s.name in indices]
        turns = _most_turns(flow, loop, counters)
        if turns and turns * sum(sizes[label] for label in loop.labels) <= _LARGEST_UNROLLED:
            sizes |= {label: turns * sizes[label] for label in loop.labels}
            yield from loop.labels.intersection(before[loop.header])


def _most_turns(flow: Flow, loop: NaturalLoop, counters: list[Statement]) -> int:
    """Returns how far apart the constants are that a loop counts from and to, or 0 for none."""
    exits = (x for x in loop.labels if not loop.labels.issuperset(flow.successors(x)))
    conditions = {name for label in exits for name in flow.blocks[label][-1].uses}
    tests = [
        s for s in flow.instructions(loop.labels) if s.name in conditions and s.opcode == "icmp"
    ]
    starts, ends = (
        [
            int(x.name)
            for s in statements
            for x in s.parse().operands
            if x.name.lstrip("-").isdecimal()
        ]
        for statements in (counters, tests)
    )
    return max(starts + ends) - min(starts + ends) + 1 if starts and ends else 0


def _indices(flow: Flow) -> set[str]:
    """Returns the values from which places in the small arrays are computed."""
    places, sources = {s.name for s in flow.instructions() if is_small_array(s)}, {}
    for statement in flow.instructions(flow.in_order()):
        if statement.opcode in ADDRESSING and places.intersection(statement.uses):
            places.add(statement.name)
        if statement.name and statement.opcode not in ("load", *CALLS):
            sources[statement.name] = statement.uses
    return reachable(lambda name: sources.get(name, ()), *places)
