"""The node table, tracing and lowering."""

import operator

import numpy as np
import pytest

from oracles import nodes
from softfloat.codegen.printers import c_bodies, llvm_bodies
from softfloat.codegen.printers.device_form import for_device
from softfloat.codegen.printers.hot_core import instruction_sets
from softfloat.graph import Op, inline, prefer, shortcut, trace
from softfloat.graph.interpreter import NUMPY, interpret
from softfloat.graph.lowering import Target, lower, with_forms, without_shortcuts
from softfloat.graph.meanings import signed
from softfloat.graph.nodes import BRANCHES
from softfloat.graph.ranges import bounds
from softfloat.graph.table import FLOAT_OPS, TABLE
from softfloat.model.models import Model, all_models
from softfloat.model.operations import Operation, all_operations
from softfloat.spec.formats import I8, I32, U32, U64
from softfloat.spec.signature import Port, Signature
from softfloat.vectors.stream import Stream
from tests.support import sampled, thinned

LEAVES = {Op.INPUT, Op.CONST, Op.SETTING}
SPLITTABLE = [op for op in nodes.INTEGER_OPS if op is not Op.UDIV]


def signature(*formats):
    *inputs, output = (Port(f"p{i}", fmt) for i, fmt in enumerate(formats))
    return Signature(tuple(inputs), (output,))


def run(graph, operands, target=NUMPY):
    return interpret(lower(graph, target), *operands)[0]


def ops_in(graph):
    return {node.op for node in graph.nodes}


def test_every_kind_of_node_has_a_row_and_a_sample():
    assert set(TABLE) | LEAVES == set(Op)
    assert all(op in ops_in(nodes.graph_of([op], 64)) for op in TABLE)


@pytest.mark.parametrize(
    "printed",
    [llvm_bodies.OPS, c_bodies.OpenCLC.templates, c_bodies.PortableC.templates],
    ids=["llvm", "opencl", "c"],
)
@pytest.mark.parametrize("bits", [8, 16, 32, 64])
def test_each_printer_of_bodies_covers_the_integer_nodes(printed, bits):
    graph = nodes.graph_of(nodes.INTEGER_OPS, bits)
    lowered = for_device(graph, printed)
    assert ops_in(lowered) <= {*printed, *LEAVES, *BRANCHES}
    assert np.array_equal(interpret(lowered, *nodes.words(bits))[0], run(graph, nodes.words(bits)))


@pytest.mark.parametrize("machine", ["x86_64", "aarch64", "riscv64"])
def test_each_printer_of_loops_covers_the_table(machine):
    """Where it lacks a floating-point node, kernels have their form in integers."""
    lacking = {}
    for isa in instruction_sets(machine):
        for bits in (32, 64):
            assert isa.loop(nodes.graph_of(nodes.INTEGER_OPS, bits)).lines
            for op in FLOAT_OPS:
                graph = nodes.graph_of([op], bits)
                if any(isa.target(graph).lacks(graph)):
                    lacking.setdefault(type(isa).__name__, set()).add(op)
                else:
                    assert isa.loop(graph).lines
    assert set(lacking) <= {"Sse2", "Scalars"}
    assert all(ops <= {Op.FMA, Op.FMULADD, Op.FROUND, Op.FTOI} for ops in lacking.values())


@pytest.mark.parametrize("op", SPLITTABLE)
def test_words_are_split_and_widened_without_a_change(op):
    halves = nodes.graph_of([op], 64, port_bits=32)
    assert np.array_equal(
        run(halves, nodes.words(32), Target(TABLE, 32)), run(halves, nodes.words(32))
    )
    for bits in (8, 16, 32):
        narrow, operands = nodes.graph_of([op], bits), nodes.words(bits)
        assert np.array_equal(
            run(narrow, operands, Target(TABLE, 64, lanes=2)), run(narrow, operands)
        )


@pytest.mark.parametrize(
    ("traced", "exact"),
    [
        *((f, f) for f in (operator.add, operator.sub, operator.mul, operator.xor)),
        (operator.lshift, lambda x, n: x << n % 128),
        (operator.rshift, lambda x, n: x >> n % 128),
        (lambda x, n: x.shift_right_jam(n), lambda x, n: x >> n % 128 | (x % 2 ** (n % 128) > 0)),
        (lambda x, _: x.leading_zeros(), lambda x, _: 128 - x.bit_length()),
        (lambda x, y: x.below(y).as_word(), operator.lt),
    ],
)
def test_words_of_128_bits_against_pythons_integers(traced, exact):
    def kernel(x, y, z):
        made = traced(
            *(high.resized(128) << 64 | low.resized(128) for high, low in ((x, y), (z, x)))
        )
        return made.resized(64) * 3 + (made >> 64).resized(64)

    columns = nodes.words(64)
    made = [
        exact(x << 64 | y, z << 64 | x) % 2**128
        for x, y, z in zip(*(c.tolist() for c in columns), strict=True)
    ]
    expected = [(number * 3 + (number >> 64)) % 2**64 for number in made]
    assert run(trace(kernel, signature(U64, U64, U64, U64)), columns).tolist() == expected


