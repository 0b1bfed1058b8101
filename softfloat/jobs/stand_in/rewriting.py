"""Rewrites the module of clspv's front end, and chooses the options to compile it with."""

from __future__ import annotations

from collections import Counter
from itertools import product
from typing import Any, NamedTuple

from softfloat.codegen.builtins.spellings import is_builtin
from softfloat.codegen.ir.options import without_relaxations
from softfloat.codegen.rewriter import Rewriter, Rewritten
from softfloat.codegen.rewriter.options import Options, lacking_types, native_builtins
from softfloat.codegen.rewriter.policy import IS_NATIVE
from softfloat.jobs.stand_in.arguments import NATIVE, Arguments, native_names
from softfloat.jobs.stand_in.settings import VARIABLE, Settings
from softfloat.jobs.vouching.voucher import Voucher
from softfloat.model.operations import VECTOR_LANES
from softfloat.spec.formats import OPENCL_TYPES
from softfloat.spec.trust import Level, Trust
from softfloat.system.clspv import WITHOUT_LOOP_GUARDS

_KERNEL_COPY = "__clang_ocl_kern_imp_"  # starts the name of clang's second copy of each kernel


class Rewrite(NamedTuple):
    """This is a module for clspv's back end, and the lines that the build log should have."""

    module: bytes | None  # None if nothing changed
    messages: list[str]


def require_valid(settings: Settings) -> None:
    """Refuses an option's value that no program could be rewritten with."""
    Options(settings.profile).fmuladd(settings.fmuladd)
    lacking_types(settings.without)
    native_builtins(settings.use_native_builtins, settings.all_ops or bool(settings.trust))


def rewrite(
    module: bytes, arguments: Arguments, settings: Settings, voucher: dict[str, Any] | None
) -> Rewrite:
    """Rewrites the module as the settings ask, trusting what the voucher has."""
    text = module.decode(errors="surrogateescape")
    obeyed = [] if settings.overrides_native else _native_to_clspv(arguments)
    rewriter = Rewriter(
        text,
        name="the program",
        profile=settings.profile,
        ftz=settings.ftz,
        keep_fast=settings.keep_fast,
        all_ops=settings.all_ops,
        without=settings.without,
        trust=_trust(Voucher.from_dict(voucher), arguments) if voucher else None,
        use_native_builtins=[*native_names(settings.use_native_builtins), *obeyed],
    )
    result = rewriter.rewrite(_chosen(rewriter, settings), settings.fmuladd)
    unhandled = (f"{x.what} in {x.function} is not rewritten: {x.detail}" for x in result.unhandled)
    warnings = dict.fromkeys(x.replace(_KERNEL_COPY, "") for x in [*unhandled, *result.warnings])
    messages = [f"warning: {warning}" for warning in warnings]
    messages += _notes_on_native(result, arguments) if obeyed else []
    changed = None if result.text == text else result.text.encode(errors="surrogateescape")
    return Rewrite(changed, messages)


def back_end_arguments(arguments: Arguments, settings: Settings) -> Arguments:
    """Returns the caller's arguments, but for those that a rewritten module must have or lack."""
    if settings.trust:
        # A survey has neither relaxations nor a list, and both change what clspv makes of fma.
        arguments = Arguments(without_relaxations(arguments.without(NATIVE).words))
    elif own := list(filter(is_builtin, native_names(settings.use_native_builtins))):
        listed = ",".join([*arguments.native_builtins, *own])
        arguments = arguments.without(NATIVE).plus(f"--{NATIVE}={listed}")
    if settings.trust or settings.without:  # four doubles become eight words
        arguments = arguments.without("long-vector").plus("-long-vector")
    # A call of a builtin may have been all that kept LLVM from guarding a loop.
    return arguments.plus(*WITHOUT_LOOP_GUARDS)


def _trust(voucher: Voucher, arguments: Arguments) -> Trust:
    """Returns the voucher's trust, but not for subnormals if the caller lets the device flush.

    clvk then leaves out the -denorm-preserve with which the survey may have been made.
    """
    if without_relaxations(arguments.words) == arguments.words:
        return voucher.trust
    return voucher.lowered(voucher.at(Level.EXACT), Level.NORMAL, "the device may flush").trust


def _chosen(rewriter: Rewriter, settings: Settings) -> list[str] | None:
    """Returns the items of --only that concern this module."""
    if settings.only is None:
        return None
    items = rewriter.present(settings.only, settings.fmuladd)
    if settings.all_ops or settings.trust:
        return items
    # The rewriter refuses these with advice. Dropping them would give other bits in silence.
    needing_all_ops = {site.operation for site in rewriter.unmodelled}
    return items + [item for item in settings.only.split(",") if item in needing_all_ops]


def _native_to_clspv(arguments: Arguments) -> list[str]:
    """Returns the builtins that clspv's arguments leave to the device."""
    names = arguments.native_builtins
    if any(name.startswith("convert_") for name in names):  # to clspv they are one builtin
        lanes, roundings = ("", *map(str, VECTOR_LANES)), ("", "_rte", "_rtz", "_rtp", "_rtn")
        names += map("".join, product(["convert_"], OPENCL_TYPES, lanes, ("", "_sat"), roundings))
    if arguments.has("cl-native-math"):
        names += ["fma", "fmod"]
    return list(filter(is_builtin, names))


def _notes_on_native(result: Rewritten, arguments: Arguments) -> list[str]:
    """Returns lines that say which sites stayed native, and how to have them rewritten."""
    kept = (outcome.site for outcome in result.sites if outcome.detail == IS_NATIVE)
    counts = Counter((site.operation, site.function) for site in kept)
    cause = "-cl-native-math" if arguments.has("cl-native-math") else f"--{NATIVE}"
    notes = [
        f"note: {operation} stays native at {count} site{'s' * (count > 1)} in {function}, "
        f"because of {cause}"
        for (operation, function), count in counts.items()
        if not function.startswith(_KERNEL_COPY)
    ]
    advice = f"note: to rewrite such sites too, put --all-ops, or --only and a list, in {VARIABLE}"
    return [*notes, advice] if notes else []
