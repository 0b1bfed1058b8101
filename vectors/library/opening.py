"""Gathers the cases that every stream of the library opens with, whatever its seed."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

from softfloat.spec.formats import F64, Array, Float
from softfloat.vectors.library import hard, landmarks
from softfloat.vectors.library.edges import edges
from softfloat.vectors.library.values import Case, Target, in_turn
from softfloat.vectors.stream import candidates
from softfloat.vectors.stream_spec import StreamSpec

_STARTS = 4096  # constructed cases from which each local search starts
# A search gives this many cases near midpoints, and as many near floats.
_FROM_A_WIDE_SEARCH, _FROM_FLAT_PARTS = 128, 48


def _searched(spec: StreamSpec, search: Callable[[Case, int], Case | None]) -> Iterator[Case]:
    """Yields what a local search finds from constructed cases, along each float operand in turn."""
    axes = spec.formats.count(spec.operand)
    starts = zip(*(x.tolist() for x in candidates(spec, np.arange(_STARTS))), strict=True)
    return filter(None, (search(case, number % axes) for number, case in enumerate(starts)))


def hard_cases(spec: StreamSpec, target: Target) -> list[Case]:
    """Returns the hardest cases that each of the searches finds."""
    flat = _searched(spec, lambda case, axis: hard.by_inversion(target, case, axis))
    found = [hard.hardest(target, flat, _FROM_FLAT_PARTS)]
    if target.function in ("atan2", "atan2pi"):
        ratios = _searched(spec, lambda case, _: hard.by_best_ratio(target, case))
        found.append(hard.hardest(target, ratios, _FROM_FLAT_PARTS))
    if target.format is F64:
        wide = _searched(spec, lambda case, axis: hard.by_segments(target, case, axis))
    else:
        wide = _searched(spec, lambda case, axis: case)
    return in_turn([*found, hard.hardest(target, wide, _FROM_A_WIDE_SEARCH)])


def opening(spec: StreamSpec) -> Array:
    """Returns the cases, with a row for each operand. Even the first few are of every kind."""
    fmt, kinds = spec.operand, []
    assert isinstance(fmt, Float)
    for function in ("sin", "cos") if spec.function == "sincos" else (spec.function,):
        target = Target(function, fmt)
        kinds += [
            landmarks.special_values(target, spec.formats),
            edges(target, spec.arity),
            landmarks.exact_cases(target, spec.formats),
            landmarks.reduction_edges(target) if spec.arity == 1 else [],
            hard_cases(spec, target),
        ]
    widest = max(spec.formats, key=lambda each: each.bits)
    return np.array(in_turn(kinds), widest.bits_dtype).T
