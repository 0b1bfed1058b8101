"""The coverage model: its classifier is right, and the first cases of each stream cover it."""

import json
import math
import os
from fractions import Fraction

import numpy as np
import pytest

from oracles import catalogue, mutants, programs
from oracles.cases import everyday
from oracles.tools import require, require_tools
from softfloat import generate
from softfloat.model.models import Model
from softfloat.model.operations import Operation
from softfloat.reference.floats import TWO, encode, exponent, value
from softfloat.spec.formats import E5M2
from softfloat.vectors.coverage import Coverage, planner
from softfloat.vectors.coverage.models import tasks_of
from softfloat.vectors.coverage.report import PAIRS
from softfloat.vectors.plans import plan_of
from softfloat.vectors.stream import DEFAULT_COUNT, PLANNED, Stream, candidates
from softfloat.vectors.stream_spec import Range, StreamSpec, all_stream_specs
from tests.support import thinned

ONE_OF_EACH = [
    *("fma.f32", "sub.f16", "mul.f64", "div.bf16", "sqrt.f32", "rint.f64", "lt.f32"),
    *("spirv_fmod.f32", "sub_sat.i16", "mad_sat.u32", "convert.e4m3.f32", "convert.f32.i64"),
    *("ldexp.f16", "fract.f32"),
]


@pytest.fixture
def old_python():
    python = os.environ.get("SOFTFLOAT_OLD_PYTHON")
    require(python, "SOFTFLOAT_OLD_PYTHON (see .ci/old-python)")
    return python


def features_of(word, operands):
    """For each feature, its value in each case, or None."""
    found = tasks_of(StreamSpec.of(Operation.parse(word))).features(operands)
    return {
        name: [None if code < 0 else feature.values[code] for code in feature.codes.tolist()]
        for name, feature in found.items()
    }


def combinations(word, count, *names):
    features = features_of(word, generate(word, count).operands)
    return set(zip(*(features[name] for name in names), strict=True))


def tail_in_words(fraction):
    """Its kind and distance, from the binary digits of a fraction of the guard bit."""
    digits = f"{math.floor(fraction * 2**5000):05000b}".rstrip("0")
    if digits.count("1") < 2:
        return ("lone one", len(digits)) if digits else ("none", None)
    if digits[0] == "0":
        return "zeros, then more", digits.index("1") + 1
    return ("ones, then more", digits.index("0")) if "0" in digits else ("run of ones", len(digits))


@pytest.mark.parametrize("word", ["fma.f16", "fma.f64", "sub.f32", "mul.bf16", "div.f32", "convert.f16.f64", "convert.f32.i64"])  # fmt: skip
def test_the_classifier_agrees_with_the_reference(word):
    operation = Operation.parse(word)
    source, fmt = operation.operand, operation.result
    operands = generate(word, 400).operands
    features, (precision, tiniest, _) = features_of(word, operands), Range.of(fmt)
    cases = [i for i, tail in enumerate(features["tail"]) if tail is not None]
    assert len(cases) > 200
    for i in cases:
        patterns = [int(column[i]) for column in operands]
        values = (
            Fraction(source.value(x)) if source.is_signed_integer else value(source, x)
            for x in patterns
        )
        exact = abs(operation.function.formula(*values))
        halves, rest = divmod(exact / TWO ** max(exponent(exact) - precision, tiniest - 1), 1)
        assert (features["last bit"][i], features["guard bit"][i]) == (halves >> 1 & 1, halves & 1)
        tail, distance = tail_in_words(rest)
        assert features["tail"][i] == tail
        assert features["distance"][i] == distance or (
            features["distance"][i] is None and distance >= precision
        )
        truncated = encode(fmt, exact, "rtz")
        assert (features["range"][i] == "subnormal") == fmt.is_subnormal(truncated)
        assert (features["range"][i] == "under the least subnormal") == (truncated == 0)


