"""A trusted rewrite gives the bits of --all-ops on random kernels, and a fault in it is seen."""

import pytest

from oracles.random_kernels import FLUSHING, TRUSTS, RandomKernel, failure
from softfloat.codegen.rewriter.trusted import guarding
from softfloat.spec.formats import F32
from tests.support import thinned


@pytest.mark.parametrize(
    ("device", "trust", "seed"),
    thinned(
        [
            ("host", "exact", 0),
            (FLUSHING, "normal", 1),
            (FLUSHING, "normal", 2),
            (FLUSHING, "close", 4),
            (FLUSHING, "unfused", 5),
        ],
        2,
    ),
)
def test_a_trusted_rewrite_gives_the_untrusted_bits(device, trust, seed):
    assert failure(RandomKernel.of(seed), device, TRUSTS[trust]) is None


@pytest.mark.parametrize("trust", [None, TRUSTS["exact"]], ids=["as given", "misplaced trust"])
def test_flushing_is_seen(trust):
    assert "work-items differ" in failure(RandomKernel.of(0), FLUSHING, trust)


def test_a_bound_that_is_one_binade_too_low_is_seen(monkeypatch):
    kernels, bound = [RandomKernel.of(seed, [F32]) for seed in (2, 6, 7)], guarding.pattern_above
    monkeypatch.setattr(guarding, "pattern_above", lambda fmt, quantum: bound(fmt, quantum - 1))
    caught = next(x for x in kernels if failure(x, FLUSHING, TRUSTS["normal"]))
    monkeypatch.undo()
    assert failure(caught, FLUSHING, TRUSTS["normal"]) is None
