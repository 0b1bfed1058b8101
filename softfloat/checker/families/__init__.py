"""Gives the usual faults and the exact values of each family of operations."""

from __future__ import annotations

from softfloat.checker.families import (
    arithmetic,
    conversions,
    fma,
    fmod,
    helpers,
    library,
    ordering,
    rounding,
    saturating,
)
from softfloat.checker.families.base import Family
from softfloat.model.operations import Operation

FAMILIES: dict[str, Family] = {
    "fma": fma.Fma(),
    "fmod": fmod.Remainders(),
    "sums": saturating.Saturating(),
    "products": saturating.Products(),
    "conversions": conversions.Conversions(),
    "addition": arithmetic.Addition(),
    "multiplication": arithmetic.Multiplication(),
    "quotient": arithmetic.Quotient(),
    "root": arithmetic.Root(),
    "rounding": rounding.ToIntegral(),
    "ordering": ordering.Ordering(),
    "helpers": helpers.Helpers(),
    "library": library.Library(),
}


def family_of(operation: Operation) -> Family:
    return FAMILIES[operation.function.family]
