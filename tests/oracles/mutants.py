"""Mechanical mutants of a kernel's graph: one comparison, constant, shift or operator changed."""

from typing import NamedTuple

import numpy as np

from softfloat.graph.interpreter import BLOCK, MEANINGS, load

SWAPS = {
    "add": ["sub", "or"],
    "sub": ["add"],
    "mul": ["add"],
    "mulhi": ["mul"],
    "udiv": ["mul"],
    "and": ["or"],
    "or": ["and", "xor"],
    "xor": ["or", "and"],
    "shl": ["lshr"],
    "lshr": ["shl", "ashr"],
    "ashr": ["lshr"],
    "smin": ["smax"],
    "smax": ["smin"],
    "umin": ["smin"],
    "eq": ["ult", "ne"],
    "slt": ["sle", "ult", "sge"],
    "ult": ["ule", "slt", "uge"],
    "both": ["either"],
    "either": ["both", "differ"],
    "differ": ["either"],
    "not": ["same"],
    "select": ["always", "never"],
    "branch": ["always", "never"],
}
OPERATORS = MEANINGS | {
    "ne": np.not_equal,
    "sle": lambda x, y: ~MEANINGS["slt"](y, x),
    "sge": lambda x, y: ~MEANINGS["slt"](x, y),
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


def mutants(graph):
    found = []
    for position, (op, args, _) in enumerate(graph.nodes):
        found += [Mutant(position, other) for other in SWAPS.get(op, [])]
        constants = [i for i, arg in enumerate(args) if graph.nodes[arg].op == "const"]
        found += [Mutant(position, op, i, step) for i in constants for step in (-1, 1)]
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
        values.append(MEANINGS[node.op](*args) if args else load(graph, node, operands))
    return values


def _exposed(graph, mutant, values):
    """Follows the change only as far as it spreads."""
    args = [values[arg] for arg in graph.nodes[mutant.position].args]
    if mutant.argument is not None:
        args[mutant.argument] = args[mutant.argument] + np.array(mutant.step).astype(
            args[mutant.argument].dtype
        )
    changed = {}
    for position in range(mutant.position, len(graph.nodes)):
        op, inputs, _ = graph.nodes[position]
        if position == mutant.position:
            value = OPERATORS[mutant.op](*args)
        elif not changed:
            return False
        elif changed.keys().isdisjoint(inputs):
            continue
        else:
            value = MEANINGS[op](*(changed.get(arg, values[arg]) for arg in inputs))
        if (value != values[position]).any():
            changed[position] = value
    result = changed.get(len(values) - 1, values[-1])
    return bool((result ^ values[-1]).astype(graph.result.bits_dtype).any())
