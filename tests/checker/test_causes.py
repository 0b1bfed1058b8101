"""The causes that `check` names."""

import pickle
import platform
from fractions import Fraction

import numpy as np
import pytest

from softfloat import check, check_file, generate
from softfloat.checker.checker import Checker
from softfloat.checker.families import FAMILIES
from softfloat.model.models import Model, possible_faults
from softfloat.model.operations import FUNCTIONS, Operation
from softfloat.reference.floats import value
from softfloat.spec.formats import F32
from softfloat.spec.fpus import FPUS
from softfloat.tolerance.grading import Tolerance
from softfloat.vectors.cases import CHUNK, Cases
from tests.support import DATA

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def hard_values(word, count=None):
    fmt = Operation.parse(word).operand
    return [x.view(fmt.storage) for x in generate(word, count).operands]


def exact(word, *operands, **options):
    model = Model.of(word, **options)
    patterns = (x.view(model.operation.operand.bits_dtype) for x in operands)
    return model(*patterns).view(model.operation.result.storage)


def flushed(x):
    return np.where(np.abs(x) < np.finfo(x.dtype).tiny, np.copysign(0, x), x).astype(x.dtype)


def clamped(x, least, most, dtype):
    return np.clip(np.nan_to_num(x), least, most).astype(dtype)


def ties_toward_zero(word, *operands):
    """Found with rational arithmetic."""
    operation = Operation.parse(word)
    fmt, result = operation.operand, exact(word, *operands).copy()
    low = exact(word, *operands, rounding="rtz")
    for row in np.flatnonzero(np.isfinite(result) & (result != low)):
        numbers = (value(fmt, int(x.view(fmt.bits_dtype)[row])) for x in operands)
        middle = (Fraction(float(result[row])) + Fraction(float(low[row]))) / 2
        if operation.function.formula(*numbers) == middle:
            result[row] = low[row]
    return result


def without_sticky_bit(word, x, y):
    wide = np.float64(x) / y
    unit = np.spacing(np.abs(exact(word, x, y, rounding="rtz"))) / np.float64(2)
    return np.where(np.isfinite(unit), np.trunc(wide / unit) * unit, wide).astype(np.float16)


