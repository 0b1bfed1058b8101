"""`compare` honours --profile, --ftz and --nan-bits. No expected value comes from the model."""

import json

import numpy as np
import pytest

from oracles.processor import processor_state
from tests.support import DATA

KERNEL = """
declare i64 @_Z13get_global_idj(i32)
declare {type} @{builtin}({type}, {type})
define spir_kernel void @k(ptr %out, ptr %a, ptr %b) {{
  %i = call i64 @_Z13get_global_idj(i32 0)
  %at.a = getelementptr {type}, ptr %a, i64 %i
  %at.b = getelementptr {type}, ptr %b, i64 %i
  %to = getelementptr {type}, ptr %out, i64 %i
  %x = load {type}, ptr %at.a
  %y = load {type}, ptr %at.b
  %r = {instruction}
  store {type} %r, ptr %to
  ret void
}}
"""


@pytest.fixture
def mismatches(cli, tmp_path):
    """Compares `results` with the model's for one instruction, and counts the mismatches."""

    def count(instruction, x, y, results, *options):
        kind, builtin = ("float", "_Z4fmodff") if x.dtype.kind == "f" else ("i32", "_Z7sub_satii")
        kernel = tmp_path / "k.ll"
        kernel.write_text(KERNEL.format(type=kind, builtin=builtin, instruction=instruction))
        paths = [tmp_path / f"{name}.npy" for name in ("zeros", "x", "y", "out")]
        for path, array in zip(paths, (np.zeros_like(x), x, y, results), strict=True):
            np.save(path, array)
        words = kernel, *paths[:3], "--global", len(x), "--results", paths[3], "--json"
        status, output, _ = cli("compare", *words, *options)
        found = json.loads(output)["mismatches"]
        assert status == bool(found)
        return found

    return count


def recorded(build, title):
    """Returns the columns of bits that a build of libclc gave, under that title."""
    sections = (DATA / f"libclc/{build}.txt").read_text().split("\n\n")
    lines = next(s for s in sections if s.startswith(f"# {title}\n")).splitlines()[2:]
    return np.array([[int(field, 16) for field in line.split()] for line in lines], np.uint32).T


def test_a_profile_gives_the_bits_of_that_build_of_libclc(mismatches):
    x, y, results = recorded("libclc19", "sub_sat.i32 libclc19 keeping").view(np.int32)
    exact = np.clip(x.astype(np.int64) - y, -(2**31), 2**31 - 1)
    case = "call i32 @_Z7sub_satii(i32 %x, i32 %y)", x, y, results
    assert mismatches(*case, "--profile", "libclc19") == 0
    assert mismatches(*case) == np.sum(results != exact) > 0


def test_a_profile_and_ftz_together_give_the_bits_of_a_flushing_build(mismatches):
    x, y, results = recorded("mesa", "fmod.f32 mesa flushing").view(np.float32)
    case = "call float @_Z4fmodff(float %x, float %y)", x, y, results
    assert mismatches(*case, "--profile", "mesa", "--ftz") == 0
    assert mismatches(*case, "--profile", "mesa") > 0
    assert mismatches(*case, "--ftz") > 0


def test_ftz_gives_the_bits_of_a_processor_that_flushes(mismatches):
    x = np.array([1e-40, -1e-40, 1e-30, -1e-30, 3], np.float32)
    y = np.array([1e10, 1e10, 1e-10, 1e-10, 5], np.float32)
    with np.errstate(under="ignore"):
        kept = x * y
        with processor_state(ftz=True):
            flushed = x * y
    case = "fmul float %x, %y", x, y
    assert (mismatches(*case, flushed, "--ftz"), mismatches(*case, kept, "--ftz")) == (0, 4)
    assert (mismatches(*case, flushed), mismatches(*case, kept)) == (4, 0)


def test_nan_bits_tells_one_nan_from_another(mismatches):
    """IEEE 754 has negation change the sign of a NaN and keep its payload."""
    x = np.array([0x7FC00001, 0xFFC12345, 0x7FC00000, 0x3F800000], np.uint32).view(np.float32)
    other_nans = (-x).view(np.uint32) ^ np.array([2, 0x80000000, 0, 0], np.uint32)
    case = "fneg float %x", x, x
    assert mismatches(*case, other_nans.view(np.float32)) == 0
    assert mismatches(*case, other_nans.view(np.float32), "--nan-bits") == 2
    assert mismatches(*case, -x, "--nan-bits") == 0