def test_the_classifier_reads_a_known_case():
    """1.996 * 1.969 + 1.533 is 101.0111011 0 1 0001 in binary."""
    features = features_of("fma.f16", np.array([[0x3FFC], [0x3FE0], [0x3E22]], np.uint16))
    wanted = {
        "carry": "2 or more",
        "gap": 0,
        "near tie": "just above an even tie",
        "sticky distance": 4,
    }
    assert {name: features[name][0] for name in wanted} == wanted


def test_every_stream_has_a_plan_within_the_limit():
    for spec in all_stream_specs():
        assert 0 < len(plan_of(spec).numbers) <= PLANNED, spec


@pytest.mark.parametrize("word", ONE_OF_EACH)
def test_the_default_set_has_every_pair_and_later_cases_add_almost_nothing(word):
    """This fails if a constructor or a model has changed and its plans have not."""
    coverage = Coverage(word)
    coverage.add(generate(word).operands)
    before = coverage.rows()
    assert (before[0].cross, before[0].covered) == (PAIRS, before[0].feasible)
    coverage.add(generate(word, 30_000, start=10**12, seed=5).operands)
    assert coverage.to_dict()["feasible"] <= 1.0001 * sum(row.feasible for row in before)


@pytest.mark.parametrize("word", ["sqrt.f16", "rint.bf16", "convert.e4m3.f16", "convert_sat.i8.bf16", "convert.f16.u16", "add_sat.i8", "sub_sat.u8"])  # fmt: skip
def test_the_plan_has_every_task_that_any_input_has(word):
    planned, every = Coverage(word), Coverage(word)
    planned.add(generate(word, len(plan_of(StreamSpec.of(planned.operation)).numbers)).operands)
    every.add(generate(word, exhaustive=True).operands)
    assert planned.rows() == every.rows()


@pytest.mark.filterwarnings("ignore:the hot core is older")  # no operation has these programs
@pytest.mark.parametrize("family", thinned(["addition", "multiplication", "quotient", "fmod"], 2))
def test_the_planner_finds_every_task_of_a_format_that_can_be_enumerated(family):
    spec = StreamSpec(family, ("a", "b"), E5M2, E5M2)
    plan, tasks = planner.plan(spec, 1 << 16), tasks_of(spec)
    operands = np.hstack([candidates(spec, plan.numbers[plan.numbers >= 0]), plan.edited])
    every = np.indices((256, 256), np.uint8).reshape(2, -1)
    assert np.array_equal(
        *(np.flatnonzero(np.bincount(tasks.of(x).ravel())) for x in (operands, every))
    )


@pytest.mark.parametrize("word", ["fma.f16", "fma.bf16", "fma.f32", "fma.f64"])
def test_fma_has_the_tasks_that_must_be_feasible(word):
    precision, tiniest, highest = Range.of(Operation.parse(word).operand)
    assert len(combinations(word, DEFAULT_COUNT, "a", "b", "c")) == 10**3
    features = features_of(word, generate(word, 20_000).operands)

    def values(name, **given):
        columns = [features[key.replace("_", " ")] for key in given]
        return {
            x
            for x, *rest in zip(features[name], *columns, strict=True)
            if rest == [*given.values()]
        }

    assert values("cancellation") >= set(range(1, 2 * precision - 1))
    for tail in ("lone one", "run of ones"):
        assert values("far distance", tail=tail) >= set(range(2, highest - 2 * tiniest - precision))
        for size in ("subnormal", "barely normal", "normal", "overflowing"):
            for last, guard in np.ndindex(2, 2):
                found = values(
                    "sticky distance", tail=tail, range=size, last_bit=last, guard_bit=guard
                )
                assert found >= set(range(2, precision - 1)), (tail, size, last, guard)


@pytest.mark.parametrize("word", ["fma.f32", "mul.f64", "div.f64", "sqrt.f64"])
def test_far_cases_are_still_constructed(word):
    """Random bits leave a tail this close to a tie or a float once in a thousand cases."""
    distances = features_of(word, generate(word, 4096, start=2**61 + 77).operands)["distance"]
    assert sum(distance is not None and 12 <= distance < 48 for distance in distances) > 300


