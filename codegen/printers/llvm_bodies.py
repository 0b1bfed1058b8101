"""Prints graphs as LLVM functions, in syntax that LLVM 15 to 23 all read."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from softfloat.codegen.ir.builder import Builder, Callee, constant, declared
from softfloat.codegen.ir.types import TRUTH, VOID, Type, Value, holding, pointer
from softfloat.codegen.printers.device_form import Switch, for_device
from softfloat.codegen.printers.schedule import Fork, Step, schedule
from softfloat.codegen.printers.trusted_form import TO_INTEGRAL, trusted_form
from softfloat.graph import Graph, Node, Op
from softfloat.graph.lowering import without_shortcuts
from softfloat.graph.table import FLOAT_OPS
from softfloat.model.device_forms import DOUBT
from softfloat.model.models import Model
from softfloat.spec.formats import F64, FLOAT_OF_WIDTH, Format, Integer
from softfloat.spec.signature import Signature
from softfloat.spec.trust import Trust

# LLVM's opcode for each of these nodes is the node's own name.
_BINARY = (Op.ADD, Op.SUB, Op.MUL, Op.UDIV, Op.AND, Op.OR, Op.XOR, Op.SHL, Op.LSHR, Op.ASHR)
_COMPARISONS, _CASTS = (Op.EQ, Op.SLT, Op.ULT), (Op.ZEXT, Op.SEXT, Op.TRUNC)
_OTHERS: dict[Op, Callable[..., Value]] = {
    Op.NOT: lambda builder, x: builder.binary("xor", x, -1),
    Op.CLZ: Builder.leading_zeros,
    Op.SELECT: Builder.select,
}
# Only a body for a trusted device has these nodes. No flag lets a compiler change their results.
_ON_FLOATS: dict[Op, Callable[..., Value]] = {
    Op.FADD: lambda builder, x, y: builder.binary("fadd", x, y),
    Op.FSUB: lambda builder, x, y: builder.binary("fsub", x, y),
    Op.FMUL: lambda builder, x, y: builder.binary("fmul", x, y),
    Op.FDIV: lambda builder, x, y: builder.binary("fdiv", x, y),
    Op.FNEG: lambda builder, x: builder.emit(x.type, f"fneg {x}"),
    Op.FSQRT: lambda builder, x: builder.intrinsic("llvm.sqrt", x),
    Op.FMA: lambda builder, x, y, z: builder.intrinsic("llvm.fma", x, y, z),
    Op.FLT: lambda builder, x, y: builder.binary("fcmp olt", x, y),
    Op.FLE: lambda builder, x, y: builder.binary("fcmp ole", x, y),
}
_ON_ONE_FLOAT = (Op.FROUND, Op.FTOI, Op.FEXTEND)
OPS = (*_BINARY, *_COMPARISONS, *_CASTS, *_OTHERS, *_ON_FLOATS, *_ON_ONE_FLOAT)
_APART = ("noinline", "cold")
_RARELY = ', !prof !{!"branch_weights", i32 1, i32 2000}'
NO_FLOAT = "noimplicitfloat"  # stops LLVM from making fabs or fcmp of bit operations
# A SPIR consumer may lack 64-bit integers, whatever the size of its pointers.
_GPUS = ("nvptx", "amdgcn")
CPUS = ("x86_64", "aarch64", "arm64", "riscv64", "powerpc64")


def calling_convention(triple: str) -> str:
    """Returns a target's convention. A call that has another is optimised into `unreachable`."""
    return "spir_func" if triple.startswith("spir") else ""


def has_int64(triple: str) -> bool:
    return triple.startswith(_GPUS + CPUS)


def extension(fmt: Format | None, lanes: int = 1) -> str:
    """Returns the attribute that says how a narrow scalar fills its register, if it is one."""
    if isinstance(fmt, Integer) and fmt.bits < 32 and lanes <= 1:
        return "signext" if fmt.signed else "zeroext"
    return ""


