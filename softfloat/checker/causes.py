"""The suspects for a model: those of every operation, and those of its family."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache, partial

from softfloat.checker import flushing
from softfloat.checker.families import family_of
from softfloat.checker.suspects import (
    Finding,
    Kind,
    Reach,
    Suspect,
    Trial,
    computed,
    observed,
    peers,
)
from softfloat.model.models import Model
from softfloat.model.operations import all_operations
from softfloat.spec.formats import Array, Float
from softfloat.spec.profiles import Fault

UNKNOWN_BITS, NEVER_WRITTEN = "unknown bits", "never written"
ABSENT = {UNKNOWN_BITS: "x, z or U digits", NEVER_WRITTEN: "nothing"}  # with what to show
STUCK = "always the same value"
FLAGS, NAN_BITS = "exception flags", "NaN bits"
UNEXPLAINED, NOT_DIAGNOSED = "unexplained", "not diagnosed"
TIE, ZERO_SIGN, ROUNDING = "tie broken wrongly", "sign of zero", "other rounding mode"


@cache
def suspects(model: Model) -> tuple[Suspect, ...]:
    """Where the evidence for two is as good, the earlier is named."""
    return tuple(_suspects(model))


def _suspects(model: Model) -> Iterator[Suspect]:
    fmt, family = model.operation.result, family_of(model.operation)
    reach = family.reach(model)
    yield from flushing.suspects(model)
    for peer in dict.fromkeys(peers(model)):
        if peer.rules.faults != model.rules.faults:
            yield Suspect("libclc", partial(_is_peer, peer), Kind.LIBCLC, reach, peer)
    others = {other.rules.rounding: other for other in model.other_roundings()}
    if ties := family.ties(model):
        other_nearest = others.pop("rna", None) or others.pop("rte", None)
        yield observed(TIE, ties, Kind.SYMPTOM)._replace(
            reach=reach, model=other_nearest, rounds=True
        )
    if isinstance(fmt, Float):
        yield observed(ZERO_SIGN, lambda trial: trial.got_is.zero & trial.expected_is.zero)
    yield from (computed(ROUNDING, other, reach) for other in others.values())
    yield from _siblings(model)
    yield from family.suspects(model)
    if isinstance(fmt, Float):
        yield from (observed(cause, test) for cause, test in _DESCRIPTIONS.items())


def _siblings(model: Model) -> Iterator[Suspect]:
    """The other operations of the family that have the same types."""
    own = model.operation.scalar
    for other in all_operations():
        is_alike = other.function.family == own.function.family and other.signature == own.signature
        if is_alike and other != own:
            sibling = Model.of(other, rounding=model.rules.rounding)
            if not sibling.undefined_ranges and not model.undefined_ranges:
                yield computed(f"computes {other.function.name} instead", sibling, Reach.ALL)


_DESCRIPTIONS: dict[str, Callable[[Trial], Array]] = {
    "finite result became NaN": lambda t: t.expected_is.finite & t.got_is.nan,
    "finite result became infinite": lambda t: t.expected_is.finite & t.got_is.infinite,
    "infinity became NaN": lambda t: t.expected_is.infinite & t.got_is.nan,
    "infinity became finite": lambda t: t.expected_is.infinite & t.got_is.finite,
    "NaN became a number": lambda t: t.expected_is.nan,
    "result became zero": lambda t: ~t.expected_is.zero & t.got_is.zero,
    "wrong sign": lambda t: (t.got ^ t.expected == t.format.sign_bit) & ~t.got_is.zero,
}


def _is_peer(peer: Model, trial: Trial) -> Finding:
    fits, misses = trial.held_against(trial.results_of(peer))
    return Finding(_responsible(peer, trial, fits), misses)


def _responsible(peer: Model, trial: Trial, cases: Array) -> dict[str, Array]:
    """Turns the peer into the model a fault at a time, and blames the step that moves a result."""
    found: dict[str, Array] = {}
    if not cases.any():
        return found
    if peer.rules.ftz != trial.model.rules.ftz:
        device = flushing.FLUSHED if peer.rules.ftz else flushing.KEPT
        found[device] = trial.among(cases, lambda t: t.is_given_by([flushing.toggled(t.model)]))
        cases = cases & ~found[device]
    *steps, (last, _, _) = _steps(peer, trial.model)
    for cause, fault, model in steps:
        found[cause] = trial.among(cases, partial(_is_moved, fault, model))
        cases = cases & ~found[cause]
    return found | {last: cases}


def _is_moved(fault: Fault, step: Model, trial: Trial) -> Array:
    shows = family_of(step.operation).shows(fault, trial)
    return ~trial.is_given_by([step]) if shows is None else shows


def _steps(peer: Model, model: Model) -> Iterator[tuple[str, Fault, Model]]:
    faults = set(peer.rules.faults)
    for fault in Fault:
        if fault in peer.rules and fault not in model.rules:
            faults.remove(fault)
            yield f"libclc {fault.label}", fault, peer.with_faults(faults)
    for fault in Fault:
        if fault in model.rules and fault not in peer.rules:
            faults.add(fault)
            yield f"lacks libclc {fault.label}", fault, model.with_faults(faults)
