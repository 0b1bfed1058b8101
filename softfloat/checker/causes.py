"""Why a result differs from the model's."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np

from softfloat.checker.cts import is_flushed, same
from softfloat.checker.mistakes import mistakes
from softfloat.formats import Array, Float
from softfloat.model import Model
from softfloat.profiles import ROUNDINGS, Fault

UNEXPLAINED = "unexplained"
UNKNOWN_BITS, NEVER_WRITTEN = "unknown bits", "never written"
_EVIDENT = (UNKNOWN_BITS, NEVER_WRITTEN, "exception flags", "NaN bits")
_ROUNDING = "other rounding mode"
_PRESENT = {fault: f"libclc {fault.label}" for fault in Fault}
_ABSENT = {fault: f"lacks libclc {fault.label}" for fault in Fault}
_NAMED = (*_PRESENT.values(), *_ABSENT.values())
_SUBTLE = ("sign of zero", "subnormal kept", "subnormal flushed")
_MISTAKES = ("double rounding", "unfused", "inexact quotient", "wrapped")
# One case can fit several causes. Each has a bit here, and the whole file then decides.
CAUSES = (*_EVIDENT, _ROUNDING, *_SUBTLE, *_MISTAKES, *_NAMED)


def poisoned(expected: Array) -> Array:
    """What `run` puts in the output buffer. It never matches, not even as a NaN."""
    poison: Array = expected ^ int.from_bytes(b"\x5a" * expected.itemsize)
    return poison


def fitting_causes(model: Model, operands: Sequence[Array], got: Array) -> Array:
    """For each mismatch, the bits of the causes that fit it."""
    fits = np.zeros(len(got), np.uint64)
    for cause, cases in _candidates(model, operands, got):
        fits |= cases * np.uint64(1 << CAUSES.index(cause))
    return fits


def ranking(counts: Mapping[int, int], profiles: Collection[str]) -> list[str]:
    """Which cause to prefer, given how often each set of causes fits and which profiles fit all."""

    def coverage(cause: str) -> int:
        return sum(count for fits, count in counts.items() if fits >> CAUSES.index(cause) & 1)

    general = [*_SUBTLE, *sorted(_MISTAKES, key=coverage, reverse=True)]
    if profiles and all(name.split()[-1] in ROUNDINGS for name in profiles):
        return [*_EVIDENT, _ROUNDING, *general]
    if "exact" in profiles:
        return [*_EVIDENT, *_ABSENT.values(), *general]
    if profiles and "exact ftz" not in profiles:
        return [*_EVIDENT, *_NAMED, *general]
    return [*_EVIDENT, *general, *_NAMED]


def choose(fits: int, ranked: Sequence[str]) -> str:
    return next((cause for cause in ranked if fits >> CAUSES.index(cause) & 1), UNEXPLAINED)


def _candidates(model: Model, operands: Sequence[Array], got: Array) -> Iterator[tuple[str, Array]]:
    operation, rounding = model.operation, model.rules.rounding
    fmt, expected = operation.result, model(*operands)
    yield "exception flags", got == expected
    yield "never written", got == poisoned(expected)
    if isinstance(fmt, Float):
        yield "NaN bits", fmt.is_nan(got) & fmt.is_nan(expected)
        yield "sign of zero", fmt.is_zero(got | expected)
    if model.rules.ftz:
        yield (
            "subnormal kept",
            same(fmt, got, Model.of(operation, model.profile, False, rounding)(*operands)),
        )
    yield "subnormal flushed", is_flushed(Model.of(operation, rounding=rounding), operands, got)
    for cause, results in mistakes(model, operands):
        yield cause, same(fmt, got, results)
    for other in model.other_roundings():
        yield _ROUNDING, same(fmt, got, other(*operands))
    for peer in dict.fromkeys(model.peers()):
        for fault, undefined in peer.undefined_by(*operands).items():
            yield _PRESENT[fault], undefined
        matches = same(fmt, got, peer(*operands)) & ~same(fmt, got, expected)
        for names, owner, other in ((_PRESENT, peer, model), (_ABSENT, model, peer)):
            if matches.any() and (own_faults := owner.rules.faults - other.rules.faults):
                for fault, changed in owner.faults_at(*(x[matches] for x in operands)).items():
                    cases = np.zeros_like(matches)
                    cases[matches] = changed & (fault in own_faults)
                    yield names[fault], cases
