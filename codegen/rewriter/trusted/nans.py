"""Turns a device's NaNs into the model's, but only where their bits can be seen.

A step's result is loose: where the model has its default NaN, it may be any NaN. That will do for
the next step. Any other use, such as a store, gets the exact value. A NaN that was loaded and then
only moved must keep its bits, so a choice between such a value and a loose one is made twice. A
private array is such a choice too.
"""

from __future__ import annotations

import math
from collections import defaultdict

from softfloat.codegen.builtins.recipes import isnan
from softfloat.codegen.ir.builder import Builder
from softfloat.codegen.ir.flow import Flow, call, phis_first
from softfloat.codegen.ir.module import reachable
from softfloat.codegen.ir.statements import Statement
from softfloat.codegen.ir.types import VOID, Value, pointer
from softfloat.codegen.rewriter.trusted.arrays import private_arrays
from softfloat.codegen.rewriter.trusted.library import StepLibrary, ignores_nan_bits
from softfloat.codegen.rewriter.trusted.methods import COMPARISONS, Rule, own_arithmetic
from softfloat.codegen.rewriter.trusted.steps import RARELY
from softfloat.codegen.rewriter.trusted.values import (
    is_remark,
    literals,
    moved,
    type_made_by,
)
from softfloat.spec.trust import Level

SETTLE = "softfloat_settle"  # starts the name of each function that makes a loose value exact


class Settling:
    """Rewrites one function. `quick` names the steps and the tests in its quick copies."""

    def __init__(self, flow: Flow, library: StepLibrary, quick: set[str]) -> None:
        self._flow, self._library = flow, library
        self._sources: dict[str, list[Value]] = {}  # of each value that is only moved
        self._blind: set[Statement] = set()  # the calls and stores to which every NaN is alike
        self._arrays = list(private_arrays(flow))
        self._find_moves(quick)
        steps = {s.name: step for s in flow.instructions() if (step := library.step_of(s))}
        signs = [name for name, step in steps.items() if step.method.rule is Rule.MOVED]
        computed = [
            name for name, x in steps.items() if x.rounds and x.request.operands[0].has_float
        ]
        made = {*self._sources, *(statement.name for statement in self._blind)}
        moved_values = (x for sources in self._sources.values() for x in sources)
        foreign = [x.name for x in moved_values if x.name not in made and _may_be_nan(x)]
        # A change of sign may give any NaN, where the model changes one bit.
        self._loose = self._moved_from(*computed, *signs)
        self._made_twice = self._loose & self._moved_from(*foreign, *signs)

    def _find_moves(self, quick: set[str]) -> None:
        """Sorts out the instructions that pass a float on, and those that take any NaN alike."""
        for statement in self._flow.instructions():
            step = self._library.step_of(statement)
            if step and step.method.rule is Rule.MOVED:
                self._sources[statement.name] = list(statement.parse().operands)
            elif step or statement.name in quick or self._calls_blind_body(statement):
                self._blind.add(statement)
            elif operands := moved(statement):
                self._sources[statement.name] = operands
        for name, _, loads, writes in self._arrays:
            self._sources[name] = [x.parse().operands[0] for x in writes if x.opcode == "store"]
            self._sources |= {load.name: [Value(pointer(), name)] for load in loads}
            self._blind.update(writes)

    def _calls_blind_body(self, statement: Statement) -> bool:
        model = statement.opcode == "call" and self._library.model_of(statement.parse().callee)
        return bool(model and ignores_nan_bits(model))

    def _moved_from(self, *origins: str) -> set[str]:
        """Returns those values, and all that may be one of them."""
        users = defaultdict(list)
        for name, sources in self._sources.items():
            for source in sources:
                users[source.name].append(name)
        return reachable(users.__getitem__, *origins)

    def rewrite(self) -> None:
        addresses = {place for array in self._arrays for place in array.places}

        def sees_bits(statement: Statement) -> bool:
            is_moved = statement.name in self._sources or statement.name in addresses
            return not (is_moved or statement in self._blind or is_remark(statement))

        def needed_by(name: str) -> list[str]:
            return [x.name for x in self._sources[name]] if name in self._made_twice else []

        seen = (name for s in self._flow.instructions() if sees_bits(s) for name in s.uses)
        needed = reachable(needed_by, *seen) & self._loose
        doubled = [array for array in self._arrays if array.name in needed]
        places = {place for array in doubled for place in array.places}
        writes = {write for array in doubled for write in array.writes}
        exact = {name: f"{name}.exact" for name in needed | places}
        for label, block in self._flow.blocks.items():
            statements = []
            for statement in block:
                statements.append(statement.renamed(exact) if sees_bits(statement) else statement)
                if statement.name in places or statement in writes:
                    statements.append(statement.renamed(exact))
                elif statement.name in exact:
                    statements.append(self._exact(statement, exact))
            self._flow.blocks[label] = phis_first(statements)

    def _exact(self, statement: Statement, exact: dict[str, str]) -> Statement:
        """Returns the instruction that makes the exact form of a statement's loose result."""
        if statement.name not in self._made_twice:
            value = Value(type_made_by(statement) or VOID, statement.name)
            settle = self._library.helper(
                f"{SETTLE}_{value.type.suffix}", [value.type], self._settled
            )
            return call(exact[value.name], settle, [value])
        twin = statement.renamed(exact)
        if step := self._library.step_of(statement):
            return call(twin.name, step.exact, twin.parse().operands)
        return twin

    def _settled(self, builder: Builder, x: Value) -> Value:
        do = own_arithmetic(builder, x.type)
        can_compare = self._library.methods.least(COMPARISONS, do.format) >= Level.NORMAL
        is_nan = builder.binary("fcmp uno", x, x) if can_compare else isnan(do, x)
        # LLVM would drop a choice between a root and a constant NaN, so this one is computed.
        bits, fmt = do.bits(x), do.format
        exponent = builder.binary("and", bits, fmt.infinity)
        default = builder.binary("or", exponent, fmt.quiet_nan - fmt.infinity)
        # The hint lets a processor go on with a sum before it knows whether that is a NaN.
        if self._library.methods.level("select", fmt) is Level.EXACT:
            # A choice among integers would move the sum out of its float register and back.
            return builder.emit(x.type, f"select {is_nan}, {do.float(default)}, {x}{RARELY}")
        return do.float(builder.emit(bits.type, f"select {is_nan}, {default}, {bits}{RARELY}"))


def _may_be_nan(value: Value) -> bool:
    numbers = literals(value)
    return numbers is None or any(map(math.isnan, numbers))
