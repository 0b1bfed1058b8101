"""Every kernel against the reference, and every back end against every other."""

import itertools

import numpy as np
import pytest

import softfloat
from oracles.cases import crossed_edges, everyday, hard_cases
from softfloat.graph.interpreter import NUMPY, interpret
from softfloat.graph.lowering import Target, lower, with_forms
from softfloat.graph.table import TABLE
from softfloat.model.models import Model, all_models, possible_faults
from softfloat.model.operations import all_operations
from softfloat.spec.formats import F32, F64
from softfloat.spec.fpus import FPUS
from softfloat.vectors.stream import Stream
from tests.support import IS_THOROUGH, assert_same_bits, on_each_backend, sampled, thinned

OPERATIONS = sampled(all_operations())
EXACT = [o for o in all_operations() if not o.function.is_of_library]
TESTED = list(dict.fromkeys(EXACT + OPERATIONS))
ARITHMETIC = [o for o in OPERATIONS if len(o.types) == 1]


def by_reference(model, operands):
    rows = zip(*(column.tolist() for column in operands), strict=True)
    columns = zip(*(model.reference_results(*row) for row in rows), strict=True)
    pairs = zip(columns, model.signature.outputs, strict=True)
    return [np.array(column, port.format.bits_dtype) for column, port in pairs]


def assert_same_outputs(model, operands, got, expected):
    """`expected` may also have the flags."""
    for found, wanted in zip(got, expected, strict=False):
        assert_same_bits(model, operands, found, wanted)


def in_each_loop(model, operands):
    """With and without flags, which can take different paths."""
    for flags in {False, model.has_flags}:
        for backend in softfloat.backends()[1:] or ["numpy"]:
            softfloat.set_backend(backend)
            yield model.results(*operands, flags=flags)


@pytest.fixture(autouse=True)
def same_backend_afterwards():
    before = softfloat.get_backend()
    yield
    softfloat.set_backend(before)


@pytest.mark.parametrize("operation", TESTED, ids=str)
def test_kernels_follow_the_reference(operation):
    """The reference is slow, so the models share out the cases.

    The models without faults take turns. A conversion that is not in the sample has only one.
    """
    models = all_models(operation)
    step = 2 if operation in OPERATIONS else len(models)
    faulty = [model for model in models if model.rules.faults and operation in OPERATIONS]
    models = list(dict.fromkeys(thinned(models, step, TESTED.index(operation)) + faulty))
    is_basic = operation in ARITHMETIC and not operation.function.is_of_library
    cases = Stream(operation).operands(range(1024 if is_basic else 128))
    shares = min(len(models), 4)
    for number, model in enumerate(models):
        operands = [x[number % shares :: shares] for x in cases]
        expected = by_reference(model.with_flags(model.has_flags), operands)
        for got in in_each_loop(model, operands):
            assert_same_outputs(model, operands, got, expected)
        if number == 0 or (is_basic and (IS_THOROUGH or number % 3 == 0)):
            softfloat.set_backend("numpy")
            got = model.results(*operands, flags=model.has_flags)
            assert_same_outputs(model, operands, got, expected)


@pytest.mark.parametrize("operation", thinned([o for o in OPERATIONS if o.has_flags], 3), ids=str)
def test_each_fpus_nans_and_flags(operation):
    edges = [x[:: 1 if operation.arity < 3 else 7] for x in crossed_edges(operation)]
    operands = [
        np.concatenate(pair)
        for pair in zip(edges, Stream(operation).operands(range(48)), strict=True)
    ]
    for fpu, rounding in zip(FPUS, itertools.cycle(operation.roundings)):
        model = Model.of(operation, rounding=rounding, fpu=fpu).with_flags()
        assert_same_outputs(
            model, operands, model.results(*operands), by_reference(model, operands)
        )


@pytest.mark.parametrize("operation", [o for o in ARITHMETIC if possible_faults(o)], ids=str)
def test_each_fault_on_its_own(operation):
    operands = Stream(operation).operands(range(1024))
    for fault in possible_faults(operation):
        model = Model.of(operation).with_faults([fault])
        assert_same_outputs(
            model, operands, model.results(*operands), by_reference(model, operands)
        )


