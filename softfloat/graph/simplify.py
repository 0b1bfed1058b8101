"""Simplifies each node as it is recorded.

Lowering relies on this to tidy up after it has folded settings in or split words.
"""

from __future__ import annotations

from typing import Any

from softfloat.graph.meanings import filled
from softfloat.graph.nodes import BRANCHES, SHIFTS, Node, Op
from softfloat.graph.table import FLOAT_OPS, TABLE
from softfloat.graph.values import Recorder

_WIDEST_FOLDED = 64
# A neutral constant leaves the other argument as it is. An absorbing one is itself the result.
_NEUTRAL = {Op.ADD: 0, Op.SUB: 0, Op.OR: 0, Op.XOR: 0, Op.AND: -1, Op.MUL: 1, Op.UDIV: 1}
_NEUTRAL |= dict.fromkeys((*SHIFTS, Op.JAM), 0)
_ABSORBING = {Op.AND: 0, Op.OR: -1, Op.MUL: 0, Op.MUL_HIGH: 0, Op.MUL_HALVES: 0}
_COMMUTATIVE = {Op.ADD, Op.XOR, Op.EQ, *_ABSORBING}
_CHOICES = {Op.SELECT, *BRANCHES}


def simpler(trace: Recorder, node: Node) -> Any:
    """Returns a simpler value that equals the node, or None if there is none."""
    op = node.op
    args = [trace.nodes[arg] for arg in node.args]
    values = [trace.values[arg] for arg in node.args]
    numbers = [arg.value if arg.op is Op.CONST else None for arg in args]
    if op in _CHOICES:
        if numbers[0] is not None or node.args[1] == node.args[2]:
            return values[1 if numbers[0] else 2]
        if op is Op.SELECT and args[0].op is Op.NOT:
            return trace.add(op, (trace.values[args[0].args[0]], values[2], values[1]))
        return None
    if op in (Op.XOR, Op.SUB) and node.args[0] == node.args[1]:
        return trace.constant(0, node.bits)
    if op in (Op.EQ, Op.SLT, Op.ULT) and node.args[0] == node.args[1]:
        return trace.constant(op is Op.EQ, node.bits)
    if op in (Op.NOT, Op.FNEG) and args[0].op is op:
        return trace.values[args[0].args[0]]
    if op is Op.TRUNC and args[0].op in (Op.ZEXT, Op.SEXT):
        return trace.values[args[0].args[0]].resized(node.bits, args[0].op is Op.SEXT)
    if op in FLOAT_OPS or numbers.count(None) == len(numbers):
        return None
    if None not in numbers:
        if max(node.bits, args[0].bits) > _WIDEST_FOLDED:
            return None
        folded = TABLE[op].evaluate(node, *(filled(arg.value, arg.bits) for arg in args))
        return trace.constant(int(folded[0]), node.bits)
    if numbers[0] is not None and op in _COMMUTATIVE:
        return trace.add(op, values[::-1])
    return _with_one_constant(trace, op, values, numbers)


def _with_one_constant(
    trace: Recorder, op: Op, values: list[Any], numbers: list[int | None]
) -> Any:
    (x, y), (first, second) = values, numbers
    ones = (1 << x.bits) - 1
    if op in _NEUTRAL and second == (_NEUTRAL[op] & ones):
        return x
    if op in _ABSORBING and second == (_ABSORBING[op] & ones):
        return y
    if op in (*SHIFTS, Op.JAM) and first == 0:
        return x
    if op is Op.ULT and (second == 0 or first == ones):
        return trace.constant(False, 1)
    return None
