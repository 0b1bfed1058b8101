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
from softfloat.codegen.ir.statements import CALLS
from softfloat.codegen.ir.types import mentions_float
from softfloat.codegen.rewriter.trusted.unrolling import is_small_array, latches_to_unroll
from softfloat.codegen.rewriter.trusted.values import is_remark

_LARGEST_INLINED = 50_000  # statements, with those of all that the function calls
_NEVER_INLINED = KERNEL_CONVENTIONS | {"weak", "linkonce"}  # a linker may replace the last two
_ROUNDS = 3  # an inner loop's length may be known only once the outer one is unrolled
_TIDY = ("sroa", "sccp", "simplifycfg", "dce")
_SHAPE_LOOPS = ("loop-simplify", "lcssa", "instnamer")
# The kernel's own wishes are hidden meanwhile, or its fallback would be unrolled too.
_WISH, _HIDDEN_WISH = '!"llvm.loop.unroll.', '!"softfloat.loop.unroll.'
_UNROLL, _NO_WISH = '!{!"llvm.loop.unroll.full"}', '!{!"softfloat.loop"}'
_UNDEFINED = re.compile(r"(?<= )(?:undef|poison)(?=[,>)]|$)", re.MULTILINE)
_MAKERS_OF_LANES = ("insertelement", "shufflevector", "phi", "select", "call")


def flattened(module: Module, passes: Passes, has_tests: bool) -> Module:
    """Returns the module in that form, with its loops in LLVM's simple, closed form."""
    module = module.without(["noinline", "optnone"])
    module = module.replaced(
        {f.header: [f.with_attribute("alwaysinline")] for f in _inlined(module)}
    )
    text = str(module).replace(_WISH, _HIDDEN_WISH)
    text = passes.run(text, "always-inline", *_TIDY, "loop-rotate", *_TIDY, *_SHAPE_LOOPS)
    for _ in range(_ROUNDS if has_tests else 0):
        if (marked := _marked_for_unrolling(Module.parse(text))) is None:
            break
        text = passes.run(str(marked), "loop-unroll", *_TIDY, *_SHAPE_LOOPS)
        text = text.replace(_UNROLL, _NO_WISH)  # a loop of unknown length stays as it was
    if has_tests and _UNDEFINED.search(text):
        text = passes.run(str(_with_defined_lanes(Module.parse(text))), "instnamer")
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
        if size(name) <= _LARGEST_INLINED and _NEVER_INLINED.isdisjoint(function.signature.words):
            yield function


def _marked_for_unrolling(module: Module) -> Module | None:
    """Marks the loops that are to be unrolled, or returns None if there is none."""
    node, flows = module.unused_node(), {}
    for function in module.defined.values():
        if any(map(is_small_array, function.body)):
            flow = Flow.of(function)
            for block in (flow.blocks[latch] for latch in list(latches_to_unroll(flow))):
                block[-1], flows[function] = with_loop_properties(block[-1], node), flow
    marked = module.with_bodies({function: flow.body for function, flow in flows.items()})
    return marked.with_loop_node(node, _UNROLL) if flows else None


def _with_defined_lanes(module: Module) -> Module:
    """Puts zeros in the lanes that a kernel leaves undefined.

    A test reads every lane, and no branch may depend on poison. `freeze` would do, but older
    translators to SPIR-V reject it.
    """
    return module.replaced(
        {
            s: [s.with_text(_UNDEFINED.sub("zeroinitializer", s.opcode + s.rest))]
            for s in module.statements
            if s.opcode in _MAKERS_OF_LANES and _UNDEFINED.search(s.rest) and not is_remark(s)
            if mentions_float(s.rest) or " x i" in s.rest
        }
    )
