"""Defines each kind of node: its typing, its meaning and, where it has one, its expansion."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from softfloat.graph import expansions, meanings
from softfloat.graph.meanings import amount, on_floats, signed
from softfloat.graph.nodes import TRUTH, Node, Op
from softfloat.graph.reals import Real
from softfloat.graph.values import select
from softfloat.spec.formats import Array

# Returns a node's width, given its arguments' widths and its `value`, or None if they do not fit.
Typing = Callable[[Sequence[int], int], int | None]


class OpSpec(NamedTuple):
    """The definition of one kind of node."""

    typing: Typing
    meaning: Callable[..., Any]  # computes the node on NumPy arrays
    expansion: Callable[..., Any] | None = None  # builds the node from simpler ones
    takes_value: bool = False  # whether those two are also given the node's `value`
    is_float: bool = False

    def options(self, node: Node) -> dict[str, int]:
        return {"value": node.value} if self.takes_value else {}

    def evaluate(self, node: Node, *args: Array) -> Array:
        made: Array = self.meaning(*args, **self.options(node))
        return made


def _alike(widths: Sequence[int], _value: int = 0) -> int | None:
    return widths[0] if widths.count(widths[0]) == len(widths) else None


def _words(widths: Sequence[int], _value: int = 0) -> int | None:
    return None if TRUTH in widths else _alike(widths)


def _floats(widths: Sequence[int], _value: int = 0) -> int | None:
    return _alike(widths) if widths[0] in (32, 64) else None


def _comparison(widths: Sequence[int], _value: int) -> int | None:
    return _words(widths) and TRUTH


def _choice(widths: Sequence[int], _value: int) -> int | None:
    return _words(widths[1:]) if widths[0] == TRUTH else None


def _resize(widths: Sequence[int], value: int) -> int | None:
    return _words(widths) and value


def _float(meaning: Callable[..., Any], expansion: Callable[..., Any] | None = None) -> OpSpec:
    return OpSpec(_floats, on_floats(meaning), expansion, is_float=True)


_TO_INTEGRAL = (np.rint, np.floor, np.ceil, np.trunc)
_ZERO_EXTENSION = OpSpec(_resize, lambda x, value: x.astype(f"u{value // 8}"), takes_value=True)

# Inputs, constants and settings have no arguments, and need no entry.
TABLE: dict[Op, OpSpec] = {
    Op.ADD: OpSpec(_words, np.add),
    Op.SUB: OpSpec(_words, np.subtract),
    Op.MUL: OpSpec(_words, np.multiply),
    Op.MUL_HIGH: OpSpec(_words, meanings.multiply_high, expansions.multiply_high),
    Op.MUL_HALVES: OpSpec(
        _words,
        lambda x, y: meanings.low_half(x) * meanings.low_half(y),
        lambda x, y: expansions.low_half(x) * expansions.low_half(y),
    ),
    Op.UDIV: OpSpec(_words, lambda x, y: x // np.maximum(y, 1)),
    Op.AND: OpSpec(_alike, np.bitwise_and),
    Op.OR: OpSpec(_alike, np.bitwise_or),
    Op.XOR: OpSpec(_alike, np.bitwise_xor),
    Op.NOT: OpSpec(lambda widths, _: TRUTH if widths[0] == TRUTH else None, np.logical_not),
    Op.SHL: OpSpec(_words, lambda x, n: x << amount(n)),
    Op.LSHR: OpSpec(_words, lambda x, n: x >> amount(n)),
    Op.ASHR: OpSpec(_words, lambda x, n: (signed(x) >> signed(amount(n))).view(x.dtype)),
    Op.JAM: OpSpec(_words, meanings.shift_right_jam, expansions.shift_right_jam),
    Op.CLZ: OpSpec(_words, meanings.leading_zeros, expansions.leading_zeros_by_search),
    Op.SMIN: OpSpec(
        _words,
        lambda x, y: np.minimum(signed(x), signed(y)).view(x.dtype),
        lambda x, y: select(x < y, x, y),
    ),
    Op.SMAX: OpSpec(
        _words,
        lambda x, y: np.maximum(signed(x), signed(y)).view(x.dtype),
        lambda x, y: select(x > y, x, y),
    ),
    Op.UMIN: OpSpec(_words, np.minimum, lambda x, y: select(x.above(y), y, x)),
    Op.EQ: OpSpec(_comparison, np.equal),
    Op.SLT: OpSpec(_comparison, lambda x, y: signed(x) < signed(y)),
    Op.ULT: OpSpec(_comparison, np.less),
    Op.ZEXT: _ZERO_EXTENSION,
    Op.SEXT: OpSpec(_resize, lambda x, value: signed(x).astype(f"u{value // 8}"), takes_value=True),
    Op.TRUNC: _ZERO_EXTENSION,
    Op.LOOKUP: OpSpec(_words, meanings.lookup, expansions.lookup_by_choices, takes_value=True),
    Op.SELECT: OpSpec(_choice, meanings.select),
    Op.BRANCH: OpSpec(_choice, meanings.select),
    Op.SHORTCUT: OpSpec(_choice, meanings.select),
    Op.PREFER: OpSpec(_alike, lambda _, in_integers: in_integers),
    Op.FADD: _float(np.add),
    Op.FSUB: _float(np.subtract),
    Op.FMUL: _float(np.multiply),
    Op.FDIV: _float(np.divide),
    Op.FSQRT: _float(np.sqrt),
    Op.FNEG: _float(np.negative),
    Op.FMA: _float(meanings.fused),
    Op.FMULADD: _float(meanings.fused, lambda x, y, z: (Real(x) * Real(y) + Real(z)).pattern),
    Op.FRESIDUAL: _float(meanings.fused, expansions.residual_by_halves),
    Op.FQUOTIENT: _float(np.divide, lambda x, y: (Real(x) / Real(y)).pattern),
    Op.FRECIPROCAL: _float(np.reciprocal, lambda x: (Real(x).constant(1) / Real(x)).pattern),
    Op.FMIN: _float(
        lambda x, y: np.where(x < y, x, y), lambda x, y: select(Real(x) < Real(y), x, y)
    ),
    Op.FMAX: _float(
        lambda x, y: np.where(y < x, x, y), lambda x, y: select(Real(y) < Real(x), x, y)
    ),
    Op.FLT: OpSpec(_comparison, on_floats(np.less), is_float=True),
    Op.FLE: OpSpec(_comparison, on_floats(np.less_equal), is_float=True),
    Op.FROUND: OpSpec(
        _floats, on_floats(lambda x, value: _TO_INTEGRAL[value](x)), takes_value=True, is_float=True
    ),
    Op.FTOI: _float(lambda x: x.astype(f"i{x.itemsize}")),
    Op.FEXTEND: OpSpec(
        _floats, meanings.extended, expansions.extend, takes_value=True, is_float=True
    ),
}
FLOAT_OPS = frozenset(op for op, row in TABLE.items() if row.is_float)
