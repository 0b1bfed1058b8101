"""The model against outputs recorded from libclc builds, and against public bug reports."""

import re
from functools import cache

import numpy as np
import pytest

from oracles.tools import ROOT
from softfloat.model.models import Model
from softfloat.spec.profiles import PROFILES, Fault
from tests.support import DATA, assert_same_bits, reported_bugs


@cache
def recordings(path):
    """Each section's models, origin and columns."""
    found = []
    for section in path.read_text().split("\n\n"):
        title, origin, *lines = section.splitlines()
        _, word, profiles, device, *rounding = title.split()
        models = {Model.of(word, p, device == "flushing", *rounding) for p in profiles.split(",")}
        rows = [[int(field, 16) for field in line.split()] for line in lines]
        found.append((models, origin, np.array(rows, np.uint64).T))
    return found


@pytest.mark.parametrize("build", ["libclc19", "libclc22", "libclc23", "clspv", "mesa"])
def test_every_recording(build, evaluate):
    for models, origin, columns in recordings(DATA / f"libclc/{build}.txt"):
        for model in models:
            arity = model.operation.arity
            operands = columns[:arity].astype(model.operation.operand.bits_dtype)
            recorded = columns[arity].astype(model.operation.result.bits_dtype)
            got = evaluate(model, *operands)
            assert_same_bits(model, operands, got, recorded, any_nan="any NaN" in origin)
            for index, other in enumerate(columns[arity + 1 :], 1):
                assert_same_bits(model, operands, model.results(*operands)[index], other)
            if "finite x" in origin:  # the other NaNs are libclc's own, bit for bit
                own = ~(model.rules.operand.is_finite(operands)).all(axis=0)
                assert_same_bits(model, operands[:, own], got[own], recorded[own])


@pytest.mark.parametrize("fault", Fault, ids=str)
def test_the_manuals_table_of_faults(fault):
    pattern = rf"\| `{fault.label}` \| `(\S+)` \| `(.*?) -> (\w+) \((\w+)\)` \| (.*?) \|"
    manual = (ROOT / "docs/profiles.md").read_text()
    word, case, faulty, exact, builds = re.search(pattern, manual).groups()
    profiles = list(PROFILES)[1:] if builds == "all" else builds.split(", ")
    assert profiles == [name for name, faults in PROFILES.items() if fault in faults]
    operands = [int(x, 16) for x in case.split()]
    assert Model.of(word, ftz=fault.needs_ftz).reference(*operands) == int(exact, 16)
    for model in (Model.of(word, profile, fault.needs_ftz) for profile in profiles):
        columns = np.array(operands, model.operation.operand.bits_dtype)[:, None]
        if faulty == "undefined":
            assert model.undefined(*columns)[0]
        else:
            assert model.reference(*operands) == int(faulty, 16)
            assert model.faults_at(*columns)[fault][0]


def test_remquo_keeps_its_quotient_if_one_step_overflows(each_backend):
    model, x = Model.of("remquo.f64", "libclc"), 0x7FEFFFFFFFFFFFFF
    for y, quotient in ((0x7CCF000000000000, 0x21), (0x4102000000000000, 0)):
        expected = 0x7FF8000000000000, quotient
        assert model.reference_results(x, y) == expected
        assert model.results(np.uint64([x]), np.uint64([y])) == expected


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
