"""The largest error of a sweep does not depend on how the sweep is cut up."""

import numpy as np
import pytest

from softfloat import check, run
from softfloat.jobs.run import sweep
from softfloat.jobs.run.runner import Interrupted
from softfloat.vectors.stream import BATCH


def rough_exp(x):
    """Rounds toward zero from 1/2 up, and to nearest below."""
    real = np.exp(x.astype(float))
    truncated = ((real.view(np.uint64) >> 29) << 29).view(float)
    return np.where(x >= 0.5, truncated, real).astype(np.float32)


def test_a_sweep_that_is_stopped_and_resumed_finds_what_one_check_does(monkeypatch):
    monkeypatch.setattr(sweep, "LONG_RUN", BATCH)
    start, count = 0x3F00_0000 - BATCH, 2 * BATCH + 9
    options = {"function": rough_exp, "exhaustive": True}
    x = np.arange(start, start + count, dtype=np.uint32).view(np.float32)
    at_once = check("exp.f32", [x], rough_exp(x))

    def interrupt(cases):
        raise KeyboardInterrupt

    with pytest.raises(Interrupted) as stop:
        run("exp.f32", count, start=start, progress=interrupt, **options)
    parts = stop.value.report
    assert parts.max_ulp < 0.5
    parts.add(run("exp.f32", stop.value.remaining, start=stop.value.start, **options))
    for report in (parts, run("exp.f32", count, start=start, **options)):
        for name in ("max_ulp", "max_ulp_operands", "mismatches", "profiles"):
            assert getattr(report, name) == getattr(at_once, name)
    assert 0.999 < at_once.max_ulp < 1
