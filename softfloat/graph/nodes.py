"""Defines graphs and their nodes. `table` has each node's typing, meaning and expansion."""

from __future__ import annotations

import hashlib
import json
from enum import StrEnum, auto
from typing import NamedTuple

from softfloat.spec.signature import Signature

TABLE_SIZE = 16  # the entries in the table of a LOOKUP
TRUTH = 1  # the width of a truth value
INTEGRAL_ROUNDINGS = ("rte", "rtn", "rtp", "rtz")  # the `value` of an FROUND is a position here


class Op(StrEnum):
    """The kinds of node."""

    INPUT = auto()  # `value` is the port's position
    CONST = auto()
    SETTING = auto()  # a constant that can be given at run time; `value` is its position

    ADD = auto()
    SUB = auto()
    MUL = auto()
    MUL_HIGH = auto()  # the high word of the unsigned product
    MUL_HALVES = auto()  # the product of the low halves
    UDIV = auto()  # the divisor is never zero
    AND = auto()  # these three also take truth values
    OR = auto()
    XOR = auto()
    NOT = auto()
    SHL = auto()  # amounts count modulo the width, so no shift is undefined
    LSHR = auto()
    ASHR = auto()
    JAM = auto()  # an LSHR that sets bit 0 if a one was shifted out
    CLZ = auto()  # counts leading zeros, and gives the width for 0
    SMIN = auto()
    SMAX = auto()
    UMIN = auto()
    EQ = auto()
    SLT = auto()
    ULT = auto()
    ZEXT = auto()  # `value` is the new width
    SEXT = auto()
    TRUNC = auto()
    LOOKUP = auto()  # `value` holds a table, whose index counts modulo its size: see `entries`

    SELECT = auto()  # (condition, if true, if false)
    BRANCH = auto()  # a SELECT whose true side is rare or costly, and may be skipped
    SHORTCUT = auto()  # a BRANCH whose true side is right for every case
    PREFER = auto()  # (the preferred form, which may use floats; a form in integers alone)

    # These read words as IEEE 754 floats, rounding to nearest and keeping subnormals.
    FADD = auto()
    FSUB = auto()
    FMUL = auto()
    FDIV = auto()
    FSQRT = auto()
    FNEG = auto()
    FMA = auto()
    FMULADD = auto()  # a multiply-add that may or may not be fused
    FRESIDUAL = auto()  # an FMA of mid-range numbers that nearly cancels, and so is exact
    FQUOTIENT = auto()  # an FDIV that may be a little too large
    FRECIPROCAL = auto()  # an estimate of 1/x that is right to 14 bits
    FMIN = auto()  # these two give the second if either is a NaN
    FMAX = auto()
    FLT = auto()
    FLE = auto()
    FROUND = auto()  # rounds to an integral value
    FTOI = auto()  # truncates to a signed word; the result is arbitrary if it does not fit
    FEXTEND = auto()  # widens the float that is in the low `value` bits


BRANCHES = (Op.BRANCH, Op.SHORTCUT)
SHIFTS = (Op.SHL, Op.LSHR, Op.ASHR)


class Node(NamedTuple):
    """One operation in a graph, with the width of its result in `bits`."""

    op: Op
    bits: int
    args: tuple[int, ...] = ()  # positions in the graph
    value: int = 0


def entries(value: int, bits: int) -> list[int]:
    """Returns the table of a LOOKUP. Its `value` has the entries side by side, the first lowest."""
    return [(value >> (slot * bits)) % (1 << bits) for slot in range(TABLE_SIZE)]


class Graph(NamedTuple):
    """A kernel's nodes in the order of evaluation, with a root for each output.

    An input that is wider than its port is extended, by its sign if the port is a signed integer.
    An output is the low bits of its root.
    """

    signature: Signature
    nodes: tuple[Node, ...]
    roots: tuple[int, ...]
    settings: tuple[int, ...] = ()

    @property
    def widths(self) -> set[int]:
        return {node.bits for node in self.nodes} - {TRUTH}

    @property
    def key(self) -> str:
        """Returns a hash that names the graph's compiled loop. It ignores the settings' values."""
        inputs = [(fmt.bits, fmt.is_signed_integer) for _, fmt in self.signature.inputs]
        outputs = [fmt.bits for _, fmt in self.signature.outputs]
        text = json.dumps([inputs, outputs, self.nodes, self.roots])
        return hashlib.blake2b(text.encode(), digest_size=12).hexdigest()
