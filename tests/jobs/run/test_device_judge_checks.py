"""When a device checks its own results, the host still checks the guards and each failure."""

import os

import pytest

from oracles.tools import require_tools
from softfloat import SoftfloatError, run
from softfloat.vectors.stream import BATCH

# The host checks the first batch, in which one operand is below 16. The device checks the second.
TWO_BATCHES = {"count": 2 * BATCH, "exhaustive": True, "workers": 1, "judge": "device"}
IN_THE_SECOND_BATCH = "a[i] == 20 && b[i] == 20"
# Each child process runs this as it starts. The device then takes every sum of 40 for a mismatch,
# and those are too few to fall in the sample that the host checks at each launch.
FALSE_ALARMS = """
from softfloat.jobs.run.on_device import kernels
same = kernels.is_same
kernels.is_same = lambda fmt, nan_bits, x, y: same(fmt, nan_bits, x, y) & (x != 40)
"""


@pytest.fixture
def adding(tmp_path):
    """Runs a kernel that adds correctly, and then executes one more statement."""

    def launch(statement="", **options):
        require_tools("clang-15")
        (tmp_path / "k.cl").write_text(
            "kernel void k(global ushort *o, global ushort *a, global ushort *b) {"
            f"size_t i = get_global_id(0); o[i] = min(a[i] + b[i], 65535); {statement} }}"
        )
        return run("add_sat.u16", kernel=tmp_path / "k.cl", **TWO_BATCHES | options)

    return launch


@pytest.mark.parametrize(
    ("place", "message"),
    [
        ("o[-1]", "wrote before the start"),
        ("o[get_global_size(0)]", "wrote past the end"),
        ("b[get_global_size(0)]", "wrote past the end"),
    ],
)
def test_a_stray_write_in_a_launch_that_the_device_checks(place, message, adding):
    statement = f"if ({IN_THE_SECOND_BATCH}) {place} = 7;"
    with pytest.raises(SoftfloatError, match=message):
        adding(statement)


def test_only_the_second_batch_has_the_case_that_these_tests_rely_on(adding):
    statement = f"if ({IN_THE_SECOND_BATCH}) o[i] = 7;"
    first, both = adding(statement, count=BATCH), adding(statement)
    assert (first.mismatches, both.mismatches, both.notes) == (0, 1, [])


def test_a_device_that_marks_correct_results_is_relieved(adding, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(FALSE_ALARMS)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    report = adding()
    assert (report.ok, report.cases, len(report.notes)) == (True, 2 * BATCH, 1)
    assert report.notes[0].startswith("Judged on the host, because")
