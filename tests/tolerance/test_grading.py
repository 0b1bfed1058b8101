"""The grades of results, and the distance in ULPs that they rest on."""

import numpy as np
import pytest

from softfloat.model.models import Model
from softfloat.spec.formats import F16, F32, F64, I8, I64, U8, U32, U64
from softfloat.tolerance.grading import Tolerance
from softfloat.tolerance.numbers import signed_ulps, steps_between, ulps

GRADES = ("exact", "left_open", "allowed", "wrong")
NAN, INF, STEP = np.nan, np.inf, 2.0**-23


def bits(*numbers):
    return np.float32(numbers).view(np.uint32)


def names(grades):
    """Each case's grade. It fails unless the case is in exactly one mask."""
    masks = np.array([getattr(grades, name) for name in GRADES])
    assert (masks.sum(axis=0) == 1).all()
    return [GRADES[i] for i in masks.argmax(axis=0)]


def test_a_division_is_allowed_its_ulps_only_by_the_cts():
    operands, got = [bits(3, 3, 3, 3), bits(2, 2, 2, 2)], [bits(*1.5 + STEP * np.r_[0, 2, 3, NAN])]
    strict, cts = (Tolerance(x).grade(Model.of("div.f32"), operands, got) for x in ("exact", "cts"))
    assert names(strict) == ["exact", "wrong", "wrong", "wrong"]
    assert names(cts) == ["exact", "allowed", "wrong", "wrong"]
    assert cts.ulps().tolist() == [0, 2, 3, INF]


def test_the_cts_holds_any_profile_to_the_exact_result():
    operands, faulty = [bits(1), bits(3 * 2.0**-149)], Model.of("fmod.f32", "clspv")
    got = faulty.results(*operands)
    tolerances = Tolerance(), Tolerance("cts"), Tolerance("cts", may_flush=True)
    found = [names(tolerance.grade(faulty, operands, got))[0] for tolerance in tolerances]
    assert found == ["exact", "wrong", "allowed"]


def test_a_cast_out_of_range_is_left_open_unless_an_fpu_is_named():
    operands, got = [bits(1e20, 7, 7)], [np.uint32([5, 7, 8])]
    for fpu, first in ((None, "left_open"), ("x86", "wrong")):
        grades = Tolerance().grade(Model.of("convert.i32.f32", fpu=fpu), operands, got)
        assert names(grades) == [first, "exact", "wrong"]


def test_either_zero_is_the_minimum():
    operands, got = [bits(0, 0, 0), bits(-0.0, -0.0, 0)], [bits(-0.0, 0, -0.0)]
    grades = Tolerance().grade(Model.of("fmin.f32"), operands, got)
    assert names(grades) == ["exact", "left_open", "wrong"]


def test_wrong_flags_have_no_error_and_no_allowance():
    operands, got = [bits(1, 1, 1), bits(1, 1, 1)], [bits(2, 2, 2 + 2 * STEP)]
    grades = Tolerance(ulps=1).grade(Model.of("add.f32"), operands, got, np.uint8([0, 1, 0]))
    assert (names(grades), grades.ulps().tolist()) == (["exact", "wrong", "allowed"], [0, 0, 1])


def test_either_way_to_detect_tininess_is_left_open():
    """The product is tiny before it is rounded, and the least normal number afterwards."""
    operands = [bits(1 + STEP).repeat(3), np.uint32([0x007FFFFF] * 3)]
    inexact, underflow = 1, 2
    flags = np.uint8([inexact, inexact | underflow, underflow])
    got = [bits(2.0**-126).repeat(3)]
    *valid, invalid = names(Tolerance().grade(Model.of("mul.f32"), operands, got, flags))
    assert (sorted(valid), invalid) == (["exact", "left_open"], "wrong")


def test_flags_are_held_to_those_of_a_named_fpu():
    """1 - 1 raises no flag, and 1 - 2**-30 is inexact."""
    operands, got = [bits(1, 1, 1, 1), bits(1, 1, 2.0**-30, 2.0**-30)], [bits(0, 0, 1, 1)]
    flags = np.uint8([0, 1, 1, 0])
    grades = Tolerance().grade(Model.of("sub.f32", fpu="x86"), operands, got, flags)
    assert names(grades) == ["exact", "wrong", "exact", "wrong"]


def test_an_allowance_does_not_cover_a_second_output():
    operands, got = [bits(7, 7), bits(3, 3)], [bits(1 + STEP, 1 + STEP), np.uint32([2, 3])]
    grades = Tolerance(ulps=4).grade(Model.of("remquo.f32"), operands, got)
    assert (names(grades), grades.ulps().tolist()) == (["allowed", "wrong"], [1, 2])


@pytest.mark.parametrize(
    ("tolerance", "wanted"),
    [
        (Tolerance(), "exact wrong wrong wrong exact wrong"),
        (Tolerance(ulps=1), "exact allowed wrong allowed exact wrong"),
        (Tolerance(ulps=1, nan_bits=True), "exact allowed wrong allowed wrong wrong"),
    ],
)
def test_plain_values(tolerance, wanted):
    expected = bits(1, 1, 1, 0, NAN, np.finfo(np.float32).max)
    got = bits(1, 1 + STEP, 1 + 2 * STEP, -0.0, -NAN, INF)
    assert names(tolerance.grade_values(F32, expected, got)) == wanted.split()


@pytest.mark.parametrize("fmt", [U8, U32])
def test_no_integer_has_an_allowance(fmt):
    expected, got = np.array([[9], [10]], fmt.bits_dtype)
    assert names(Tolerance(ulps=1).grade_values(fmt, expected, got)) == ["wrong"]


def test_distances_against_numpys_order_of_all_halves():
    patterns = np.arange(1 << 16, dtype=np.uint16)
    patterns = patterns[~np.isnan(patterns.view(np.float16))]
    _, rank = np.unique(patterns.view(np.float16), return_inverse=True)
    other = np.random.default_rng(0).permutation(len(patterns))
    above = rank[other] - rank
    assert np.array_equal(ulps(F16, patterns, patterns[other]), np.abs(above))
    pairs = zip(patterns[::97].tolist(), patterns[other][::97].tolist(), strict=True)
    assert [signed_ulps(F16, *pair) for pair in pairs] == above[::97].tolist()


@pytest.mark.parametrize(
    ("fmt", "least", "greatest", "steps"),
    [
        (I8, 0x80, 0x7F, 255),
        (I64, 1 << 63, (1 << 63) - 1, (1 << 64) - 1),
        (U64, 0, (1 << 64) - 1, (1 << 64) - 1),
        (F64, 0xFFF << 52, (0x7FF << 52) - 1, (0x7FF << 53) - 1),
    ],
)
def test_the_longest_distances_are_exact(fmt, least, greatest, steps):
    ends = np.array([least, greatest], fmt.bits_dtype)
    assert steps_between(fmt, ends, ends[::-1]).tolist() == [steps, steps]
    assert signed_ulps(fmt, greatest, least) == -steps
