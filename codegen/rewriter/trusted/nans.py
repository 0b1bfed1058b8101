"""Turns a device's NaNs into the model's, but only where their bits can be seen.

A step's result is loose: where the model has its default NaN, it may be any NaN. That will do for
the next step. Any other use, such as a store, gets the exact value. A NaN that was loaded and then
only moved must keep its bits, so a choice between such a value and a loose one is made twice. A
private array is such a choice too.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable

from softfloat.codegen.builtins.recipes import isnan
from softfloat.codegen.ir.builder import Builder
from softfloat.codegen.ir.flow import Flow, call, phis_first, with_operands
from softfloat.codegen.ir.module import reachable
from softfloat.codegen.ir.statements import Statement
from softfloat.codegen.ir.syntax import BINARY_OPCODES
from softfloat.codegen.ir.types import VOID, Value, mentions_float, pointer
from softfloat.codegen.rewriter.trusted.arrays import private_arrays
from softfloat.codegen.rewriter.trusted.library import StepLibrary, ignores_nan_bits
from softfloat.codegen.rewriter.trusted.methods import COMPARISONS, Rule, own_arithmetic
from softfloat.codegen.rewriter.trusted.steps import RARELY
from softfloat.codegen.rewriter.trusted.values import (
    is_float,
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
        computed, signs = [], []
        for statement in flow.instructions():
            step = library.step_of(statement)
            if step and step.method.rule is Rule.MOVED:
                signs.append(statement.name)
                self._sources[statement.name] = list(statement.parse().operands)
            elif step or statement.name in quick or self._calls_blind_body(statement):
                self._blind.add(statement)
                if step and step.rounds and step.request.operands[0].has_float:
                    computed.append(statement.name)
            elif operands := moved(statement):
                self._sources[statement.name] = operands

        self._arrays = list(private_arrays(flow))
        for name, _, loads, writes in self._arrays:
            self._sources[name] = [x.parse().operands[0] for x in writes if x.opcode == "store"]
            self._sources |= {load.name: [Value(pointer(), name)] for load in loads}
            self._blind.update(writes)

        made = {*self._sources, *(statement.name for statement in self._blind)}
        foreign = [
            x.name
            for xs in self._sources.values()
            for x in xs
            if x.name not in made and _may_be_nan(x)
        ]
        self._loose = self._moved_from([*computed, *signs])
        self._made_twice = self._loose & self._moved_from([*foreign, *signs])

    def _calls_blind_body(self, statement: Statement) -> bool:
        model = statement.opcode == "call" and self._library.model_of(statement.parse().callee)
        return bool(model and ignores_nan_bits(model))

    def _moved_from(self, origins: Iterable[str]) -> set[str]:
        """Returns those values, and all that may be one of them."""
        users = defaultdict(list, {"": list(origins)})
        for name, sources in self._sources.items():
            for source in sources:
                users[source.name].append(name)
        return reachable(users.__getitem__, "") - {""}

    def rewrite(self) -> None:
        addresses = {place for array in self._arrays for place in array.places}

        def sees_bits(statement: Statement) -> bool:
            is_moved = statement.name in self._sources or statement.name in addresses
            return not (is_moved or statement in self._blind or is_remark(statement))

        def needed_by(name: str) -> list[str]:
            if not name:
                return [x for s in self._flow.instructions() if sees_bits(s) for x in s.uses]
            return [x.name for x in self._sources[name]] if name in self._made_twice else []

        needed = reachable(needed_by, "") & self._loose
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
        return do.float(builder.emit(bits.type, f"select {is_nan}, {default}, {bits}{RARELY}"))


def hide_edited_bits(flow: Flow, library: StepLibrary) -> None:
    """Hides each float whose bits the kernel changes, as `as_uint(x) ^ 0x80000000` does.

    LLVM would make an instruction for floats of that, and NVIDIA's do not keep the bits of a NaN.
    """
    users = flow.users()

    def made_from(statement: Statement) -> list[Statement]:
        is_integer = statement.opcode not in ("icmp", "call") and not mentions_float(statement.rest)
        return list(users[statement.name]) if is_integer or statement is cast else []

    def is_edit(statement: Statement) -> bool:
        is_seen = any(user.opcode != "icmp" for user in users[statement.name])
        return is_seen and statement.opcode in (*BINARY_OPCODES - {"icmp"}, "trunc")

    for block in flow.blocks.values():
        for position, cast in reversed([*enumerate(block)]):
            if (
                cast.opcode == "bitcast"
                and is_float((x := cast.parse().operands[0]).type)
                and any(map(is_edit, reachable(made_from, cast)))
            ):
                hide = call(f"{cast.name}.hidden", library.hiding(x.type), [x])
                block[position : position + 1] = [
                    hide,
                    with_operands(cast, [Value(x.type, hide.name)]),
                ]


def _may_be_nan(value: Value) -> bool:
    numbers = literals(value)
    return numbers is None or any(map(math.isnan, numbers))
