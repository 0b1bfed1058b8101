"""Holds a rewritten module, and says what became of each of its sites."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from softfloat.codegen.ir import llvm_tools
from softfloat.codegen.rewriter.policy import KEPT, LEFT, REWRITTEN, UNHANDLED, Decision
from softfloat.codegen.rewriter.sites import Site
from softfloat.system.files import PathLike, write_whole


class _Fields(NamedTuple):
    function: str
    line: int  # of the module
    what: str
    status: str  # rewritten, kept, unhandled or left alone
    detail: str  # the new callee, or the reason


class Outcome(_Fields):
    """An outcome says what became of a site."""

    site: Site  # with its number and its place in the source, for `only`


@dataclass(repr=False)
class Rewritten:
    """This holds the text of a rewritten module, and what became of each of its sites."""

    text: str
    llvm: int | None  # the version whose dialect it is in, if that is known
    _decided: Sequence[tuple[str, Decision]]
    _describe: Callable[[], Sequence[tuple[Site, int]]]  # slow, and a summary has no need of it
    notes: list[str] = field(default_factory=list)
    warnings: Sequence[str] = ()  # those of the notes that say a device may be unable to run it

    @cached_property
    def _outcomes(self) -> list[Outcome]:
        outcomes = []
        for (site, line), (what, decision) in zip(self._describe(), self._decided, strict=True):
            outcomes.append(Outcome(site.function, line, what, decision.status, decision.detail))
            outcomes[-1].site = site
        return outcomes

    @cached_property
    def sites(self) -> list[Outcome]:
        """Returns the outcome of each site that the options ask to be replaced."""
        return [outcome for outcome in self._outcomes if outcome.status != LEFT]

    @property
    def left_alone(self) -> list[Outcome]:
        """Returns all other floating-point arithmetic, whose results can differ between devices."""
        return [outcome for outcome in self._outcomes if outcome.status == LEFT]

    @property
    def unhandled(self) -> list[Outcome]:
        return [s for s in self.sites if s.status == UNHANDLED] if self.totals[UNHANDLED] else []

    def bitcode(self, llvm: int | None = None) -> bytes:
        """Returns bitcode for that LLVM, or by default for the input's or the oldest at hand."""
        if llvm:
            return llvm_tools.assemble(self.text, llvm)
        writer = self.llvm or llvm_tools.text_version(self.text)
        version, bitcode = llvm_tools.for_the_oldest_reader(self.text, writer)
        note = (
            f"the bitcode is LLVM {version}'s; for an older reader, write text, "
            f"or install llvm-as-{writer or 'N'} and give --llvm {writer or 'N'}"
        )
        if writer and writer > version:
            note = (
                f"the bitcode is LLVM {version}'s, which LLVM {writer} reads; "
                f"with llvm-as-{writer} on PATH it would be LLVM {writer}'s"
            )
        if version != writer and note not in self.notes:
            self.notes.append(note)
        return bitcode

    def save(self, path: PathLike, format: str | None = None, llvm: int | None = None) -> None:
        """Writes the module as "ll" or "bc". By default the path's suffix says which."""
        binary = llvm_tools.output_format(path, format, ("ll", "bc"), llvm) == "bc"
        data = self.bitcode(llvm) if binary else self.text.encode(errors="surrogateescape")
        write_whole(path, data)

    @property
    def totals(self) -> dict[str, int]:
        counts = Counter(decision.status for _, decision in self._decided)
        return {status: counts[status] for status in (REWRITTEN, KEPT, UNHANDLED)}

    def to_dict(self) -> dict[str, Any]:
        lists: dict[str, list[dict[str, Any]]] = {"sites": [], "left_alone": []}
        for outcome in self._outcomes:
            site = outcome.site
            source = {"file": site.file, "line": site.line, "column": site.column}
            lists["left_alone" if outcome.status == LEFT else "sites"].append(
                outcome._asdict()
                | {"number": site.number, "operation": site.operation}
                | {"source": source if site.file else None}
            )
        return {**self.totals, **lists, "notes": self.notes}

    def __str__(self) -> str:
        counts = Counter((d.status, what, d.detail) for what, d in self._decided)

        def listed(wanted: str, joint: str) -> list[str]:
            return [
                f"{count:>8,}  {what}{joint}{detail}"
                for (status, what, detail), count in counts.items()
                if status == wanted
            ]

        lines = [", ".join(f"{count:,} {status}" for status, count in self.totals.items())]
        lines += listed(REWRITTEN, " -> ") + listed(KEPT, " kept: ")
        if self.totals[UNHANDLED]:
            lines += [
                f"unhandled: {outcome.site}: {outcome.detail}"
                for outcome in self._outcomes
                if outcome.status == UNHANDLED
            ]
        if left := listed(LEFT, ": "):
            lines += ["left alone, and can differ between devices:", *left]
        return "\n".join([*lines, *(f"note: {note}" for note in self.notes)])

    __repr__ = __str__
