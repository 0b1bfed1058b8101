"""Null and shared buffers, global offsets, printf and sub-groups, on each kind of device."""

import numpy as np
import pytest

from oracles.tools import require_tools
from softfloat import SoftfloatError, compare
from tests.support import require_device

SOURCE = """
kernel void k(global float *out, global float *same, global float *rest, global float *unused, int uses) {
  size_t i = get_global_id(0), j = i - get_global_offset(0);
  out[j] = (float)i;
  rest[j] = same[j] + (uses ? unused[j] : 0.5f) + rest[j];
  if (j == 0) printf("%d\\n", uses);
}
kernel void tests(global float *out, global float *maybe) { out[get_global_id(0)] = maybe ? 1 : 2; }
kernel void bits(global float *x, global uint *y) { y[get_global_id(0)] = 0x7fc00001; }
"""
START = np.arange(128, dtype=np.float32)
ARGUMENTS = [START, "same:out", "same:out:256", None, 0]


@pytest.fixture
def kernel(tmp_path):
    require_tools("clang-15")
    (tmp_path / "k.cl").write_text(SOURCE)
    return tmp_path / "k.cl"


@pytest.mark.parametrize("device", ["host", "opencl", "vulkan", "cuda"])
def test_shared_and_null_buffers_in_a_range_with_an_offset(kernel, device):
    require_device(device)
    report = compare(kernel, ARGUMENTS, 64, 16, offset=1000, entry="k", device=device)
    ids = np.arange(1000, 1064)
    assert report.verdict == "identical"
    assert report.got[0].tolist() == [*ids, *(ids + 0.5 + START[64:])]
    assert "Range: 64, in groups of 16, from 1000" in str(report) and "prints" in str(report)


@pytest.mark.parametrize("name", ["saved.npz", "saved"])
def test_pointers_are_saved(kernel, tmp_path, name):
    first = compare(kernel, ARGUMENTS, 64, offset=8, entry="k", save=tmp_path / name)
    wrong = first.got[0].copy()
    wrong[127] += 1
    again = compare(kernel, [tmp_path / name], 64, offset=8, entry="k", results=wrong)
    assert (again.inputs, again.verdict, again.mismatches) == (first.inputs, "wrong", 1)


@pytest.mark.parametrize(("device", "verdict"), [("opencl", "identical"), ("vulkan", None)])
def test_a_test_for_null(kernel, device, verdict):
    require_device(device)
    report = compare(kernel, ["zeros", "null"], 4, entry="tests", device=device)
    assert report.verdict == verdict
    assert report.got[0].tolist() == [2] * 4 if verdict else "clspv takes" in report.reason


def test_integers_written_through_an_alias_are_not_taken_for_nans(kernel):
    other_nan = np.full(4, 0x7FC00002, np.uint32).view(np.float32)
    report = compare(kernel, ["zeros", "same:x"], 4, entry="bits", results=other_nan)
    assert (report.verdict, report.mismatches) == ("wrong", 4)


@pytest.mark.parametrize(
    ("arguments", "offset", "message"),
    [
        (["zeros", "same:z"], 0, "z is no parameter"),
        (["same:y", "same:x"], 0, "has no buffer of its own"),
        (["zeros", "same:x:16"], 0, "past the 16 bytes of x"),
        (["zeros", "same:x:2"], 0, "where its type cannot lie"),
        (["zeros", "zeros"], (1, 2), "for each dimension"),
        (["zeros", "zeros"], 2**31 - 2, "keeps every id"),
    ],
)
def test_what_is_refused(kernel, arguments, offset, message):
    with pytest.raises(SoftfloatError, match=message):
        compare(kernel, arguments, 4, offset=offset, entry="bits")


@pytest.mark.parametrize("device", ["host", "vulkan"])
def test_sub_groups_get_no_verdict(kernel, device, cli):
    require_device(device)
    kernel.write_text("kernel void k(global float *x) { x[0] = sub_group_reduce_add(x[1]); }")
    words = ["zeros", "--global", 4, "--device", device, "--options=-cl-std=CL2.0"]
    status, output, _ = cli("compare", kernel, *words)
    assert status == 2 and "No verdict: the source calls sub_group_reduce_add" in output
