"""Lists the hypotheses for a model: those of every operation, and those of its family."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache, partial

from softfloat.checker import flushing
from softfloat.checker.families import family_of
from softfloat.checker.hypotheses import (
    Fits,
    Hypothesis,
    Kind,
    Region,
    Sample,
    computed,
    observed,
    peers,
)
from softfloat.model.models import Model
from softfloat.spec.formats import Array, Float
from softfloat.spec.profiles import Fault

UNKNOWN_BITS, NEVER_WRITTEN = "unknown bits", "never written"
ABSENT = {UNKNOWN_BITS: "x, z or U digits", NEVER_WRITTEN: "nothing"}  # shown as the result
STUCK = "always the same value"
FLAGS, NAN_BITS = "exception flags", "NaN bits"
SIGNALLING_NAN = "signalling NaN not ignored"
UNEXPLAINED, NOT_DIAGNOSED = "unexplained", "not diagnosed"
TIE, ZERO_SIGN, ROUNDING = "tie broken wrongly", "sign of zero", "other rounding mode"


@cache
def hypotheses(model: Model) -> tuple[Hypothesis, ...]:
    """Returns the model's hypotheses. Where two have equal evidence, the earlier is named."""
    return tuple(_hypotheses(model))


def _hypotheses(model: Model) -> Iterator[Hypothesis]:
    fmt, family = model.operation.result, family_of(model.operation)
    region = family.region
    yield from flushing.hypotheses(model)
    for peer in dict.fromkeys(peers(model)):
        if peer.rules.faults != model.rules.faults:
            yield Hypothesis("libclc", partial(_is_peer, peer), Kind.LIBCLC, region, peer)
    others = {other.rules.rounding: other for other in model.other_roundings()}
    if ties := family.ties(model):
        other_nearest = others.pop("rna", None) or others.pop("rte", None)
        yield observed(TIE, ties, Kind.SYMPTOM)._replace(
            region=region, model=other_nearest, rounds=True
        )
    if isinstance(fmt, Float):
        yield observed(ZERO_SIGN, lambda sample: sample.got_is.zero & sample.expected_is.zero)
    yield from (computed(ROUNDING, other, region) for other in others.values())
    yield from _siblings(model)
    yield from family.hypotheses(model)
    if isinstance(fmt, Float):
        yield from (observed(cause, test) for cause, test in _DESCRIPTIONS.items())


def _siblings(model: Model) -> Iterator[Hypothesis]:
    """Yields the hypotheses that the device computes another operation of the same family."""
    for other in family_of(model.operation).siblings(model.operation.scalar):
        has_mode = model.rules.rounding in other.roundings
        sibling = Model.of(other, rounding=model.rules.rounding if has_mode else None)
        if not sibling.undefined_ranges and not model.undefined_ranges:
            yield computed(f"computes {other.function.name} instead", sibling, Region.ALL)


_DESCRIPTIONS: dict[str, Callable[[Sample], Array]] = {
    "finite result became NaN": lambda s: s.expected_is.finite & s.got_is.nan,
    "finite result became infinite": lambda s: s.expected_is.finite & s.got_is.infinite,
    "infinity became NaN": lambda s: s.expected_is.infinite & s.got_is.nan,
    "infinity became finite": lambda s: s.expected_is.infinite & s.got_is.finite,
    "NaN became a number": lambda s: s.expected_is.nan,
    "result became zero": lambda s: ~s.expected_is.zero & s.got_is.zero,
    "wrong sign": lambda s: (s.got ^ s.expected == s.format.sign_bit) & ~s.got_is.zero,
}


def _is_peer(peer: Model, sample: Sample) -> Fits:
    """Tests whether the device follows another profile, and names the fault behind each fit."""
    fits, misses = sample.fits_and_misses(sample.results_of(peer))
    return Fits(_responsible(peer, sample, fits), misses)


def _responsible(peer: Model, sample: Sample, cases: Array) -> dict[str, Array]:
    """Returns, by cause, the cases in which the peer differs from the model for that cause.

    It turns the peer into the model one fault at a time, and blames the step that moves a result.
    """
    found: dict[str, Array] = {}
    if not cases.any():
        return found
    if peer.rules.ftz != sample.model.rules.ftz:
        device = flushing.FLUSHED if peer.rules.ftz else flushing.KEPT
        found[device] = sample.among(cases, lambda s: s.is_given_by([flushing.toggled(s.model)]))
        cases = cases & ~found[device]
    *steps, (last, _, _) = _steps(peer, sample.model)
    for cause, fault, model in steps:
        found[cause] = sample.among(cases, partial(_is_moved, fault, model))
        cases = cases & ~found[cause]
    return found | {last: cases}


def _is_moved(fault: Fault, step: Model, sample: Sample) -> Array:
    """Marks the cases whose result the device would not give after this step."""
    shows = family_of(step.operation).shows(fault, sample)
    return ~sample.is_given_by([step]) if shows is None else shows


def _steps(peer: Model, model: Model) -> Iterator[tuple[str, Fault, Model]]:
    """Yields each fault that only one of the two has, with its cause and a model past that step."""
    faults = peer.rules.faults
    for prefix, having, lacking in (("libclc", peer, model), ("lacks libclc", model, peer)):
        for fault in Fault:
            if fault in having.rules and fault not in lacking.rules:
                faults ^= {fault}
                yield f"{prefix} {fault.label}", fault, having.with_faults(faults)
