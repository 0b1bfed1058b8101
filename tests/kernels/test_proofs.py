"""Bitwuzla proves the exact kernels on all inputs, against SMT-LIB's own arithmetic."""

import numpy as np
import pytest

from oracles.statements import CHOSEN, COMPARED, WHOLE, Statement
from softfloat.codegen.printers import smt
from softfloat.graph import Graph, Node, Op, shortcut, trace
from softfloat.graph.interpreter import interpret
from softfloat.graph.table import FLOAT_OPS, TABLE
from softfloat.model.models import Model
from softfloat.model.operations import all_operations
from softfloat.spec.formats import F32, U32
from softfloat.spec.signature import Port, Signature
from tests.support import require_modules, thinned


@pytest.fixture(scope="module")
def proofs():
    require_modules("bitwuzla")
    from oracles import proofs

    return proofs


def test_the_printer_covers_the_node_table():
    assert set(smt.TEMPLATES) == set(TABLE)


def one_node(op):
    """A graph around it, whose inputs and output have 32 bits."""
    value = {Op.ZEXT: 64, Op.SEXT: 64, Op.TRUNC: 16, Op.FEXTEND: 16, Op.FROUND: 1}.get(op, 0)
    value = 7**180 if op is Op.LOOKUP else value  # sixteen words of noise
    nodes = [Node(Op.INPUT, 32, (), i) for i in range(3)] + [Node(Op.ULT, 1, (0, 2))]
    if op in (Op.SELECT, Op.BRANCH, Op.SHORTCUT, Op.NOT):
        args = (3,) if op is Op.NOT else (3, 0, 1)
    elif value or op in (Op.CLZ, Op.FSQRT, Op.FNEG, Op.FRECIPROCAL, Op.FTOI):
        args = (0,)
    else:
        args = (0, 1, 2) if op in (Op.FMA, Op.FMULADD, Op.FRESIDUAL) else (0, 1)
    bits = TABLE[op].typing([nodes[arg].bits for arg in args], value)
    nodes.append(Node(op, bits, args, value))
    if bits == 64:  # its upper half
        nodes += [Node(Op.CONST, 64, (), 32), Node(Op.LSHR, 64, (4, 5))]
    elif bits < 32:
        nodes.append(Node(Op.SELECT, 32, (4, 0, 1)) if bits == 1 else Node(Op.ZEXT, 32, (4,), 32))
    signature = Signature(tuple(Port(x, U32) for x in "abc"), (Port("result", U32),))
    return Graph(signature, tuple(nodes), (len(nodes) - 1,))


@pytest.mark.parametrize("op", TABLE)
def test_each_term_means_what_its_node_does(op, proofs):
    operands = np.random.default_rng(0).integers(1, 2**32, (3, 6), np.uint32)
    operands[0, :2], operands[1, 2] = (operands[0, 0] >> 9, operands[1, 1]), 36
    if op in FLOAT_OPS:  # of a size that has no open result
        operands = operands & 0x81FF3FFF | F32.power_of_two(1)
        operands[0] &= 0x7FFFFFFF if op is Op.FSQRT else 0xFFFFFFFF
        operands &= 0xFFFF0000 if op is Op.FMULADD else 0xFFFFFFFF
    graph = one_node(op)
    for *case, result in zip(*operands.tolist(), *interpret(graph, *operands), strict=True):
        given = [
            f"(assert (= {x} {smt.constant(n, 32)}))" for x, n in zip("abc", case, strict=True)
        ]
        for claimed, verdict in [(int(result), "proved"), (int(result) ^ 1, "refuted")]:
            claim = f"(= result {smt.constant(claimed, 32)})"
            assert proofs.solve(graph, claim, "".join(given)).verdict == verdict


@pytest.mark.parametrize("name", [*WHOLE, "convert", "rint", *CHOSEN, *COMPARED])
def test_kernels_that_are_quick_to_prove(name, proofs):
    """The types take turns here. benchmarks.proofs proves them all."""
    operations = [o for o in all_operations() if o.function.name == name and Statement.exists(o)]
    quick = thinned(filter(proofs.is_quick, operations), 11 if "convert" in name else 4, len(name))
    models = [proofs.fullest(Model.of(operation)) for operation in quick]
    assert models
    for model in models:
        for graph in proofs.forms(model):
            assert proofs.prove(model, graph) == ("proved", ()), model


@pytest.mark.parametrize(
    ("word", "rounding"),
    [("convert.f16.f32", "rto"), ("convert.bf16.i32", "rtn"), ("convert_sat.i32.f32", "rte")],
)
def test_a_planted_fault_is_found(word, rounding, proofs):
    """In each of the first constants that matter. The case must be one that is really wrong."""
    model = Model.of(word, rounding=rounding).with_flags()
    sound, refuted = proofs.forms(model)[0], 0
    assert proofs.prove(model, sound).verdict == "proved"
    for position in [i for i, node in enumerate(sound.nodes) if node.op is Op.CONST][:5]:
        nodes = list(sound.nodes)
        nodes[position] = nodes[position]._replace(value=nodes[position].value ^ 1)
        faulty = sound._replace(nodes=tuple(nodes))
        if case := proofs.prove(model, faulty).case:
            got = interpret(faulty, np.array(case, model.operation.operand.bits_dtype))
            assert tuple(int(x[0]) for x in got) != model.reference_results(*case)
            refuted += 1
    assert refuted >= 3


@pytest.mark.parametrize(("word", "profile"), [("sub_sat.i32", "libclc19"), ("fma.f32", "libclc")])
def test_libclcs_faults_are_found(word, profile, proofs):
    exact, faulty = Model.of(word), Model.of(word, profile)
    answer = proofs.prove(exact, proofs.forms(faulty)[0])
    assert faulty.reference(*answer.case) != exact.reference(*answer.case)


@pytest.mark.parametrize(("limit", "answer"), [(255, ("proved", ())), (256, ("refuted", (256,)))])
def test_a_shortcuts_claim(limit, answer, proofs):
    signature = Signature((Port("a", U32),), (Port("result", U32),))
    graph = trace(lambda a: shortcut(a.above(limit), a & 255, a), signature)
    assert proofs.prove_shortcuts(graph) == answer