@pytest.mark.parametrize("number", [-(2**31) - 1, -(2**31), -1, 2**31 - 1, 2**31, 2**40])
@pytest.mark.parametrize("compare", [operator.lt, operator.le, operator.gt, operator.ge])
def test_comparisons_with_constants_at_and_past_the_ends(compare, number):
    values = [-(2**31), -1, 0, 2**31 - 1]
    graph = trace(lambda x: compare(x, number).as_word(), signature(I32, I32))
    assert run(graph, [np.int32(values).view(np.uint32)]).tolist() == [
        compare(x, number) for x in values
    ]


def test_mistakes_in_a_kernel_are_type_errors():
    with pytest.raises(TypeError, match="add cannot take words of 8, 32 bits"):
        trace(operator.add, signature(I8, U32, U32))
    with pytest.raises(TypeError, match="use select"):
        trace(lambda x: x if x < 0 else -x, signature(I32, I32))


@pytest.mark.parametrize("uses_floats", [False, True])
@pytest.mark.parametrize("runtime_settings", [False, True])
def test_a_target_chooses_floats_and_runtime_settings_apart(uses_floats, runtime_settings):
    model = Model.of("mul.f32", rounding="rtp")
    target = Target(TABLE, 64, uses_floats=uses_floats, runtime_settings=runtime_settings)
    lowered = lower(model.program.graph, target)
    assert bool(ops_in(lowered) & FLOAT_OPS) == uses_floats
    assert (Op.SETTING in ops_in(lowered)) == runtime_settings
    operands = Stream(model.operation).operands(range(256))
    expected = [
        model.reference(*case) for case in zip(*(x.tolist() for x in operands), strict=True)
    ]
    assert interpret(lowered, *operands)[0].tolist() == expected


@pytest.mark.parametrize("runtime_settings", [False, True])
def test_a_target_that_lacks_a_float_node_takes_integers(runtime_settings):
    def kernel(x):
        return prefer(x.apply(Op.FNEG), x ^ x.setting(1 << 31))

    target = Target({Op.XOR}, 32, uses_floats=True, runtime_settings=runtime_settings)
    lowered = lower(trace(kernel, signature(U32, U32)), target)
    assert ops_in(lowered) == {Op.INPUT, Op.XOR, Op.SETTING if runtime_settings else Op.CONST}


def test_the_interpreter_takes_the_general_side_of_a_shortcut():
    graph = trace(lambda x: shortcut(x != 0, x * x, x), signature(U32, U32))
    assert Op.SHORTCUT in ops_in(lower(graph, Target(TABLE, 64)))
    assert lower(graph, NUMPY) == without_shortcuts(graph)
    assert ops_in(lower(graph, NUMPY)) == {Op.INPUT, Op.MUL}


def test_inlined_graphs_keep_their_own_settings():
    up, down = (Model.of("mul.f16", rounding=mode) for mode in ("rtp", "rtn"))

    def spread(*words):
        return inline(up.program.graph, *words)[0] - inline(down.program.graph, *words)[0]

    operands = Stream(up.operation).operands(range(4096))
    assert np.array_equal(
        run(trace(spread, up.signature), operands), up(*operands) - down(*operands)
    )


@pytest.mark.parametrize("word", ["fma.f32", "div.f64", "remquo.f16", "convert.e4m3.i64"])
def test_every_word_lies_within_its_bounds(word):
    operation = Operation.parse(word)
    operands = [x[:200] for x in Stream(operation).operands(range(4096))]
    whole = Model.of(operation, rounding="rtp").with_flags().program.graph
    for graph in (lower(whole, NUMPY), lower(with_forms(whole, preferred=True), NUMPY)):
        known = [(i, span) for i, span in enumerate(bounds(graph)) if graph.nodes[i].bits > 1]
        ports = tuple(Port("", nodes.UNSIGNED_OF_WIDTH[graph.nodes[i].bits]) for i, _ in known)
        probed = graph._replace(
            signature=Signature(graph.signature.inputs, ports), roots=tuple(i for i, _ in known)
        )
        for (_, span), values in zip(known, interpret(probed, *operands), strict=True):
            assert span.least <= int(signed(values).min()) <= int(signed(values).max()) <= span.most


def test_graphs_for_devices_need_no_floats_and_no_wider_integers():
    for operation in thinned(sampled(all_operations()), 3):
        graph = for_device(all_models(operation)[-1].program.graph, llvm_bodies.OPS)
        assert max(graph.widths) <= max(32, *(fmt.bits for fmt in operation.signature.formats))
        assert not ops_in(graph) & {*FLOAT_OPS, Op.SETTING}
