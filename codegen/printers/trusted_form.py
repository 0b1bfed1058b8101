"""Chooses the form of a body that a trusted device can compute with its own floats."""

from __future__ import annotations

from typing import Any

from softfloat.codegen.printers.device_form import hidden
from softfloat.graph import Graph, Node, Op
from softfloat.graph.lowering import with_forms
from softfloat.graph.table import FLOAT_OPS, TABLE
from softfloat.graph.tracing import Trace, replayed, rewritten
from softfloat.model.device_forms import DeviceForm, device_forms
from softfloat.model.models import Model
from softfloat.spec.formats import F32, FLOAT_OF_WIDTH, I64, Float, Integer
from softfloat.spec.trust import Level, Trust

TO_INTEGRAL = ("rint", "floor", "ceil", "trunc")  # by the `value` of an FROUND
_MADE_OF_BITS = ("eq", "lt", "le", "add", "fneg", "fabs")  # LLVM may bring these in
# The operation whose level vouches for each node. Any other float node is expanded.
_OPERATIONS = {
    Op.FADD: "add",
    Op.FSUB: "sub",
    Op.FNEG: "fneg",
    Op.FMUL: "mul",
    Op.FDIV: "div",
    Op.FSQRT: "sqrt",
    Op.FMA: "fma",
    Op.FMULADD: "fma",
    Op.FRESIDUAL: "fma",
    Op.FLT: "lt",
    Op.FLE: "le",
}


def trusted_form(model: Model, trust: Trust) -> DeviceForm | None:
    """Returns the model's quickest form that needs only what is trusted, or None if none does."""
    floats = (fmt for fmt in model.signature.formats if isinstance(fmt, Float))
    names = (f"{name}.{fmt}" for fmt in floats for name in _MADE_OF_BITS)
    is_exact = all(trust.level(name) is Level.EXACT for name in names)
    for form in device_forms(model):
        if graph := in_trusted_nodes(form, trust):
            return form._replace(graph=graph, may_show_floats=form.may_show_floats and is_exact)
    return None


def in_trusted_nodes(form: DeviceForm, trust: Trust) -> Graph | None:
    """Returns the form's graph with no float node that is not trusted, or None if it needs one."""

    def rule(recording: Trace, node: Node, args: list[Any]) -> Any:
        if node.op not in FLOAT_OPS:
            return None
        if _is_trusted(node, args[0].bits, form, trust):
            return recording.add(Op.FMA, args) if node.op in (Op.FMULADD, Op.FRESIDUAL) else None
        if node.op is Op.FNEG:
            return args[0] ^ FLOAT_OF_WIDTH[node.bits].sign_bit
        if node.op in (Op.FMIN, Op.FMAX) and trust.level(f"select.f{node.bits}") < form.level:
            return None
        row = TABLE[node.op]
        return row.expansion(*args, **row.options(node)) if row.expansion else None

    graph = rewritten(with_forms(form.graph, preferred=True, fixed=True), rule)
    floats = [(x, graph.nodes[x.args[0]].bits) for x in graph.nodes if x.op in FLOAT_OPS]
    if not all(_is_trusted(node, bits, form, trust) for node, bits in floats):
        return None
    for bits in sorted({bits for _, bits in floats}):
        folds = trust.folds_constants or trust.level(f"cancel.f{bits}") < Level.NORMAL
        if form.minds_folding and folds:
            return None
        if min(trust.level(f"{name}.f{bits}") for name in ("fneg", "fabs")) < form.level:
            graph = _with_hidden_signs(graph, FLOAT_OF_WIDTH[bits])
    return _with_hidden_narrowing(graph) if floats else graph


def _is_trusted(node: Node, bits: int, form: DeviceForm, trust: Trust) -> bool:
    """Tells whether the device's instruction for a node on floats of that width is good enough."""
    fmt = FLOAT_OF_WIDTH[bits]
    types = {fmt, I64} if bits == I64.bits else {fmt}  # a word holds each double
    if node.op is Op.FROUND:
        name = TO_INTEGRAL[node.value]
    elif node.op is Op.FTOI:
        name = f"convert.i{bits}"
    elif node.op is Op.FEXTEND and node.value == F32.bits:
        name, fmt = f"convert.{fmt}", F32
    else:
        name = _OPERATIONS.get(node.op, "")
    needed = form.level_of_estimates if node.op in (Op.FDIV, Op.FSQRT) else form.level
    return trust.level(f"{name}.{fmt}") >= needed and trust.lacks.isdisjoint(types)


def _with_hidden_signs(graph: Graph, fmt: Float) -> Graph:
    """Hides each float whose sign is masked, or LLVM would make fneg, fabs and copysign."""

    def rule(recording: Trace, node: Node, args: list[Any]) -> Any:
        if node.op not in (Op.AND, Op.OR, Op.XOR) or node.bits != fmt.bits:
            return None
        mask = recording.nodes[args[1].position]
        is_mask = mask.op is Op.CONST and mask.value in (fmt.sign_bit, fmt.sign_bit - 1)
        may_flip = node.op is Op.XOR and mask.op is Op.SELECT
        return hidden(args[0]).apply(node.op, args[1]) if is_mask or may_flip else None

    return rewritten(graph, rule)


def _with_hidden_narrowing(graph: Graph) -> Graph:
    """Hides each integer output that may be the low bits of a float.

    To store such bits, the ptxas of CUDA 13 converts the float's value to an integer.
    """
    recording, roots = replayed(graph, lambda *_: None)
    for position, fmt in enumerate(graph.signature.output_formats):
        if isinstance(fmt, Integer) and fmt.bits < roots[position].bits:
            roots[position] = hidden(roots[position])
    return recording.finish(graph.signature, roots)
