"""Gives a region a quick copy, which tests its values as it goes, and falls back on the original.

    tests of what comes in ──> the quick copy ──> no doubt ──────────────────> on
                                            └───> doubt ──> the original ──> on

Once there is a doubt, the copy's floats may be wrong. It gives up before any of them can steer a
branch or a load, so it never does what the kernel would not have done.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import count

from softfloat.codegen.ir.builder import Callee
from softfloat.codegen.ir.flow import (
    Flow,
    Incoming,
    Loop,
    call,
    incoming,
    instruction,
    phi,
    split_phis,
    with_loop_properties,
)
from softfloat.codegen.ir.module import reachable
from softfloat.codegen.ir.statements import Statement
from softfloat.codegen.ir.types import TRUTH, Value
from softfloat.codegen.rewriter.trusted import quanta
from softfloat.codegen.rewriter.trusted.library import StepLibrary
from softfloat.codegen.rewriter.trusted.methods import Rule, is_tiny, pattern_above
from softfloat.codegen.rewriter.trusted.quanta import Definition
from softfloat.codegen.rewriter.trusted.steps import in_any_lane
from softfloat.codegen.rewriter.trusted.values import moved

_STEERED = ("br", "switch", "load", "udiv", "sdiv", "urem", "srem")
RARELY = ', !prof !{!"branch_weights", i32 1, i32 2000}'


class Guard:
    """Rewrites one region of a function. `quick` collects the steps and the tests of the copy."""

    def __init__(self, flow: Flow, region: Loop, library: StepLibrary, quick: set[str]) -> None:
        self._flow, self._library, self._header, self._quick = flow, library, region.header, quick
        self._labels = [label for label in flow.blocks if label in region.labels]
        [self._before] = set(flow.predecessors()[region.header]) - region.labels
        reached = (x for label in self._labels for x in flow.successors(label))
        self._checks = {x: f"{x}.check" for x in reached if x not in region.labels}  # by exit
        self._enter, self._redo = f"{region.header}.enter", f"{region.header}.redo"
        own = [*self._labels, *(s.name for s in flow.instructions(self._labels) if s.name)]
        self._names = {name: f"{name}.quick" for name in own} | {self._before: self._enter}

        ordered = list(flow.instructions(x for x in flow.in_order() if x in region.labels))
        self._tests = quanta.tests(self._definitions(ordered))
        self._tested = {value.name: value for value in self._tests}
        self._suspects = self._that_may_be_wrong(ordered)
        self._blocks: dict[str, list[Statement]] = {}
        self._label, self._doubt, self._numbers = "", "false", count()
        self._arrivals: dict[str, Incoming] = {}  # the doubt on each edge into a new block
        self._given_up: list[str] = []  # the blocks that may give up halfway

    def _definitions(self, statements: list[Statement]) -> dict[str, Definition]:
        found = {}
        for statement in statements:
            if step := self._library.step_of(statement):
                _, floors, rule = step.method
                found[statement.name] = Definition(rule, statement.parse().operands, floors)
                continue
            # A loaded vector is tested by the lanes that are used. The others may be integers.
            is_lane = statement.opcode == "extractelement"
            if (operands := moved(statement)) and (not is_lane or operands[0].name in found):
                found[statement.name] = Definition(Rule.MOVED, operands)
        return found

    def _that_may_be_wrong(self, statements: list[Statement]) -> set[str]:
        users: dict[str, list[str]] = {"": []}
        for statement in (s for s in statements if s.name):
            step = self._library.step_of(statement)
            for name in (
                ["", *statement.uses] if step and not step.method.is_sure else statement.uses
            ):
                users.setdefault(name, []).append(statement.name)
        return reachable(lambda name: users.get(name, ()), "")

    def rewrite(self, never_unrolled: str) -> None:
        """Adds the copy. `never_unrolled` is the node that the original's loops get."""
        flow = self._flow
        self._begin(self._enter, "false")
        for value in (x for x in self._tests if x.name not in self._names):
            self._test(value)
        self._end(instruction(f"br label {self._names[self._header]}"))
        last_parts = {self._names[label]: self._copy(label) for label in self._labels}
        for label in self._labels:
            block = self._blocks[copy := self._names[label]]
            phis, others = split_phis(block)
            doubt = phi(f"{copy}.doubt", TRUTH, self._arrivals[copy])
            block[:] = [*(x.renamed(last_parts) for x in phis), doubt, *others]
        for exit_label in self._checks:
            self._check(exit_label, last_parts)
        self._blocks[self._redo] = [instruction(f"br label {self._header}")]

        flow.blocks[self._before].append(
            flow.blocks[self._before].pop().renamed({self._header: self._enter})
        )
        phis, others = split_phis(flow.blocks[self._header])
        flow.blocks[self._header] = [
            *(x.renamed({self._before: self._redo}) for x in phis),
            *others,
        ]
        for block in (
            flow.blocks[x] for x in self._labels if "!llvm.loop" in flow.blocks[x][-1].rest
        ):
            block[-1] = with_loop_properties(block[-1], never_unrolled)
        flow.add_after(self._before, self._blocks)

    def _copy(self, label: str) -> str:
        """Writes the copy of a block, and returns the label of its last part."""
        self._begin(self._names[label], f"{self._names[label]}.doubt")
        phis, (*others, jump) = split_phis(self._flow.blocks[label])
        self._blocks[self._label] += (x.renamed(self._names) for x in phis)
        for statement in phis:
            self._test_result(statement)
        for statement in others:
            self._give_up_before(statement)
            self._blocks[self._label].append(copy := statement.renamed(self._names))
            if step := self._library.step_of(statement):
                self._quick.add(copy.name)
                if step.doubt:
                    self._add_doubt(step.doubt, *copy.parse().operands)
            self._test_result(statement)
        self._give_up_before(jump)
        self._end(jump.renamed(self._names | self._checks))
        return self._label

    def _check(self, exit_label: str, last_parts: Mapping[str, str]) -> None:
        """Writes the block through which the copy's values reach one of the region's exits."""
        check, (phis, others) = self._checks[exit_label], split_phis(self._flow.blocks[exit_label])
        given_up = self._given_up if exit_label == next(iter(self._checks)) else []

        def passed_on() -> Iterator[tuple[Statement, Statement]]:
            for old in phis:
                kind, name = old.parse().type, f"{old.name}.checked"
                own = incoming(old.renamed(self._names).renamed(dict(last_parts)))
                new = phi(name, kind, [*own, *(("undef", label) for label in given_up)])
                yield new, phi(old.name, kind, [*incoming(old), (name, check)])

        pairs = list(passed_on())
        doubts = [*self._arrivals[check], *(("true", label) for label in given_up)]
        jump = f"br i1 {check}.doubt, label {self._redo}, label {exit_label}{RARELY}"
        self._blocks[check] = [
            *(x for x, _ in pairs),
            phi(f"{check}.doubt", TRUTH, doubts),
            instruction(jump),
        ]
        self._flow.blocks[exit_label] = [*(x for _, x in pairs), *others]

    def _begin(self, label: str, doubt: str) -> None:
        self._label, self._doubt, self._blocks[label] = label, doubt, []

    def _end(self, jump: Statement) -> None:
        self._blocks[self._label].append(jump)
        for name in jump.uses:
            self._arrivals.setdefault(name, []).append((self._doubt, self._label))

    def _give_up_before(self, statement: Statement) -> None:
        """Leaves the copy if there is a doubt, and a wrong value could misdirect a statement."""
        if self._doubt == "false" or self._suspects.isdisjoint(statement.uses):
            return
        operands = statement.parse().operands if statement.opcode == "call" else ()
        is_steered = (
            any(x.type.address_space is not None for x in operands)
            or "@llvm.assume" in statement.rest
        )
        if is_steered or statement.opcode in _STEERED:
            rest, check = self._new_name("sure"), next(iter(self._checks.values()))
            self._blocks[self._label].append(
                instruction(f"br i1 {self._doubt}, label {check}, label {rest}{RARELY}")
            )
            self._given_up.append(self._label)
            self._begin(rest, "false")

    def _test_result(self, statement: Statement) -> None:
        if statement.name in self._tested:
            self._test(self._tested[statement.name])

    def _test(self, value: Value) -> None:
        quantum = self._tests[value]
        bound = pattern_above(quanta.format_of(value), quantum)
        name = f"softfloat_is_finer_{value.type.suffix}_{-quantum}"
        test = self._library.helper(
            name, [value.type], lambda b, x: in_any_lane(b, is_tiny(b, x, bound))
        )
        self._add_doubt(test, Value(value.type, self._names.get(value.name, value.name)))

    def _add_doubt(self, test: Callee, *operands: Value) -> None:
        found, either = self._new_name("test"), self._new_name("doubt")
        self._blocks[self._label] += [
            call(found, test, operands),
            instruction(f"or i1 {self._doubt}, {found}", either),
        ]
        self._quick.add(found)
        self._doubt = either

    def _new_name(self, word: str) -> str:
        return f"{self._header}.{word}{next(self._numbers)}"
