import gc
import os
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import softfloat
from softfloat.cli import main
from softfloat.devices.base import Unsupported
from softfloat.jobs.compare.remedy import RemedySearch

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=int(os.environ.get("SOFTFLOAT_EXAMPLES", "150")),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
gc.set_threshold(50_000)  # or the collector spends its time on the graphs that are cached
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each child process compiles its imports
os.environ.setdefault("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation")  # if it is installed
# The docs call this Python's softfloat.
os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])


@pytest.fixture(autouse=True, scope="module")
def _spare_the_collector():
    """What earlier files have cached stays for good, so no collection need walk it again."""
    gc.collect()
    gc.freeze()


def using(backend):
    before = softfloat.get_backend()
    softfloat.set_backend(backend)
    yield backend
    softfloat.set_backend(before)


@pytest.fixture(params=softfloat.backends())
def each_backend(request):
    """NumPy, and each instruction set that this processor has."""
    yield from using(request.param)


@pytest.fixture(params=dict.fromkeys([softfloat.backends()[0], softfloat.backends()[-1]]))
def backend(request):
    """NumPy and the best instruction set. The kernels' own tests hold the others against them."""
    yield from using(request.param)


@pytest.fixture(params=["reference", *softfloat.backends()])
def evaluate(request):
    """Computes a model's results, or its flags, in each way that there is."""

    def by_reference(model, *operands, flags=False):
        function = model.reference_flags if flags else model.reference
        rows = zip(*(column.tolist() for column in operands), strict=True)
        dtype = np.uint8 if flags else model.operation.result.bits_dtype
        return np.array([function(*row) for row in rows], dtype)

    def by_kernel(model, *operands, flags=False):
        return model.flags(*operands) if flags else model(*operands)

    if request.param == "reference":
        yield by_reference
    else:
        for _ in using(request.param):
            yield by_kernel


@pytest.fixture
def no_remedy(monkeypatch):
    """Spares `compare` its search for a rewrite, in tests that look only at the verdict and sites."""

    def refuse(_):
        raise Unsupported("as a device that takes no IR does")

    monkeypatch.setattr(RemedySearch, "run", refuse)


@pytest.fixture
def cli(capsys):
    """Runs the command in this process, and gives its status, output and errors."""

    def run(*words):
        try:
            status = main([*map(str, words)])
        except SystemExit as stop:
            status = stop.code
        output, errors = capsys.readouterr()
        assert "a bug in softfloat" not in errors, errors
        return status, output, errors

    return run
