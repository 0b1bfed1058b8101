"""The suspects for a model: those of every operation, and those of its family."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache, partial

from softfloat.checker import flushing
from softfloat.checker.families import family_of
from softfloat.checker.numbers import same
from softfloat.checker.suspects import Finding, Kind, Suspect, Trial, computed, observed
from softfloat.formats import Array, Float
from softfloat.model import Model
from softfloat.profiles import Fault

UNKNOWN_BITS, NEVER_WRITTEN = "unknown bits", "never written"
FLAGS, NAN_BITS = "exception flags", "NaN bits"
UNEXPLAINED, NOT_DIAGNOSED = "unexplained", "not diagnosed"
TIE, ZERO_SIGN, ROUNDING = "tie broken wrongly", "sign of zero", "other rounding mode"


@cache
def suspects(model: Model) -> tuple[Suspect, ...]:
    """Where the evidence for two is as good, the earlier is named."""
    return tuple(_suspects(model))


def _suspects(model: Model) -> Iterator[Suspect]:
    fmt, family = model.operation.result, family_of(model.operation)
    yield from flushing.suspects(model)
    for peer in dict.fromkeys(model.peers()):
        if peer.rules.faults != model.rules.faults:
            yield Suspect("libclc", partial(_is_peer, peer), Kind.LIBCLC, peer)
    others = {other.rules.rounding: other for other in model.other_roundings()}
    if ties := family.ties(model):
        other_nearest = others.pop("rna", None) or others.pop("rte", None)
        yield observed(TIE, ties, Kind.SYMPTOM)._replace(model=other_nearest)
    yield from (computed(ROUNDING, other) for other in others.values())
    if isinstance(fmt, Float):
        yield observed(ZERO_SIGN, lambda trial: trial.got_is.zero & trial.expected_is.zero)
    yield from family.suspects(model)
    if isinstance(fmt, Float):
        yield from (observed(cause, test) for cause, test in _DESCRIPTIONS.items())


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
    """Turns the peer into the model a rule at a time, and blames the step that moves a result."""
    if not cases.any():
        return {}
    steps, found = dict(_steps(peer, trial.model)), {}
    # A model with only some faults is not compiled, so what another peer has found is reused.
    for cause in steps:
        found[cause] = cases & trial.blamed.get(cause, False)
        cases = cases & ~found[cause]
    for cause, model in steps.items():
        found[cause] |= trial.among(cases, partial(_is_not_given_by, model))
        cases = cases & ~found[cause]
    for cause, blamed in found.items():
        trial.blamed[cause] = blamed | trial.blamed.get(cause, False)
    return found


def _is_not_given_by(model: Model, trial: Trial) -> Array:
    return ~same(trial.format, model(*trial.operands), trial.got)


def _steps(peer: Model, model: Model) -> Iterator[tuple[str, Model]]:
    faults = set(peer.rules.faults)
    for fault in Fault:
        if fault in peer.rules and fault not in model.rules:
            faults.remove(fault)
            yield f"libclc {fault.label}", peer.with_faults(faults)
    if peer.rules.ftz != model.rules.ftz:
        yield flushing.FLUSHED if peer.rules.ftz else flushing.KEPT, model.with_faults(faults)
    for fault in Fault:
        if fault in model.rules and fault not in peer.rules:
            faults.add(fault)
            yield f"lacks libclc {fault.label}", model.with_faults(faults)