@dataclass(frozen=True)
class BodyPrinter:
    """Prints functions for one target.

    Several outputs are returned as a struct or, with `pointers`, as OpenCL's builtins give them:
    the first is returned, and the others are stored through parameters that follow the inputs.
    """

    triple: str = ""
    int64: bool | None = None  # by default, whether the triple's targets are sure to have it
    pointers: bool = False
    attributes: tuple[str, ...] = ()  # for each function
    trust: Trust | None = None  # what a body may rely on its device for

    @property
    def _has_int64(self) -> bool:
        return has_int64(self.triple) if self.int64 is None else self.int64

    def body(self, model: Model, name: str, signature: Signature) -> Callee:
        """Prints a model's internal function, with the device's floats where they are trusted.

        `signature` is the model's, but that it may carry a float's bits in an integer.
        """
        general = model.program.graph._replace(signature=signature)
        if not (self.trust and (form := trusted_form(model, self.trust))):
            return self.scalar(general, name, internal=True)
        fallback = None
        if form.has_doubt:
            apart = BodyPrinter(self.triple, self.int64, attributes=(*self.attributes, *_APART))
            fallback = apart.scalar(general, f"{name}.general", internal=True)
            signature = signature._replace(outputs=(*signature.outputs, DOUBT))
        has_doubles = any(x.op in FLOAT_OPS and x.bits == F64.bits for x in form.graph.nodes)
        attributes = [word for word in self.attributes if word != "noduplicate"]
        attributes += ["alwaysinline"] if fallback else []
        int64 = has_doubles or self._has_int64
        graph = form.graph._replace(signature=signature)
        graph = for_device(graph, OPS, int64, hides=not form.may_show_floats)
        builder = Builder()
        inputs = [builder.parameter(holding(fmt), name=x) for x, fmt in signature.inputs]
        outputs = _outputs(builder, graph, inputs)
        if fallback:
            outputs = _unless_doubted(builder, outputs, fallback, inputs)
        printer = replace(self, attributes=tuple(attributes))
        return printer._define(builder, general.signature, outputs, name, internal=True)

    def scalar(
        self, graph: Graph, name: str, internal: bool, switch: Switch | None = None
    ) -> Callee:
        builder = Builder()
        inputs = [builder.parameter(holding(fmt), name=x) for x, fmt in graph.signature.inputs]
        if switch:
            self._switch(builder, inputs, switch)
        # This attribute does what hiding the bits does, at no cost, but it also keeps loops from
        # being vectorised and does not survive a translation to SPIR-V.
        is_marked = self.triple.startswith(_GPUS) and not self.trust
        if self.triple.startswith(CPUS) and not self.trust:
            graph = without_shortcuts(graph)  # LLVM vectorises the loops that call it
        graph = for_device(graph, OPS, self._has_int64, hides=not is_marked)
        outputs = _outputs(builder, graph, inputs)
        builder.uses_memory |= switch is not None
        return self._define(builder, graph.signature, outputs, name, internal, is_marked)

    def vector(self, signature: Signature, lanes: int, name: str, scalar: Callee) -> Callee:
        """Prints a function that calls the scalar one for each lane. It needs `pointers`."""
        builder, kinds = Builder(), [holding(port.format) for port in signature.outputs]
        inputs = [builder.parameter(holding(fmt, lanes), name=x) for x, fmt in signature.inputs]
        lanes_of_inputs = zip(*map(builder.lanes, inputs), strict=True)
        results = [builder.call_for_outputs(scalar, lane, kinds[1:]) for lane in lanes_of_inputs]
        outputs = [builder.gathered(column, lanes) for column in zip(*results, strict=True)]
        builder.uses_memory |= "readnone" not in scalar.definitions[scalar.name]
        return self._define(builder, signature, outputs, name)

    def _define(
        self,
        builder: Builder,
        signature: Signature,
        outputs: Sequence[Value],
        name: str,
        internal: bool = False,
        is_marked: bool = False,
    ) -> Callee:
        returned, *others = outputs
        extended = extension(signature.outputs[0].format, returned.type.lanes)
        if self.pointers:
            for value, port in zip(others, signature.outputs[1:], strict=True):
                builder.store(value, builder.parameter(pointer(), name=port.name))
        elif others:
            returned, extended = builder.struct(outputs), ""
        words = [NO_FLOAT] if is_marked else []
        words += ["nounwind"] if builder.uses_memory else ["nounwind", "readnone"]
        attributes = " ".join(dict.fromkeys([*words, *self.attributes]))
        convention, linkage = calling_convention(self.triple), "internal" if internal else ""
        return builder.define(name, returned, convention, linkage, attributes, extended)

    def _switch(self, builder: Builder, inputs: Sequence[Value], switch: Switch) -> None:
        """Starts a body by leaving the work to the device, if the device says that it can."""
        convention = calling_convention(self.triple)
        question = declared(switch.question, TRUTH, [], convention, extension="zeroext")
        function = declared(switch.function, inputs[0].type, [x.type for x in inputs])
        hardware, software = builder.label("hardware"), builder.label("software")
        builder.branch(builder.call(question, []), hardware, software)
        builder.begin(hardware)
        builder.emit(VOID, f"ret {builder.call(function, inputs)}")
        builder.begin(software)


def print_inline(builder: Builder, graph: Graph, inputs: Sequence[Value]) -> list[Value]:
    """Prints a lowered graph into a function that is being written, and returns its roots."""
    values = _NodePrinter(graph, builder, inputs).run(schedule(graph), {})
    return [values[root] for root in graph.roots]


