"""Rewrites an LLVM module by editing its own text, with LLVM as the referee."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any, NamedTuple

from softfloat.codegen import llvm_tools
from softfloat.codegen.rewriter import builtins
from softfloat.codegen.rewriter.policy import KEPT, REWRITTEN, UNHANDLED, Decision, Options, Policy
from softfloat.codegen.rewriter.referee import count_sites
from softfloat.codegen.rewriter.sites import Site, find_sites
from softfloat.errors import SoftfloatError
from softfloat.files import PathLike, open_output
from softfloat.profiles import faults_in

FMULADD_CHOICES = ("keep", "mad", "fma")


class Outcome(NamedTuple):
    function: str
    line: int
    what: str
    status: str  # rewritten, kept or unhandled
    detail: str  # the new callee, or the reason


@dataclass
class Rewritten:
    text: str
    llvm: int | None  # the version that wrote the input, if that is known
    _source: str = field(repr=False)
    _decided: list[tuple[Site, Decision]] = field(repr=False)
    notes: list[str] = field(default_factory=list)

    @cached_property
    def sites(self) -> list[Outcome]:
        outcomes, line, position = [], 1, 0
        for site, decision in self._decided:
            line, position = line + self._source.count("\n", position, site.start), site.start
            outcomes.append(
                Outcome(site.function, line, site.form.what, decision.status, decision.detail)
            )
        return outcomes

    @property
    def unhandled(self) -> list[Outcome]:
        return [site for site in self.sites if site.status == UNHANDLED]

    def bitcode(self, llvm: int | None = None) -> bytes:
        """For LLVM `llvm`; by default for the one that wrote the input, if its llvm-as is here."""
        version = llvm or self.llvm or llvm_tools.text_version(self._source)
        if llvm or llvm_tools.can_assemble(version):
            return llvm_tools.assemble(self.text, version)
        note = (
            f"the bitcode is LLVM {llvm_tools.VERSION}'s; for an older reader, write text, "
            f"or install llvm-as-{version or 'N'} and give --llvm {version or 'N'}"
        )
        self.notes += [note] * (note not in self.notes)
        return llvm_tools.assemble(self.text)

    def save(self, path: PathLike, format: str | None = None, llvm: int | None = None) -> None:
        """The format, "ll" or "bc", follows from the suffix unless it is given."""
        binary = llvm_tools.output_format(path, format, ("ll", "bc"), llvm) == "bc"
        data = self.bitcode(llvm) if binary else self.text.encode(errors="surrogateescape")
        with open_output(path) as output:
            output.write(data)

    @property
    def totals(self) -> dict[str, int]:
        counts = Counter(site.status for site in self.sites)
        return {status: counts[status] for status in (REWRITTEN, KEPT, UNHANDLED)}

    def to_dict(self) -> dict[str, Any]:
        sites = [site._asdict() for site in self.sites]
        return {**self.totals, "sites": sites, "notes": self.notes}

    def __str__(self) -> str:
        lines = [", ".join(f"{count:,} {status}" for status, count in self.totals.items())]
        handled = Counter((s.status, s.what, s.detail) for s in self.sites if s.status != UNHANDLED)
        for (status, what, detail), count in sorted(
            handled.items(), key=lambda item: item[0][0] != REWRITTEN
        ):
            lines.append(
                f"{count:>8,}  {what} "
                + (f"-> {detail}" if status == REWRITTEN else f"kept: {detail}")
            )
        lines += [
            f"unhandled: line {s.line}, in {s.function}: {s.what}: {s.detail}"
            for s in self.unhandled
        ]
        return "\n".join([*lines, *(f"note: {note}" for note in self.notes)])


def rewrite(
    module: str | bytes,
    *,
    profile: str = "exact",
    ftz: bool = False,
    calls: bool = False,
    use_native_builtins: str | Iterable[str] = (),
    keep_fast: bool = False,
    fmuladd: str = "keep",
    vector_conversions: bool = False,
    name: str = "module",
) -> Rewritten:
    """`module` is LLVM text or bitcode, and `name` what messages call it."""
    faults_in(profile)  # even if the module has no site
    if fmuladd not in FMULADD_CHOICES:
        raise SoftfloatError(
            f"unknown fmuladd {fmuladd!r}: choose from {', '.join(FMULADD_CHOICES)}"
        )
    if calls and (profile != "exact" or ftz):
        raise SoftfloatError(
            "calls leave the bits to the consumer's libclc, so they take no profile or ftz"
        )
    options = Options(
        profile, ftz, calls, builtins.native_builtins(use_native_builtins or ()), keep_fast, fmuladd
    )
    source, version, notes = llvm_tools.text_of(module, name)

    opcodes = list(builtins.INSTRUCTIONS) if vector_conversions else ["frem"]
    with ThreadPoolExecutor(1) as pool:  # LLVM reads the text while the lexer does
        referee = pool.submit(_referee, source, name, options, opcodes)
        sites = list(find_sites(source, opcodes, options.meaning))
        policy, counted = referee.result()
    if counted != len(sites):
        raise SoftfloatError(
            f"{name}: LLVM counts {counted} sites, the lexer {len(sites)}; please report this"
        )

    decide = cache(policy.decide)
    decided = [(site, decide(site.form)) for site in sites]
    pieces, position = [], 0
    for site, decision in decided:
        if decision.head:
            pieces += [
                source[position : site.start],
                f"{site.keyword} {decision.head}({site.arguments})",
            ]
            position = site.end
    added = "".join(f"\n{text}" for text in policy.additions.values())
    text = "".join(
        [
            *pieces,
            source[position:],
            added.replace("\n", "\r\n") if "\r\n" in source[:4096] else added,
        ]
    )
    if pieces:
        llvm_tools.parse(text, f"{name}, once rewritten")
    return Rewritten(text, version, source, decided, notes)


def _referee(source: str, name: str, options: Options, opcodes: list[str]) -> tuple[Policy, int]:
    module = llvm_tools.parse(source, name)
    printed = str(module)
    policy = Policy(module, printed, options)
    return policy, count_sites(printed, opcodes, policy.callees)
