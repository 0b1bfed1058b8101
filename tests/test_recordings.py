"""The model against outputs recorded from libclc builds, and against public bug reports."""

import numpy as np
import pytest

from softfloat.formats import FORMATS, OPENCL_TYPES
from softfloat.model import Model
from tests.support import DATA, assert_same_bits, reported_bugs

TYPES = OPENCL_TYPES | FORMATS
PROFILES = {
    "exact": ["exact", "libclc", "clspv", "mesa"],
    "generic": ["libclc", "libclc19"],
    "clspv": ["clspv"],
    "mesa": ["mesa"],
    "old": ["libclc19"],
    "open": ["libclc19"],
    "closed": ["libclc", "clspv", "mesa"],
    "viaf32": ["clspv"],
}


def models(path):
    kind, function, source = path.stem.split("-")
    rounding = None
    if function.startswith("convert"):
        _, target, _, *suffix = function.split("_")
        function, rounding = f"convert_sat.{TYPES[target]}", next(iter(suffix), None)
    word, ftz = f"{function}.{TYPES[source]}", kind.endswith("_ftz")
    return {Model.of(word, profile, ftz, rounding) for profile in PROFILES[kind.split("_")[0]]}


@pytest.mark.parametrize("kind", PROFILES)
def test_every_recording(kind, evaluate):
    paths = sorted((DATA / "libclc").glob(f"{kind}*.txt"))
    assert paths
    for path in paths:
        origin, *lines = path.read_text().splitlines()
        table = np.array([[int(x, 16) for x in line.split()] for line in lines], np.uint64)
        for model in models(path):
            operands = table.T[:-1].astype(model.operation.operand.bits_dtype)
            recorded = table.T[-1].astype(model.operation.result.bits_dtype)
            got = evaluate(model, *operands)
            assert_same_bits(model, operands, got, recorded, any_nan="any NaN" in origin)
            if "finite x" in origin:  # the other NaNs are libclc's own, bit for bit
                own = ~(model.rules.operand.is_finite(operands)).all(axis=0)
                assert_same_bits(model, operands[:, own], got[own], recorded[own])


def test_reported_bugs_get_their_right_values(evaluate):
    rows = list(reported_bugs())
    assert len(rows) == 20
    for model, operands, right, _, kind in rows:
        assert evaluate(model, *operands)[0] == right, kind


@pytest.mark.parametrize(
    ("word", "profile", "case"),
    [
        ("fma.f32", "libclc", "3f801001 3fffe002 cc000002 cc000002"),
        (
            "fma.f32",
            "libclc",
            "c83898dd e109008b e9c59465 d2800000",
        ),  # deep cancellation, no near-tie
        ("fma.f32", "exact", "3f801001 3fffe002 cc000002 cc000001"),
        ("fma.f32", "libclc", "00800000 b3800000 00800000 00000000"),
        ("fma.f32", "mesa", "80000000 3f800000 00000000 80000000"),
        ("fma.f32", "clspv", "00000000 3f800000 80000000 80000000"),
        ("fma.f32", "libclc", "7f800000 00000000 00000000 7fc00000"),
        ("fma.f16", "clspv", "3e00 73fe 0134 75fe"),
        ("fmod.f32", "clspv", "80800000 00600000 80000000"),
        ("fmod.f64", "libclc", "7fefffffffffffff 4102000000000000 7ff8000000000000"),
        ("fmod.f64", "libclc", "3ff0000000000000 fff0000000000001 fff0000000000001"),
        ("spirv_fmod.f32", "exact", "bf800000 40400000 40000000"),
        ("spirv_fmod.f32", "exact", "40400000 c0400000 80000000"),
        ("spirv_fmod.f32", "exact", "80000001 3f800000 3f800000"),
        ("spirv_fmod.f32", "exact", "bf800000 7f800000 7f800000"),
        ("convert_sat.i32.f32", "libclc19", "4f000000 7fffffff"),
        ("convert_sat.u8.f32", "libclc", "ffc00000 00"),
    ],
)
def test_documented_cases(word, profile, case, evaluate):
    model = Model.of(word, profile)
    *operands, result = (int(field, 16) for field in case.split())
    columns = np.array(operands, model.operation.operand.bits_dtype)[:, None]
    assert evaluate(model, *columns)[0] == result