def _outputs(builder: Builder, graph: Graph, inputs: Sequence[Value]) -> list[Value]:
    """Prints a lowered graph, and returns its outputs in the types of their ports."""
    pairs = zip(print_inline(builder, graph, inputs), graph.signature.output_formats, strict=True)
    return [
        builder.cast("bitcast", builder.resized(root, _word(fmt.bits)), holding(fmt))
        for root, fmt in pairs
    ]


def _unless_doubted(
    builder: Builder, results: Sequence[Value], fallback: Callee, inputs: Sequence[Value]
) -> list[Value]:
    """Returns all the results but the last or, if that is not zero, the fallback's."""
    *quick, doubt = results
    before, doubted, joined = builder.block, builder.label("doubted"), builder.label("joined")
    is_doubted = builder.binary("icmp ne", doubt, 0)
    builder.emit(VOID, f"br {is_doubted}, label %{doubted}, label %{joined}{_RARELY}")
    builder.begin(doubted)
    general = builder.members(builder.call(fallback, inputs), [x.type for x in quick])
    builder.jump(joined)
    builder.begin(joined)
    return [builder.phi({before: x, doubted: y}) for x, y in zip(quick, general, strict=True)]


def _word(bits: int) -> Type:
    return Type(f"i{bits}")


class _NodePrinter:
    def __init__(self, graph: Graph, builder: Builder, inputs: Sequence[Value]) -> None:
        self._graph, self._builder, self._inputs = graph, builder, inputs

    def run(self, steps: list[Step], known: dict[int, Value]) -> dict[int, Value]:
        """Prints the steps, and returns the value of each node so far."""
        values = dict(known)
        for step in steps:
            if isinstance(step, Fork):
                values |= self._fork(step, values)
            else:
                values[step] = self._node(self._graph.nodes[step], values)
        return values

    def _node(self, node: Node, values: dict[int, Value]) -> Value:
        builder, kind, args = self._builder, _word(node.bits), [values[arg] for arg in node.args]
        if node.op is Op.CONST:
            is_negative = node.value >> (node.bits - 1)
            return constant(kind, node.value - (is_negative << node.bits))
        if node.op is Op.INPUT:
            fmt = self._graph.signature.inputs[node.value].format
            bits = builder.cast("bitcast", self._inputs[node.value], _word(fmt.bits))
            return builder.resized(bits, kind, fmt.is_signed_integer)
        if node.op in _CASTS:
            return builder.cast(node.op, args[0], kind)
        if node.op in _ON_FLOATS:
            floats = [
                builder.cast("bitcast", x, holding(FLOAT_OF_WIDTH[x.type.bits])) for x in args
            ]
            return builder.cast("bitcast", _ON_FLOATS[node.op](builder, *floats), kind)
        if node.op in _ON_ONE_FLOAT:
            return builder.cast("bitcast", self._of_one_float(node, *args), kind)
        if node.op in _OTHERS:
            return _OTHERS[node.op](builder, *args)
        return builder.binary(f"icmp {node.op}" if node.op in _COMPARISONS else node.op, *args)

    def _of_one_float(self, node: Node, word: Value) -> Value:
        builder, own = self._builder, holding(FLOAT_OF_WIDTH[node.bits])
        if node.op is Op.FEXTEND:
            narrow = builder.resized(word, _word(node.value))
            return builder.resized(
                builder.cast("bitcast", narrow, holding(FLOAT_OF_WIDTH[node.value])), own
            )
        x = builder.cast("bitcast", word, own)
        if node.op is Op.FROUND:
            return builder.intrinsic(f"llvm.{TO_INTEGRAL[node.value]}", x)
        # Out of range the cast gives poison, where the node gives some integer.
        return builder.emit(word.type, f"freeze {builder.cast('fptosi', x, word.type)}")

    def _fork(self, fork: Fork, values: dict[int, Value]) -> dict[int, Value]:
        builder, nodes = self._builder, [self._graph.nodes[i] for i in fork.positions]
        rare, usual, joined = map(builder.label, ("rare", "usual", "joined"))
        builder.branch(values[nodes[0].args[0]], rare, usual)
        sides = []  # what each computed, and the block in which it ended
        for label, steps in ((rare, fork.rare), (usual, fork.usual)):
            builder.begin(label)
            sides.append((self.run(steps, values), builder.block))
            builder.jump(joined)
        builder.begin(joined)
        return {
            position: builder.phi(
                {block: side[arg] for (side, block), arg in zip(sides, node.args[1:], strict=True)}
            )
            for position, node in zip(fork.positions, nodes, strict=True)
        }
