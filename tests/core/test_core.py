"""The hot core has a loop for every program, is never stale, and is right on other processors."""

import platform
from dataclasses import replace

import numpy as np
import pytest

import softfloat
from oracles import nodes
from oracles.foreign_core import ForeignCore
from oracles.processor import processor_state
from oracles.tools import require
from softfloat import core
from softfloat.codegen.printers.hot_core import instruction_sets
from softfloat.graph import Op
from softfloat.graph.interpreter import NUMPY, interpret
from softfloat.graph.lowering import lower
from softfloat.graph.table import FLOAT_OPS
from softfloat.inventory import compiled_programs
from softfloat.model.models import Model, all_models
from softfloat.model.operations import Operation, all_operations
from softfloat.spec.fpus import FPUS
from softfloat.vectors.stream import Stream
from tests.support import (
    assert_same_bits,
    operations_of,
    sampled_functions,
    thinned,
)


@pytest.fixture
def built():
    require("baseline" in softfloat.backends(), "the hot core")


def test_programs_resolve_to_loops(built):
    programs = list(compiled_programs())
    installed = (x for x in all_operations() if not x.function.is_of_library)
    for operation in installed:  # the inventory has only the first FPU
        exact = [Model.of(operation, fpu=fpu) for fpu in FPUS]
        programs += [model.with_flags(model.has_flags).program for model in exact]
    missing = [program.name for program in thinned(programs, 7) if not core.is_compiled(program)]
    assert missing == []


def test_the_compiled_loop_is_what_runs(built):
    assert isinstance(core.function(Model.of("fma.f32").program), np.ufunc)


def test_an_edited_kernel_never_gets_the_old_loop(built):
    edited = replace(Model.of("add_sat.u8").program, kernel=lambda _rules, x, y: x ^ y)
    assert not core.is_compiled(edited)
    with pytest.warns(core.StaleCoreWarning, match="install again"):
        assert core.run(edited, np.uint8([[255], [248]]))[0].tolist() == [7]


def test_a_fault_on_its_own_is_interpreted_by_design():
    model = Model.of("fma.f32", "libclc")
    assert model.program.is_compiled
    assert not model.with_faults(sorted(model.rules.faults, key=str)[:1]).program.is_compiled


# Each function of the library would be compiled for each back end, so one stands for them.
FUNCTIONS = [
    x for x in sampled_functions() if x == "exp" or not operations_of(x)[0].function.is_of_library
]


@pytest.mark.parametrize("function", FUNCTIONS)
def test_the_callers_rounding_and_flushing_change_nothing(function, each_backend):
    operations = [o for o in operations_of(function) if o.has_flags]
    for operation in operations[:: 1 + len(operations) // 12]:
        operands = [np.repeat(x, 16) for x in Stream(operation).operands(range(128))]
        for model in thinned(all_models(operation)[:3], 2):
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


def node_jobs(isa):
    jobs = [(nodes.graph_of(nodes.INTEGER_OPS, w), nodes.words(w)) for w in (8, 16, 32, 64)]
    # Without division and wide words, SSE2 keeps to vectors.
    plain = [op for op in nodes.INTEGER_OPS if op not in (Op.UDIV, Op.ZEXT, Op.SEXT, Op.TRUNC)]
    jobs += [(nodes.graph_of(plain, w), nodes.words(w)) for w in thinned((8, 16, 32, 64), 2)]
    for bits in (32, 64):
        graphs = {op: nodes.graph_of([op], bits) for op in sorted(FLOAT_OPS - nodes.LOOSE)}
        ops = [op for op, graph in graphs.items() if not any(isa.target(graph).lacks(graph))]
        jobs.append((nodes.graph_of(ops, bits), nodes.floats(bits)))
    return jobs


def assert_as_interpreted(jobs, outputs):
    for (graph, operands), got in zip(jobs, outputs, strict=True):
        expected = interpret(lower(graph, NUMPY), *operands)
        assert all(map(np.array_equal, got, expected)), graph.signature


@pytest.mark.parametrize("number", range(len(softfloat.backends()) - 1))
def test_each_node_on_each_instruction_set(number, tmp_path):
    isa = instruction_sets()[number]
    jobs = node_jobs(isa)
    assert_as_interpreted(jobs, ForeignCore(tmp_path, jobs, isa).run(jobs))


def kernel_jobs(step):
    words = [
        *(f"{name}.{fmt}" for name in ("fma", "add", "div", "remquo") for fmt in ("f32", "f64")),
        *("fma.f16", "mul.f64", "sqrt.f32", "sqrt.f64", "fmod.bf16", "rint.f32", "lt.f64"),
        *("fmin.f16", "convert.e4m3.f32", "convert.f64.f16", "convert.f32.i64", "convert.u64.f64"),
        *("convert_sat.i8.f32", "convert_sat.u64.f16", "mad_sat.i64", "mad_sat.i8", "sub_sat.i16"),
    ]
    jobs = []
    for turn, operation in enumerate(map(Operation.parse, words)):
        operands = Stream(operation).operands(range(4099))
        models = [Model.of(operation), Model.of(operation, "libclc")]
        for mode in operation.roundings if operation.has_flags else ():
            models.append(Model.of(operation, rounding=mode, fpu="arm").with_flags())
        jobs += [
            (model.program.graph, operands) for model in thinned(dict.fromkeys(models), step, turn)
        ]
    return jobs


def test_neon_under_a_caller_that_rounds_upward_and_flushes(tmp_path):
    (neon,) = instruction_sets("aarch64")
    jobs = node_jobs(neon) + kernel_jobs(3)
    assert_as_interpreted(jobs, ForeignCore(tmp_path, jobs, neon, "aarch64").run(jobs))


def test_the_scalar_loops_that_other_processors_get(tmp_path):
    require(platform.machine() in ("x86_64", "aarch64"), "x86-64 or aarch64")
    (scalars,) = instruction_sets("riscv64")
    jobs = node_jobs(scalars) + thinned(kernel_jobs(8), 2)
    assert_as_interpreted(jobs, ForeignCore(tmp_path, jobs, scalars).run(jobs))
