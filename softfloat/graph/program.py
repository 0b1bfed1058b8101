"""Defines the program, which is the unit that is traced, compiled and run."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

from softfloat.graph import Graph, trace
from softfloat.spec.signature import Signature


@dataclass(frozen=True)
class Program:
    """A kernel with its rules fixed, which therefore has one graph."""

    name: str = field(compare=False)
    kernel: Callable[..., Any]  # takes the arguments, and then a word for each input
    signature: Signature
    arguments: tuple[Hashable, ...] = ()
    is_compiled: bool = True  # whether the hot core is meant to have it: see `inventory`

    @property
    def graph(self) -> Graph:
        return _traced(self)


@cache
def _traced(program: Program) -> Graph:
    return trace(partial(program.kernel, *program.arguments), program.signature)
