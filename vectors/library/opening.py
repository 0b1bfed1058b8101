"""Gathers the cases that every stream of the library opens with, whatever its seed."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product

import numpy as np

from softfloat.model.models import Model
from softfloat.spec.formats import F64, Array, Float
from softfloat.vectors.domains import domain
from softfloat.vectors.library import hard, landmarks
from softfloat.vectors.library.edges import edges
from softfloat.vectors.library.segments import by_segments
from softfloat.vectors.library.values import Case, SearchTarget, in_turn, moved
from softfloat.vectors.stream import candidates
from softfloat.vectors.stream_spec import StreamSpec

_STARTS = 4096  # the number of cases from which each search starts
_RUN = 1 << 18  # operands that are measured from each start, if not all can be
# A search gives this many cases near midpoints, and as many near floats.
_FROM_A_WIDE_SEARCH, _FROM_A_NARROW_ONE = 128, 48


def _starts(spec: StreamSpec, target: SearchTarget) -> list[tuple[Case, int]]:
    """Returns the cases from which local searches start, each with the operand to vary.

    Most are constructed. The others are beside the edges, where constructed cases are rare.
    """
    axes, reach = spec.formats.count(spec.operand), target.format.min_normal >> 14
    constructed = zip(*(x.tolist() for x in candidates(spec, np.arange(_STARTS))), strict=True)
    starts = [(case, number % axes) for number, case in enumerate(constructed)]
    for case, axis in product(edges(target, spec.arity)[::2], range(axes)):
        if reach < target.format.magnitude(case[axis]) < target.format.infinity - reach:
            starts += [(moved(case, axis, step), axis) for step in (-reach, reach)]
    return [(case, axis) for case, axis in starts if target.size(case)]


def _runs_of_domain(target: SearchTarget, length: int) -> Iterator[int]:
    """Yields the first operand of each run of that length in which results are not trivial."""
    fmt, tested = target.format, domain(target.function, target.format)
    least, end = fmt.power_of_two(tested.wide[0]), fmt.power_of_two(tested.wide[1] + 1)
    negative_end = min(end, fmt.power_of_two(tested.negative_below))
    for sign, stop in ((0, end), (fmt.sign_bit, negative_end)):
        yield from (sign | size for size in range(least // length * length, stop, length))


def _from_a_wide_search(target: SearchTarget, starts: list[tuple[Case, int]]) -> Iterator[Case]:
    """Yields hard cases from all over the domain. For one operand up to f32, it tries them all."""
    model, inputs = Model.of(f"{target.function}.{target.format}"), 1 << target.format.bits
    length = min(_RUN, inputs)
    if model.operation.arity == 1 and target.format is not F64:
        length = inputs // _STARTS
        starts = [((x,), 0) for x in _runs_of_domain(target, length)]
    for case, axis in starts:
        found = by_segments(target, case, axis) if target.format is F64 else []
        yield from found or hard.by_measuring(target, model.measuring, case, axis, length)


def hard_cases(spec: StreamSpec, target: SearchTarget) -> list[Case]:
    """Returns the hardest cases that each of the searches finds."""
    starts = _starts(spec, target)
    narrow = [[found for start in starts for found in hard.by_inversion(target, *start)]]
    if target.function in ("atan2", "atan2pi"):
        narrow.append([found for case, _ in starts for found in hard.by_best_ratio(target, case)])
    wide = hard.hardest(target, _from_a_wide_search(target, starts), _FROM_A_WIDE_SEARCH)
    return in_turn([wide, *(hard.hardest(target, found, _FROM_A_NARROW_ONE) for found in narrow)])


def opening(spec: StreamSpec) -> Array:
    """Returns the cases, with a row for each operand. Even the first few are of every kind."""
    fmt, kinds = spec.operand, []
    assert isinstance(fmt, Float)
    for function in ("sin", "cos") if spec.function == "sincos" else (spec.function,):
        target = SearchTarget(function, fmt)
        kinds += [
            landmarks.special_values(target, spec.formats),
            edges(target, spec.arity),
            landmarks.exact_cases(target, spec.formats),
            landmarks.reduction_edges(target) if spec.arity == 1 else [],
            hard_cases(spec._replace(function=function), target),
        ]
    widest = max(spec.formats, key=lambda each: each.bits)
    return np.array(in_turn(kinds), widest.bits_dtype).T
