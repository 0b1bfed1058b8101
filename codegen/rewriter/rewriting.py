"""Reads a module once, and splices calls into its text at any choice of its sites."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, cached_property

from softfloat.codegen import llvm_tools
from softfloat.codegen.ir.source import Source, without_line_tables
from softfloat.codegen.rewriter import builtins, opfmod, referee
from softfloat.codegen.rewriter.metadata import DECORATIONS, Metadata
from softfloat.codegen.rewriter.policy import (
    FMULADD_CHOICES,
    KEPT,
    LEFT,
    NO_FLOAT,
    REWRITTEN,
    UNHANDLED,
    Decision,
    Options,
    Policy,
    meaning_of,
)
from softfloat.codegen.rewriter.recipes import RECIPES
from softfloat.codegen.rewriter.scanner import Form, Scanner
from softfloat.codegen.rewriter.sites import Selectors, Site
from softfloat.codegen.rewriter.summary import Rewritten
from softfloat.errors import SoftfloatError
from softfloat.model.functions import FUNCTIONS

Module = str | bytes | Source | os.PathLike[str]
Only = str | Iterable[str | int | Site] | None
_NOT_CHOSEN = Decision(KEPT, "it is not among the chosen sites")


class Rewriter:
    """Takes what `rewrite` takes, and rewrites any choice of sites as often as it is asked."""

    def __init__(
        self,
        module: Module,
        *,
        profile: str = "exact",
        ftz: bool = False,
        calls: bool = False,
        use_native_builtins: str | Iterable[str] = (),
        keep_fast: bool = False,
        vector_conversions: bool = False,
        all_ops: bool = False,
        options: str | Sequence[str] = (),
        name: str | None = None,
    ) -> None:
        native = builtins.native_builtins(use_native_builtins or (), all_ops)
        self._options = Options(profile, ftz, calls, native, keep_fast, vector_conversions, all_ops)
        self._given = given = _as_source(module, options, name)
        name = given.name
        self._source, self._version, self._notes = given.llvm_text()
        self._metadata = Metadata(self._source)

        opcodes: Sequence[str] = builtins.FLOAT_OPCODES
        if vector_conversions or self._metadata.has_decorations:
            opcodes = [*opcodes, *builtins.INTEGER_OPCODES]
        scanner = Scanner(self._source, self._metadata)
        with ThreadPoolExecutor(1) as pool:  # LLVM reads the text while the scanner does
            reading = pool.submit(
                lambda: Policy(llvm_tools.parse(self._source, name), self._options)
            )
            found = list(scanner.scan(opcodes))
            self._policy = policy = reading.result()
        self._attribute_places = scanner.attribute_places
        if problem := referee.disagreement(found, policy.printed, opcodes, policy.symbols):
            raise SoftfloatError(f"{name}: {problem}; please report this")
        self._found = [site for site in found if policy.is_site(site.form)]
        if not calls and "fmod" not in native:  # OpenCL has no builtin for the whole
            self._found = list(opfmod.joined(self._source, self._metadata, self._found))

    @cached_property
    def sites(self) -> list[Site]:
        """Those that it can replace."""
        return self._with_status(self._default_fmuladd, REWRITTEN)

    @cached_property
    def default_sites(self) -> list[Site]:
        """Those of them that it replaces without `all_ops` too."""
        return [site for site in self.sites if site.operation in builtins.BY_DEFAULT]

    @cached_property
    def unmodelled(self) -> list[Site]:
        """The floating-point arithmetic that it cannot replace, with these options."""
        return self._with_status(self._default_fmuladd, LEFT, UNHANDLED)

    def text(self, only: Only = None, fmuladd: str | None = None) -> str:
        """The module, with just those sites replaced. Quick, since LLVM does not see it."""
        return self._spliced(self._decisions(only, fmuladd))

    def rewrite(self, only: Only = None, fmuladd: str | None = None) -> Rewritten:
        decisions = self._decisions(only, fmuladd)
        text, notes = self._spliced(decisions), list(self._notes)
        is_changed = text != self._source
        if self._given.gains_line_tables:
            text = without_line_tables(text)
        if is_changed:
            llvm_tools.parse(text, f"{self._given.name}, once rewritten")
            notes += self._metadata.modes(self._options.ftz)
        decided = [(site.form.what, d) for site, d in zip(self._found, decisions, strict=True)]
        return Rewritten(text, self._version, decided, lambda: self._described, notes)

    def present(self, only: str, fmuladd: str | None = None) -> list[str]:
        """Of a list that is meant for many modules, the items that name sites of this one."""
        known = {_word(name) for name in (*FUNCTIONS, *RECIPES, builtins.MULADD)}
        return self._selectors(fmuladd or self._default_fmuladd).present(only, known)

    def options(self, only: Only = None, fmuladd: str | None = None) -> list[str]:
        """The words that make `softfloat rewrite` do the same."""
        options = self._options
        switches = ("all_ops", "ftz", "calls", "keep_fast", "vector_conversions")
        words = [f"--{name.replace('_', '-')}" for name in switches if getattr(options, name)]
        if options.profile != "exact":
            words += ["--profile", options.profile]
        if self._given.options:
            words.append(f"--options={shlex.join(self._given.options)}")
        if options.native:
            words.append(f"--use-native-builtins={','.join(sorted(options.native))}")
        if fmuladd not in (None, self._default_fmuladd):
            words += ["--fmuladd", str(fmuladd)]
        if only is not None:
            selectors = self._selectors(fmuladd or self._default_fmuladd)
            words += ["--only", ",".join(selectors.naming(selectors.numbers(only)))]
        return words

    @property
    def _default_fmuladd(self) -> str:
        return "fma" if self._options.all_ops else "keep"

    def _decisions(self, only: Only, fmuladd: str | None) -> list[Decision]:
        fmuladd = fmuladd or self._default_fmuladd
        if fmuladd not in FMULADD_CHOICES:
            raise SoftfloatError(
                f"unknown fmuladd {fmuladd!r}: choose from {', '.join(FMULADD_CHOICES)}"
            )
        if fmuladd == "split" and self._options.calls:
            raise SoftfloatError("OpenCL has no builtins to split fmuladd into, so calls cannot")
        decisions = [self._policy.decide(site.form, fmuladd) for site in self._found]
        if only is None:
            return decisions
        chosen = self._selectors(fmuladd).numbers(only)
        return [
            decision if number in chosen or decision.status in (KEPT, LEFT) else _NOT_CHOSEN
            for number, decision in enumerate(decisions, 1)
        ]

    def _selectors(self, fmuladd: str) -> Selectors:
        return Selectors(
            self._with_status(fmuladd, REWRITTEN, UNHANDLED), self._with_status(fmuladd, KEPT, LEFT)
        )

    def _with_status(self, fmuladd: str, *statuses: str) -> list[Site]:
        pairs = zip(self._described, self._decisions(None, fmuladd), strict=True)
        return [site for (site, _), decision in pairs if decision.status in statuses]

    @cached_property
    def _described(self) -> list[tuple[Site, int]]:
        """Each site, and its line in the module."""
        described, line, position = [], 1, 0
        for number, found in enumerate(self._found, 1):
            line, position = line + self._source.count("\n", position, found.start), found.start
            site = Site(number, found.function.name, line, found.form.what, _operation(found.form))
            if source := self._metadata.location(found.end):
                site = site._replace(file=source.file, line=source.line, column=source.column)
            described.append((site, line))
        return described

    def _spliced(self, decisions: Sequence[Decision]) -> str:
        edits, added = [], {}
        for site, decision in zip(self._found, decisions, strict=True):
            if decision.status != REWRITTEN:
                continue
            arguments = ", ".join(site.arguments[: decision.arity])
            edits += [(site.start, site.end, f"{site.keyword} {decision.head}({arguments})")]
            edits += site.parts
            # They are invalid on a call, and the callee now does what they say.
            if any(site.form.decorations) and (
                old := self._metadata.attachment(site.end, DECORATIONS)
            ):
                edits.append((old.start, old.end, ""))
            added.update(decision.texts)
        if edits and self._options.all_ops:  # clspv's inliner would drop it from the bodies
            edits += [(place, place, NO_FLOAT) for place in self._attribute_places]
        pieces, position = [], 0
        for start, end, replacement in sorted(edits):
            pieces += [self._source[position:start], replacement]
            position = end
        definitions = "".join(f"\n{text}" for text in added.values())
        if "\r\n" in self._source[:4096]:
            definitions = definitions.replace("\n", "\r\n")
        return "".join([*pieces, self._source[position:], definitions])


def _as_source(module: Module, options: str | Sequence[str], name: str | None) -> Source:
    if isinstance(module, Source):
        return module
    if isinstance(module, os.PathLike):
        return Source.read(module, options, name)
    if not isinstance(module, str | bytes):
        raise SoftfloatError("rewrite takes a module's text or bitcode, or its Path")
    data = module if isinstance(module, bytes) else module.encode(errors="surrogateescape")
    return Source.of("", data, name or "module", options)


@cache
def _operation(form: Form) -> str:
    meaning = meaning_of(form)
    name = meaning.function if meaning else builtins.plain_name(form.what).split()[0]
    return _word(name)


def _word(name: str) -> str:
    """Which needs no quotes in a shell."""
    return re.sub(r"\W", "_", re.sub(r"^(llvm\.|__spirv_(ocl_)?)", "", name))


def rewrite(
    module: Module,
    *,
    profile: str = "exact",
    ftz: bool = False,
    calls: bool = False,
    use_native_builtins: str | Iterable[str] = (),
    keep_fast: bool = False,
    fmuladd: str | None = None,
    vector_conversions: bool = False,
    all_ops: bool = False,
    only: Only = None,
    options: str | Sequence[str] = (),
    name: str | None = None,
) -> Rewritten:
    """`module` is LLVM text, bitcode or OpenCL's SPIR-V, or the Path of one or of a .cl file.

    `options` are those to build OpenCL C with, and `name` is what messages call the module.
    """
    rewriter = Rewriter(
        module,
        profile=profile,
        ftz=ftz,
        calls=calls,
        use_native_builtins=use_native_builtins,
        keep_fast=keep_fast,
        vector_conversions=vector_conversions,
        all_ops=all_ops,
        options=options,
        name=name,
    )
    return rewriter.rewrite(only, fmuladd)
