"""Every kernel against the reference, and every back end against every other."""

import itertools
import platform
import sys

import numpy as np
import pytest

import softfloat
from softfloat.codegen.hot_core import write_sources
from softfloat.formats import F32, F64
from softfloat.model import Model, all_models, possible_faults
from softfloat.operations import FUNCTIONS, Operation, all_operations
from softfloat.vectors.stream import Stream
from tests.oracles.cases import hard_cases
from tests.support import (
    DATA,
    ROOT,
    assert_same_bits,
    models_of,
    on_each_backend,
    processor_state,
    require_tools,
    tool,
)

ARITHMETIC = [o for o in all_operations() if not o.function.results]


def by_reference(function, model, operands):
    rows = zip(*(column.tolist() for column in operands), strict=True)
    return np.array([function(*row) for row in rows], model.operation.result.bits_dtype)


@pytest.mark.parametrize("operation", all_operations(), ids=str)
def test_kernels_follow_the_reference(operation):
    operands = Stream(operation).operands(range(1024 if operation.function.results else 4096))
    alone = [Model.of(operation).with_faults([fault]) for fault in possible_faults(operation)]
    for model in all_models(operation) + (alone if operation in ARITHMETIC else []):
        expected = by_reference(model.reference, model, operands)
        for got in on_each_backend(lambda model=model: model(*operands)):
            assert_same_bits(model, operands, got, expected)
        if model.has_flags and not model.rules.faults:
            expected = by_reference(model.reference_flags, model, operands)
            for got in on_each_backend(lambda model=model: model.flags(*operands)):
                assert_same_bits(model, operands, got, expected)


@pytest.mark.parametrize("operation", ARITHMETIC, ids=str)
def test_back_ends_agree_on_runs_of_like_cases(operation):
    """A vector takes a shortcut only if all its lanes can, so each case is also run on its own."""
    hard = hard_cases(operation, 60_000)
    alone = [np.repeat(x, 64) for x in Stream(operation, seed=2).operands(range(2048))]
    operands = [np.concatenate(pair) for pair in zip(alone, hard, strict=True)]
    for model in all_models(operation):
        first, *others = on_each_backend(lambda model=model: model(*operands))
        for got in others:
            assert_same_bits(model, operands, got, first)


@pytest.mark.parametrize("fmt", [F32, F64], ids=str)
def test_remainders_of_the_largest_significands(fmt, backend):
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
def test_all_8_bit_inputs(function, sign, backend):
    for model in models_of(function):
        operation = model.operation
        if operation.operand.name == f"{sign}8":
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
        assert_same_bits(
            model, operands, model(*operands), by_reference(model.reference, model, operands)
        )


@pytest.mark.parametrize("function", FUNCTIONS)
def test_the_callers_rounding_and_flushing_change_nothing(function, backend):
    for model in models_of(function):
        if model.operation.operand.dtype.kind == "f" and model.operation.result.bits >= 32:
            operands = [np.repeat(x[:256], 32) for x in hard_cases(model.operation, 256)]
            expected = model(*operands)
            for rounding in ("rtz", "rtp"):
                with processor_state(rounding, ftz=True):
                    got = model(*operands)
                assert_same_bits(model, operands, got, expected)
    with processor_state("rtz", ftz=True):
        narrowed = softfloat.clc_sw_fma([0.1, 1e-40], 1.0, 0.0, "exact")
        still_flushing = np.float32(1e-30) * np.float32(1e-10)
    assert narrowed.view(np.uint32).tolist() == [0x3DCCCCCD, 0x000116C2]
    assert still_flushing == 0


def test_graphs_for_devices_need_no_wider_integers():
    for model in itertools.chain.from_iterable(map(all_models, all_operations())):
        graph = model.program.graph()
        assert graph.word <= max(32, model.operation.operand.bits, model.operation.result.bits)
        assert not any(node.op.startswith(("f", "round", "to_")) for node in graph.nodes)


def test_the_core_builds_and_runs_on_aarch64(tmp_path):
    native = platform.machine() in ("aarch64", "arm64")
    compiler, emulator = ("cc", []) if native else ("aarch64-linux-gnu-gcc", ["qemu-aarch64"])
    require_tools(compiler, *emulator)
    core, program = ROOT / "softfloat/core", tmp_path / "driver"
    sources = [
        *write_sources(tmp_path),
        core / "dispatch.c",
        core / "hex_text.c",
        DATA / "core_driver.c",
    ]
    static = ["-static"] * (sys.platform == "linux")
    tool(compiler, "-O2", *static, "-pthread", f"-I{core}", *sources, "-o", program)
    for word in (
        "fma.f16",
        "fma.f32",
        "fma.f64",
        "fmod.f32",
        "fmod.f64",
        "mad_sat.i64",
        "convert_sat.i8.f32",
    ):
        operands = Stream(Operation.parse(word)).operands(range(4096))
        for model in all_models(Operation.parse(word)):
            output = tool(
                *emulator,
                program,
                model.program.name,
                4096,
                input=b"".join(x.tobytes() for x in operands),
            )
            assert output == model(*operands).tobytes(), model
