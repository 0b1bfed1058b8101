"""Prints loops over scalars and over vectors, in the C that gcc and clang share."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any, NamedTuple

from softfloat.codegen.printers.c_statements import OPERATORS, SCALAR, Printer
from softfloat.graph import Graph, Node, Op, expansions
from softfloat.graph.lowering import Target, chosen, lower, with_forms
from softfloat.graph.nodes import TABLE_SIZE, entries
from softfloat.graph.ranges import Bounds, bounds
from softfloat.graph.table import FLOAT_OPS
from softfloat.spec.formats import FLOAT_OF_WIDTH, Format

FUSED_OPS = (Op.FMA, Op.FMULADD, Op.FRESIDUAL)
_FORGET = '__asm__ volatile("" ::: "memory");'
_SHORT = 24  # a loop of no more nodes than this is mostly overhead
# real32(x) reads a word as a float, and bits32(x) reads it back.
_FLOATS = {
    Op.FADD: "bits{w}(real{w}({0}) + real{w}({1}))",
    Op.FSUB: "bits{w}(real{w}({0}) - real{w}({1}))",
    Op.FMUL: "bits{w}(real{w}({0}) * real{w}({1}))",
    Op.FDIV: "bits{w}(real{w}({0}) / real{w}({1}))",
    Op.FNEG: "bits{w}(-real{w}({0}))",
}


class Loop(NamedTuple):
    """The C statements of one loop."""

    lines: list[str]
    step: int  # how many cases one iteration computes


class InstructionSet(ABC):
    """The printer of loops for one instruction set."""

    attribute = ""  # goes before each function
    prelude = ""

    @abstractmethod
    def target(self, graph: Graph) -> Target:
        """Returns the target that this graph is lowered to."""

    @abstractmethod
    def loop(self, graph: Graph) -> Loop:
        """Returns the statements that compute `count` cases of `arrays`, under `settings`."""


class Scalars(InstructionSet):
    """Prints loops that compute one case at a time, for any processor."""

    prelude = "".join(
        f"#define real{w}(x) (((union {{ uint{w}_t b; {fmt.spelling.c} r; }}){{.b = x}}).r)\n"
        f"#define bits{w}(x) (((union {{ uint{w}_t b; {fmt.spelling.c} r; }}){{.r = x}}).b)\n"
        for w, fmt in FLOAT_OF_WIDTH.items()
        if w >= 32
    )
    templates = (SCALAR | _FLOATS) | {
        Op.SETTING: "({U})setting{value}",
        Op.MUL_HIGH: "({twice}){0} * {1} >> {w}",
        Op.CLZ: "__builtin_clzll({0} | 1) + ({0} == 0) + {w} - 64",
        # Told that it is unpredictable, the compiler makes no branch of it.
        Op.SELECT: "__builtin_expect_with_probability({0}, 1, 0.5) ? {1} : {2}",
        Op.FSQRT: "bits{w}({sqrt}(real{w}({0})))",
        Op.FLT: "real{w}({0}) < real{w}({1})",
        Op.FLE: "real{w}({0}) <= real{w}({1})",
    }

    def target(self, graph: Graph) -> Target:
        """Returns a target that lacks FMULADD, so that remainders are reduced in integers.

        One case at a time, integers do that faster than unfused floats.
        """
        return Target(
            {*self.templates, Op.LOOKUP},
            widest=64,
            uses_floats=True,
            runtime_settings=True,
            expansions={Op.FMULADD: None},
        )

    @staticmethod
    @cache
    def names(w: int) -> dict[str, object]:
        return {
            "U": f"uint{w}_t",
            "S": f"int{w}_t",
            "M": "int",
            "w": w,
            "twice": "unsigned __int128" if w == 64 else "uint64_t",
            "sqrt": "__builtin_sqrt" if w == 64 else "__builtin_sqrtf",
        }

    def loop(self, graph: Graph) -> Loop:
        graph = lower(graph, self.target(graph))

        def load(node: Node, _copy: int, args: list[str]) -> str | None:
            if node.op is Op.LOOKUP:
                return with_table(node, f"table[{args[0]} % {TABLE_SIZE}]")
            return f"in{node.value}[i]" if node.op is Op.INPUT else None

        printer = Printer(graph, self.templates, self.names, load)
        stores = [f"out{k}[i] = {value};" for k, value in enumerate(printer.results())]
        settings = [
            f"const uint64_t setting{k} = settings[{k}];" for k in range(len(graph.settings))
        ]
        return _loop(graph, settings, [*printer.statements(), *stores], 1)


class Vectors(InstructionSet):
    """Prints loops in the compilers' portable vector types.

    Each instruction set overrides what it does better, and adds what C cannot say.
    """

    bits: int
    any_lane: str
    mask_type = "uint{w}_v"

    @property
    def prelude(self) -> str:  # type: ignore[override]
        size = f"__attribute__((vector_size({self.bits // 8})))"
        lines = [
            f"typedef {kind}{w}_t {kind}{w}_v {size};"
            for kind in ("int", "uint")
            for w in (8, 16, 32, 64)
        ]
        for w in (32, 64):
            lines.append(f"typedef {FLOAT_OF_WIDTH[w].spelling.c} real{w}_v {size};")
        return "\n".join([*lines, ""])

    def templates(self, w: int) -> dict[Op, str]:
        floats = {
            op: text.replace("bits{w}", "({U})").replace("real{w}", "({F})")
            for op, text in _FLOATS.items()
        }
        return (OPERATORS | floats) | {
            Op.CONST: "constant{value:x}",
            Op.SETTING: "setting{value}",
            Op.NOT: "~{0}",
            Op.EQ: "({U})({0} == {1})",
            Op.SLT: "({U})(({S}){0} < ({S}){1})",
            Op.ULT: "({U})({0} < {1})",
            Op.FLT: "({U})(({F}){0} < ({F}){1})",
            Op.FLE: "({U})(({F}){0} <= ({F}){1})",
            Op.SELECT: "{2} ^ (({1} ^ {2}) & {0})",
            Op.FTOI: "({U})__builtin_convertvector(({F}){0}, {S})",
        }

    def ops(self, w: int) -> set[Op]:
        return {*self.templates(w), Op.LOOKUP}

    def expansions(self, w: int) -> dict[Op, Callable[..., Any]]:
        return {} if Op.CLZ in self.templates(w) else {Op.CLZ: expansions.leading_zeros_by_float}

    def names(self, w: int) -> dict[str, object]:
        mask = self.mask_type.format(w=w, lanes=self.bits // w)
        return {"U": f"uint{w}_v", "S": f"int{w}_v", "F": f"real{w}_v", "M": mask, "w": w}

    def target(self, graph: Graph) -> Target:
        """Returns a target whose lanes are as wide as the graph's widest word.

        A word that is wider than the ports, the floats and 32 bits is split instead.
        """
        preferred = with_forms(graph, preferred=True)
        ports = (fmt.bits for fmt in graph.signature.formats)
        floats = (node.bits for node in preferred.nodes if node.op in FLOAT_OPS)
        w = min(max(preferred.widths), max(*ports, *floats, 32))
        return Target(
            self.ops(w),
            widest=w,
            lanes=self.bits // w,
            uses_floats=True,
            runtime_settings=True,
            expansions=self.expansions(w),
        )

    def loop(self, graph: Graph) -> Loop:
        target = self.target(graph)
        fused = sum(node.op in FUSED_OPS for node in chosen(graph, target).nodes)
        graph, w = lower(graph, target), target.widest
        lanes, copies, names = self.bits // w, _copies(graph, fused), self.names(w)
        special = partial(self.special, graph, bounds(graph))
        printer = Printer(
            graph, self.templates(w), lambda _: names, special, self.any_lane, copies, _FORGET
        )
        stores = [
            f"{{ const __auto_type packed = {self.narrowed(value, w, port.format.bits)}; "
            f"memcpy(out{k} + i + {copy * lanes}, &packed, {lanes * port.format.bits // 8}); }}"
            for copy in range(copies)
            for k, (value, port) in enumerate(
                zip(printer.results(copy), graph.signature.outputs, strict=True)
            )
        ]
        return _loop(
            graph, list(_invariants(graph, w)), printer.statements() + stores, lanes * copies
        )

    def special(
        self, graph: Graph, known: list[Bounds], node: Node, copy: int, args: list[str]
    ) -> str | None:
        """Returns C for a node that has no template or can be printed better, or else None.

        `known` has the bounds on each node.
        """
        if node.op is Op.SELECT and self.mask_type == Vectors.mask_type:
            is_zero = [known[arg] == (0, 0) for arg in node.args]
            if is_zero[1] or is_zero[2]:
                return f"~{args[0]} & {args[2]}" if is_zero[1] else f"{args[0]} & {args[1]}"
        if node.op is Op.LOOKUP:
            return with_table(node, f"(uint{node.bits}_v){self.looked_up(args[0], node.bits)}")
        if node.op is not Op.INPUT:
            return None
        fmt = graph.signature.inputs[node.value].format
        return f"(uint{node.bits}_v){self.widened(self.address(node, copy), fmt, node.bits)}"

    def looked_up(self, index: str, w: int) -> str:
        """Returns C that takes an entry of `table` for each lane of the index."""
        lanes = (f"table[{index}[{lane}] % {TABLE_SIZE}]" for lane in range(self.bits // w))
        return f"(uint{w}_v){{{', '.join(lanes)}}}"

    def address(self, node: Node, copy: int) -> str:
        return f"in{node.value} + i + {copy * self.bits // node.bits}"

    def widened(self, address: str, fmt: Format, w: int) -> str:
        """Returns C that loads one vector of operands, and extends each to `w` bits."""
        lanes, kind = self.bits // w, "int" if fmt.is_signed_integer else "uint"
        loaded = f"{_vector_of(kind, fmt.bits, lanes)} few; memcpy(&few, {address}, sizeof few);"
        return _converted(f"({{ {loaded} few; }})", kind, fmt.bits, w, lanes)

    def narrowed(self, value: str, w: int, bits: int) -> str:
        """Returns C that truncates each lane of a vector from `w` bits to `bits`."""
        return _converted(value, "uint", w, bits, self.bits // w)


def with_table(node: Node, expression: str) -> str:
    """Returns C for the expression, in which `table` is the table of a LOOKUP."""
    listed = ", ".join(f"{entry:#x}u" for entry in entries(node.value, node.bits))
    return (
        f"({{ static const _Alignas(64) uint{node.bits}_t table[] = {{{listed}}}; {expression}; }})"
    )


def _vector_of(kind: str, bits: int, lanes: int) -> str:
    return f"{kind}{bits}_t __attribute__((vector_size({lanes * bits // 8})))"


def _converted(value: str, kind: str, bits: int, wanted: int, lanes: int) -> str:
    """Returns C that changes the lanes' width by repeated doubling or halving.

    Compilers do that better than the whole conversion at once.
    """
    while bits != wanted:
        bits = bits * 2 if bits < wanted else bits // 2
        value = f"__builtin_convertvector({value}, {_vector_of(kind, bits, lanes)})"
    return value


def _invariants(graph: Graph, w: int) -> Iterator[str]:
    """Yields the declarations of the loop's constants and settings.

    In a long loop their values are hidden from the compiler, which would otherwise build them
    afresh in each iteration.
    """
    for op, _, _, value in graph.nodes:
        if op in (Op.CONST, Op.SETTING):
            name = f"constant{value:x}" if op is Op.CONST else f"setting{value}"
            number = f"{value:#x}u" if op is Op.CONST else f"settings[{value}]"
            yield f"uint{w}_v {name} = (uint{w}_v){{0}} + (uint{w}_t){number};"
            if number != "0x0u" and len(graph.nodes) > _SHORT:
                yield f'__asm__("" : "+m"({name}));'


def _copies(graph: Graph, fused: int) -> int:
    """Returns how many vectors go through the graph side by side in one iteration.

    Copies keep the processor busy, since most graphs are a chain of dependent steps, and modular
    squarings are a very long one. A large graph gains too little to be worth compiling twice.
    """
    size = len(graph.nodes)
    if size <= _SHORT or fused > 6:
        return 4
    return 2 if 64 <= size < (400 if fused else 260) else 1


def _loop(graph: Graph, before: list[str], body: list[str], step: int) -> Loop:
    inputs, outputs = graph.signature
    names = [*(f"in{k}" for k in range(len(inputs))), *(f"out{k}" for k in range(len(outputs)))]
    pointers = [
        f"{'int' if fmt.is_signed_integer else 'uint'}{fmt.bits}_t *const {name} = "
        f"(void *)arrays[{position}];"
        for position, (name, (_, fmt)) in enumerate(zip(names, graph.signature.ports, strict=True))
    ]
    header = f"for (size_t i = 0; i < count; i += {step}) {{"
    return Loop([*pointers, *before, header, *("    " + line for line in body), "}"], step)
