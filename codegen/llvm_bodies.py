"""Prints graphs as LLVM functions, in syntax that LLVM 15 to 22 all read."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from llvmlite import ir

from softfloat.codegen.lowering import for_device
from softfloat.codegen.schedule import BRANCHES, Step, schedule
from softfloat.formats import F16, F32, F64, Format, Integer
from softfloat.graph import Graph
from softfloat.model import Model

HW_FMA_SWITCH = "__clc_runtime_has_hw_fma32"

_FLOATS: dict[Format, Any] = {F16: ir.HalfType(), F32: ir.FloatType(), F64: ir.DoubleType()}
_BUILD: dict[str, Callable[..., Any]] = {
    **{op: getattr(ir.IRBuilder, op) for op in ("add", "sub", "mul", "udiv", "xor", "select")},
    **{op: getattr(ir.IRBuilder, op) for op in ("shl", "lshr", "ashr")},
    **dict.fromkeys(("and", "both"), ir.IRBuilder.and_),
    **dict.fromkeys(("or", "either"), ir.IRBuilder.or_),
    "differ": ir.IRBuilder.xor,
    "not": ir.IRBuilder.not_,
    "eq": lambda builder, x, y: builder.icmp_unsigned("==", x, y),
    "ult": lambda builder, x, y: builder.icmp_unsigned("<", x, y),
    "slt": lambda builder, x, y: builder.icmp_signed("<", x, y),
    "clz": lambda builder, x: builder.ctlz(x, ir.Constant(ir.IntType(1), False)),
}


def calling_convention(triple: str) -> str:
    """A call that disagrees with its callee about this is optimised into `unreachable`."""
    return "spir_func" if triple.startswith("spir") else ""


def extension(fmt: Format, lanes: int) -> str:
    """How a caller expects a narrow scalar to fill its register."""
    if isinstance(fmt, Integer) and fmt.bits < 32 and lanes == 1:
        return "signext" if fmt.signed else "zeroext"
    return ""


def ir_type(fmt: Format, lanes: int = 1) -> Any:
    scalar = _FLOATS.get(fmt) or ir.IntType(fmt.bits)
    return ir.VectorType(scalar, lanes) if lanes > 1 else scalar


class Bodies:
    """A module that grows by one function at a time."""

    def __init__(self, triple: str = "") -> None:
        self.module = ir.Module("softfloat")
        self.module.triple = triple
        self._convention = calling_convention(triple)

    def scalar(self, model: Model, name: str, internal: bool, hw_fma_switch: bool = False) -> Any:
        function = self._function(model.scalar, name, internal, pure=not hw_fma_switch)
        builder = ir.IRBuilder(function.append_basic_block("entry"))
        if hw_fma_switch:
            self._switch(builder, function)
        graph = for_device(model.program.graph())
        result = _Printer(graph, builder, function.args).run(schedule(graph), {})[
            len(graph.nodes) - 1
        ]
        bits = builder.trunc(result, ir.IntType(graph.result.bits))
        builder.ret(builder.bitcast(bits, function.return_value.type))
        return function

    def vector(self, model: Model, name: str, internal: bool, scalar: Any) -> Any:
        function = self._function(model, name, internal, pure="readnone" in scalar.attributes)
        builder = ir.IRBuilder(function.append_basic_block("entry"))
        result = ir.Constant(function.return_value.type, None)
        for lane in map(ir.IntType(32), range(model.operation.lanes)):
            value = builder.call(scalar, [builder.extract_element(x, lane) for x in function.args])
            result = builder.insert_element(result, value, lane)
        builder.ret(result)
        return function

    def _function(self, model: Model, name: str, internal: bool, pure: bool) -> Any:
        operation = model.operation
        parameters = [ir_type(operation.operand, operation.lanes)] * operation.arity
        signature = ir.FunctionType(ir_type(operation.result, operation.lanes), parameters)
        function = ir.Function(self.module, signature, name)
        function.calling_convention = self._convention
        function.linkage = "internal" if internal else ""
        for argument, letter in zip(function.args, "abc", strict=False):
            argument.name = letter
        for attribute in ("nounwind", "readnone")[: 1 + pure]:
            function.attributes.add(attribute)
        if extended := extension(operation.result, operation.lanes):
            function.return_value.add_attribute(extended)
        return function

    def _switch(self, builder: Any, function: Any) -> None:
        switch = self.module.globals.get(HW_FMA_SWITCH)
        if switch is None:
            switch = ir.Function(self.module, ir.FunctionType(ir.IntType(1), []), HW_FMA_SWITCH)
            switch.calling_convention = self._convention
            switch.return_value.add_attribute("zeroext")
        with builder.if_then(builder.call(switch, [])):
            builder.ret(builder.fma(*function.args))


class _Printer:
    def __init__(self, graph: Graph, builder: Any, arguments: Any) -> None:
        self._graph, self._builder, self._arguments = graph, builder, arguments
        self._word = ir.IntType(graph.word)

    def run(self, steps: list[Step], known: dict[int, Any]) -> dict[int, Any]:
        values = dict(known)
        for step in steps:
            op, args, value = self._graph.nodes[step.position]
            if op == "input":
                made = self._input(value)
            elif op == "const":
                made = self._word(value - (value >> self._graph.word - 1 << self._graph.word))
            elif op in BRANCHES:
                made = self._branch(step, values)
            else:
                made = _BUILD[op](self._builder, *(values[arg] for arg in args))
            values[step.position] = made
        return values

    def _input(self, position: int) -> Any:
        fmt = self._graph.operands[position]
        bits = self._builder.bitcast(self._arguments[position], ir.IntType(fmt.bits))
        extend = self._builder.sext if fmt.dtype.kind == "i" else self._builder.zext
        return extend(bits, self._word)

    def _branch(self, step: Step, values: dict[int, Any]) -> Any:
        builder = self._builder
        condition, *results = self._graph.nodes[step.position].args
        rare, usual, joined = (builder.append_basic_block(n) for n in ("rare", "usual", "joined"))
        builder.cbranch(values[condition], rare, usual)
        incoming = []
        for block, steps, result in zip(
            (rare, usual), (step.rare, step.usual), results, strict=True
        ):
            _continue_in(builder, block)
            incoming.append((self.run(steps, values)[result], builder.block))
            builder.branch(joined)
        _continue_in(builder, joined)
        phi = builder.phi(self._word)
        for value, block in incoming:
            phi.add_incoming(value, block)
        return phi


def _continue_in(builder: Any, block: Any) -> None:
    """Moves the block to the end: SPIR-V wants every block after those that dominate it."""
    builder.function.blocks.remove(block)
    builder.function.blocks.append(block)
    builder.position_at_end(block)