DEVICES = [
    *((f"fma.{t}", lambda w, a, b, c: a * b + c, "unfused") for t in ("f16", "f32", "f64")),
    ("fma.f32", lambda w, a, b, c: np.float32(np.float64(a) * b + c), "double rounding"),
    ("fma.f16", lambda w, a, b, c: np.float16(np.float32(a) * b + c), "libclc fma-via-f32"),
    ("fma.f32", lambda w, *x: exact(w, *x, ftz=True), "subnormal flushed"),
    ("fma.f64", lambda w, *x: flushed(exact(w, *x)), "subnormal flushed"),
    ("fma.f16", lambda w, *x: exact(w, *map(flushed, x)), "subnormal flushed"),
    ("fma.f32", lambda w, a, b, c: exact(w, a, b, flushed(c)), "subnormal flushed"),
    ("fmod.f64", lambda w, *x: flushed(exact(w, *map(flushed, x))), "subnormal flushed"),
    ("fma.f64", lambda w, *x: exact(w, *x, rounding="rtz"), "other rounding mode"),
    ("fma.f32", lambda w, *x: exact(w, *x, rounding="rtn"), "other rounding mode"),
    ("fma.f32", lambda w, *x: exact(w, *x, rounding="rna"), "tie broken wrongly"),
    *((f"fma.{t}", ties_toward_zero, "tie broken wrongly") for t in ("f16", "f32", "f64")),
    ("fmod.f32", lambda w, *x: exact(w, *x) + np.float32(0), "sign of zero"),
    ("fmod.f32", lambda w, x, y: x - y * np.trunc(x / y), "inexact quotient"),
    ("remainder.f64", lambda w, x, y: x - y * np.rint(x / y), "inexact quotient"),
    ("spirv_fmod.f16", lambda w, x, y: x - y * np.floor(x / y), "inexact quotient"),
    ("add_sat.i16", lambda w, x, y: x + y, "wrapped"),
    ("mad_sat.i64", lambda w, x, y, z: x * y + z, "wrapped"),
    ("convert_sat.u8.i32", lambda w, x: x.astype(np.uint8), "wrapped"),
    ("add_sat.i8", lambda w, x, y: clamped(np.int16(x) + y, -127, 127, "i1"), "wrong saturation bound"),
    ("add_sat.u8", lambda w, x, y: clamped(np.int16(x) + y, 0, 127, "u1"), "wrong saturation bound"),
    ("convert_sat.i32.f32", lambda w, x: clamped(x, -(2**31), 2**31 - 128, "i4"), "wrong saturation bound"),
    ("convert_sat.u8.f32", lambda w, x: np.where(x != x, 255, exact(w, x)), "NaN did not become zero"),
    ("mad_sat.i16", lambda w, x, y, z: exact("add_sat.i16", x * y, z), "product wrapped"),
    ("mad_sat.i32", lambda w, x, y, z: exact("add_sat.i32", exact(w, x, y, z * 0), z), "product saturated"),
    ("spirv_fmod.f16", lambda w, *x: np.fmod(*x), "computes fmod instead"),
    ("fmod.f64", lambda w, *x: exact("remainder.f64", *x), "computes remainder instead"),
    *((word, lambda w, *x: np.zeros_like(exact(w, *x)), "always the same value") for word in ("fma.f32", "fmod.f16", "convert_sat.i32.f32")),
    ("fma.bf16", lambda w, a, b, c: exact("add.bf16", exact("mul.bf16", a, b), c), "unfused"),
    *((word, ties_toward_zero, "tie broken wrongly") for word in ("sub.f64", "mul.f16", "div.f32", "convert.f16.f64")),
    ("add.f32", lambda w, *x: exact(w, *x, ftz=True), "subnormal flushed"),
    ("lt.f32", lambda w, *x: exact(w, *x, ftz=True), "subnormal flushed"),
    ("sqrt.f32", lambda w, x: exact(w, x, rounding="rtp"), "other rounding mode"),
    ("div.f16", without_sticky_bit, "sticky bit lost"),
    ("div.f32", lambda w, x, y: x * (1 / y), "multiplied by the reciprocal"),
    ("sqrt.f32", lambda w, x: 1 / (1 / np.sqrt(x)), "not correctly rounded"),
    ("rint.f64", lambda w, x: np.floor(x + 0.5), "rounded by adding a half"),
    ("rint.f32", lambda w, x: exact(w, x, rounding="rna"), "tie broken wrongly"),
    ("convert.f16.f64", lambda w, x: np.float16(np.float32(x)), "double rounding"),
    ("convert.f32.u64", lambda w, x: np.float32(np.float64(x)), "double rounding"),
    ("convert.e4m3.f32", lambda w, x: exact("convert_sat.e4m3.f32", x), "computes convert_sat instead"),
    ("le.f32", lambda w, x, y: x < y, "computes lt instead"),
    ("lt.f16", lambda w, x, y: ~(x >= y), "NaN operand mishandled"),
    ("fmax.f32", lambda w, x, y: np.where(np.signbit(x) & np.signbit(y) & (x + y < 0), np.fmin(x, y), exact(w, x, y)), "compared as integers"),
    ("mad_sat.u32", lambda w, *x: exact(w, *x) ^ 0x100, "unexplained"),
]  # fmt: skip


@pytest.mark.parametrize(("word", "device", "cause"), DEVICES)
def test_one_fault_has_one_cause(word, device, cause):
    operands = hard_values(word)
    report = check(word, operands, device(word, *operands))
    assert report.causes == {cause: report.mismatches}


def test_two_faults_have_two_causes():
    a, b, c = operands = hard_values("fma.f32")
    unfused = flushed(flushed(flushed(a) * flushed(b)) + flushed(c))
    causes = check("fma.f32", operands, unfused).causes
    assert causes.pop("sign of zero", 0) <= 1  # where the flushed product alone decides the sign
    assert set(causes) == {"unfused", "subnormal flushed"}
    truncated = exact("fma.f32", *operands, rounding="rtz", ftz=True)
    causes = check("fma.f32", operands, truncated).causes
    assert set(causes) == {"other rounding mode", "subnormal flushed"}


@pytest.mark.parametrize("word", ["fma.f32", "fmod.f32", "remainder.f16"])
def test_chance_fits_are_not_named(word):
    operands = generate(word, 20_000).operands
    causes = check(word, operands, Model.of(word)(*operands) ^ 1).causes
    assert all(cause == "unexplained" or "became" in cause for cause in causes)


@pytest.mark.parametrize("place", [0, 100_000, 199_999])
@pytest.mark.parametrize("correct_row", [1, 70_000, 150_000])
def test_a_right_case_anywhere_contradicts_a_cause(place, correct_row):
    a, b, c = (np.full(200_000, x, np.float32) for x in (1.5, 2, 0))
    a[place], b[place] = 2.0**-100, 2.0**-30
    got = flushed(a * b)
    assert check("fma.f32", [a, b, c], got).causes == {"subnormal flushed": 1}
    a[correct_row], b[correct_row], got[correct_row] = 2.0**-100, 2.0**-31, 2.0**-131
    assert check("fma.f32", [a, b, c], got).causes == {"result became zero": 1}


