"""Defines sites as users name them, and chooses among them."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from softfloat.codegen.ir.mangling import KERNEL_COPY
from softfloat.errors import SoftfloatError


class Site(NamedTuple):
    """A site is an instruction or a call that computes with floats, or that the model defines."""

    number: int  # from 1, in the module's order
    function: str
    line: int  # of the source, if there is debug information, and else of the module
    what: str  # the opcode, or the callee
    operation: str  # such as div, fcmp_olt or fmuladd
    file: str | None = None
    column: int = 0

    @property
    def selector(self) -> str:
        """Returns the word for --only that names this site and any copies that a compiler made."""
        return f"{self.operation}@{self.line}" + (f":{self.column}" if self.column else "")

    @property
    def function_in_source(self) -> str:
        """Returns its function's name, or the kernel's if that function is clang's copy of one."""
        return self.function.removeprefix(KERNEL_COPY)

    @property
    def place(self) -> str:
        where = f"{self.file}:{self.line}" if self.file else f"line {self.line}"
        return f"{where}, in {self.function}" if self.function else where

    def __str__(self) -> str:
        return f"{self.place}: {self.what}"


class Selectors:
    """Reads and writes --only: numbers, ranges, and [OPERATION][@LINE[:COLUMN] | @FUNCTION]."""

    def __init__(self, sites: Sequence[Site], others: Sequence[Site] = ()) -> None:
        self._sites, self._others = sites, others  # the others cannot be chosen

    def numbers(self, only: str | Iterable[str | int | Site]) -> set[int]:
        chosen: set[int] = set()
        for item in only.split(",") if isinstance(only, str) else only:
            word = str(item.number if isinstance(item, Site) else item).strip()
            if not (meant := self._named_by(word)):
                raise self._unknown(word)
            chosen |= meant
        return chosen

    def present(self, only: str, operations: Collection[str]) -> list[str]:
        """Returns the items that name sites here. It refuses one that could name none anywhere."""
        words = [word.strip() for word in only.split(",")]
        for word in words:
            is_possible = word[:1] in "@123456789" or word.split("@")[0] in operations
            if not self._named_by(word) and not (word and is_possible):
                raise self._unknown(word)
        return [word for word in words if self._named_by(word)]

    def _named_by(self, word: str) -> set[int]:
        if span := re.fullmatch(r"(\d{1,9})-(\d{1,9})", word):
            return {s.number for s in self._sites if int(span[1]) <= s.number <= int(span[2])}
        return self._meant.get(word, set())

    def _unknown(self, word: str) -> SoftfloatError:
        advice = "give a number from --json, a range, OPERATION, OPERATION@LINE, @LINE or @FUNCTION"
        if other := next((site for site in self._others if word in _words(site)), None):
            advice = f"the other options leave {other} as it is; most operations need --all-ops"
        return SoftfloatError(f"{word!r} names no site that this rewrite replaces: {advice}")

    def naming(self, numbers: Collection[int]) -> list[str]:
        """Returns a short list of items that name just those sites."""
        wanted, words = set(numbers), []
        named: set[int] = set()
        for site in self._sites:
            if site.number in wanted and site.number not in named:
                choices = [f"{site.operation}@{site.line}", site.selector, str(site.number)]
                if len(self._meant[site.operation]) > len(self._meant[choices[0]]):
                    choices.insert(0, site.operation)
                words.append(next(word for word in choices if self._meant[word] <= wanted))
                named |= self._meant[words[-1]]
        return words

    @cached_property
    def _meant(self) -> dict[str, set[int]]:
        meant = defaultdict(set)
        for site in self._sites:
            for word in _words(site):
                meant[word].add(site.number)
        return dict(meant)


def _words(site: Site) -> Iterator[str]:
    yield from (str(site.number), site.operation)
    for place in (site.line, f"{site.line}:{site.column}", site.function, site.function_in_source):
        yield from (f"@{place}", f"{site.operation}@{place}")
