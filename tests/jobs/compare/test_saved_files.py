"""What `compare` saves must come back as arguments, and must never be taken for results."""

import shutil

import numpy as np
import pytest

from oracles.tools import require_tools
from softfloat import SoftfloatError, compare
from softfloat.devices.parameters import Parameter
from softfloat.jobs.compare import buffer_files
from softfloat.jobs.compare.binding import bind
from tests.support import DATA

STORED = DATA / "stored/compare"  # written by release 0.2.0: never make them again
PREFIXES = (buffer_files.INPUT, buffer_files.EXPECTED, buffer_files.UNFUSED)


def with_results(saved, results, folder):
    """Returns a copy of a saved folder or archive, to which these arrays are added."""
    copy = folder / f"returned{saved.suffix}"
    if saved.suffix:
        np.savez(copy, **np.load(saved), **results)
        return copy
    shutil.copytree(saved, copy)
    for name, array in results.items():
        array.tofile(copy / f"{name}.bin")
    return copy


@pytest.mark.parametrize("suffix", ["", ".npz"])
@pytest.mark.parametrize(
    "names",
    [
        ["img", "in_img"],
        ["x", "expected_x"],
        ["x", "unfused_x"],
        ["a", "A"],
        ["img", "In_Img"],
        ["launch", "in_other"],
        ["a/b", "a_b"],
    ],
)
def test_no_names_collide(names, suffix, tmp_path):
    keys = [key for prefix in PREFIXES for key in buffer_files.saved_names(prefix, names)]
    assert len({key.lower() for key in keys} - {name.lower() for name in names}) == 6
    saved = tmp_path / f"saved{suffix}"
    buffer_files.save(saved, {key: np.float32([i]) for i, key in enumerate(keys)}, {})

    parameters = [Parameter(type="float*", name=name) for name in names]
    assert [value.array[0] for value in bind([saved], parameters, "k", 1, 0)] == [0, 1]
    assert not list(buffer_files.dumped(saved, names, []))
    returned = with_results(saved, {"arg0": np.float32([8]), names[1]: np.float32([9])}, tmp_path)
    assert sorted(dict(buffer_files.dumped(returned, names, [0, 1]))) == [0, 1]


def test_a_kernel_with_colliding_names_returns(tmp_path):
    require_tools("clang-15")
    kernel, saved = STORED / "names.cl", tmp_path / "saved"
    result = compare(kernel, ["everyday", "everyday"], 4, save=saved).expected[0]
    files = sorted(file.stem for file in saved.iterdir())
    assert files == ["expected-0-img", "in-0-img", "in-1-in_img", "launch"]
    assert compare(kernel, [saved], 4, results=with_results(saved, {"img": result}, tmp_path)).ok


@pytest.mark.parametrize("suffix", ["", ".npz"])
@pytest.mark.parametrize(("kernel", "output"), [("kinds", "out"), ("names", "img")])
def test_files_of_release_0_2_open(kernel, output, suffix, tmp_path):
    require_tools("clang-15")
    saved = STORED / f"{kernel}{suffix}"
    result = np.fromfile(STORED / kernel / f"expected_{output}.bin", np.float32)
    returned = with_results(saved, {output: result}, tmp_path)
    assert compare(STORED / f"{kernel}.cl", [saved], 4, results=returned).ok


def test_generated_values_are_those_of_release_0_2():
    require_tools("clang-15")
    words = ["zeros", "everyday", "local:16", "1.1,2"]
    points = compare(STORED / "kinds.cl", words, 4).expected[1]
    assert points.tobytes() == (STORED / "kinds/in_points.bin").read_bytes()


def test_a_saved_input_is_not_taken_for_a_result():
    with pytest.raises(SoftfloatError, match=r"lack in_img, .* call the result arg1"):
        list(buffer_files.dumped(STORED / "names", ["img", "in_img"], [1]))


def test_a_plain_array_is_the_one_result():
    array = np.float32([1, 2])
    assert list(buffer_files.dumped(array, ["a", "b"], [1])) == [(1, array)]
    with pytest.raises(SoftfloatError, match="changes a, b: give each result in a dictionary"):
        list(buffer_files.dumped(array, ["a", "b"], [0, 1]))
