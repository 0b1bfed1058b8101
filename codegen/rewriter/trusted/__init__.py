"""Gives the bits of --all-ops with a trusted device's own instructions.

The `library` puts steps at the sites that the device has `methods` for. `flattening` has LLVM bring
them into plain view. Where a step is right only away from the subnormals, `regions` finds the code
that can be computed twice, `quanta` chooses its tests, and `guarding` gives it a quick copy. `nans`
then mends each NaN that can be seen. `bit_edits` and `hiding` keep later compilers from changing
any result, and every step gets its final form.

A run is a region within one block. A doubt is the truth that a quick copy must be computed again. A
careful step is tested alone, and given to its body if in doubt. A loose value is right, except that
a NaN may have any bits. A floor is the least quantum that a method needs of an operand.
"""

from __future__ import annotations

from softfloat.codegen.ir import syntax
from softfloat.codegen.ir.flow import Flow
from softfloat.codegen.ir.llvm_tools.passes import Passes
from softfloat.codegen.ir.metadata import Metadata
from softfloat.codegen.ir.module import Module
from softfloat.codegen.ir.statements import Statement
from softfloat.codegen.ir.types import mentions_float
from softfloat.codegen.printers.llvm_bodies import NO_FLOAT
from softfloat.codegen.rewriter.trusted.bit_edits import keep_in_integers
from softfloat.codegen.rewriter.trusted.flattening import flattened
from softfloat.codegen.rewriter.trusted.guarding import Guard
from softfloat.codegen.rewriter.trusted.hiding import Hiding
from softfloat.codegen.rewriter.trusted.library import StepLibrary
from softfloat.codegen.rewriter.trusted.nans import Settling
from softfloat.codegen.rewriter.trusted.regions import Regions
from softfloat.errors import SoftfloatError

__all__ = ["StepLibrary", "with_own_instructions"]
_NEVER_UNROLLED = '!{!"llvm.loop.unroll.disable"}'


def with_own_instructions(module: Module, library: StepLibrary, passes: Passes) -> Module:
    """Finishes a module whose sites call the library's functions, which are not yet completed."""
    if any("blockaddress" in statement.rest for statement in module.statements):
        raise SoftfloatError(f"{passes.name} takes a label's address: give --all-ops, not --trust")
    needs_tests = any(step.needs_test for step in library.steps.values())
    module = flattened(module.without(syntax.RELAXATIONS), passes, needs_tests)
    attributes, node = Metadata(module).attributes, module.unused_node()

    def is_pure(symbol: str) -> bool:
        """Tells whether a function is ours, or is an intrinsic that only computes."""
        if symbol in library.steps or library.model_of(symbol):
            return True
        return symbol.startswith("llvm.") and "speculatable" in attributes(module.functions[symbol])

    bodies = {}
    for function in module.defined.values():
        if any(mentions_float(statement.rest) for statement in function.body):
            flow, quick = Flow.of(function), set[str]()
            for region in Regions(flow, library, is_pure).find():
                Guard(flow, region, library, quick).rewrite(node)
            Settling(flow, library, quick).rewrite()
            if NO_FLOAT not in attributes(function):
                keep_in_integers(flow, library)
            Hiding(module, function, flow, library).rewrite()
            bodies[function] = [_in_final_form(s, library, s.name in quick) for s in flow.body]
    module = module.with_bodies(bodies).with_loop_node(node, _NEVER_UNROLLED)

    callees = library.callees
    ours = (module.functions[x] for x in module.functions.keys() & {*callees, *library.steps})
    module = module.replaced({function.header: [] for function in ours if not function.is_defined})
    used = {name[1:] for s in module.statements if "@" in s.rest for name in s.uses}
    module = module.extended(library.completed(callees[x]) for x in sorted(used & callees.keys()))
    return passes.in_own_dialect(module)


def _in_final_form(statement: Statement, library: StepLibrary, is_quick: bool) -> Statement:
    if (step := library.step_of(statement)) is None:
        return statement
    return statement.renamed(
        {f"@{step.name}": f"@{(step.quick if is_quick else step.careful).name}"}
    )
