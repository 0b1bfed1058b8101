"""Finds the builtins that are left to the device, and says which sites they keep."""

from __future__ import annotations

from collections import Counter
from itertools import product

from softfloat.codegen.builtins.spellings import is_builtin
from softfloat.codegen.rewriter import Rewritten
from softfloat.codegen.rewriter.policy import IS_NATIVE
from softfloat.jobs.stand_in.arguments import NATIVE, Arguments
from softfloat.jobs.stand_in.settings import VARIABLE
from softfloat.model.operations import VECTOR_LANES
from softfloat.spec.formats import OPENCL_TYPES


def native_to_clspv(arguments: Arguments) -> list[str]:
    """Returns the builtins that clspv's arguments leave to the device."""
    names = arguments.native_builtins
    if any(name.startswith("convert_") for name in names):  # to clspv they are one builtin
        lanes, roundings = ("", *map(str, VECTOR_LANES)), ("", "_rte", "_rtz", "_rtp", "_rtn")
        names += map("".join, product(["convert_"], OPENCL_TYPES, lanes, ("", "_sat"), roundings))
    if arguments.has("cl-native-math"):
        names += ["fma", "fmod"]
    return list(filter(is_builtin, names))


def notes_on_native(result: Rewritten, arguments: Arguments) -> list[str]:
    """Returns lines that say which sites stayed native, and how to have them rewritten."""
    kept = (outcome.site for outcome in result.sites if outcome.detail == IS_NATIVE)
    by_function = Counter((x.operation, x.function_in_source, x.function) for x in kept)
    counts: Counter[tuple[str, str]] = Counter()
    for (operation, function, _), count in by_function.items():
        # The sites of a kernel are in clang's copy of it, and may also have been inlined.
        counts[operation, function] = max(counts[operation, function], count)
    cause = "-cl-native-math" if arguments.has("cl-native-math") else f"--{NATIVE}"
    notes = [
        f"note: {operation} stays native at {count} site{'s' * (count > 1)} in {function}, "
        f"because of {cause}"
        for (operation, function), count in counts.items()
    ]
    advice = f"note: to rewrite such sites too, put --all-ops, or --only and a list, in {VARIABLE}"
    return [*notes, advice] if notes else []
