"""Divides a function into regions, each of which can be computed a second time.

A region is a loop, or a run of instructions in one block, that changes nothing but its own values.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from softfloat.codegen.builtins.spellings import identify
from softfloat.codegen.ir import syntax
from softfloat.codegen.ir.flow import Flow, NaturalLoop, instruction, phi, split_phis
from softfloat.codegen.ir.statements import CALLS, Statement
from softfloat.codegen.ir.types import VOID
from softfloat.codegen.rewriter.adapters import has_long_body
from softfloat.codegen.rewriter.trusted.library import StepLibrary
from softfloat.codegen.rewriter.trusted.steering import exits_on_doubt, is_hazard, may_be_wrong
from softfloat.codegen.rewriter.trusted.values import is_remark, type_made_by

_HARMLESS = {
    *syntax.EXPRESSION_OPCODES,
    "phi",
    "freeze",
    "extractvalue",
    "insertvalue",
    "br",
    "switch",
}
_HINTS = ("llvm.assume", "llvm.experimental.noalias.scope.decl")


class CodeRegion(NamedTuple):
    labels: Sequence[str]  # of its blocks in reverse postorder, so the first is its header
    before: str  # the one block that jumps into it
    leaving: Collection[str] = ()  # the blocks that must leave it if there is a doubt


class Regions:
    """Finds the regions that have a step which needs a test."""

    def __init__(self, flow: Flow, library: StepLibrary, is_pure: Callable[[str], bool]) -> None:
        self._flow, self._library, self._is_pure = flow, library, is_pure
        self._users = flow.users()

    def find(self) -> list[CodeRegion]:
        """Returns the regions, after giving each run a block of its own.

        As in a loop that LLVM has closed, a run's values then leave it only through phis.
        """
        flow, loops, covered = self._flow, [], set[str]()
        for loop in flow.loops():
            if loop.header in covered or not self._is_worth_copying(loop):
                continue
            if (leaving := exits_on_doubt(flow, loop, self._library)) is not None:
                self._hoist_lanes(loop)
                loops.append(CodeRegion(loop.in_order, loop.before, leaving))
                covered |= loop.labels
        blocks, last_parts, runs = dict[str, list[Statement]](), {}, list[CodeRegion]()
        for label, block in flow.blocks.items():
            parts = {label: block} if label in covered else self._parts(label, block)
            *labels, last_parts[label] = parts
            runs += (
                CodeRegion([run], before)
                for before, run in zip(labels[::2], labels[1::2], strict=True)
            )
            blocks |= parts
        for label in flow.blocks:
            phis, others = split_phis(blocks[label])
            blocks[label] = [*(x.renamed(last_parts) for x in phis), *others]
        flow.blocks = blocks
        return [*(loop._replace(before=last_parts[loop.before]) for loop in loops), *runs]

    def _is_worth_copying(self, loop: NaturalLoop) -> bool:
        flow, statements = self._flow, list(self._flow.instructions(loop.labels))
        exits = {x for label in loop.labels for x in flow.successors(label)} - loop.labels
        is_repeatable = all(map(self._is_repeatable, statements))
        return bool(exits) and is_repeatable and any(map(self._needs_test, statements))

    def _hoist_lanes(self, loop: NaturalLoop) -> None:
        """Takes a vector that a loop never changes apart before it, so each lane is tested once."""
        flow = self._flow
        inside = {statement.name for statement in flow.instructions(loop.labels)}
        before = flow.blocks[loop.before]
        for block in (flow.blocks[label] for label in loop.in_order):
            lanes = [s for s in block if s.opcode == "extractelement" and inside.isdisjoint(s.uses)]
            block[:] = [s for s in block if s not in lanes]
            before[-1:-1] = lanes

    def _parts(self, label: str, block: Sequence[Statement]) -> dict[str, list[Statement]]:
        """Splits a block into parts, of which every second one is a run."""
        parts: dict[str, list[Statement]] = {label: []}
        current = parts[label]
        for is_run, statements in chain.from_iterable(map(self._runs, self._stretches(block))):
            if not is_run:
                current += statements
                continue
            run, after = (f"{label}.{word}{len(parts)}" for word in ("run", "after"))
            leaving = self._leaving(statements)
            inner = {x.name: f"{x.name}.run" for x in leaving}
            current.append(instruction(f"br label {run}"))
            parts[run] = [*(x.renamed(inner) for x in statements), instruction(f"br label {after}")]
            parts[after] = current = [
                phi(x.name, type_made_by(x), [(inner[x.name], run)]) for x in leaving
            ]
        return parts

    def _runs(self, statements: list[Statement]) -> Iterator[tuple[bool, list[Statement]]]:
        """Yields the instructions of a stretch in groups, and tells of each whether it is a run."""
        while any(map(self._needs_test, statements)):
            steps = [i for i, x in enumerate(statements) if self._library.step_of(x)]
            start, end = steps[0], steps[-1] + 1
            # No phi can carry out a value whose type its instruction does not spell.
            while stuck := [x for x in self._leaving(statements[start:end]) if not type_made_by(x)]:
                end = statements.index(stuck[0])
            yield False, statements[:start]
            yield any(map(self._needs_test, statements[start:end])), statements[start:end]
            statements = statements[end:]
        yield False, statements

    def _leaving(self, run: Sequence[Statement]) -> list[Statement]:
        """Returns the instructions of a run whose values are used after it."""
        inside = set(run)
        return [x for x in run if x.name and not self._users[x.name] <= inside]

    def _stretches(self, block: Sequence[Statement]) -> Iterator[list[Statement]]:
        """Yields each instruction that no run can hold, and those between them as one list."""
        stretch: list[Statement] = []
        suspects: set[str] = set()
        for statement in block:
            is_suspect = not suspects.isdisjoint(statement.uses)
            if not self._may_join_run(statement) or (is_suspect and is_hazard(statement)):
                yield from (stretch, [statement])
                stretch, suspects = [], set()
                continue
            stretch.append(statement)
            if is_suspect or may_be_wrong(statement, self._library):
                suspects.add(statement.name)

    def _needs_test(self, statement: Statement) -> bool:
        step = self._library.step_of(statement)
        return step is not None and step.needs_test

    def _may_join_run(self, statement: Statement) -> bool:
        if statement.opcode in ("phi", *syntax.TERMINATORS) or not self._is_repeatable(statement):
            return False
        model = statement.opcode in CALLS and self._library.model_of(statement.parse().callee)
        return not (model and has_long_body(model.operation.function.name))  # one copy is enough

    def _is_repeatable(self, statement: Statement) -> bool:
        if is_remark(statement):
            return True
        if statement.opcode == "load":
            return not {"volatile", "atomic"}.intersection(statement.parse().words)
        if statement.opcode != "call":
            return statement.opcode in _HARMLESS
        _, result, operands, _, callee = statement.parse()
        if callee is None:
            return False
        if callee in _HINTS or self._is_pure(callee):
            return True
        # Every builtin that has an effect returns nothing, or takes a pointer.
        meaning, has_pointer = (
            identify(callee),
            any(x.type.address_space is not None for x in operands),
        )
        return (
            meaning is not None
            and result != VOID
            and (meaning.function == "vload" or not has_pointer)
        )
