"""The maths library's vectors: what is stored is what it claims to be, and it exposes faults."""

import math
from fractions import Fraction

import numpy as np
import pytest

from oracles.library_faults import FAULTS
from softfloat.model.operations import Operation, all_operations
from softfloat.reference.floats import TWO
from softfloat.spec.formats import F16, F32, F64
from softfloat.vectors.coverage import Coverage
from softfloat.vectors.coverage.models import tasks_of
from softfloat.vectors.families import cycle
from softfloat.vectors.library import hard, landmarks
from softfloat.vectors.library.edges import edges
from softfloat.vectors.library.segments import by_segments
from softfloat.vectors.library.values import SearchTarget
from softfloat.vectors.plans import plan_file, plan_of
from softfloat.vectors.stream import DEFAULT_COUNT, Stream
from softfloat.vectors.stream_spec import StreamSpec

SPECS = list(dict.fromkeys(StreamSpec.of(x) for x in all_operations() if x.function.is_of_library))  # fmt: skip


def planned(word):
    stream = Stream(Operation.parse(word))
    return stream.operands(range(len(plan_of(stream.spec).numbers)))


def rows(operands):
    return list(zip(*(x.tolist() for x in operands), strict=True))


def test_the_default_set_holds_every_plan_and_the_plans_are_small():
    assert len(SPECS) == 160
    assert max(len(plan_of(spec).numbers) for spec in SPECS) <= DEFAULT_COUNT
    assert plan_file("library").stat().st_size < 1_000_000


def test_the_functions_of_a_format_share_four_constructors():
    assert len({cycle(spec)[0].graph.key for spec in SPECS if spec.operand is F32}) == 4


@pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: fault.name)
def test_the_planned_cases_expose_each_planted_fault(fault):
    for operation in fault.operations:
        assert next(fault.wrong_rows(operation, planned(operation)), None) is not None, operation


@pytest.mark.parametrize("word", ["exp.f32", "asinh.f64", "pow.f64", "pown.f16", "hypot.bf16"])
def test_most_later_cases_have_a_result_that_is_not_trivial(word):
    operation = Operation.parse(word)
    target = SearchTarget(operation.function.name, operation.operand)
    cases = rows(Stream(operation, seed=3).at(10**12 + 8 * np.arange(256)))
    inexact = [x for x in map(target.halves, cases) if x and x % 1]
    assert sum(hard.identical_bits(x) < 8 for x in inexact) > len(cases) // 3


@pytest.mark.parametrize("binade", [0, 7, 40, 127])
def test_continued_fractions_find_the_nearest_multiple_in_a_binade(binade):
    step = Fraction(math.pi) / TWO ** (binade - 9)
    nearest = min(range(512, 1024), key=lambda n: abs(n / step - round(n / step)))
    assert landmarks.nearest_multiple(step, 10) == nearest


def test_the_double_that_is_nearest_to_a_multiple_of_half_pi_is_a_case():
    assert 6381956970095103 * 2.0**797 in abs(planned("cos.f64")[0].view(np.float64))


def test_bisection_finds_where_exp_overflows_and_vanishes():
    found = {x for (x,) in edges(SearchTarget("exp", F32), 1)}
    assert found >= {0x42B17217, 0x42B17218, 0xC2CFF1B4, 0xC2CFF1B5, 0xC2AEAC4F, 0xC2AEAC50}
    assert found <= set(planned("exp.f32")[0].tolist())


@pytest.mark.parametrize(
    ("search", "function", "operands", "bits"),
    [
        (lambda *given: by_segments(*given, 0), "log", (1.7,), 28),
        (lambda *given: by_segments(*given, 1), "pow", (1.7, 3.3), 28),
        (lambda *given: hard.by_inversion(*given, 0), "exp", (1.3e-14,), 44),
        (lambda *given: hard.by_inversion(*given, 0), "sin", (1.3e-7,), 44),
        (hard.by_best_ratio, "atan2pi", (1.7, -3.3), 48),
    ],
)
def test_each_search_finds_a_hard_case_in_f64(search, function, operands, bits):
    target = SearchTarget(function, F64)
    (case,) = search(target, tuple(map(target.pattern, operands)))
    assert hard.identical_bits(target.halves(case)) >= bits


def test_the_stored_cases_have_the_hardest_of_all_inputs():
    target = SearchTarget("log", F16)
    every = {x: halves for x in range(F16.one, F16.one + 4096) if (halves := target.halves((x,)))}
    hardest = {x for x, halves in every.items() if halves % 1 and hard.identical_bits(halves) > 9}
    assert set() < hardest <= set(planned("log.f16")[0].tolist())


@pytest.mark.parametrize(("name", "bits"), [("cbrt", 24), ("rsqrt", 24), ("log", 33)])
def test_the_search_of_f32_reached_the_hardest_case(name, bits):
    found = map(SearchTarget(name, F32).halves, rows(planned(f"{name}.f32")))
    assert bits in {hard.identical_bits(halves) for halves in found if halves and halves % 1}


def test_the_classifier_reads_known_cases():
    """10^23 is halfway between two doubles, and 2^-1074.5 is under the least subnormal."""

    def features(word, x):
        found = tasks_of(StreamSpec.of(Operation.parse(word))).features([np.array([x]).view("u8")])
        return {name: f.values[f.codes[0]] for name, f in found.items() if f.codes[0] >= 0}

    assert features("exp10.f64", 23.0)["boundary"] == "halfway"
    assert features("exp2.f64", -1074.5)["range"] == "under the least subnormal"
    # The square root of 2 is 1.6a09e667f3bcc908b in hexadecimal, so its guard bit is 1, then 001.
    root = features("exp2.f64", 0.5)
    assert (root["boundary"], root["side"], root["identical bits"]) == ("near a midpoint", "above", 2)  # fmt: skip
    assert features("sin.f64", 355.0)["cancelled bits"] == 16


@pytest.mark.parametrize("word", ["tanh.f32", "rootn.f16"])
def test_later_cases_add_few_tasks_to_the_plans(word):
    """This fails if a constructor or the model has changed and the plans have not."""
    coverage = Coverage(word)
    coverage.add(planned(word))
    before = coverage.to_dict()["covered"]
    coverage.add(Stream(coverage.operation, seed=5).operands(range(10**12, 10**12 + 2048)))
    assert coverage.to_dict()["covered"] < 1.02 * before
