"""Reads a module once, and puts calls in the place of any choice of its sites."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache, cached_property

from softfloat.codegen.builtins import spellings
from softfloat.codegen.builtins.spellings import Meaning
from softfloat.codegen.builtins.table import BUILTINS, BY_DEFAULT
from softfloat.codegen.ir import llvm_tools
from softfloat.codegen.ir.llvm_tools.passes import Passes
from softfloat.codegen.ir.metadata import DECORATIONS, Metadata, without_debug_information
from softfloat.codegen.ir.module import Module, collector_paused
from softfloat.codegen.ir.options import without_relaxations
from softfloat.codegen.ir.source import Source
from softfloat.codegen.ir.statements import Statement
from softfloat.codegen.ir.types import Type
from softfloat.codegen.printers.llvm_bodies import NO_FLOAT
from softfloat.codegen.rewriter import opfmod, swaps
from softfloat.codegen.rewriter.modes import modes_of
from softfloat.codegen.rewriter.options import Options, lacking_types, native_builtins
from softfloat.codegen.rewriter.policy import (
    KEPT,
    LEFT,
    REWRITTEN,
    UNHANDLED,
    Decision,
    Policy,
    meaning_of,
)
from softfloat.codegen.rewriter.scanner import Form, Found, scan
from softfloat.codegen.rewriter.sites import Selectors, Site
from softfloat.codegen.rewriter.summary import Rewritten
from softfloat.codegen.rewriter.trusted import StepLibrary, with_own_instructions
from softfloat.codegen.rewriter.without import for_lacking, notes_on_target, without_types
from softfloat.errors import SoftfloatError
from softfloat.model.models import Model
from softfloat.spec.trust import Trust

Given = str | bytes | Source | os.PathLike[str]
Only = str | Iterable[str | int | Site] | None
_NOT_CHOSEN = Decision(KEPT, "it is not among the chosen sites")


class Rewriter:
    """Takes what `rewrite` takes, and rewrites any choice of sites as often as it is asked."""

    @collector_paused()
    def __init__(
        self,
        module: Given,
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
        rounding: str | None = None,
        int64: bool = False,
        trust: Trust | None = None,
        without: str | Iterable[str] = (),
    ) -> None:
        lacks = lacking_types(without) | (trust.lacks if trust else frozenset())
        self._unimplied = lacks - trust.lacks if trust and trust.origins else lacks
        all_ops, trust = all_ops or trust is not None, trust and trust.without(lacks)
        native = native_builtins(use_native_builtins or (), all_ops)
        self._options = Options(
            profile,
            ftz,
            calls,
            native,
            keep_fast,
            vector_conversions,
            all_ops,
            rounding,
            int64,
            trust,
            lacks,
        )
        self._given = given = _as_source(module, options, name)
        text, self._version, self._notes = for_lacking(given, self._options).llvm_text()
        opcodes: Sequence[str] = spellings.FLOAT_OPCODES
        if vector_conversions or DECORATIONS in text:
            opcodes = [*opcodes, *spellings.INTEGER_OPCODES]
        # Our parser takes it for granted that the text is valid.
        newer, self._doubt = llvm_tools.verify(text, given.name)
        self._version = max(newer or 0, self._version or 0) or None
        self.module = Module.parse(text)
        self._passes = Passes(given.name, self._version or llvm_tools.text_version(text))
        if trust:
            modes_of(self.module).require_none_for_trust(given.name)
        self._metadata = Metadata(self.module)
        self._policy = Policy(self.module, self._options)
        found = scan(self.module, self._metadata, opcodes)
        self._found = [site for site in found if self._policy.is_site(site.form)]
        if not calls and "fmod" not in native:  # OpenCL has no builtin for the whole
            self._found = list(opfmod.joined(self._found))

    @property
    def found(self) -> list[tuple[Site, Found]]:
        """Returns every site as users name it, and as it stands in `module`."""
        return [(site, x) for (site, _), x in zip(self._described, self._found, strict=True)]

    def model(self, meaning: Meaning, operand: Type, result: Type) -> Model | None:
        """Returns the model of one lane of a site, or None unless one operation does just that."""
        return self._policy.library.model(meaning, operand, result)

    @cached_property
    def sites(self) -> list[Site]:
        """Returns the sites that it can replace."""
        return self._with_status(None, REWRITTEN)

    @cached_property
    def default_sites(self) -> list[Site]:
        """Returns the sites that it replaces even without `all_ops`."""
        return [site for site in self.sites if site.operation in BY_DEFAULT]

    @cached_property
    def unmodelled(self) -> list[Site]:
        """Returns the floating-point arithmetic that it cannot replace, with these options."""
        return self._with_status(None, LEFT, UNHANDLED)

    def text(self, only: Only = None, fmuladd: str | None = None) -> str:
        """Returns the module with just those sites replaced, quickly: LLVM does not check it."""
        edited = self._edited(self._decisions(only, fmuladd))
        return str(without_types(edited, self._options).module)

    def rewrite(self, only: Only = None, fmuladd: str | None = None) -> Rewritten:
        """Replaces those sites, has LLVM verify the result, and says what became of each site."""
        decisions = self._decisions(only, fmuladd)
        module, warnings, advice = without_types(self._edited(decisions), self._options)
        notes = [*self._notes, *warnings, *advice, *notes_on_target(self._given, module)]
        text = str(without_debug_information(module) if self._given.gains_line_tables else module)
        if module is not self.module:
            self._verify(text)
            notes += self._ignored_modes() + self._notes_on_trust()
        if self._doubt:
            tools = llvm_tools.tools_for("llvm-as", self._version or llvm_tools.VERSION)
            notes.append(f"the module is not verified, for lack of {tools}. {self._doubt}")
        notes += swaps.notes(self._found)
        decided = [(site.form.what, d) for site, d in zip(self._found, decisions, strict=True)]
        return Rewritten(text, self._version, decided, lambda: self._described, notes, warnings)

    def present(self, only: str, fmuladd: str | None = None) -> list[str]:
        """Returns the items that name sites here, from a list that is meant for many modules."""
        known = {_word(name) for name in BUILTINS}
        return self._selectors(fmuladd).present(only, known)

    def options(self, only: Only = None, fmuladd: str | None = None) -> list[str]:
        """Returns the options that make `softfloat rewrite` do the same."""
        options = self._options
        switches = ("all_ops", "ftz", "calls", "keep_fast", "vector_conversions")
        words = [f"--{name.replace('_', '-')}" for name in switches if getattr(options, name)]
        if options.trust and options.trust.origins:  # these imply --all-ops, the first word
            words[:1] = [word for origin in options.trust.origins for word in ("--trust", origin)]
        if options.profile != "exact":
            words += ["--profile", options.profile]
        if self._given.options:
            words.append(f"--options={shlex.join(self._given.options)}")
        if self._unimplied:
            words += ["--without", ",".join(sorted(fmt.name for fmt in self._unimplied))]
        if options.native:
            words.append(f"--use-native-builtins={','.join(sorted(options.native))}")
        if fmuladd not in (None, options.fmuladd()):
            words += ["--fmuladd", str(fmuladd)]
        if only is not None:
            selectors = self._selectors(fmuladd)
            words += ["--only", ",".join(selectors.naming(selectors.numbers(only)))]
        return words

    def _verify(self, text: str) -> None:
        """Has LLVM verify rewritten text, if it could verify the input."""
        name = f"{self._given.name}, once rewritten"
        if not self._doubt and (doubt := llvm_tools.verify(text, name).doubt):
            raise SoftfloatError(doubt)

    def _decisions(self, only: Only, fmuladd: str | None) -> list[Decision]:
        fmuladd = self._options.fmuladd(fmuladd)
        decisions = [self._policy.decide(site.form, fmuladd) for site in self._found]
        if only is None:
            return decisions
        chosen = self._selectors(fmuladd).numbers(only)
        return [
            d if number in chosen or d.is_forced or d.status in (KEPT, LEFT) else _NOT_CHOSEN
            for number, d in enumerate(decisions, 1)
        ]

    def _selectors(self, fmuladd: str | None) -> Selectors:
        return Selectors(
            self._with_status(fmuladd, REWRITTEN, UNHANDLED), self._with_status(fmuladd, KEPT, LEFT)
        )

    def _with_status(self, fmuladd: str | None, *statuses: str) -> list[Site]:
        pairs = zip(self._described, self._decisions(None, fmuladd), strict=True)
        return [site for (site, _), decision in pairs if decision.status in statuses]

    @cached_property
    def _described(self) -> list[tuple[Site, int]]:
        """Returns each site as users name it, and its line in the module."""
        lines, described = self.module.lines(), []
        for number, (form, function, statement, *_) in enumerate(self._found, 1):
            name, line = function.name if function else "", lines[statement]
            site = Site(number, name, line, form.what, _operation(form))
            if source := self._metadata.location(statement):
                site = site._replace(file=source.file, line=source.line, column=source.column)
            described.append((site, line))
        return described

    @collector_paused()
    def _edited(self, decisions: Sequence[Decision]) -> Module:
        changes: dict[Statement, list[Statement]] = {}
        callees = {}
        for site, decision in zip(self._found, decisions, strict=True):
            if decision.callee:
                changes[site.statement] = [_as_call(site, decision)]
                for part in site.absorbed:
                    changes[part] = [_removed(part)]
                callees[decision.detail] = decision.callee
        if not changes:
            return self.module
        if self._policy.forbids_floats:  # clspv's inliner would drop the attribute from the bodies
            defined = self.module.defined.values()
            changes.update((f.header, [f.with_attribute(NO_FLOAT)]) for f in defined)
        if isinstance(library := self._policy.library, StepLibrary):
            module = self.module.extended(callees.values()).replaced(changes)
            return with_own_instructions(module, library, self._passes)
        return self.module.extended(map(library.completed, callees.values())).replaced(changes)

    def _notes_on_trust(self) -> list[str]:
        """Returns what the user of a trusted rewrite must know before compiling it."""
        options, notes = self._given.options, []
        if relaxing := sorted(set(options) - set(without_relaxations(options))):
            notes.append(f"compile the result without {' '.join(relaxing)}, which would undo it")
        if self._passes.changes_dialect:
            notes.append(
                f"opt-{self._passes.version} is not on PATH, so the output has opaque pointers and "
                "no debug information"
            )
        return notes if self._options.trust else []

    def _ignored_modes(self) -> list[str]:
        """Returns notes on the floating-point modes that the module sets, and bodies ignore."""
        return modes_of(self.module).notes(self._options.ftz)


def _as_call(site: Found, decision: Decision) -> Statement:
    old, arguments = site.statement, ", ".join([str(x) for x in site.arguments[: decision.arity]])
    opcode = "invoke" if old.opcode == "invoke" else "call"
    rest = f" {decision.head}({arguments}){site.tail}"
    call = Statement(old.gap, old.prefix, old.name, opcode, rest)
    # Decorations are invalid on a call, and the callee now does what they say.
    return call.without_attachment(DECORATIONS) if any(site.form.decorations) else call


def _removed(part: Statement) -> Statement:
    """Returns what stays of an instruction that is no longer needed: its place in the text."""
    if not part.name[1].isdigit():
        return Statement(part.gap)
    kind = part.parse().type  # numbered values must stay in sequence
    return replace(part, prefix=f"{part.name} = ").with_text(
        f"bitcast {kind} zeroinitializer to {kind}"
    )


def _as_source(module: Given, options: str | Sequence[str], name: str | None) -> Source:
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
    name = meaning.function if meaning else spellings.plain_name(form.what).split()[0]
    return _word(name)


def _word(name: str) -> str:
    """Returns an operation's name as one word, which needs no quotes in a shell."""
    return re.sub(r"\W", "_", re.sub(r"^(llvm\.|__spirv_(ocl_)?)", "", name))
