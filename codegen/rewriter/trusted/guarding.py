"""Gives a region a quick copy, which tests its values as it goes, and falls back on the original.

tests of what comes in ──> the quick copy ──> no doubt ──────────────────> on
                                        └───> doubt ──> the original ──> on
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import count

from softfloat.codegen.ir.builder import Builder, Callee
from softfloat.codegen.ir.flow import (
    Flow,
    Incoming,
    call,
    incoming,
    instruction,
    phi,
    phis_first,
    split_phis,
    with_loop_properties,
    with_operands,
)
from softfloat.codegen.ir.statements import Statement
from softfloat.codegen.ir.types import TRUTH, Value
from softfloat.codegen.rewriter.trusted import quanta
from softfloat.codegen.rewriter.trusted.library import StepLibrary
from softfloat.codegen.rewriter.trusted.methods import Rule, is_tiny, pattern_above
from softfloat.codegen.rewriter.trusted.quanta import Definition
from softfloat.codegen.rewriter.trusted.regions import CodeRegion
from softfloat.codegen.rewriter.trusted.steps import RARELY, in_any_lane
from softfloat.codegen.rewriter.trusted.values import moved


class Guard:
    """Rewrites one region of a function. `quick` collects the copy's steps, and the new calls."""

    def __init__(
        self, flow: Flow, region: CodeRegion, library: StepLibrary, quick: set[str]
    ) -> None:
        self._flow, self._library, self._quick = flow, library, quick
        self._labels, self._before, self._leaving = region
        self._header, labels = region.labels[0], set(region.labels)
        self._enter, self._redo = f"{self._header}.enter", f"{self._header}.redo"
        reached = (x for label in self._labels for x in flow.successors(label))
        self._checks = {x: f"{x}.check" for x in reached if x not in labels}  # for each exit
        own = [*self._labels, *(s.name for s in flow.instructions(self._labels) if s.name)]
        self._names = {name: f"{name}.quick" for name in own} | {self._before: self._enter}
        self._targets = {*map(self._names.get, labels), *self._checks.values()}
        self._tests = quanta.tests(_definitions(flow.instructions(self._labels), library))
        self._tested = {value.name: value for value in self._tests if value.name in self._names}

        self._blocks: dict[str, list[Statement]] = {}  # the new ones
        self._arrivals = defaultdict[str, Incoming](list)  # the doubt on each edge into them
        self._label, self._doubt, self._numbers = "", "", count()

    def rewrite(self, never_unrolled: str) -> None:
        """Adds the copy. `never_unrolled` is the node that the original's loops get."""
        self._begin(self._enter, "false")
        for value in (x for x in self._tests if x.name not in self._tested):
            self._test(value)
        self._end(instruction(f"br label {self._names[self._header]}"))
        for label in self._labels:
            self._copy(label)
        for label in self._checks:
            self._check(label)
        for label, doubts in self._arrivals.items():
            doubt = phi(f"{label}.doubt", TRUTH, doubts)
            self._blocks[label] = phis_first([*self._blocks[label], doubt])
        self._blocks[self._redo] = [instruction(f"br label {self._header}")]

        blocks = self._flow.blocks
        blocks[self._before][-1] = blocks[self._before][-1].renamed({self._header: self._enter})
        phis, others = split_phis(blocks[self._header])
        blocks[self._header] = [*(x.renamed({self._before: self._redo}) for x in phis), *others]
        for block in (blocks[label] for label in self._labels):
            block[:] = self._computed_afresh(block)
            if "!llvm.loop" in block[-1].rest:
                block[-1] = with_loop_properties(block[-1], never_unrolled)
        self._flow.add_after(self._before, self._blocks)

    def _computed_afresh(self, block: list[Statement]) -> Iterator[Statement]:
        """Yields a block of the original, with the operands hidden that no step in it has made.

        Otherwise a compiler keeps all the copy's values for it, which can treble the registers.
        """
        fresh: dict[str, Value] = {}
        for statement in block:
            if (step := self._library.step_of(statement)) and step.needs_test:
                for x in (operands := statement.parse().operands):
                    if x.name[0] == "%" and x.name not in fresh:
                        fresh[x.name] = Value(x.type, self._new_name())
                        self._quick.add(fresh[x.name].name)
                        yield call(fresh[x.name].name, self._library.untraceable(x.type), [x])
                statement = with_operands(statement, [fresh.get(x.name, x) for x in operands])
                fresh[statement.name] = Value(step.request.result, statement.name)
            yield statement

    def _copy(self, label: str) -> None:
        self._begin(self._names[label], f"{self._names[label]}.doubt")
        *statements, jump = self._flow.blocks[label]
        for statement in statements:
            self._blocks[self._label].append(copy := statement.renamed(self._names))
            if step := self._library.step_of(statement):
                self._quick.add(copy.name)
                if step.doubt:
                    self._doubt_if(
                        step.doubt, Value(step.request.result, copy.name), *copy.parse().operands
                    )
            if statement.name in self._tested:
                self._test(self._tested[statement.name])
        jump = jump.renamed(self._names | self._checks)
        if label in self._leaving:
            condition, first, second = jump.parse().operands
            exits = "true" if first.name in self._checks.values() else "false"
            forced = self._emit(f"select i1 {self._doubt}, i1 {exits}, {condition}")
            jump = with_operands(jump, [Value(TRUTH, forced), first, second])
        self._end(jump)

    def _check(self, label: str) -> None:
        """Writes the block through which the copy's values reach one of the region's exits."""
        check, block = self._checks[label], self._flow.blocks[label]
        copies = self._blocks[check] = []
        for position, old in enumerate(split_phis(block)[0]):
            kind, checked = old.parse().type, f"{old.name}.checked"
            copies.append(phi(checked, kind, incoming(old.renamed(self._names))))
            block[position] = phi(old.name, kind, [*incoming(old), (checked, check)])
        copies.append(
            instruction(f"br i1 {check}.doubt, label {self._redo}, label {label}{RARELY}")
        )

    def _begin(self, label: str, doubt: str) -> None:
        self._label, self._doubt, self._blocks[label] = label, doubt, []

    def _end(self, jump: Statement) -> None:
        self._blocks[self._label].append(jump)
        for target in (x for x in jump.uses if x in self._targets):
            self._arrivals[target].append((self._doubt, self._label))

    def _test(self, value: Value) -> None:
        """Doubts a value that is not zero, and is too small to be sure of having its quantum."""
        bound = pattern_above(quanta.format_of(value), self._tests[value])

        def write(builder: Builder, x: Value) -> Value:
            return in_any_lane(builder, is_tiny(builder, x, bound))

        test = self._library.helper(
            f"softfloat_is_tiny_{value.type.suffix}_{bound:x}", [value.type], write
        )
        self._doubt_if(test, Value(value.type, self._names.get(value.name, value.name)))

    def _doubt_if(self, test: Callee, *operands: Value) -> None:
        self._blocks[self._label].append(call(found := self._new_name(), test, operands))
        self._quick.add(found)
        self._doubt = self._emit(f"or i1 {self._doubt}, {found}")

    def _emit(self, text: str) -> str:
        self._blocks[self._label].append(instruction(text, name := self._new_name()))
        return name

    def _new_name(self) -> str:
        return f"{self._header}.doubt{next(self._numbers)}"


def _definitions(statements: Iterable[Statement], library: StepLibrary) -> dict[str, Definition]:
    """Returns how each step's result is made, and each float that is only moved."""
    found = {}
    for statement in statements:
        if step := library.step_of(statement):
            _, floors, rule, _ = step.method
            found[statement.name] = Definition(rule, statement.parse().operands, floors)
            continue
        # A loaded vector is tested by the lanes that are used. The others may be integers.
        is_lane = statement.opcode == "extractelement"
        if (operands := moved(statement)) and (not is_lane or operands[0].name in found):
            found[statement.name] = Definition(Rule.MOVED, operands)
    return found
