"""Rewrites the module of clspv's front end, and says how clspv must then be called."""

from __future__ import annotations

from collections.abc import Mapping
from functools import reduce
from operator import and_
from typing import NamedTuple

from softfloat.codegen.builtins.spellings import is_builtin
from softfloat.codegen.ir.mangling import KERNEL_COPY
from softfloat.codegen.ir.metadata import without_debug_information
from softfloat.codegen.ir.module import Module
from softfloat.codegen.ir.options import without_relaxations
from softfloat.codegen.rewriter import Rewriter, Rewritten
from softfloat.codegen.rewriter.options import Options, lacking_types, native_builtins
from softfloat.jobs.stand_in.arguments import NATIVE, Arguments
from softfloat.jobs.stand_in.choosing import chosen_sites, warnings_on_places
from softfloat.jobs.stand_in.native import native_to_clspv, notes_on_native
from softfloat.jobs.stand_in.settings import StandInSettings
from softfloat.jobs.vouching.saved import voucher_in_file
from softfloat.jobs.vouching.voucher import Voucher
from softfloat.spec.trust import Level, Trust
from softfloat.system.clspv import WITHOUT_LOOP_GUARDS


class RewrittenModule(NamedTuple):
    """This is a module for clspv's back end, and the lines that the build log should have."""

    module: bytes | None  # None if nothing changed
    messages: list[str]


class Rewriting:
    """Holds what one build asks of the rewriter. It refuses a value that could suit no program."""

    def __init__(
        self, arguments: Arguments, settings: StandInSettings, surveys: Mapping[str, bytes]
    ) -> None:
        Options(settings.profile).fmuladd(settings.fmuladd)
        lacking_types(settings.without)
        native_builtins(settings.use_native_builtins, settings.all_ops or bool(settings.trust))
        self._arguments, self._settings = arguments, settings
        self._trust = _trust(surveys, arguments) if surveys else None
        # The user's own list may also have operations, such as add, that clspv would refuse.
        self.native_builtins = list(filter(is_builtin, settings.native_builtins))

    def of(self, module: bytes) -> RewrittenModule:
        """Rewrites the module as the settings ask."""
        text, settings = module.decode(errors="surrogateescape"), self._settings
        obeyed = [] if settings.overrides_native else native_to_clspv(self._arguments)
        rewriter = Rewriter(
            text,
            name="the program",
            profile=settings.profile,
            ftz=settings.ftz,
            keep_fast=settings.keep_fast,
            all_ops=settings.all_ops,
            without=settings.without,
            trust=self._trust,
            use_native_builtins=[*settings.native_builtins, *obeyed],
        )
        result = rewriter.rewrite(chosen_sites(rewriter, settings), settings.fmuladd)
        messages = _warnings(result)
        messages += notes_on_native(result, self._arguments) if obeyed else []
        messages += warnings_on_places(rewriter, settings)
        if (changed := result.text) == text:
            return RewrittenModule(None, messages)
        if settings.needs_lines and not self._arguments.has("g"):
            changed = str(without_debug_information(Module.parse(changed)))
        return RewrittenModule(changed.encode(errors="surrogateescape"), messages)

    def back_end_arguments(self) -> Arguments:
        """Returns the caller's arguments, but for those that a rewritten module needs or bars."""
        if self._trust:
            # A survey has neither relaxations nor a list, and both change what clspv makes of fma.
            arguments = Arguments(without_relaxations(self._arguments.without(NATIVE).words))
        else:
            arguments = self._arguments.with_native(self.native_builtins)
        if self._trust or self._settings.without:  # four doubles become eight words
            arguments = arguments.without("long-vector").plus("-long-vector")
        # A call of a builtin may have been all that kept LLVM from guarding a loop.
        return arguments.plus(*WITHOUT_LOOP_GUARDS)


def _trust(surveys: Mapping[str, bytes], arguments: Arguments) -> Trust:
    """Returns what holds of all the surveys, but not for subnormals if the device may flush.

    clvk then leaves out the -denorm-preserve with which a survey may have been made.
    """
    trust: Trust = reduce(and_, (voucher_in_file(x, name).trust for name, x in surveys.items()))
    if without_relaxations(arguments.words) == arguments.words:
        return trust
    voucher = Voucher(trust)
    return voucher.lowered(voucher.at(Level.EXACT), Level.NORMAL, "the device may flush").trust


def _warnings(result: Rewritten) -> list[str]:
    unhandled = (f"{x.what} in {x.function} is not rewritten: {x.detail}" for x in result.unhandled)
    warnings = (f"warning: {x}".replace(KERNEL_COPY, "") for x in [*unhandled, *result.warnings])
    return list(dict.fromkeys(warnings))
