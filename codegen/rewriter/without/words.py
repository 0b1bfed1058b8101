"""Writes what LLVM's instructions do with 64-bit integers, on vectors of 32-bit words."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache, reduce
from typing import Any

from softfloat.codegen.ir.builder import Builder, constant, declared
from softfloat.codegen.ir.types import INT, LONG, TRUTH, Type, Value
from softfloat.codegen.printers.llvm_bodies import OPS, calling_convention, print_inline
from softfloat.codegen.rewriter.without.symbols import words_in
from softfloat.graph import Graph, Op, Word, trace
from softfloat.graph.lowering import Target, lower
from softfloat.graph.splitting import ON_HALVES, Halves
from softfloat.spec.formats import U32
from softfloat.spec.signature import Port, Signature

Lane = list[Value]  # the low and the high word of a 64-bit integer, or any other scalar alone
PIECE = Type("i32", 16)  # the longest vector that OpenCL and clspv have
_BITWISE = ("and", "or", "xor")
_BY_GRAPH = {op.value: op for op in (Op.ADD, Op.SUB, Op.UDIV, Op.SHL, Op.LSHR, Op.ASHR)}
# Each predicate as a node, whether it takes its operands swapped, and whether it is negated.
_PREDICATES = {
    "eq": (Op.EQ, False, False),
    "ne": (Op.EQ, False, True),
    **{
        f"{sign}{relation}": (op, relation in ("gt", "le"), relation in ("ge", "le"))
        for sign, op in (("s", Op.SLT), ("u", Op.ULT))
        for relation in ("lt", "gt", "le", "ge")
    },
}
_EXTREMES = {"llvm.smin": "slt", "llvm.smax": "sgt", "llvm.umin": "ult", "llvm.umax": "ugt"}
# These are computed lane by lane. A comparison is named by its predicate.
LANEWISE = frozenset(
    {
        *_BITWISE,
        *_BY_GRAPH,
        *_PREDICATES,
        *_EXTREMES,
        "mul",
        "trunc",
        "zext",
        "sext",
        "select",
        "bitcast",
    }
    | {"urem", "sdiv", "srem", "llvm.ctlz", "llvm.ctpop", "llvm.abs"}
)


def in_words(kind: Type) -> Type:
    """Returns the type that stands for a scalar or a vector. A very long one becomes an array."""
    if kind.lane != LONG:
        return kind
    count = words_in(kind.lanes)
    return Type(f"[{count // PIECE.lanes} x {PIECE}]") if is_array(kind) else Type("i32", count)


def is_array(kind: Type) -> bool:
    return kind.lane == LONG and words_in(kind.lanes) > PIECE.lanes


class Words(Builder):
    """Writes a function in which each 64-bit lane is two 32-bit lanes, the low one first."""

    def __init__(self, triple: str) -> None:
        super().__init__()
        self._convention = calling_convention(triple)

    def unpacked(self, value: Value, kind: Type) -> list[Lane]:
        """Returns the lanes of a value that stands for one of that type."""
        if kind.lane != LONG:
            return [[x] for x in self.lanes(value)]
        count = words_in(kind.lanes) // PIECE.lanes if is_array(kind) else 1
        words = [x for piece in self.members(value, [PIECE] * count) for x in self.lanes(piece)]
        return [words[2 * at : 2 * at + 2] for at in range(kind.lanes or 1)]

    def repacked(self, lanes: Sequence[Lane], kind: Type) -> Value:
        """Returns the value that stands for one of that type with those lanes."""
        words = [word for lane in lanes for word in lane]
        if not is_array(kind):
            return self.gathered(words, in_words(kind).lanes)
        whole = Value(in_words(kind), "zeroinitializer")
        for at, start in enumerate(range(0, len(words), PIECE.lanes)):
            piece = self.gathered(words[start : start + PIECE.lanes], PIECE.lanes)
            whole = self.emit(whole.type, f"insertvalue {whole}, {piece}, {at}")
        return whole

    def computed(self, what: str, operands: Sequence[Lane], result: Type) -> Lane:
        """Computes one lane of an instruction or an intrinsic that `LANEWISE` lists."""
        x, y = operands[0], operands[-1]
        if what in _BITWISE:
            return [self.binary(what, *words) for words in zip(x, y, strict=True)]
        if what in _BY_GRAPH:
            return self._node(_BY_GRAPH[what], x, y)
        if what in _PREDICATES:
            op, is_swapped, is_negated = _PREDICATES[what]
            truth, _ = self._node(op, y, x) if is_swapped else self._node(op, x, y)
            return [self.binary("icmp eq" if is_negated else "icmp ne", truth, 0)]
        if what in _EXTREMES:
            return self.chosen(self.computed(_EXTREMES[what], operands, TRUTH)[0], x, y)
        zero = constant(INT, 0)
        match what:
            case "mul":
                return self._product(x, y)
            case "urem":
                return self._node(Op.SUB, x, self._product(self._node(Op.UDIV, x, y), y))
            case "sdiv" | "srem":
                magnitudes = [self._negated_if(z[1], z) for z in (x, y)]
                sign = x[1] if what == "srem" else self.binary("xor", x[1], y[1])
                return self._negated_if(sign, self.computed(f"u{what[1:]}", magnitudes, result))
            case "select":
                return self.chosen(x[0], *operands[1:])
            case "bitcast":
                return x
            case "trunc":
                return [self.resized(x[0], result)]
            case "zext":
                return [self.resized(x[0], INT), zero]
            case "sext":
                return [low := self.resized(x[0], INT, signed=True), self.binary("ashr", low, 31)]
            case "llvm.ctlz":
                return self._node(Op.CLZ, x)
            case "llvm.ctpop":
                return [self.binary("add", *(self.intrinsic(what, word) for word in x)), zero]
        return self._negated_if(x[1], x)  # only llvm.abs is left

    def chosen(self, condition: Value, x: Lane, y: Lane) -> Lane:
        return [self.select(condition, *words) for words in zip(x, y, strict=True)]

    def picked(self, lanes: Sequence[Lane], index: Value) -> Lane:
        """Returns the lane at an index. clspv would miscompile a variable one in a long vector."""
        return reduce(
            lambda others, at: self.chosen(self.binary("icmp eq", index, at), lanes[at], others),
            range(1, len(lanes)),
            lanes[0],
        )

    def _node(self, op: Op, *operands: Lane) -> Lane:
        return print_inline(self, _graph(op, len(operands)), [w for x in operands for w in x])

    def _negated_if(self, sign: Value, x: Lane) -> Lane:
        """Returns -x if that word is negative, and else x."""
        negated = self._node(Op.SUB, [constant(INT, 0)] * 2, x)
        return self.chosen(self.binary("icmp slt", sign, 0), negated, x)

    def _product(self, x: Lane, y: Lane) -> Lane:
        """Multiplies. OpenCL's mul_hi is one instruction, and would otherwise take fourteen."""
        if self._convention:
            mul_hi = declared("_Z6mul_hijj", INT, [INT, INT], self._convention, "nounwind readnone")
            high = self.call(mul_hi, [x[0], y[0]])
            for first, second in ((x, y), (y, x)):
                high = self.binary("add", high, self.binary("mul", first[1], second[0]))
            return [self.binary("mul", x[0], y[0]), high]
        return self._node(Op.MUL, x, y)


@cache
def _graph(op: Op, arity: int) -> Graph:
    """Returns a node's graph on words. A comparison gives 0 or 1 in the low word."""
    on_halves: Callable[..., Any] = ON_HALVES[op]

    def kernel(*words: Word) -> list[Word]:
        made = on_halves(*map(Halves, words[1::2], words[::2]))
        return [made.low, made.high] if isinstance(made, Halves) else [made.as_word(32)] * 2

    inputs = tuple(Port(f"word{at}", U32) for at in range(2 * arity))
    return lower(trace(kernel, Signature(inputs, inputs[:2])), Target(OPS, 32))