def test_a_glitch_does_not_hide_a_cause():
    a, b, c = operands = hard_values("fma.f32")
    got = a * b + c
    before = check("fma.f32", operands, got)
    got[before.first[0].index] = 123.456
    causes = check("fma.f32", operands, got).causes
    assert (causes["unfused"], len(causes)) == (before.mismatches - 1, 2)


def test_shards_add_up_to_the_whole():
    model, operands = Model.of("fma.f32"), generate("fma.f32", 9000).operands
    got = Model.of("fma.f32", "clspv", True)(*operands)
    got[::500] ^= 0x40
    total = Checker(model, Tolerance()).report
    for start in range(0, 9000, 1000):
        checker, rows = Checker(model, Tolerance()), slice(start, start + 1000)
        checker.add(Cases(tuple(x[rows] for x in operands), (got[rows],), start=start))
        total.add(pickle.loads(pickle.dumps(checker.report)))
    assert total.to_dict() == check("fma.f32", operands, got).to_dict()


RARE = {"fma.f32": (0x3F801001, 0x3FFFE002, 0xCC000002), "fmod.f64": (0x7FE << 52, 0xC0000000)}


@pytest.mark.parametrize(
    "word", ["fma.f32", "fma.f16", "fmod.f32", "fmod.f64", "sub_sat.i32", "mad_sat.i64"]
)
def test_each_libclc_fault_is_named(word):
    named, operands = set(), generate(word).operands
    if word in RARE:
        operands = [
            np.append(x, x.dtype.type(rare)) for x, rare in zip(operands, RARE[word], strict=True)
        ]
    for profile in ("libclc19", "clspv", "clspv23"):
        report = check(word, operands, Model.of(word, profile)(*operands), nan_bits=True)
        assert profile in report.profiles
        named |= set(report.causes)
        lacking = check(word, operands, Model.of(word)(*operands), profile=profile, nan_bits=True)
        assert all(
            cause.startswith("lacks libclc") or cause == "NaN bits" for cause in lacking.causes
        )
    expected = {f"libclc {fault.label}" for fault in possible_faults(Operation.parse(word))}
    assert named == {"NaN bits" if "nan-divisor" in cause else cause for cause in expected}


def test_a_nan_that_a_device_converts_its_own_way_is_not_libclcs_fault():
    report = check("convert_sat.i64.f32", [np.float32([np.nan, 1.5])], np.int64([-(2**63), 1]))
    assert (report.causes, report.profiles) == ({"NaN did not become zero": 1}, [])


@pytest.mark.parametrize(
    ("name", "word", "causes"),
    [
        ("remainder-tie", "remainder.f64", {"tie broken wrongly": 2}),
        ("split-overflows", "fma.f64", {"finite result became NaN": 1}),
        ("invalid-flag-missing", "fma.f32", {"exception flags": 1}),
        ("x86-zero-times-infinity", "fma.f32", {}),
    ],
)
def test_reported_files(name, word, causes):
    kind = "testfloat" if word == "fma.f32" else "hex"
    report = check_file(word, DATA / f"faults/causes/{name}.txt", format=kind)
    assert report.causes == causes
    assert ("exact" in report.profiles) == report.ok


@pytest.mark.parametrize(
    ("case", "allowed"),
    [
        ((0, F32.infinity, F32.quiet_nan), {0x00, 0x10}),
        ((0, F32.infinity, F32.infinity + 1), {0x10}),  # a signalling NaN
        ((0x00800001, 0x3F7FFFFE, 0), {0x01, 0x03}),  # tiny only before rounding
        ((0x00FFFFFF, 0x3F000000, 0), {0x03}),  # tiny after it too, but rounded to normal
        ((0x00800000, 0x3F800000, 0), {0x00}),
    ],
)
def test_either_choice_that_ieee_754_leaves_passes(case, allowed):
    operands = [np.full(32, x, np.uint32) for x in case]
    result, flags = Model.of("fma.f32")(*operands), np.arange(32, dtype=np.uint8)
    report = check("fma.f32", operands, result, flags=flags, show=32)
    assert set(range(32)) - {mismatch.index for mismatch in report.first} == allowed


def test_another_rounding_mode_accounts_for_its_flags_too():
    operands = generate("fma.f16").operands
    result, flags = Model.of("fma.f16", rounding="rtz").results(*operands, flags=True)
    report = check("fma.f16", operands, result, flags=flags)
    assert (list(report.causes), report.profiles) == (["other rounding mode"], ["exact rtz"])


