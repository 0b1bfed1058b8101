"""Keeps the wrong floats of a quick copy from leading it where the kernel would never go.

A copy goes on after a doubt, until its end. It must not load from an address, or loop for a time,
that a wrong float has chosen. It cannot simply leave early, since clspv miscompiles some loops that
have two ways out. So a doubt only makes a loop take an exit that it has anyway.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from softfloat.codegen.ir.flow import Flow, NaturalLoop
from softfloat.codegen.ir.module import reachable
from softfloat.codegen.ir.statements import Statement
from softfloat.codegen.rewriter.trusted.library import StepLibrary


def may_be_wrong(statement: Statement, library: StepLibrary) -> bool:
    """Tells whether a quick copy of an instruction can go wrong with the right operands."""
    step = library.step_of(statement)
    return step is not None and not step.method.is_sure


def is_hazard(statement: Statement) -> bool:
    """Tells whether an instruction could do harm with operands that the kernel never gives it."""
    if statement.opcode != "call":
        return statement.opcode in ("load", "udiv", "sdiv", "urem", "srem")
    _, _, operands, _, callee = statement.parse()
    return callee == "llvm.assume" or any(x.type.address_space is not None for x in operands)


def exits_on_doubt(flow: Flow, loop: NaturalLoop, library: StepLibrary) -> set[str] | None:
    """Returns the blocks that must leave a loop if there is a doubt, or None if that is not enough.

    Those are the blocks at which a float decides whether to leave. If one chooses between two ways
    inside the loop, the rest of that turn must be harmless, and the turn must be the last.
    """
    statements, labels = list(flow.instructions(loop.in_order)), loop.labels
    suspects = _suspects(statements, library)
    if any(is_hazard(s) and suspects.intersection(s.uses) for s in statements):
        return None
    place = {label: position for position, label in enumerate(loop.in_order)}

    def can_leave(label: str) -> bool:
        is_branch = flow.blocks[label][-1].opcode == "br"
        return is_branch and not labels.issuperset(flow.successors(label))

    def onward(label: str) -> list[str]:
        return [x for x in flow.successors(label) if x in labels and x != loop.header]

    steered = {x for x in labels if suspects.intersection(flow.blocks[x][-1].uses)}
    leaving = set(filter(can_leave, steered))
    for fork in steered - leaving:
        rest = reachable(onward, fork)
        latches = {label for label in rest if loop.header in flow.successors(label)}
        has_loop = any(place[x] <= place[label] for label in rest for x in onward(label))
        has_hazard = any(map(is_hazard, flow.instructions(rest - {fork})))
        if has_loop or has_hazard or not all(map(can_leave, latches)):
            return None
        leaving |= latches
    return leaving


def _suspects(statements: Sequence[Statement], library: StepLibrary) -> set[str]:
    """Returns the values that may be wrong, and all that are made from them."""
    users = defaultdict[str, list[str]](list)
    for statement in (s for s in statements if s.name):
        for name in statement.uses:
            users[name].append(statement.name)
    return reachable(users.__getitem__, *(s.name for s in statements if may_be_wrong(s, library)))
