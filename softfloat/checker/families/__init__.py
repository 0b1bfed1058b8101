"""What the checker knows that is particular to a family of operations."""

from __future__ import annotations

from softfloat.checker.families import conversions, division, fma, saturating
from softfloat.checker.families.base import Family
from softfloat.operations import Operation

FAMILIES: dict[str, Family] = {
    "fma": fma.Fma(),
    "division": division.Remainders(),
    "sums": saturating.Saturating(),
    "products": saturating.Saturating(),
    "conversions": conversions.Conversions(),
}


def family_of(operation: Operation) -> Family:
    return FAMILIES.get(operation.function.family, Family())
