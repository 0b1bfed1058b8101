"""The maths library's kernels, in both of their forms, against the reference and MPFR."""

import json
from dataclasses import replace
from itertools import groupby

import numpy as np
import pytest

import softfloat
from softfloat import core
from softfloat.graph.interpreter import NUMPY, interpret
from softfloat.graph.lowering import lower, quick_stage
from softfloat.kernels.library import derivation, stored, table
from softfloat.kernels.library.forms import ON_HOST
from softfloat.model.models import Model
from softfloat.model.operations import all_operations
from softfloat.spec.formats import F32, F64
from softfloat.spec.profiles import ROUNDINGS
from softfloat.vectors.stream import Stream
from tests.support import assert_same_bits, require_modules, sampled, thinned

LIBRARY = [operation for operation in all_operations() if operation.function.is_of_library]
SAMPLE = sampled(LIBRARY)
# Each function has one of the two wide formats, in turn.
WIDE = [
    operation
    for turn, (_, of_one) in enumerate(groupby(LIBRARY, lambda x: x.function.name))
    for operation in thinned([x for x in of_one if x.operand in (F32, F64)], 2, turn)
]


def spread(operation, count):
    """Returns cases from all over the start of the stream, where the hard ones are."""
    return Stream(operation).at(np.arange(count) * (4096 // count))


def by_reference(model, operands):
    rows = zip(*(column.tolist() for column in operands), strict=True)
    return np.array([model.reference_results(*row) for row in rows], np.uint64).T


@pytest.mark.parametrize("number, operation", [*enumerate(dict.fromkeys(WIDE + SAMPLE))], ids=str)
def test_both_forms_follow_the_reference(number, operation):
    """The functions share out the modes. Compiling them all would take too long."""
    model = Model.of(operation, rounding=ROUNDINGS[number // 2 % len(ROUNDINGS)]).with_flags()
    operands, graph = spread(operation, 64), model.program.staged_graph
    expected = by_reference(model, operands)
    for form in (graph, quick_stage(graph)):
        *outputs, is_unsure = interpret(lower(form, NUMPY), *operands)
        sure = is_unsure == 0
        assert sure.sum() >= 8
        for got, wanted in zip(outputs, expected, strict=True):
            assert_same_bits(
                model, [x[sure] for x in operands], got[sure], wanted[sure].astype(got.dtype)
            )


@pytest.mark.parametrize("operation", thinned(SAMPLE, 2), ids=str)
def test_the_stated_error_bounds_hold_with_room_to_spare(operation):
    require_modules("gmpy2")
    from oracles import library_errors

    model, kernel = Model.of(operation), table.kernel(operation.function.name)
    operands = Stream(operation).operands(range(1 << 16, (1 << 16) + 16384))
    stated = kernel.accuracy(operation.operand) - kernel.lost_bits
    assert library_errors.right_bits_in_integers(model, [x[::16] for x in operands]) > stated + 2
    assert library_errors.right_bits_in_doubles(model, operands) > ON_HOST.sure_bits + 1


@pytest.mark.parametrize("word", ["exp", "log1p", "cos", "atan", "erf", "rsqrt", "pow"])
def test_the_forms_for_devices_keep_their_error_bounds(word):
    require_modules("gmpy2")
    from oracles import library_errors

    model, random = Model.of(f"{word}.f32"), np.random.default_rng(0)
    operands = random.uniform(0.01, 5, (model.operation.arity, 64)).astype("f4").view("u4")
    forms = table.kernel(word).device_forms(F32)
    assert [form.carrier for form in forms] == [F64, F32]
    for form in forms:
        assert library_errors.right_bits_in_form(model, form, operands) > form.sure_bits + 1


@pytest.mark.parametrize(
    "word, rounding, operand",
    [
        ("expm1.f32", "rtz", 0xB5C00003),
        ("log1p.f32", "rte", 0x35400003),
        ("log1p.f32", "rte", 0xB53FFFFD),
        ("log1p.f32", "rtz", 0xB5BFFFFA),
    ],
)
def test_small_operands_that_64_bits_alone_would_misround(word, rounding, operand):
    model = Model.of(word, rounding=rounding)
    assert model(np.array([operand], np.uint32))[0] == model.reference(operand)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_exact_and_halfway_results(dtype):
    precision = np.finfo(dtype).nmant + 1
    odd = int(2 ** (precision / 2 + 0.3)) | 1  # its square has one bit too many
    tie = dtype(odd), dtype(2)
    down, up = (int(softfloat.pow(*tie, rounding=mode)) for mode in ("rtz", "rna"))
    assert (down, up) == (odd**2 - 1, odd**2 + 1)
    assert int(softfloat.pow(*tie)) == int(softfloat.pown(dtype(odd), 2)) == odd**2 - 1
    for rounding in ("rtp", "rtn"):
        options = {"rounding": rounding, "flags": True, "dtype": dtype}
        assert softfloat.pow(6561.0, 0.375, **options) == (27, 0)
        assert softfloat.rootn(-2187.0, 7, **options) == (-3, 0)
        assert softfloat.hypot(20.0, 21.0, **options) == (29, 0)
        assert softfloat.log10(1e10, **options) == (10, 0)
        assert softfloat.tgamma(13.0, **options) == (479001600, 0)


@pytest.mark.parametrize("is_compiled", [False, True])
def test_the_reference_settles_what_the_kernel_is_unsure_of(is_compiled):
    """Near its zero at 1, lgamma cancels too much. In place, the operand must survive until then."""
    program = Model.of("lgamma.f64").program
    marked = replace(
        program,
        kernel=replace(table.kernel("lgamma")),
        reference=lambda x: (x + 7,),
        is_compiled=is_compiled,
    )
    core.prepare(marked)
    operands = np.full(300_000 if is_compiled else 3000, 2.5).view(np.uint64)
    operands[[5, -9]] = F64.one + 1
    expected = np.where(
        operands == F64.one + 1, F64.one + 8, Model.of("lgamma.f64").reference(int(operands[0]))
    )
    core.run(marked, [operands], [operands])
    assert np.array_equal(operands, expected.astype(np.uint64))


def test_the_stored_numbers_are_those_that_the_script_derives():
    assert json.loads(stored.FILE.read_text()) == derivation.derived()
