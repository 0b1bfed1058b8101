"""A kernel's IR with its sites, and its forms with the model's bodies at any of them."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from softfloat.codegen.builtins.spellings import plain_name
from softfloat.codegen.ir.options import without_relaxations
from softfloat.codegen.ir.source import Source
from softfloat.codegen.ir.statements import CALLS
from softfloat.codegen.rewriter import Rewriter, Site
from softfloat.codegen.rewriter.adapters import has_long_body
from softfloat.codegen.rewriter.policy import has_any
from softfloat.codegen.rewriter.sites import Selectors
from softfloat.codegen.rewriter.without import has_wide_pointers
from softfloat.devices.entry import Entry
from softfloat.spec.formats import I64, Format
from softfloat.spec.trust import Trust

FUSED, SPLIT = "fma", "split"
_OF_THE_GROUP = re.compile(r"local_(linear_)?(id|size)|localinv|group|barrier|nvvm", re.IGNORECASE)
_SEES_THE_ORDER = re.compile(r"xchg|exchange", re.IGNORECASE)
_ASKS_ABOUT_THE_RANGE = re.compile(r"get_(global|local|group)_\w*id|InvocationI|WorkgroupId|sreg")


class BodyOptions(NamedTuple):
    """These options say which arithmetic the bodies have."""

    profile: str
    ftz: bool
    rounding: str | None = None  # of the operations that do not name their own


@dataclass(eq=False)
class ModelledKernel:
    """A kernel as its device reads it, and the sites that its entry reaches."""

    kernel: Source
    arithmetic: BodyOptions
    source: Source  # as the user gave it, which tells more of the parameters' types
    lacks: frozenset[Format] = frozenset()  # the types that no form for the device may have

    def __post_init__(self) -> None:
        self._text = text = self.kernel.as_ir()
        self.entry = entry = Entry(self.source, text)
        self.kernel = replace(self.kernel, entry=entry.name)
        self.label = self.arithmetic.profile + " ftz" * self.arithmetic.ftz
        self.rewriter, reached = (
            self._rewriter(text, for_model=False),
            entry.module.reached(entry.name),
        )
        self.has_wide_pointers = has_wide_pointers(self.rewriter.module)
        self.lacks -= self._needed
        self.found = [pair for pair in self.rewriter.found if pair[0].function in reached]
        self.sites = [site for site in self.rewriter.sites if site.function in reached]
        self.unmodelled = [site for site in self.rewriter.unmodelled if site.function in reached]
        own = [entry.module.defined[name] for name in reached & entry.module.defined.keys()]
        self.statements = [s for function in own for s in (function.header, *function.body)]
        self.symbols = reached - entry.module.defined.keys()  # the builtins and variables it uses
        self.prints = any(plain_name(name).endswith("printf") for name in reached)
        self.muladds = [site for site in self.sites if site.operation == "fmuladd"]

    @cached_property
    def knows_its_group(self) -> bool:
        """Tells whether the kernel's results may depend on the local size."""
        has_local_memory = any("addrspace(3)" in x.rest for x in self.statements)
        asks = any(map(_OF_THE_GROUP.search, self.symbols))
        return bool(self.entry.required_group) or has_local_memory or asks

    @property
    def exchanges_atomically(self) -> bool:
        """Tells whether the kernel has atomics whose effect can depend on their order."""
        opcodes = (x.opcode for x in self.statements)
        return any(map(_SEES_THE_ORDER.search, [*self.symbols, *opcodes]))

    @property
    def has_one_dimension(self) -> bool:
        """Tells whether the kernel asks only about the first dimension of its range."""
        calls = (x.parse() for x in self.statements if x.opcode in CALLS)
        queries = [call for call in calls if _ASKS_ABOUT_THE_RANGE.search(call.callee or "")]
        return all(
            [x.name for x in query.operands] == ["0"] or query.callee.endswith(".x")
            for query in queries
            if query.callee
        )

    def with_text(self, text: str) -> ModelledKernel:
        return replace(self, kernel=self.kernel.with_ir(text))

    def chosen(self, all_ops: bool, only: str | None) -> list[Site]:
        """Returns the sites that `rewrite` replaces with those options."""
        offered = self.sites if all_ops else self.rewriter.default_sites
        sites = self.among(offered)
        numbers = (
            {site.number for site in sites} if only is None else Selectors(sites).numbers(only)
        )
        numbers |= {site.number for site, found in self.found if has_any(found.form, self.lacks)}
        return [site for site in self.sites if site.number in numbers]

    def among(self, others: Collection[Site]) -> list[Site]:
        """Returns the sites that it can replace, among those of another form of the kernel."""
        numbers = {site.number for site in others}
        return [site for site in self.sites if site.number in numbers]

    def uses(self, fmt: Format) -> bool:
        """Tells whether a site computes with a type. For I64, any instruction counts."""
        if fmt is I64:
            return bool(re.search(r"= (add|sub|mul|load|[sz]ext .* to) (\w+ )*i64", self._text))
        return any(has_any(found.form, [fmt]) for _, found in self.found)

    def has_muladd_of(self, fmt: Format) -> bool:
        """Tells whether a muladd computes with a type."""
        return any(site in self.muladds and has_any(x.form, [fmt]) for site, x in self.found)

    def instruction(self, site: Site) -> str:
        """Returns the text of a site with no debug information, whose line is the module's."""
        return self._text.split("\n")[site.line - 1].strip()

    def replacing(self, sites: Collection[Site], fmuladd: str) -> Source:
        """Returns the kernel with the model's bodies at just those sites."""
        return self.kernel.with_ir(self._of_device.text(sites, fmuladd))

    def fitted(self, sites: Collection[Site], fmuladd: str, trust: Trust | None) -> Source:
        """Returns the kernel as `replacing` does, but with a trusted device's own instructions."""
        kernel = self.kernel.with_ir(self.rewriter_for(trust).text(sites, fmuladd))
        return (
            replace(kernel, options=tuple(without_relaxations(kernel.options))) if trust else kernel
        )

    def rewriter_for(self, trust: Trust | None) -> Rewriter:
        """Returns the rewriter that makes the device's forms of the kernel, under that trust."""
        if trust is None:
            return self._of_device
        trust = replace(trust, lacks=trust.lacks - self._needed)
        return self._rewriter(self._text, trust=trust, without=self._without)

    def modelled(self, unfused: Collection[Site] = ()) -> Source:
        """Returns the kernel with the model's bodies at every site. The other muladds are fused."""
        if len(unfused) in (0, len(self.muladds)):
            return self.kernel.with_ir(self._of_model.text(self.sites, SPLIT if unfused else FUSED))
        return self.rewritten(self.rewriter.text(unfused, SPLIT))

    def rewritten(
        self,
        text: str,
        sites: Collection[Site] | None = None,
        fmuladd: str = FUSED,
        entry: str = "",
    ) -> Source:
        """Returns an edited form of the kernel, with the model's bodies at those sites.

        By default the form is for the model, and they are all the sites that the entry reaches.
        `entry` names it, if it is new.
        """
        if sites is None or sites or self.lacks:
            without = () if sites is None else self._without
            rewriter = self._rewriter(text, for_model=sites is None, without=without)
            if sites is None:
                reached = rewriter.module.reached(entry or self.entry.name)
                sites = [site for site in rewriter.sites if site.function in reached]
            text = rewriter.text(sites, fmuladd)
        return self.kernel.with_ir(text)

    @property
    def _needed(self) -> set[Format]:
        """Returns the types that stay whatever is asked: the device has its own size_t."""
        return {I64} if self.has_wide_pointers else set()

    @property
    def _without(self) -> list[str]:
        return [fmt.name for fmt in self.lacks]

    @cached_property
    def _of_device(self) -> Rewriter:
        """Returns the rewriter of the forms that the device runs."""
        return self._rewriter(self._text, without=self._without) if self.lacks else self.rewriter

    @cached_property
    def _of_model(self) -> Rewriter:
        has_long_bodies = any(has_long_body(site.operation) for site in self.sites)
        return self._rewriter(self._text, for_model=True) if has_long_bodies else self.rewriter

    def _rewriter(
        self,
        text: str,
        for_model: bool = False,
        trust: Trust | None = None,
        without: Collection[str] = (),
    ) -> Rewriter:
        """Returns a rewriter. The model has 64-bit integers, in which a body is far shorter."""
        profile, ftz, rounding = self.arithmetic
        return Rewriter(
            text,
            all_ops=True,
            name=self.kernel.name,
            profile=profile,
            ftz=ftz,
            rounding=rounding,
            int64=for_model,
            trust=trust,
            without=without,
        )
