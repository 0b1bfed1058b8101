"""Makes a survey in this process quick."""

from softfloat.devices.pool import Pool
from softfloat.jobs.survey import probes
from softfloat.jobs.vouching import cache, traps
from softfloat.model.operations import Operation
from softfloat.spec.formats import F32


def survey_only(words, monkeypatch):
    """Has a survey plan in this process, and only those operations."""
    monkeypatch.setattr(probes, "all_operations", lambda: map(Operation.parse, words.split()))
    call = Pool.call

    def planning_here(pool, what, function, *arguments):
        if function is probes.plan:
            return function(*arguments)
        return call(pool, what, function, *arguments)

    monkeypatch.setattr(Pool, "call", planning_here)


def try_only_floats(monkeypatch, step=1):
    """Has a device tried for trust on scalar floats alone, with every `step`th trial.

    The user's cache must not learn of it.
    """
    for name in ("operations", "traps", "arithmetic"):
        few = [x for x in getattr(traps, name)() if {*x.formats} == {F32} and x.lanes == 1]
        monkeypatch.setattr(traps, name, few[::step].copy)
    monkeypatch.setattr(cache, "store", lambda *_: None)
    monkeypatch.setattr(cache, "stored", lambda _: None)