def test_results_that_are_not_there_mismatch_whatever_their_bits():
    x = np.uint8([1, 2, 3])
    checker = Checker(Model.of("add_sat.u8"), Tolerance("cts"))
    checker.add(Cases((x, x), (x + x,), unknown=x == 1), unwritten=x == 3)
    report = checker.report
    assert (report.causes, report.profiles) == ({"never written": 1, "unknown bits": 1}, [])
    assert report.to_dict()["first"][0]["got"] is None


def test_a_quotient_is_judged_as_well_as_the_remainder():
    x, y = np.float32([201, -3]), np.float32([2, 3])
    rest = np.float32([1, -0.0])
    assert check("remquo.f32", [x, y], (rest, np.int32([100, -1])))
    report = check("remquo.f32", [x, y], (rest, np.int32([4, 1])))
    assert report.causes == {"quotient right only modulo 8": 1, "wrong quotient": 1}
    wide = check(
        "remquo.f32",
        [x, y * np.float32([1, 0])],
        (rest * np.float32([1, np.nan]), np.int32([228, 5])),
    )
    assert set(wide.causes) == {"quotient has more than 7 bits", "quotient not 0 beside a NaN"}
    assert "quotient 0x00000064 (100)" in str(report)
    assert report.to_dict()["first"][0]["got_quotient_value"] == "4"


@pytest.mark.parametrize("word", ["fma.f32", "fmin.f64", "convert.u32.f32"])
@pytest.mark.parametrize("fpu", FPUS)
def test_each_fpu_passes_by_default_and_is_named(word, fpu):
    operands = generate(word).operands
    result, flags = Model.of(word, fpu=fpu).results(*operands, flags=True)
    for given in (flags, None):
        report = check(word, operands, result, flags=given)
        assert report.ok
        strictly = {"flags": given, "nan_bits": True}
        assert report.fpus == [f for f in FPUS if check(word, operands, result, fpu=f, **strictly)]
        assert fpu in report.fpus
    assert len(report.fpus) < len(FPUS) or word.startswith("fmin")


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")
def test_this_processor_is_recognised():
    x, y = hard_values("div.f32")
    assert check("div.f32", [x, y], x / y).fpus == ["x86"]
    assert check("convert.i32.f32", [x], x.astype(np.int32), rounding="rtz").fpus == ["x86"]


def test_an_invalid_cast_is_counted_apart_but_its_flags_are_judged():
    x, got = np.float32([1e20, np.nan, 2]), np.int32([5, 6, 2])
    report = check("convert.i32.f32", [x], got)
    assert (report.ok, report.undefined, report.fpus) == (True, 2, [])
    assert check("convert.i32.f32", [x[:2]], got[:2], flags=np.uint8([16, 16])).profiles == []
    report = check("convert.i32.f32", [x], got, flags=np.uint8([0x10, 0, 0]))
    assert (report.causes, report.undefined) == ({"exception flags": 1}, 1)
    assert check("convert.i32.f32", [x], got, fpu="arm").causes == {"invalid conversion": 2}


def test_every_family_is_known():
    assert {function.family for function in FUNCTIONS.values()} == set(FAMILIES)


def test_the_default_nan_alone_tells_x86_from_arm():
    """Intel's manual gives the default NaN a sign bit of one, and Arm's a sign bit of zero."""
    x, y = np.float32([[1, np.inf], [1, -np.inf]])
    negative, positive = (
        check("add.f32", [x, y], np.uint32([0x40000000, nan])).fpus
        for nan in (0xFFC00000, 0x7FC00000)
    )
    assert ("x86" in negative, "arm" in negative) == (True, False)
    assert ("x86" in positive, "arm" in positive) == (False, True)


def test_a_nan_that_the_cts_rejects_for_a_number_is_not_put_down_to_its_bits():
    """IEEE 754 lets minNum give a NaN for a signalling one, but OpenCL's fmin gives the number."""
    signalling, one, quiet = np.uint32([[0x7F800001], [0x3F800000], [0x7FC00001]])
    assert check("fmin.f32", [signalling, one], quiet).ok
    report = check("fmin.f32", [signalling, one], quiet, accept="cts")
    assert (report.mismatches, "NaN bits" in report.causes) == (1, False)


def test_the_last_of_the_first_16384_correct_cases_still_rules_a_cause_out():
    x, y = np.ones(CHUNK + 50, np.float32), np.full(CHUNK + 50, 3, np.float32)
    x[CHUNK:] = np.linspace(1e10, 2e10, 50)
    result = x - y * np.trunc(x / y)
    assert list(check("fmod.f32", [x, y], result).causes) == ["inexact quotient"]
    x[16383], result[16383] = 1e10, 1  # which is right, and is not what that formula gives
    assert "inexact quotient" not in check("fmod.f32", [x, y], result).causes
