"""Groups the options of `compare`. Each group refuses the values that make no sense."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from softfloat.codegen.rewriter.options import lacking_types
from softfloat.devices.isolation import require_timeout
from softfloat.errors import SoftfloatError, require_choice
from softfloat.jobs.compare.modelled import FUSED, SPLIT
from softfloat.spec.formats import Format
from softfloat.spec.profiles import faults_in
from softfloat.spec.trust import Trust

ACCEPTANCE = ("exact", "cts")  # cts also passes what OpenCL's rules allow


@dataclass(frozen=True)
class KernelInputs:
    """The arguments and the range, as the caller gave them. Only the kernel can validate them."""

    arguments: Sequence[Any]
    global_size: int | Sequence[int]
    local_size: int | Sequence[int] | None
    seed: int  # for generated values
    offset: int | Sequence[int] | None = None
    is_recorded: bool = False  # a program made this launch, so it has no slip of a user's

    def __post_init__(self) -> None:
        if self.seed < 0:
            raise SoftfloatError("the seed cannot be negative")


@dataclass(frozen=True)
class Matching:
    """What the device's results must match, and how closely."""

    profile: str
    ftz: bool
    nan_bits: bool
    fmuladd: str | None
    ulp: float
    accept: str

    def __post_init__(self) -> None:
        faults_in(self.profile)
        if not 0 <= self.ulp < math.inf:
            raise SoftfloatError("ulp cannot be negative, and must be finite")
        require_choice("acceptance", self.accept, ACCEPTANCE)
        if self.fmuladd not in (None, FUSED, SPLIT):
            raise SoftfloatError(f"unknown fmuladd {self.fmuladd!r}: choose {FUSED} or {SPLIT}")

    def settings(self) -> list[str]:
        """Returns a word for each option that is not the default. They name a gate's checks."""
        words = {
            self.profile: self.profile != "exact",
            "ftz": self.ftz,
            "nan-bits": self.nan_bits,
            f"fmuladd={self.fmuladd}": self.fmuladd,
            f"ulp={self.ulp:g}": self.ulp,
        }
        return [word for word, is_set in words.items() if is_set]


@dataclass(frozen=True)
class RewriteRequest:
    """The sites to replace with the model's bodies before the device runs the kernel."""

    is_wanted: bool
    all_ops: bool
    only: str | None
    trust: Trust | None = None
    lacks: frozenset[Format] = frozenset()  # the types to remove, whatever the device has

    @classmethod
    def of(
        cls,
        rewrite: bool,
        all_ops: bool,
        only: str | None,
        trust: Trust | None,
        without: str | Iterable[str],
    ) -> RewriteRequest:
        """Returns the request that the caller's options add up to."""
        types = lacking_types(without) | (trust.lacks if trust else frozenset())
        all_ops = all_ops or trust is not None
        return cls(rewrite or all_ops or bool(types), all_ops, only, trust, types)

    def __post_init__(self) -> None:
        if self.only is not None and not self.is_wanted:
            raise SoftfloatError(
                "only chooses among the sites of a rewrite: give --all-ops as well"
            )


@dataclass(frozen=True)
class Settings:
    """The options that hold for every launch that is compared."""

    matching: Matching
    rewrite: RewriteRequest
    against: str | None
    blame: bool
    show: int
    timeout: float
    advises: bool = True  # whether to look for the open sites, and for a rewrite to recommend

    def __post_init__(self) -> None:
        require_timeout(self.timeout)
        if self.show < 0:
            raise SoftfloatError("show cannot be negative")