# The library's loops are compiled for each back end, which takes half a second each time.
COMPILED = [o for o in ARITHMETIC if o in EXACT or IS_THOROUGH or o.function.name == "exp"]


@pytest.mark.parametrize("operation", COMPILED, ids=str)
def test_back_ends_agree_on_runs_of_like_cases(operation):
    """A vector takes a shortcut only if all its lanes can, so each case is also run on its own."""
    alone = [np.repeat(x, 64) for x in Stream(operation, seed=2).operands(range(512))]
    operands = [
        np.concatenate(pair) for pair in zip(alone, hard_cases(operation, 32768), strict=True)
    ]
    for model in {model.program.graph.key: model for model in all_models(operation)}.values():
        first, *others = on_each_backend(lambda model=model: model.results(*operands))
        for got in others:
            assert_same_outputs(model, operands, got, first)


@pytest.mark.parametrize(
    "word", ["fma.f32", "div.f64", "sqrt.bf16", "remquo.f64", "convert.f16.f32"]
)
def test_the_interpreter_defines_what_a_host_prefers(word):
    model = Model.of(word)
    operands = Stream(model.operation).operands(range(256))
    for variant in (model, model.with_flags()):
        graph = lower(with_forms(variant.program.graph, preferred=True), NUMPY)
        assert_same_outputs(
            model, operands, interpret(graph, *operands), variant.results(*operands)
        )


@pytest.mark.parametrize("fmt", [F32, F64], ids=str)
def test_remainders_of_the_largest_significands(fmt, each_backend):
    """There the vector loops' quotients have the least room."""
    gaps = np.arange(fmt.max_field - 1, dtype=fmt.bits_dtype) << fmt.fraction_bits
    ends = [
        *range(6),
        *range(fmt.min_normal - 10, fmt.min_normal),
        fmt.min_normal // 2 - 1,
        fmt.min_normal // 2,
    ]
    ends = np.array(ends, fmt.bits_dtype) + fmt.min_normal
    x, y = (column.ravel() for column in np.meshgrid((gaps[:, None] + ends).ravel(), ends))
    expected = np.fmod(x.view(fmt.dtype), y.view(fmt.dtype)).view(fmt.bits_dtype)
    model = Model.of(f"fmod.{fmt}")
    assert_same_bits(model, (x, y), model(x, y), expected)


@pytest.mark.parametrize("sign", "iu")
@pytest.mark.parametrize("function", ["add_sat", "sub_sat", "mad_sat", "convert_sat"])
def test_all_8_bit_inputs(function, sign):
    for model in (m for o in EXACT if o.function.name == function for m in all_models(o)):
        operation = model.operation
        if operation.operand.name == f"{sign}8" and not operation.has_flags:
            stream = Stream(operation, exhaustive=True)
            operands = stream.operands(stream.span(0, None))
            exact = operation.function.formula(
                *(x.view(f"{sign}1").astype(np.int32) for x in operands)
            )
            expected = exact.clip(
                max(operation.result.min, -(2**31)), min(operation.result.max, 2**31 - 1)
            )
            assert len(expected) == 256**operation.arity
            assert np.array_equal(model(*operands).view(operation.result.dtype), expected)


def test_the_reference_on_all_8_bit_pairs():
    for function, sign in itertools.product(["add_sat", "sub_sat"], "iu"):
        model = Model.of(f"{function}.{sign}8")
        operands = Stream(model.operation, exhaustive=True).operands(range(65536))
        assert_same_bits(model, operands, model(*operands), *by_reference(model, operands))


@pytest.mark.parametrize(
    "operation", [o for o in ARITHMETIC if o.function.family in ("fma", "division")], ids=str
)
def test_the_shortcuts_that_only_devices_take(operation):
    parts = everyday(operation, 8192), hard_cases(operation, 32768)
    operands = [np.concatenate(pair) for pair in zip(*parts, strict=True)]
    for model in all_models(operation):
        model = model.with_flags(model.has_flags)
        got = interpret(lower(model.program.graph, Target(TABLE, widest=64)), *operands)
        assert_same_outputs(model, operands, got, model.results(*operands))
