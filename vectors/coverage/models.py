"""Says which coverage model each family has."""

from __future__ import annotations

from functools import cache

from softfloat.spec.formats import Float
from softfloat.vectors.coverage import (
    arithmetic,
    conversions,
    fmod,
    helpers,
    library,
    ordering,
    saturation,
)
from softfloat.vectors.coverage.tasks import Tasks
from softfloat.vectors.stream_spec import StreamSpec


@cache
def tasks_of(spec: StreamSpec) -> Tasks:
    """Returns the numbered tasks of the coverage model that these operations have."""
    if spec.family == "library":
        return Tasks(spec, library.model_of(spec))
    from_float = isinstance(spec.operand, Float)
    models = {
        "fma": arithmetic.FMA,
        "addition": arithmetic.ADDITION,
        "multiplication": arithmetic.MULTIPLICATION,
        "quotient": arithmetic.QUOTIENT,
        "root": arithmetic.ROOT,
        "fmod": fmod.ROUNDED_FMOD if spec.rounds else fmod.FMOD,
        "ordering": ordering.ORDERING,
        "rounding": conversions.FROM_FLOAT,
        "conversions": conversions.FROM_FLOAT if from_float else conversions.FROM_INTEGER,
        "helpers": helpers.SCALING if spec.second_operand else helpers.SPLITTING,
        "sums": saturation.SUMS,
        "products": saturation.PRODUCTS,
    }
    return Tasks(spec, models[spec.family])
