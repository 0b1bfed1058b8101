"""Mechanical mutants of a kernel's graph: one comparison, constant, shift or operator changed."""

from typing import NamedTuple

import numpy as np

from softfloat.graph import Op
from softfloat.graph.interpreter import BLOCK, NUMPY, load
from softfloat.graph.lowering import lower
from softfloat.graph.table import TABLE

SWAPS = {
    Op.ADD: [Op.SUB, Op.OR],
    Op.SUB: [Op.ADD],
    Op.MUL: [Op.ADD],
    Op.MUL_HIGH: [Op.MUL],
    Op.MUL_HALVES: [Op.ADD],
    Op.UDIV: [Op.MUL],
    Op.AND: [Op.OR],
    Op.OR: [Op.AND, Op.XOR],
    Op.XOR: [Op.OR, Op.AND],
    Op.SHL: [Op.LSHR],
    Op.LSHR: [Op.SHL, Op.ASHR],
    Op.ASHR: [Op.LSHR],
    Op.JAM: [Op.LSHR],
    Op.SMIN: [Op.SMAX],
    Op.SMAX: [Op.SMIN],
    Op.UMIN: [Op.SMIN],
    Op.EQ: [Op.ULT, "ne"],
    Op.SLT: ["sle", Op.ULT, "sge"],
    Op.ULT: ["ule", Op.SLT, "uge"],
    Op.NOT: ["same"],
    Op.SELECT: ["always", "never"],
    Op.BRANCH: ["always", "never"],
    Op.SHORTCUT: ["never"],
}
OTHER_OPERATORS = {
    "ne": np.not_equal,
    "sle": lambda x, y: ~TABLE[Op.SLT].meaning(y, x),
    "sge": lambda x, y: ~TABLE[Op.SLT].meaning(x, y),
    "ule": np.less_equal,
    "uge": np.greater_equal,
    "same": lambda x: x,
    "always": lambda condition, x, y: x,
    "never": lambda condition, x, y: y,
}


class Mutant(NamedTuple):
    position: int
    op: str
    argument: int | None = None  # a constant one, which is off by `step`
    step: int = 0


def integer_graph(model):
    """With flags where there are any, since vectors hold them too."""
    return lower((model.with_flags() if model.has_flags else model).program.graph, NUMPY)


def mutants(graph):
    found = []
    for position, node in enumerate(graph.nodes):
        found += [Mutant(position, other) for other in SWAPS.get(node.op, [])]
        for i, arg in enumerate(node.args):
            if graph.nodes[arg].op in (Op.CONST, Op.SETTING):
                found += [Mutant(position, node.op, i, step) for step in (-1, 1)]
    return found


def survivors(graph, alive, batches):
    """The mutants whose results equal the graph's on every case."""
    for operands in batches:
        for start in range(0, len(operands[0]), BLOCK):
            values = _all_values(graph, [x[start : start + BLOCK] for x in operands])
            alive = [mutant for mutant in alive if not _exposed(graph, mutant, values)]
    return alive


def _all_values(graph, operands):
    values = []
    for node in graph.nodes:
        args = [values[arg] for arg in node.args]
        values.append(TABLE[node.op].evaluate(node, *args) if args else load(graph, node, operands))
    return values


def _exposed(graph, mutant, values):
    """Follows the change only as far as it spreads."""
    args = [values[arg] for arg in graph.nodes[mutant.position].args]
    if mutant.argument is not None:
        args[mutant.argument] = args[mutant.argument] + np.array(mutant.step).astype(
            args[mutant.argument].dtype
        )
    if mutant.op in OTHER_OPERATORS:
        value = OTHER_OPERATORS[mutant.op](*args)
    else:
        value = TABLE[mutant.op].evaluate(graph.nodes[mutant.position], *args)
    if (value == values[mutant.position]).all():
        return False
    changed = {mutant.position: value}
    for position, node in enumerate(graph.nodes[mutant.position + 1 :], mutant.position + 1):
        if not changed.keys().isdisjoint(node.args):
            value = TABLE[node.op].evaluate(node, *(changed.get(i, values[i]) for i in node.args))
            if (value != values[position]).any():
                changed[position] = value
    return any(
        (changed[root] ^ values[root]).astype(port.format.bits_dtype).any()
        for root, port in zip(graph.roots, graph.signature.outputs, strict=True)
        if root in changed
    )
