"""Prints a graph as SMT-LIB, for a solver to prove things about.

Every node is a bit vector, and a truth value has one bit. Where a node's result is open, as a NaN's
bits are, so is its term: a proof then holds for every choice. Estimates are the exception, and
are printed as exact. Of a PREFER, the form in integers is printed.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator

from softfloat.graph.nodes import INTEGRAL_ROUNDINGS, TABLE_SIZE, Graph, Node, Op
from softfloat.spec.formats import FLOAT_OF_WIDTH, Float

MODES = {"rte": "RNE", "rna": "RNA", "rtz": "RTZ", "rtp": "RTP", "rtn": "RTN"}

# {0}, {1} and {2} are the arguments; the other fields are those of `_fields`.
_CHOICE = "(ite (= {0} #b1) {1} {2})"
_SHIFTED = "(bvlshr {0} (bvand {1} {top}))"
_WORDS: dict[Op, str | Callable[[Node, str], str]] = {
    Op.ADD: "(bvadd {0} {1})",
    Op.SUB: "(bvsub {0} {1})",
    Op.MUL: "(bvmul {0} {1})",
    Op.MUL_HIGH: (
        "((_ extract {double_top} {bits}) "
        "(bvmul ((_ zero_extend {bits}) {0}) ((_ zero_extend {bits}) {1})))"
    ),
    Op.MUL_HALVES: "(bvmul (bvand {0} {low_half}) (bvand {1} {low_half}))",
    Op.UDIV: "(ite (= {1} {zero}) {open} (bvudiv {0} {1}))",
    Op.AND: "(bvand {0} {1})",
    Op.OR: "(bvor {0} {1})",
    Op.XOR: "(bvxor {0} {1})",
    Op.NOT: "(bvnot {0})",
    Op.SHL: "(bvshl {0} (bvand {1} {top}))",
    Op.LSHR: _SHIFTED,
    Op.ASHR: "(bvashr {0} (bvand {1} {top}))",
    Op.JAM: (
        f"(bvor {_SHIFTED} (ite (= {{zero}} "
        "(bvand {0} (bvnot (bvshl (bvnot {zero}) (bvand {1} {top}))))) {zero} {one}))"
    ),
    Op.CLZ: lambda node, x: _leading_zeros(x, node.bits),
    Op.SMIN: "(ite (bvslt {0} {1}) {0} {1})",
    Op.SMAX: "(ite (bvslt {0} {1}) {1} {0})",
    Op.UMIN: "(ite (bvult {0} {1}) {0} {1})",
    Op.EQ: "(bvcomp {0} {1})",
    Op.SLT: "(ite (bvslt {0} {1}) #b1 #b0)",
    Op.ULT: "(ite (bvult {0} {1}) #b1 #b0)",
    Op.ZEXT: "((_ zero_extend {growth}) {0})",
    Op.SEXT: "((_ sign_extend {growth}) {0})",
    Op.TRUNC: "((_ extract {last} 0) {0})",
    Op.LOOKUP: lambda node, index: _lookup(node, index),
    Op.SELECT: _CHOICE,
    Op.BRANCH: _CHOICE,
    Op.SHORTCUT: _CHOICE,
    Op.PREFER: "{1}",
    Op.FNEG: "(bvxor {0} (bvshl {one} {top}))",
    Op.FMIN: "(ite (fp.lt {x} {y}) {0} {1})",
    Op.FMAX: "(ite (fp.lt {y} {x}) {0} {1})",
    Op.FLT: "(ite (fp.lt {x} {y}) #b1 #b0)",
    Op.FLE: "(ite (fp.leq {x} {y}) #b1 #b0)",
    Op.FTOI: "((_ fp.to_sbv {bits}) RTZ {x})",
}
# These give a float. SMT-LIB cannot take a float's bits, so they are declared and constrained.
_FLOATS: dict[Op, str | Callable[[Node, str], str]] = {
    Op.FADD: "(fp.add RNE {x} {y})",
    Op.FSUB: "(fp.sub RNE {x} {y})",
    Op.FMUL: "(fp.mul RNE {x} {y})",
    Op.FDIV: "(fp.div RNE {x} {y})",
    Op.FSQRT: "(fp.sqrt RNE {x})",
    Op.FMA: "(fp.fma RNE {x} {y} {z})",
    Op.FMULADD: (
        "(ite (= {open} {zero}) (fp.fma RNE {x} {y} {z}) (fp.add RNE (fp.mul RNE {x} {y}) {z}))"
    ),
    Op.FRESIDUAL: "(fp.fma RNE {x} {y} {z})",
    Op.FQUOTIENT: "(fp.div RNE {x} {y})",
    Op.FRECIPROCAL: "(fp.div RNE ({to_float} RNE 1.0) {x})",
    Op.FROUND: lambda node, _: (
        f"(fp.roundToIntegral {MODES[INTEGRAL_ROUNDINGS[node.value]]} {{x}})"
    ),
    Op.FEXTEND: lambda node, x: (
        f"({{to_float}} RNE ({to_float(FLOAT_OF_WIDTH[node.value])} {low_bits(x, node.value)}))"
    ),
}
TEMPLATES = _WORDS | _FLOATS


def script(graph: Graph) -> str:
    """Returns SMT-LIB that declares each input and defines each output, by the port's name.

    Node i is named `n{i}`.
    """
    inputs, outputs = graph.signature
    lines = [f"(declare-const {name} (_ BitVec {fmt.bits}))" for name, fmt in inputs]
    for position in range(len(graph.nodes)):
        lines += _node(graph, position)
    for (name, fmt), root in zip(outputs, graph.roots, strict=True):
        lines.append(_definition(name, fmt.bits, low_bits(f"n{root}", fmt.bits)))
    return "\n".join([*lines, ""])


def constant(number: int, bits: int) -> str:
    return f"(_ bv{number % (1 << bits)} {bits})"


def low_bits(term: str, count: int) -> str:
    return f"((_ extract {count - 1} 0) {term})"


def to_float(fmt: Float) -> str:
    """Returns SMT-LIB's operator that makes a float of this format."""
    return f"(_ to_fp {fmt.bits - fmt.precision} {fmt.precision})"


