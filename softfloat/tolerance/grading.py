"""Grades results against what a device may do."""

from __future__ import annotations

from dataclasses import dataclass

from softfloat.errors import SoftfloatError
from softfloat.spec.profiles import ACCEPTANCE
from softfloat.tolerance.cts import Device


@dataclass(frozen=True)
class Tolerance:
    """What counts as a match."""

    accept: str = "exact"
    may_flush: bool = False  # under the CTS's rules
    nan_bits: bool = False

    def __post_init__(self) -> None:
        if self.accept not in ACCEPTANCE:
            choices = ", ".join(ACCEPTANCE)
            raise SoftfloatError(f"unknown acceptance {self.accept!r}: choose from {choices}")
        if self.is_cts and self.nan_bits:
            raise SoftfloatError("the CTS accepts any NaN, so its rules cannot compare NaN bits")

    @property
    def is_cts(self) -> bool:
        return self.accept != "exact"

    @property
    def device(self) -> Device:
        return Device(self.may_flush, is_finite=self.accept == "cts-finite")
