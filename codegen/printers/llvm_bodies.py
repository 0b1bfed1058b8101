"""Prints graphs as LLVM functions, in syntax that LLVM 15 to 22 all read."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir

from softfloat.codegen.printers.device_form import Switch, for_device
from softfloat.codegen.printers.schedule import Fork, Step, schedule
from softfloat.graph import Graph, Node, Op
from softfloat.graph.lowering import without_shortcuts
from softfloat.spec.formats import Float, Format, Integer
from softfloat.spec.signature import Signature

# Each takes the builder and the arguments; a change of width also takes the new type.
BUILDERS: dict[Op, Callable[..., Any]] = {
    Op.ADD: ir.IRBuilder.add,
    Op.SUB: ir.IRBuilder.sub,
    Op.MUL: ir.IRBuilder.mul,
    Op.UDIV: ir.IRBuilder.udiv,
    Op.AND: ir.IRBuilder.and_,
    Op.OR: ir.IRBuilder.or_,
    Op.XOR: ir.IRBuilder.xor,
    Op.NOT: ir.IRBuilder.not_,
    Op.SHL: ir.IRBuilder.shl,
    Op.LSHR: ir.IRBuilder.lshr,
    Op.ASHR: ir.IRBuilder.ashr,
    Op.CLZ: lambda builder, x: builder.ctlz(x, ir.Constant(ir.IntType(1), False)),
    Op.EQ: lambda builder, x, y: builder.icmp_unsigned("==", x, y),
    Op.SLT: lambda builder, x, y: builder.icmp_signed("<", x, y),
    Op.ULT: lambda builder, x, y: builder.icmp_unsigned("<", x, y),
    Op.ZEXT: ir.IRBuilder.zext,
    Op.SEXT: ir.IRBuilder.sext,
    Op.TRUNC: ir.IRBuilder.trunc,
    Op.SELECT: ir.IRBuilder.select,
}
# A SPIR consumer may lack 64-bit integers, whatever the size of its pointers.
_GPUS = ("nvptx", "amdgcn")
_CPUS = ("x86_64", "aarch64", "arm64", "riscv64", "powerpc64")


class _Spelled(ir.Type):  # type: ignore[misc]
    """A type by its name, since llvmlite lacks some."""

    def __init__(self, name: str) -> None:
        self.name = name

    def _to_string(self) -> str:
        return self.name

    def __eq__(self, other: object) -> bool:
        return str(self) == str(other)

    def __hash__(self) -> int:
        return hash(self.name)


def calling_convention(triple: str) -> str:
    """A call that disagrees with its callee about this is optimised into `unreachable`."""
    return "spir_func" if triple.startswith("spir") else ""


def has_int64(triple: str) -> bool:
    return triple.startswith(_GPUS + _CPUS)


def extension(fmt: Format, lanes: int) -> str:
    """How a caller expects a narrow scalar to fill its register."""
    if isinstance(fmt, Integer) and fmt.bits < 32 and lanes == 1:
        return "signext" if fmt.signed else "zeroext"
    return ""


def ir_type(fmt: Format, lanes: int = 1) -> Any:
    scalar = _Spelled(fmt.spelling.llvm) if isinstance(fmt, Float) else ir.IntType(fmt.bits)
    return ir.VectorType(scalar, lanes) if lanes > 1 else scalar


class Bodies:
    """A module that grows by one function at a time.

    Several outputs are returned as a struct or, with `pointers`, as OpenCL's builtins give them:
    the first is returned, and the others are stored through parameters that follow the inputs.
    """

    def __init__(self, triple: str = "", int64: bool | None = None, pointers: bool = False) -> None:
        self.module = ir.Module("softfloat")
        self.module.triple = triple
        self._convention, self._pointers = calling_convention(triple), pointers
        self._int64 = has_int64(triple) if int64 is None else int64

    def __str__(self) -> str:
        return re.sub(r'^target \w+ = ""\n', "", str(self.module), flags=re.MULTILINE)

    def scalar(self, graph: Graph, name: str, internal: bool, switch: Switch | None = None) -> Any:
        function = self._function(graph.signature, 1, name, internal, pure=not switch)
        builder = ir.IRBuilder(function.append_basic_block("entry"))
        if switch:
            self._switch(builder, function, switch)
        # This attribute does what hiding does, at no cost, but it also keeps loops from being
        # vectorised and does not survive a translation to SPIR-V.
        is_marked = self.module.triple.startswith(_GPUS)
        if is_marked:
            function.attributes.add("noimplicitfloat")
        if self.module.triple.startswith(_CPUS):  # LLVM vectorises the loops that call it
            graph = without_shortcuts(graph)
        graph = for_device(graph, BUILDERS, self._int64, hides=not is_marked)
        values = _Printer(graph, builder, function.args).run(schedule(graph), {})
        outputs = [
            builder.bitcast(builder.trunc(values[root], ir.IntType(fmt.bits)), ir_type(fmt))
            for root, (_, fmt) in zip(graph.roots, graph.signature.outputs, strict=True)
        ]
        self._finish(builder, outputs)
        return function

    def vector(self, signature: Signature, lanes: int, name: str, scalar: Any) -> None:
        """Calls the scalar function for each lane."""
        function = self._function(signature, lanes, name, False, "readnone" in scalar.attributes)
        builder = ir.IRBuilder(function.append_basic_block("entry"))
        kinds = [ir_type(port.format) for port in signature.outputs]
        slots = [self._slot(builder, kind) for kind in kinds[1:] if self._pointers]
        outputs = [ir.Constant(ir.VectorType(kind, lanes), None) for kind in kinds]
        for lane in map(ir.IntType(32), range(lanes)):
            inputs = [
                builder.extract_element(x, lane) for x in function.args[: len(signature.inputs)]
            ]
            values = [builder.call(scalar, [*inputs, *slots])]
            if self._pointers:
                values += [builder.load(s, typ=k) for s, k in zip(slots, kinds[1:], strict=True)]
            elif len(kinds) > 1:
                values = [builder.extract_value(values[0], i) for i in range(len(kinds))]
            pairs = zip(outputs, values, strict=True)
            outputs = [builder.insert_element(vector, value, lane) for vector, value in pairs]
        self._finish(builder, outputs)

    def _function(
        self, signature: Signature, lanes: int, name: str, internal: bool, pure: bool
    ) -> Any:
        parameters, outputs = ([ir_type(f, lanes) for _, f in ports] for ports in signature)
        ports, stored = signature.inputs, signature.outputs[1:] if self._pointers else ()
        several = len(outputs) > 1 and not stored
        returned = ir.LiteralStructType(outputs) if several else outputs[0]
        parameters += [ir.PointerType() for _ in stored]
        function = ir.Function(self.module, ir.FunctionType(returned, parameters), name)
        function.calling_convention = self._convention
        function.linkage = "internal" if internal else ""
        for argument, port in zip(function.args, (*ports, *stored), strict=True):
            argument.name = port.name
        function.attributes.add("nounwind")
        if pure and not stored:
            function.attributes.add("readnone")
        if not several and (extended := extension(signature.outputs[0].format, lanes)):
            function.return_value.add_attribute(extended)
        return function

    @staticmethod
    def _slot(builder: Any, kind: Any) -> Any:
        slot = builder.alloca(kind)
        slot.type = ir.PointerType()
        return slot

    def _finish(self, builder: Any, outputs: Sequence[Any]) -> None:
        returned, *others = outputs
        if self._pointers:
            for value, pointer in zip(
                reversed(others), reversed(builder.function.args), strict=False
            ):
                builder.store(value, pointer)
        elif others:
            returned = ir.Constant(builder.function.return_value.type, None)
            for position, value in enumerate(outputs):
                returned = builder.insert_value(returned, value, position)
        builder.ret(returned)

    def _switch(self, builder: Any, function: Any, switch: Switch) -> None:
        question = ir.Function(self.module, ir.FunctionType(ir.IntType(1), []), switch.question)
        question.calling_convention = self._convention
        question.return_value.add_attribute("zeroext")
        own = ir.Function(self.module, function.ftype, switch.function)
        with builder.if_then(builder.call(question, [])):
            builder.ret(builder.call(own, function.args))


class _Printer:
    def __init__(self, graph: Graph, builder: Any, arguments: Any) -> None:
        self._graph, self._builder, self._arguments = graph, builder, arguments

    def run(self, steps: list[Step], known: dict[int, Any]) -> dict[int, Any]:
        values = dict(known)
        for step in steps:
            if isinstance(step, Fork):
                values |= self._fork(step, values)
            else:
                values[step] = self._node(self._graph.nodes[step], values)
        return values

    def _node(self, node: Node, values: dict[int, Any]) -> Any:
        builder, kind = self._builder, ir.IntType(node.bits)
        if node.op is Op.CONST:
            return kind(node.value - (node.value >> node.bits - 1 << node.bits))
        if node.op is Op.INPUT:
            fmt = self._graph.signature.inputs[node.value].format
            bits = builder.bitcast(self._arguments[node.value], ir.IntType(fmt.bits))
            return (builder.sext if fmt.is_signed_integer else builder.zext)(bits, kind)
        args = [values[arg] for arg in node.args]
        return BUILDERS[node.op](builder, *args, *([kind] if node.value else []))

    def _fork(self, fork: Fork, values: dict[int, Any]) -> dict[int, Any]:
        builder, nodes = self._builder, [self._graph.nodes[i] for i in fork.positions]
        rare, usual, joined = (builder.append_basic_block(n) for n in ("rare", "usual", "joined"))
        builder.cbranch(values[nodes[0].args[0]], rare, usual)
        sides = []
        for block, steps in ((rare, fork.rare), (usual, fork.usual)):
            _continue_in(builder, block)
            sides.append((self.run(steps, values), builder.block))
            builder.branch(joined)
        _continue_in(builder, joined)
        phis = [builder.phi(ir.IntType(node.bits)) for node in nodes]
        for phi, node in zip(phis, nodes, strict=True):
            for (computed, block), arg in zip(sides, node.args[1:], strict=True):
                phi.add_incoming(computed[arg], block)
        return dict(zip(fork.positions, phis, strict=True))


def _continue_in(builder: Any, block: Any) -> None:
    """Moves the block to the end: SPIR-V wants every block after those that dominate it."""
    builder.function.blocks.remove(block)
    builder.function.blocks.append(block)
    builder.position_at_end(block)
