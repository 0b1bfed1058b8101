"""Defines the program, which is the unit that is traced, compiled and run."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

from softfloat.graph import Graph, Word, trace
from softfloat.spec.signature import UNSURE, Signature


@dataclass(frozen=True)
class Program:
    """A kernel with its rules fixed, which therefore has one graph."""

    name: str = field(compare=False)
    kernel: Callable[..., Any]  # takes the arguments, and then a word for each input
    signature: Signature
    arguments: tuple[Hashable, ...] = ()
    is_compiled: bool = True  # whether the hot core is meant to have it: see `inventory`
    # A staged kernel has one shortcut around all its outputs, and its last word says whether even
    # the general side is unsure. Its loops are compiled on first use.
    is_staged: bool = False
    is_lazy: bool = False  # whether its one plain loop is compiled on first use in the same way
    reference: Callable[..., tuple[int, ...]] | None = field(default=None, compare=False)

    @property
    def graph(self) -> Graph:
        return _traced(self)

    @property
    def staged_graph(self) -> Graph:
        """Returns the graph with one more output, which marks the cases for the `reference`.

        A program that is not staged has no such output.
        """
        return _traced_with_doubt(self) if self.is_staged else self.graph


@cache
def _traced(program: Program) -> Graph:
    return trace(partial(program.kernel, *program.arguments), program.signature)


@cache
def _traced_with_doubt(program: Program) -> Graph:
    inputs, outputs = program.signature

    def kernel(*operands: Word) -> list[Word]:
        words = program.kernel(*program.arguments, *operands)
        return [*words[: len(outputs)], words[-1]]

    return trace(kernel, Signature(inputs, (*outputs, UNSURE)))