def _definition(name: str, bits: int, term: str) -> str:
    return f"(define-fun {name} () (_ BitVec {bits}) {term})"


def _node(graph: Graph, position: int) -> Iterator[str]:
    node, name = graph.nodes[position], f"n{position}"
    if not node.args:
        yield _definition(name, node.bits, _leaf(graph, node))
        return
    args, template = [f"n{arg}" for arg in node.args], TEMPLATES[node.op]
    template = template if isinstance(template, str) else template(node, args[0])
    fields = _fields(node.bits, graph.nodes[node.args[0]].bits, args)
    term = template.format(*args, **fields, open=f"open{position}")
    if "{open}" in template:
        yield f"(declare-const open{position} (_ BitVec {node.bits}))"
    if node.op in _FLOATS:
        yield f"(declare-const {name} (_ BitVec {node.bits}))"
        yield f"(assert (= ({fields['to_float']} {name}) {term}))"
    else:
        yield _definition(name, node.bits, term)


def _leaf(graph: Graph, node: Node) -> str:
    if node.op is not Op.INPUT:
        return constant(
            node.value if node.op is Op.CONST else graph.settings[node.value], node.bits
        )
    name, fmt = graph.signature.inputs[node.value]
    extension = "sign_extend" if fmt.is_signed_integer else "zero_extend"
    return f"((_ {extension} {node.bits - fmt.bits}) {name})"


def _fields(bits: int, given: int, args: list[str]) -> dict[str, str | int]:
    """Returns the templates' named fields, for a node whose first argument has `given` bits."""
    fields: dict[str, str | int] = {
        "bits": bits,
        "last": bits - 1,
        "double_top": 2 * bits - 1,
        "growth": bits - given,
        "zero": constant(0, bits),
        "one": constant(1, bits),
        "top": constant(bits - 1, bits),
        "low_half": constant((1 << (bits // 2)) - 1, bits),
    }
    if given in FLOAT_OF_WIDTH:
        fields["to_float"] = reading = to_float(FLOAT_OF_WIDTH[given])
        fields |= {x: f"({reading} {arg})" for x, arg in zip("xyz", args, strict=False)}
    return fields


def _lookup(node: Node, index: str) -> str:
    """Returns a term that shifts the wanted entry of a table down to its low bits."""
    size = TABLE_SIZE * node.bits
    slot = f"((_ zero_extend {size - 4}) {low_bits(index, 4)})"
    places = f"(bvmul {slot} (_ bv{node.bits} {size}))"
    return low_bits(f"(bvlshr (_ bv{node.value} {size}) {places})", node.bits)


def _leading_zeros(x: str, bits: int) -> str:
    term = constant(bits, bits)
    for bit in range(bits):
        term = (
            f"(ite (= ((_ extract {bit} {bit}) {x}) #b1) {constant(bits - 1 - bit, bits)} {term})"
        )
    return term
