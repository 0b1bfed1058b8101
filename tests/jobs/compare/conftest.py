import math

import pytest

from softfloat.jobs.compare import remedy


@pytest.fixture(autouse=True)
def untimed(monkeypatch):
    """No timer is clear enough to choose a rewrite, so that what is recommended never varies."""
    monkeypatch.setattr(remedy, "_CLEAR_SECONDS", math.inf)
    monkeypatch.setattr(remedy, "_WORTH_TIMING", math.inf)
