import math
import sys

import pytest

from oracles.tools import require_tools
from softfloat import record
from softfloat.jobs.compare import remedy
from tests.support import require_device


@pytest.fixture(autouse=True)
def untimed(monkeypatch):
    """No timer is clear enough to choose a rewrite, so that what is recommended never varies."""
    monkeypatch.setattr(remedy, "_CLEAR_SECONDS", math.inf)
    monkeypatch.setattr(remedy, "_WORTH_TIMING", math.inf)


@pytest.fixture(scope="module")
def record_script(tmp_path_factory):
    """Records a Python script that uses OpenCL, and gives the recording's folder."""

    def run(script):
        require_tools("clang-15")
        require_device("opencl")
        folder = tmp_path_factory.mktemp("script") / "recording"
        record([sys.executable, "-c", script], folder)
        return folder

    return run