@pytest.mark.parametrize("word", ["fma.f16", "fma.f32", "fma.f64"])
@pytest.mark.parametrize("opt", ["opt-14", "opt-19"])
def test_the_default_set_exposes_llvms_constant_folder(opt, word):
    require_tools(opt, "opt-22")
    model, operands = Model.of(word), generate(word).operands
    wrong = programs.folded_by_llvm(opt, model, operands)
    assert len(wrong)
    assert not len(programs.folded_by_llvm("opt-22", model, [x[wrong] for x in operands]))


@pytest.mark.parametrize("word", ["fma.f16", "fma.f32", "fma.f64"])
def test_the_default_set_exposes_z3(word, old_python):
    """Its circuit is slow, so it gets only the ties of sums that carry two places."""
    operands = generate(word).operands
    features = features_of(word, operands)
    ties = np.equal(features["carry"], "2 or more") & np.not_equal(features["near tie"], None)
    assert len(programs.blasted_by_z3(old_python, Model.of(word), [x[ties] for x in operands]))


@pytest.mark.parametrize("word", ONE_OF_EACH)
def test_the_default_set_exposes_99_percent_of_mutants(word):
    """benchmarks/vectors.py does this for every operation and model, with more further cases."""
    stream, graph = Stream(Operation.parse(word)), mutants.integer_graph(Model.of(word))
    every = mutants.mutants(graph)
    missed = mutants.survivors(graph, every, [stream.operands(range(DEFAULT_COUNT))])
    harmless = mutants.survivors(graph, missed, [stream.operands(range(DEFAULT_COUNT, 30_000))])
    assert len(every) - len(missed) >= 0.99 * (len(every) - len(harmless)) > 10


def test_the_command_prints_the_table(cli):
    status, table, _ = cli("vectors", "fmod.f16", "--coverage", "-n", "50")
    assert status == 0
    assert "fmod.f16: 50 cases cover" in table
    assert "misses, as in case 50 of ours" in table
    whole = json.loads(cli("vectors", "fmod.f16", "--coverage", "--json")[1])
    assert whole["covered"] == whole["feasible"] == sum(row["covered"] for row in whole["crosses"])


def test_a_missed_task_is_that_of_the_case_named():
    coverage = Coverage("mul.f32")
    coverage.add(everyday(coverage.operation, 1000))
    rows = [row for row in coverage.rows() if row.missed]
    assert len(rows) > 5
    for row in rows:
        features = features_of("mul.f32", generate("mul.f32", 1, start=row.case).operands)
        assert {name: features[name][0] for name in row.missed} == row.missed


@pytest.mark.parametrize(
    ("package", "word"),
    [
        ("ml_dtypes", "convert.bf16.f64"),
        ("ml_dtypes", "convert.bf16.i32"),
        ("bitstring", "convert_sat.e4m3.f64"),
    ],
)
def test_the_default_set_exposes_casts_that_round_twice(package, word, old_python):
    assert (
        0
        < len(programs.cast_by(package, old_python, Model.of(word), generate(word).operands))
        < 1000
    )


def test_our_rendering_of_llvms_bug_is_no_broader_than_the_bug():
    require_tools("opt-19")
    model, operands = Model.of("fma.f16"), Stream(Operation.parse("fma.f16")).hard(20_000)
    operands = [x[model.operation.operand.is_subnormal(operands[2])] for x in operands]
    rows = zip(*(x.tolist() for x in (model(*operands), *operands)), strict=True)
    ours = {
        i
        for i, (right, *row) in enumerate(rows)
        if catalogue.subnormal_subtraction(model, *row) not in (None, right)
    }
    assert set() < ours <= set(programs.folded_by_llvm("opt-19", model, operands))
