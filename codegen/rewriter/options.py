"""Defines the options of a rewrite."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from softfloat.codegen.builtins.spellings import is_builtin
from softfloat.errors import SoftfloatError, require_choice
from softfloat.model.functions import FUNCTIONS
from softfloat.spec.formats import F16, F64, I64, Format
from softfloat.spec.profiles import faults_in
from softfloat.spec.trust import Trust
from softfloat.system.clspv_options import native_names

FMULADD_CHOICES = ("keep", "mad", "fma", "split")
_DISPENSABLE: dict[str, Format] = {"f64": F64, "f16": F16, "i64": I64}


@dataclass(frozen=True)
class Options:
    """These are the options of `rewrite` that hold for every choice of sites."""

    profile: str = "exact"
    ftz: bool = False
    calls: bool = False
    native: frozenset[str] = frozenset()  # the builtins and operations that are left to the device
    keep_fast: bool = False
    vector_conversions: bool = False
    all_ops: bool = False
    rounding: str | None = None  # of the float results whose sites do not name their own
    int64: bool = False  # whether long bodies may use 64-bit integers, whatever the target
    trust: Trust | None = None
    lacks: frozenset[Format] = frozenset()  # the types that the rewritten module must not use

    def __post_init__(self) -> None:
        faults_in(self.profile)  # refuses an unknown profile, even if the module has no site
        if self.calls and (self.profile != "exact" or self.ftz or self.all_ops):
            raise SoftfloatError(
                "calls leave the bits to the consumer's libclc, "
                "so they take no profile, ftz or all-ops"
            )

    def fmuladd(self, given: str | None = None) -> str:
        """Returns what llvm.fmuladd and mad become: the given choice, or else the default."""
        choice = given or ("fma" if self.all_ops else "keep")
        require_choice("fmuladd", choice, FMULADD_CHOICES)
        if choice == "split" and self.calls:
            raise SoftfloatError("OpenCL has no builtins to split fmuladd into, so calls cannot")
        return choice


def _listed(names: object, option: str, example: str) -> list[str]:
    """Returns the names in a string with commas, or in a collection of strings. None has none."""
    if names is None:
        return []
    if isinstance(names, str):
        return names.split(",")
    listed = list(names) if isinstance(names, Iterable) else [names]
    if not all(isinstance(name, str) for name in listed):
        raise SoftfloatError(f"{option} takes names, such as {example!r}, not {names!r}")
    return list(map(str, listed))


def lacking_types(names: str | Iterable[str] | None) -> frozenset[Format]:
    """Reads the list of --without."""
    listed = _listed(names, "without", "f64,f16")
    words = [word.strip().lower() for word in listed if word.strip()]
    for word in words:
        require_choice("type to do without", word, _DISPENSABLE)
    return frozenset(_DISPENSABLE[word] for word in words)


def native_builtins(names: str | Iterable[str], all_ops: bool = False) -> frozenset[str]:
    """Reads the list as clspv does: a `__clc_` prefix is ignored, and an empty item ends it."""
    chosen = native_names(_listed(names, "use_native_builtins", "fma,fmod"))
    for name in chosen:
        if not (is_builtin(name) or (all_ops and name in FUNCTIONS)):
            others = ", ".join(name for name in FUNCTIONS if not is_builtin(name))
            raise SoftfloatError(
                f"{name!r} is not an OpenCL builtin, such as fma, fmod or convert_int_sat; "
                f"--all-ops also takes {others}"
            )
    return frozenset(chosen)
