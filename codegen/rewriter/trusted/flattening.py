"""Has LLVM put a function's arithmetic in plain view: in one function, and out of memory.

The later passes follow each value from where it is made to where it is used. They cannot follow it
through a call or a variable, so calls are inlined, and variables become values. Where steps need
tests, the loops over a small private array are unrolled for that, as a GPU's compiler would do.
"""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterator
from functools import cache

from softfloat.codegen.ir.flow import Flow, with_loop_properties
from softfloat.codegen.ir.llvm_tools.passes import Passes
from softfloat.codegen.ir.module import KERNEL_CONVENTIONS, Module, ParsedFunction, reachable
from softfloat.codegen.ir.statements import CALLS, Statement
from softfloat.codegen.ir.types import mentions_float
from softfloat.codegen.rewriter.trusted.arrays import ADDRESSING

_LARGEST_INLINED = 50_000  # statements, with those of all that the function calls
_LARGEST_ARRAY = 256  # elements; a device keeps no more than this in registers
_ROUNDS = 3  # an inner loop's length may be known only once the outer one is unrolled
_TIDY = ("sroa", "sccp", "simplifycfg", "dce")
_SHAPE_LOOPS = ("loop-simplify", "lcssa", "instnamer")
# The kernel's own wishes are hidden meanwhile, or its fallback would be unrolled too.
_WISH, _HIDDEN_WISH = '!"llvm.loop.unroll.', '!"softfloat.loop.unroll.'
_UNROLL, _NO_WISH = '!{!"llvm.loop.unroll.full"}', '!{!"softfloat.loop"}'


def flattened(module: Module, passes: Passes, unrolls: bool) -> Module:
    """Returns the module in that form, with its loops in LLVM's simple, closed form."""
    module = module.without(["noinline", "optnone"])
    module = module.replaced(
        {f.header: [f.with_attribute("alwaysinline")] for f in _inlined(module)}
    )
    text = str(module).replace(_WISH, _HIDDEN_WISH)
    text = passes.run(text, "always-inline", *_TIDY, "loop-rotate", *_TIDY, *_SHAPE_LOOPS)
    for _ in range(_ROUNDS if unrolls else 0):
        if (marked := _marked_for_unrolling(Module.parse(text))) is None:
            break
        text = passes.run(str(marked), "loop-unroll", *_TIDY, *_SHAPE_LOOPS)
        text = text.replace(_UNROLL, _NO_WISH)  # a loop of unknown length stays as it was
    return Module.parse(text.replace(_HIDDEN_WISH, _WISH))


def _inlined(module: Module) -> Iterator[ParsedFunction]:
    """Yields the functions that are called, unless one would grow too large, or calls itself."""
    calls = {
        name: Counter(
            use[1:]
            for s in function.body
            if s.opcode in CALLS
            for use in s.uses
            if use[1:] in module.defined and use[0] == "@"
        )
        for name, function in module.defined.items()
    }

    @cache
    def size(name: str) -> float:
        if any(name in reachable(calls.__getitem__, callee) for callee in calls[name]):
            return math.inf
        inner = (count * size(x) for x, count in calls[name].items() if size(x) <= _LARGEST_INLINED)
        return len(module.defined[name].body) + sum(inner)

    for name in {callee for callees in calls.values() for callee in callees}:
        function = module.defined[name]
        if size(name) <= _LARGEST_INLINED and KERNEL_CONVENTIONS.isdisjoint(
            function.signature.words
        ):
            yield function


def _marked_for_unrolling(module: Module) -> Module | None:
    """Marks the loops that index a small private array of floats, or returns None if none does."""
    node, bodies = module.unused_node(), {}
    for function in module.defined.values():
        if not any(_is_small_array(s) for s in function.body):
            continue
        flow = Flow.of(function)
        indices, before = _indices(flow), flow.predecessors()
        for loop in flow.loops():
            if any(s.opcode == "phi" and s.name in indices for s in flow.blocks[loop.header]):
                for block in (
                    flow.blocks[latch] for latch in loop.labels.intersection(before[loop.header])
                ):
                    block[-1] = with_loop_properties(block[-1], node)
                bodies[function] = flow
    if not bodies:
        return None
    return module.with_bodies({f: flow.body for f, flow in bodies.items()}).with_loop_node(
        node, _UNROLL
    )


def _is_small_array(statement: Statement) -> bool:
    if statement.opcode != "alloca" or not (
        "%" in statement.rest or mentions_float(statement.rest)
    ):
        return False
    return math.prod(map(int, re.findall(r"(\d+) x ", statement.rest))) <= _LARGEST_ARRAY


def _indices(flow: Flow) -> set[str]:
    """Returns the values from which places in the small arrays are computed."""
    places = {s.name for s in flow.instructions() if _is_small_array(s)}
    sources: dict[str, list[str]] = {"": []}
    for statement in flow.instructions(flow.in_order()):
        if statement.opcode in ADDRESSING and places.intersection(statement.uses):
            places.add(statement.name)
            sources[""].append(statement.name)
        if statement.name and statement.opcode not in ("load", *CALLS):
            sources[statement.name] = statement.uses
    return reachable(lambda name: sources.get(name, ()), "")
