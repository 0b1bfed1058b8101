"""Finds floats that work-items accumulate by atomic swaps, whose result no rewrite can fix."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from softfloat.codegen.ir.module import ParsedFunction, reachable
from softfloat.codegen.ir.statements import CALLS, Statement
from softfloat.codegen.rewriter.scanner import Found

_SWAP = re.compile(r"cmpxchg|compare_?(exchange|and_swap)|atomic_?cas|(xchg|exchange)", re.I)
_CASTS_OF_ADDRESSES = ("bitcast", "addrspacecast", "getelementptr")


def notes(sites: Iterable[Found]) -> list[str]:
    """Returns a note for each function in which a site's float result reaches an atomic swap."""
    by_function = defaultdict(list)
    for site in sites:
        if site.function:
            by_function[site.function].append(site)
    return [
        f"{function.name} accumulates floats with an atomic swap, so its result depends on the "
        "order of work-items, and can differ between devices and between runs"
        for function, own_sites in by_function.items()
        if _accumulates(function, own_sites)
    ]


def _accumulates(function: ParsedFunction, sites: list[Found]) -> bool:
    """Tells whether the function swaps in a value that it computes with floats."""
    swaps = dict(_swaps(function))
    if not swaps:
        return False
    sources = _sources(function)
    for site in sites:
        if not site.form.result.has_float:  # a sum of integers is the same in any order
            sources[site.statement.name].clear()
    computed = {site.statement.name for site in sites if site.form.result.has_float}
    old_values = {swap.name for swap in swaps}
    for swap, compares in swaps.items():
        values = swap.parse().operands[1:]  # the first operand is the address
        reached = {name for x in values for name in reachable(sources.__getitem__, x.name)}
        # A plain exchange is only a store, unless the new value comes from an old one.
        if reached & computed and (compares or reached & old_values):
            return True
    return False


def _swaps(function: ParsedFunction) -> Iterator[tuple[Statement, bool]]:
    """Yields each atomic exchange, and whether it compares first."""
    for statement in function.body:
        is_atomic = statement.opcode in ("cmpxchg", "atomicrmw") or (
            statement.opcode in CALLS and "atom" in statement.rest.lower()
        )
        if is_atomic and (found := _SWAP.search(statement.opcode + statement.rest)):
            yield statement, not found[2]


def _sources(function: ParsedFunction) -> defaultdict[str, set[str]]:
    """Returns, for each value and variable, those that it is directly made from."""
    sources = defaultdict(set, {s.name: set(s.uses) for s in function.body if s.name})
    for store in (s for s in function.body if s.opcode == "store"):
        value, address = store.parse().operands[:2]
        # A union is written through one pointer and read through another.
        while (made := function.definition(address)) and made.opcode in _CASTS_OF_ADDRESSES:
            address = made.parse().operands[0]
        if made and made.opcode == "alloca":
            sources[address.name].add(value.name)
    return sources
